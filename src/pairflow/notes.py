from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Notes:
    """What was guessed, dropped or changed; and, of that, what a user should weigh."""

    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # pages show these, so they quote no id

    def for_others(self, inputs: Iterable[object]) -> list[str]:
        """The warnings for a page that is sent on, whose readers need not see the folders."""
        warnings = list(dict.fromkeys(self.warnings))
        for path in (own for own in inputs if isinstance(own, Path | str)):
            warnings = [text.replace(str(path), Path(path).name) for text in warnings]
        return warnings
