# Which study file the results belong to, and what it said at each start.

from pairflow.operating.history import record_start
from pairflow.operating.ownership import own_results, require_own_results


def note_start():
    """Call this with the study's lock held, before any job begins."""
    own_results(SETTINGS)
    record_start(plan())


if not is_remote_job():
    with one_message():
        require_own_results(SETTINGS)
