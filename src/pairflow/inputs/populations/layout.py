"""Reshape a population's table, long or wide, to one row per amount."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import find_column, require_column
from pairflow.inputs.populations.body import find_body, numbers_over_words
from pairflow.inputs.populations.counts import (
    Counts,
    distinct,
    fits,
    matches,
    side_by_side,
    uncrossed,
)
from pairflow.inputs.populations.headings import LABEL, Path, described, facets_of, last_key
from pairflow.inputs.populations.measures import NAMES_OF_AMOUNTS, PLAIN_AMOUNTS, WEIGHTS, is_share
from pairflow.inputs.populations.offices import in_plain_words
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import EVERYONE, SEXES, STATISTIC, TOTAL
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.limits import MAX_ROWS, require_within
from pairflow.settings.row_choice import COLUMN_OF_LEVEL, Amount

RESPONDENT = re.compile(r"(case|resp|respondent|person|record)?(id|no)|idno|serial(no)?|respondent")
# With weights and totals, a file of more columns than this is a survey sample.
MOST_COLUMNS_OF_A_TABLE = 5
FACETS = ["sex", "age", "year"]


def laid_out(grid: pd.DataFrame, amount: Amount, notes: Notes) -> Counts:
    body = find_body(grid, amount, notes)
    names = distinct(" ".join(parts) or f"column {n + 1}" for n, parts in enumerate(body.headers))
    rows = body.rows.set_axis(names, axis=1)
    paths = {name: _path(parts) for name, parts in zip(names, body.headers, strict=True)}
    paths = {name: path for name, path in paths.items() if not _is_error(path)}
    numeric = {name: path for name, path in paths.items() if numbers_over_words(rows[name]) > 0}
    wide = wide_columns(numeric)
    if isinstance(amount, dict):
        named = _columns_of_levels(rows, amount)
        figures = {*named.index, *wide.index, *_figures(numeric)}
        stubs = {name: path for name, path in paths.items() if name not in figures}
        counts = described(rows, stubs, list(named.index), False, notes)
        return _without_statistics(in_plain_words(_melted(counts, named), names))
    if amount and COLUMN_OF_LEVEL.fullmatch(amount) and not find_column(rows, amount):
        raise InputError(f"--amount {amount!r} names one level. Repeat it for each of the others.")
    measures = (
        [require_column(rows, amount, "--amount")] if amount else _measures(rows, numeric, wide)
    )
    is_plain = column_key(measures[0]) in PLAIN_AMOUNTS
    if not is_plain and _is_sample(rows, measures, bool(amount)):
        cells = rows.drop(columns=measures).apply(per_value)
        return in_plain_words(Counts(cells, rows[measures], is_sample=True), names)

    is_wide = not amount and measures == list(wide.index)
    figures = {*measures, *(name for name in names if column_key(name) in PLAIN_AMOUNTS)}
    if is_wide:
        require_no_strays(wide, numeric)
        figures |= {name for name in names[names.index(measures[0]) :] if _has_no_words(rows[name])}
    elif not is_plain:
        figures |= {*_figures(numeric), *wide.index}
    stubs = {name: path for name, path in paths.items() if name not in figures}
    counts = described(rows, stubs, measures, is_plain, notes)
    counts = _without_statistics(
        in_plain_words(_melted(counts, wide) if is_wide else counts, names)
    )
    if counts.cells.empty:
        raise InputError(f"It needs a column per variable, beside {some(measures)}.")
    return counts


def _columns_of_levels(rows: pd.DataFrame, amount: dict[str, str]) -> pd.DataFrame:
    """For each column that --amount names, a row that says whom it counts, as in `wide_columns`."""
    columns = pd.Index([require_column(rows, name, "--amount") for name in amount.values()])
    if columns.has_duplicates:
        raise InputError(
            f"--amount gives {some(columns[columns.duplicated()])} to two levels. Use each column "
            "once."
        )
    named = pd.DataFrame([key.split(".", 1) for key in amount], columns, ["variable", "level"])
    if named["variable"].map(column_key).nunique() > 1:
        return named  # a list of levels, in which each variable is a margin
    return uncrossed(named["variable"].iloc[0], named["level"])


def _figures(numeric: dict[str, Path]) -> list[str]:
    return [name for name, path in numeric.items() if is_usual_amount(path) or is_total(path)]


def _measures(rows: pd.DataFrame, numeric: dict[str, Path], wide: pd.DataFrame) -> list[str]:
    """The columns of amounts: either all of `wide`, or candidates of which one will be used."""
    plain = [name for key in PLAIN_AMOUNTS for name in rows if column_key(name) == key]
    weights = [name for name in numeric if WEIGHTS.fullmatch(column_key(name))]
    if weights and (not plain or _has_respondents(rows)):
        return weights
    others = {name: path for name, path in numeric.items() if wide.empty or len(path) < 2}
    usual = sorted((name for name, path in others.items() if is_usual_amount(path)), key=is_share)
    usual = usual or [name for name, path in others.items() if is_total(path)]
    found = plain or (list(wide.index) if divides_everyone(wide) or not usual else usual)
    if found != list(wide.index):
        rivals = [name for name in numeric if name in usual + weights or is_share(name)]
        found = list(dict.fromkeys(found + rivals * bool(found)))
    if not found:
        raise InputError(
            "It needs a column of amounts, such as `share` or `count`. Name that column with "
            f"--amount. It could be {some(numeric or rows, 20)}. If there is a column per level, "
            "name each, as in --amount sex.male=COLUMN --amount sex.female=COLUMN."
        )
    return found


def _path(header: list[str]) -> Path:
    return tuple(part for name in header for part in re.split("!!|: |; measures: ", name))


def _is_error(path: Path) -> bool:
    return any(re.search("margin of error|annotation of", part.lower()) for part in path)


def _has_no_words(cells: pd.Series) -> bool:
    return not matches(cells, ".*[a-z]{4}.*").any()


def _has_respondents(rows: pd.DataFrame) -> bool:
    return any(RESPONDENT.fullmatch(column_key(name)) and rows[name].is_unique for name in rows)


def _is_sample(rows: pd.DataFrame, measures: list[str], is_named: bool) -> bool:
    is_weight = bool(WEIGHTS.fullmatch(column_key(measures[0])))
    if not (is_weight or is_named):
        return False
    cells = rows.drop(columns=measures)
    has_totals = any(matches(of, "(?:total|insgesamt).*").any() for _, of in cells.items())
    if is_weight:
        return (
            not has_totals or _has_respondents(rows) or len(rows.columns) > MOST_COLUMNS_OF_A_TABLE
        )
    return not has_totals and (_has_respondents(rows) or bool(cells.duplicated().any()))


def _melted(counts: Counts, wide: pd.DataFrame) -> Counts:
    height, width = counts.amounts.shape
    require_within(height * width, MAX_ROWS, "amounts")
    of_rows = counts.cells.take(np.repeat(np.arange(height), width)).reset_index(drop=True)
    of_columns = wide.replace({"column": {"Total": "all"}}).apply(per_value)
    of_columns = of_columns.take(np.tile(np.arange(width), height)).reset_index(drop=True)
    amounts = pd.api.types.union_categoricals([of.array for _, of in counts.amounts.items()])
    by_row = amounts.take(np.arange(height * width).reshape(width, height).T.ravel())
    return replace(
        counts, cells=side_by_side(of_rows, of_columns), amounts=pd.DataFrame({"amount": by_row})
    )


def _without_statistics(counts: Counts) -> Counts:
    """Drop the rows of medians and ratios that offices put among the ages."""
    for name in (name for name in counts.cells if plain_name(name) in ("age", LABEL)):
        counts = counts.rows(~fits(counts.cells[name], STATISTIC.fullmatch))
    return counts


def is_usual_amount(path: Path) -> bool:
    return bool(NAMES_OF_AMOUNTS.fullmatch(last_key(path)))


def is_total(path: Path) -> bool:
    return bool(path and TOTAL.fullmatch(value_key(path[-1])))


def wide_columns(paths: dict[str, Path]) -> pd.DataFrame:
    """The numeric columns that each count one sex, age or year, with a row that says which."""
    paths = {name: path for name, path in paths.items() if path}
    trees = {name: path for name, path in paths.items() if path[1:] and path[0] == "Estimate"}
    if len(trees) > 1:  # a whole table of the US Census in each row
        trees = {name: path for name, path in trees.items() if not any(map(is_share, path))}
        return facets_of(list(trees.values()), LABEL, False).set_axis(list(trees))
    found = facets_of(list(paths.values()), "column", True).set_axis(list(paths))
    told = ~found.filter(FACETS).isin(["Total", ""]).all(axis=1)
    if not told.any():  # there may still be a column for each area, as `Texas!!Estimate`
        areas = [name for name, path in paths.items() if path[1:] and last_key(path) == "estimate"]
        return found.loc[areas] if len(areas) > 1 else pd.DataFrame()
    if "column" not in found:
        return found
    is_count = ~found["column"].map(is_share)
    told &= is_count if (told & is_count).any() else True
    return found[found["column"].isin(found["column"][told])]  # PopMale brings in PopTotal too


def divides_everyone(wide: pd.DataFrame) -> bool:
    """Whether the columns split the whole population by sex, age or year.

    `Percent female`, `of which female` or `Veterans 2020` beside `Population` do not.
    """
    if "column" in wide:
        counts_people = re.compile(f"total|pop.*|tot|number|count|anzahl|{EVERYONE}").fullmatch
        wide = wide[[bool(counts_people(value_key(name))) for name in wide["column"]]]
    sexes = {SEXES.get(value_key(sex)) for sex in wide.get("sex", [])} - {None}
    others = [set(wide.get(facet, [])) - {"Total", ""} for facet in ("age", "year")]
    return any(len(levels) > 1 for levels in [sexes, *others])


def require_no_strays(wide: pd.DataFrame, paths: dict[str, Path]) -> None:
    """A further column of numbers may count more people, as `Other` beside `Male` and `Female`."""
    names = list(paths)
    further = {name: paths[name] for name in names[names.index(wide.index[0]) :]}
    strays = [
        name
        for name, path in further.items()
        if name not in wide.index
        and not any(is_share(part) or STATISTIC.fullmatch(value_key(part)) for part in path)
        and not (is_usual_amount(path) or is_total(path))
    ]
    # A total would reveal any missing people, since the parts must add up to it.
    has_total = (wide.filter(["sex", "age"]) == "Total").any(axis=None)
    if strays and not has_total and divides_everyone(wide):
        raise InputError(
            f"It is not clear whom {some(strays)} counts, next to the columns "
            f"{some(wide.index, 3)}. Name the column of each level, as in --amount sex.male=COLUMN."
        )
