"""Write what `score` found: its tables, and one self-contained page."""

from dataclasses import replace
from pathlib import Path

from pairflow.base.files import whole_files
from pairflow.base.prose import with_interval
from pairflow.data.votes import LEAST_SHOWN
from pairflow.outputs.spreadsheets import as_csv
from pairflow.reporting.latex import latex_table
from pairflow.reporting.plotting import by_section, styled
from pairflow.reporting.rendering import render
from pairflow.reporting.score import figures
from pairflow.reporting.score.findings import findings
from pairflow.scoring.scorecard import Scorecard

TABLES = ["scores", "differences", "calibration", "recalibration", "items"]
FILES = [*(f"{name}.csv" for name in TABLES), "scores.tex", "score.html"]
SHOWN = {
    "brier": "Brier",
    "bias": "Bias",
    "mean_bias": "Bias of the mean",
    "total_variation": "Total variation",
    "accuracy": "Accuracy",
    "f1": "F1",
    "macro_f1": "Macro F1",
}


def write_scorecard(folder: Path, card: Scorecard, warnings: list[str]) -> None:
    tables, card = card.tables, _for_others(card)
    metrics = {key: name for key, name in SHOWN.items() if key in set(card.scores["metric"])}
    by_reference = {
        reference: _rows(card, reference, metrics) for reference in (card.reference, "pool")
    }
    with styled():
        drawings = [figures.overview(card), figures.calibration(card), *figures.by_group(card)]
        drawn = by_section(drawings)
    best, *others = card.overall(card.reference, "brier").index
    gaps = [
        {"Model": name}
        | {
            f"Against the {reference}": with_interval(*card.gap(name, best, reference), "+.3f")
            for reference in by_reference
        }
        for name in others
    ]
    page = render(
        "score",
        title=f"Models against the {card.reference}",
        card=card,
        findings=findings(card),
        warnings=warnings,
        by_reference=by_reference,
        best=best,
        gaps=gaps,
        drawn=drawn,
    )
    caption = (
        f"Scores against the {card.reference}, with 95% intervals that allow for the items and "
        "the annotators."
    )
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()}
    files["scores.tex"] = latex_table({"": by_reference[card.reference]}, caption).encode()
    whole_files(folder, files | {"score.html": page.encode()}, replacing=FILES)


def _for_others(card: Scorecard) -> Scorecard:
    """The page is sent on, so it holds no result that could point at a person."""
    return replace(card, scores=card.scores[~(card.scores["annotators"] < LEAST_SHOWN)])


def _rows(card: Scorecard, reference: str, metrics: dict[str, str]) -> list[dict[str, str]]:
    tables = {name: card.overall(reference, key) for key, name in metrics.items()}
    return [
        {"Model": model}
        | {
            name: with_interval(*table.loc[model, ["value", "low", "high"]])
            for name, table in tables.items()
        }
        for model in card.overall(reference, "brier").index
    ]
