"""Logistic regression on character TF-IDF. It is deterministic, so it takes no seed."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, write_json
from pairflow.data.examples import distributions, merge_items
from pairflow.models.base import Context, Fit

if TYPE_CHECKING:
    from pairflow.settings.recipes import LinearRecipe

_threads = cache(ThreadpoolController)  # cached, since finding the libraries is slow


def _vectorizer(ngrams: tuple[int, int], vocabulary: list[str] | None = None) -> TfidfVectorizer:
    return TfidfVectorizer(
        analyzer="char_wb", ngram_range=ngrams, min_df=2, sublinear_tf=True, vocabulary=vocabulary
    )


@lru_cache(maxsize=2)  # the dev texts and the test texts
def _transformed(vectorizer: TfidfVectorizer, texts: tuple[str, ...]) -> Any:
    return vectorizer.transform(texts)


@lru_cache(maxsize=1)  # the datasets of one job share their texts
def _features(texts: tuple[str, ...], ngrams: tuple[int, int]) -> tuple[TfidfVectorizer, Any]:
    vectorizer = _vectorizer(ngrams)
    try:
        return vectorizer, vectorizer.fit_transform(texts)
    except ValueError as error:
        raise InputError(
            "The training texts share no characters to learn from. Check `source.text`."
        ) from error


class Model:
    def __init__(self, recipe: "LinearRecipe", context: Context) -> None:
        self.recipe, self.heads = recipe, context.heads

    def fit(self, train: pd.DataFrame, dev: pd.DataFrame) -> Fit:
        items = merge_items(train)
        self.vectorizer, features = _features(tuple(items["text"]), self.recipe.ngrams)
        mass = distributions(items) * items["weight"].to_numpy()[:, None]
        by_head = np.split(mass, self.heads, axis=1)
        if np.count_nonzero(sum(head_mass.sum(axis=0) for head_mass in by_head)) < 2:
            raise InputError(
                "Every training label is the same. Widen the subset, or check the task."
            )
        fits = [_regression(features, head_mass, self.recipe.c) for head_mass in by_head]
        self.coefficients, self.intercepts = map(np.hstack, zip(*fits, strict=True))
        return Fit()

    def predict(self, texts: Sequence[str]) -> NDArray[np.float64]:
        logits = _transformed(self.vectorizer, tuple(texts)) @ self.coefficients + self.intercepts
        return np.hstack(
            [softmax(head_logits, axis=1) for head_logits in np.split(logits, self.heads, axis=1)]
        )

    def save(self, folder: Path, outputs: Sequence[str]) -> None:
        write_json(folder / "vocabulary.json", self.vectorizer.get_feature_names_out().tolist())
        weights = {"coefficients": self.coefficients, "intercepts": self.intercepts}
        (folder / "model.safetensors").write_bytes(save(weights | {"idf": self.vectorizer.idf_}))

    def load(self, folder: Path) -> None:
        weights = load_file(folder / "model.safetensors")
        self.vectorizer = _vectorizer(self.recipe.ngrams, read_json(folder / "vocabulary.json"))
        self.vectorizer.idf_ = weights["idf"]
        self.coefficients, self.intercepts = weights["coefficients"], weights["intercepts"]


def _regression(
    features: Any, mass: NDArray[np.float64], c: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit a column of coefficients and an intercept per class. Unseen classes get probability 0."""
    # Scale the items' weights to mean 1, so that replicating rows does not weaken the
    # regularisation.
    mass = mass * np.count_nonzero(mass.any(axis=1)) / mass.sum()
    # scikit-learn takes no soft labels: an item enters once per class, weighted by its share.
    rows, classes = np.nonzero(mass)
    seen = np.unique(classes)
    coefficients = np.zeros((features.shape[1], mass.shape[1]))
    intercepts = np.where(mass.any(axis=0), 0, -np.inf)
    if len(seen) > 1:
        regression = LogisticRegression(C=c, solver="newton-cg", tol=1e-7)
        with _threads().limit(limits=1):  # one thread, so that sums always run in the same order
            regression.fit(features[rows], classes, sample_weight=mass[rows, classes])
        fitted = seen[-len(regression.coef_) :]  # with two classes, the first's logit stays 0
        coefficients[:, fitted], intercepts[fitted] = regression.coef_.T, regression.intercept_
    return coefficients, intercepts
