"""The files that a study promises, under names that carry no key. The rules declare them."""

from itertools import product
from pathlib import Path

from pairflow.base.slugs import slug
from pairflow.planning.settings import Settings
from pairflow.settings.study import Cell, RunName

TABLES = [
    "label_rates",
    "metrics",
    "dev_metrics",
    "summary",
    "intervals",
    "differences",
    "comparison",
    "runs",
]
# These three lists leave out what only the data can decide, such as a figure per guessed group.
AUDIT_TABLES = [
    *("groups", "agreement", "trends", "differences", "signs", "rates", "overall"),
    *("characteristics", "variance"),
]
FIGURES = ["rate", "bias", "mcb"]
FIGURES_OF_TWO_CLASSES = ["acb", "f1"]


def tables(settings: Settings) -> list[Path]:
    study = settings.study
    has_groups = not study.simulation and not (study.groups and study.groups.by == [])
    has_shifts = any(dataset.recalibrate for dataset in study.datasets.values())
    names = TABLES + ["fairness"] * has_groups + ["shifts"] * has_shifts
    names += ["sweep"] * bool(settings.compared)
    return [settings.results / f"tables/{name}.csv" for name in names]


def figures(settings: Settings) -> list[Path]:
    study = settings.study
    two_classes = bool(study.simulation or study.source.positive)
    kinds = FIGURES + FIGURES_OF_TWO_CLASSES * two_classes
    names = {"_".join(map(slug, parts)) for parts in product(kinds, study.tasks, study.subsets)}
    swept = product(["sweep"], study.tasks, study.subsets, settings.compared)
    names |= {"_".join(map(slug, parts)) for parts in swept}
    return [
        settings.results / f"figures/{name}.{suffix}"
        for name in sorted(names) + ["label_distribution"] * two_classes
        for suffix in ("png", "pdf")
    ]


def paper_files(settings: Settings) -> list[Path]:
    return [settings.results / "paper" / name for name in ("table.tex", "references.bib")]


def audit_files(settings: Settings) -> list[Path]:
    tasks = settings.study.tasks if settings.study.grouping else []
    names = ["audit.html", *(f"{table}.csv" for table in AUDIT_TABLES)]
    return [settings.results / "audits" / slug(task) / name for task in tasks for name in names]


def kept_model(cell: Cell, model: str, run: RunName) -> Path:
    """Within `models`. Default parts are left out, so the name stays as the study grows."""
    (task, subset, beta), (dataset, replicate, seed) = cell, run
    parts = {"subset": subset, "beta": beta, "replicate": replicate, "seed": seed}
    defaults = {"subset": "all", "beta": None, "replicate": 1, "seed": None}
    extras = [f"+{name}-{slug(part)}" for name, part in parts.items() if part != defaults[name]]
    return Path(slug(task), slug(model), slug(dataset) + "".join(extras))
