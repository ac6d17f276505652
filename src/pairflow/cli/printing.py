"""Print for a person at a terminal."""

import re
import sys
from collections.abc import Iterable

from pairflow.base.findings import Finding


def say(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def printable(line: str) -> str:
    """Users' text may hold control codes, or characters that stdout cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line)
    return line.encode(encoding, "backslashreplace").decode(encoding)


def report(findings: Iterable[Finding]) -> int:
    """Print each of the findings of `doctor` as it comes, and return the exit status."""
    faults = 0
    for finding in findings:
        say(str(finding))
        faults += finding.is_fault
    say(f"Found {faults or 'no'} fault{'s' * (faults > 1)}.")
    return min(faults, 1)
