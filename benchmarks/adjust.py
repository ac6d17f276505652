"""Time raking beside weightipy, and `pairflow adjust` beside pyarrow alone."""

import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import weightipy
from measuring import in_turns, measure_command, measure_python, publish, summary_of_turns

from pairflow.base.notes import Notes
from pairflow.commands.adjust import align
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.inputs.matching.characteristics import Matching
from pairflow.inputs.matching.population import margins_of, read_population
from pairflow.inputs.matching.strata import stratify
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading
from pairflow.weighting.weights import weights_of

ROWS, PER_ITEM, PER_ANNOTATOR = 1_300_000, 10, 50
ROUNDS = 7
FLAGS = ["--population=us-adults", "--on=sex,age,race"]
COMMAND = ["adjust", "export.csv", *FLAGS, "--out=train.parquet"]
# The same file in and the same rows out, with no check and no weighing.
LIMIT = """
import numpy, pyarrow.csv, pyarrow.parquet
types = dict.fromkeys(["item", "annotator", "label"], "string")
options = pyarrow.csv.ConvertOptions(column_types=types)
table = pyarrow.csv.read_csv("export.csv", convert_options=options)
copies = numpy.load("copies.npy")
with pyarrow.parquet.ParquetWriter("limit.parquet", table.schema) as writer:
    for start in range(0, len(table), 100_000):
        counts = copies[start : start + 100_000]
        places = numpy.arange(len(counts)).repeat(counts)
        writer.write_table(table.slice(start, len(counts)).take(places))
"""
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
    matching = Matching(read_annotations([rows], Reading(), notes), {}, [], Weighting())
    population = read_population("us-adults", Weighting(), notes)
    margins = margins_of(population, list(POOL), matching, notes)
    percent = {
        m.index.names[0]: {cell[0]: 100 * share for cell, share in m.items()} for m in margins
    }
    calls = {
        "rake_pairflow": lambda: weights_of(stratify(matching, margins, notes)[1], Weighting()),
        "rake_weightipy": lambda: weightipy.weight(
            rows[list(POOL)], weightipy.scheme_from_dict(percent)
        ),
    }
    np.testing.assert_allclose(*(call() for call in calls.values()), rtol=1e-3)
    cases = {
        name: lambda call=call: [timeit.timeit(call, number=1)] for name, call in calls.items()
    }
    return summary_of_turns(in_turns(cases, ROUNDS, ["seconds"]), "rake_weightipy")


def write_export(path, parts):
    with path.open("wb") as file:
        for part in range(parts):
            options = pyarrow.csv.WriteOptions(include_header=part == 0)
            pyarrow.csv.write_csv(pa.Table.from_pandas(export(part)), file, options)


def write_copies(folder):
    copies = align([folder / "export.csv"], "us-adults", on=list(POOL)).copies
    np.save(folder / "copies.npy", copies)


def same_rows(*paths):
    first, *others = (pd.read_parquet(path) for path in paths)
    return all(first.equals(other) for other in others)


if __name__ == "__main__":
    # In another process, since a child's peak memory would include what this one holds.
    with TemporaryDirectory() as name, ProcessPoolExecutor(1) as other:
        folder = Path(name)
        publish("raking", other.submit(raking).result())
        other.submit(write_export, folder / "export.csv", 1).result()
        other.submit(write_copies, folder).result()
        cases = {
            "command": partial(measure_command, COMMAND, folder),
            "limit": partial(measure_python, ["-c", LIMIT], folder),
        }
        small, _ = publish("adjust", summary_of_turns(in_turns(cases, ROUNDS), "limit"))
        assert other.submit(same_rows, *folder.glob("*.parquet")).result()
        other.submit(write_export, folder / "export.csv", 10).result()
        seconds, peak_mb = measure_command(COMMAND, folder)
    row = {"rows": 10 * ROWS, "seconds": seconds, "peak_mb": peak_mb}
    row |= {"times_the_time": seconds / small.seconds, "times_the_memory": peak_mb / small.peak_mb}
    publish("adjust_large", pd.DataFrame([row]))
