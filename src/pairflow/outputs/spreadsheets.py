"""Tables as CSV that is safe to open in a spreadsheet."""

import pandas as pd


def as_csv(table: pd.DataFrame) -> bytes:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    names = table.select_dtypes(exclude=["number", "bool", "boolean"]).astype("str")
    safe = {key: cells.mask(_are_formulas(cells), "'" + cells) for key, cells in names.items()}
    return str(table.assign(**safe).to_csv(index=False, lineterminator="\n")).encode()


def _are_formulas(cells: pd.Series) -> pd.Series:
    return cells.str.match(r"[=+\-@\t\r]") & ~cells.str.fullmatch(r"-\d+(\.\d+)?")
