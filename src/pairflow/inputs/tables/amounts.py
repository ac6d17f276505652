"""Read shares, counts and base weights as people write them."""

import re

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.inputs.tables.cells import per_value


def amounts_in(column: pd.Series, what: str, are_counts: bool = False) -> pd.Series:
    """Numbers of 0 or more. `1,250` is refused where it could mean 1250 or 1.25."""
    column = per_value(column)
    cells = column.cat.categories.to_series()  # each distinct text is parsed once
    texts = cells.str.normalize("NFKC").str.replace(r"[\s'’%]", "", regex=True)
    # Before a decimal mark, the other mark can only group thousands.
    texts = texts.str.replace(re.compile(r",(?=\d{3}[\d,]*\.)|\.(?=\d{3}[\d.]*,)"), "", regex=True)
    for mark in ",.":
        marked = texts[texts.str.contains(mark, regex=False)]
        groups = marked.str.count(re.escape(mark))
        if marked.empty or not marked.str.fullmatch(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+").all():
            continue
        if groups.max() > 1 or (are_counts and mark == ","):
            texts = texts.str.replace(mark, "", regex=False)
        # If every number has the mark, both readings give the same ratios.
        elif len(marked) < len(texts) and (are_counts or mark == ","):
            raise InputError(
                f"In {what}, {marked.iloc[0]!r} could have thousands or decimals. "
                "Write it without the mark, or with a fourth decimal."
            )
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").astype(float)
    if (bad := cells[~(np.isfinite(numbers) & (numbers >= 0))]).size:
        raise InputError(f"In {what}, the amount {bad.iloc[0]!r} is not a number of 0 or more.")
    return pd.Series(numbers.to_numpy()[column.cat.codes], column.index)
