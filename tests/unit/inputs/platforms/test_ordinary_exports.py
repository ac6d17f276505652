"""Exports as platforms really write them: with repeated names, a survey, or no ids."""

import json

import pandas as pd
import pytest
from support.aligning import adjust, margins, save
from support.exports import EXPORTS, qualtrics, read, votes

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")
FILES = EXPORTS / "misread"
HALVES = margins(sex={"female": 0.5, "male": 0.5})
ROWS = pd.DataFrame(
    {"item": list("aaabbb"), "annotator": ["w1", "w2", "w3"] * 2, "label": list("101011")}
)
ALL = sorted(ROWS.itertuples(index=False, name=None))
GENDERS = ["Woman", "Man", "Man"]
WEIGHTS = pytest.approx([1.5, 0.75, 0.75] * 2)


def weights(rows, **flags):
    return adjust(rows, HALVES, method="weight", **flags)["weight"].tolist()


def with_twice(name, rows=ROWS):
    twins = pd.DataFrame([list("01"), list("10"), list("10")] * 2, columns=[name, name])
    return pd.concat([rows.drop(columns=name, errors="ignore"), twins], axis=1)


def test_a_survey_with_two_unused_columns_of_one_name():
    found = votes(FILES / "duplicate-column-names/survey.csv", label="Q1")
    assert (len(found), len({who for _, who, _ in found})) == (40, 10)


@pytest.mark.parametrize("name", ["note", "id", "rating"])
def test_a_repeated_name_that_is_not_used_does_no_harm(name):
    rows = with_twice(name)
    assert votes(rows, label="label") == votes(save("f.csv", rows), label="label") == ALL
    assert len(adjust(rows.assign(sex=GENDERS * 2), HALVES, label="label").filter(like=name).T) == 2


@pytest.mark.parametrize("name", ["item", "annotator", "label", "sex"])
def test_a_repeated_name_that_is_used_is_refused(name):
    with pytest.raises(InputError, match=f"'{name}_', '{name}__'"):
        weights(with_twice(name, ROWS.assign(sex=GENDERS * 2)))


def test_either_column_of_a_repeated_name_can_be_named():
    rows = with_twice("Answer.rude", ROWS.drop(columns="label").assign(AssignmentId="A"))
    with pytest.raises(InputError, match="'Answer.rude_', 'Answer.rude__'"):
        votes(rows, label="rude")
    assert [vote[2] for vote in votes(rows, label="rude_")] == list("011011")
    assert [vote[2] for vote in votes(rows, label="Answer.rude__")] == list("100100")


@pytest.mark.parametrize("repeats", [["1_Q1"], ["1_Q1", "2_Q1", "3_Q1"]])
def test_a_repeated_name_within_a_loop_is_refused(repeats):
    names = ["1_Q1", "2_Q1", "3_Q1", *(f"{name}@" for name in repeats)]
    table = pd.DataFrame({"ResponseId": ["R", "S"]} | dict.fromkeys(names, ["yes", "no"]))
    with pytest.raises(InputError, match="'1_Q1'"):
        votes(save("survey.csv", qualtrics(table, {}).replace("@", "")), label="Q1")


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (["rater_1", "rater_2", "rater_3"], {}),
        (["rater_a", "rater_b", "rater_c"], {}),
        (["ann", "bo", "cy"], {"annotators": pd.DataFrame({"annotator": ["ann", "bo", "cy"]})}),
        (["w1", "w2", "w3"], {"annotator_columns": ["w*"]}),
        (["q1", "q2", "q3"], {"item_columns": ["q*"], "annotator": "text"}),
    ],
)
def test_a_repeated_name_among_wide_columns_is_refused(names, flags):
    rows = pd.DataFrame([list("a1101"), list("b0010")], columns=["text", *names, names[0]])
    with pytest.raises(InputError, match=f"named '{names[0]}'"):
        votes(rows, **flags)


def test_both_columns_of_a_repeated_status_count():
    statuses = pd.DataFrame({"a": "IP Address", "b": ["APPROVED", "RETURNED", "APPROVED"] * 2})
    rows = pd.concat([ROWS, statuses.set_axis(["Status", "Status"], axis=1)], axis=1)
    assert votes(rows) == [vote for vote in ALL if vote[1] != "w2"]


@pytest.mark.parametrize("label", ["rude", "rude.Yes", None])
def test_potatos_survey_rows(label):
    file = FILES / "demographics-inside-export/annotated_instances.tsv"
    assert weights(file, label=label) == pytest.approx([2 / 3] * 24 + [2] * 8)


MTURK = ROWS.set_axis(["HITId", "WorkerId", "Answer.rude"], axis=1)
BOXES = [{option: option == gender for option in ("Woman", "Man")} for gender in GENDERS * 2]
SURVEY = pd.DataFrame({"item": "about you", "annotator": ["w1", "w2", "w3"], "gender": GENDERS})
ASKED = {
    "mturk": MTURK.assign(**{"Answer.gender": GENDERS * 2}),
    "mturk, boxes": MTURK.join(pd.DataFrame(BOXES).add_prefix("Answer.gender.")),
    "mturk, packed": MTURK.drop(columns="Answer.rude").assign(
        **{
            "Answer.taskAnswers": [
                json.dumps([{"rude": label, "gender": boxes}])
                for label, boxes in zip(ROWS["label"], BOXES, strict=True)
            ]
        }
    ),
    "a row of its own": pd.concat([SURVEY, ROWS.rename(columns={"label": "rude"})]),
    "that row twice": pd.concat([SURVEY, ROWS.rename(columns={"label": "rude"}), SURVEY]),
}


@pytest.mark.parametrize("name", ASKED)
def test_characteristics_within_the_export(name):
    assert weights(ASKED[name], label="rude") == WEIGHTS


def test_a_table_of_annotators_goes_before_a_question_of_the_export():
    people = pd.DataFrame({"annotator": ["w1", "w2", "w3"], "gender": GENDERS})
    rows = MTURK.assign(**{"Answer.sex": GENDERS[::-1] * 2})
    assert weights(rows, label="rude", annotators=people) == WEIGHTS


def test_what_one_person_wrote_on_a_skipped_item_stays_there():
    skipped = pd.DataFrame([{"item": "c", "annotator": "w1", "why": "unclear"}])
    table = adjust(pd.concat([SURVEY, ROWS, skipped]), HALVES)
    assert table["why"].isna().all()


def test_survey_answers_that_disagree_are_missing():
    again = SURVEY[2:].assign(gender="Woman")
    assert weights(pd.concat([SURVEY, ROWS, again]))[2::3] == [0, 0]


@pytest.mark.parametrize("lacking", [None, "id"])
def test_label_studio_with_no_users(lacking):
    tasks = json.loads((FILES / "label-studio-no-user/tasks.json").read_text())
    tasks = [{key: task[key] for key in task if key != lacking} for task in tasks]
    found, notes = read(save("tasks.json", json.dumps(tasks)))
    assert (len(found), len({text for text, _, _ in found})) == (18, 6)
    assert any("annotator ids" in warning for warning in notes.warnings)


@pytest.mark.parametrize(("statuses", "left"), [({}, 32), ({"Status": "APPROVED"}, 40)])
def test_a_status_that_was_read_is_not_called_unused(statuses, left):
    people = pd.read_csv(FILES / "status-said-unused/prolific.csv").assign(**statuses)
    found, notes = read(FILES / "status-said-unused/survey.csv", annotators=people)
    assert len(found) == left
    left_out = [f"Left out {40 - left} of 40 rows"] if left < 40 else []
    assert [line.partition(":")[0] for line in notes.warnings] == left_out
