"""Settings that the Snakefile leaves here for the executor, to which Snakemake passes only jobs.

They apply to a user's own rules too.
"""

from pathlib import Path

from pairflow.settings.site import Slurm

settings = Slurm()
claimed: list[Path] = []  # the results that this controller has locked
is_heeded = False  # becomes true when pairflow's executor starts
