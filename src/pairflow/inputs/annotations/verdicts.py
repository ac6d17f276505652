"""The labels that `rank` reads: a rating on any scale, or the winner of a pair.

Both become ordered classes that are named by their numbers.
"""

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL, classes_of
from pairflow.inputs.tables.cells import per_value, value_key
from pairflow.settings.reading import ReadingOfSystems

TIES = ["tie", "draw", "tie (bothbad)", "both_bad"]
SECOND, FIRST = 0, 2
SHARES = ["0", "0.5", "1"]  # of the win, for the first system
LARGEST_RATING = 1e15


def ratings_in(written: pd.Series, reading: ReadingOfSystems, notes: Notes) -> pd.Series:
    keys = per_value(written, value_key)
    found = keys.cat.categories
    if reading.positive or reading.order or set(found) - NO_LABEL <= BINARY.keys():
        labels = classes_of(per_value(written).rename(written.name), reading, notes)
        if labels.cat.ordered or list(labels.cat.categories) == ["0", "1"]:
            return labels
        raise InputError("Ratings need an order. Leave out --order none.")
    numbers = pd.to_numeric(found.to_series(), errors="coerce").to_numpy(float)
    is_rating = np.abs(numbers) < LARGEST_RATING
    if (is_word := keys.isin(found[~is_rating & ~found.isin(NO_LABEL)])).any():
        words = per_value(written[is_word]).cat.categories
        raise InputError(
            f"{written.name!r} holds {some(words)}, but ratings must be numbers. Empty any cell "
            "that has no rating. If the ratings are words, list them from worst to best with "
            "--order."
        )
    scale = np.unique(numbers[is_rating])
    _warn_of_codes(scale, str(written.name), notes)
    codes = np.where(is_rating, np.searchsorted(scale, numbers), -1)[keys.cat.codes]
    names = [repr(number).removesuffix(".0") for number in scale.tolist()]
    return pd.Series(pd.Categorical.from_codes(codes, names, ordered=True), written.index)


def _warn_of_codes(scale: np.ndarray, column: str, notes: Notes) -> None:
    """A code for no answer, such as 99, lies further from the other ratings than they span."""
    steps = np.diff(scale)
    if len(steps) > 2 and 2 * steps.max() >= steps.sum():
        place = int(steps.argmax()) + 1
        apart = min(scale[:place], scale[place:], key=len)
        notes.warnings.append(
            f"In {column!r}, {some(f'{value:g}' for value in apart)} lies far from the other "
            "ratings. If it is a code for no answer, empty those cells, or it counts as a rating."
        )


def winners_in(
    written: pd.Series, shown: pd.DataFrame, reading: ReadingOfSystems, notes: Notes
) -> pd.Series:
    """A label names the winner's column, or the winner, or a tie, unless a flag says otherwise."""
    texts, keys = per_value(written), per_value(written, value_key)

    def is_among(words: list[str]) -> np.ndarray:
        return np.asarray(keys.isin([value_key(word) for word in words]))

    # Each of these has a row per meaning: the second won, a tie, the first won.
    flagged = [is_among(words) for words in (reading.negative, reading.tie, reading.positive)]
    first, second = shown.columns
    usual = np.array([is_among([second]), is_among(TIES), is_among([first])])
    exact = [_are_same(texts, shown[name]) for name in (second, first)]
    folded = [_are_same(keys, per_value(shown[name], value_key)) for name in (second, first)]
    usual[[SECOND, FIRST]] |= np.where(np.any(exact, axis=0), exact, folded)
    fits = np.where(np.any(flagged, axis=0), flagged, usual & ~keys.isin(NO_LABEL).to_numpy())
    meanings = fits.sum(axis=0)
    is_vote = ~keys.isin(NO_LABEL) & ~_are_same(shown[first], shown[second])
    for is_odd, fault in [
        (meanings > 1, "has more than one meaning"),
        (meanings == 0, f"names neither {first!r} nor {second!r}, nor the system in one of them"),
    ]:
        if (odd := texts[is_odd & is_vote]).size:
            raise InputError(
                f"In {len(odd):,} rows, the label in {written.name!r} {fault}: "
                f"{some(odd.unique(), 10)}. List the labels that mean that {first!r} won with "
                f"--positive, that {second!r} won with --negative, and a tie with --tie."
            )
    if (np.any(folded, axis=0) & ~np.any(flagged, axis=0)).any():
        notes.remarks.append(
            f"The labels in {written.name!r} name the winning system. If they name its side "
            "instead, say so with --positive and --negative."
        )
    codes = np.where(meanings > 0, fits.argmax(axis=0), -1)
    return pd.Series(pd.Categorical.from_codes(codes, SHARES, ordered=True), written.index)


def _are_same(first: pd.Series, second: pd.Series) -> np.ndarray:
    places = second.cat.categories.get_indexer(first.cat.categories)
    return np.asarray(places[first.cat.codes] == second.cat.codes.to_numpy())
