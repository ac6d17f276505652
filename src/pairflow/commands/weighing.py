"""Weight the annotations to the population, for a command's rates and scores."""

from collections.abc import Iterator
from contextlib import contextmanager

from pairflow.base.notes import Notes
from pairflow.commands.arguments import require_population_for
from pairflow.inputs.door import Inputs, against
from pairflow.weighting.few_people import require_people_for_rate, warn_of_thin_levels
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS, Panel, Ratings


def require_population_to_weigh(inputs: Inputs) -> None:
    """Refuse the settings that mean nothing without a population."""
    given = inputs.weighting.model_dump(exclude_defaults=True)
    asked = [name for name, value in given.items() if (name, value) != ("missing", "keep")]
    require_population_for(asked, inputs.population)


@contextmanager
def weighing(inputs: Inputs, panel: Panel, notes: Notes) -> Iterator[None]:
    """Check that enough annotators stand for the population, and name it in any error."""
    if inputs.population is None:
        yield
        return
    warn_of_thin_levels(panel, notes)
    if inputs.weighting.trim or inputs.weighting.basis != "annotations":
        notes.remarks.append(
            "--trim and --basis shape only the weights for training. Rates and scores meet the "
            "population's shares in full."
        )
    with against(inputs.population):
        require_people_for_rate(panel)
        yield


def population_of(inputs: Inputs, panel: Panel, notes: Notes) -> Ratings:
    """The ratings as the population would give them. With no population, as the annotators did."""
    with weighing(inputs, panel, notes):
        ratings = panel.as_pool() if inputs.population is None else panel.as_population()
    if ratings.assumes_random_items:
        notes.warnings.append(ASSUMES_RANDOM_ITEMS)
    return ratings
