"""Print what `doctor` and `make gpu-check` find."""

import sys
from collections.abc import Iterable

from humanfriendly.text import pluralize

from pairflow.base.findings import Finding
from pairflow.cli.printing import say


def report(findings: Iterable[Finding]) -> int:
    """Print each as it comes, and return the exit status."""
    faults = 0
    for finding in findings:
        say_now(str(finding))
        faults += finding.is_fault
    say_now(f"Found {pluralize(faults, 'fault')}." if faults else "Found no fault.")
    return min(faults, 1)


def say_now(line: str) -> None:
    say(line)
    sys.stdout.flush()
