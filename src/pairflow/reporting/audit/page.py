"""Write an audit: its tables, and one self-contained page."""

from dataclasses import replace
from pathlib import Path

from pairflow.auditing.signs import IMBALANCE, LEAST_SHARED_ITEMS, LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.base.files import whole_files
from pairflow.data.votes import FEW_ANNOTATORS, LEAST_SHOWN
from pairflow.outputs.spreadsheets import as_csv
from pairflow.reporting.audit.figures import pictures
from pairflow.reporting.audit.findings import findings, signs_in_words
from pairflow.reporting.plotting import by_section, styled
from pairflow.reporting.privacy import small_groups, without_groups
from pairflow.reporting.rendering import render

PAGE = "audit.html"
TABLES = (
    "groups agreement trends differences signs rates characteristics variance overall shift "
    "annotators recruit margin margin_recruit fairness prediction_scores"
)
FILES = [*(f"{name}.csv" for name in TABLES.split()), PAGE]


def body(audit: Audit) -> str:
    """The page's content, which a study's report holds too."""
    audit = _for_others(audit)
    with styled():
        drawn = by_section(pictures(audit))
    return render(
        "audit_body",
        audit=audit,
        findings=findings(audit),
        signs=signs_in_words(audit),
        drawn=drawn,
        few=FEW_ANNOTATORS,
        imbalance=IMBALANCE,
        low_kappa=LOW_KAPPA,
        least_shared=LEAST_SHARED_ITEMS,
    )


def _for_others(audit: Audit) -> Audit:
    """The page is sent on, so it holds no id, and no result that could point at a person."""
    groups = audit.tables["groups"]
    small = small_groups(groups) | small_groups(audit.tables["rates"])
    is_small = groups.set_index(["variable", "level"]).index.isin(small)
    tables = {name: table for name, table in audit.tables.items() if name != "annotators"}
    for name in ("rates", "differences", "agreement"):
        tables[name] = without_groups(tables[name], small)
    if (fairness := tables.get("fairness")) is not None:  # fewer rated the predicted items
        tables["fairness"] = without_groups(fairness, small | small_groups(fairness))
    results = groups[["positive_rate", "low", "high", "own_items"]]
    tables["groups"] = groups.assign(**results[~is_small].reindex(groups.index))
    points = {key: of[of["annotators"] >= LEAST_SHOWN] for key, of in audit.points.items()}
    return replace(audit, tables=tables, points=points)


def write_audit(folder: Path, audit: Audit, content: str, title: str) -> None:
    """Remove an earlier audit's files, so that old and new cannot mix. Other files stay."""
    files = {f"{name}.csv": as_csv(table) for name, table in audit.tables.items()}
    files[PAGE] = render(
        "audit", title=title, body=content, warnings=audit.warnings, files=list(files)
    ).encode()
    whole_files(folder, files, replacing=FILES)
