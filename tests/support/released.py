"""What each release stored, by its commit: see tests/released/store.sh."""

import tarfile

import pandas as pd

from support.project import ROOT

RELEASED = ROOT / "tests/released"
COMMITS = ["efdb56d", "333437e"]


def unpack(folder, commit=COMMITS[0]):
    with tarfile.open(RELEASED / f"{commit}.tar.xz") as archive:
        archive.extractall(folder, filter="tar")
    return folder


def assert_same_table(new, old, tolerance):
    """Numbers within `tolerance`, and all else exactly. Columns may be added at the end."""
    read = {".csv": pd.read_csv, ".parquet": pd.read_parquet}.get(old.suffix, _read_json_lines)
    before = read(old)
    after = read(new).iloc[:, : before.shape[1]]
    pd.testing.assert_frame_equal(after, before, rtol=0, atol=tolerance, obj=old.name)


def _read_json_lines(path):
    return pd.read_json(path, lines=True)
