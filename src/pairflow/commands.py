"""What each command does, and what it prints."""

import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.aligning import align
from pairflow.diagnostics import TOP_ANNOTATORS
from pairflow.errors import InputError
from pairflow.files import whole_file
from pairflow.first_study import first_study
from pairflow.notes import Notes
from pairflow.writing import repeated, require_writable, write_pieces

STUDY_FILE = Path("study.yaml")


def adjust(files: list[Path], population: str, out: Path, **options: Any) -> None:
    tables = [value for value in options.values() if isinstance(value, Path)]
    require_writable(out, [*files, Path(population), *tables])
    aligned = align(files, population, **options)
    write_pieces(out, repeated(aligned.rows, aligned.copies), aligned.rows)
    figures = aligned.diagnostics
    shares = pd.DataFrame(figures["shares"]).rename(
        columns=lambda name: name.removesuffix("_share")
    )
    _say(
        *figures["remarks"],
        "",
        *shares.to_string(index=False, float_format="{:.1%}".format, max_colwidth=40).split("\n"),
        "",
        "Weights run from {smallest_weight:.3g} to {largest_weight:.3g}.".format(**figures),
        "Effective annotators: {effective_annotators:,.1f} of {annotators:,}.".format(**figures),
        "Effective annotations: {effective_annotations:,.0f} of {annotations:,}, "
        "a design effect of {design_effect:.2f}.".format(**figures),
        f"The top {TOP_ANNOTATORS} annotators weigh {figures['top_annotators_share']:.1%}.",
        *(f"Warning: {warning}" for warning in figures["warnings"]),
        f"Wrote {aligned.copies.sum():,} rows to {out}.",
    )


def audit(files: list[Path], out: Path, **options: Any) -> None:
    from pairflow.auditing.findings import findings
    from pairflow.auditing.interface import examine

    found = examine(files, out=out, notes=(notes := Notes()), **options)
    _say(
        *_lines(notes),
        "",
        *findings(found),
        "",
        f"Wrote {out / 'audit.html'}, and {len(found.tables)} tables beside it.",
    )


def init(files: list[Path], **options: Any) -> None:
    if STUDY_FILE.exists():
        raise InputError(f"{STUDY_FILE} exists already. Rename it, or use another folder.")
    text, notes = first_study(files, **options)
    with whole_file(STUDY_FILE) as scratch:
        scratch.write_text(text, encoding="utf-8")
    _say(
        *_lines(notes),
        f"Wrote {STUDY_FILE}. Run it with: pairflow run {STUDY_FILE}",
    )


def predict(
    model: Path,
    file: Path,
    out: Path,
    text: str | None,
    population: str | None,
    recode: Path | None,
) -> None:
    from pairflow.predicting import predict_file

    require_writable(out, [Path(own) for own in (file, population, recode) if own])
    rows = predict_file(model, file, out, text, population, recode, notes := Notes())
    _say(*_lines(notes), f"Wrote {rows:,} rows to {out}.")


def _lines(notes: Notes) -> list[str]:
    return list(dict.fromkeys([*notes.remarks, *(f"Warning: {text}" for text in notes.warnings)]))


def _say(*lines: str) -> None:
    """A user's text can hold what a terminal would obey, or cannot show."""
    text = "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line) for line in lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
