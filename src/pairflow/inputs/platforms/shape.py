"""What an adapter gives back."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from pairflow.inputs.annotations.columns import usual


@dataclass(frozen=True)
class Shape:
    rows: pd.DataFrame  # one per annotation
    named: dict[str, str] = field(default_factory=dict)  # by role, the column that its flag means
    hints: dict[str, str] = field(default_factory=dict)  # by role, the column if no flag is given

    def hinting(self, **columns: str | None) -> Self:
        """With those of `columns` that the rows have."""
        found = {role: name for role, name in columns.items() if name and name in self.rows}
        return replace(self, hints=self.hints | found)

    def unless_usual(self, **columns: str | None) -> Self:
        """As `hinting`, for the roles that no column has a usual name for."""
        return self.hinting(**{r: name for r, name in columns.items() if not usual(r, self.rows)})
