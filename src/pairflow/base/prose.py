"""Format numbers and lists for reports and error messages."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd


def shown(value: Any, form: str = ".3f") -> str:
    if pd.isna(value):
        return "–"
    return re.sub(r"^[+-](?=[0.]+%?$)", "", format(value, form)).replace("-", "−")


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some(values: Any, most: int = 5) -> str:
    """Quote the first few values, for a message."""
    values = list(values)
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (", …" if len(values) > most else "")


def with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    ends = "" if pd.isna(low) else f" [{shown(low, form)}, {shown(high, form)}]"
    return shown(value, form) + ends
