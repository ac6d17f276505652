"""Work that was rejected or withdrawn is left out and counted, and nothing else is."""

import json

import pandas as pd
import pytest
from support.aligning import adjust, command, margins, said, save
from support.exports import EXPORTS, read, votes

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ROWS = pd.DataFrame(
    {"item": list("aaabbb"), "annotator": ["w1", "w2", "w3"] * 2, "label": list("101011")}
)
ALL = sorted(ROWS.itertuples(index=False, name=None))
WITHOUT_W2 = [vote for vote in ALL if vote[1] != "w2"]
SURVEY = {"ResponseId": "R", "Progress": 100}


def of_w2(marked, others):
    return [others, marked, others] * 2


def test_a_rejected_assignment():
    save(
        "batch.csv",
        "HITId,WorkerId,AssignmentStatus,Input.text,Answer.rude,Approve,Reject\n"
        "H1,w1,Approved,red fox,1\nH1,w2,Approved,red fox,1\n"
        "H1,w3,Rejected,red fox,0\nH1,w4,Approved,red fox,1\n",
    )
    save("people.csv", "annotator,sex\nw1,female\nw2,male\nw3,male\nw4,female\n")
    halves = margins(sex={"female": 0.5, "male": 0.5})
    table = adjust("batch.csv", halves, annotators="people.csv", method="weight", labels="soft")
    assert table["p_1"].tolist() == [1]
    assert "Left out 1 of 4 rows: 1 rejected on MTurk" in said(table)
    flags = "--annotators people.csv --method weight --labels soft --keep-rejected --out out.csv"
    command("adjust", "batch.csv", "--population", save("pop.csv", halves), *flags.split())
    assert pd.read_csv("out.csv")["p_1"].tolist() == [0.75]


MARKED = {
    "mturk": {"AssignmentStatus": of_w2("Rejected", "Submitted")},
    "reviewer": {"AssignmentId": "A", "Approve": of_w2("", "x"), "Reject": of_w2("Too fast", "")},
    "both": {"HITId": "H", "AssignmentStatus": of_w2("rejected", ""), "Reject": of_w2("x", "")},
    "toloka": {"ASSIGNMENT:status": of_w2("EXPIRED", "APPROVED")},
    "prolific": {"Completion code": "C", "Status": of_w2("RETURNED", "AWAITING REVIEW")},
    "prolific's status alone": {"status": of_w2("REJECTED", "APPROVED")},
    "after a merge": {"Status_x": "IP Address", "Status_y": of_w2("RETURNED", "APPROVED")},
    "preview": {"Status": of_w2("Survey Preview", "IP Address")},
    "spam": SURVEY | {"Status": of_w2("Spam", "Imported")},
    **{f"code {code}": SURVEY | {"Status": of_w2(code, 4)} for code in (1, 2, 8, 9, 12, 17)},
    "channel": SURVEY | {"DistributionChannel": of_w2("test", "anonymous")},
    "ignored": {"_task_hash": 1, "answer": of_w2("ignore", "accept")},
    "rejected task": {"_task_hash": 1, "answer": of_w2("reject", "accept")},
    "argilla": {"response_status": of_w2("draft", "submitted")},
    "label studio": {"lead_time": 1.5, "was_cancelled": of_w2(True, False)},
    "appen": {"_unit_id": 1, "_tainted": of_w2("true", "false")},
}


@pytest.mark.parametrize("name", MARKED)
def test_marked_rows_are_left_out_and_counted_once(name):
    rows = ROWS.assign(**MARKED[name])
    found, notes = read(rows, label="label")
    (warning,) = notes.warnings
    assert found == WITHOUT_W2 and warning.startswith("Left out 2 of 6 rows: 2 ")
    assert votes(rows, label="label", keep_rejected=True) == ALL


UNRELATED = {
    "a rating": {"status": [1, 2, 0, 1, 4, 2]},
    "a rating beside a response's id": {"response_id": "r", "status": [1, 2, 0, 1, 4, 2]},
    "the item's": {"status": ["rejected"] * 3 + ["approved"] * 3},
    "a survey's own question": SURVEY | {"Status": 0, "worker_status": of_w2(1, 4)},
    "other codes than a survey's": SURVEY | {"status": of_w2(1, 3)},
    "a post": {"status": of_w2("took a survey test today", "hello")},
    "a draft beside what is published": {"response_status": of_w2("draft", "published")},
    "a person's": {"status": of_w2("returned", "student")},
    "spam or ham": {"status": of_w2("spam", "ham")},
    "a preference": {"chosen": "Yes.", "rejected": of_w2("rejected", "No.")},
    "a rating named reject": {"reject": of_w2("1", "0")},
    "an answer": {"answer": of_w2("reject", "accept")},
    "a reviewer's false": {"AssignmentId": "A", "Approve": True, "Reject": False},
}


@pytest.mark.parametrize("name", UNRELATED)
def test_other_columns_drop_nothing(name):
    found, notes = read(ROWS.assign(**UNRELATED[name]), label="label")
    assert found == ALL and not notes.warnings


