"""What each argument of a command means. `--help`, `help()` and the reference pages all show this.

An argument that is also a key of a study has its text in its settings model. The others are here.
"""

from typing import Any, Literal, get_args, get_origin

from pairflow.settings.options import Adjustment, Grouping, Method, Weighting
from pairflow.settings.reading import Compared, Reading
from pairflow.settings.validation import Strict

# The commands that are also offered in Python.
FUNCTIONS = ["adjust", "audit", "estimate", "prevalence", "rank", "recalibrate", "score"]
OWN_SETTINGS: dict[str, type[Strict]] = {"adjust": Adjustment, "audit": Grouping, "rank": Compared}

SHARED = {
    "annotations": "The annotations, usually one per row. Several tables are stacked.",
    "population": "The people whom the labels should represent: a table of their shares or counts, "
    "or a country's adults by its two-letter code, such as `us-adults` or `gb-adults`.",
    "annotators": "A table with a row per annotator, which gives characteristics such as age.",
    "items": "A table with a row per item, which gives its text or other columns.",
    "recode": "A table that renames or merges levels, so that the annotators' levels match the "
    "population's. Its columns are `variable`, `source_column`, `source_level` and `level`.",
}
OWN = {
    "adjust": {
        "population": f"{SHARED['population']} Without one, the soft or hard `labels` count every "
        "annotation the same.",
        "method": "How to apply the weights: copy rows (`replicate`), add a column of weights for "
        "the loss (`weight`), draw rows at random (`resample`), or drop rows (`downsample`).",
        "keep_column": "Columns of the annotators' table to keep in the output. Otherwise only "
        "those that are used for weighting are kept, since the rest may identify people.",
    },
    "audit": {
        "predictions": "A model's predictions, to check how well it serves each group: a table "
        "with the item ids, and a column `score` or `prediction`.",
        "out": "The folder for audit.html and its tables.",
    },
    "estimate": {
        "by": "Also estimate for each level of these characteristics. `a:b` crosses two of them.",
    },
    "prevalence": {
        "predictions": "The corpus: a row for every item, labelled or not, with its id and a "
        "judge's `score`, `prediction` or `p_CLASS`. A blank means that the judge gave no answer. "
        "Several tables must list the same items.",
        "score": "Columns of the corpus that each hold one judge's answers.",
        "scale": "The lowest and highest rating of a judge that gives ratings, such as "
        "`judge=1,10`. Without a judge's name, it holds for every judge.",
        "out": "The folder for prevalence.html and its tables.",
    },
    "rank": {
        "item": "The column of prompts, or of their ids. Guessed if left out. Give `none` if there "
        "are no prompts.",
        "label": "The column of ratings, or of winners. Guessed if left out.",
        "positive": "For side-by-side votes: the labels which mean that the first system won. For "
        "ratings: the labels that count as 1, if the systems are to be ranked by their share.",
        "negative": "For side-by-side votes: the labels which mean that the second system won. For "
        "ratings: the labels that count as 0; any other that is not positive is then left out.",
        "order": "For ratings in words: the words from worst to best, which count as 1, 2, 3, …",
        "by": "The characteristics whose groups get a ranking of their own. `a:b` crosses two of "
        "them. By default, the population's variables and any column that looks demographic.",
        "out": "The folder for rank.html and its tables.",
    },
    "recalibrate": {
        "predictions": "A model's probabilities: a table with the item ids, and a column `score` "
        "or a column `p_CLASS` for each class.",
    },
    "score": {
        "predictions": "The models' predictions. Each table has the item ids, and a column "
        "`score`, a column `prediction`, or a column `p_CLASS` for each class. With the "
        "annotators' ids too, it may have a prediction per item and annotator.",
        "score": "Columns that each hold one model's predictions. They are looked for in the "
        "tables of predictions, and then in the annotations.",
        "scale": "The lowest and highest rating of a model that gives ratings, such as "
        "`judge=1,10`. Without a model's name, it holds for every model.",
        "threshold": "A score above this counts as positive, in accuracy, F1 and the like. It is a "
        "probability, such as `0.3`, or a rating for a model with a scale, such as `judge=6.5`. "
        "Without a model's name, it holds for every model that gives scores. By default, 0.5 or "
        "the middle of the scale.",
        "by": "The characteristics whose groups to score against. `a:b` crosses two of them. "
        "By default, the population's variables and any column that looks demographic.",
        "out": "The folder for score.html and its tables.",
    },
}


def _fields(command: str) -> dict[str, Any]:
    kinds: list[type[Strict]] = [Reading, Weighting, OWN_SETTINGS.get(command, Strict)]
    return {name: field for kind in kinds for name, field in kind.model_fields.items()}


def meanings(command: str) -> dict[str, str]:
    """The text for each argument that the command takes, by the argument's name in Python."""
    settings = {name: f.description for name, f in _fields(command).items() if f.description}
    texts = SHARED | settings | OWN.get(command, {})
    return {name: " ".join(text.split()) for name, text in texts.items()}


def flag_of(name: str) -> str:
    return "--missing-value" if name == "missing_values" else f"--{name.replace('_', '-')}"


def choices_of(name: str) -> tuple[str, ...]:
    """The words that an argument may be. Empty if it takes any value."""
    field = (_fields("adjust") | _fields("audit")).get(name)
    kind = Method if name == "method" else field and field.annotation
    for part in (kind, *get_args(kind)):
        if get_origin(part) is Literal:
            return get_args(part)
    return ()
