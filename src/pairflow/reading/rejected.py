"""Work that a platform marks as rejected or withdrawn."""

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.settings.options import Reading


def accepted(
    rows: pd.DataFrame,
    columns: dict[str, str | None],
    annotators: pd.DataFrame | None,
    reading: Reading,
    notes: Notes,
) -> pd.Series:
    """Which of the joined `rows` to keep. `annotators` is their table as it was read."""
    return pd.Series(True, rows.index)
