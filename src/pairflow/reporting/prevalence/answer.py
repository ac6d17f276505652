"""What `prevalence` found, in sentences."""

import numpy as np

from pairflow.base.prose import counted
from pairflow.reporting.answers import WHOM, Answer, Caution, brief
from pairflow.scoring.prevalence.tables import Prevalence

FEW_ITEMS = 30
ONE_ANNOTATOR = Caution(
    "The interval ignores who annotated.",
    "With one annotator, or one in each group, the sample cannot show how people differ. The "
    "intervals allow only for the choice of items, and other annotators may give another rate.",
)
SMALL_SAMPLE = Caution(
    "The sample is small.",
    f"Fewer than {FEW_ITEMS} items are labelled. The intervals are rough, and a sample that is "
    "unlike the corpus may go unnoticed.",
)
ALL_LABELLED = Caution(
    "Every item is labelled.",
    "The predictions list only labelled items, so the answer is about those alone. If they are a "
    "sample, give the judge's answers for the whole corpus.",
)


def percent(share: float) -> str:
    """A rare class keeps two digits."""
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def main_class(found: Prevalence) -> str:
    """The positive class, or else the most common."""
    return "1" if found.classes.binary else str(found.of("both")["value"].idxmax())


def judges_of(found: Prevalence) -> list[str]:
    return list(found.tables["judges"]["judge"].unique())


def raw_share(found: Prevalence) -> float | None:
    """The unweighted sample's share of the main class, if weights changed it visibly."""
    raw, people = found.raw[name := main_class(found)], found.of("people")["value"][name]
    return None if percent(raw) == percent(people) else float(raw)


def answer(found: Prevalence) -> Answer:
    name, sizes, count = main_class(found), found.sizes, len(judges_of(found))
    both, people, judge = (found.of(one).loc[name] for one in ("both", "people", "judge"))
    called = "positive" if found.classes.binary else f"“{brief(name)}”"
    headline = (
        f"{WHOM[found.reference].capitalize()} would label {percent(both['value'])} of the corpus "
        f"{called}."
    )
    evidence = (
        f"The 95% interval is {percent(both['low'])} to {percent(both['high'])}. People labelled "
        f"{sizes['items']:,} of the {sizes['corpus']:,} items, and their labels alone give "
        f"{percent(people['value'])}. "
        + (f"The {count} judges alone average" if count > 1 else "The judge alone says")
        + f" {percent(judge['value'])}."
    )
    if (raw := raw_share(found)) is not None:
        evidence += f" Without weights, the sample shows {percent(raw)}."
    judges, were = ("The judges", "were") if count > 1 else ("The judge", "was")
    advice = f"{judges} did not narrow the interval."
    if worth := float(f"{round(found.worth):.2g}"):
        advice = f"{judges} {were} worth about {counted(worth, 'label')}, on top of people's "
        advice += f"{sizes['labels']:,}."
    if found.of_annotators > 0.5:
        advice += " To narrow the interval, recruit more annotators."
    doubts = {
        ONE_ANNOTATOR: np.isnan(found.of_annotators),
        SMALL_SAMPLE: sizes["items"] < FEW_ITEMS,
        ALL_LABELLED: sizes["items"] == sizes["corpus"],
    }
    return Answer(headline, evidence, advice, [doubt for doubt in doubts if doubts[doubt]])


def details(found: Prevalence) -> list[str]:
    said, corpus = [], found.sizes["corpus"]
    if found.of_annotators > 0.005:
        said.append(
            f"About {found.of_annotators:.0%} of the answer's variance comes from who the "
            "annotators happened to be. Neither a judge nor more work by them can remove that."
        )
    if (found.tables["judges"]["answered"] < corpus).any():
        said.append(
            "A judge left some items blank. Its figure alone is for the items that it answered, "
            f"while every estimate that uses people's labels is for all {corpus:,}."
        )
    return said
