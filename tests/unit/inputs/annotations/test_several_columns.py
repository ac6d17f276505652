"""Several texts and labels, and flags that are repeated or hold awkward values."""

import io
import json
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.aligning import adjust, audit, command, margins, said, save
from support.exports import qualtrics

from pairflow import InputError
from pairflow.cli.parser import COMMANDS, parsers

pytestmark = pytest.mark.usefixtures("in_empty_folder")

TWO_LABELS = """\
item,annotator,post,reply,rude,sarcastic
t1,a,Nice day.,Is it now.,0,1
t1,b,Nice day.,Is it now.,1,1
t2,a,It rains.,So it does.,0,0
t2,b,It rains.,So it does.,0,1
"""
ROWS = pd.read_csv(io.StringIO(TWO_LABELS)).assign(sex=["male", "female"] * 2)
PEOPLE = margins(sex={"female": 0.75, "male": 0.25})
BOTH = {"label": ["rude", "sarcastic"], "text": ["post", "reply"], "method": "weight"}
FLAGS = ["--label", "rude", "--label", "sarcastic", "--text", "post", "--text", "reply"]


def test_both_labels_and_both_texts():
    files = [save("rows.csv", ROWS), "--population", save("pop.csv", PEOPLE)]
    how = ["--method", "weight", "--labels", "soft", "--out", "out.csv"]
    assert command("adjust", *files, *FLAGS, *how) == 0
    assert pd.read_csv("out.csv").to_dict("list") == {
        "item": ["t1", "t2"],
        "text": ["Nice day.\nIs it now.", "It rains.\nSo it does."],
        **{"rude_weight": [2, 2], "rude_p_0": [0.25, 1], "rude_p_1": [0.75, 0]},
        **{"sarcastic_weight": [2, 2], "sarcastic_p_0": [0, 0.25], "sarcastic_p_1": [1, 0.75]},
    }


def test_each_label_is_weighed_on_its_own_rows():
    rows = ROWS.assign(rude=[None, None, 0, 1], sarcastic=[1, 1, None, 0])
    table = adjust(rows, PEOPLE, labels="hard", **BOTH).set_index("item").sort_index()
    assert table["rude_label"].tolist() == [pd.NA, 1]
    assert table["rude_weight"].tolist() == [0, 2]
    assert table["sarcastic_label"].tolist() == [1, 0]
    assert table["sarcastic_weight"].tolist() == pytest.approx([0.75 + 1.125, 1.125])


def test_a_row_stays_if_it_has_any_label():
    rows = ROWS.assign(rude=[None, 1, 0, None], sarcastic=[1, None, 0, None])
    table = adjust(rows, PEOPLE, **BOTH)
    assert table["weight"].tolist() == pytest.approx([0.375, 2.25, 0.375])
    assert "1 rows have no 'rude'" in said(table)
    assert "1 rows have no 'sarcastic'" in said(table)


def test_a_column_name_may_hold_a_comma():
    rows = ROWS.rename(columns={"post": "post, first", "rude": "rude, or not"})
    table = adjust(rows, PEOPLE, label="rude, or not", text="post, first", labels="soft")
    assert table[["text", "p_1"]].to_numpy().tolist() == [["Nice day.", 0.75], ["It rains.", 0]]


def test_with_no_ids_an_item_is_all_of_its_parts():
    rows = ROWS.drop(columns="item").assign(post="Nice day.")
    options = {"label": "rude", "text": ["post", "reply"]}
    assert adjust(rows, PEOPLE, labels="soft", **options)["p_1"].tolist() == [0.75, 0]
    predicted = rows[["post", "reply"]].drop_duplicates().assign(score=[0.9, 0.1])
    assert "2 of the 2 items have a prediction" in _printed_by_audit(rows, predicted)


def _printed_by_audit(rows, predicted):
    flags = ["--predictions", save("p.csv", predicted), *FLAGS[2:], "--out", "audit"]
    with redirect_stdout(printed := io.StringIO()):
        assert command("audit", save("rows.csv", rows), *flags) == 0
    return printed.getvalue()


def test_init_writes_a_task_for_each_label():
    assert command("init", save("rows.csv", ROWS), *FLAGS) == 0
    study = yaml.safe_load(Path("study.yaml").read_text())
    assert (study["tasks"], study["source"]["text"]) == (BOTH["label"], BOTH["text"])


def test_an_audit_refuses_several_labels():
    with pytest.raises(InputError, match="one column of labels, not 'rude', 'sarcastic'"):
        audit(ROWS, label=BOTH["label"])


