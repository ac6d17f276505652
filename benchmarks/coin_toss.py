"""How often a coin, tossed once per real annotator, reaches the audit's headline.

It needs the data sets, in PAIRFLOW_MIRROR.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from estimate import real_pool
from measuring import publish

import pairflow

TRIALS = 200


def is_named(rows, generator):
    people, ids = pd.factorize(rows["annotator"])
    coin = generator.choice(["heads", "tails"], len(ids))[people]
    tables = pairflow.audit(rows.assign(coin=coin), by="coin")
    return tables["findings"]["finding"].str.contains("coin").any()


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    results, generator = [], np.random.default_rng(0)
    for name in ("crehate", "popquorn", "sap2019"):
        rows = real_pool(name, Path(os.environ["PAIRFLOW_MIRROR"]))[["item", "annotator", "label"]]
        share = np.mean([is_named(rows, generator) for _ in range(TRIALS)])
        results.append({"pool": name, "in_headline": 100 * share})
    publish("coin-toss", pd.DataFrame(results))
