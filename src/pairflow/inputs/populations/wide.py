"""Tables with a column for each sex, age, year or category."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.populations.columns import plain_name
from pairflow.inputs.populations.measures import NAMES_OF_AMOUNTS, is_share
from pairflow.inputs.populations.paths import LABEL, Path, facets_of
from pairflow.inputs.populations.spellings import EVERYONE, SEXES, STATISTIC, TOTAL
from pairflow.inputs.tables.cells import column_key, value_key

FACETS = ["sex", "age", "year"]


def last_key(path: Path) -> str:
    return column_key(plain_name(path[-1])) if path else ""


def is_usual_amount(path: Path) -> bool:
    return bool(NAMES_OF_AMOUNTS.fullmatch(last_key(path)))


def is_total(path: Path) -> bool:
    return bool(path and TOTAL.fullmatch(value_key(path[-1])))


def wide_columns(paths: dict[str, Path]) -> pd.DataFrame:
    """Of the columns of numbers, those that each hold one sex, age or year, with what they hold."""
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
    return found[found["column"].isin(found["column"][told])]  # with PopMale comes PopTotal


def divides_everyone(wide: pd.DataFrame) -> bool:
    """Unlike `Percent female`, `of which female` or `Veterans 2020` beside `Population`."""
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
    has_total = (wide.filter(["sex", "age"]) == "Total").any(axis=None)  # which the parts must meet
    if strays and not has_total and divides_everyone(wide):
        raise InputError(
            f"Beside {some(wide.index, 3)}, it is not clear whom {some(strays)} counts. "
            "Name it as the others are named, or delete it."
        )
