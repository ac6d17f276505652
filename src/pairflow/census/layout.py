"""From a table as it is laid out, long or wide, to a row per amount."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.census.body import AMOUNT, NO_AMOUNT, Body
from pairflow.census.columns import is_about_the_figures, plain_name
from pairflow.census.measures import NAMES_OF_AMOUNTS, PLAIN_AMOUNTS, SHARES, WEIGHTS
from pairflow.census.offices import in_plain_words
from pairflow.census.paths import Path, facets_of, has_children, paths_of_rows
from pairflow.census.spellings import SEXES, STATISTIC, TOTAL, band, is_age, year_of
from pairflow.census.table import Counts, fits
from pairflow.formats.cells import column_key, per_value, value_key
from pairflow.formats.limits import MAX_ROWS, require_within
from pairflow.reading.columns import require_column

LABEL = "label"  # the categories of a variable that the table does not name
NAMELESS = re.compile("(label|characteristics?|sexandage|ageandsex)?")
RESPONDENT = re.compile(r"(case|resp|respondent|person|record)?(id|no)|idno|serial(no)?|respondent")


def laid_out(body: Body, amount: str | None, notes: Notes) -> Counts:
    names = _distinct(" ".join(parts) or f"column {n + 1}" for n, parts in enumerate(body.headers))
    rows = body.rows.set_axis(names, axis=1)
    paths = {name: _path(parts) for name, parts in zip(names, body.headers, strict=True)}
    numeric = [name for name in names if _is_numeric(rows[name]) and not _is_error(paths[name])]
    plain = [name for key in PLAIN_AMOUNTS for name in names if column_key(name) == key]
    wide = pd.DataFrame() if plain else _wide_columns(numeric, paths)
    if amount:
        measures, wide = [require_column(rows, amount, "--amount")], wide.iloc[:0]
    else:
        usual = [name for name in numeric if NAMES_OF_AMOUNTS.fullmatch(_last_key(paths[name]))]
        measures = plain or list(wide.index) or sorted(usual, key=_is_share)
    if not measures:
        raise InputError(
            "It needs a column of amounts, such as share or count. Name the one that holds them "
            f"with --amount: there are {some(numeric or names, 20)}."
        )
    # Further figures, such as other years and margins of error, stand to the right.
    first = min(names.index(name) for name in [*measures, *_wide_columns(numeric, paths).index])
    is_weight = bool(WEIGHTS.fullmatch(column_key(measures[0])))
    stubs = [
        name
        for place, name in enumerate(names)
        if name not in (*measures, *plain)
        and not _is_error(paths[name])
        and (place < first or plain or is_weight or not _is_figure(rows[name], paths[name], wide))
    ]
    cells, keep = _described(rows, stubs, measures, paths, bool(plain), notes)
    counts = Counts(cells, rows[measures], is_plain=bool(plain)).rows(keep)
    if len(wide):
        counts = _melted(counts, wide)
    counts = _without_statistics(in_plain_words(counts, names))
    if counts.cells.columns.empty or counts.cells.empty:
        raise InputError(f"It needs a column per variable, beside {some(measures)}.")
    is_sample = not (plain or len(wide)) and _is_sample(counts, is_weight, bool(amount))
    return replace(counts, is_sample=is_sample)


def _distinct(names: Iterable[str]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in found:
            free = f"{name} {(number := number + 1)}"
        found[free.casefold()] = free
    return list(found.values())


def _path(header: list[str]) -> Path:
    return tuple(part for name in header for part in re.split("!!|: |; measures: ", name))


def _last_key(path: Path) -> str:
    return column_key(plain_name(path[-1])) if path else ""


def _is_share(name: str) -> bool:
    return bool(SHARES.fullmatch(value_key(name)))


def _is_error(path: Path) -> bool:
    return any(re.search("margin of error|annotation of", part.lower()) for part in path)


def _is_numeric(cells: pd.Series) -> bool:
    numbers = fits(cells, AMOUNT.fullmatch)
    words = ~numbers & ~fits(cells, lambda key: not key or NO_AMOUNT.fullmatch(key))
    return bool(numbers.sum() > words.sum())


def _is_figure(cells: pd.Series, path: Path, wide: pd.DataFrame) -> bool:
    """Whether a column to the right of the amounts holds more of them, and describes none."""
    is_amount = NAMES_OF_AMOUNTS.fullmatch(_last_key(path)) or TOTAL.fullmatch(_last_key(path))
    if len(wide):
        return bool(fits(cells, lambda key: not key or not re.search("[a-wyz]{2}", key)).all())
    return _is_numeric(cells) and bool(is_amount or len(_wide_columns(["it"], {"it": path})))


def _wide_columns(numeric: list[str], paths: dict[str, Path]) -> pd.DataFrame:
    """By name, the columns that each hold one sex, age, year or category, with what they hold."""
    numeric = [name for name in numeric if paths[name]]
    is_tree = [len(paths[name]) > 1 and paths[name][0] == "Estimate" for name in numeric]
    if sum(is_tree) > 1:  # a whole table of the US Census in each row
        numeric = [name for name, fits_tree in zip(numeric, is_tree, strict=True) if fits_tree]
        found = facets_of([paths[name] for name in numeric], LABEL, False).set_axis(numeric)
        return _less_parents(found[[not any(map(_is_share, paths[name])) for name in numeric]])
    found = facets_of([paths[name] for name in numeric], "column", True).set_axis(numeric)
    told = ~found.filter(["sex", "age", "year"]).isin(["Total", ""]).all(axis=1)
    if not told.any():  # there may still be a column for each area, as `Texas!!Estimate`
        told |= np.array(
            [len(paths[name]) > 1 and _last_key(paths[name]) == "estimate" for name in numeric],
            bool,
        )
        if told.sum() < 2:
            return pd.DataFrame()
    if "column" not in found:
        return found
    is_count = ~found["column"].map(_is_share)
    told &= is_count if (told & is_count).any() else True
    found = found[found["column"].isin(found["column"][told])]  # with PopMale comes PopTotal
    return found.replace({"column": {"Total": "all"}})


def _less_parents(facets: pd.DataFrame) -> pd.DataFrame:
    return facets[~has_children(facets[LABEL])] if LABEL in facets else facets


def _described(
    rows: pd.DataFrame,
    stubs: list[str],
    measures: list[str],
    paths: dict[str, Path],
    is_plain: bool,
    notes: Notes,
) -> tuple[pd.DataFrame, pd.Series]:
    """The columns that say whom each row counts, and which rows count anybody."""
    cells = pd.DataFrame({name: per_value(rows[name]) for name in stubs}, rows.index)
    is_alone = (rows.iloc[:, 1:] == "").all(axis=1) & ~fits(rows.iloc[:, 0], band)
    keep = (cells != "").any(axis=1) | fits(rows[measures[0]], AMOUNT.fullmatch)
    keep &= ~pd.concat([fits(rows[name], "(x)".__eq__) for name in measures], axis=1).all(axis=1)
    if not stubs:
        return cells, keep
    cells = _with_merged_cells_filled(cells, keep)
    first, is_nested = stubs[0], False
    is_sex_or_year = fits(rows[first], lambda key: key.rstrip(":") in SEXES or year_of(key))
    is_mixed = (
        is_sex_or_year.any()
        and fits(rows[first], lambda key: not key.isdigit() and is_age(key)).any()
    )
    for name in stubs:
        is_nameless = NAMELESS.fullmatch(_last_key(paths[name]))
        if is_plain and _is_numeric(rows[name]):  # pandas' index
            continue
        if is_nameless or (name == first and is_mixed and column_key(name) != "level"):
            labels = rows[name] if name == first else cells[name]
            labels = labels.astype("str").where(labels != "", cells[name].astype("str"))
            found = facets_of(paths_of_rows(list(labels), list(is_alone)), LABEL, False)
            found, others = found.set_axis(rows.index), cells.drop(columns=name)
            keep &= found.index.isin(_less_parents(found[~is_alone]).index)
            cells = _joined(others, found.apply(per_value))
            is_nested = True
    if is_nested:  # such tables repeat a row under several headings
        return cells, keep & ~pd.concat([cells, rows[measures]], axis=1).duplicated()
    is_sentence = is_alone & fits(rows.iloc[:, 0], re.compile(" .* ").search)
    notes.remarks += [f"Left out the line {line[:60]!r}." for line in cells[first][is_sentence][:3]]
    return cells, keep & ~is_sentence


def _with_merged_cells_filled(cells: pd.DataFrame, keep: pd.Series) -> pd.DataFrame:
    """A blank at the left repeats the cell above it, if each value heads one block of rows."""
    for name in cells.columns[:-1]:
        column, is_blank = cells[name], cells[name] == ""
        if is_blank.iloc[0] or not is_blank[keep].any() or is_about_the_figures(name):
            continue
        if (is_blank | is_blank.shift(-1, fill_value=False) | fits(column, TOTAL.fullmatch)).all():
            cells = cells.assign(**{name: column.mask(is_blank).ffill()})
    return cells


def _joined(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([left, right], axis=1).set_axis(_distinct([*left, *right]), axis=1)


def _melted(counts: Counts, wide: pd.DataFrame) -> Counts:
    height, width = counts.amounts.shape
    require_within(height * width, MAX_ROWS, "amounts")
    of_rows = counts.cells.take(np.repeat(np.arange(height), width)).reset_index(drop=True)
    of_columns = wide.apply(per_value).take(np.tile(np.arange(width), height))
    amounts = per_value(pd.Series(counts.amounts.to_numpy().ravel(), dtype="str"))
    return Counts(_joined(of_rows, of_columns.reset_index(drop=True)), amounts.to_frame("amount"))


def _without_statistics(counts: Counts) -> Counts:
    """Less the medians and ratios that offices put among the ages."""
    named = [of for name, of in counts.cells.items() if plain_name(name) in ("age", LABEL)]
    for column in named:
        counts = counts.rows(~fits(column, STATISTIC.fullmatch).loc[counts.cells.index])
    return counts


def _is_sample(counts: Counts, is_weight: bool, is_named: bool) -> bool:
    cells = counts.cells
    has_totals = any(fits(column, TOTAL.fullmatch).any() for _, column in cells.items())
    has_ids = any(
        RESPONDENT.fullmatch(column_key(name)) and cells[name].is_unique for name in cells
    )
    if is_weight:
        return not has_totals or has_ids or len(cells.columns) > 4
    return is_named and not has_totals and (has_ids or bool(cells.duplicated().any()))
