"""Compare names and values across spellings, and turn cells of any type into text."""

import json
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pairflow.inputs.tables.limits import MAX_COLUMNS


@lru_cache(2 * MAX_COLUMNS, typed=True)
def column_key(name: object) -> str:
    """`Worker ID`, `worker_id` and `WorkerId` are one column."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\s_.\-\ufeff\u200b]", "", text)


def value_key(value: str) -> str:
    """`woman` and `Woman ` are one value, as are `1`, `1.0` and `1E+00`, and `30-44`, `30 – 44`."""
    text = unicodedata.normalize("NFKC", value).casefold().replace("’", "'")
    text = re.sub(r" ?[-‐–—−] ?", "-", " ".join(re.sub(r"[_\u200b]", " ", text).split()))
    if "e" in text and re.fullmatch(r"-?[0-9](?:[.,][0-9]+)?e[+-][0-9]{1,2}", text):
        text = f"{Decimal(text.replace(',', '.')):f}"
    if number := re.fullmatch(r"(-?\d+)(?:\.(\d+)|,(\d\d?))", text):
        return f"{number[1]}.{number[2] or number[3]}".rstrip("0").removesuffix(".")
    return text


def plain_text(text: str) -> str:
    """An item's text as every model sees it."""
    return text.replace("\r\n", "\n").strip()


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.ndarray | list | tuple):
        members = [as_text(member) for member in cell]
        if len(members) < 2:
            return "".join(members)
        return json.dumps(members, ensure_ascii=False)
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=as_text)
    if pd.isna(cell):
        return ""
    # Past 2**53 a float has lost digits, and must not pass for a whole number.
    is_whole = (
        isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 2**53
    )
    return str(int(cell) if is_whole else cell)


def per_value(column: pd.Series, change: Callable[[str], str] = str.strip) -> pd.Series:
    """Apply `change` to each cell's text, once per distinct value. Categories are sorted."""
    if column.dtype == object:  # may hold lists, which cannot be hashed
        column = column.map(as_text)
    elif isinstance(column.dtype, pd.ArrowDtype) and column.dtype.pyarrow_dtype.num_fields:
        column = pd.Series(map(as_text, column), column.index)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    changed = pd.Categorical(pd.array([change(as_text(value)) for value in values.tolist()], "str"))
    return pd.Series(changed.take(codes), column.index)
