"""A split that came with the data: through `init`, a study's first stages, and `adjust`."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.aligning import adjust, command, margins, said, save
from support.project import ROOT

from pairflow.base.errors import InputError
from pairflow.base.slugs import table_name
from pairflow.data.tables import load_table
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.settings import load_settings
from pairflow.reporting.study.methods import methods_paragraph
from pairflow.settings.split import Split
from pairflow.settings.study import Subset
from pairflow.stages.runner import run_stage

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PARTS = ["train"] * 40 + ["dev"] * 10 + ["test"] * 10
ROWS = pd.DataFrame(
    {
        "item": f"i{number}",
        "annotator": f"a{person}",
        "text": f"text {number}",
        "label": int((number + person) % 3 == 0),
        "group": "xxy"[person],
        "topic": ["News", "sport", "art"][number % 3],
        "part": part,
    }
    for number, part in enumerate(PARTS)
    for person in range(3)
)
GIVEN = {f"i{number}": part for number, part in enumerate(PARTS)}
PLAIN = ROWS.drop(columns="part")
PEOPLE = margins(group={"x": 0.5, "y": 0.5})


def save_parts(names=("train", "dev", "test"), rows=PLAIN, restart=False):
    for name in names:
        part = rows[ROWS["part"] == name]
        save(f"{name}.csv", part.assign(item=part["item"].factorize()[0]) if restart else part)
    return [f"{name}.csv" for name in names]


def settings_of(**keys):
    study = {"source": {"files": "rows.csv"}, "tasks": "label", "datasets": {"plain": {}}}
    save("study.yaml", yaml.safe_dump(study | keys))
    return load_settings({"study": "study.yaml"}, ROOT / "config")


class Prepared:
    """The stages of study.yaml up to `weigh`, called as their rules call them."""

    def __init__(self, subset="all"):
        self.settings = load_settings({"study": "study.yaml"}, ROOT / "config")
        jobs = DataJobs(self.settings)
        cell = next(cell for name, cell in jobs.cells.items() if name[1] == subset)
        ingest, (annotated, self.divided) = jobs.ingest["label"], cell.weigh.inputs
        self._run(ingest, "--downloaded", "--generated")
        self._run(self.divided, "--ingested", ingest.marker)
        self._run(annotated, "--ingested", ingest.marker)
        self._run(cell.weigh, "--annotated", annotated.marker, "--splits", self.divided.marker)
        self.weighed = cell.weigh.output
        self.warnings = " ".join(
            json.loads((ingest.output / "record.json").read_text())["warnings"]
        )

    def _run(self, job, *flags):
        if not job.output.exists():
            flags = ["--output", *map(str, [job.marker, *flags])]
            run_stage(job.stage, flags, json.loads(job.order(self.settings.results)))

    def split(self, replicate=1):
        table = load_table(self.divided.output / table_name("split", replicate))
        return dict(zip(table["item"], table["split"], strict=True))

    @property
    def methods(self):
        return methods_paragraph(self.settings.study, self.settings.recipes, [], False)


def prepared(rows=ROWS, subset="all", **keys):
    save("rows.csv", rows)
    settings_of(**keys)
    return Prepared(subset)


def initialised(*arguments):
    assert command("init", *arguments) == 0
    return yaml.safe_load(Path("study.yaml").read_text())["split"]


def items_in(split, name):
    return {item for item, part in split.items() if part == name}


def test_a_column_gives_the_same_split_in_every_replicate():
    rows = ROWS.replace({"part": {"train": " TRAIN", "dev": "Validation "}})
    study = prepared(rows, split={"column": "Part"}, replicates=2)
    assert study.split(1) == study.split(2) == GIVEN
    assert study.warnings == ""
    assert "own split, in its column Part" in study.methods


def test_the_column_may_be_in_the_items_table():
    items = save("items.csv", ROWS[["item", "part"]].drop_duplicates())
    assert initialised(save("rows.csv", PLAIN), "--items", items) == {"column": "part"}
    assert Prepared().split() == GIVEN


def test_init_states_a_file_per_split(capsys):
    assert initialised(*save_parts()) == {name: f"{name}.csv" for name in set(PARTS)}
    assert "files' names: 40 train, 10 dev and 10 test items" in capsys.readouterr().out
    assert (study := Prepared()).split() == GIVEN
    assert "the development items those of dev.csv, and the test items those of" in study.methods


@pytest.mark.parametrize("column", ["item", "id"])
def test_ids_that_restart_stay_apart(column):
    for name in (files := save_parts(restart=True)):
        save(name, pd.read_csv(name).rename(columns={"item": column}))
    initialised(*files)
    sizes = {"train": 40, "dev": 10, "test": 10}
    expected = {f"{name}-{n}": name for name, size in sizes.items() for n in range(size)}
    assert Prepared().split() == expected


def test_wide_files_keep_their_rows_split():
    for name, rows in ROWS.groupby("part"):
        wide = rows.pivot(index=["item", "text"], columns="annotator", values="label")
        save(f"{name}.csv", wide.reset_index())
    people = save("people.csv", ROWS[["annotator", "group"]].drop_duplicates())
    initialised("test.csv", "train.csv", "dev.csv", "--annotators", people)
    assert Prepared().split() == GIVEN


def test_the_files_need_not_be_listed_twice():
    save_parts()
    settings_of(source={}, split={"train": ["train.csv"], "dev": "dev.csv", "test": "test.csv"})
    assert Prepared().split() == GIVEN


def test_a_named_sources_files_are_told_by_name():
    split = {"train": "full_train_s.csv", "test": "full_test_s.csv"}
    study = settings_of(source="kern2023", tasks="hate_speech", split=split).study
    assert study.split.of_files(study.source.files) == ["train", "test"]


def test_dev_items_are_drawn_from_train_alone():
    rows = ROWS.replace({"part": {"dev": "train"}})
    study = prepared(rows, split={"column": "part"}, replicates=2)
    assert "15% of its train items are drawn" in study.warnings
    first, second = study.split(1), study.split(2)
    assert items_in(first, "test") == items_in(second, "test") == items_in(GIVEN, "test")
    assert set() != items_in(first, "dev") != items_in(second, "dev")

    study = prepared(rows, split={"column": "part", "dev": 0.5})
    assert items_in(first, "dev") < items_in(study.split(), "dev")
    assert 18 <= len(items_in(study.split(), "dev")) <= 32
    assert study.warnings == ""
    assert "50% of the training items were set aside at random" in study.methods


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("train", "test"), "15% of the train items are drawn"),
        (("dev", "test"), "the dev file's items are trained on"),
        (("train", "dev"), "the dev file's items are the test set"),
    ],
)
def test_init_with_two_of_the_three_files(names, message, capsys):
    train, test = files = save_parts(names)
    assert initialised(*files) == {"train": train, "dev": 0.15, "test": test}
    assert message in capsys.readouterr().out
    assert items_in(Prepared().split(), "test") == items_in(GIVEN, names[1])


def test_init_leaves_out_a_test_file_with_no_labels():
    files = save_parts(rows=PLAIN.assign(label=PLAIN["label"].where(ROWS["part"] != "test")))
    assert initialised(*files) == {"train": "train.csv", "dev": 0.15, "test": "dev.csv"}
    assert items_in(Prepared().split(), "test") == items_in(GIVEN, "dev")


def test_init_says_when_it_cannot_keep_a_split(capsys):
    assert initialised(save("rows.csv", ROWS.query("part != 'train'")))["test"] == 0.15
    assert (
        "no labelled train items, so the study splits all the items at" in capsys.readouterr().out
    )


def test_init_refuses_a_file_of_no_split(capsys):
    extra = save("extra.csv", PLAIN[ROWS["part"] == "dev"])
    assert command("init", *save_parts(["train", "test"]), extra) == 2
    assert "extra.csv does not say which split" in capsys.readouterr().err


def test_init_does_not_pass_over_a_half_named_split(capsys):
    rows = PLAIN.assign(split=ROWS["part"].where(ROWS["part"] == "train", "holdout"))
    assert command("init", save("rows.csv", rows)) == 2
    assert "the column 'split' holds 'holdout'" in capsys.readouterr().err
    holdout = save("holdout.csv", PLAIN[ROWS["part"] == "test"])
    assert initialised(*save_parts(["train"]), holdout)["test"] == 0.15
    assert "Only some file names say train, dev or test" in capsys.readouterr().out


def with_first_part(value):
    return ROWS.assign(part=[value, *ROWS["part"][1:]])


@pytest.mark.parametrize(
    ("rows", "split", "message"),
    [
        (with_first_part("test"), {}, "item 'i0' is in train and test .* Move all"),
        (with_first_part("holdout"), {}, "1 labelled row, .*'i0'.* holds 'holdout'. Write train"),
        (with_first_part(""), {}, "holds a blank"),
        (ROWS.query("part != 'train'"), {}, "no labelled item is in train"),
        (ROWS, {"column": "prt"}, "split.column: .* Did you mean 'part'"),
        (ROWS, {"dev": 0.2}, "has dev items, so none can be drawn"),
    ],
)
def test_a_faulty_column_is_refused(rows, split, message):
    with pytest.raises(InputError, match=message):
        prepared(rows, split={"column": "part"} | split)


def test_an_item_in_two_files_is_refused(capsys):
    files = save_parts()
    save("test.csv", pd.concat([PLAIN[:1], PLAIN[ROWS["part"] == "test"]]))
    assert command("init", *files) == 2
    assert "item 'i0' is in train and test" in capsys.readouterr().err


def test_a_text_under_a_train_id_and_a_test_id():
    study = prepared(ROWS.replace({"text": {"text 59": "text 0"}}), split={"column": "part"})
    assert "1 of the 10 test items have the same text" in study.warnings
    assert study.split() == GIVEN


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("part", "write `split: {column: part}`"),
        ({"column": "part", "test": 0.2}, "Leave out `train`, `test`"),
        ({"column": "part", "dev": 1}, "between 0 and 1"),
        ({"train": 70}, "split.train: give a share from 0 to 1, .* not 70"),
        ({"train": "a.csv", "dev": 0.1, "test": 0.2}, "both `train` and `test`"),
        ({"dev": "a.csv", "test": "b.csv"}, "name the dev file in its place"),
        ({"train": "a.csv", "test": "a.csv"}, "a.csv is named twice"),
        ({"train": "a.csv", "test": "b.csv"}, "c.csv is in no split"),
        ({"train": "a.csv", "test": "bb.csv"}, "split.test: unknown file .* mean 'b.csv'"),
    ],
)
def test_a_faulty_setting_is_refused(split, message):
    with pytest.raises(InputError, match=message):
        settings_of(source={"files": ["a.csv", "b.csv", "c.csv"]}, split=split)


def test_a_study_that_ignores_a_split_is_warned_and_unchanged():
    plain, ignoring = prepared(PLAIN), prepared(ROWS)
    assert plain.warnings == ""
    assert "To keep it, write `split: {column: part}`" in ignoring.warnings
    by_files = prepared(source={"files": save_parts()})
    assert "in the files' names, which this study ignores" in by_files.warnings
    assert plain.split() == ignoring.split() == by_files.split() != GIVEN


@pytest.mark.parametrize("name", ["hs-brexit", "csc", "soft-labels"])
def test_a_shipped_study_is_not_warned(name):
    jobs = DataJobs(load_settings({"study": name}, ROOT / "config"))
    assert {job.arguments["task"].warns_of_ignored_split for job in jobs.ingest.values()} == {False}


def test_recalibration_takes_its_rate_from_the_dev_items_alone():
    study = prepared(
        split={"column": "part"},
        population=save("people.csv", PEOPLE),
        datasets={"shifted": {"recalibrate": True}},
    )
    totals = pd.read_parquet(study.weighed / "totals" / table_name("shifted", 1))
    assert set(totals.index) == items_in(GIVEN, "dev")
    assert "the rate of the development annotations" in study.methods


def test_what_is_random_and_what_is_whole():
    ranges = Split(train=(1, 2), dev=(3, 3), test=(4, 5))
    splits = [Split(), ranges, Split(column="a", dev=0.2), Split(train="a.csv", test="b.csv")]
    assert [split.is_random for split in splits] == [True, False, False, False]
    subsets = [Subset(), Subset(p=(0.4, 0.6)), Subset(where={"a": 1})]
    assert [subset.is_whole for subset in subsets] == [True, False, False]


SIMULATED = {
    "simulation": {"beta": 0.1, "annotations_sampled": 3, "types": {"A": {"share": 1, "shift": 1}}},
    "datasets": {"plain": {"pool": {"A": 2}}},
}


@pytest.mark.parametrize("keys", [{}, SIMULATED], ids=["real", "simulated"])
def test_a_subset_is_chosen_by_columns(keys):
    subsets = {"some": {"where": {"Topic": ["news", "art"]}}}
    study = prepared(subset="some", split={"column": "part"}, subsets=subsets, **keys)
    rows = load_table(study.weighed / table_name("plain", 1))
    assert set(rows["item"]) == {f"i{number}" for number in range(60) if number % 3 != 1}
    assert "The subset some holds the items whose Topic is news or art, for" in study.methods


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"topics": "art"}, "subsets.all.where: .* Did you mean 'topic'"),
        ({"topic": ["art", "new"]}, "no labelled item has 'new' .* 'News'"),
        ({"topic": []}, "subsets.all.where.topic: "),
        ({"group": "x"}, "differs between the rows of item 'i0'.* `keep_annotators`"),
        ({"topic": "art", "part": ["train", "dev"]}, "the test split has no items"),
    ],
)
def test_a_faulty_subset_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        prepared(split={"column": "part"}, subsets={"all": {"where": where}})


@pytest.mark.parametrize("labels", ["individual", "soft", "hard"])
@pytest.mark.parametrize("method", ["replicate", "weight", "resample", "downsample"])
def test_adjust_adds_the_split_and_changes_nothing_else(method, labels):
    options = {"method": method, "labels": labels}
    save_parts()
    whole = adjust(save("rows.csv", PLAIN), PEOPLE, **options)
    for given in (["train.csv", "dev.csv", "test.csv"], save("rows.csv", ROWS)):
        table = adjust(given, PEOPLE, **options)
        assert table["split"].tolist() == [GIVEN[item] for item in table["item"]]
        pd.testing.assert_frame_equal(table[list(whole)], whole)


def test_adjust_tells_of_changes_to_the_test_set():
    assert "Of the 30 test rows, 10 are copied and 0 dropped" in said(adjust(ROWS, PEOPLE))
    fewer = adjust(ROWS, PEOPLE, method="downsample")
    assert f"0 are copied and {30 - (fewer['split'] == 'test').sum()} dropped" in said(fewer)
    assert "test rows" not in said(adjust(ROWS, PEOPLE, method="weight"))
    tied = adjust(ROWS, PEOPLE, method="weight", labels="hard")
    assert "3 of the 10 test items are dropped" in said(tied)


@pytest.mark.parametrize("rows", [PLAIN, PLAIN.drop(columns="text")], ids=["texts", "no texts"])
def test_adjust_keeps_restarting_ids_apart(rows):
    files = save_parts(rows=rows, restart=True)
    soft = adjust(files, PEOPLE, method="weight", labels="soft").set_index("item")
    assert (len(soft), soft.loc["test-0", "split"], soft.loc["test-0", "weight"]) == (60, "test", 3)
    assert adjust(files, PEOPLE, method="weight")["item"].iloc[-1] == "9"


def test_adjust_leaves_the_inputs_own_split_column_as_it_is():
    rows = ROWS.rename(columns={"part": "split"}).replace({"split": {"dev": "Val"}})
    pd.testing.assert_frame_equal(adjust(rows, PEOPLE, method="weight")[list(rows)], rows)
    table = adjust(save_parts(rows=PLAIN.assign(split="A")), PEOPLE, method="weight")
    assert set(table["split"]) == {"A"}
    assert table["given_split"].tolist() == ROWS["part"].tolist()


def test_adjust_warns_of_an_item_in_two_splits():
    table = adjust(with_first_part("test"), PEOPLE, labels="soft")
    assert dict(zip(table["item"], table["split"], strict=True)) == GIVEN | {"i0": ""}
    assert "item 'i0' is in train and test" in said(table)
