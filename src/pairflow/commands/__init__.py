"""One function per command, on DataFrames and paths."""
