"""The columns at the left of a table, which say whom each row counts."""

import re

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.populations.body import AMOUNT
from pairflow.inputs.populations.columns import is_about_the_figures
from pairflow.inputs.populations.paths import LABEL, Path, facets_of, paths_of_rows
from pairflow.inputs.populations.spellings import SEXES, TOTAL, band, is_age, year_of
from pairflow.inputs.populations.table import Counts, fits, matches, side_by_side
from pairflow.inputs.populations.wide import last_key
from pairflow.inputs.tables.cells import per_value

NAMELESS = re.compile("(label|characteristics?|sexandage|ageandsex)?")
DOTS_OF_INDENT = re.compile(r"^\.+(?=\w)")  # as in the US Census' workbooks


def described(
    rows: pd.DataFrame, stubs: dict[str, Path], measures: list[str], is_plain: bool, notes: Notes
) -> Counts:
    """Without the rows that count nobody: headings, units and lines of text."""
    tidied = str.strip if is_plain else lambda cell: DOTS_OF_INDENT.sub("", cell.strip())
    cells = pd.DataFrame({name: per_value(rows[name], tidied) for name in stubs}, rows.index)
    is_alone = (rows.iloc[:, 1:] == "").all(axis=1) & ~fits(rows.iloc[:, 0], band)
    keep = (cells != "").any(axis=1) | matches(rows[measures[0]], AMOUNT.pattern)
    keep &= ~pd.concat([rows[name] == "(X)" for name in measures], axis=1).all(axis=1)
    cells = _with_merged_cells_filled(cells, keep)
    nested = [name for name in stubs if _holds_several_variables(rows[name], stubs[name])]
    for name in nested:
        labels = rows[name].astype("str").where(rows[name] != "", cells[name].astype("str"))
        paths = paths_of_rows(list(labels), list(is_alone))
        facets = facets_of(paths, LABEL, False).set_axis(rows.index).apply(per_value)
        cells = side_by_side(cells.drop(columns=name), facets)
        if any(path[1:] for path in paths):  # such tables repeat a row under several headings
            keep &= ~is_alone & ~pd.concat([cells, rows[measures[0]]], axis=1).duplicated()
    is_sentence = keep & is_alone & fits(rows.iloc[:, 0], re.compile(" .* ").search)
    notes.warnings += [
        f"Left out the population's line {line.strip()[:60]!r}, which has no amount."
        for line in rows.iloc[:, 0][is_sentence][:3]
    ]
    return Counts(cells, rows[measures], is_plain).rows(keep & ~is_sentence)


def _holds_several_variables(column: pd.Series, header: Path) -> bool:
    """Or may do, since it has no name."""
    if NAMELESS.fullmatch(last_key(header)):
        return not fits(column, str.isdigit).all() or fits(column, year_of).all()  # pandas' index
    has_ages = fits(column, lambda key: not key.isdigit() and is_age(key)).any()
    has_others = fits(column, lambda key: key.rstrip(":") in SEXES or year_of(key)).any()
    return bool(has_ages and has_others and last_key(header) != "level")


def _with_merged_cells_filled(cells: pd.DataFrame, keep: pd.Series) -> pd.DataFrame:
    """A blank at the left repeats the cell above it, if each value heads one block of rows."""
    for name in cells.columns[:-1]:
        column, is_blank = cells[name], cells[name] == ""
        if is_blank.iloc[0] or not is_blank[keep].any() or is_about_the_figures(name):
            continue
        if (is_blank | is_blank.shift(-1, fill_value=False) | fits(column, TOTAL.fullmatch)).all():
            cells = cells.assign(**{name: column.mask(is_blank).ffill()})
    return cells
