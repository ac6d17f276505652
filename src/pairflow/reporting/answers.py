"""A page's answer in plain words, and the table of findings that a command returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pairflow.base.prose import listed, shown
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS


class Caution(NamedTuple):
    """A reason to doubt the answer."""

    flag: str  # a sentence of a few words, for the first screen
    text: str  # the full reason, which follows the picture


WHOM = {"population": "the population", "pool": "these annotators"}  # by reference
RANDOM_ITEMS = Caution("The groups share few items.", ASSUMES_RANDOM_ITEMS)


@dataclass(frozen=True)
class Answer:
    headline: str
    evidence: str
    advice: str
    cautions: Sequence[Caution] = ()

    @property
    def paragraphs(self) -> list[str]:
        """As plain text, for a terminal."""
        flags = " ".join(caution.flag for caution in self.cautions)
        return [*filter(None, [f"{self.headline} {self.evidence}".strip(), self.advice, flags])]


def findings_table(answer: Answer, details: Iterable[str]) -> pd.DataFrame:
    rows = [(text, "answer") for text in answer.paragraphs]
    rows += [(caution.text, "detail") for caution in answer.cautions]
    return pd.DataFrame(rows + [(text, "detail") for text in details], columns=["finding", "part"])


def brief(name: object, most_words: int = 5) -> str:
    """A user's name, with its middle cut out if it would crowd the first screen."""
    words = str(name).split()
    if len(words) > most_words:
        words = [*words[: most_words - 2], f"… {words[-1]}"]
    text, most = " ".join(words), 12 * most_words
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"


def named(names: Iterable[object], most_words: int = 8) -> str:
    """As many of the names as fit, and a count of the rest."""
    names = [brief(name) for name in names]
    lists = [listed(map(str, names), most) for most in (6, 5, 4, 3, 2)]
    return next((text for text in lists if len(text.split()) <= most_words), lists[-1])


def with_range(value: float, low: float, high: float, form: str = ".3f") -> str:
    ends = "" if pd.isna(low) else f" (95% interval {shown(low, form)} to {shown(high, form)})"
    return shown(value, form) + ends


def points(share: float, sign: str = "") -> str:
    """A difference between two shares, in percentage points."""
    return f"{shown(100 * share, f'{sign}.1f')} points"
