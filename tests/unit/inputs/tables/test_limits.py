"""A small file that would fill the memory is refused before it does."""

import gzip
import io
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from support.aligning import save
from support.project import ROOT

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables import limits, read
from pairflow.inputs.tables.opening import opened

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MIB = 2**20
ODD = "2,café\n".encode("cp1252")
LONG = "x" * 30_000


def table_of(content):
    return read.read_table(save("file", content), {"item", "text"}, Notes())


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", MIB)


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return file.getvalue()


def parquet(column, **options):
    pq.write_table(pa.table({"text": column}), file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


def workbook(cells):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for (row, column), value in ({(0, 0): "text"} | cells).items():
            sheet.write(row, column, value, book.add_format({"bold": True}))
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_a_gzip_of_1500_mb_with_one_odd_byte_is_refused_within_3_gb():
    rows = gzip.compress(b"1,a text\n" * 1_000_000)
    save("big.gz", gzip.compress(b"item,text\n") + rows * 167 + gzip.compress(ODD))
    script = f"import sys; sys.path[0] = {str(ROOT / 'src')!r}; import pairflow.cli as c; "
    command = [sys.executable, "-c", script + "sys.exit(c.main())", "audit", "big.gz", "--out", "o"]
    capped = ["bash", "-c", 'ulimit -v 3000000; exec "$@"', "-", *command]
    outcome = subprocess.run(capped, capture_output=True, text=True)
    assert outcome.returncode == 2
    assert "big.gz: it unpacks to more than 512 MiB and 50 times its size" in outcome.stderr


BOMBS = {
    "odd byte first": lambda: gzip.compress(b"item,text\n" + ODD + b"1,a\n" * MIB),
    "one line": lambda: gzip.compress(b"x" * 4 * MIB),
    "json lines": lambda: gzip.compress(b'{"item": 1}\n' * MIB),
    "utf-16": lambda: gzip.compress(("1,a\n" * MIB).encode("utf-16")),
    "zip": lambda: zipped(b"1,a\n" * MIB),
    "gzipped xls": lambda: gzip.compress(b"\xd0\xcf\x11\xe0" + bytes(4 * MIB)),
    "parquet of zeros": lambda: parquet(np.zeros(MIB)),
    "parquet of one text": lambda: parquet([LONG] * 100),
    "parquet with no dictionary": lambda: parquet([LONG] * 100, use_dictionary=False),
    "parquet of chats": lambda: parquet([[{"content": LONG}]] * 100),
    "workbook of one text": lambda: workbook({(row, 0): LONG for row in range(1, 100)}),
    "workbook with a far cell": lambda: workbook({(5_000, 100): 1}),
}


@pytest.mark.parametrize("name", BOMBS)
def test_what_unpacks_hugely_is_refused(name, low_limit):
    with pytest.raises(InputError, match="unpacks to more than .* give it as plain CSV"):
        table_of(BOMBS[name]())


def test_large_files_that_unpack_modestly_are_read(low_limit):
    texts = [np.random.default_rng(n).bytes(500).hex() for n in range(500)] * 4
    plain = ("text\n" + "\n".join(texts)).encode()
    for content in (plain, gzip.compress(plain, 1), zipped(plain), parquet(texts)):
        assert table_of(content)["text"].tolist() == texts


def test_what_takes_no_memory_is_not_counted(low_limit):
    assert table_of(workbook({(1, 0): "a", (5_000, 100): None}))["text"].tolist() == ["a"]
    categories = pa.array([LONG] * 100).dictionary_encode()
    assert table_of(parquet(categories))["text"].tolist() == [LONG] * 100


def test_the_encoding_is_found_without_holding_the_file():
    save("file", b"item,text\n" + b"1,a\n" * 8 * MIB + ODD)
    tracemalloc.start()
    with opened(Path("file"), Notes()) as file:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert file.content.read().endswith("2,café\n")
    assert peak < 16 * MIB


def test_a_character_that_two_blocks_share_is_still_utf_8():
    for padding in ("", "a"):
        texts = [padding + "é" * 300_000] + ["é" * 300_000]
        assert table_of("\r\n".join(["text", *texts]))["text"].tolist() == texts


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(InputError, match="limit of 100 characters in a line"):
        table_of("item,text\n1,a" + "," * 200)


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        table_of("a," * 100_001)


def test_running_out_of_memory_while_reading_is_one_message(monkeypatch):
    monkeypatch.setattr(read, "read_json", lambda *_: bytes(2**60))
    with pytest.raises(InputError, match="Cannot read file: it does not fit in memory"):
        table_of('{"item": 1}')
