"""Which jobs a study has, and their keys. The Snakefile reads it, so it imports nothing heavy."""
