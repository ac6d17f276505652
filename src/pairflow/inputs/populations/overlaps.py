"""Find levels that overlap others in their column: bands, nested labels, subtotals and areas."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.populations.counts import flag
from pairflow.inputs.populations.headings import WITHIN
from pairflow.inputs.populations.measures import rounding_error
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import SUBTOTAL, Band, band
from pairflow.inputs.tables.cells import per_value, value_key

Span = tuple[int, int]  # a band as a half-open range of positions among all bands' starts
AREA_CODE = re.compile(r"[A-Z]{2}([A-Z0-9]{1,3}|_[A-Z0-9]+)")  # as Eurostat has them
UNIONS = re.compile(r"world|europe(an union.*)?|euro area.*|e[ua]\d\d.*|efta", re.IGNORECASE)
UNITED_KINGDOM = {"england", "scotland", "wales", "northern ireland"}


def overlapping(column: pd.Series, numbers: pd.Series, cells: pd.Series, step: float) -> pd.Series:
    """The rows to leave out, so that in each of `cells` the finest bands count everybody once."""
    bands = {level: ends for level in column.unique() if (ends := band(value_key(level)))}
    bands = {level: (max(low, 0), high) for level, (low, high) in bands.items() if low <= high}
    if plain_name(str(column.name)) != "age":  # `0`, for none, may stand beside `0-10`
        bands = {level: ends for level, ends in bands.items() if ends != (0, 0)}
    spans = sorted(_spans(bands).values())
    is_spare = pd.Series(False, column.index)
    if all(first[1] <= second[0] for first, second in pairwise(spans)):
        return is_spare
    for _, rows in column[column.isin(bands)].groupby(cells):
        amounts = numbers[rows.index].groupby(rows, observed=True).sum(min_count=1)
        spare = _spare(
            {level: bands[level] for level in amounts.index}, amounts, step, str(column.name)
        )
        is_spare[rows.index] = rows.isin(spare)
    return is_spare


def _spans(bands: dict[str, Band]) -> dict[str, Span]:
    starts = sorted({low for low, _ in bands.values()})
    single = {low for low, high in bands.values() if low == high}
    # `18-30` and `30-45` share an end, but do not count as overlapping.
    return {
        level: (
            bisect_left(starts, low),
            (bisect_right if high in single or low == high else bisect_left)(starts, high),
        )
        for level, (low, high) in bands.items()
    }


def _spare(bands: dict[str, Band], amounts: pd.Series, step: float, name: str) -> list[str]:
    spans = _spans(bands)
    if (kept := _finest(spans, amounts)) is None:
        ordered = sorted(spans, key=spans.__getitem__)
        pair = next(pair for pair in pairwise(ordered) if spans[pair[0]][1] > spans[pair[1]][0])
        raise _refusal(name, pair[1], [pair[0]])
    spare = [level for level in spans if level not in kept]
    edges = {edge for level in kept for edge in spans[level]}
    for level in spare:
        (start, stop), whole = spans[level], amounts[level]
        met = [other for other in kept if spans[other][0] < stop and start < spans[other][1]]
        is_their_span = {start, stop} <= edges
        is_off = abs(amounts[met].sum() - whole) > rounding_error(whole, len(met), step)
        if is_their_span and not is_off:
            continue
        reaches_further = bands[level][1] >= bands[met[-1]][1] + 1 > bands[met[-1]][1]
        if (
            (is_their_span and len(met) > 1)
            or reaches_further
            or (is_off and whole > amounts[met].sum())
        ):
            raise _refusal(name, level, met)
    return spare


def _refusal(name: str, level: str, others: list[str]) -> InputError:
    return InputError(
        f"{level!r} of {name!r} overlaps {some(others)}, and is not their sum. Leave out either it "
        f"or them, as in {flag(name, level, is_excluded=True)}."
    )


def _finest(spans: dict[str, Span], amounts: pd.Series) -> list[str] | None:
    """The longest chain of bands that covers the whole range without overlap, or None.

    A chain in which fewer bands lack an amount beats a longer one.
    """

    def worth(levels: list[str]) -> tuple[int, int, float]:
        values = [known[level] for level in levels]
        return -int(np.isnan(values).sum()), len(levels), float(np.nansum(values))

    known = amounts.to_dict()
    best: dict[int, list[str]] = {0: []}
    for level, (start, stop) in sorted(spans.items(), key=lambda entry: entry[1]):
        if start in best:
            path = [*best[start], level]
            best[stop] = max(best.get(stop, path), path, key=worth)
    return best.get(max(stop for _, stop in spans.values()))


def called_subtotals(levels: list[str]) -> list[str]:
    keys = {level: value_key(level) for level in levels}
    found = [level for level, key in keys.items() if SUBTOTAL.fullmatch(key) and not band(key)]
    return found if len(found) < len(levels) else []


def require_areas_apart(areas: list[str], name: str, is_listed: bool) -> None:
    """Refuse an area whose code or name shows that it holds others."""
    # In Eurostat's codes, DE holds DE1, and DE1 holds DE11.
    codes, known = filter(AREA_CODE.fullmatch, areas), set(areas)
    wider = [code[:end] for code in codes for end in range(2, len(code)) if code[:end] in known]
    if not is_listed and len(areas) > 1:
        wider += filter(UNIONS.fullmatch, areas)
        if not set(map(value_key, areas)) <= UNITED_KINGDOM:
            wider += [area for area in areas if value_key(area) == "england"]
    if wider:
        raise InputError(
            f"{wider[0]!r} of {name!r} is made of smaller areas, so some people may count twice. "
            f"Use only it with {flag(name, wider[0])}, or leave it out with "
            f"{flag(name, wider[0], is_excluded=True)}. If the areas do not overlap, list them all "
            "in --where, separated by commas."
        )


def are_parents_or_parts(
    labels: pd.Series, numbers: pd.Series, others: pd.Series, step: float
) -> pd.Series:
    """The nested rows to leave out: a parent if its parts add up to it, and otherwise its parts."""
    parents = per_value(labels, lambda label: label.rpartition(WITHIN)[0]).astype("str")
    is_spare = pd.Series(False, labels.index)
    for parent in set(parents) & set(labels):
        is_parent, is_part = labels == parent, parents == parent
        whole = numbers[is_parent].groupby(others).sum()
        parts = numbers[is_part].groupby(others).agg(["sum", "size"]).reindex(whole.index)
        adds_up = (parts["sum"] - whole).abs() <= rounding_error(whole, parts["size"], step)
        is_within = (parents + WITHIN).str.startswith(parent + WITHIN)
        is_spare |= is_parent & others.isin(whole.index[adds_up])
        is_spare |= is_within & others.isin(whole.index[~adds_up])
    return is_spare
