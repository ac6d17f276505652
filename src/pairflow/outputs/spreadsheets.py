"""Tables as CSV that is safe to open in a spreadsheet."""

import pandas as pd


def as_csv(table: pd.DataFrame) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    names = table.select_dtypes(exclude=["number", "bool", "boolean"]).astype("str")
    formula = r"^(?!-\d+(?:\.\d+)?$)([=+\-@\t\r])"
    safe = {key: _changed(column, formula) for key, column in names.items()}
    return str(table.assign(**safe).to_csv(index=False, lineterminator="\n")).encode()


def _changed(column: pd.Series, formula: str) -> pd.Series:
    distinct = pd.Series(column.dropna().unique(), dtype=object)
    return column.map(
        dict(zip(distinct, distinct.str.replace(formula, r"'\1", regex=True), strict=True))
    )
