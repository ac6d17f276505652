"""Write the figures, the audits, and one self-contained page that holds them."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from pairflow.base.files import read_json, remove_folder, replacing_folder, whole_file, whole_folder
from pairflow.base.prose import shown
from pairflow.base.slugs import slug
from pairflow.reporting.fonts import small_font
from pairflow.reporting.plotting import Drawing, save_drawings, styled
from pairflow.reporting.rendering import render
from pairflow.reporting.study.curves import curve_drawing
from pairflow.reporting.study.figures import (
    REAL,
    REFERENCES,
    Styles,
    comparison_drawing,
    label_distribution,
    score_drawings,
    stamp,
    styles_of,
)
from pairflow.reporting.study.findings import answer, at_largest_beta
from pairflow.reporting.study.group_figures import group_drawings
from pairflow.reporting.study.methods import citations, methods_paragraph
from pairflow.scoring.comparability import number_format
from pairflow.scoring.summary import TABLES
from pairflow.settings.study import About

# A metric, its name, and the references that it may be shown against, the best first.
HEADLINES = [
    ("bias", "Bias", REAL),
    ("acb", "ACB", REAL),
    ("total_variation", "Total variation", REAL),
    ("wasserstein", "Wasserstein", REAL),
    ("mcb", "MCB", list(REFERENCES)),
    ("f1", "F1", ["pool"]),
    ("macro_f1", "Macro F1", ["pool"]),
]
MOST_EMBEDDED_ROWS = 100_000


def report(
    output: Path,
    page: Path,
    figures: Path,
    summary: Path,
    audited: list[Path],
    about: About,
    threads: int,
) -> None:
    """`output` is only the completion marker. `audited` has a folder per task, or is empty."""
    audits = list(zip(about.study.tasks, audited, strict=bool(audited)))
    paths = {name: summary / f"{name}.parquet" for name in TABLES}
    tables = {name: pd.read_parquet(path) for name, path in paths.items() if path.exists()}
    records = [run | {"precision": number_format(run)} for run in read_json(summary / "runs.json")]
    runs = pd.DataFrame(records).astype({"beta": float})
    choice = {path.stem: pd.read_parquet(path) for path in summary.glob("choice.parquet")}
    study, weights = about.study, _weights(read_json(summary / "weights.json"))
    caveats = ["synthetic data"] if study.source.synthetic else []
    if about.planned_runs:
        caveats.append(f"partial: {len(runs)} of {about.planned_runs} runs")

    sections: dict[str, list[dict[str, Any]]] = {}
    with replacing_folder(output), whole_folder(figures) as pictures, styled(), small_font():
        original = pd.read_parquet(summary / "original.parquet")
        drawings = list(_drawings(tables, original, runs, styles_of(about.datasets)))
        for drawing in drawings if caveats else []:
            stamp(drawing.figure, "; ".join(caveats))
        save_drawings(drawings, pictures, threads)
        for drawing in drawings:
            png = (pictures / f"{drawing.name}.png").read_bytes()
            sections.setdefault(drawing.section, []).append(drawing.for_page(png))
        grouped = "fairness" in tables
        usual = [row for row in weights if not study.datasets[row["dataset"]].on]
        variables = list(dict.fromkeys(row["variable"] for row in usual))
        version = runs["versions"].iloc[0].get("pairflow", "")
        html = render(
            "report",
            title=f"Study: {about.name}" + "".join(f" ({caveat})" for caveat in caveats),
            study=study,
            caveats=caveats,
            answer=answer(tables | choice, study),
            choices=at_largest_beta(choice["choice"]).to_dict("records") if choice else [],
            warnings=read_json(summary / "warnings.json"),
            headlines=_headlines(tables["summary"], about.datasets),
            curves=sections.pop("Learning curves", []),
            sections=sections,
            audits={
                task: (folder / "body.html").read_text(encoding="utf-8") for task, folder in audits
            },
            weights=weights,
            models=_models(runs[~runs["is_shared"]]),
            checksums=read_json(summary / "checksums.json"),
            settings=_settings(about),
            tables={
                name: table for name, table in tables.items() if len(table) <= MOST_EMBEDDED_ROWS
            },
            too_large=[name for name, table in tables.items() if len(table) > MOST_EMBEDDED_ROWS],
            methods=methods_paragraph(study, about.recipes, variables, grouped),
            citations=citations(study, about.recipes, grouped, version),
        )
        _publish(audits, page.with_name("audits"))
        with whole_file(page) as scratch:
            scratch.write_text(html, encoding="utf-8")


def _drawings(
    tables: dict[str, pd.DataFrame],
    original: pd.DataFrame,
    runs: pd.DataFrame,
    styles: Styles,
) -> Iterator[Drawing]:
    for (task, subset), scores in tables["summary"].groupby(["task", "subset"], sort=False):
        selected = {
            name: table[(table["task"] == task) & (table["subset"] == subset)]
            for name, table in (tables | {"runs": runs}).items()
        }
        yield from score_drawings(selected["label_rates"], scores, styles)
        if selected["comparison"]["variance"].count():
            yield comparison_drawing(at_largest_beta(selected["comparison"]), styles)
        if len(selected.get("fairness", ())):
            yield from group_drawings(selected["fairness"], styles)
        trained = selected["runs"][~selected["runs"]["is_shared"]]
        if len(neural := trained[trained["curve"].map(bool)]):
            yield curve_drawing(at_largest_beta(neural), styles)
    if len(original):
        yield label_distribution(original)


def _publish(audits: list[tuple[str, Path]], folder: Path) -> None:
    if not audits:
        remove_folder(folder)
        return
    with whole_folder(folder) as scratch:
        for task, audited in audits:
            shutil.copytree(audited / "audit", scratch / slug(task))


def _headlines(scores: pd.DataFrame, datasets: list[str]) -> dict[str, Any]:
    """The main scores at the largest β of each task, subset and model."""
    known, columns = set(scores["reference"]), {}
    for metric, name, references in HEADLINES:
        if metric in set(scores["metric"]):
            reference = next(candidate for candidate in references if candidate in known)
            columns[metric, reference] = f"{name} against {reference}"
    rows = []
    for _, group in scores[scores["group"] == "all"].groupby(
        ["task", "subset", "model"], sort=False
    ):
        last = at_largest_beta(group)
        for place, dataset in enumerate(name for name in datasets if name in set(last["dataset"])):
            dataset_scores = last[last["dataset"] == dataset].set_index(["metric", "reference"])
            values = dataset_scores.reindex(list(columns))[["mean", "sd"]].itertuples(index=False)
            texts = dict(
                zip(columns.values(), (_mean_and_sd(*pair) for pair in values), strict=True)
            )
            rows.append(dataset_scores.iloc[0].to_dict() | texts | {"first": place == 0})
    return {"rows": rows, "columns": [(name, name, "s") for name in columns.values()]}


def _mean_and_sd(mean: float, sd: float) -> str:
    return shown(mean) + ("" if pd.isna(sd) else f" ± {sd:.3f}")


def _weights(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not rows:
        return []
    table = pd.DataFrame([row | level for row in rows for level in row["shares"]])
    table = table.groupby(["dataset", "variable", "level"], sort=False).mean(numeric_only=True)
    table = table.reset_index()
    return list(table.assign(first=~table["dataset"].duplicated()).to_dict("records"))


def _models(runs: pd.DataFrame) -> list[dict[str, Any]]:
    packages = [", ".join(map(" ".join, versions.items())) for versions in runs["versions"]]
    keys = ["model", "revision", "device", "precision", "processor", "packages"]
    seconds = (
        runs.fillna({"revision": ""}).assign(packages=packages).groupby(keys, sort=False)["seconds"]
    )
    return list(seconds.agg(runs="size", each="mean", total="sum").reset_index().to_dict("records"))


def _settings(about: About) -> str:
    recipes = {name: recipe.model_dump(mode="json") for name, recipe in about.recipes.items()}
    content = about.study.model_dump(mode="json", exclude_defaults=True) | {"recipes": recipes}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
