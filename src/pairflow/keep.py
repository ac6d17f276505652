"""Publish the kept models under plain names, each with its description and its model card."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.errors import InputError
from pairflow.files import read_json, replacing_folder, whole_folder, write_json
from pairflow.kept import DESCRIPTION, Kept
from pairflow.names import slug, table_name
from pairflow.pages import render_card
from pairflow.reporting.methods import describe_dataset, describe_model, describe_population
from pairflow.study import About

Run = tuple[str, int, int | None, Path]  # dataset, replicate, seed, folder


def keep(
    output: Path,
    evaluated: list[Path],
    runs: list[tuple[Path, list[Run]]],
    about: About,
    folder: Path,
) -> None:
    """For each of `evaluated`, `runs` has the output of `weigh` and the runs' own."""
    with replacing_folder(output), whole_folder(folder) as models:
        for scored, (weighed, own) in zip(evaluated, runs, strict=True):
            weighing, metrics = (
                read_json(weighed / "record.json"),
                pd.read_parquet(scored / "metrics.parquet"),
            )
            for record, (*_, run) in zip(read_json(scored / "runs.json"), own, strict=True):
                if not (run / "model").is_dir():
                    raise InputError(
                        f"The model of {run} is gone. Delete that folder, and start again."
                    )
                place = shutil.copytree(run / "model", models / _name(record), copy_function=_link)
                kept = _described(record, weighing, about, place)
                write_json(place / DESCRIPTION, kept.model_dump(mode="json"))
                (place / "README.md").write_text(
                    _card(kept, record, _shares(record, weighing), metrics, about), encoding="utf-8"
                )


def _name(run: dict[str, Any]) -> Path:
    """What is at its default is left out, so a name stays the same when the study grows."""
    defaults = {"subset": "all", "beta": None, "replicate": 1, "seed": None}
    extras = [f"+{key}-{slug(run[key])}" for key, plain in defaults.items() if run[key] != plain]
    return Path(slug(run["task"]), slug(run["model"]), slug(run["dataset"]) + "".join(extras))


def _link(source: str, target: str) -> None:
    """A second name for the weights takes no space. A write to it would reach the run's own."""
    if source.endswith(".safetensors"):
        with suppress(OSError):
            os.link(source, target)
            Path(target).chmod(0o444)
    if not Path(target).exists():
        shutil.copyfile(source, target)


def _shares(run: dict[str, Any], weighing: dict[str, Any]) -> list[dict[str, Any]]:
    """Each level's target and achieved share in the run's training data."""
    return [
        row
        for weights in weighing["weights"]
        if (weights["dataset"], weights["replicate"]) == (run["dataset"], run["replicate"])
        for row in weights["shares"]
    ]


def _described(run: dict[str, Any], weighing: dict[str, Any], about: About, place: Path) -> Kept:
    population: dict[str, dict[str, float]] = {}
    for row in _shares(run, weighing):
        population.setdefault(row["variable"], {})[row["level"]] = row["target_share"]
    return Kept(
        recipe=about.recipes[run["model"]],
        classes=weighing["classes"]["names"],
        population=population,
        mix=weighing["mixes"].get(table_name(run["dataset"], run["replicate"]), {}),
        sizes={path.name: path.stat().st_size for path in sorted(place.iterdir())},
    )


def _card(
    kept: Kept,
    run: dict[str, Any],
    shares: list[dict[str, Any]],
    metrics: pd.DataFrame,
    about: About,
) -> str:
    own = (metrics["dataset"] == run["dataset"]) & (metrics["replicate"] == run["replicate"])
    own &= (metrics["group"] == "all") & (
        metrics["seed"].fillna(-1) == (-1 if run["seed"] is None else run["seed"])
    )
    study = about.study
    return render_card(
        kept=kept,
        run=run,
        about=about,
        population=describe_population(study),
        shares=shares,
        model=describe_model(kept.recipe, seeds=1),
        dataset=describe_dataset(run["dataset"], study.datasets[run["dataset"]]),
        scores=metrics[own].pivot_table("value", "metric", "reference", sort=False, dropna=False),
    )
