"""A study's jobs and their keys. The Snakefile imports this, so it must import nothing heavy."""
