"""What each command does, and what it prints."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.files import whole_file
from pairflow.base.notes import Notes
from pairflow.base.prose import counted
from pairflow.cli import answers
from pairflow.cli.first_study import first_study
from pairflow.cli.outcome import tell
from pairflow.commands.adjust import align
from pairflow.commands.arguments import as_inputs
from pairflow.outputs.draft_files import drafts_written_in
from pairflow.outputs.table_files import repeated, require_writable, write_pieces

STUDY_FILE = Path("study.yaml")


def _with_drafts(command: Callable[..., None]) -> Callable[..., None]:
    """If levels do not match, a draft of a recode file goes beside the command's output."""

    @wraps(command)
    def run(**options: Any) -> None:
        with drafts_written_in(options.get("out", STUDY_FILE).parent):
            command(**options)

    return run


@_with_drafts
def adjust(files: list[Path], population: str | None, out: Path, **options: Any) -> None:
    _require_new(out, [*files, population, *options.values()])
    aligned = align(files, population, **options)
    notes = Notes(aligned.diagnostics["remarks"], aligned.diagnostics["warnings"])
    write_pieces(out, repeated(aligned.rows, aligned.copies), aligned.rows, notes)
    answer = answers.of_adjust(aligned, options["method"], options["labels"])
    tell(notes, answer, _wrote(aligned.copies.sum(), "row", out), answers.shares_table(aligned))


@_with_drafts
def audit(files: list[Path], out: Path, **options: Any) -> None:
    from pairflow.commands.audit import audit

    _tell_findings(audit(files, out=out, **options)["findings"], out / "audit.html")


@_with_drafts
def score(files: list[Path], out: Path, **options: Any) -> None:
    from pairflow.commands.score import score

    _tell_findings(score(files, out=out, **options)["findings"], out / "score.html")


@_with_drafts
def rank(files: list[Path], out: Path, **options: Any) -> None:
    from pairflow.commands.rank import rank

    _tell_findings(rank(files, out=out, **options)["findings"], out / "rank.html")


@_with_drafts
def prevalence(files: list[Path], out: Path, **options: Any) -> None:
    from pairflow.commands.prevalence import prevalence

    _tell_findings(prevalence(files, out=out, **options)["findings"], out / "prevalence.html")


def _tell_findings(table: pd.DataFrame, page: Path) -> None:
    answer = table["finding"][table["part"] == "answer"].tolist()
    wrote = f"Wrote {page}, which has the details. Its tables are in the same folder."
    tell(Notes(**table.attrs["pairflow"]), answer, wrote)


@_with_drafts
def recalibrate(files: list[Path], population: str, out: Path, **options: Any) -> None:
    from pairflow.commands.recalibrate import recalibrated

    _require_new(out, [*files, population, *options.values()])
    predictions = options.pop("predictions")
    (inputs,) = as_inputs(files, population, options)
    table, facts = recalibrated(inputs, predictions, notes := Notes())
    rows = write_pieces(out, [table], table, notes)
    tell(notes, answers.of_recalibrate(facts), _wrote(rows, "row", out))


@_with_drafts
def estimate(files: list[Path], population: str | None, out: Path, **options: Any) -> None:
    from pairflow.commands.estimate import estimate

    _require_new(out, [*files, population, *options.values()])
    table = estimate(files, population, **options)
    write_pieces(out, [table], table, notes := Notes(**table.attrs.pop("pairflow")))
    tell(notes, answers.of_estimate(table, population is not None), _wrote(len(table), "item", out))


@_with_drafts
def init(files: list[Path], **options: Any) -> None:
    if STUDY_FILE.exists():
        raise InputError(f"{STUDY_FILE} exists already. Rename it, or use another folder.")
    text, summary = first_study(files, notes=(notes := Notes()), **options)
    with whole_file(STUDY_FILE) as scratch:
        scratch.write_text(text, encoding="utf-8")
    tell(notes, [summary], f"Wrote {STUDY_FILE}. Run it with: pairflow run {STUDY_FILE}")


def predict(model: Path, file: Path, out: Path, **options: Any) -> None:
    from pairflow.commands.predict import predict_file

    _require_new(out, [file, *options.values()])
    counts = predict_file(model, file, out, notes=(notes := Notes()), **options)
    tell(notes, answers.of_predict(counts), _wrote(sum(counts.values()), "row", out))


def _require_new(out: Path, arguments: list[Any]) -> None:
    """Refuse an `out` that cannot be written, or that is a file which `arguments` name."""
    require_writable(out, [Path(value) for value in arguments if isinstance(value, Path | str)])


def _wrote(count: int, noun: str, out: Path) -> str:
    return f"Wrote {counted(count, noun)} to {out}."
