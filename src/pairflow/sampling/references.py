"""What a cell's test predictions are scored against, whether its labels are real or simulated."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pairflow.data.crowd import Crowd
from pairflow.sampling.ratings import References, real_references, simulated_references


def references_of(
    weighed: Path, tables: Mapping[tuple[str, int], pd.DataFrame], crowd: Crowd | None
) -> tuple[References, pd.Index]:
    """Also the items that they cover. `tables` has the test references by dataset and replicate."""
    if crowd:
        return real_references(weighed, tables, crowd), crowd.rows["item"].cat.categories
    items = pd.Index(pd.concat(tables.values())["item"].unique())
    return simulated_references(dict(tables), items), items
