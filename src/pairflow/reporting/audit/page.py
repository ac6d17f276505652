"""Write an audit: its tables, and one self-contained page."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.auditing.characteristics import ALPHA
from pairflow.auditing.signs import IMBALANCE, LEAST_SHARED_ITEMS, LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.base.files import whole_files
from pairflow.data.votes import FEW_ANNOTATORS, LEAST_SHOWN
from pairflow.outputs.spreadsheets import as_csv
from pairflow.reporting.audit.advice import answer
from pairflow.reporting.audit.figures import lead_picture, pictures
from pairflow.reporting.audit.findings import details
from pairflow.reporting.audit.margin import forecasts
from pairflow.reporting.audit.rates import is_on_a_scale, level_form, overall
from pairflow.reporting.audit.signs import signs_beside_the_test, signs_in_words
from pairflow.reporting.first_screen import FirstScreen
from pairflow.reporting.metrics import METRICS
from pairflow.reporting.plotting import by_section, embedded, styled
from pairflow.reporting.privacy import small_groups, without_groups
from pairflow.reporting.rendering import render

PAGE, TITLE = "audit.html", "Audit: do these annotators' labels need adjusting?"
TABLES = (
    "groups agreement trends differences signs rates characteristics variance overall shift "
    "annotators recruit margin margin_recruit fairness prediction_scores"
)
FILES = [*(f"{name}.csv" for name in TABLES.split()), PAGE]
AGREEMENT = {
    "alpha_nominal": "Krippendorff's α, taking the labels as unordered",
    "alpha_ordinal": "Krippendorff's α, taking the labels as ordered",
    "alpha_interval": "Krippendorff's α, taking the labels as numbers",
    "alpha_binary": "Krippendorff's α, on positive or not",
    "fleiss_kappa": "Fleiss' κ",
}


def write_audit(folder: Path, audit: Audit, title: str, facts: dict[str, str]) -> str:
    """Also return the page's content as a section for a study's report.

    An earlier audit's files are removed, so that old and new cannot mix. Other files stay.
    """
    content = _content(_for_others(audit), facts)
    files = {f"{name}.csv": as_csv(table) for name, table in audit.tables.items()}
    files[PAGE] = render("audit", title=title, files=list(files), **content).encode()
    whole_files(folder, files, replacing=FILES)
    screen = replace(content["screen"], warnings=())  # the report lists all warnings itself
    return render("audit_section", **content | {"screen": screen})


def _content(audit: Audit, facts: dict[str, str]) -> dict[str, Any]:
    with styled():
        picture, drawn = embedded(lead_picture(audit)), by_section(pictures(audit))
    agreement = audit.tables["agreement"].query("variable == ''")
    return {
        "screen": FirstScreen(facts, answer(audit), picture, audit.warnings),
        "audit": audit,
        "details": details(audit),
        "drawn": drawn,
        "overall": overall(audit),
        "characteristics": _characteristics(audit),
        "agreement": agreement.replace({"statistic": AGREEMENT}),
        "plans": forecasts(audit),
        "signs": signs_beside_the_test(audit),
        "signs_in_words": signs_in_words(audit),
        "level_form": level_form(audit),
        "gap_form": ".2f" if is_on_a_scale(audit) else "points",
        "metrics": METRICS,
        "alpha": ALPHA,
        "few": FEW_ANNOTATORS,
        "imbalance": IMBALANCE,
        "low_kappa": LOW_KAPPA,
        "least_shared": LEAST_SHARED_ITEMS,
    }


def _characteristics(audit: Audit) -> pd.DataFrame:
    """A shift gets no interval if too few annotators represent one of its levels."""
    table = audit.tables["characteristics"]
    thin = [any(level.startswith(f"{name} ") for level in audit.thin) for name in table["variable"]]
    return table.assign(**table[["low", "high"]].mask(pd.Series(thin, table.index, bool), axis=0))


def _for_others(audit: Audit) -> Audit:
    """The page may be shared, so leave out ids, and results that could identify someone."""
    groups = audit.tables["groups"]
    small = small_groups(groups) | small_groups(audit.tables["rates"])
    is_small = groups.set_index(["variable", "level"]).index.isin(small)
    tables = {name: table for name, table in audit.tables.items() if name != "annotators"}
    for name in ("rates", "differences", "agreement"):
        tables[name] = without_groups(tables[name], small)
    if (fairness := tables.get("fairness")) is not None:
        # A group can be smaller on the predicted items than on all of them.
        tables["fairness"] = without_groups(fairness, small | small_groups(fairness))
    results = groups[["positive_rate", "low", "high", "own_items"]]
    tables["groups"] = groups.assign(**results[~is_small].reindex(groups.index))
    points = {key: of[of["annotators"] >= LEAST_SHOWN] for key, of in audit.points.items()}
    return replace(audit, tables=tables, points=points)
