"""Which files of a keyed folder pairflow wrote, and whether they are still there."""

import re
from collections.abc import Sequence
from pathlib import Path

from pairflow.base.files import MANIFEST, files_in
from pairflow.base.note_files import read_note

KEY = "[0-9a-f]{16}"
MARKER = ".done"  # the only file in a keyed folder that Snakemake tracks
STAMP = ".snakemake_timestamp"  # in the folders that earlier versions stored
# Folders stored by earlier versions have no manifest. pairflow's files in them have these names.
EARLIER_NAMES = re.compile(
    r"(annotations|items|subsets|(dev_)?(predictions|metrics)|dev_items|intervals|constant|choice"
    r"|spread|fairness|label_rates|summary|differences|comparison|runs|shifts|sweep|original"
    rf"|.*-\d+|(.*/)?categories/{KEY})\.parquet"
    r"|(crowd|record|facts|run|runs|weights|warnings|checksums)\.json"
    r"|curve\.csv|body\.html|audit/(audit\.html|[a-z_]+\.csv)|model/[^/]+"
)
COPYING_SECONDS = 60  # slack for a copied folder, whose files get new times in any order


def is_whole(folder: Path, vital: Sequence[str] = ()) -> bool:
    """Whether a result is complete. Purging a scratch disk deletes files but leaves folders.

    If `vital` is given, only the files that match its globs are checked, and the folder does not
    need a manifest.
    """
    sizes = read_note(folder / MANIFEST)
    if not vital:
        return sizes is not None and all(_is_left(folder / name, sizes[name]) for name in sizes)
    if sizes is None:
        return all(any(map(_is_left, folder.glob(pattern))) for pattern in vital)
    needed = (name for name in sizes if any(map(Path(name).match, vital)))
    return all(_is_left(folder / name, sizes[name]) for name in needed)


def users_files(folder: Path) -> list[Path]:
    """The files in a keyed folder that pairflow did not write, and all its links."""
    names = files_in(folder)
    if (written := read_note(folder / MANIFEST)) is None:
        written = _written_earlier(folder, names)
    ours = {*written, MANIFEST, MARKER, STAMP}
    return [folder / name for name in names if name not in ours or (folder / name).is_symlink()]


def _is_left(file: Path, size: int = 1) -> bool:
    return file.is_file() and (size == 0 or file.stat().st_size > 0)


def _written_earlier(folder: Path, names: list[str]) -> dict[str, None]:
    """Guess which files pairflow wrote, in a folder that has no manifest.

    Such a file has a known name, and is no newer than the result.
    """
    ends = (
        path.stat().st_mtime for name in (STAMP, "run.json") if (path := folder / name).exists()
    )
    if (end := next(ends, None)) is None:
        return {}
    is_download = "download" in (parent.name for parent in folder.parents[:3])
    return {
        name: None
        for name in names
        if is_download or EARLIER_NAMES.fullmatch(name)
        if (folder / name).lstat().st_mtime < end + COPYING_SECONDS
    }
