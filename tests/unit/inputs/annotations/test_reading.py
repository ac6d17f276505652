"""A file as people save it gives the result of a clean one, or is refused."""

import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from support.aligning import adjust, command, margins, pool_of, said, save

from pairflow import InputError
from pairflow.inputs.tables import read as tables

pytestmark = pytest.mark.usefixtures("in_empty_folder")

LONG_ID = "1234567890123456789"
TEXTS = {"007": "null", "7": 'Café, "naïve";\nit’s €5', LONG_ID: "", "8": "NA"}
PEOPLE = pd.DataFrame({"annotator": ["w1", "w2", "w3"], "group": list("xxy")})
LABELS = {"007": "110", "7": "001", LONG_ID: "111", "8": "010"}
ROWS = pd.DataFrame(
    [(i, f"w{n + 1}", TEXTS[i], LABELS[i][n]) for i in TEXTS for n in range(3)],
    columns=["item", "annotator", "text", "label"],
)
CLEAN = ROWS.to_csv(index=False)
HALVES = margins(group={"x": 0.5, "y": 0.5})
EXPECTED = [
    [item, text, 4, p] for (item, text), p in zip(TEXTS.items(), [0.5, 0.5, 1, 0.25], strict=True)
]


def soft(*contents, **options):
    files = [save(f"file{number}", content) for number, content in enumerate(contents)]
    return adjust(files, HALVES, **{"annotators": PEOPLE, "labels": "soft"} | options)


def values(table):
    return table[["item", "text", "weight", "p_1"]].to_numpy().tolist()


def workbook():
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["A cover sheet"]}).to_excel(book, sheet_name="Cover")
        ROWS.astype({"label": int}).to_excel(book, sheet_name="Rows", index=False, startrow=2)
    return content.getvalue()


