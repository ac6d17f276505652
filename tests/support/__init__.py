import os

import pytest


def lacking(what, reason):
    """Skip a test for want of `what`, or fail it if PAIRFLOW_REQUIRE names that."""
    required = what in os.environ.get("PAIRFLOW_REQUIRE", "").split(",")
    (pytest.fail if required else pytest.skip)(reason)
