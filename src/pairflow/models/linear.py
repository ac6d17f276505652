"""Logistic regression on character TF-IDF. It is deterministic, so it takes no seed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from pairflow.errors import InputError
from pairflow.labels import distributions, merge_items
from pairflow.models.base import Context, Fit

if TYPE_CHECKING:
    from pairflow.models.recipes import LinearRecipe


@lru_cache(maxsize=1)  # the datasets of one job share their texts
def _features(texts: tuple[str, ...], ngrams: tuple[int, int]) -> tuple[TfidfVectorizer, Any]:
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=ngrams, min_df=2, sublinear_tf=True
    )
    try:
        return vectorizer, vectorizer.fit_transform(texts)
    except ValueError as error:
        raise InputError(
            "The training texts share no characters to learn from. Check `source.text`."
        ) from error


class Model:
    def __init__(self, recipe: "LinearRecipe", context: Context) -> None:
        self.recipe = recipe

    def fit(self, train: pd.DataFrame, dev: pd.DataFrame) -> Fit:
        items = merge_items(train)
        self.vectorizer, features = _features(tuple(items["text"]), self.recipe.ngrams)
        # Mean 1 over items, so that replication leaves the regularisation alone.
        weights = items["weight"].to_numpy() / items["weight"].mean()
        mass = distributions(items) * weights[:, None]
        # scikit-learn takes no soft labels: an item enters once per class, weighted by its share.
        rows, classes = np.nonzero(mass)
        self.classes = mass.shape[1]
        self.regression = LogisticRegression(C=self.recipe.c, solver="newton-cg", tol=1e-7)
        if len(set(classes)) < 2:
            raise InputError(
                "Every training label is the same. Widen the subset, or check the task."
            )
        with threadpool_limits(1):  # sums then run in one order, on any number of cores
            self.regression.fit(features[rows], classes, sample_weight=mass[rows, classes])
        return Fit()

    def predict(self, texts: Sequence[str]) -> NDArray[np.float64]:
        predicted = np.zeros((len(texts), self.classes))
        features = self.vectorizer.transform(texts)
        predicted[:, self.regression.classes_] = self.regression.predict_proba(features)
        return predicted
