"""What an adapter gives back."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from pairflow.inputs.annotations.columns import usual


@dataclass(frozen=True)
class Shape:
    rows: pd.DataFrame  # one per annotation
    named: dict[str, str] = field(default_factory=dict)  # role to column; overrides the flag
    hints: dict[str, str] = field(default_factory=dict)  # role to column; used if no flag is given

    def hinting(self, **columns: str | None) -> Self:
        """Add `columns` as hints, skipping any that the rows lack."""
        found = {role: name for role, name in columns.items() if name and name in self.rows}
        return replace(self, hints=self.hints | found)

    def unless_usual(self, **columns: str | None) -> Self:
        """Like `hinting`, but skip a role if some column already has a usual name for it."""
        return self.hinting(**{r: name for r, name in columns.items() if not usual(r, self.rows)})
