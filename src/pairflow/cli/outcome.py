"""Print a command's outcome: what was read, any warnings, the answer, and where the output is."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from pairflow.base.notes import Notes
from pairflow.cli.printing import printable, say

WIDEST = 100  # longer lines are hard to read, however wide the terminal is


def tell(notes: Notes, answer: Sequence[str], wrote: str, table: Sequence[str] = ()) -> None:
    """The answer comes last, where the eye lands. `table` has lines that back it up."""
    if remarks := list(dict.fromkeys(notes.remarks)):
        _paragraph("What was read:", "dim")
        for remark in remarks:
            _paragraph(remark, "dim", indent=2)
        say("")
    if warnings := list(dict.fromkeys(notes.warnings)):
        for warning in warnings:
            _paragraph(f"Warning: {warning}", "yellow")
        say("")
    if table:
        say(*table, "")
    for sentence in answer:
        _paragraph(sentence, "bold")
    say("", wrote)


def _paragraph(text: str, style: str, indent: int = 0) -> None:
    """On a terminal, styled and wrapped between words. Anywhere else, one plain line."""
    if not sys.stdout.isatty():
        return say(" " * indent + text)
    console = Console()
    # A `Text` is never read as markup, so brackets in a user's names stay as they are.
    padded = Padding(Text(printable(text), style), (0, 0, 0, indent), expand=False)
    console.print(padded, width=min(console.width, WIDEST))
