"""Is weighting worth it? How far it moves the labels, and how sure that is."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from pairflow.auditing.outcomes import interval, outcomes, standard_error
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import Crowd
from pairflow.data.draws import seed_of
from pairflow.data.pool import cells_of
from pairflow.settings.options import Weighting
from pairflow.weighting.raking import margins_of, rake_trials
from pairflow.weighting.weights import effective_size, trim

DRAWS, DRAWS_AT_ONCE = 1000, 50


def overall_table(crowd: Crowd, weights: Vector | None) -> pd.DataFrame:
    """The whole pool's rate, as it is and as weighted. The errors take the weights as fixed."""
    items, people = crowd.rows["item"].cat.codes.to_numpy(), crowd.pool.annotators
    clusters = {"se_rows": np.arange(len(items)), "se_item": items, "se_annotator": people}
    weightings = {"pool": np.ones(len(items))} | (
        {} if weights is None else {"population": weights}
    )
    rows = []
    for outcome in outcomes(crowd.classes):
        y = outcome.by_class[crowd.rows["label"].cat.codes]
        for name, w in weightings.items():
            low, high = interval(y, w, people, outcome.is_share)
            rows.append(
                {"outcome": outcome.name, "weighting": name, "value": np.average(y, weights=w)}
                | {"low": low, "high": high}
                | {name: standard_error(y, w, codes) for name, codes in clusters.items()}
                | {"effective_annotations": effective_size(w)}
                | {"effective_annotators": effective_size(np.bincount(people, w).astype(float))}
            )
    return pd.DataFrame(rows)


def shift_table(crowd: Crowd, weighting: Weighting, overall: pd.DataFrame) -> pd.DataFrame:
    """The weighted rate minus the pool's. Each draw resamples the annotators and weighs again."""
    by_class = _resampled_shifts(crowd, weighting)
    before, after = (
        overall[overall["weighting"] == name].set_index("outcome")
        for name in ("pool", "population")
    )
    rows = []
    for outcome in outcomes(crowd.classes):
        shift = after["value"][outcome.name] - before["value"][outcome.name]
        enough = len(by_class) >= DRAWS / 10
        error = (by_class @ outcome.by_class).std(ddof=1) if enough else np.nan
        freedom = max(after["effective_annotators"][outcome.name] - 1, 1)
        reach = stats.t.ppf(0.975, freedom) * error
        rows.append(
            {"outcome": outcome.name, "shift": shift, "se": error}
            | {"low": shift - reach, "high": shift + reach}
            | {"draws": len(by_class), "skipped": DRAWS - len(by_class)}
        )
    return pd.DataFrame(rows)


def _resampled_shifts(crowd: Crowd, weighting: Weighting) -> Vector:
    """The shift in each class's share, a row per draw. Skips draws that cannot be weighed."""
    pool = crowd.pool.on_basis(weighting.basis)
    cells, first = cells_of(pool.strata)
    base = np.ones(len(cells)) if pool.base is None else pool.base
    # An annotator's rows that share a cell and a base weight always share their weight.
    keys = pd.DataFrame(
        {"who": pd.factorize(pool.annotators, sort=True)[0], "cell": cells, "base": base}
    )
    parts = keys.groupby(list(keys)).ngroup().to_numpy()
    part_rows = np.unique(parts, return_index=True)[1]
    who, cell, base = keys["who"].to_numpy()[part_rows], cells[part_rows], base[part_rows]
    units = np.bincount(parts, pool.units(weighting.basis))
    labels = crowd.rows["label"].cat
    shape = len(part_rows), len(labels.categories)
    counts = sparse.coo_array((np.ones(len(parts)), (parts, labels.codes)), shape).toarray()
    margins = margins_of(pool.strata.iloc[first], pool.targets)

    generator, people, shifts = np.random.default_rng(seed_of("shift")), who.max() + 1, []
    for _ in range(DRAWS // DRAWS_AT_ONCE):
        picks = generator.integers(people, size=(DRAWS_AT_ONCE, people))
        times = np.array([np.bincount(pick, None, people)[who] for pick in picks])
        factors, met = rake_trials(margins, _by_cell(cell, times * units * base))
        for repeats, weights in zip(times[met], factors[met][:, cell] * base, strict=True):
            if weighting.trim:
                drawn, weights = repeats > 0, weights / np.average(weights, weights=repeats * units)
                weights[drawn] = trim(weights[drawn], (repeats * units)[drawn], *weighting.trim)
            plain, weighted = repeats @ counts, (repeats * weights) @ counts
            shifts.append(weighted / weighted.sum() - plain / plain.sum())
    return np.array(shifts).reshape(-1, shape[1])


def _by_cell(cells: Codes, mass: Vector) -> Vector:
    return np.array([np.bincount(cells, draw) for draw in mass])
