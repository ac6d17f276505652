"""A guess must fit the data, and a label that looks like a slip does not pass in silence."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support.aligning import adjust, command, margins, said, save

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.settings.reading import Reading

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ONE_GROUP = margins(group={"x": 1})
TEXTS = ["red fox", "blue hen", "grey cat", "green owl", "red fox", "blue hen"]
VOTES = [[1, 0, 1], [0, 0, 1], [0, 1, 1], [1, 0, 0], [1, 0, 1], [0, 0, 1]]
MAJORITY = pd.DataFrame({"text": TEXTS, "label": [1, 0, 1, 0, 1, 0]})
EACH_VOTE = [[text, str(vote)] for text, row in zip(TEXTS, VOTES, strict=True) for vote in row]


def read(*tables, annotators=None, **options):
    found = read_annotations(tables, Reading(**options), notes := Notes(), annotators)
    return found.tidy, "\n".join(notes.warnings)


def in_columns(*names):
    return MAJORITY.join(pd.DataFrame(VOTES, columns=names))


WIDE = in_columns("annotator_1", "annotator_2", "annotator_3")
IDS = [["ann", "bob", "cy"], ["bob", "cy", "di"]] * 3
BESIDE = {
    "numbered": WIDE,
    "lettered": in_columns("Rater A", "Rater B", "Rater C"),
    "labels": in_columns("label1", "label2", "label3"),
    "a mean": WIDE.assign(label=np.mean(VOTES, axis=1).round(2)),
    "in words": WIDE.replace({"label": {0: "no", 1: "yes"}}),
    "a gold label": WIDE.assign(label=[0, 1, 1, 1, 0, 1]),
    "no aggregate": WIDE.drop(columns="label"),
    "a list": MAJORITY.assign(labels=VOTES),
    "a list in text": MAJORITY.assign(all=list(map(str, VOTES))),
    "a list from NumPy": MAJORITY.assign(all=list(map(str, np.array(VOTES)))),
    "semicolons": MAJORITY.assign(all=[";".join(map(str, row)) for row in VOTES]),
    "lists of ids too": MAJORITY[["text"]].assign(label=VOTES, worker_id=IDS),
}


@pytest.mark.parametrize("name", BESIDE)
def test_votes_are_read_in_place_of_their_majority(name):
    tidy, _ = read(BESIDE[name])
    assert tidy[["text", "label"]].to_numpy().tolist() == EACH_VOTE


def test_an_audit_of_a_wide_file_and_its_study_have_three_annotators():
    assert command("audit", save("ann.csv", WIDE), "--out", "audit") == 0
    assert "3 annotators" in Path("audit/audit.html").read_text()
    assert command("init", "ann.csv") == 0
    study = yaml.safe_load(Path("study.yaml").read_text())
    tidy, _ = read(*study["source"].pop("files"), label=study["tasks"], **study["source"])
    assert (len(tidy), tidy["annotator"].nunique()) == (18, 3)


def test_votes_keep_their_annotators():
    records = MAJORITY.assign(labels=VOTES, annotators=IDS, ages=[[20, 50, 50]] * 6)[:2]
    file = save("rows.jsonl", "\n".join(map(json.dumps, records.to_dict("records"))))
    ages = margins(ages={"18-29": 0.5, "30+": 0.5})
    table = adjust(file, ages, method="weight")
    assert table["annotators"].tolist() == IDS[0] + IDS[1]
    assert table["weight"].tolist() == [1.5, 0.75, 0.75] * 2
    slots = in_columns("label_1", "label_2", "label_3")
    slots[["worker_1", "worker_2", "worker_3"]] = IDS
    assert read(slots)[0]["annotator"].tolist() == sum(IDS, [])


@pytest.mark.parametrize(
    ("rows", "options", "warning"),
    [
        (WIDE, {"label": "label"}, "give --label vote"),
        (in_columns("ann", "bob", "cy"), {}, "--annotator-columns"),
    ],
)
def test_votes_that_are_not_read_are_pointed_to(rows, options, warning):
    tidy, warnings = read(rows, **options)
    assert len(tidy) == 6
    assert warning in warnings


def test_a_row_of_totals_under_the_votes_is_warned_of():
    total = WIDE.sum().to_frame().T.assign(text="Total")
    assert "may sum up the others" in read(pd.concat([WIDE, total]))[1]


def test_a_column_per_class_and_counts_are_no_votes():
    labels = np.array([0] * 28 + [1, 2])
    rows = pd.DataFrame({"item": range(30), "label": labels})
    one_hot = np.eye(3, dtype=int)[labels]
    for more in (
        pd.DataFrame(one_hot).add_prefix("label_"),
        pd.Series(list(5 * one_hot), name="votes"),
    ):
        assert read(rows.join(more))[0]["label"].tolist() == list(map(str, labels))


def crowd(items=12, **columns):
    rows = pd.DataFrame(
        [(i, w) for i in range(items) for w in range(3)], columns=["item", "worker"]
    )
    own = (rows["item"] + rows["worker"]) % 2
    return rows.assign(group="x", **{name: make(rows, own) for name, make in columns.items()})


def gold(rows, _):
    return rows["item"] % 2


def own(_, labels):
    return labels


@pytest.mark.parametrize(
    "rows", [crowd(label=gold, rude=own), crowd(2, answer=lambda *_: "accept", rude=own)]
)
def test_a_guess_that_never_varies_beside_a_column_that_does_is_refused(rows):
    with pytest.raises(InputError, match="never varies within an item.* could be in 'rude'"):
        read(rows)
    assert read(rows, label="rude")[1] == ""


@pytest.mark.parametrize(
    ("rows", "options", "warning"),
    [
        (crowd(label=gold), {}, "never varies within an item"),
        (crowd(label=gold, confidence=own), {}, "never varies within an item"),
        (crowd(label=gold, rude=own), {"label": "label"}, "could be in 'rude'"),
        (crowd(label=lambda *_: 1), {}, "Every label in 'label' is the same"),
        (crowd(label=own), {"positive": [0, 1]}, "Every label in 'label' is the same"),
        (
            crowd(**{"class": lambda rows, _: rows["worker"]}),
            {},
            "never varies within an annotator",
        ),
    ],
)
def test_unanimous_or_named_labels_are_read_with_a_warning(rows, options, warning):
    table = adjust(rows, ONE_GROUP, **options)
    assert len(table) == 36
    assert warning in said(table)


def with_labels(usual, *odd):
    labels = [*usual * 20, *odd]
    return pd.DataFrame({"item": range(len(labels)), "annotator": "a", "label": labels})


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (["rude", "fine"], "rude."),
        (["rude", "fine"], "rdue"),
        (["rude", "fine"], "inf"),
        (["1", "2", "3"], "inf"),
        (["1", "2", "3"], "99"),
        (["yes", "no"], "?"),
        (["rude", "fine"], "#ref!"),
    ],
)
def test_a_stray_label_is_warned_of(usual, odd):
    assert f"{odd!r} (1 of" in read(with_labels(usual, odd))[1]
    assert f"{odd!r} (1 of" in read(with_labels(usual, odd), positive=usual[0])[1]
    assert "typo" not in read(with_labels(usual, odd), positive=usual[0], negative=usual[1])[1]


@pytest.mark.parametrize(
    ("usual", "rare"),
    [(["likely", "no idea"], "unlikely"), (["1", "2"], "-1"), (["class 1", "x"], "class 2")],
)
def test_a_rare_class_is_no_stray(usual, rare):
    assert "typo" not in read(with_labels(usual, rare))[1]


def test_labels_in_scientific_notation_are_numbers():
    tidy, _ = read(with_labels(["1E+00", "5.00E-01", "1,00E+01"], "1"))
    assert tidy["label"].value_counts(sort=False).to_dict() == {"0.5": 20, "1": 21, "10": 20}


@pytest.mark.parametrize("ids", ["item", "id"])
@pytest.mark.parametrize("other", ["red\u00a0fox", "red  fox", "red\nfox", ""])
def test_texts_that_differ_in_white_space_are_one_item(ids, other):
    rows = pd.DataFrame({ids: "t1", "annotator": list("abc"), "label": [1, 0, 0], "group": "x"})
    rows = rows.assign(text=[other, "red fox", "red fox"], more=["hen", "", "hen"])
    for text, expected in [("text", "red fox"), (["text", "more"], "red fox\nhen")][
        : 1 + (ids == "item")
    ]:
        table = adjust(rows, ONE_GROUP, labels="soft", text=text)
        assert table[["item", "text", "weight"]].to_numpy().tolist() == [["t1", expected, 3]]


def test_a_plain_id_with_no_texts_is_the_item_if_annotators_share_its_names():
    rows = crowd(label=own).rename(columns={"item": "ID"})
    assert read(rows.assign(ID="post-" + rows["ID"].astype("str")))[0]["item"].nunique() == 12
    # Numbers may restart for each annotator; the other two name a row and a batch.
    for ids in (rows["ID"], "r" + rows.index.astype("str"), "b" + (rows["ID"] // 4).astype("str")):
        with pytest.raises(InputError, match="--item"):
            read(rows.assign(ID=ids))


def test_columns_whose_names_differ_in_punctuation_alone():
    rows = crowd(Q1_1=own, Q11=lambda _, labels: 1 - labels)
    for name in ("Q1_1", "Q11", "q11"):
        assert read(rows, label=name)[0]["label"].tolist() == rows[name.upper()].map(str).tolist()
    with pytest.raises(InputError, match="could mean any of the columns 'Q1_1', 'Q11'"):
        read(rows, label="Q1.1")
    with pytest.raises(InputError, match="could be in any of 'worker_id', 'WorkerId'"):
        read(rows.rename(columns={"worker": "worker_id"}).assign(WorkerId=1), label="Q11")


def as_objects(key):
    return [
        [{"annotator_id": person, key: vote} for person, vote in zip(people, row, strict=True)]
        for people, row in zip(IDS, VOTES, strict=True)
    ]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"annotators": as_objects("label")}, {}),
        ({"all": as_objects("rude"), "label": MAJORITY["label"]}, {}),
        ({"all": as_objects("rude")}, {"label": "rude"}),
        ({"all": as_objects("rude")}, {"label": "all.rude", "annotator": "all.annotator_id"}),
        ({"rude": VOTES, "funny": VOTES[::-1], "annotators": IDS}, {"label": "rude"}),
    ],
)
def test_votes_in_a_list_of_objects_or_under_any_name(columns, options):
    rows = MAJORITY[["text"]].assign(**columns)
    tidy, _ = read(save("rows.jsonl", rows.to_json(orient="records", lines=True)), **options)
    assert tidy[["text", "label"]].to_numpy().tolist() == EACH_VOTE
    assert tidy["annotator"].tolist() == sum(IDS, [])


def test_most_items_may_have_one_vote():
    votes = [["Yes, very", "Yes, very", "No"], ["Yes, very"], ["No"]]
    tidy, _ = read(pd.DataFrame({"text": TEXTS[:3], "annotations": votes}))
    assert tidy["label"].tolist() == sum(votes, [])


def test_commas_in_names_and_labels_make_no_lists():
    columns = {"annotator": ["Fox, A", "Hen, B"], "label": ["Yes, very", "No, never"]}
    tidy, _ = read(pd.DataFrame({"text": TEXTS[:2], **columns}))
    assert tidy[list(columns)].to_dict("list") == columns


def test_a_label_that_varies_within_items_is_no_majority():
    tidy, warnings = read(in_columns("label_1", "label_2", "label_3").assign(text=list("aabbcc")))
    assert tidy["label"].tolist() == list("101010")
    assert "give --label vote" in warnings


@pytest.mark.parametrize(
    ("other", "is_odd"),
    [
        ("NA", True),
        ("#N/A", True),
        ("{{%PROLIFIC_PID%}}", True),
        ("\uff11", True),
        ("\uff17", False),
    ],
)
def test_an_id_that_is_missing_or_respelt_is_warned_of(other, is_odd):
    rows = pd.DataFrame({"item": "a", "annotator": ["1", "2", other], "label": [0, 1, 1]})
    assert ("In 1 row, the id in 'annotator'" in read(rows)[1]) == is_odd
