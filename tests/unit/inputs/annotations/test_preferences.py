"""Preferences need no label, and nested values come out as they went in."""

import json
from pathlib import Path

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.aligning import adjust, command, margins, said, save

from pairflow import InputError
from pairflow.inputs.tables import json_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PEOPLE = pd.DataFrame({"annotator": ["a", "b"], "sex": ["male", "female"]})
HALVES = margins(sex={"female": 0.5, "male": 0.5})
PAIRS = [
    {"annotator": "a", "prompt": "Name a fruit.", "chosen": "Pear.", "rejected": "A pear?"},
    {"annotator": "a", "prompt": "Name a tree.", "chosen": "Oak.", "rejected": "An oak?"},
    {"annotator": "a", "prompt": "Name a bird.", "chosen": "Wren.", "rejected": "A wren?"},
    {"annotator": "b", "prompt": "Name a fruit.", "chosen": "A pear?", "rejected": "Pear."},
]
WEIGHTS = pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
LONG = 1234567890123456789


def turn(role, content):
    return {"role": role, "content": content}


def conversation(row):
    answers = {side: [turn("assistant", row[side])] for side in ("chosen", "rejected")}
    return row | answers | {"prompt": [turn("user", row["prompt"])]}


def without_prompt(row):
    whole = {side: row["prompt"] + row[side] for side in ("chosen", "rejected")}
    return {"annotator": row["annotator"]} | whole


SHAPES = {
    "plain": lambda row: row,
    "conversational": conversation,
    "no prompt": without_prompt,
    "objects": lambda row: row | {side: turn("bot", row[side]) for side in ("chosen", "rejected")},
    "one id for all": lambda row: row | {"question_id": 7, "margin": 0.5},
    "a blank rating": lambda row: row | {"item": row["prompt"], "rating": None},
}
VALUES = [
    {"n": 3, "id64": LONG, "x": 0.1 + 0.2, "ok": True, "one": ["a"], "tokens": [5, None, LONG]},
    {"n": None, "id64": -1, "x": 1e-20, "ok": False, "one": [], "tokens": [5]},
]
ABOUT = [
    {"age": 30, "is": {"paid": True, "by": ""}},
    {"age": None, "is": {"paid": False, "by": "x"}},
]
CHAT = [
    {"item": "1", "annotator": name, "label": label, "prompt": [turn("user", "Hi\u2028é")]}
    | values
    | {"about": about, "a.b": "flat", "note": note}
    for name, label, values, about, note in zip(
        "ab", [1, 0], VALUES, ABOUT, ["", None], strict=True
    )
]


def lines(name, rows):
    return save(name, "".join(json.dumps(row) + "\n" for row in rows))


def read(name):
    if name.endswith(".parquet"):
        return pq.read_table(name).to_pylist()
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def run(name, *arguments):
    tables = ["--annotators", save("people.csv", PEOPLE), "--population", save("pop.csv", HALVES)]
    return command(name, *arguments, *tables)


def assert_as_given(found, given):
    """As JSON, in which 1 is neither 1.0 nor true."""
    kept = [{key: row[key] for key in own} for row, own in zip(found, given, strict=True)]
    assert json.dumps(kept) == json.dumps(given)


@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_preferences_get_weights(shape, out, capsys):
    rows = list(map(SHAPES[shape], PAIRS))
    assert run("adjust", lines("in.jsonl", rows), "--method", "weight", "--out", out) == 0
    assert_as_given(found := read(out), rows)
    assert [row["weight"] for row in found] == WEIGHTS
    assert list(found[0]) == [*rows[0], "sex", "weight"]
    assert "Warning" not in capsys.readouterr().out


@pytest.mark.parametrize(("out", "kind"), [("out.jsonl", "json"), ("out.parquet", "parquet")])
def test_datasets_loads_the_copies(out, kind):
    rows = list(map(conversation, PAIRS))
    assert run("adjust", lines("in.jsonl", rows), "--out", out) == 0
    loaded = datasets.load_dataset(kind, data_files=out, split="train", cache_dir="cache")
    assert_as_given(loaded.to_list(), [*rows, rows[3], rows[3]])


def test_a_comparison_is_one_item_in_either_order():
    again = pd.DataFrame([*PAIRS, PAIRS[3] | {"annotator": "a"}, dict.fromkeys(PAIRS[0], "")])
    table = adjust(again, HALVES, annotators=PEOPLE, method="weight", duplicates="first")
    assert table["weight"].tolist() == WEIGHTS
    assert "Left out 1 of 6 rows" in said(table)


def test_copies_do_not_go_by_the_order_of_the_rows():
    rows = pd.DataFrame(PAIRS)
    found = [
        adjust(given, HALVES, annotators=PEOPLE, method="downsample")["chosen"]
        for given in (rows, rows[::-1])
    ]
    assert len(found[0]) == 2
    assert sorted(found[0]) == sorted(found[1])


