"""A page's answer, and the table of findings that a command returns."""

from collections.abc import Sequence

import pandas as pd


def findings_table(answer: Sequence[str], details: Sequence[str]) -> pd.DataFrame:
    parts = ["answer"] * len(answer) + ["detail"] * len(details)
    return pd.DataFrame({"finding": [*answer, *details], "part": parts})
