"""A progress bar at a terminal, and plain lines in a log."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
# The workflow sends a job's output to its log, and names the user's terminal here.
TERMINAL_VARIABLE = "PAIRFLOW_TERMINAL"


def warn_at_once(warning: str) -> None:
    """In the log and at the user's terminal, where the end of the run would be too late."""
    log.warning("Warning: %s", warning)
    with Path(os.environ.get(TERMINAL_VARIABLE, os.devnull)).open("w") as terminal:
        print(f"Warning: {warning}", file=terminal)


def steps_with_progress(start: int, total: int) -> Iterator[int]:
    with Path(os.environ.get(TERMINAL_VARIABLE, os.devnull)).open("w") as terminal:
        screen = terminal if terminal.isatty() else sys.stderr
        began = reported = time.monotonic()
        steps = range(start, total)
        for step in tqdm(steps, "training", total, False, screen, initial=start, disable=None):
            yield step
            now = time.monotonic()
            if now - reported >= SECONDS_BETWEEN_LINES and not sys.stderr.isatty():
                pace = (now - began) / (step + 1 - start)
                log.info("step %d of %d, %.2f s a step", step + 1, total, pace)
                reported = now
