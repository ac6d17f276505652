"""Write the simulated labels of one task and β, for each replicate."""

from pathlib import Path

from pairflow.base.files import whole_folder
from pairflow.base.slugs import table_name
from pairflow.data.crowd import load_crowd
from pairflow.data.tables import save_table
from pairflow.sampling.simulation import draw_labels, sampler_of_shares, type_shares


def simulate(
    output: Path,
    ingested: Path,
    task: str,
    beta: float,
    size: int,
    shifts: dict[str, float],
    scale: str,
    slots: dict[str, int],
    replicates: list[int],
) -> None:
    """Per replicate: each item's `p`, each type's chance of a positive label, and the labels."""
    sampled_shares = sampler_of_shares(load_crowd(ingested).rows, size, task)
    with whole_folder(output) as folder:
        for replicate in replicates:
            p = sampled_shares(replicate)
            chances = type_shares(p, beta, shifts, scale)
            labels = draw_labels(chances, slots, task, replicate, beta)
            save_table(folder / table_name("original", replicate), p.reset_index())
            chances.to_parquet(folder / table_name("chances", replicate))
            save_table(folder / table_name("annotations", replicate), labels)
