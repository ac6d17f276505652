"""The audit as a stage of a study."""

from pathlib import Path

from pairflow.auditing.tables import audit_of
from pairflow.base.files import read_json, whole_folder
from pairflow.data.crowd import load_crowd
from pairflow.reporting.asked import Asked
from pairflow.reporting.audit.page import write_audit
from pairflow.reporting.first_screen import facts_of
from pairflow.settings.options import Grouping, Weighting


def audit(
    output: Path, ingested: Path, title: str, asked: Asked, grouping: Grouping, weighting: Weighting
) -> None:
    found = audit_of(crowd := load_crowd(ingested), grouping, weighting)
    found.warnings = read_json(ingested / "record.json")["warnings"]
    facts = facts_of(asked, crowd.classes, list(crowd.pool.targets))
    with whole_folder(output) as folder:
        section = write_audit(folder / "audit", found, title, facts)
        (folder / "body.html").write_text(section, encoding="utf-8")
