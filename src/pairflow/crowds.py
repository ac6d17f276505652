"""One task's annotations with all that is known of who made them, and how `ingest` stores that."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from pairflow.files import read_json, write_json
from pairflow.labels import Classes
from pairflow.weights import Pool


@dataclass(frozen=True)
class Crowd:
    """Each table has a row per annotation."""

    rows: pd.DataFrame  # the categories `item, annotator, label`, and `given`, the label as written
    pool: Pool
    groups: pd.DataFrame  # a categorical column per characteristic
    numbers: pd.DataFrame  # those characteristics that are numeric, as numbers
    targets: dict[str, dict[str, float]]  # the population's shares of the groups

    @property
    def classes(self) -> Classes:
        return Classes.of(self.rows["label"])


def save_crowd(folder: Path, crowd: Crowd) -> None:
    """Sorted, so that the order of a file's rows reaches no result."""
    parts = {"stratum ": crowd.pool.strata, "group ": crowd.groups, "number ": crowd.numbers}
    table = crowd.rows.assign(base=1.0 if crowd.pool.base is None else crowd.pool.base)
    table = pd.concat([table, *(part.add_prefix(name) for name, part in parts.items())], axis=1)
    table.sort_values(list(table)).to_parquet(folder / "annotations.parquet", index=False)
    # Parquet need not keep the order of categories, nor those that no row has.
    categories = table.drop(columns=["item", "annotator"]).select_dtypes("category")
    about = {
        "categories": {name: asdict(Classes.of(column)) for name, column in categories.items()},
        "margins": crowd.pool.targets,
        "targets": crowd.targets,
    }
    write_json(folder / "crowd.json", about)


def load_crowd(folder: Path) -> Crowd:
    table, about = pd.read_parquet(folder / "annotations.parquet"), read_json(folder / "crowd.json")
    for name in ("item", "annotator"):
        table[name] = table[name].astype("str").astype("category")
    for name, kind in about["categories"].items():
        table[name] = table[name].cat.set_categories(kind["names"], kind["ordered"])

    def part(prefix: str) -> pd.DataFrame:
        own = table.loc[:, table.columns.str.startswith(prefix)]
        return own.rename(columns=lambda name: name.removeprefix(prefix))

    people = table["annotator"].cat.codes.to_numpy()
    pool = Pool(part("stratum "), about["margins"], people, table["base"].to_numpy())
    rows = table[["item", "annotator", "label", "given"]]
    return Crowd(rows, pool, part("group "), part("number "), about["targets"])
