"""Write an audit: its tables, and one self-contained page."""

from pathlib import Path
from typing import Any

from pairflow.auditing.findings import findings
from pairflow.auditing.pictures import pictures
from pairflow.auditing.signs import IMBALANCE, LEAST_SHARED_ITEMS, LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.drawing import styled
from pairflow.files import whole_files
from pairflow.pages import render
from pairflow.sheets import as_csv
from pairflow.votes import FEW_ANNOTATORS

PAGE = "audit.html"
TABLES = "groups agreement trends differences signs rates overall shift recruit fairness"
FILES = [*(f"{name}.csv" for name in TABLES.split()), PAGE]


def body(audit: Audit) -> str:
    """The page's content, which a study's report holds too."""
    drawn: dict[str, list[dict[str, Any]]] = {}
    with styled():
        for drawing in pictures(audit):
            drawn.setdefault(drawing.section, []).append(drawing.for_page(drawing.png()))
    limits = {
        "few": FEW_ANNOTATORS,
        "imbalance": IMBALANCE,
        "kappa": LOW_KAPPA,
        "shared": LEAST_SHARED_ITEMS,
    }
    return render("audit_body", audit=audit, findings=findings(audit), drawn=drawn, limits=limits)


def write_audit(folder: Path, audit: Audit, content: str, title: str) -> None:
    """An earlier audit's files go, so that none can pass for part of this one. Others stay."""
    files = {f"{name}.csv": as_csv(table) for name, table in audit.tables.items()}
    files[PAGE] = render("audit", title=title, body=content, warnings=audit.warnings).encode()
    whole_files(folder, files, replacing=FILES if (folder / PAGE).exists() else [])
