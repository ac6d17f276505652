"""What each command does, and what it prints."""

import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import pandas as pd

import pairflow
from pairflow.base.errors import InputError
from pairflow.base.files import whole_file
from pairflow.base.notes import Notes
from pairflow.cli.first_study import first_study
from pairflow.cli.printing import say
from pairflow.commands.adjust import align
from pairflow.commands.arguments import as_inputs
from pairflow.outputs.draft_files import drafts_written_in
from pairflow.outputs.table_files import repeated, require_writable, write_pieces
from pairflow.weighting.diagnostics import TOP_ANNOTATORS

STUDY_FILE = Path("study.yaml")


def _with_drafts(command: Callable[..., None]) -> Callable[..., None]:
    """If levels do not match, a draft of a recode file goes beside the command's output."""

    @wraps(command)
    def run(**options: Any) -> None:
        with drafts_written_in(options.get("out", STUDY_FILE).parent), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=__name__)  # the command prints these itself
            command(**options)

    return run


@_with_drafts
def adjust(files: list[Path], population: str, out: Path, **options: Any) -> None:
    _require_new(out, [*files, population, *options.values()])
    aligned = align(files, population, **options)
    write_pieces(out, repeated(aligned.rows, aligned.copies), aligned.rows, notes := Notes())
    figures = aligned.diagnostics
    shares = pd.DataFrame(figures["shares"]).rename(
        columns=lambda name: name.removesuffix("_share")
    )
    say(
        *figures["remarks"],
        "",
        *shares.to_string(index=False, float_format="{:.1%}".format, max_colwidth=40).split("\n"),
        "",
        "Weights run from {smallest_weight:.3g} to {largest_weight:.3g}.".format(**figures),
        "Effective annotators: {effective_annotators:,.1f} of {annotators:,}.".format(**figures),
        "Effective annotations: {effective_annotations:,.0f} of {annotations:,}, "
        "a design effect of {design_effect:.2f}.".format(**figures),
        f"The top {TOP_ANNOTATORS} annotators weigh {figures['top_annotators_share']:.1%}.",
        *(f"Warning: {warning}" for warning in figures["warnings"] + notes.warnings),
        f"Wrote {aligned.copies.sum():,} rows to {out}.",
    )


@_with_drafts
def audit(files: list[Path], out: Path, **options: Any) -> None:
    tables = pairflow.audit(files, out=out, **options)
    _say_findings(tables.pop("findings"))
    say(f"Wrote {out / 'audit.html'}, and {len(tables)} tables beside it.")


@_with_drafts
def score(files: list[Path], out: Path, **options: Any) -> None:
    _say_findings(pairflow.score(files, out=out, **options)["findings"])
    say(f"Wrote {out / 'score.html'}, and its tables.")


def _say_findings(table: pd.DataFrame) -> None:
    say(*_lines(Notes(**table.attrs["pairflow"])), "", *table["finding"], "")


@_with_drafts
def recalibrate(files: list[Path], population: str, out: Path, **options: Any) -> None:
    from pairflow.commands.recalibrate import recalibrated

    _require_new(out, [*files, population, *options.values()])
    predictions = options.pop("predictions")
    (inputs,) = as_inputs(files, population, options)
    table, facts = recalibrated(inputs, predictions, notes := Notes())
    rows = write_pieces(out, [table], table, notes)
    say(
        *_lines(notes),
        "",
        *(
            f"Class {name}: the mean prediction goes from {facts['mean_before'][name]:.1%} to the "
            f"weighted rate of {facts['rate'][name]:.1%}, by a shift of {shift:+.4f} in its logit."
            for name, shift in facts["shift"].items()
        ),
        f"Wrote {rows:,} rows to {out}.",
    )


@_with_drafts
def estimate(files: list[Path], population: str | None, out: Path, **options: Any) -> None:
    _require_new(out, [*files, population, *options.values()])
    table = pairflow.estimate(files, population, **options)
    write_pieces(out, [table], table, notes := Notes(**table.attrs.pop("pairflow")))
    lines = _lines(notes)
    if "low" in table:
        width = 100 * (table["high"] - table["low"]).median()
        lines.append(f"The median item's 95% interval is {width:.0f} points wide.")
    say(*lines, f"Wrote {len(table):,} items to {out}.")


@_with_drafts
def init(files: list[Path], **options: Any) -> None:
    if STUDY_FILE.exists():
        raise InputError(f"{STUDY_FILE} exists already. Rename it, or use another folder.")
    text, notes = first_study(files, **options)
    with whole_file(STUDY_FILE) as scratch:
        scratch.write_text(text, encoding="utf-8")
    say(*_lines(notes), f"Wrote {STUDY_FILE}. Run it with: pairflow run {STUDY_FILE}")


def predict(model: Path, file: Path, out: Path, **options: Any) -> None:
    from pairflow.commands.predict import predict_file

    _require_new(out, [file, *options.values()])
    rows = predict_file(model, file, out, notes=(notes := Notes()), **options)
    say(*_lines(notes), f"Wrote {rows:,} rows to {out}.")


def _require_new(out: Path, arguments: list[Any]) -> None:
    """Refuse an `out` that cannot be written, or that is a file which `arguments` name."""
    require_writable(out, [Path(value) for value in arguments if isinstance(value, Path | str)])


def _lines(notes: Notes) -> list[str]:
    return list(dict.fromkeys([*notes.remarks, *(f"Warning: {text}" for text in notes.warnings)]))
