"""The front door: the user's tables go in, and a `Crowd` comes out.

Every command and study takes the steps in `_matched`. Each `read_…` function then adds what one
kind of caller needs. Callers never see `Annotations`, which has the raw rows beside the tidy ones.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.base.prose import some
from pairflow.data.crowd import Crowd
from pairflow.data.pool import Pool
from pairflow.inputs.annotations import split_checks
from pairflow.inputs.annotations.classes import own_classes
from pairflow.inputs.annotations.columns import require_column
from pairflow.inputs.annotations.given_split import ANY_SPLIT, notice_split
from pairflow.inputs.annotations.reader import (
    Annotations,
    read_annotations,
    require_labels,
    require_trainable,
    warn_of_one_class,
)
from pairflow.inputs.annotations.side_by_side import point_to_rank
from pairflow.inputs.annotations.split_proposal import propose_split
from pairflow.inputs.annotations.subsets import chosen_items
from pairflow.inputs.matching.characteristics import Matching
from pairflow.inputs.matching.drafts import drafting
from pairflow.inputs.matching.groups import Grouper
from pairflow.inputs.matching.item_weights import BY_LABELS, item_weights_of
from pairflow.inputs.matching.population import margins_of, read_population
from pairflow.inputs.matching.recodes import read_recodes
from pairflow.inputs.matching.strata import stratify
from pairflow.inputs.tables.read import Table as Table
from pairflow.inputs.tables.read import name_of
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading, SplitOrigin, Task
from pairflow.settings.split import Split
from pairflow.weighting.effort import require_even_effort
from pairflow.weighting.rates import Panel

# The key in a DataFrame's `attrs` for the names of its columns' Hugging Face ClassLabels.
CLASS_LABELS = "class_labels"


@dataclass(frozen=True)
class Inputs:
    """The user's tables, and how they are to be read and matched."""

    annotations: Sequence[Table]
    population: Table | None = None
    reading: Reading = Reading()
    weighting: Weighting = Weighting()
    annotators: Table | None = None
    items: Table | None = None
    recode: Table | None = None

    @property
    def tables(self) -> list[Table]:
        given = [*self.annotations, self.annotators, self.items, self.recode, self.population]
        return [table for table in given if table is not None]

    def with_label(self, label: str | None) -> "Inputs":
        return replace(self, reading=self.reading.model_copy(update={"label": label}))


def read_crowd(
    inputs: Inputs,
    purpose: str,
    notes: Notes,
    by: Sequence[str] | None = (),
    *,
    by_population: bool = False,
    keep_raw: bool = False,
) -> Crowd:
    """Read for rates and scores. If `by` is None, the groups are guessed.

    `by_population` puts the population's variables before those in `by`.
    """
    annotations, pool, grouper = _matched(inputs, notes)
    require_labels(annotations, purpose)
    _require_even_effort(annotations, pool, inputs.reading)
    with naming(inputs.annotations):
        if by_population:
            by = [*grouper.population_variables, *(by or [])]
        crowd = grouper.grouped(_as_crowd(annotations, pool, inputs.reading), by, notes)
    raw = annotations.rows if keep_raw else None
    return replace(crowd, raw=raw, label_names=_label_names(inputs, crowd))


def read_for_ranking(inputs: Inputs, by: Sequence[str] | None, notes: Notes) -> Crowd:
    """The rows also have `prompt`, `system` and for pairs `system 2`. All of them count."""
    annotations, pool, grouper = _matched(inputs, notes)
    with naming(inputs.annotations):
        crowd = grouper.grouped(_as_crowd(annotations, pool), by, notes)
    return crowd.where(pool.counts_for > 0)


def read_for_audit(inputs: Inputs, by: Sequence[str] | None, notes: Notes) -> Crowd:
    """Also read numeric levels, for trends. Here --missing applies to the variables in `by` too."""
    annotations, pool, grouper = _matched(inputs, notes)
    require_labels(annotations, "an audit")
    with naming(inputs.annotations):
        point_to_rank(annotations.rows, annotations.columns["label"], inputs.reading, notes)
    warn_of_one_class(annotations, notes)
    _require_even_effort(annotations, pool, inputs.reading)
    with naming(inputs.annotations):
        if (choice := inputs.weighting.missing) in ("drop", "error"):
            keep = grouper.complete_rows(by, choice, notes)
            annotations, pool = annotations.where(keep), pool.where(keep.to_numpy())
            grouper = replace(grouper, annotations=annotations)
        crowd = grouper.grouped(_as_crowd(annotations, pool, inputs.reading), by, notes)
        return replace(grouper.with_numbers(crowd, notes), label_names=_label_names(inputs, crowd))


def _label_names(inputs: Inputs, crowd: Crowd) -> Sequence[str]:
    named = getattr(inputs.annotations[0], "attrs", {}).get(CLASS_LABELS, {})
    return tuple(named.get(crowd.columns["label"], ()))


