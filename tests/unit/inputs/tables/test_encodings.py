"""Text arrives as it was written, in each encoding that the docs promise."""

import random

import pytest
from support.aligning import save

from pairflow.base.notes import Notes
from pairflow.inputs.tables.read import read_table

pytestmark = pytest.mark.usefixtures("in_empty_folder")
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


def check(texts, encoding):
    notes, file = Notes(), save("texts.csv", "\r\n".join(["text", *texts]).encode(encoding))
    assert read_table(file, {"text"}, notes)["text"].tolist() == texts
    assert bool(notes.warnings) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", UNICODE)
def test_text_that_looks_like_another_encoding(encoding):
    pieces = ["Ã©", "§¶", "’", "→", "🙂", "中", "\x1b", "charset=cp1252", "a"]
    draw = random.Random(0)
    for _ in range(30):
        check(["".join(draw.choices(draw.choices(pieces, k=3), k=40))], encoding)


def test_windows_text_that_looks_like_noise():
    check(["§¶±×÷¿¡ÿþ€" * 30], "cp1252")


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_a_lone_accent_late_in_a_long_file(encoding):
    """Past 10 MB, the library takes another path."""
    check(["a plain text " * 1_000 + "."] * 800 + ["café"], encoding)
