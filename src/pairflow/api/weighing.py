"""The population behind a command's rates and scores."""

from collections.abc import Iterator
from contextlib import contextmanager

from pairflow.base.notes import Notes
from pairflow.inputs.door import Table, against
from pairflow.settings.options import Weighting
from pairflow.weighting.few_people import require_people_for_rate, warn_of_thin_levels
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS, Panel, Ratings


def weighing_asked(weighting: Weighting) -> list[str]:
    """The settings that were given, and that mean nothing without a population."""
    given = weighting.model_dump(exclude_defaults=True)
    return [name for name, value in given.items() if (name, value) != ("missing", "keep")]


@contextmanager
def weighing(
    population: Table | None, panel: Panel, weighting: Weighting, notes: Notes
) -> Iterator[None]:
    """Check that the panel can stand for any population, and name that in errors."""
    if population is None:
        yield
        return
    warn_of_thin_levels(panel, notes)
    if weighting.trim or weighting.basis != "annotations":
        notes.remarks.append(
            "--trim and --basis shape only the weights for training. Rates and scores meet the "
            "population's shares in full."
        )
    with against(population):
        require_people_for_rate(panel)
        yield


def population_of(
    population: Table | None, panel: Panel, weighting: Weighting, notes: Notes
) -> Ratings:
    """With no population, the pool."""
    with weighing(population, panel, weighting, notes):
        ratings = panel.as_pool() if population is None else panel.as_population()
    if ratings.assumes_random_items:
        notes.warnings.append(ASSUMES_RANDOM_ITEMS)
    return ratings
