"""Turn adjusted annotations into all that a model sees: texts, labels and weights."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, whole_folder, write_json
from pairflow.base.slugs import table_name
from pairflow.data.examples import digest
from pairflow.data.labels import Classes
from pairflow.settings.study import Cell, Dataset
from pairflow.weighting.labelling import label


def examples(
    output: Path,
    cell: Cell,
    ingested: Path,
    weighed: Path,
    datasets: dict[str, Dataset],
    replicates: list[int],
) -> None:
    """The items to predict carry no labels, so those cannot leak or change a run's key."""
    texts = pd.read_parquet(ingested / "items.parquet").set_index("item")["text"]
    texts = texts.astype("category")
    classes = Classes(**read_json(weighed / "record.json")["classes"])
    record: dict[str, Any] = {"tables": {}, "warnings": []}
    with whole_folder(output) as folder:
        for name, dataset in datasets.items():
            where, ties = (
                f"dataset {name!r} ({', '.join(str(part) for part in cell if part is not None)})",
                [],
            )
            classes.require_order_for(dataset.ties)
            for replicate in replicates:
                file = table_name(name, replicate)
                rows = pd.read_parquet(weighed / file)
                labelled, tied = label(rows[rows["split"] != "test"], dataset)
                if tied and _parts(labelled) < _parts(rows[rows["split"] != "test"]):
                    raise InputError(
                        f"In {where}, ties leave a split or a head with no label. Change "
                        "its `ties`."
                    )
                if dataset.item_weights == "equal":
                    labelled = labelled.assign(weight=1.0)
                asked = pd.read_parquet(weighed / "asked" / table_name("items", replicate))
                table = _with_texts([labelled, asked], texts)
                table.to_parquet(folder / file, index=False)
                record["tables"][file] = _facts(table)
                ties.append(tied)
            if any(ties):
                record["warnings"].append(
                    f"{np.mean(ties):.{int(len(ties) > 1)}f} items of {where} tie"
                    f"{', counted for each head' * (dataset.adjust == 'mix')}"
                    f"{', on average' * (len(ties) > 1)}; rule: {dataset.ties}."
                )
        write_json(folder / "record.json", record)


def _parts(rows: pd.DataFrame) -> int:
    heads = rows[rows["split"] == "train"].filter(["stratum"]).nunique().sum()
    return int(rows["split"].nunique() + heads)


def _with_texts(parts: list[pd.DataFrame], texts: pd.Series) -> pd.DataFrame:
    """Items, texts and splits stay categories, so that a copied row copies no text."""
    items, splits = (
        pd.api.types.union_categoricals([part[name].astype("category") for part in parts])
        for name in ("item", "split")
    )
    table = pd.concat([part.drop(columns=["item", "split"]) for part in parts], ignore_index=True)
    items = items.remove_unused_categories()
    used = texts.reindex(items.categories).array.remove_unused_categories()
    keys = pd.DataFrame({"item": items, "text": used.take(items.codes), "split": splits})
    return pd.concat([keys, table], axis=1)


def _facts(table: pd.DataFrame) -> dict[str, Any]:
    train = table[table["split"] == "train"]
    lengths = table["text"].cat.categories.str.len().to_numpy()
    return {
        "content": digest(table),
        "train_rows": len(train),
        "train_items": train["item"].nunique(),
        "items": table["item"].nunique(),
        "mean_characters": float(lengths[train["text"].cat.codes].mean()),
    }
