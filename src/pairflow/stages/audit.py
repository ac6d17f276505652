"""The audit as a stage of a study."""

from pathlib import Path

from pairflow.auditing.tables import audit_of
from pairflow.base.files import read_json, whole_folder
from pairflow.data.crowd import load_crowd
from pairflow.reporting.audit.page import body, write_audit
from pairflow.settings.options import Grouping, Weighting


def audit(
    output: Path, ingested: Path, title: str, grouping: Grouping, weighting: Weighting
) -> None:
    found = audit_of(load_crowd(ingested), grouping, weighting)
    content = body(found)  # for the report, which lists all warnings itself
    found.warnings = read_json(ingested / "record.json")["warnings"]
    with whole_folder(output) as folder:
        write_audit(folder / "audit", found, content, title)
        (folder / "body.html").write_text(content, encoding="utf-8")
