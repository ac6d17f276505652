"""`adjust` with no population."""

import pandas as pd
import pytest
from support.aligning import adjust, command, pool_of, save

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

# The votes are 1, 1, 0 on i0; 0, 0, 0 on i1; and 1, 0 on i2.
ROWS = pool_of("xxyxxyxy", label=[1, 1, 0, 0, 0, 0, 1, 0], other=[0, 0, 1, 1, 1, 1, 1, 1])


def test_soft_labels_are_the_shares_of_the_votes():
    table = adjust(ROWS, labels="soft")
    assert table["p_1"].tolist() == pytest.approx([2 / 3, 0, 1 / 2])
    assert table["weight"].tolist() == [3, 3, 2]


@pytest.mark.parametrize(("ties", "labels"), [("drop", [1, 0]), ("positive", [1, 0, 1])])
def test_hard_labels_are_the_majorities(ties, labels):
    assert adjust(ROWS, labels="hard", ties=ties)["label"].tolist() == labels


def test_several_labels():
    table = adjust(ROWS, labels="soft", label=["label", "other"])
    assert table["other_p_1"].tolist() == pytest.approx([1 / 3, 1, 1])


def test_the_command_writes_the_same_and_says_that_nothing_was_weighted(capsys):
    assert command("adjust", save("rows.csv", ROWS), "--labels", "soft", "--out", "o.parquet") == 0
    pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), adjust(ROWS, labels="soft"))
    assert "every annotation counts the same" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *{"method": "weight", "strength": 0, "rounding": "nearest", "scale": 2}.items(),
        *{"on": "group", "where": "year=2024", "amount": "count", "trim": (0.5, 2)}.items(),
        *{"missing": "drop", "unmatched": "drop", "basis": "annotators"}.items(),
        *{"base_weight": "other", "recode": ROWS, "missing_values": 99}.items(),
    ],
)
def test_a_setting_that_needs_a_population_is_refused(name, value):
    with pytest.raises(InputError, match=f"`{name}=` needs a `population=`"):
        adjust(ROWS, labels="soft", **{name: value})


def test_a_call_that_would_change_nothing_is_refused(capsys):
    with pytest.raises(InputError, match='nothing to do.*`labels="soft"`.*`labels="hard"`'):
        adjust(ROWS)
    assert command("adjust", save("rows.csv", ROWS), "--out", "o.csv") == 2
    assert "--labels soft" in capsys.readouterr().err
