"""End the workflow on a user's mistake, with one message."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pairflow.base.disk import disk_fault
from pairflow.base.errors import MISTAKE, InputError


@contextmanager
def one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        if not (message := disk_fault(error) if isinstance(error, OSError) else error):
            raise
        print(f"{MISTAKE}{message}", file=sys.stderr)
        sys.exit(2)
