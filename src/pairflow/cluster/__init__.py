"""Slurm's commands and messages, the script of a job, and why a job failed."""
