"""The prediction of a model with a head per stratum."""

from collections.abc import Mapping

import pandas as pd

from pairflow.labels import class_columns


def mixed(predictions: pd.DataFrame, shares: Mapping[str, float]) -> pd.DataFrame:
    """Per item, the heads' mean, weighted by the population's `shares` of their strata."""
    weights = predictions["stratum"].map(shares)
    weighted = predictions[class_columns(predictions)].mul(weights, axis=0)
    return weighted.groupby(predictions["item"], sort=False).sum() / sum(shares.values())
