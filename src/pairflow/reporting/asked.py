"""What a page is about: the data, the label and the population.

The planner imports this module, so it must not import pandas. Pages are shared, so it keeps
the names of files and never their folders.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath

from pairflow.settings.populations import countries
from pairflow.settings.source import Download
from pairflow.settings.study import Study
from pairflow.settings.validation import Strict

UNNAMED = "a table given in Python"


class Asked(Strict):
    data: list[str]
    labels: list[str]
    positive: list[str]  # the labels that count as positive, where they are known
    population: str  # empty if there is none


def asked_of_tables(
    annotations: Sequence[object],
    annotator_from: str | None,
    label: str | None,
    positive: Iterable[str],
    population: object,
    where: Mapping[str, Sequence[str]],
) -> Asked:
    """What a command was asked. Each table is a path, or any object that has no file name."""
    name = "" if population is None else _population(population, where)
    return Asked(
        data=_names(annotations, annotator_from),
        labels=[label] if label else [],
        positive=list(positive),
        population=name,
    )


def asked_of_study(study: Study, tasks: Sequence[str]) -> Asked:
    source, population = study.source, study.population
    is_named = source.synthetic or source.is_named_download
    data = [source.name] if is_named else _names(source.files, source.annotator_from)
    name = ""
    if population and population.is_the_pool:
        name = "all the annotators"
    elif population:
        name = _population(population.file, population.where)
    return Asked(data=data, labels=list(tasks), positive=source.positive, population=name)


def _names(tables: Sequence[object], annotator_from: str | None) -> list[str]:
    if annotator_from:  # each file's name is then a person's id
        return ["a file per annotator"]
    return list(dict.fromkeys(map(_name, tables)))


def _name(table: object) -> str:
    if isinstance(table, Download):
        return table.name
    if isinstance(table, str | PurePath):
        return Path(table).absolute().name
    return UNNAMED


def _population(table: object, where: Mapping[str, Sequence[str]]) -> str:
    rows = "; ".join(f"{column}={','.join(values)}" for column, values in where.items())
    name = _name(table)
    code, _, rest = name.lower().replace("_", "-").partition("-")
    if rest == "adults" and code in countries():
        name = "US adults" if code == "us" else f"adults in {countries()[code]}"
    return f"{name} ({rows})" if rows else name