@pytest.mark.parametrize(
    "line",
    [
        "adjust --labels soft --out o.csv",
        "adjust --positive 1 --out o.csv",
        "audit --out o",
        "estimate --out o.csv",
        "score --score chosen --out o",
        "recalibrate --predictions in.jsonl --out o.csv",
        "init",
    ],
)
def test_what_needs_a_label_refuses_preferences(line, capsys):
    name, *flags = line.split()
    assert run(name, lines("in.jsonl", PAIRS), *flags) == 2
    assert "These rows are preferences" in capsys.readouterr().err


def test_flags_named_chosen_and_rejected_are_no_preferences():
    rows = pd.DataFrame(PAIRS).assign(chosen=True, rejected=False)
    with pytest.raises(InputError, match="`label=`"):
        adjust(rows, HALVES, annotators=PEOPLE, text="prompt")


@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("source", ["in.jsonl", "in.json", "in.parquet"])
def test_every_column_comes_out_as_it_went_in(source, out, monkeypatch):
    monkeypatch.setattr(json_records, "ROWS_AT_ONCE", 1)
    lines("in.jsonl", CHAT)
    save("in.json", json.dumps(CHAT, indent=1))
    given = CHAT
    if source == "in.parquet":  # whose own floats are written with 15 decimals
        given = [row | {"x": [row["x"]]} for row in CHAT]
        pq.write_table(pa.Table.from_pylist(given), source)
    assert run("adjust", source, "--out", out) == 0
    assert_as_given(read(out), given)


def test_a_dataframe_has_the_values_too():
    table = adjust(lines("in.jsonl", CHAT), HALVES, annotators=PEOPLE)
    assert_as_given(table.to_dict("records"), CHAT)
    assert (table["label"].dtype, table["ok"].dtype) == ("int64", "bool")
    rows = list(map(conversation, PAIRS))
    for frame in (
        pd.DataFrame(rows),
        pa.Table.from_pylist(rows).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        table = adjust(frame, HALVES, annotators=PEOPLE, method="weight")
        assert table["chosen"].tolist() == [row["chosen"] for row in rows]


def test_csv_holds_lists_as_json():
    assert run("adjust", lines("in.jsonl", CHAT), "--out", "out.csv") == 0
    table = pd.read_csv("out.csv", dtype=str)
    for name in ("prompt", "one", "tokens"):
        assert table[name].map(json.loads).tolist() == [row[name] for row in CHAT]
    assert table["about.is.paid"].tolist() == ["True", "False"]


def test_flags_name_nested_keys():
    table = adjust(
        lines("in.jsonl", CHAT), HALVES, annotators=PEOPLE, label="about.is.paid", labels="soft"
    )
    assert table["p_1"].tolist() == [0.5]


def test_files_with_different_keys_keep_their_values():
    files = [lines("a.jsonl", CHAT[:1]), lines("b.jsonl", [PAIRS[3] | {"item": "1", "label": 0}])]
    assert run("adjust", *files, "--out", "out.jsonl") == 0
    first, second = read("out.jsonl")
    assert_as_given([first], CHAT[:1])
    assert (second["label"], second["about"], second["tokens"]) == (0, None, None)


def test_values_of_no_one_type_are_text_in_parquet_alone(capsys):
    odd = [{"age": 30, "big": 2**64, "more": {}}, {"age": "old", "big": 1, "more": {}}]
    odd[0]["also"], odd[1]["also"] = {"a": 1}, "none"
    rows = [row | values for row, values in zip(CHAT, odd, strict=True)]
    assert run("adjust", lines("in.jsonl", rows), "--out", "out.jsonl") == 0
    assert_as_given(read("out.jsonl"), rows)
    assert run("adjust", "in.jsonl", "--out", "out.parquet") == 0
    texts = {"age": "30", "big": str(2**64), "more": "{}", "also": '{"a": 1}'}
    assert_as_given(read("out.parquet")[:1], [CHAT[0] | texts])
    assert "No single Parquet type fits the values of 'age'" in capsys.readouterr().out


def test_flat_records_stay_text():
    rows = [{"item": 1, "annotator": name, "label": 1} for name in "ab"]
    assert adjust(lines("in.jsonl", rows), HALVES, annotators=PEOPLE)["item"].tolist() == ["1", "1"]


def test_a_verdict_on_a_given_pair_is_a_label():
    rows = pd.DataFrame({"item": list("1122"), "annotator": list("abab"), "agree": list("1001")})
    rows = rows.assign(chosen=["Pear."] * 2 + ["Oak."] * 2, rejected="No idea.")
    women = margins(sex={"female": 0.75, "male": 0.25})
    table = adjust(rows, women, annotators=PEOPLE, method="weight", labels="soft")
    assert table["p_1"].tolist() == [0.25, 0.75]


def test_an_annotator_who_is_listed_twice_keeps_nested_values():
    people = pd.concat([PEOPLE, PEOPLE]).assign(speaks=[None, ["en"], ["en", "de"], ["fr"]])
    table = adjust(
        pd.DataFrame(PAIRS), HALVES, annotators=people, method="weight", keep_column="speaks"
    )
    assert table["speaks"][:3].tolist() == [["en", "de"]] * 3
    assert pd.isna(table["speaks"][3])
