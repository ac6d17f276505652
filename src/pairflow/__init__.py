"""Align models with the population they serve, not the crowd that labelled their data.

The names in `__all__` are the library's interface. Its modules are private.
"""

from typing import TYPE_CHECKING, Any

from pairflow.errors import InputError

if TYPE_CHECKING:
    from pairflow.aligning import adjust

__all__ = ["InputError", "adjust"]


def __getattr__(name: str) -> Any:
    if name == "adjust":  # imported late, since the Snakefile must not wait for pandas
        from pairflow.aligning import adjust

        return adjust
    raise AttributeError(f"module 'pairflow' has no attribute {name!r}")
