"""Read annotations and a population, and match the one to the other."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.data.pool import Pool
from pairflow.inputs.annotations.given_split import SplitOrigin
from pairflow.inputs.annotations.reader import Annotations, read_annotations
from pairflow.inputs.matching.item_weights import BY_LABELS, item_weights_of
from pairflow.inputs.matching.margins import Margin
from pairflow.inputs.matching.population import Population, margins_of, read_population
from pairflow.inputs.matching.recodes import Recode, read_recodes
from pairflow.inputs.matching.strata import stratify
from pairflow.inputs.tables.read import Table, name_of
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading
from pairflow.weighting.effort import require_even_effort
from pairflow.weighting.rates import Panel


@dataclass(frozen=True)
class Export:
    annotations: Annotations
    pool: Pool  # with no population, it has no margins
    margins: list[Margin]
    recodes: dict[str, Recode]
    population: Population | None


def read_export(
    sources: Sequence[Table],
    population: Table | None,
    reading: Reading,
    weighting: Weighting,
    notes: Notes,
    split: SplitOrigin | None = None,
    /,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
) -> Export:
    recodes = read_recodes(recode, notes)
    if population is None and (weighting.where or weighting.amount):
        raise InputError("--where and --amount are about a --population. Give one.")
    table = None if population is None else read_population(population, weighting, notes)
    annotations = read_annotations(sources, reading, notes, annotators, items, split)
    known = annotations.rows, recodes, reading.missing_values, notes
    margins = margins_of(table, weighting.on, *known) if table else []
    with naming(sources):
        item_weights = item_weights_of(annotations, reading)
        kept, pool = stratify(
            annotations, margins, recodes, reading.missing_values, weighting, notes, item_weights
        )
    has_ids = bool(annotations.columns["annotator"])
    pool = replace(pool, by_labels=reading.item_weight == BY_LABELS, has_ids=has_ids)
    return Export(kept, pool, margins, recodes, table)


def check_labels_per_item(export: Export, reading: Reading) -> None:
    """Unless the user has said which labels count."""
    if not reading.labels_per_item:
        require_even_effort(Panel.of(export.annotations.tidy, export.pool))


def against(population: Table) -> AbstractContextManager[None]:
    """Name the population in any error of weighing."""
    return errors_headed(f"Against {name_of(population)}")


def naming(sources: Sequence[Table]) -> AbstractContextManager[None]:
    return errors_headed(f"In {', '.join(map(name_of, sources))}")
