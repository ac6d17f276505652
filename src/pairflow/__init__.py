"""Align models with the population they serve, not the crowd that labelled their data.

The names in `__all__` are the library's interface. Its modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pairflow.base.errors import InputError
from pairflow.base.home import SNAKEFILE

if TYPE_CHECKING:
    from pairflow.api.adjust import adjust
    from pairflow.api.audit import audit
    from pairflow.api.estimate import estimate
    from pairflow.api.prevalence import prevalence
    from pairflow.api.rank import rank
    from pairflow.api.recalibrate import recalibrate
    from pairflow.api.results import results
    from pairflow.api.score import score

__all__ = [
    "SNAKEFILE",
    "InputError",
    "adjust",
    "audit",
    "estimate",
    "prevalence",
    "rank",
    "recalibrate",
    "results",
    "score",
]


def __getattr__(name: str) -> Any:
    # The functions are imported late, since the Snakefile must not wait for pandas.
    if name in __all__:
        return getattr(import_module(f"pairflow.api.{name}"), name)
    raise AttributeError(f"module 'pairflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__  # for help(pairflow), and a notebook's completions
