"""A recode file: how a column's values become a variable's levels."""

from dataclasses import dataclass, field

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import require_column
from pairflow.inputs.matching.levels import Levels
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.read import Table, name_of, read_table

COLUMNS = ["variable", "source_column", "source_level", "level"]


@dataclass
class Recode:
    variable: str
    columns: list[str] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)  # an empty level means missing


def read_recodes(source: Table | None, notes: Notes) -> dict[str, Recode]:
    """By the key of each variable."""
    if source is None:
        return {}
    table = read_table(source, {column_key(name) for name in COLUMNS}, notes)
    cells = [per_value(table[require_column(table, name, name_of(source))]) for name in COLUMNS]
    recodes: dict[str, Recode] = {}
    for variable, column, value, level in zip(*cells, strict=True):
        recode = recodes.setdefault(column_key(variable), Recode(variable))
        recode.columns.append(column or variable)
        earlier = Levels(recode.levels).named(value)
        if recode.levels.setdefault(value if earlier is None else earlier, level) != level:
            raise InputError(
                f"In {name_of(source)}: {value!r} becomes two levels of {variable!r}. Keep one."
            )
    return recodes
