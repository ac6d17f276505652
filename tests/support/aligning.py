"""Small tables, and the ways to call `adjust` and `audit` on them."""

import warnings
from pathlib import Path

import pandas as pd

import pairflow
from pairflow.cli.parser import main


def pool_of(levels, variable="group", **columns):
    """One annotator per row, three to an item."""
    numbers = range(len(levels))
    table = {
        "item": [f"i{number // 3}" for number in numbers],
        "annotator": [f"a{number}" for number in numbers],
        "label": [number % 2 for number in numbers],
    }
    return pd.DataFrame(table | {variable: list(levels)} | columns)


def margins(**variables):
    rows = [(name, *pair) for name, shares in variables.items() for pair in shares.items()]
    return pd.DataFrame(rows, columns=["variable", "level", "share"])


def adjust(*arguments, **options):
    """Quietly: the warnings are in the result."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pairflow.adjust(*arguments, **options)


def audit(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pairflow.audit(*arguments, **options)


def rank(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pairflow.rank(*arguments, **options)


def score(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pairflow.score(*arguments, **options)


def weights(*arguments, **options):
    return adjust(*arguments, method="weight", **options)["weight"].tolist()


def said(table):
    return "\n".join(table.attrs["pairflow"]["remarks"] + table.attrs["pairflow"]["warnings"])


def save(name, content):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def command(*arguments):
    return main([str(argument) for argument in arguments])
