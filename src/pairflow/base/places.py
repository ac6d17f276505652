"""Prefix an error's message with the place where it arose."""

from collections.abc import Iterator
from contextlib import contextmanager

from pairflow.base.errors import InputError


@contextmanager
def errors_headed(heading: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{heading}: {error}") from None
