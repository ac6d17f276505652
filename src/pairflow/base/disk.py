"""Explain why a file cannot be written, and what the user can do about it."""

import errno
import tempfile
from pathlib import Path

FULL = "The disk or your quota is full. Free some space, and start again."
PROBE_BYTES = 2**20


def disk_fault(error: BaseException) -> str | None:
    """A message for an error caused by a full disk or by permissions; None for any other error."""
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FULL
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and error.filename:
        path = Path(error.filename)
        place = path.parent if path.name.startswith(".") else path  # name no hidden file
        return (
            f"Cannot use {place}: {error.strerror}. Change the permissions there, or "
            "choose another folder with `--config results=FOLDER`."
        )
    return None


def fault_in_writing_to(folder: Path) -> str | None:
    """Try writing to `folder`, and return a message if that fails. Only a write reveals a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError as error:
        return disk_fault(OSError(error.errno, error.strerror, str(folder)))
    return None
