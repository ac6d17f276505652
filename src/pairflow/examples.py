"""Turn adjusted annotations into all that a model sees: texts, labels and weights."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.errors import InputError
from pairflow.files import whole_folder, write_json
from pairflow.labels import class_columns, digest, distributions, merge_items
from pairflow.names import slug, table_name
from pairflow.options import Adjustment
from pairflow.study import Cell, Dataset


def examples(
    output: Path,
    cell: Cell,
    ingested: Path,
    weighed: Path,
    datasets: dict[str, Dataset],
    replicates: list[int],
) -> None:
    """Test items come with no label: none can leak, and none is part of a run's key."""
    texts = pd.read_parquet(ingested / "items.parquet").set_index("item")["text"]
    record: dict[str, Any] = {"tables": {}, "warnings": []}
    with whole_folder(output) as folder:
        for name, dataset in datasets.items():
            for replicate in replicates:
                file = table_name(name, replicate)
                rows = pd.read_parquet(weighed / file)
                labelled, ties = label(rows[rows["split"] != "test"], dataset)
                where = f"dataset {name!r} ({', '.join(map(slug, cell))}, replicate {replicate})"
                if labelled["split"].nunique() < 2:
                    raise InputError(f"In {where}, ties leave a split empty. Change its `ties`.")
                if ties:
                    record["warnings"].append(f"{ties} items of {where} tie; rule: {dataset.ties}.")
                # From the references, since adjusting may drop all of an item's annotations.
                scored = pd.read_parquet(weighed / "references" / file).index.unique("item")
                test = pd.DataFrame({"item": scored, "split": "test"})
                table = pd.concat([labelled, test], ignore_index=True)
                table.insert(1, "text", table["item"].map(texts))
                table.to_parquet(folder / file, compression="zstd")
                record["tables"][file] = _facts(table)
        write_json(folder / "record.json", record)


def label(rows: pd.DataFrame, dataset: Adjustment) -> tuple[pd.DataFrame, int]:
    """Rows with the dataset's kind of label, and the number of items whose majority is tied."""
    if dataset.labels == "individual":
        return rows, 0
    items = merge_items(rows)
    if dataset.labels == "soft":
        return items, 0
    shares = distributions(items)
    leads = np.isclose(shares, shares.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    tied = leads.sum(axis=1) > 1
    last = shares.shape[1] - 1
    winner = (
        last - leads[:, ::-1].argmax(axis=1) if dataset.ties == "positive" else leads.argmax(axis=1)
    )
    items[class_columns(items)] = np.eye(last + 1)[winner]
    return items[~tied] if dataset.ties == "drop" else items, int(tied.sum())


def _facts(table: pd.DataFrame) -> dict[str, Any]:
    train = table[table["split"] == "train"]
    return {
        "content": digest(table),
        "train_rows": len(train),
        "train_items": train["item"].nunique(),
        "items": table["item"].nunique(),
        "mean_characters": float(train["text"].str.len().mean()),
    }
