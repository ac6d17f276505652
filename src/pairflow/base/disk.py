"""Why files cannot be written, in words that name the way out."""

import errno
import tempfile
from pathlib import Path

FULL = "The disk or your quota is full. Free some space, and start again."
PROBE_BYTES = 2**20


def disk_fault(error: BaseException) -> str | None:
    """None for an error that neither space nor permissions explain."""
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FULL
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and error.filename:
        path = Path(error.filename)
        place = path.parent if path.name.startswith(".") else path  # users see no hidden file
        return (
            f"Cannot use {place}: {error.strerror}. Change the permissions there, or "
            "choose another folder with `--config results=FOLDER`."
        )
    return None


def fault_in_writing_to(folder: Path) -> str | None:
    """Found by trying, since nothing else shows a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError as error:
        return disk_fault(OSError(error.errno, error.strerror, str(folder)))
    return None
