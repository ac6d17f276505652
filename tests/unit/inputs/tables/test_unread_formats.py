"""A format that is not read is refused by name, and no table is taken for one."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from support.aligning import save

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.opening import Json, opened
from pairflow.inputs.tables.read import read_table

pytestmark = pytest.mark.usefixtures("in_empty_folder")
TABLE = pd.DataFrame({"item": ["1", "2"], "text": ["a", "b"]})
CSV = TABLE.to_csv(index=False).encode()
LINES = TABLE.to_json(orient="records", lines=True)


def table_of(content):
    return read_table(save("file", content), {"item", "text"}, Notes())


def written(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))


def arrow_stream(file):
    with pa.ipc.new_stream(file, (table := pa.table(TABLE)).schema) as stream:
        stream.write_table(table)


def database():
    TABLE.to_sql("rows", connection := sqlite3.connect(":memory:"))
    return connection.serialize()


UNREAD = [
    ("an SPSS file.*read_spss", b"$FL2@(#) IBM SPSS STATISTICS\x02\x00"),
    ("a Stata file", written(TABLE.to_stata, version=114)),
    ("a Stata file", written(TABLE.to_stata, version=118)),
    ("a SAS file", bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf"),
    ("a SAS file", b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!"),
    ("R data.*write.csv", gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04\x03\x01")),
    ("R data", gzip.compress(b"RDX3\nX\n\x00\x00\x00\x03")),
    ("a PDF", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"),
    ("a web page", TABLE.to_html()),
    ("a web page", "\n<!DOCTYPE html>\n<html>".encode("utf-8-sig")),
    ("XML", TABLE.to_xml(parser="etree")),
    ("XML", TABLE.to_xml(parser="etree", xml_declaration=False).encode("utf-16")),
    ("SDMX", '<?xml version="1.0"?><m:GenericData xmlns:m="urn:sdmx:message">'),
    ("a PC-Axis file", 'CHARSET="ANSI";\nTITLE="Väestö";\n'.encode("cp1252")),
    ("an SQLite database", database()),
    ("an Arrow or Feather file", written(TABLE.to_feather)),
    ("an Arrow stream", written(arrow_stream)),
    ("a Python pickle", pickle.dumps(TABLE)),
    ("packed with bzip2", bz2.compress(CSV)),
    ("packed with xz", lzma.compress(CSV)),
    ("packed with zstd", pa.compress(CSV, "zstd", asbytes=True)),
    ("a 7z archive", b"7z\xbc\xaf\x27\x1c\x00\x04"),
    ("a tar archive", written(tar)),
    ("a tar archive", gzip.compress(written(tar))),
    ("a gzip within", gzip.compress(gzip.compress(CSV))),
    ("a Word document", zipped({"[Content_Types].xml": "", "word/document.xml": ""})),
    ("a Word document", b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le")),
    ("a Git LFS pointer.*git lfs pull", "version https://git-lfs.github.com/spec/v1\nsize 9\n"),
    ("a ZIP archive of 'data.csv', 'notes.txt'", zipped({"data.csv": CSV, "notes.txt": ""})),
    ("a ZIP archive of nothing", zipped({})),
    ("a ZIP archive of 'data.csv'", zipped({"data.csv": CSV}, zipfile.ZIP_LZMA)),
    ("a ZIP archive of 'data.csv'", zipped({"inner.zip": zipped({"data.csv": CSV})})),
    ("a PDF", zipped({"table.pdf": "%PDF-1.4"})),
]


@pytest.mark.parametrize(("name", "content"), UNREAD, ids=[name for name, _ in UNREAD])
def test_a_format_is_named(name, content):
    with pytest.raises(InputError, match=f"Cannot read file: it is {name}"):
        table_of(content)


def test_a_folder_is_refused_with_what_it_holds():
    Path("export").mkdir()
    save("export/rows.csv", CSV)
    with pytest.raises(InputError, match="a folder, which holds 'rows.csv'. Name a file"):
        read_table("export", set(), Notes())


@pytest.mark.parametrize(
    "content",
    [CSV, LINES, TABLE.to_parquet(), written(TABLE.to_excel, index=False, engine="xlsxwriter")],
    ids=["csv", "json", "parquet", "xlsx"],
)
def test_a_zip_of_one_table_is_read(content):
    archive = zipped({"export/": "", "export/table": content, "__MACOSX/export/._table": "\0"})
    assert table_of(archive).to_dict() == TABLE.to_dict()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f'# exported, by "me"\n{LINES}', 1),
        (f"// one\r\n\r\n// two\r\n{LINES}", 3),
        (f"```jsonl\n{LINES}```\n", 1),
        (f'Sure, here is the "file":\n\n```\n{TABLE.to_json(orient="records", indent=1)}\n```', 3),
        (f"Export of Friday\n{LINES}", 1),
    ],
)
def test_json_below_other_text_gets_a_message_about_json(text, line):
    with pytest.raises(InputError, match=f"JSON starts below line {line}. Delete the comments"):
        table_of(text)


def test_a_closing_fence_gets_a_message_about_json():
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        table_of(LINES + "```\n")


@pytest.mark.parametrize("first", ["<id>", "#", "%PDF", "BZh", "X", "A", "MATRIX", "$FL2", "PK"])
@pytest.mark.parametrize("separator", ",\t")
def test_a_table_is_not_taken_for_another_format(first, separator):
    texts = ['Try:\n```json\n{"a": 1, "b": 2}\n```', "<html></html>", '{"a": 1, "b": 2}']
    table = pd.DataFrame({first: ["2", "3", "4"], "<b>": "x", "text": texts})
    assert table_of(table.to_csv(index=False, sep=separator)).to_dict() == table.to_dict()


def test_a_column_of_texts_that_look_like_json_is_read():
    texts = ['{"a": 1}', "[[a link]]"]
    assert table_of("\n".join(["text", *texts]))["text"].tolist() == texts


@pytest.mark.parametrize("text", ['[["AGE","POP"],\n["18","5"]]', '{"class": "dataset"}'])
def test_json_of_any_shape_is_json(text):
    with opened(Path(save("file", text)), Notes()) as file:
        assert isinstance(file, Json)
        assert file.content.read() == text


def test_csv_within_a_code_fence_gets_a_message_about_the_fence():
    with pytest.raises(InputError, match="within a code fence"):
        table_of(b"Here it is:\n```csv\n" + CSV + b"```\n")