@pytest.mark.parametrize("name", COMMANDS)
def test_no_repeated_flag_is_dropped(name):
    for place, action in enumerate(parsers([name])[name]._actions):
        if action.option_strings and action.nargs != 0:
            parser, found = parsers([name])[name], Namespace(**{action.dest: None})
            try:
                for value in "ab":
                    parser._actions[place](parser, found, [value], action.option_strings[0])
            except InputError:
                continue
            assert len(getattr(found, action.dest)) == 2, action.dest


def rate(labels, *flags):
    rows = pd.DataFrame({"item": list("aabb"), "annotator": list("xyxy"), "label": labels})
    files = [save("rows.csv", rows.assign(sex="f")), "--population"]
    files.append(save("pop.csv", margins(sex={"f": 1})))
    assert command("adjust", *files, *flags, "--labels", "soft", "--out", "out.csv") == 0
    return pd.read_csv("out.csv").iloc[:, -1].tolist()


@pytest.mark.parametrize(
    ("labels", "flags", "expected"),
    [
        ([-1, -2, 1, 0], ["--positive", "-1,-2"], [1, 0]),
        ([-1, -2, 1, 0], ["--positive", "-1", "--positive", "0", "--negative", "-2,1"], [0.5, 0.5]),
        (["-", "--", "+", "-"], ["--order", "+,--,-"], [0.5, 0.5]),
        (["-ve", "-ve", "+ve", "-ve"], ["--positive", "-ve"], [1, 0.5]),
        (["Yes, very", "Yes", "No", "Yes, very"], ["--positive", "Yes, very"], [0.5, 0.5]),
        (["Yes, very", "Yes", "No", "Yes"], ["--positive", "Yes,Yes, very"], [1, 0.5]),
        (["Yes, very", "Yes", "No", "Yes"], ["--order", "No,Yes,Yes, very"], [0.5, 0]),
        (["0,5", "1", "0", "0"], ["--positive", "0,5"], [0.5, 0]),
        (["a", "b", "a,b", "c"], ["--positive", "a,b"], [1, 0]),
        (["a", "b", "a,b", "c"], ["--positive", r"a\,b"], [0, 0.5]),
    ],
)
def test_labels_with_a_minus_or_a_comma(labels, flags, expected):
    assert rate(labels, *flags) == expected


QUESTIONS = ["rude", "sarcastic"]
SEXES = ROWS[["annotator", "sex"]][:2]


def argilla(post, rows):
    def responses(name):
        return [{"value": row[name], "user_id": row["annotator"]} for row in rows]

    return {"fields": {"text": post}, "responses": {name: responses(name) for name in QUESTIONS}}


def label_studio(post, rows):
    def results(row):
        return [
            {"from_name": name, "type": "rating", "value": {"rating": row[name]}}
            for name in QUESTIONS
        ]

    done = [{"completed_by": row["annotator"], "result": results(row)} for row in rows]
    return {"data": {"text": post}, "annotations": done}


def as_json(record):
    items = ROWS.groupby(["item", "post"])
    return json.dumps([{"id": i} | record(post, of.to_dict("records")) for (i, post), of in items])


def loops(second="{}"):
    table = pd.DataFrame({"ResponseId": ["a", "b"], "Finished": True})
    headings = {}
    for name, wording in zip(QUESTIONS, ["{}", second], strict=True):
        for number, (post, rows) in enumerate(ROWS.groupby("post", sort=False), 1):
            table[f"{number}_{name}"] = rows[name].tolist()
            headings[f"{number}_{name}"] = f"{wording.format(post)} - Is it {name}?"
    return qualtrics(table, headings)


@pytest.mark.parametrize(
    ("export", "prefix"),
    [(as_json(argilla), "responses."), (as_json(label_studio), "answer."), (loops(), "")],
    ids=["Argilla", "Label Studio", "Qualtrics"],
)
def test_several_labels_of_a_platforms_export(export, prefix):
    file = save("export", export)
    table = adjust(file, PEOPLE, annotators=SEXES, label=QUESTIONS, method="weight")
    found = table[[prefix + name for name in QUESTIONS] + ["weight"]].astype(float)
    assert sorted(found.to_numpy().tolist()) == [[0, 0, 0.5], [0, 1, 0.5], [0, 1, 1.5], [1, 1, 1.5]]


@pytest.mark.parametrize("labels", ["individual", "soft"])
def test_loops_over_different_texts_are_not_put_side_by_side(labels):
    file = save("export", loops("Reply to {}"))
    with pytest.raises(InputError, match="Give each alone"):
        adjust(file, PEOPLE, annotators=SEXES, label=QUESTIONS, labels=labels)


def test_a_row_for_each_label_is_no_repeat():
    rows = pd.concat([ROWS.drop(columns=name) for name in QUESTIONS])
    table = adjust(rows, PEOPLE, duplicates="error", **BOTH)
    assert table["weight"].tolist() == [0.5, 1.5] * 4
