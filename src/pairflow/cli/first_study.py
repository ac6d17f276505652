"""A commented study file for a user's own annotations, checked against them."""

import json
from pathlib import Path
from typing import Any

from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.commands.arguments import as_inputs, label_names
from pairflow.inputs.annotations.columns import columns_of
from pairflow.inputs.door import read_for_new_study
from pairflow.settings.split import Split
from pairflow.weighting.weights import weights_of

TEMPLATE = """\
# Paths are relative to this file. pairflow's manual, docs/settings.md, lists every key.
source:
{source}
tasks: {tasks} # columns of labels, each with models of its own
{population}
# groups: [age, gender] # whom the audit and the fairness tables compare; guessed if left out
split: {split}
datasets: # a model is trained on each
  unadjusted: {{}}
{adjusted}
models: [linear] # or bilstm, minilm, roberta-fast, roberta, or any Hugging Face encoder
keep_models: [linear] # for `pairflow predict`. A kept roberta takes 0.5 GB a run
precision: mixed # neural models use bf16 if the hardware has it; or fp32
seeds: [10, 42, 512] # a neural model is trained once for each
replicates: 1 # how many times {drawn}
"""
ADJUSTED = [
    "  adjusted: {adjust: replicate} # weighted; or weight, resample, downsample, mix",
    "  recalibrated: {recalibrate: true} # the unadjusted model, shifted to the population's rate",
    "  softened: {adjust: weight, strength: 0.5, recalibrate: true} # half weights, then the shift",
]


def first_study(
    files: list[Path], population: str | None, notes: Notes, **options: Any
) -> tuple[str, str]:
    """The study file's text, and a summary of what the study will do."""
    labels = label_names(options)
    (inputs,) = as_inputs(files, population, options | {"label": labels[0]})
    reading, weighting = inputs.reading, inputs.weighting
    reading.require_one_label(len(labels))
    read = [read_for_new_study(inputs.with_label(label), notes) for label in labels]
    for crowd, _ in read if population else []:
        weights_of(crowd.pool, weighting)  # refuses what cannot be weighed
    tasks, (crowd, split) = [crowd.columns["label"] for crowd, _ in read], read[0]
    columns = crowd.columns
    tables = {key: options[key] for key in ("annotators", "items", "recode")}
    if split.files:  # leave out any file that has no labels
        files = [file for file in files if any(file in part for part in split.files.values())]
    source = {"files": files, **tables, **reading.model_dump(exclude_defaults=True)}
    texts = columns_of("text", columns)
    source |= {"item": columns["item"], "annotator": columns["annotator"] or reading.annotator}
    source |= {"label": None, "text": texts if len(texts) > 1 else columns["text"]}
    if source["annotator"] == "annotator":  # a wide file has no such column to name
        source["annotator"] = reading.annotator
    target = {"file": population, "on": list(crowd.pool.targets)}
    target |= weighting.model_dump(exclude_defaults=True)
    text = TEMPLATE.format(
        source=_lines(source),
        split=_split_line(split),
        drawn="copies are drawn; the test items stay" if split.is_given else "the split is drawn",
        tasks=_quoted(list(dict.fromkeys(tasks))),
        population=f"population:\n{_lines(target)}" if population else "# population: us-adults",
        adjusted="\n".join(line if population else f"#{line}" for line in ADJUSTED),
    )
    plan = (
        "It compares the unadjusted labels with three ways to adjust to the population."
        if population
        else "It has no population yet, so it adjusts nothing."
    )
    return text, f"The study trains a linear model to predict {some(dict.fromkeys(tasks))}. {plan}"


def _split_line(split: Split) -> str:
    entries = ", ".join(
        f"{key}: {_quoted(part[0] if isinstance(part, list) and len(part) == 1 else part)}"
        for key, part in split
        if part is not None
    )
    drawn = "; dev is drawn from train" * isinstance(split.dev, float)
    comment = (
        f"as the data gives it{drawn}" if split.is_given else "shares of the items, drawn at random"
    )
    return f"{{{entries}}} # {comment}"


def _quoted(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)  # JSON is YAML too


def _lines(settings: dict[str, Any]) -> str:
    return "\n".join(f"  {key}: {_quoted(value)}" for key, value in settings.items() if value)
