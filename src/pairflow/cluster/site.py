"""The settings under `slurm`, which the Snakefile leaves here for the executor.

They hold for a user's own rules too, and Snakemake hands an executor nothing but jobs.
"""

from pairflow.settings.site import Slurm

settings = Slurm()
is_heeded = False  # until pairflow's executor starts