@pytest.mark.parametrize("name", ["status", "AssignmentStatus", "label"])
def test_a_label_may_be_the_word_rejected(name):
    rows = ROWS.assign(**{"Completion code": "C", name: of_w2("rejected", "approved")})
    assert [vote[2] for vote in votes(rows, label=name)] == of_w2("rejected", "approved")


def test_a_status_of_unknown_meaning_is_warned_of():
    found, notes = read(ROWS.assign(status=["rejected"] + ["approved"] * 5))
    assert found == ALL and "1 rows are rejected or withdrawn" in notes.warnings[0]


def test_unfinished_responses_are_kept_with_a_warning():
    found, notes = read(ROWS.assign(**SURVEY, Finished=of_w2(0, 1)))
    assert found == ALL and "2 rows are from unfinished responses" in notes.warnings[0]


def test_prolifics_table():
    everyone = votes(EXPORTS / "long.csv")
    found, notes = read(EXPORTS / "long.csv", annotators=EXPORTS / "prolific.csv")
    assert found == [vote for vote in everyone if vote[1] not in ("w0", "w1")]
    left_out, kept = notes.warnings
    assert left_out.startswith("Left out 40 of 160 rows")
    assert kept.startswith("20 rows are timed out")
    kept = votes(EXPORTS / "long.csv", annotators=EXPORTS / "prolific.csv", keep_rejected=True)
    assert kept == everyone


@pytest.mark.parametrize("prefix", ["", "study-"])
def test_the_annotators_status_counts_beside_one_of_the_rows(prefix):
    people = pd.DataFrame(
        {"Participant id": ["w1", "w2", "w3"], "Status": ["APPROVED", "RETURNED", "APPROVED"]}
    )
    rows = ROWS.assign(**SURVEY, Status="IP Address", annotator=prefix + ROWS["annotator"])
    assert votes(rows, annotators=people) == [(i, prefix + who, y) for i, who, y in WITHOUT_W2]


@pytest.mark.parametrize("order", [1, -1])
def test_a_participant_who_returned_and_came_back_counts_as_approved(order):
    people = pd.DataFrame(
        [
            ("w1", "RETURNED", "CONSENT_REVOKED"),
            ("w1", "APPROVED", "Female"),
            ("w2", "TIMED-OUT", "Male"),
            ("w2", "APPROVED", "Male"),
            ("w3", "APPROVED", "Male"),
        ][::order],
        columns=["Participant id", "Status", "Sex"],
    )
    halves = margins(sex={"female": 0.5, "male": 0.5})
    table = adjust(ROWS, halves, annotators=people, method="weight")
    assert table["weight"].tolist() == pytest.approx([1.5, 0.75, 0.75] * 2)
    assert "timed out" not in said(table)


def test_all_rows_rejected():
    rows = ROWS.assign(AssignmentStatus="Rejected")
    with pytest.raises(InputError, match="No row is left: 6 rejected on MTurk.*--keep-rejected"):
        votes(rows)
    assert votes(rows, keep_rejected=True) == ALL


def test_label_studios_cancelled_annotations():
    def annotation(person, label):
        result = {"from_name": "rude", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": person, "result": [result], "was_cancelled": person == "w2"}

    tasks = [
        {"id": item, "data": {}, "annotations": [*map(annotation, of["annotator"], of["label"])]}
        for item, of in ROWS.groupby("item")
    ]
    file = save("export.json", json.dumps(tasks))
    assert votes(file) == WITHOUT_W2
    assert votes(file, keep_rejected=True) == ALL


@pytest.mark.parametrize("name", ["rejected", "is_withdrawn", "was_cancelled"])
def test_a_flag_of_no_known_platform_is_warned_of(name):
    found, notes = read(ROWS.assign(**{name: of_w2(True, False)}))
    assert found == ALL and notes.warnings[0].startswith("2 rows are marked as rejected")


def test_a_table_of_items_drops_no_row():
    batch = pd.DataFrame({"HITId": ["a", "b"], "AssignmentStatus": ["Rejected", "Approved"]})
    assert votes(ROWS, items=batch) == ALL


def test_rejected_workers_need_not_be_in_the_table_of_annotators():
    rows, people = ROWS.assign(**MARKED["mturk"]), pd.DataFrame({"annotator": ["w1", "w3"]})
    found, notes = read(rows, annotators=people)
    (warning,) = notes.warnings
    assert found == WITHOUT_W2 and warning.startswith("Left out 2 of 6 rows")
    notes = read(rows, annotators=people, keep_rejected=True)[1]
    assert notes.warnings == ["1 of the 3 annotators are not in the table."]


def test_label_studios_export_as_the_table_of_items():
    choice = {"from_name": "old", "type": "choices", "value": {"choices": ["x"]}}
    done = [{"completed_by": n, "result": [choice], "was_cancelled": n == 2} for n in (1, 2)]
    tasks = [{"id": item, "data": {"text": 2 * item}, "annotations": done} for item in "ab"]
    items = save("tasks.json", json.dumps(tasks))
    table = adjust(ROWS.assign(group="x"), margins(group={"x": 1}), items=items)
    assert list(table) == [*ROWS, "group", "answer.old", "input.text"]
    assert table["input.text"].tolist() == ["aa"] * 3 + ["bb"] * 3
