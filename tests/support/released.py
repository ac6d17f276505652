"""What each release stored, by its commit: see tests/released/store.sh."""

import tarfile

import numpy as np
import pandas as pd

from support.project import ROOT

RELEASED = ROOT / "tests/released"
COMMITS = ["efdb56d", "333437e"]
OVER_ITEMS = {
    *("metrics", "dev_metrics", "summary", "intervals", "differences", "comparison", "fairness"),
    *("shifts", "sweep", "groups", "rates", "overall", "shift", "characteristics", "variance"),
}
GONE = ["draws", "skipped"]
KEYS = ["dataset", "model", "baseline", "reference", "group", "metric", "seed"]
KEYS += ["variable", "level", "outcome", "weighting"]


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


def assert_table_holds(new, old, tolerance):
    """If rates over items changed its numbers, it must still have its columns and rows."""
    if old.stem not in OVER_ITEMS:
        return assert_same_table(new, old, tolerance)
    before, after = pd.read_csv(old).drop(columns=GONE, errors="ignore"), pd.read_csv(new)
    assert [name for name in after if name in before] == list(before), old.name
    keys = [name for name in KEYS if name in before]
    assert len(before[keys].merge(after[keys].drop_duplicates())) == len(before), old.name
    if old.stem == "metrics":  # every item has as many labels there, so the pool's scores stay
        same = "reference == 'pool' and dataset != 'recalibrated'"
        both = before.query(same).merge(after, on=keys)
        np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=tolerance)
        assert len(both)


def _read_json_lines(path):
    return pd.read_json(path, lines=True)
