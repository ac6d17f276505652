"""What makes a function public: its list of parameters, and messages in Python's own words."""

import inspect
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pairflow.base.errors import InputError
from pairflow.settings.arguments import choices_of, meanings
from pairflow.settings.validation import unknown
from pairflow.settings.wording import for_python

P = ParamSpec("P")
Result = TypeVar("Result")

TABLES = """\
A table is a DataFrame, a Hugging Face `Dataset` or the path of a file. A `Dataset`'s `ClassLabel`
columns are read as their names, not their numbers. `population` may also be a dict of shares or
counts, such as `{"sex": {"female": 0.51, "male": 0.49}}`."""
ERRORS = """\
A mistake in the input raises `pairflow.InputError`, whose message says how to mend it. Whatever
could change the answer is issued as a `UserWarning`."""


def public(function: Callable[P, Result]) -> Callable[P, Result]:
    """Check a function's keywords, reword its messages, issue its warnings, and list its params."""
    name, parameters = function.__name__, inspect.signature(function).parameters

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Result:
        # One dict of options may serve several functions, though some do nothing in this one.
        idle = {key: kwargs.pop(key) for key in list(kwargs) if key not in parameters}
        for key in (key for key in idle if key not in meanings(name)):
            raise InputError(f"pairflow.{name} got an {unknown('option', key, parameters)}")
        given = list(_names_in([*args, *kwargs.values()]))
        try:
            result = function(*args, **kwargs)
        except InputError as error:
            error.args = (for_python(str(error), given),)  # the same error keeps its `draft`
            raise
        table: Any = result
        if isinstance(result, dict):
            table = result["findings"]
            table["finding"] = [for_python(text, given) for text in table["finding"]]
        notes = table.attrs["pairflow"]
        for kind in ("remarks", "warnings"):
            notes[kind] = [for_python(text, given) for text in notes[kind]]
        notes["remarks"] += [
            f"`{key}=` has no effect in `pairflow.{name}`." for key in idle if idle[key] is not None
        ]
        for warning in dict.fromkeys(notes["warnings"]):
            warnings.warn(warning, stacklevel=2)
        return result

    listed = [
        f"{key}\n{textwrap.indent(textwrap.fill(text, 84), '    ')}"
        for key, text in parameter_texts(function).items()
    ]
    heading = "Parameters\n----------\n"
    call.__doc__ = "\n\n".join(
        [inspect.getdoc(function) or "", TABLES, ERRORS, heading + "\n".join(listed)]
    )
    return call


def parameter_texts(function: Callable[..., Any]) -> dict[str, str]:
    """What each parameter means, with its choices if it has any."""
    texts = meanings(function.__name__)
    for name in texts:
        if len(choices := choices_of(name)) > 1:
            texts[name] += " One of " + ", ".join(f'`"{choice}"`' for choice in choices) + "."
    return {name: texts[name] for name in inspect.signature(function).parameters}


def _names_in(given: Any) -> Iterator[Path | str]:
    """The paths and names among the arguments, which messages may repeat without quotes."""
    if isinstance(given, Path | str):
        yield given
    elif isinstance(given, list | tuple | Mapping):
        for part in given.items() if isinstance(given, Mapping) else given:
            yield from _names_in(part)
