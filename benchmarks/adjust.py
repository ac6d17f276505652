"""Time raking beside weightipy, and `pairflow adjust` on 1.3 and 13 million synthetic rows."""

import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import weightipy
from measuring import measure_command, publish

from pairflow.base.notes import Notes
from pairflow.matching.population import read_population
from pairflow.matching.strata import stratify
from pairflow.reading.annotations import read_annotations
from pairflow.settings.options import Reading, Weighting
from pairflow.weighting.weights import weights_of

ROWS, PER_ITEM, PER_ANNOTATOR = 1_300_000, 10, 50
POOL = {
    "sex": {"male": 0.55, "female": 0.45},
    "age": {"18-29": 0.3, "30-44": 0.35, "45-64": 0.25, "65+": 0.1},
    "race": {"white": 0.7, "black": 0.12, "hispanic": 0.08, "asian": 0.07, "other": 0.03},
}


def export(part):
    """`ROWS` annotations of texts of 170 characters, with ids that no other part has."""
    rng = np.random.default_rng(part)
    item, person = np.arange(ROWS) // PER_ITEM, rng.integers(ROWS // PER_ANNOTATOR, size=ROWS)
    ids = pd.Series(item + part * ROWS).astype("str")
    people = {
        name: rng.choice(list(shares), ROWS // PER_ANNOTATOR, p=list(shares.values()))[person]
        for name, shares in POOL.items()
    }
    return pd.DataFrame(
        {
            "item": ids,
            "annotator": person + part * ROWS,
            "text": ids + " is a synthetic comment," * 7,
            "label": rng.integers(2, size=ROWS),
            **people,
        }
    )


def raking():
    """Both start from the same table of strings, and end with a weight per row."""
    rows, notes = export(0), Notes()
    annotations = read_annotations([rows], Reading(), notes)
    margins = read_population("us-adults", list(POOL), {}, notes)
    percent = {
        m.index.names[0]: {cell[0]: 100 * share for cell, share in m.items()} for m in margins
    }
    calls = {
        "rake_pairflow": lambda: weights_of(
            stratify(annotations, margins, {}, [], Weighting(), notes)[1], Weighting()
        ),
        "rake_weightipy": lambda: weightipy.weight(
            rows[list(POOL)], weightipy.scheme_from_dict(percent)
        ),
    }
    np.testing.assert_allclose(*(call() for call in calls.values()), rtol=1e-3)
    return [
        (case, ROWS, min(timeit.repeat(call, number=1, repeat=3)), None)
        for case, call in calls.items()
    ]


def write_export(path, parts):
    with path.open("wb") as file:
        for part in range(parts):
            options = pyarrow.csv.WriteOptions(include_header=part == 0)
            pyarrow.csv.write_csv(pa.Table.from_pandas(export(part)), file, options)


def whole_command(folder, parts):
    flags = ["--population=us-adults", f"--on={','.join(POOL)}", "--out=train.parquet"]
    return "command", parts * ROWS, *measure_command(["adjust", "export.csv", *flags], folder)


if __name__ == "__main__":
    # In another process, since a child's peak memory would include what this one holds.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as other:
        results = other.submit(raking).result()
        for parts in (1, 10):
            other.submit(write_export, Path(folder, "export.csv"), parts).result()
            results.append(whole_command(folder, parts))
    table = pd.DataFrame(results, columns=["case", "rows", "seconds", "peak_mb"])
    ours, theirs, small, large = publish("adjust", table)
    print(f"Raking is {theirs.seconds / ours.seconds:.1f} times as fast as weightipy.")
    print(
        f"Ten times the rows take {large.seconds / small.seconds:.1f} times the time "
        f"and {large.peak_mb / small.peak_mb:.1f} times the memory."
    )
