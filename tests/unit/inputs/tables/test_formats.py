"""A format that is not read is refused with a list of those that are."""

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
from support.exports import votes

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.opening import FORMATS, opened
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


UNREAD = {
    "spss": b"$FL2@(#) IBM SPSS STATISTICS\x02\x00",
    "stata": written(TABLE.to_stata, version=118),
    "r": gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04\x03\x01"),
    "pdf": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\nstream\nx\x9c\x8d\x00",
    "sqlite": database(),
    "feather": written(TABLE.to_feather),
    "arrow": written(arrow_stream),
    "pickle": pickle.dumps(TABLE),
    "xz": lzma.compress(CSV),
    "tar": gzip.compress(written(tar)),
    "gzip twice": gzip.compress(gzip.compress(CSV)),
    "docx": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "doc": b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"),
    "zip of two": zipped({"data.csv": CSV, "notes.txt": ""}),
    "empty zip": zipped({}),
    "zip by lzma": zipped({"data.csv": CSV}, zipfile.ZIP_LZMA),
    "zip twice": zipped({"inner.zip": zipped({"data.csv": CSV})}),
    "utf-16 with no mark": CSV.decode().encode("utf-16-le"),
    "code fence": b"Here it is:\n```csv\n" + CSV + b"```\n",
}


@pytest.mark.parametrize("name", UNREAD)
def test_the_refusal_lists_the_formats(name):
    with pytest.raises(InputError, match=FORMATS):
        table_of(UNREAD[name])


VOTES = TABLE.assign(annotator="w", label=[0, 1])
NO_TABLES = {
    "html": VOTES.to_html(),
    "xml": VOTES.to_xml(parser="etree"),
    "git lfs": "version https://git-lfs.github.com/spec/v1\nsize 9\n",
    "json below a title": "Export of Friday\n" + VOTES.to_json(orient="records", lines=True),
    "json in a fence": f"```json\n{VOTES.to_json(orient='records', indent=1)}\n```\n",
}


@pytest.mark.parametrize("name", NO_TABLES)
def test_other_text_gives_no_annotations(name):
    with pytest.raises(InputError):
        votes(save("file", NO_TABLES[name]))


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
        assert file.kind == "json"
        assert file.content.read() == text
