import os

import pytest


def lacking(reason):
    """Skip a test for want of something outside the project; under CI, fail it."""
    (pytest.fail if os.environ.get("PAIRFLOW_NO_SKIPS") else pytest.skip)(reason)
