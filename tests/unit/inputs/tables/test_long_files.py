"""Arrow reads a long file if it is regular. The outcome must be that of `csv` alone."""

import io
import random

import pandas as pd
import pytest

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables import delimited
from pairflow.inputs.tables.habits import PLAIN

HEADER = ["item", "", "text"]
REGULAR = [
    "7",
    "007",
    "NA",
    "",
    " ",
    "é😀",
    '"a,;|\tb"',
    '"x\ny"',
    '"x\r\ny"',
    '"say ""no"""',
    '""',
]
ODD = ['5" nail', '"a"b', '"open', '"a" ', "\ufeffx", "\0", "\x1c", "\x85", "a\\", "#"]


def random_file(seed):
    draw = random.Random(seed)
    separator, end = draw.choice(",;|\t"), draw.choice(["\n", "\r\n", "\r"])
    odd_rows = [
        [],
        [""] * 3,
        ["\u00a0", " ", ""],
        HEADER,
        ["\ufeffItem", "", "text"],
        ["a"],
        ["a"] * 4,
    ]
    chance = draw.choice([0, 0.003, 0.02])
    rows = [
        draw.choice(odd_rows)
        if draw.random() < chance
        else [f"i{n}", *(draw.choice(ODD if draw.random() < chance else REGULAR) for _ in "ab")]
        for n in range(80)
    ]
    text = end.join(separator.join(row) for row in [HEADER, *rows])
    return text + draw.choice(["", end, end * 2])


def outcome(text):
    notes = Notes()
    try:
        file = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8-sig", newline="")
        pieces = list(delimited.read_delimited(file, {"item"}, PLAIN, notes, ""))
    except InputError as error:
        return str(error)
    return pd.concat(pieces).fillna("").sort_index(axis=1).to_dict("list"), notes


@pytest.fixture
def arrow_reads(monkeypatch):
    """Returns a list with an entry for each file that Arrow has read."""
    by_arrow, tables = delimited._by_arrow, []

    def counted(*arguments):
        pieces = by_arrow(*arguments)
        tables.extend(pieces[:1])
        return pieces

    monkeypatch.setattr(delimited, "_by_arrow", counted)
    monkeypatch.setattr(delimited, "BLOCK", 150)
    return tables


def test_rows_notes_and_errors_are_the_same_either_way(arrow_reads, monkeypatch):
    texts = [random_file(seed) for seed in range(150)]
    by_csv = [outcome(text) for text in texts]
    assert not arrow_reads
    monkeypatch.setattr(delimited, "LONG_FILE", 0)
    for text, expected in zip(texts, by_csv, strict=True):
        assert outcome(text) == expected, text
    assert len(arrow_reads) > len(texts) / 3
    assert 20 < sum(isinstance(found, str) for found in by_csv) < 100


def test_a_line_break_within_a_text_survives_at_the_end_of_a_block(arrow_reads, monkeypatch):
    monkeypatch.setattr(delimited, "LONG_FILE", 0)
    for rows in range(60, 80):
        columns, _ = outcome("item,text\n" + '1,"a\r\nb"\n' * rows)
        assert columns["text"] == ["a\r\nb"] * rows
    assert len(arrow_reads) == 20


@pytest.mark.parametrize("last", ['x,"a"b', 'x,"open', "x,y,z"])
def test_a_fault_far_down_is_refused_with_its_line(last):
    text = "item,text\n" + '1,"a text on\ntwo lines"\n' * 250_000 + last
    assert outcome(text).startswith("at or before line 500002,")
