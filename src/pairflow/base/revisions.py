"""Which version of an encoder a folder holds."""

from pathlib import Path

from pairflow.base.files import hash_text, sha256


def revision_file(encoder: Path) -> Path:
    """The file in which a download records its commit.

    Its name includes a hash of the encoder's files, so editing any of them invalidates it.
    """
    files = [path for path in sorted(encoder.glob("[!.]*")) if path.is_file()]
    return encoder / f".files-{hash_text(repr([(path.name, sha256(path)) for path in files]))}"


def encoder_revision(encoder: Path) -> str:
    """The commit of a downloaded encoder. For any other encoder, a hash of its files."""
    note = revision_file(encoder)
    return note.read_text() if note.exists() else note.name.removeprefix(".")
