"""Write what `score` found: its tables, and one self-contained page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.base.files import whole_files
from pairflow.base.prose import with_interval
from pairflow.data.votes import LEAST_SHOWN
from pairflow.outputs.spreadsheets import as_csv
from pairflow.reporting.answers import WHOM
from pairflow.reporting.first_screen import FirstScreen
from pairflow.reporting.latex import latex_table
from pairflow.reporting.metrics import ABOUT_THE_RATE, METRICS, best_of, score_cells
from pairflow.reporting.plotting import by_section, embedded, styled
from pairflow.reporting.rendering import render
from pairflow.reporting.score import figures, thresholds
from pairflow.reporting.score.answer import answer, left_out, ranking
from pairflow.reporting.score.findings import details
from pairflow.scoring.intervals import AREAS
from pairflow.scoring.scorecard import Scorecard

TABLES = ["scores", "differences", "calibration", "recalibration", "thresholds", "items"]
FILES = [*(f"{name}.csv" for name in TABLES), "scores.tex", "score.html"]
SHOWN = ["brier", "bias", "mean_bias", "total_variation", "accuracy", "f1", "macro_f1"]
LEWIDI = ["manhattan", "wasserstein", "error_rate", "normalised_absolute_distance"]


def write_scorecard(
    folder: Path, card: Scorecard, facts: dict[str, str], warnings: Sequence[str]
) -> None:
    tables, card = card.tables, _for_others(card)
    present = set(card.scores["metric"])
    metrics, areas, lewidi = ([k for k in keys if k in present] for keys in (SHOWN, AREAS, LEWIDI))
    references = list(dict.fromkeys([card.reference, "pool"]))
    with styled():
        picture = embedded(figures.lead_picture(card))
        drawings = [figures.overview(card), figures.calibration(card), *figures.by_group(card)]
        drawn = by_section([*drawings, *thresholds.picture(card)])
    best = ranking(card, card.reference)[0]
    page = render(
        "score",
        title=f"Scores: how well do the models agree with {WHOM[card.reference]}?",
        screen=FirstScreen(facts, answer(card), picture, warnings),
        card=card,
        details=details(card),
        whom=WHOM,
        scores={reference: _scores(card, reference, metrics) for reference in references},
        terms=[METRICS[key] for key in metrics],
        lewidi={reference: _scores(card, reference, lewidi) for reference in references},
        lewidi_terms=[METRICS[key] for key in lewidi],
        areas={reference: _scores(card, reference, areas) for reference in references},
        area_terms=[METRICS[key] for key in areas],
        thresholds=thresholds.rows(card),
        on_other_items=len(left_out(card)),
        best=best,
        gaps=_gaps(card, best, references),
        drawn=drawn,
    )
    caption = (
        f"Scores against the {card.reference}, with 95% intervals that allow for the items and "
        "the annotators."
    )
    if any(model.threshold is not None for model in card.with_scores.values()):
        caption = " ".join([caption, *thresholds.calls(card)]).replace("`", "")
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()}
    files["scores.tex"] = latex_table({"": _for_a_paper(card, metrics)}, caption).encode()
    whole_files(folder, files | {"score.html": page.encode()}, replacing=FILES)


def _for_others(card: Scorecard) -> Scorecard:
    """The page may be shared, so leave out results that could identify someone."""
    return replace(card, scores=card.scores[~(card.scores["annotators"] < LEAST_SHOWN)])


def _scores(card: Scorecard, reference: str, metrics: list[str]) -> dict[str, Any]:
    models = card.overall(reference, "brier").index
    columns = {
        METRICS[key].name: score_cells(
            card.overall(reference, key).loc[models], _best(card, reference, key)
        )
        for key in metrics
    }
    return {"names": [("", model) for model in models], "columns": columns}


def _best(card: Scorecard, reference: str, metric: str) -> set[str]:
    values = card.overall(reference, metric)["value"]
    values = values.drop([card.constant] * (metric in ABOUT_THE_RATE))
    if left_out(card).empty:
        return best_of(values.to_dict(), metric)
    # Scores on different items cannot be compared, so use each pair's shared items. There the
    # difference of two biases does not show which is nearer to zero, but that of `mcb` does.
    metric = "mcb" if metric == "bias" else metric
    gaps = card.differences.query("reference == @reference and metric == @metric")
    gaps = gaps[gaps["model"].isin(values.index) & gaps["baseline"].isin(values.index)]
    if METRICS[metric].loss is abs or gaps["value"].isna().any():
        return set()
    losses = gaps["value"].map(METRICS[metric].loss)
    beaten = {*gaps["model"][losses > 0], *gaps["baseline"][losses < 0]}
    return set(values.index) - beaten if beaten else set()


def _gaps(card: Scorecard, best: str, references: list[str]) -> dict[str, Any]:
    others = card.overall(card.reference, "brier").index.drop(best)
    columns = {
        f"Against {WHOM[reference]}": score_cells(
            pd.DataFrame(
                [card.gap(name, best, reference) for name in others],
                columns=["value", "low", "high"],
            ),
            form="+.3f",
        )
        for reference in references
    }
    return {"names": [("", name) for name in others], "columns": columns}


def _for_a_paper(card: Scorecard, metrics: list[str]) -> list[dict[str, str]]:
    tables = {METRICS[key].name: card.overall(card.reference, key) for key in metrics}
    return [
        {"Model": model}
        | {
            name: with_interval(*table.loc[model, ["value", "low", "high"]])
            for name, table in tables.items()
        }
        for model in card.overall(card.reference, "brier").index
    ]
