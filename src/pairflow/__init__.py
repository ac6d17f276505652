"""Align models with the population they serve, not the crowd that labelled their data.

The names in `__all__` are the library's interface. Its modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pairflow.errors import InputError

if TYPE_CHECKING:
    from pairflow.aligning import adjust
    from pairflow.auditing.interface import audit

__all__ = ["InputError", "adjust", "audit"]

# Imported late, since the Snakefile must not wait for pandas.
_HOMES = {"adjust": "pairflow.aligning", "audit": "pairflow.auditing.interface"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'pairflow' has no attribute {name!r}")
