"""The weights behind a rate that a command calls the population's."""

from pairflow.auditing.groups import warn_of_thin_levels
from pairflow.base.notes import Notes
from pairflow.data.arrays import Vector
from pairflow.data.pool import Pool
from pairflow.formats.read import Table
from pairflow.matching.export import against
from pairflow.settings.options import Weighting
from pairflow.weighting.weights import weights_of


def weights_for_rate(population: Table, pool: Pool, weighting: Weighting, notes: Notes) -> Vector:
    with against(population):
        weights = weights_of(pool, weighting)
    warn_of_thin_levels(pool, notes)
    if weighting.trim:
        notes.warnings.append(
            "Trimmed weights miss the population's shares, so this is not quite its rate. "
            "Leave out --trim to get that."
        )
    return weights
