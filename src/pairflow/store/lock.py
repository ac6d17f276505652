"""A lock, so that only one controller (Snakemake's main process) works on a study's results."""

import fcntl
import os
import sys
from pathlib import Path
from typing import IO

from pairflow.base.disk import disk_fault
from pairflow.base.errors import InputError


def claim(results: Path) -> IO[str]:
    """Lock `results` for as long as the returned file stays open.

    Unlike Snakemake's lock, this one is released when its process ends, even by a kill.
    """
    try:
        results.mkdir(parents=True, exist_ok=True)
        lock = (results / ".lock").open("w")
    except OSError as error:
        raise InputError(disk_fault(error) or f"Cannot use {results}: {error.strerror}.") from None
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(
            f"Another Snakemake is working on {results}. Wait for it, or stop it with Ctrl-C."
        ) from None
    except OSError:
        print(f"{results} cannot be locked: start this study once only.", file=sys.stderr)
    return lock


def is_claimed(results: Path) -> bool:
    """Whether a controller holds the lock.

    The controller itself must not call this, because closing the file would release its lock.
    """
    try:
        with (results / ".lock").open() as lock:
            os.lockf(lock.fileno(), os.F_TEST, 0)
    except BlockingIOError:
        return True
    except PermissionError as error:
        return error.filename is None  # with no file name, the error came from the lock test
    except OSError:
        pass
    return False
