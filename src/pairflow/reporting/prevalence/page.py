"""Write what `prevalence` found: its tables, and one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pairflow.base.files import whole_files
from pairflow.outputs.spreadsheets import as_csv
from pairflow.reporting.answers import WHOM
from pairflow.reporting.first_screen import MOST_ROWS, FirstScreen, Row, dot_plot
from pairflow.reporting.plotting import Drawing, embedded, styled
from pairflow.reporting.prevalence import answer as words
from pairflow.reporting.rendering import render
from pairflow.scoring.prevalence.tables import Prevalence

FILES = ["prevalence.csv", "by_judge.csv", "prevalence.html"]


def write_prevalence(
    folder: Path, found: Prevalence, facts: dict[str, str], warnings: Sequence[str]
) -> None:
    with styled():
        picture = embedded(lead_picture(found))
    table = found.tables["prevalence"]
    table = table[table["class"] == "1"] if found.classes.binary else table
    page = render(
        "prevalence",
        title=f"Prevalence: how would {WHOM[found.reference]} label this corpus?",
        screen=FirstScreen(facts, words.answer(found), picture, warnings),
        found=found,
        whom=WHOM,
        details=words.details(found),
        rates=table.assign(estimator=table["estimator"].map(_estimators(found))),
    )
    files = {f"{name}.csv": as_csv(table) for name, table in found.tables.items()}
    whole_files(folder, files | {"prevalence.html": page.encode()}, replacing=FILES)


def _estimators(found: Prevalence) -> dict[str, str]:
    if len(found.judges) > 1:
        return {"both": "People and judges", "people": "People alone", "judge": "The judges' mean"}
    return {"both": "People and judge", "people": "People alone", "judge": "The judge alone"}


def lead_picture(found: Prevalence) -> Drawing:
    """The three estimators. With more than two classes, the answer for each of the most common."""
    caption = "Lines are 95% intervals, which allow for the choice of items"
    caption += "." if np.isnan(found.of_annotators) else " and of annotators."
    if found.classes.binary:
        label = "Share of the corpus that is labelled positive"
        rows = [
            Row(name, **found.of(estimator).loc["1"], is_stressed=estimator == "both")
            for estimator, name in _estimators(found).items()
        ]
        if (raw := words.raw_share(found)) is not None:
            rows.append(Row("The sample, without weights", raw))
    else:
        label, both = "Share of the corpus that gets each label", found.of("both")
        shown = both[both.index.isin(both.nlargest(MOST_ROWS, "value").index)]
        rows = [Row(str(name), **row, is_stressed=True) for name, row in shown.iterrows()]
        caption += f" The {MOST_ROWS} most common classes are shown." * (len(both) > MOST_ROWS)
    return Drawing("answer", "", caption, dot_plot(rows, label, words.percent, None))
