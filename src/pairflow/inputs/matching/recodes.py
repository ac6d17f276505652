"""A recode file: how a column's values become a variable's levels."""

import re
from dataclasses import dataclass, field

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import find_column, require_column
from pairflow.inputs.matching.levels import Levels
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.read import Table, name_of, read_table

COLUMNS = ["variable", "source_column", "source_level", "level"]
# A draft marks an unfinished row in two cells. If the user only deletes FILL IN, the empty level
# must not be read as "missing".
UNFILLED, CHOICES = "FILL IN", "choose_from"
# A spreadsheet would take such a cell for a formula, a number or a date. A draft puts an
# apostrophe before it.
NOT_TEXT = r"'*(?:[=+\-@]|0\d|(?:\d|1[0-2])[-/]\d\d?$|\d\d?[-/](?:\d|1[0-2])$)"


@dataclass
class Recode:
    variable: str
    columns: list[str] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)  # an empty level means missing
    rows: list[tuple[str, ...]] = field(default_factory=list)  # as in the file, for a new draft


def read_recodes(source: Table | None, notes: Notes) -> dict[str, Recode]:
    """Read a recode file. The result is keyed by each variable's `column_key`."""
    if source is None:
        return {}
    table = read_table(source, {column_key(name) for name in COLUMNS}, notes)
    variables, columns, values, levels = (
        per_value(table[require_column(table, name, name_of(source))], _as_meant)
        for name in COLUMNS
    )
    is_open = per_value(levels, value_key) == value_key(UNFILLED)
    if choices := find_column(table, CHOICES):
        is_open |= (levels == "") & (per_value(table[choices]) != "")
    if is_open.any():
        raise InputError(
            f"In {name_of(source)}: the level is still to be filled in for "
            f"{counted(is_open.sum(), 'value')}: {some(values[is_open])}. Write one of the "
            "population's levels for each. If a value means no answer, clear both its level and "
            f"its {CHOICES} cell."
        )
    recodes: dict[str, Recode] = {}
    for variable, column, value, level in zip(variables, columns, values, levels, strict=True):
        recode = recodes.setdefault(column_key(variable), Recode(variable))
        recode.columns.append(column or variable)
        recode.rows.append((variable, column, value, level))
        earlier = Levels(recode.levels).named(value)
        if recode.levels.setdefault(value if earlier is None else earlier, level) != level:
            raise InputError(
                f"In {name_of(source)}: {value!r} is recoded to two levels of {variable!r}. Keep "
                "only one of those rows."
            )
    return recodes


def _as_meant(cell: str) -> str:
    return re.sub(f"^'(?={NOT_TEXT})", "", cell.strip())
