"""Levels that do not match get a draft recode file, which is of no use until it is filled in."""

import io
import re
from pathlib import Path

import pandas as pd
import pytest
from support.aligning import adjust, command, margins, pool_of, save, weights

from pairflow import InputError
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading, Task
from pairflow.stages.ingest import ingest

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ANSWERS = ["White", "white", "Black", "Asian", "Mixed", "Mixed", "Whyte", "Prefer not to say"]
POOL = pool_of(ANSWERS, "Ethnicity simplified", text="a text")
RACE = margins(race={"white": 0.5, "black": 0.2, "asian": 0.1, "other": 0.2})
FLAGS = ["--population", "p.csv", "--method", "weight", "--out", "out.csv"]


def read(path="recode-draft.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def draft_of(*arguments, **options):
    with pytest.raises(InputError) as caught:
        adjust(*arguments, **options)
    return caught.value.draft


def test_the_draft_has_every_value_and_guesses_none():
    draft = draft_of(POOL, RACE)
    assert not list(Path().iterdir())
    rows = {row.source_level: (row.level, row.annotations) for row in draft.itertuples()}
    assert rows == {
        "Mixed": ("FILL IN", 2),
        "Whyte": ("FILL IN", 1),
        "White": ("white", 2),
        "Black": ("black", 1),
        "Asian": ("asian", 1),
        "Prefer not to say": ("", 1),
        "other": ("other", 0),
    }
    assert draft["choose_from"][0] == "white; black; asian; other"
    filled = draft.assign(level=["other", "white", *draft["level"][2:]])
    found = pd.Series(weights(POOL, RACE, recode=filled))
    shares = [1 / 6, 1 / 6, 0.2, 0.1, 0.1, 0.1, 1 / 6, 0]
    assert (found / found.sum()).tolist() == pytest.approx(shares)


@pytest.mark.parametrize("unmatched", ["error", "keep", "drop"])
def test_an_open_row_is_never_missing_or_dropped(unmatched):
    draft = draft_of(POOL, RACE)
    emptied = draft.assign(level=["other", "", *draft["level"][2:]])
    for recode in (draft, draft.iloc[:, :4], emptied, Path(save("r.csv", emptied))):
        with pytest.raises(InputError, match="to be filled in.*'Whyte'"):
            adjust(POOL, RACE, recode=recode, unmatched=unmatched)
    assert weights(POOL, RACE, recode=emptied.assign(choose_from=""))[6] == 0


@pytest.mark.parametrize("name", ["adjust", "audit", "estimate", "score", "recalibrate", "init"])
def test_every_command_writes_it_beside_its_output(name, capsys):
    flags = ["--population", save("p.csv", RACE)] + ["--out", "there/out.csv"] * (name != "init")
    if name in ("score", "recalibrate"):
        flags += ["--predictions", save("pred.csv", "item,score\ni0,0.6\ni1,0.3\ni2,0.1\n")]
    assert command(name, save("a.csv", POOL), *flags) == 2
    path = Path("" if name == "init" else "there", "recode-draft.csv")
    assert str(path) in capsys.readouterr().err
    assert read(path)["source_level"][0] == "Mixed"


def test_no_level_is_suggested_by_its_spelling(capsys):
    people = POOL[["annotator", "Ethnicity simplified"]]
    rows = save("a.csv", POOL.drop(columns="Ethnicity simplified"))
    flags = ["--annotators", save("people.csv", people), "--population=us-adults", "--on=race"]
    assert command("adjust", rows, *flags, "--out", "out.csv") == 2
    assert not re.search("nearest|did you mean|such as", capsys.readouterr().err, re.IGNORECASE)
    assert read().query("level == 'FILL IN'")["source_level"].tolist() == ["Mixed", "Whyte"]


def test_no_file_is_overwritten():
    save("p.csv", RACE)
    Path("recode-draft-2.csv").symlink_to("nowhere")
    for _ in range(2):
        assert command("adjust", save("a.csv", POOL), *FLAGS) == 2
    assert not Path("recode-draft-3.csv").exists()
    save("recode-draft.csv", "mine")
    assert command("adjust", "a.csv", *FLAGS) == 2
    assert Path("recode-draft.csv").read_text() == "mine"
    assert not Path("nowhere").exists()
    assert len(read("recode-draft-3.csv")) == 7


def test_values_stay_text_in_a_spreadsheet_and_are_read_back():
    odd = ["=1+1", "@x", "-", "+49", "10-14", "007", "'=x"]
    save("a.csv", pool_of([*odd, "'90s", "é", "a", "b"]))
    save("p.csv", margins(group={"a": 0.5, "b": 0.25, "=c": 0.25}))
    assert command("adjust", "a.csv", *FLAGS) == 2
    draft = read()
    assert set(draft["source_level"]) == {f"'{text}" for text in [*odd, "=c"]} | {"'90s", *"éab"}
    assert not draft.stack().str.match("[=+@-]").any()
    save("r.csv", draft.replace("FILL IN", "'=c"))
    assert command("adjust", "a.csv", *FLAGS, "--recode", "r.csv") == 0
    assert pd.read_csv("out.csv")["weight"].tolist() == pytest.approx([11 / 36] * 9 + [5.5, 2.75])


def test_the_draft_keeps_the_rows_of_the_users_own_recode():
    pool = pool_of("xyzxyz", "Q7", Q8=list("121212"))
    target = margins(group={"a": 0.5, "b": 0.3, "c": 0.2}, sex={"female": 0.5, "male": 0.5})
    own = "variable,source_column,source_level,level\ngroup,Q7,x,a\ngroup,Q7,y,b\ngroup,Q7,c,b\n"
    own += "sex,Q8,1,female\nsex,Q8,2,male\n"
    draft = draft_of(pool, target, recode=pd.read_csv(io.StringIO(own)))
    assert weights(pool, target, recode=draft.replace("FILL IN", "a")) == pytest.approx(
        weights(pool, target, recode=save("r.csv", own + "group,Q7,z,a\n"))
    )


def test_boxes_and_several_variables():
    pool = pool_of(["m", "f", "x", "f"], "sex", race_a=[1, 0, 1, 0], race_b=[0, 1, 1, 1])
    target = margins(sex={"female": 0.5, "male": 0.5}, race={"a": 0.5, "b": 0.5})
    draft = draft_of(pool, target)
    assert draft["source_level"][draft["level"] == "FILL IN"].tolist() == ["x", "a;b"]
    draft.loc[draft["level"] == "FILL IN", "level"] = ["male", "a"]
    assert weights(pool, target, recode=draft) == pytest.approx([1] * 4)


def test_ids_get_no_draft():
    save("p.csv", margins(annotator={"a0": 0.5, "a1": 0.5}))
    assert command("adjust", save("a.csv", POOL), *FLAGS) == 2
    assert not list(Path().glob("recode*"))


@pytest.mark.parametrize("of_a_dataset", [False, True])
def test_a_study_has_it_in_its_results(of_a_dataset):
    target = pd.concat([RACE, margins(sex={"female": 0.5, "male": 0.5})])
    tables = {"annotations": POOL.assign(sex=list("fm" * 4)), "population": target}
    files = [(role, "", Path(save(f"{role}.csv", of)), None) for role, of in tables.items()]
    weighting = Weighting(on="sex" if of_a_dataset else "race")
    task = Task(
        by=[],
        also_by=[],
        other_variables=["race"] * of_a_dataset,
        subsets={},
        needs_two_classes=False,
        given_split=None,
        asks_to_draw_dev=False,
        warns_of_ignored_split=False,
    )
    with pytest.raises(InputError, match="results/mine/recode-draft.csv"):
        ingest(Path("results/mine/ingest/task/key"), None, None, files, Reading(), weighting, task)
    assert len(read("results/mine/recode-draft.csv")) == 7
