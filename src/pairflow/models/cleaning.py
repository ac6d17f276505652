"""The text cleaning of van Raalte's thesis, for English."""

import re
from functools import cache

import simplemma
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

LINK_OR_NAME = re.compile(r"(?:https?://|www\.)\S+|@\w+")
WORD = re.compile(r"[^\W\d_]+")


def clean(text: str) -> list[str]:
    """Lower-case lemmas, without links, @names, digits, symbols and stop words."""
    text = re.sub("['’]", "", LINK_OR_NAME.sub(" ", text.lower()))
    return [_lemma(word) for word in WORD.findall(text) if word not in ENGLISH_STOP_WORDS]


@cache
def _lemma(word: str) -> str:
    return simplemma.lemmatize(word, lang="en").lower()