def label_studio():
    def annotation(person, label, **more):
        result = {"from_name": "rude", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": {"id": person}, "result": [result], **more}

    cancelled = annotation("w1", "1", was_cancelled=True)
    return [
        {
            "id": item,
            "data": {"body": TEXTS[item]},
            "annotations": [*map(annotation, rows["annotator"], rows["label"]), cancelled],
        }
        for item, rows in ROWS.groupby("item", sort=False)
    ]


def lewidi(labels):
    people = "w1,w2,w3"
    items = {i: {"text": TEXTS[i], "annotators": people, "annotations": labels(i)} for i in TEXTS}
    return json.dumps(items, indent=1)


MTURK = ROWS.set_axis(["HITId", "WorkerId", "Input.body", "Answer.rude"], axis=1).to_csv(
    index=False
)
WIDE = ROWS.pivot(index=["item", "text"], columns="annotator", values="label").reset_index()
SAVED = {
    "clean": CLEAN,
    "semicolons": ROWS.to_csv(index=False, sep=";"),
    "tabs": ROWS.to_csv(index=False, sep="\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title and empty rows": f"Export of Friday\n\n{CLEAN}\n,,,\n",
    "pasted together": ROWS[:5].to_csv(index=False) + ROWS[5:].to_csv(index=False),
    "index column": ROWS.to_csv(),
    "header respelt": CLEAN.replace("item,", "Item ID ,"),
    "padded cells": ROWS.map(" {} ".format).to_csv(index=False),
    "yes and no": ROWS.replace({"label": {"1": "Yes ", "0": "no"}}).to_csv(index=False),
    "true and false": ROWS.assign(label=ROWS["label"] == "1").to_csv(index=False),
    "floats": ROWS.replace({"label": {"1": "1.0"}}).to_csv(index=False),
    "blank labels": f"{CLEAN}8,w4,NA,\n8,w5,NA,NA\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "xlsx": workbook(),
    "parquet": ROWS.astype({"label": float}).to_parquet(),
    "json": ROWS.to_json(orient="records", indent=1).replace(f'"{LONG_ID}"', LONG_ID),
    "json lines": ROWS.to_json(orient="records", lines=True),
    "wide": WIDE.set_index("item").loc[list(TEXTS)].to_csv(),
    "lewidi 2023": lewidi(lambda item: ",".join(LABELS[item])),
    "lewidi 2025": lewidi(lambda item: dict(zip(PEOPLE["annotator"], LABELS[item], strict=True))),
    "label studio": json.dumps(label_studio()),
    "mturk": MTURK.replace("Answer.rude", "Answer.rude,Approve,Reject"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_id_text_and_label_arrives(name):
    table = soft(SAVED[name])
    assert values(table) == EXPECTED
    assert "1 of the 4 items have an empty text" in said(table)


def test_quotes_in_tab_separated_text_that_quotes_nothing():
    texts = ['"cut off', "plain", "5'11\""]
    lines = [f"{n}\tw{n}\t{text}\t1\n" for n, text in enumerate(texts, 1)]
    assert soft("item\tannotator\ttext\tlabel\n" + "".join(lines))["text"].tolist() == texts


def test_files_are_stacked_by_column_name():
    second = ROWS[5:].iloc[:, ::-1].rename(columns=str.upper).astype({"LABEL": int})
    assert values(soft(ROWS[:5], second.to_parquet())) == EXPECTED
    with pytest.raises(InputError, match="Only some of the files have the column 'label'"):
        soft(ROWS[:5], ROWS[5:].rename(columns={"label": "rude"}))


def test_guesses_and_dropped_rows_are_told():
    text = said(soft((MTURK.replace(",", ";") + "8;w4;NA;\n").encode("cp1252")))
    for fact in ["'HITId'", "'WorkerId'", "'Answer.rude'", "';'", "Windows-1252", "1 of 13 rows"]:
        assert fact in text


ANNOTATOR_TABLES = {
    "prolific": "Submission id,Participant id,Status,Group\ns1,w1,OK,x\ns2,w2,OK,x\ns3,w3,OK,y\n",
    "qualtrics": 'ResponseId,Q1,group\nProlific ID,"Your\nid?",Your group?\n'
    '"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    "R1,w1,x\nR2,w2,x\nR3,w3,y\n",
    "keyed json": PEOPLE.set_index("annotator").to_json(orient="index"),
    "numbered json": PEOPLE.rename(columns={"annotator": "id"}).to_json(orient="index"),
    "index column": PEOPLE.rename(columns={"annotator": "pid"}).to_csv(),
    "a row key too": PEOPLE.assign(id=["w3", "w1", "w2"]).iloc[:, ::-1],
    "an id twice": pd.concat([PEOPLE, PEOPLE[:1]]),
}


@pytest.mark.parametrize("name", ANNOTATOR_TABLES)
def test_tables_of_annotators(name):
    assert values(soft(MTURK, annotators=save("people", ANNOTATOR_TABLES[name]))) == EXPECTED


def test_a_join_counts_what_it_lacks_and_multiplies_nothing():
    lacking = soft(CLEAN, annotators=PEOPLE[1:], labels="individual", method="weight")
    assert "1 of the 3 annotators are not in" in said(lacking)
    torn = pd.concat([PEOPLE, PEOPLE[:1].assign(group="y")])
    torn = soft(CLEAN, annotators=torn, labels="individual", method="weight")
    assert "disagree (1 value)" in said(torn)
    assert torn["weight"].tolist() == lacking["weight"].tolist()
    assert set(torn["weight"]) == {0, 1}  # a missing level gets no share
    twice = soft(CLEAN, annotators=pd.concat([PEOPLE, PEOPLE[:1]])).attrs["pairflow"]
    assert "1 annotator more than once" in " ".join(twice["remarks"])
    assert "more than once" not in " ".join(twice["warnings"])
    with pytest.raises(InputError, match="have ids such as 'w1'.* has 'W1'"):
        soft(CLEAN, annotators=PEOPLE.assign(annotator=["W1", "W2", "W3"]))


def test_texts_from_a_table_of_items():
    items = pd.DataFrame({"id": list(TEXTS), "text": list(TEXTS.values())})
    assert values(soft(ROWS.drop(columns="text"), items=items)) == EXPECTED


def test_an_id_that_numbers_the_rows_is_not_taken_for_the_item():
    rows = ROWS.query("text != ''").drop(columns="item").rename_axis("id").reset_index()
    assert soft(rows)["p_1"].tolist() == [0.5, 0.5, 0.25]


REFUSED = {
    "is empty": "",
    "no rows": "item,annotator,text,label\n",
    "no text table": b"\x89PNG\x00\x00\xff\x00\x81",
    "file is whole": SAVED["gzip"][:-20],
    "any of 'Label_', 'label__'": CLEAN.replace("text", "Label"),
    "any of 'rating', 'label'": ROWS.rename(columns={"label": "rating"}).assign(label=1),
    "has 5 cells, not 4": CLEAN + "9,w1,one, two,1\n",
    "line 17": CLEAN + '9,w1,"cut off',
    "Item '7' has more than one text": CLEAN + "7,w4,another text,1\n",
    "have no item": CLEAN + ",w1,text,1\n",
    "were rounded": CLEAN.replace(LONG_ID, "1.23457E+18"),
    "line 2 is not valid JSON": '{"a": 1}\n{"a": \n',
    "'a' is repeated": '[{"a": 1, "b": 2, "a": 3}]',
    "20 levels of nesting": '{"a":' * 100_000 + "1" + "}" * 100_000,
    "1,000,000 characters": CLEAN + f"9,w1,{'x' * 1_000_001},1\n",
    "one class per row": json.dumps([{"item": 1, "annotator": "w1", "label": [0, 1]}]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_is_one_message_that_names_the_file_and_leaves_the_output(message, capsys):
    tables = ["--population", save("p.csv", HALVES), "--annotators", save("a.csv", PEOPLE)]
    out = save("out.csv", "earlier")
    assert command("adjust", save("rows.csv", REFUSED[message]), *tables, "--out", out) == 2
    printed = capsys.readouterr().err
    assert message in printed
    assert "rows.csv" in printed
    assert printed.count("\n") == 1
    assert Path(out).read_text() == "earlier"


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 11)
    with pytest.raises(InputError, match="limit of 11 rows"):
        soft(CLEAN)


ONE_GROUP = margins(group={"x": 1})


@pytest.mark.parametrize(
    ("ties", "labels"), [("drop", [0]), ("negative", [0, 0]), ("positive", [1, 0])]
)
def test_a_tie_is_settled_by_the_rule_in_any_order(ties, labels):
    for rows in (pool_of("xx"), pool_of("xx")[::-1]):
        table = adjust(
            pd.concat([rows, pool_of("x").assign(item="j")]), ONE_GROUP, labels="hard", ties=ties
        )
        assert (list(table), table["label"].tolist()) == (
            ["item", "text", "weight", "label"],
            labels,
        )
        assert "tied on 1 item." in said(table)


def test_hard_labels_that_would_mislead_are_refused():
    rows = pool_of("xx").assign(label=["hate", "normal"])
    with pytest.raises(InputError, match="needs labels with an order"):
        adjust(rows, ONE_GROUP, labels="hard", ties="positive")
    with pytest.raises(InputError, match="Every item's majority is tied"):
        adjust(rows, ONE_GROUP, labels="hard")
    assert "has no texts" in said(adjust(rows, ONE_GROUP, labels="soft"))


def test_a_blank_is_no_vote():
    table = adjust(pool_of("xxx").assign(label=[1, None, ""]), ONE_GROUP, labels="soft")
    assert table[["weight", "p_0", "p_1"]].to_numpy().tolist() == [[1, 0, 1]]


def test_ratings_are_classes_unless_some_are_called_positive():
    rows = pool_of("xxxxx").assign(item="i", label=[5, 4, 3, 2, 1])
    table = adjust(rows, ONE_GROUP, labels="soft")
    assert table.iloc[0, 3:].to_dict() == {f"p_{n}": 0.2 for n in range(1, 6)}
    assert adjust(rows, ONE_GROUP, labels="soft", positive=[4, 5.0])["p_1"].tolist() == [0.4]
    with pytest.raises(InputError, match="'6', which is not in"):
        adjust(rows, ONE_GROUP, positive=[6])


def test_an_annotator_who_rates_an_item_twice():
    rows = pool_of("xxx").assign(annotator=list("aab"))
    kept = adjust(rows, ONE_GROUP)
    assert (len(kept), "1 rows repeat" in said(kept)) == (3, True)
    assert adjust(rows, ONE_GROUP, duplicates="first")["label"].tolist() == [0, 0]
    with pytest.raises(InputError, match="`duplicates="):
        adjust(rows, ONE_GROUP, duplicates="error")
