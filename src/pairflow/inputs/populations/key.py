"""The columns that tell a table's rows apart, without the codes, flags and notes beside them."""

import re

import pandas as pd

from pairflow.inputs.populations.columns import is_about_the_figures, plain_name
from pairflow.inputs.populations.spellings import SUBTOTAL, TOTAL, is_wide_band
from pairflow.inputs.populations.table import cell_numbers, determines, fits

NUMBER = re.compile(r"[\d.,±% -]*")


def key_of(cells: pd.DataFrame, used: list[str]) -> list[str]:
    """As few columns as will do, with all of `used`."""
    key = [
        name
        for name, column in cells.items()
        if name in used or (len(column.cat.categories) > 1 and not is_about_the_figures(name))
    ]
    distinct = cell_numbers(cells[key]).max()
    for name in sorted((name for name in key if name not in used), key=lambda n: _worth(cells[n])):
        others = [other for other in key if other != name]
        if cell_numbers(cells[others]).max() < distinct:
            continue
        if not _has_totals(cells[name]) or any(determines(cells[o], cells[name]) for o in others):
            key = others
    return key


def _has_totals(column: pd.Series) -> bool:
    return bool(fits(column, lambda key: TOTAL.fullmatch(key) or SUBTOTAL.fullmatch(key)).any())


def _worth(column: pd.Series) -> tuple[bool, bool, bool, int, bool]:
    """Of several columns that each would do, the one that says most about people stays."""
    name = str(column.name)
    is_numeric = fits(column, NUMBER.fullmatch).all()
    has_bands = fits(column, is_wide_band).any()
    is_checked = plain_name(name) in ("sex", "age") or has_bands or _has_totals(column)
    is_filled = "" not in column.cat.categories
    is_code = re.search("(code|id|mnemonic)$", name.lower())
    return bool(is_checked), not is_numeric, is_filled, -len(column.cat.categories), not is_code
