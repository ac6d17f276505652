"""What the Snakefile leaves for the executor, since Snakemake hands that nothing but jobs.

It holds for a user's own rules too.
"""

from pathlib import Path

from pairflow.settings.site import Slurm

settings = Slurm()
claimed: list[Path] = []  # the results that this controller has locked
is_heeded = False  # until pairflow's executor starts
