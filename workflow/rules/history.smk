# Which study file the results belong to, and what it said at each start.

from contextlib import suppress

from pairflow.operating.history import record_start
from pairflow.operating.ownership import own_results, require_own_results


def note_start():
    """Call this with the study's lock held, before any job begins."""
    own_results(SETTINGS)
    record_start(plan())


def note_idle_start():
    """Its results are in use as well. They may be read-only, or another controller's."""
    with suppress(InputError, OSError):
        if RESULTS.is_dir():
            with claim(RESULTS):
                note_start()


after_an_idle_start(note_idle_start)

if not is_remote_job():
    with one_message():
        require_own_results(SETTINGS)
