"""What a command was asked, for the head of its page."""

from pairflow.data.crowd import Crowd
from pairflow.inputs.door import Inputs
from pairflow.reporting.asked import asked_of_tables
from pairflow.reporting.first_screen import facts_of


def facts_for_page(inputs: Inputs, crowd: Crowd) -> dict[str, str]:
    rows, label = crowd.rows, crowd.columns.get("label")
    positive = inputs.reading.positive or sorted(rows["written"][rows["label"] == "1"].unique())
    where, annotator_from = inputs.weighting.where, inputs.reading.annotator_from
    asked = asked_of_tables(
        inputs.annotations, annotator_from, label, positive, inputs.population, where
    )
    return facts_of(asked, crowd.classes, list(crowd.pool.targets))
