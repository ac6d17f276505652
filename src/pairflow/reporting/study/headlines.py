"""A study's main table, for its page and for a paper."""

from collections.abc import Sequence

import pandas as pd

from pairflow.base.prose import listed, with_interval
from pairflow.reporting.latex import latex_table
from pairflow.reporting.study.figures import REAL, REFERENCES
from pairflow.reporting.study.findings import at_largest_beta

# A metric, its name, and the references that it may be shown against, the best first.
HEADLINES = [
    ("bias", "Bias", REAL),
    ("brier", "Brier", REAL),
    ("acb", "ACB", REAL),
    ("total_variation", "Total variation", REAL),
    ("wasserstein", "Wasserstein", REAL),
    ("mcb", "MCB", list(REFERENCES)),
    ("f1", "F1", ["pool"]),
    ("macro_f1", "Macro F1", ["pool"]),
]
NAMES = ["Model", "Dataset"]

Headlines = dict[str, list[dict[str, str]]]  # the rows of each table, by its caption


def headlines(intervals: pd.DataFrame) -> Headlines:
    """For each task and subset: the main scores at the largest β, with their intervals."""
    scores = at_largest_beta(intervals[intervals["baseline"] == ""])
    tables = {}
    for (task, subset), table in scores.groupby(["task", "subset"], sort=False):
        known = set(table["reference"])
        columns = {
            name: (metric, next(reference for reference in references if reference in known))
            for metric, name, references in HEADLINES
            if metric in set(table["metric"])
        }
        rows = []
        for names, block in table.groupby(["model", "dataset"], sort=False):
            values = block.set_index(["metric", "reference"])[["value", "low", "high"]]
            values = values.reindex(list(columns.values())).itertuples(index=False)
            cells = [*names, *(with_interval(*ends) for ends in values)]
            rows.append(dict(zip([*NAMES, *columns], cells, strict=True)))
        beta = table["beta"].iloc[0]
        where = f"{task}, {subset} items" + ("" if pd.isna(beta) else f", β = {beta:g}")
        tables[f"{where}: {_references(columns)}."] = rows
    return tables


def _references(columns: dict[str, tuple[str, str]]) -> str:
    by_reference: dict[str, list[str]] = {}
    for name, (_, reference) in columns.items():
        by_reference.setdefault(REFERENCES[reference], []).append(name)
    return "; ".join(f"{listed(names, 8)} against {what}" for what, names in by_reference.items())


def as_latex(tables: Headlines, notes: Sequence[str]) -> str:
    parts = []
    for caption, rows in tables.items():
        by_model: dict[str, list[dict[str, str]]] = {}
        for row in map(dict, rows):
            by_model.setdefault(row.pop("Model"), []).append(row)
        parts.append(latex_table(by_model, " ".join([caption, *notes])))
    return "\n".join(parts)
