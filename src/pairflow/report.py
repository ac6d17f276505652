"""Write the figures, and one self-contained page that holds them."""

import base64
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from pairflow.figures import STYLE, drawings, stamp
from pairflow.files import read_json, replacing_folder, whole_file, whole_folder

HEADLINES = [("bias", "population"), ("acb", "population"), ("mcb", "original"), ("f1", "pool")]
HEADLINES_WITHOUT_POPULATION = [("bias", "pool"), ("acb", "pool"), ("f1", "pool")]


def report(output: Path, summary: Path, about: dict[str, Any], folder: Path) -> None:
    """`output` only marks that `folder` holds the report of `summary`."""
    original, rates, scores = (
        pd.read_parquet(summary / f"{name}.parquet")
        for name in ("original", "label_rates", "summary")
    )
    runs = read_json(summary / "runs.json")
    caveats = ["synthetic data"] if about["synthetic"] else []
    if "planned_runs" in about:
        caveats.append(f"partial: {len(runs)} of {about['planned_runs']} runs")

    references = set(scores["reference"])
    shown = HEADLINES if "population" in references else HEADLINES_WITHOUT_POPULATION
    shown = [(metric, reference) for metric, reference in shown if reference in references]
    sections: dict[str, list[dict[str, str]]] = {}
    with (
        replacing_folder(output),
        whole_folder(folder / "figures") as figures,
        matplotlib.rc_context(STYLE),
    ):
        for drawing in drawings(original, rates, scores, about["datasets"]):
            if caveats:
                stamp(drawing.figure, "; ".join(caveats))
            picture = figures / f"{drawing.name}.png"
            drawing.figure.savefig(picture, dpi=150)
            drawing.figure.set_layout_engine("none")  # laid out once is enough
            drawing.figure.savefig(figures / f"{drawing.name}.pdf", metadata={"CreationDate": None})
            png = base64.b64encode(picture.read_bytes()).decode()
            entry = {"name": drawing.name, "caption": drawing.caption, "png": png}
            sections.setdefault(drawing.section, []).append(entry)

        templates = Environment(
            loader=PackageLoader("pairflow", ""), autoescape=True, undefined=StrictUndefined
        )
        page = templates.get_template("report.html.jinja").render(
            about=about,
            caveats=caveats,
            warnings=read_json(summary / "warnings.json"),
            shown=shown,
            headlines=_headlines(scores, about["datasets"], shown),
            sections=sections,
            weights=_weights(read_json(summary / "weights.json")),
            models=_models(runs),
        )
        with whole_file(folder / "report.html") as scratch:
            scratch.write_text(page, encoding="utf-8")


def _headlines(
    scores: pd.DataFrame, datasets: list[str], shown: list[tuple[str, str]]
) -> list[dict[str, Any]]:
    """The main scores at the largest β of each task, subset and model."""
    rows = []
    for _, group in scores.groupby(["task", "subset", "model"], sort=False):
        last = group[~(group["beta"] < group["beta"].max())]  # all, where there is no β
        for dataset in (name for name in datasets if name in set(last["dataset"])):
            own = last[last["dataset"] == dataset].set_index(["metric", "reference"])
            values = [_mean_and_sd(*own.loc[[key], ["mean", "sd"]].iloc[0]) for key in shown]
            rows.append(own.iloc[0].to_dict() | {"scores": values})
    return rows


def _mean_and_sd(mean: float, sd: float) -> str:
    if pd.isna(mean):
        return "undefined"
    return f"{mean:.3f}" + ("" if pd.isna(sd) else f" ± {sd:.3f}")


def _weights(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not rows:
        return []
    table = pd.DataFrame([row | level for row in rows for level in row["shares"]])
    table = table.groupby(["dataset", "variable", "level"], sort=False).mean(numeric_only=True)
    return list(table.reset_index().to_dict("records"))


def _models(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    table = pd.DataFrame(runs).fillna({"revision": ""})
    table["packages"] = [", ".join(map(" ".join, run["versions"].items())) for run in runs]
    keys = ["model", "revision", "device", "packages"]
    counts = table.groupby(keys, sort=False).size().rename("runs").reset_index()
    return list(counts.to_dict("records"))
