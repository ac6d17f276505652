"""Read annotations and a population, and match the one to the other."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pairflow.errors import InputError
from pairflow.files import read_json, write_json
from pairflow.notes import Notes
from pairflow.options import Reading, Weighting
from pairflow.population import read_population
from pairflow.reading.annotations import Annotations, read_annotations
from pairflow.reading.tables import Table, name_of
from pairflow.recodes import read_recodes
from pairflow.strata import stratify
from pairflow.weights import Pool

STRATUM = "stratum "


def read_pool(
    sources: Sequence[Table],
    population: Table | None,
    reading: Reading,
    weighting: Weighting,
    notes: Notes,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
) -> tuple[Annotations, Pool]:
    """With no population, the pool has no margins."""
    recodes = read_recodes(recode, notes)
    margins = (
        [] if population is None else read_population(population, weighting.on, recodes, notes)
    )
    annotations = read_annotations(sources, reading, notes, annotators, items)
    try:
        return stratify(annotations, margins, recodes, reading.missing_values, weighting, notes)
    except InputError as error:
        raise InputError(f"In {', '.join(map(name_of, sources))}: {error}") from None


def save_pool(folder: Path, rows: pd.DataFrame, pool: Pool) -> None:
    """Sorted, so that the order of a file's rows reaches no result."""
    table = rows.assign(base=1.0 if pool.base is None else pool.base)
    table = table.join(pool.strata.add_prefix(STRATUM))
    table.sort_values(list(table)).to_parquet(folder / "annotations.parquet", index=False)
    write_json(folder / "targets.json", pool.targets)


def load_pool(folder: Path) -> tuple[pd.DataFrame, Pool]:
    table = pd.read_parquet(folder / "annotations.parquet")
    targets = read_json(folder / "targets.json")
    strata = pd.DataFrame({name: table[STRATUM + name] for name in targets}, table.index)
    pool = Pool(strata, targets, pd.factorize(table["annotator"])[0], table["base"].to_numpy())
    return table[["item", "annotator", "label"]], pool
