"""A small file that would fill the memory is refused before it does."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from support.aligning import save
from support.project import ROOT

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables import limits, opening, read

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MIB = 2**20
ODD = "2,café\n".encode("cp1252")
LONG = "x" * 30_000


def table_of(content):
    return read.read_table(save("file", content), {"item", "text"}, Notes())


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(opening, "FREELY_UNPACKED_BYTES", MIB)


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
    "workbook": lambda: workbook({(row, 0): f"{row}{LONG}" for row in range(1, 100)}),
    "parquet": lambda: parquet([LONG] * 100, use_dictionary=False),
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


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(InputError, match="limit of 100 characters in a line"):
        table_of("item,text\n1,a" + "," * 200)


NAMES = [f"c{number}" for number in range(limits.MAX_COLUMNS + 1)]


@pytest.mark.parametrize(
    "content", [",".join(NAMES), json.dumps([dict.fromkeys(NAMES, [])])], ids=["csv", "json"]
)
def test_too_many_columns_are_refused(content):
    with pytest.raises(InputError, match="limit of 20,000 columns"):
        table_of(content)


def test_running_out_of_memory_while_reading_is_one_message(monkeypatch):
    monkeypatch.setattr(read, "read_json", lambda *_: bytes(2**60))
    with pytest.raises(InputError, match="Cannot read file: it does not fit in memory"):
        table_of('{"item": 1}')
