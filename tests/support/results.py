"""Results that are made up, for tests that only plan."""

from pairflow.base.files import whole_folder
from pairflow.planning.run_jobs import FILES_OF_A_RUN


def fill(output):
    """So that it passes for a finished run."""
    with whole_folder(output) as folder:
        for name in FILES_OF_A_RUN:
            (folder / name).write_text("{}")
