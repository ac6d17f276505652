"""The types of the public functions' settings."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Names: TypeAlias = str | Sequence[str]
Value: TypeAlias = str | int | float
Values: TypeAlias = Value | Sequence[Value]
Where: TypeAlias = Mapping[str, Values] | Names
Amount: TypeAlias = Mapping[str, str] | Names
Scales: TypeAlias = Mapping[str, str | Sequence[float]] | Sequence[float] | Names
