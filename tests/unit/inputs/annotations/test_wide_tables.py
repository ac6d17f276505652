"""A column per annotator or per item is read whole, or refused with a flag that works."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.aligning import adjust, audit, command, margins, save, weights
from support.exports import EXPORTS, qualtrics, read, votes
from support.project import ROOT

from pairflow import InputError
from pairflow.data.crowd import load_crowd
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.settings import load_settings
from pairflow.stages.runner import run_stage

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FILES = EXPORTS / "misread"
SUFFIXED = FILES / "vote-columns-with-suffix" / "wide.csv"
HALVES = margins(sex={"female": 0.5, "male": 0.5})
TEXTS = ["red fox", "blue hen", "grey cat", "green owl"]
GRID = [["1", "0", "1"], ["0", "", "1"], ["0", "1", "0"], ["1", "0", "0"]]  # items by annotators


def by_annotator(names, **more):
    return pd.DataFrame({"text": TEXTS, **more}).join(pd.DataFrame(GRID, columns=names))


def by_item(names, **more):
    return pd.DataFrame(GRID, index=names).T.assign(**more)


def expected(items, people):
    cells = (
        (i, p, v)
        for i, row in zip(items, GRID, strict=True)
        for p, v in zip(people, row, strict=True)
    )
    return sorted(cell for cell in cells if cell[2])


def asks_for(flag, *tables, **options):
    with pytest.raises(InputError, match=flag):
        read(*tables, **options)


@pytest.mark.parametrize("label", [None, "label_1_F", "label_5_M"])
def test_vote_columns_with_a_suffix(label):
    asks_for("--annotator-columns", SUFFIXED, label=label)
    found = votes(SUFFIXED, label=label, annotator_columns="label_*")
    assert (len(found), len({person for _, person, _ in found})) == (50, 5)


def test_the_agreement_of_vote_columns_with_a_suffix():
    found = audit(SUFFIXED, annotator_columns="label_*")
    assert found["agreement"]["value"].iloc[0] == pytest.approx(0.41, abs=0.005)


@pytest.mark.parametrize(
    ("names", "glob"),
    [
        (["ann", "bob", "cy"], "ann,bob,cy"),
        (["Fox, A", "Hen, B", "Owl, C"], r"*\, ?"),
        (["rude_ann", "rude_bob", "rude_cy"], "rude_*"),
        (["1_rude", "2_rude", "3_rude"], "*_rude"),
        (["Rude? [ann]", "Rude? [bob]", "Rude? [cy]"], "Rude? [*]"),
        (["rude1", "rude2", "rude3"], "rude*"),
    ],
    ids=str,
)
def test_the_flag_that_is_asked_for_reads_every_annotator(names, glob):
    table = by_annotator(names, version=1, funny_1=list("0101"), gender=list("0110"))
    asks_for("--annotator-columns", table)
    assert votes(table, annotator_columns=glob) == expected(TEXTS, names)


@pytest.mark.parametrize(
    "joined",
    [
        {"annotators": pd.DataFrame({"annotator": ["a", "b", "c"]})},
        {"items": pd.DataFrame({"text": TEXTS})},
    ],
)
def test_the_flag_is_asked_for_beside_a_table_to_join(joined):
    asks_for("--annotator-columns", by_annotator(["ann", "bob", "cy"]), **joined)


@pytest.mark.parametrize(
    "names",
    [
        ["rater_ann", "rater_bob", "rater_cy"],
        ["A1", "A2", "A3"],
        ["annLabel", "boLabel", "cyLabel"],
    ],
    ids=str,
)
def test_one_vote_column_is_refused_unless_there_are_no_annotators(names):
    table = by_annotator(names)
    asks_for(f"{names[2]!r}.*--annotator-columns", table, label=names[0])
    assert len(votes(table, annotator_columns=names, label=names[0])) == 11
    assert len(votes(table, label=names[0], annotator="none")) == 4


def test_one_of_several_questions_is_read_with_a_warning():
    found, notes = read(by_annotator(["rude", "funny", "sad"]), label="rude")
    assert len(found) == 4 and "--annotator-columns" in " ".join(notes.warnings)


def test_one_vote_column_beside_the_texts_author_is_warned_of():
    table = by_annotator(["label_1_F", "label_2_M", "label_3_F"], user=list("abcd"))
    assert "--annotator-columns" in read(table, label="label_1_F")[1].warnings[0]
    assert not read(table, label="label_1_F", annotator="user")[1].warnings
    assert votes(table, annotator_columns="label_*") == expected(TEXTS, table.columns[2:])


def test_a_wildcard_takes_no_id_text_or_majority():
    names = ["label_ann", "label_bob", "label_cy"]
    table = by_annotator(names, id=list("abcd"), label=list("1000"), label_mean=0.5, sex="f")
    for glob in ("*", "LABEL*", names):
        assert votes(table, annotator_columns=glob) == expected(TEXTS, names)
    assert votes(table, annotator_columns=names, label="label") == expected(TEXTS, names)
    assert len(votes(table, annotator_columns="label_*,label")) == 15


def test_a_column_of_other_values_is_warned_of():
    table = by_annotator(["x_1", "x_2", "x_3"], x_why="unsure")
    assert "'x_why'" in read(table, annotator_columns="x_*")[1].warnings[0]


def test_named_vote_columns_keep_the_ids_beside_them():
    table = by_annotator(["rude_1", "rude_2", "rude_3"], worker_1="a", worker_2="b", worker_3="c")
    assert votes(table, annotator_columns="rude_*") == expected(TEXTS, "abc")


def test_named_annotators_are_joined_and_stacked():
    table = by_annotator(["ann", "bob", "cy"])
    people = pd.DataFrame({"name": ["ann", "bob", "cy"], "sex": ["male", "female", "male"]})
    parts = [table[:1], table[1:2].drop(columns="bob"), table[2:]]
    found = weights(parts, HALVES, annotators=people, annotator_columns="ann,bob,cy")
    male, female = 11 / 16, 11 / 6
    assert found == pytest.approx([male, female, male, male, male] + [male, female, male] * 2)


@pytest.mark.parametrize(
    "options",
    [
        {"annotator_columns": "ann,bop"},
        {"annotator_columns": "ann,bob", "annotator": "text"},
        {"annotator_columns": "ann,bob", "item_columns": "cy"},
        {"annotator_columns": "ann,bob", "label": ["rude", "funny"]},
    ],
    ids=str,
)
def test_flags_that_cannot_be_meant_are_refused(options):
    with pytest.raises(InputError, match="annotator.columns"):
        adjust(by_annotator(["ann", "bob", "cy"], sex=["male", "female"] * 2), HALVES, **options)


@pytest.mark.parametrize("names", [TEXTS, [f"Rude? [{text}]" for text in TEXTS]], ids=str)
@pytest.mark.parametrize("people", [{"worker": list("abc")}, {}], ids=str)
def test_the_flag_that_is_asked_for_reads_every_item(names, people):
    table = by_item(names, **people, comment=["", "none", "fun"], age=[20, 30, 40])
    asks_for("--item-columns", table)
    assert votes(table, item_columns="* *") == expected(names, people.get("worker", "123"))


def test_a_row_of_totals_is_warned_of_under_either_flag():
    for table, flag in [
        (by_item(["x1", "x2", "x3", "x4"], worker=["a", "b", "Total"]), "item_columns"),
        (by_annotator(["x1", "x2", "x3"], item=["a", "b", "c", "Mean"]), "annotator_columns"),
    ]:
        assert "may sum up the others" in read(table, **{flag: "x*"})[1].warnings[0]
        assert not read(table[:-1].replace("0", "average"), **{flag: "x*"})[1].warnings


def test_respondents_of_several_files_are_several_people():
    parts = [by_item(TEXTS)[:2], by_item(TEXTS)[2:]]
    assert votes(*parts, item_columns="*") == expected(TEXTS, "123")
    with pytest.raises(InputError, match="--annotator"):  # a row's number is nobody's id
        read(*parts, item_columns="*", annotators=pd.DataFrame({"id": [1, 2, 3], "sex": "f"}))


def test_a_survey_with_tags_of_its_own():
    found = votes(file := FILES / "qualtrics-own-tags" / "survey.csv")
    assert (len(found), len({person for _, person, _ in found})) == (45, 9)
    assert votes(file, item_columns="?[0-9]*") == found


def test_a_survey_whose_questions_share_no_wording():
    tags = ["fox", "hen", "cat", "owl"]
    table = by_item(tags, StartDate="2020", Finished=1, ResponseId=list("RST"))
    file = save("survey.csv", qualtrics(table, dict(zip(tags, TEXTS, strict=True))))
    items = pd.DataFrame({"id": tags, "text": TEXTS})
    for options in ({}, {"items": items}):
        asks_for("--item-columns", file, **options)
        assert votes(file, **options, item_columns=tags) == expected(TEXTS, "RST")


def test_one_question_under_two_kinds_of_tags():
    tags = ["rude_1", "rude_2", "cat", "owl", "dog"]
    table = pd.DataFrame({"ResponseId": list("RST")} | dict.fromkeys(tags, list("011")))
    file = save("survey.csv", qualtrics(table, {tag: f"Rude?\nA {tag}\nSure?" for tag in tags}))
    asks_for(r"\(Rude\? Sure\?\).*--item-columns", file)
    assert len(votes(file, item_columns=tags)) == 15


def test_a_practice_question_stays_out_of_numbered_ones():
    tags = ["Q1", "Q2", "Q3", "Q4"]
    table = by_item(tags, ResponseId=list("RST"), practice=list("010"))
    headings = {tag: f"Rude? - {text}" for tag, text in zip(tags, TEXTS, strict=True)}
    file = save("survey.csv", qualtrics(table, headings | {"practice": "Rude? - a try"}))
    found, notes = read(file)
    assert found == expected(TEXTS, "RST") and "'practice'" in notes.warnings[0]
    assert len(votes(file, item_columns="Q?,practice")) == 14


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (
            by_annotator(["ann", "bob", "cy"]),
            ["--annotator-columns", "ann", "--annotator-columns", "bob,cy"],
        ),
        (by_item(TEXTS), ["--item-columns", "* *", "--text", "item", "--label", "rude"]),
    ],
)
def test_a_study_keeps_the_flag(table, flags):
    assert command("init", save("wide.csv", table), *flags) == 0
    (job,) = DataJobs(load_settings({"study": "study.yaml"}, ROOT / "config")).ingest.values()
    run_stage(
        "ingest",
        ["--output", str(job.marker), "--downloaded", "--generated"],
        json.loads(job.order(Path("results"))),
    )
    assert load_crowd(job.output).rows.nunique().to_dict() == {
        "item": 4,
        "annotator": 3,
        "label": 2,
        "given": 2,
    }
    study = yaml.safe_load(Path("study.yaml").read_text())
    save("study.yaml", yaml.safe_dump(study | {"tasks": ["rude", "funny"]}))
    with pytest.raises(InputError, match="one question"):
        DataJobs(load_settings({"study": "study.yaml"}, ROOT / "config"))
