"""A commented study file for a user's own annotations, checked against them."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from pairflow.api.arguments import label_names
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import columns_of
from pairflow.inputs.annotations.given_split import ANY_SPLIT, notice_split
from pairflow.inputs.annotations.reader import require_trainable
from pairflow.inputs.annotations.split_proposal import propose_split
from pairflow.inputs.matching.export import Export, naming, read_export
from pairflow.settings.options import Weighting, sort_options
from pairflow.settings.reading import Reading
from pairflow.settings.study import Split
from pairflow.weighting.weights import weights_of

TEMPLATE = """\
# Paths are relative to this file. pairflow's manual, docs/settings.md, lists every key.
source:
{source}
tasks: {tasks} # columns of labels, each with models of its own
{population}
# groups: [age, gender] # of the audit and the fairness tables; guessed if left out
split: {split}
datasets: # a model is trained on each
  unadjusted: {{}}
{adjusted}
models: [linear] # or bilstm, minilm, roberta-fast, roberta, or any Hugging Face encoder
keep_models: [linear] # for `pairflow predict`. A kept roberta takes 0.5 GB a run
precision: mixed # of the neural models: bf16 where the hardware has it; or fp32
seeds: [10, 42, 512] # of the neural models
replicates: 1 # how often {drawn}
"""
ADJUSTED = [
    "  adjusted: {adjust: replicate} # weighted; or weight, resample, downsample, mix",
    "  recalibrated: {recalibrate: true} # the unadjusted model, shifted to the population's rate",
    "  softened: {adjust: weight, strength: 0.5, recalibrate: true} # half weights, then the shift",
]


def first_study(
    files: list[Path],
    population: str | None,
    annotators: Path | None,
    items: Path | None,
    recode: Path | None,
    **options: Any,
) -> tuple[str, Notes]:
    label, *others = label_names(options)
    reading, weighting = sort_options(options | {"label": label}, Reading, Weighting)
    notes, tables = Notes(), {"annotators": annotators, "items": items, "recode": recode}

    def task_of(label: str | None) -> Export:
        read = partial(
            read_export, files, population, reading.model_copy(update={"label": label}), weighting
        )
        export = read(said := Notes(), ANY_SPLIT, **tables)
        if (first := export.annotations).split_origin:
            # Read again as the study will: a known split can change which column holds the ids.
            origin = notice_split(first.rows, files, first.columns.values(), said := Notes())
            export = read(said, origin, **tables)
        require_trainable(export.annotations)
        if population:
            weights_of(export.pool, weighting)  # refuses what cannot be weighed
        notes.remarks += said.remarks
        notes.warnings += said.warnings
        return export

    export = task_of(label)
    annotations, pool, columns = export.annotations, export.pool, export.annotations.columns
    tasks = [columns["label"], *(task_of(name).annotations.columns["label"] for name in others)]
    with naming(files):
        split = propose_split(annotations, files, notes)
    if split.files:  # less any file that has no labels
        files = [file for file in files if any(file in part for part in split.files.values())]
    source = {"files": files, **tables, **reading.model_dump(exclude_defaults=True)}
    texts = columns_of("text", columns)
    source |= {"item": columns["item"], "annotator": columns["annotator"] or reading.annotator}
    source |= {"label": None, "text": texts if len(texts) > 1 else columns["text"]}
    if source["annotator"] == "annotator":  # a wide file has no such column to name
        del source["annotator"]
    target = {"file": population, "on": list(pool.targets)}
    target |= weighting.model_dump(exclude_defaults=True)
    text = TEMPLATE.format(
        source=_lines(source),
        split=_split_line(split),
        drawn="copies are drawn; the test items stay" if split.is_given else "the split is drawn",
        tasks=_quoted(list(dict.fromkeys(tasks))),
        population=f"population:\n{_lines(target)}" if population else "# population: us-adults",
        adjusted="\n".join(line if population else f"#{line}" for line in ADJUSTED),
    )
    return text, notes


def _split_line(split: Split) -> str:
    entries = ", ".join(
        f"{key}: {_quoted(part[0] if isinstance(part, list) and len(part) == 1 else part)}"
        for key, part in split
        if part is not None
    )
    drawn = "; dev is drawn from train" * isinstance(split.dev, float)
    comment = f"as the data gives it{drawn}" if split.is_given else "of the items, at random"
    return f"{{{entries}}} # {comment}"


def _quoted(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)  # JSON is YAML too


def _lines(settings: dict[str, Any]) -> str:
    return "\n".join(f"  {key}: {_quoted(value)}" for key, value in settings.items() if value)
