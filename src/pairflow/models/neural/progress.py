"""Tell a run's log how far the training is. A terminal shows the log's last line."""

import logging
import time
from collections.abc import Iterator

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


def warn_at_once(warning: str) -> None:
    """A terminal shows a log's lines that begin so, while there is still time to stop the run."""
    log.warning("Warning: %s", warning)


def steps_with_progress(start: int, total: int) -> Iterator[int]:
    began = reported = time.monotonic()
    for step in range(start, total):
        yield step
        now = time.monotonic()
        if now - reported >= SECONDS_BETWEEN_LINES:
            pace = (now - began) / (step + 1 - start)
            log.info("step %d of %d, %.2f s a step", step + 1, total, pace)
            reported = now
