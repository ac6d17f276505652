"""Which version of an encoder a folder holds."""

from pathlib import Path

from pairflow.base.files import hash_text, sha256


def revision_file(encoder: Path) -> Path:
    """Where a download notes its commit. Named by the files' hash, so an edit voids the note."""
    files = [path for path in sorted(encoder.glob("[!.]*")) if path.is_file()]
    return encoder / f".files-{hash_text(repr([(path.name, sha256(path)) for path in files]))}"


def encoder_revision(encoder: Path) -> str:
    """The commit of a downloaded encoder, or a hash of the files of any other."""
    note = revision_file(encoder)
    return note.read_text() if note.exists() else note.name.removeprefix(".")
