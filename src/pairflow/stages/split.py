"""Write each replicate's split of the items. This comes before adjusting, so copies cannot leak."""

import shutil
from pathlib import Path

import pandas as pd

from pairflow.base.files import whole_folder
from pairflow.base.slugs import table_name
from pairflow.data.tables import save_table
from pairflow.sampling.splits import assign
from pairflow.settings.split import Split


def split(output: Path, ingested: Path, how: Split, replicates: list[int]) -> None:
    items = pd.read_parquet(ingested / "items.parquet")
    with whole_folder(output) as folder:
        if (chosen := ingested / "subsets.parquet").exists():  # a simulation's `weigh` needs it too
            shutil.copy(chosen, folder)
        for replicate in replicates:
            table = assign(items, how, replicate).reset_index()
            save_table(folder / table_name("split", replicate), table)
