"""What `prevalence` found, in sentences."""

import numpy as np

from pairflow.base.prose import counted
from pairflow.data.votes import FEW_ANNOTATORS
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
    f"It has fewer than {FEW_ITEMS} items or fewer than {FEW_ANNOTATORS} annotators. The intervals "
    "are rough, and a sample that is unlike the corpus may go unnoticed.",
)
TOO_GOOD = Caution(
    "Was a judge trained on the sample?",
    "A judge predicts people's labels very well. If it was trained or tuned on the labelled items, "
    "the answer is biased and its interval is far too narrow. Report people's figure instead.",
)
ALL_LABELLED = Caution(
    "Every item is labelled.",
    "The predictions list only labelled items, so the answer is about those alone. If they are a "
    "sample, give the judge's answers for the whole corpus.",
)


def percent(share: float) -> str:
    """A rare class keeps two digits."""
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def raw_share(found: Prevalence) -> float | None:
    """The unweighted sample's share of the main class, if weights changed it visibly."""
    raw, people = found.raw[name := found.main_class], found.of("people")["value"][name]
    return None if percent(raw) == percent(people) else float(raw)


def answer(found: Prevalence) -> Answer:
    name, sizes, alone = found.main_class, found.sizes, found.judges["alone"]
    both, people = (found.of(estimator).loc[name] for estimator in ("both", "people"))
    judges, say, were = ("judges", "say", "were") if len(alone) > 1 else ("judge", "says", "was")
    span = " to ".join(dict.fromkeys(map(percent, [alone.min(), alone.max()])))
    called = "positive" if found.classes.binary else f"“{brief(name)}”"
    headline = (
        f"{WHOM[found.reference].capitalize()} would label {percent(both['value'])} of the corpus "
        f"{called}."
    )
    evidence = (
        f"The 95% interval is {percent(both['low'])} to {percent(both['high'])}. People labelled "
        f"{sizes['items']:,} of the {sizes['corpus']:,} items, and their labels alone give "
        f"{percent(people['value'])}. The {judges} alone {say} {span}."
    )
    if (raw := raw_share(found)) is not None:
        evidence += f" Without weights, the sample shows {percent(raw)}."
    advice = f"The {judges} added no precision."
    if worth := float(f"{round(found.worth):.2g}"):
        advice = f"The {judges} {were} worth about {counted(worth, 'label')}, on top of people's "
        advice += f"{sizes['labels']:,}."
    if found.of_annotators > 0.5:
        advice += " To narrow the interval, recruit more annotators."
    doubts = {
        ONE_ANNOTATOR: np.isnan(found.of_annotators),
        SMALL_SAMPLE: sizes["items"] < FEW_ITEMS or 1 < sizes["annotators"] < FEW_ANNOTATORS,
        TOO_GOOD: found.worth > 2 * sizes["labels"],
        ALL_LABELLED: sizes["items"] == sizes["corpus"],
    }
    return Answer(headline, evidence, advice, [doubt for doubt in doubts if doubts[doubt]])


def details(found: Prevalence) -> list[str]:
    said = (
        f"About {found.of_annotators:.0%} of the answer's variance comes from who the annotators "
        "happened to be. Only more annotators can shrink that part."
    )
    return [said] if found.of_annotators > 0.005 else []
