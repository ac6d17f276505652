"""A file as people save it gives the result of a clean one, or is refused."""

import pandas as pd
import pytest

from pairflow.errors import InputError
from pairflow.ingest import tidy
from pairflow.reading import read_columns

COLUMNS = {name: name for name in ("item", "annotator", "text", "label")}
ROWS = pd.DataFrame(
    [
        ["007", "a", "null", "1"],
        ["7", "a", 'Café, "naïve";\nit’s €5', "0"],
        ["1234567890123456789", "b", "", "1"],
        ["8", "b", "NA", "0"],
    ],
    columns=list(COLUMNS),
)
CLEAN = ROWS.to_csv(index=False)


def read(tmp_path, content, positive=()):
    path = tmp_path / "rows.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tidy(read_columns(path, COLUMNS), COLUMNS, list(positive))


SAVED = {
    "clean": CLEAN,
    "semicolons": ROWS.to_csv(index=False, sep=";"),
    "tabs": ROWS.to_csv(index=False, sep="\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title and empty rows": f"Export of Friday\n\n{CLEAN}\n,,,\n",
    "index column": ROWS.to_csv(),
    "header respelt": CLEAN.replace("item,", "Item ,"),
    "padded cells": ROWS.map(" {} ".format).to_csv(index=False),
    "words": ROWS.replace({"label": {"1": "Yes ", "0": "no"}}).to_csv(index=False),
    "floats": ROWS.replace({"label": {"1": "1.0", "0": "0.0"}}).to_csv(index=False),
    "blank labels": f"{CLEAN}8,c,NA,\n8,d,NA,NA\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_id_text_and_label_arrives(tmp_path, content):
    items, annotations = read(tmp_path, content)
    found = annotations.merge(items)[list(COLUMNS)].astype(str)
    assert found.to_numpy().tolist() == sorted(ROWS.to_numpy().tolist())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"PK\x03\x04\x00\x00\xff\x00\x81", "not a text table"),
        (CLEAN.replace("label", "labels"), "unknown column 'label'. Did you mean 'labels'"),
        (CLEAN + "9,a,one, two,1\n", "line 7 .* 5 cells"),
        (CLEAN + '9,a,"cut off', "line 7"),
        (CLEAN + "7,b,another text,1\n", "Item '7' has more than one text"),
        (ROWS.assign(text="").to_csv(), "holds no texts"),
        (CLEAN + ",b,text,1\n", "no item id"),
        (CLEAN + "9,b,text,2\n", "source.positive"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_ratings_become_binary_by_the_positive_ones(tmp_path):
    content = "item,annotator,text,label\n" + "".join(f"{n},a,x,{n}\n" for n in range(1, 6))
    assert read(tmp_path, content, ["4", "5.0"])[1]["label"].tolist() == list("00011")
    with pytest.raises(InputError, match="'6', which is not in"):
        read(tmp_path, content, ["6"])