def read_for_adjusting(inputs: Inputs, labels: str, keep: Sequence[str], notes: Notes) -> Crowd:
    """Also read any split that the data has. For `individual` labels, keep the raw rows.

    From the annotators' table, the raw rows keep only the columns that are weighted on or named in
    `keep`. A training set is passed around, and that table may hold names and addresses.
    """
    annotations, pool, grouper = _matched(inputs, notes, ANY_SPLIT)
    if labels != "individual":
        require_labels(annotations, f"--labels {labels}")
    warn_of_one_class(annotations, notes)
    split_checks.report_split(annotations, inputs.annotations, notes)
    crowd = _as_crowd(annotations, pool)
    if labels != "individual":
        return crowd
    kept = [require_column(annotations.rows, name, "--keep-column") for name in keep]
    if base_weight := inputs.weighting.base_weight:
        kept.append(require_column(annotations.rows, base_weight, "--base-weight"))
    kept += grouper.weighed_columns()
    if left_out := [name for name in annotations.personal if name not in kept]:
        notes.remarks.append(
            f"The output leaves out the annotators' {some(left_out)}. To keep one, name it with "
            "--keep-column."
        )
    return replace(crowd, raw=annotations.rows.drop(columns=left_out))


def read_for_study(inputs: Inputs, task: Task, notes: Notes) -> tuple[Crowd, pd.DataFrame]:
    """One task of a study, and for each item whether it is in each of the task's subsets."""
    annotations, pool, grouper = _matched(inputs, notes, task.given_split)
    with naming(inputs.annotations):
        require_trainable(annotations, task.needs_two_classes)
        _require_even_effort(annotations, pool, inputs.reading)
        split_checks.check_split_of_study(annotations, inputs.annotations, task, notes)
        subsets = {
            name: chosen_items(annotations, where, f"subsets.{name}.where")
            for name, where in task.subsets.items()
        }
        crowd = _as_crowd(annotations, pool, inputs.reading)
        crowd = grouper.with_numbers(grouper.grouped(crowd, task.by, notes, task.also_by), notes)
        if inputs.weighting.on and inputs.population is None:
            crowd = replace(crowd, pool=grouper.pool_on(inputs.weighting.on, pool, notes))
    if task.other_variables:  # outside `naming`, which would drop the draft from an error
        crowd = replace(crowd, other_margins=grouper.pool_on(task.other_variables, pool, notes))
    return crowd, pd.DataFrame(subsets)


def read_for_new_study(inputs: Inputs, notes: Notes) -> tuple[Crowd, Split]:
    """One task, and the `split` that keeps any split that the data has."""
    annotations, pool, _ = _matched(inputs, said := Notes(), ANY_SPLIT)
    if annotations.split_origin:
        # Read again as the study will: a known split can change which column holds the ids.
        roles = annotations.columns.values()
        origin = notice_split(annotations.rows, inputs.annotations, roles, said := Notes())
        annotations, pool, _ = _matched(inputs, said, origin)
    notes.remarks += said.remarks
    notes.warnings += said.warnings
    with naming(inputs.annotations):
        require_trainable(annotations)
        split = propose_split(annotations, list(map(Path, inputs.annotations)), notes)
    return _as_crowd(annotations, pool), split


def _matched(
    inputs: Inputs, notes: Notes, split: SplitOrigin | None = None
) -> tuple[Annotations, Pool, Grouper]:
    """Read every table, and place each annotation in a level of each population margin."""
    reading, weighting = inputs.reading, inputs.weighting
    recodes, population = read_recodes(inputs.recode, notes), None
    if inputs.population is not None:
        population = read_population(inputs.population, weighting, notes)
    elif weighting.where or weighting.amount:
        raise InputError("--where and --amount are about a --population. Give one.")
    annotations = read_annotations(
        inputs.annotations, reading, notes, inputs.annotators, inputs.items, split
    )
    matching = Matching(annotations, recodes, reading.missing_values, weighting)
    margins = margins_of(population, weighting.on, matching, notes) if population else []
    with drafting(matching, margins), naming(inputs.annotations):
        item_weights = item_weights_of(annotations, reading)
        annotations, pool = stratify(matching, margins, notes, item_weights)
    has_ids = bool(annotations.columns["annotator"])
    pool = replace(pool, by_labels=reading.item_weight == BY_LABELS, has_ids=has_ids)
    grouper = Grouper(annotations, recodes, reading.missing_values, weighting, population, margins)
    return annotations, pool, grouper


def _as_crowd(annotations: Annotations, pool: Pool, reading: Reading | None = None) -> Crowd:
    """A crowd with no groups yet.

    With `reading`, its rows get the column `given`: each label before --positive merged the labels
    into two classes. Agreement is measured on that column.
    """
    rows, columns = annotations.tidy, annotations.columns
    if reading and reading.positive:
        written = rows["written"].cat.remove_unused_categories().rename(columns["label"])
        rows = rows.assign(given=own_classes(written, reading.order))
    elif reading:
        rows = rows.assign(given=rows["label"])
    if origin := annotations.split_origin:
        columns = columns | {"given_split": origin.column}
    return Crowd(rows, pool, rows[[]], rows[[]], {}, columns=columns)


def _require_even_effort(annotations: Annotations, pool: Pool, reading: Reading) -> None:
    """Skip the check if the user has said, with --labels-per-item, which labels count."""
    if not reading.labels_per_item:
        require_even_effort(Panel.of(annotations.tidy, pool))


def against(population: Table | None) -> AbstractContextManager[None]:
    """Name the population in any error of weighing."""
    return nullcontext() if population is None else errors_headed(f"Against {name_of(population)}")


def naming(sources: Sequence[Table]) -> AbstractContextManager[None]:
    return errors_headed(f"In {', '.join(map(name_of, sources))}")
