"""Slurm's commands and words, the script of a job, and why a job failed."""
