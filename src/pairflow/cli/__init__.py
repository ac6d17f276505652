"""The command line."""

from pairflow.cli.parser import main

__all__ = ["main"]
