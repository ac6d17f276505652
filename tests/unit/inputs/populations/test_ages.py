"""A birth year or a code among ages never falls into a band or a trend in silence."""

import pandas as pd
import pytest
from support.aligning import adjust, command, margins, pool_of, said, save, weights

import pairflow
from pairflow import InputError

BANDS = margins(age={"under 45": 0.46, "45+": 0.54})
AGES = [30, 41, 70]


def warned(table):
    return " ".join(table.attrs["pairflow"]["warnings"])


@pytest.mark.parametrize("odd", [2002, 999, 150, 0, "2002.0"])
@pytest.mark.parametrize("column", ["age", "WorkerAge"])
def test_an_impossible_age_is_refused_until_it_is_called_missing(odd, column):
    rows = pool_of([odd, *AGES], column)
    with pytest.raises(
        InputError, match=rf"holds {float(odd):g}, which cannot be an age.*`missing_values=`"
    ):
        adjust(rows, BANDS)
    assert weights(rows, BANDS, missing_values=[odd]) == pytest.approx([0, 0.69, 0.69, 1.62])


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize("name", ["adjust", "audit", "estimate", "score", "recalibrate", "init"])
def test_every_command_notices(name, capsys):
    rows = "item,annotator,label,sex,age,text\n" + "".join(
        f"{item},w{n},{label},{sex},{age},text {item}\n"
        for item, labels in [("t1", "1100"), ("t2", "1000")]
        for n, (label, sex, age) in enumerate(zip(labels, "fmmf", [2002, *AGES], strict=True))
    )
    flags = ["--population", save("pop.csv", "age,share\n18-44,0.46\n45+,0.54\n")]
    flags += ["--out", "out.csv"] * (name != "init")
    if name in ("score", "recalibrate"):
        flags += ["--predictions", save("pred.csv", "item,score\nt1,0.6\nt2,0.3\n")]
    assert command(name, save("ann.csv", rows), *flags) == 2
    assert "2002 would count as '45+'" in capsys.readouterr().err


def test_a_column_of_birth_years_is_named_also_through_a_recode():
    with pytest.raises(InputError, match="1961, 1990, 2002.*Turn birth years into ages"):
        adjust(pool_of([1990, 2002, 1961], "age"), BANDS)
    recode = pd.DataFrame({"source_level": ["18-44", "45+"], "level": ["under 45", "45+"]})
    recode = recode.assign(variable="age", source_column="Q3")
    with pytest.raises(InputError, match="2002 would count as '45\\+'"):
        adjust(pool_of([2002, *AGES], "Q3"), BANDS, recode=recode)


def test_an_odd_age_that_may_be_true_or_is_in_no_band_is_warned_of():
    assert "holds 3, 99, which counted" in warned(adjust(pool_of([3, 99, *AGES], "age"), BANDS))
    kept = adjust(pool_of([-1, *AGES], "age"), BANDS, unmatched="keep", method="weight")
    assert "holds -1, which cannot be an age" in warned(kept)
    assert kept["weight"].tolist() == pytest.approx([1, 0.69, 0.69, 1.62])


def test_an_odd_age_is_warned_of_once_though_both_the_weights_and_the_trend_use_it():
    with pytest.warns(UserWarning) as caught:
        pairflow.audit(pool_of([100, *AGES] * 3, "age"), population=BANDS)
    assert len([found for found in caught if "`missing_values=" in str(found.message)]) == 1


@pytest.mark.parametrize("odd", [2002, -1, 0])
def test_a_trend_warns(odd):
    with pytest.warns(UserWarning) as caught:
        pairflow.audit(pool_of([odd, *AGES] * 3, "age"), by="age")
    assert any(f"holds {odd}, which cannot be an age" in str(w.message) for w in caught)


@pytest.mark.parametrize(
    ("variable", "values", "levels"),
    [
        ("age", [18, 98], ["under 45", "45+"]),
        ("age", [0, 888], ["0", "888"]),
        ("age", [1961, 2002], ["under 1980", "1980+"]),
        ("wage", [0, 2002], ["under 45", "45+"]),
        ("account_age", [0, 2002], ["under 45", "45+"]),
    ],
)
def test_other_numbers_pass(variable, values, levels):
    target = margins(**{variable: dict(zip(levels, [0.25, 0.75], strict=True))})
    table = adjust(pool_of(values, variable), target, method="weight")
    assert table["weight"].tolist() == pytest.approx([0.5, 1.5])
    assert "--missing-value" not in said(table)
