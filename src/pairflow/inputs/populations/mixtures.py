"""Refuse a table of several years, units, measures or areas."""

import re

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.populations.columns import Role, role_of
from pairflow.inputs.populations.spellings import TOTAL, year_of
from pairflow.inputs.populations.table import Counts, determines, fits, levels_in
from pairflow.inputs.populations.where import ALL, Where, flag
from pairflow.inputs.tables.cells import column_key, value_key

# Such a column heads groups of another's levels, and each group counts everybody again.
BREAKDOWN = re.compile("category|variable|characteristic|topic|breakdown|dimension|question")


def require_one_of_each(counts: Counts, key: list[str], used: list[str], where: Where) -> None:
    """`key` has the columns that tell rows apart. Years and areas that --where lists add up."""
    cells, faults = counts.cells, dict[str, tuple[Role | None, list[str]]]()
    for name, column in cells.items():
        if name in used or len(column.cat.categories) < 2:
            continue
        role = role_of(column, counts.is_plain)
        is_breakdown = bool(key and BREAKDOWN.fullmatch(column_key(name)))
        if counts.is_sample:
            is_fault = bool(re.fullmatch("(survey)?year|wave|country|cntry", column_key(name)))
        elif name in key:
            may_add_up = counts.is_plain or fits(column, TOTAL.fullmatch).any()
            is_fault = role is not None and not (role == "area" and may_add_up)
        else:
            is_fault = role in ("year", "unit") or is_breakdown
        listed = [other for other in where if other in cells] * (role != "unit")
        if is_fault and not any(determines(cells[other], column) for other in [*listed, *faults]):
            faults[name] = role, levels_in(column)
    if not faults:
        return
    mixed = "; ".join(f"{name!r} has {some(levels)}" for name, (_, levels) in faults.items())
    flags = " ".join(
        flag(name, max(levels, key=_likelihood)) for name, (_, levels) in faults.items()
    )
    areas = [name for name, (role, _) in faults.items() if role in ("area", "country")]
    raise InputError(
        f"Its rows are not those of one population: {mixed}. Choose one of each, as in {flags}."
        + (f" To add up areas that do not overlap, give {flag(areas[0], ALL)}." if areas else "")
    )


def _likelihood(level: str) -> tuple[str, bool]:
    """For an example, the latest year, and a count of people before any other measure."""
    key = value_key(level)
    return year_of(key) or "", bool(re.match("pop|bevölk|tot|medium|nr$|number|anzahl", key))
