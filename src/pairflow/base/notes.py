"""Remarks and warnings that are collected for the user while input is read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Notes:
    """A remark says how the input was read. A warning tells of what could change the answer."""

    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # pages show these, so they quote no id

    def for_others(self, inputs: Iterable[object]) -> list[str]:
        """The warnings with input paths cut to file names, since the page may be shared."""
        warnings = list(dict.fromkeys(self.warnings))
        for path in (given for given in inputs if isinstance(given, Path | str)):
            warnings = [text.replace(str(path), Path(path).name) for text in warnings]
        return warnings
