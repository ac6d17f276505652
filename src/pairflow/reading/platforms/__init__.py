"""The annotation platforms' own shapes, each brought into the one long table."""

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.settings.options import Reading


def long_tables(
    tables: list[pd.DataFrame], reading: Reading, notes: Notes
) -> tuple[list[pd.DataFrame], Reading]:
    """Each table with a row per annotation, and `reading` with the columns that its shape gives."""
    return tables, reading
