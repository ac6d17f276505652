"""Score new texts with a kept model: `pairflow predict`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from pairflow.errors import InputError
from pairflow.kept import Kept, read_kept
from pairflow.labels import Classes
from pairflow.levels import MISSING
from pairflow.models.base import Context, Model, model_for
from pairflow.notes import Notes
from pairflow.options import Reading, Weighting
from pairflow.pools import naming, read_export
from pairflow.reading.columns import column_for, find_column, known_names
from pairflow.reading.tables import read_pieces
from pairflow.spelling import per_value, plain_text, some
from pairflow.weights import Vector, weights_of
from pairflow.writing import write_pieces

TEXTS_AT_ONCE = 256


def predict_file(
    folder: Path,
    source: Path,
    out: Path,
    text: str | None,
    population: str | None,
    recode: Path | None,
    notes: Notes,
) -> int:
    """Write the rows of `source` with their predictions, and return how many there were."""
    kept, reading = read_kept(folder), Reading(text=text)
    shares = _shares_of_heads(kept, population, recode, notes)
    pieces = read_pieces(source, known_names(reading), notes)
    first = next(pieces)
    with naming([source]):
        column = _text_column(first, reading, notes)
    try:
        model = model_for(kept.recipe, Context(encoder=folder, heads=len(shares)))
        model.load(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is damaged ({error}). Copy the model again.") from None

    def scored() -> Iterator[pd.DataFrame]:
        with tqdm(desc="predicting", unit=" texts", disable=None) as progress:
            for piece in chain([first], pieces):
                if late := [name for name in piece if name not in first]:
                    notes.warnings.append(f"Left out {some(late)}, which the first rows lack.")
                piece = piece.reindex(columns=first.columns, fill_value="").reset_index(drop=True)
                texts = per_value(piece[column], plain_text)
                if (texts == "").any():
                    notes.warnings.append("Some texts are empty. They were scored all the same.")
                q = _probabilities(model, texts, shares, progress)
                yield _with_predictions(piece, q, kept.classes, notes)

    rest = scored()
    return write_pieces(out, chain([like := next(rest)], rest), like)


def _text_column(rows: pd.DataFrame, reading: Reading, notes: Notes) -> str:
    if column := column_for("text", rows, reading, notes):
        return column
    # A lone column with no usual name may be a file with no header, whose first text would be lost.
    raise InputError(
        f"Name the column of texts with --text, or put a line `text` at the top. "
        f"There are {some(rows, 60)}."
    )


def _probabilities(model: Model, texts: pd.Series, shares: Vector, progress: tqdm) -> Vector:
    """Each distinct text is scored once, among texts of its own length."""
    distinct, counts = texts.cat.categories, texts.value_counts(sort=False).to_numpy()
    order, parts = np.argsort(distinct.str.len()), []
    for start in range(0, len(order), TEXTS_AT_ONCE):
        own = order[start : start + TEXTS_AT_ONCE]
        parts.append(
            shares @ model.predict(distinct[own].tolist()).reshape(len(own), len(shares), -1)
        )
        progress.update(counts[own].sum())
    return np.asarray(np.vstack(parts)[np.argsort(order)][texts.cat.codes])


def _with_predictions(
    rows: pd.DataFrame, q: Vector, names: list[str], notes: Notes
) -> pd.DataFrame:
    classes = Classes(names, ordered=False)
    if classes.binary:
        found = pd.DataFrame({"score": q[:, 1], "prediction": q.argmax(axis=1)})
    else:
        found = pd.DataFrame(q, columns=classes.columns)
        found["prediction"] = np.array(names)[q.argmax(axis=1)]
    for own in filter(None, [find_column(rows, name) for name in found]):
        free = f"input_{own}"
        while find_column(rows, free):
            free = f"input_{free}"
        notes.remarks.append(f"The input's column {own!r} is now named {free!r}.")
        rows = rows.rename(columns={own: free})
    return rows.join(found)


def _shares_of_heads(
    kept: Kept, population: str | None, recode: Path | None, notes: Notes
) -> Vector:
    strata = sorted(kept.mix)  # as the heads are
    shares = np.array([kept.mix[stratum] for stratum in strata] or [1.0])
    if population is None:
        if recode:
            raise InputError("--recode needs a --population.")
        return shares
    if not strata:
        raise InputError("--population needs a model trained with `adjust: mix`. Leave it out.")
    # Each head is one row of a pool, with its present share as its base weight.
    variables = ":".join(kept.population).split(":")
    cells = [stratum.split(":") if len(variables) > 1 else [stratum] for stratum in strata]
    if any(len(cell) != len(variables) for cell in cells):
        raise InputError(
            "This model's levels hold colons or are missing in a joint variable, so its "
            "heads cannot be told apart. Train it with --missing drop."
        )
    heads = pd.DataFrame([dict(zip(variables, cell, strict=True)) for cell in cells]).replace(
        MISSING, ""
    )
    heads = heads.assign(item=strata, annotator=strata, label="0", share=shares)
    weighting = Weighting(on=list(kept.population), base_weight="share", unmatched="keep")
    own = Notes()
    pool = read_export(
        [heads], population, Reading(label="label"), weighting, own, recode=recode
    ).pool
    notes.warnings += [text.replace("annotations", "heads") for text in own.warnings]
    weights = weights_of(pool, weighting)
    return np.asarray(weights / weights.sum())
