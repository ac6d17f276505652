"""Pages are sent on, so they show no result of a group that could point at a person."""

import pandas as pd

Groups = set[tuple[str, str]]  # each a variable and a level


def without_groups(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Less the rows that are about any of them."""
    keep = pd.Series(True, table.index)
    for column in table.columns.intersection(["level", "group_a", "group_b"]):
        keep &= ~table.set_index(["variable", column]).index.isin(groups)
    return table[keep]
