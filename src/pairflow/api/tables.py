"""Turn what a notebook holds into the DataFrames that the commands read."""

import math
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.door import CLASS_LABELS
from pairflow.inputs.populations.measures import is_whole
from pairflow.inputs.tables.read import from_arrow

MOST_PERCENT = 102  # fractional amounts with a larger sum are weighted counts, and not shares


class Dataset(Protocol):
    """A Hugging Face `Dataset`. pairflow does not import that library."""

    @property
    def features(self) -> Any: ...

    def with_format(self, type: str) -> Any: ...


Table: TypeAlias = pd.DataFrame | Dataset | PathLike[str] | str
Tables: TypeAlias = Table | Sequence[Table]
Population: TypeAlias = Table | Mapping[str, Mapping[Any, float]]
Predictions: TypeAlias = Table | pd.Series
Models: TypeAlias = Predictions | Sequence[Predictions] | Mapping[str, Predictions]


def with_tables_read(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A public function's arguments, with each table as a DataFrame or a path."""
    readers = {"annotations": _tables, "population": _population, "predictions": _models}
    readers |= dict.fromkeys(["annotators", "items", "recode"], _table)
    return {
        name: readers[name](value, name) if name in readers and value is not None else value
        for name, value in arguments.items()
    }


def _table(given: Any, name: str) -> Any:
    if isinstance(given, PathLike):
        return Path(given)
    if isinstance(given, pd.DataFrame | str):
        return given
    if _is_a(given, "Dataset"):
        return _from_dataset(given)
    if _is_a(given, "DatasetDict"):
        raise InputError(
            f"`{name}=` got a DatasetDict, which holds the splits {some(given)}. Choose one, as in "
            f"`data[{str(next(iter(given), 'train'))!r}]`"
            + (", or stack them all with `list(data.values())`." if name == "annotations" else ".")
        )
    raise InputError(
        f"`{name}=` got a value of type {type(given).__name__}. A table must be a DataFrame, a "
        "Hugging Face Dataset or a path."
    )


def _tables(given: Any, name: str) -> Any:
    if isinstance(given, list | tuple):
        return [_table(table, name) for table in given]
    return _table(given, name)


def _is_a(given: object, kind: str) -> bool:
    """Whoever holds one of the classes of `datasets` has imported that library already."""
    return isinstance(given, getattr(sys.modules.get("datasets"), kind, ()))


def _is_a_dict(given: object) -> bool:
    return isinstance(given, Mapping) and not _is_a(given, "DatasetDict")


def _from_dataset(dataset: Any) -> pd.DataFrame:
    # Slicing applies any `select`, `filter` or `shuffle`, which the underlying table does not show.
    rows = dataset.with_format("arrow")[:]
    table = from_arrow(rows.replace_schema_metadata())
    names = {name: _class_names(feature) for name, feature in dataset.features.items()}
    for name in filter(names.get, names):
        table[name] = [_named(cell, dataset.features[name]) for cell in rows[name].to_pylist()]
    table.attrs[CLASS_LABELS] = names
    return table


def _class_names(feature: Any) -> list[str]:
    """The names of the first ClassLabel within a feature. Empty if it has none."""
    if isinstance(feature, dict):
        return next(filter(None, map(_class_names, feature.values())), [])
    if hasattr(feature, "feature"):
        return _class_names(feature.feature)
    return list(feature.names) if _is_a(feature, "ClassLabel") else []


def _named(cell: Any, feature: Any) -> Any:
    """A cell with each ClassLabel's name in place of its number. -1 means that there is none."""
    if cell is None or not _class_names(feature):
        return cell
    if isinstance(feature, dict):
        return {key: _named(value, feature[key]) for key, value in cell.items()}
    if hasattr(feature, "feature"):
        return [_named(value, feature.feature) for value in cell]
    return feature.names[cell] if cell >= 0 else None


def _models(given: Any, name: str) -> Any:
    def one(model: Any) -> Any:
        return model if isinstance(model, pd.Series) else _table(model, name)

    if _is_a_dict(given):
        return {key: one(model) for key, model in given.items()}
    return list(map(one, given)) if isinstance(given, list | tuple) else one(given)


def _population(given: Any, name: str) -> Any:
    """A dict becomes the table `variable, level, share`, or `variable, level, count`."""
    if not _is_a_dict(given):
        return _table(given, name)
    if not given or not all(isinstance(part, Mapping | pd.Series) for part in given.values()):
        raise InputError(
            "As a dict, `population=` needs a dict of levels for each variable, such as "
            '`{"sex": {"female": 0.51, "male": 0.49}}`.'
        )
    margins = {_joined(variable): dict(levels.items()) for variable, levels in given.items()}
    of_shares = [variable for variable, levels in margins.items() if _are_shares(variable, levels)]
    rows = []
    for variable, levels in margins.items():
        total = sum(levels.values()) if of_shares and variable not in of_shares else None
        for level, amount in levels.items():
            rows.append((variable, _joined(level), amount / total if total else amount))
    return pd.DataFrame(
        rows, columns=["variable", "level", "share" if of_shares else "count"], dtype=object
    )


def _joined(key: Any) -> Any:
    """A tuple crosses variables or levels, as `sex:age` does in a file."""
    return ":".join(map(str, key)) if isinstance(key, tuple) else key


def _are_shares(variable: str, levels: dict[Any, Any]) -> bool:
    """Whole numbers are counts. Shares must add up, or a forgotten level would go unnoticed."""
    for level, amount in levels.items():
        if not (isinstance(amount, Real) and 0 <= float(amount) < math.inf):
            raise InputError(
                f"In `population=`, the level {level!r} of {variable!r} has {amount!r}. "
                "Give a share or a count, of 0 or more."
            )
    total = sum(levels.values())
    if total > MOST_PERCENT or (total and not any(amount % 1 for amount in levels.values())):
        return False
    if not (is_whole(total, 1) or is_whole(total, 100)):
        raise InputError(
            f"In `population=`, the shares of {variable!r} sum to {total:g}. Make them sum to 1 or "
            "100, or give counts."
        )
    return True
