"""Write the figures, the audits, the files for a paper, and one page that holds them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from pairflow.base.files import read_json, whole_folder
from pairflow.base.slugs import slug
from pairflow.base.version import version
from pairflow.reporting.fonts import small_font
from pairflow.reporting.plotting import Drawing, by_section, save_drawings, styled
from pairflow.reporting.privacy import without_small_groups
from pairflow.reporting.rendering import render
from pairflow.reporting.study.citations import citations
from pairflow.reporting.study.curves import curve_drawing
from pairflow.reporting.study.figures import (
    Styles,
    comparison_drawing,
    label_distribution,
    score_drawings,
    styles_of,
)
from pairflow.reporting.study.findings import answer, at_largest_beta
from pairflow.reporting.study.group_figures import group_drawings
from pairflow.reporting.study.headlines import as_latex, headlines
from pairflow.reporting.study.methods import methods_paragraph, what_intervals_hold
from pairflow.reporting.study.sweeps import (
    CHOSEN,
    in_short,
    named_by_sweep,
    of_the_best,
    sweep_sections,
)
from pairflow.scoring.comparability import number_format
from pairflow.scoring.summary import INTERVAL_KEYS, TABLES
from pairflow.settings.study import About
from pairflow.store.publishing import PUBLIC, copy_written

MOST_EMBEDDED_ROWS = 100_000


def report(output: Path, summary: Path, audited: list[Path], about: About, threads: int) -> None:
    """`audited` has a folder per task, or is empty."""
    audits = list(zip(about.study.tasks, audited, strict=bool(audited)))
    paths = {name: summary / f"{name}.parquet" for name in TABLES}
    tables = {name: pd.read_parquet(path) for name, path in paths.items() if path.exists()}
    tables = without_small_groups(tables)
    records = [run | {"precision": number_format(run)} for run in read_json(summary / "runs.json")]
    runs = pd.DataFrame(records).astype({"beta": float})
    choice = {path.stem: pd.read_parquet(path) for path in summary.glob("choice.parquet")}
    study, weights = about.study, _weights(read_json(summary / "weights.json"))
    caveats = ["synthetic data"] if study.source.synthetic else []
    if about.planned_runs:
        caveats.append(f"partial: {len(runs)} of {about.planned_runs} runs")
    sweeps, compared = about.sweeps, tables.get("sweep")
    shown = tables | choice | {"runs": runs}
    if compared is not None:
        shown = {name: of_the_best(table, compared, sweeps) for name, table in shown.items()}

    with whole_folder(output) as written, styled(), small_font():
        public = written / PUBLIC
        (pictures := public / "figures").mkdir(parents=True)
        original = pd.read_parquet(summary / "original.parquet")
        drawn = {name: named_by_sweep(table, sweeps) for name, table in shown.items()}
        drawings = list(_drawings(drawn, original, styles_of(about.datasets)))
        swept = [] if compared is None else list(sweep_sections(compared, sweeps))
        drawings += [part["drawing"] for part in swept]
        save_drawings(drawings, pictures, threads, "; ".join(caveats))
        sections = by_section(drawings, lambda one: (pictures / f"{one.name}.png").read_bytes())
        grouped = "fairness" in tables
        usual = [row for row in weights if not study.datasets[row["dataset"]].on]
        variables = list(dict.fromkeys(row["variable"] for row in usual))
        main_tables = headlines(shown["intervals"])
        cited = citations(study, about.recipes, grouped, version())
        notes = [what_intervals_hold(study, about.recipes), *[CHOSEN] * bool(swept)]
        notes += [f"[{text}]" for text in caveats]
        paper = {
            "table.tex": as_latex(main_tables, notes).encode(),
            "references.bib": "\n".join(cited.values()).encode(),
        }
        html = render(
            "report",
            title=f"Study: {about.name}" + "".join(f" ({caveat})" for caveat in caveats),
            study=study,
            caveats=caveats,
            answer=[*answer(shown, study), *in_short(swept), notes[0]],
            choices=at_largest_beta(shown["choice"]).to_dict("records") if choice else [],
            warnings=read_json(summary / "warnings.json"),
            headlines=main_tables,
            curves=sections.pop("Learning curves", []),
            sweeps=list(zip(swept, sections.pop("Sweeps", []), strict=True)),
            sections=sections,
            audits={
                task: (folder / "body.html").read_text(encoding="utf-8") for task, folder in audits
            },
            weights=weights,
            version=version(),
            models=_models(named_by_sweep(runs[~runs["is_shared"]], sweeps)),
            checksums=read_json(summary / "checksums.json"),
            settings=_settings(about),
            tables={
                name: table for name, table in tables.items() if len(table) <= MOST_EMBEDDED_ROWS
            },
            too_large=[name for name, table in tables.items() if len(table) > MOST_EMBEDDED_ROWS],
            methods=methods_paragraph(study, about.recipes, variables, grouped, sweeps),
            citations=list(cited),
            paper=paper,
        )
        (public / "report.html").write_text(html, encoding="utf-8")
        (public / "paper").mkdir()
        for name, content in paper.items():
            (public / "paper" / name).write_bytes(content)
        for task, folder in audits:
            copy_written(folder, "audit", public / "audits" / slug(task))


def _drawings(
    tables: dict[str, pd.DataFrame], original: pd.DataFrame, styles: Styles
) -> Iterator[Drawing]:
    for (task, subset), scores in tables["summary"].groupby(["task", "subset"], sort=False):
        selected = {
            name: table[(table["task"] == task) & (table["subset"] == subset)]
            for name, table in tables.items()
        }
        bars = selected["intervals"][selected["intervals"]["baseline"] == ""]
        keys = [key for key in INTERVAL_KEYS if key != "baseline"]
        scores = scores[scores["group"] == "all"].merge(bars, "left", keys)
        yield from score_drawings(selected["label_rates"], scores, styles)
        if selected["comparison"]["variance"].count():
            yield comparison_drawing(
                at_largest_beta(selected["comparison"]), at_largest_beta(bars), styles
            )
        if len(selected.get("fairness", ())):
            yield from group_drawings(selected["fairness"], styles)
        trained = selected["runs"][~selected["runs"]["is_shared"]]
        if len(neural := trained[trained["curve"].map(bool)]):
            yield curve_drawing(at_largest_beta(neural), styles)
    if len(original):
        yield label_distribution(original)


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
