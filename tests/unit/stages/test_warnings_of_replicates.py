"""A warning that every replicate gives is told once."""

from pairflow.stages.weigh import _once


def test_two_warnings_that_begin_alike_both_survive():
    def warnings(points):
        return [f"The data misses by {points} of {basis}." for basis in ("labels", "people")]

    assert _once([warnings(3), [], warnings(4)]) == [
        f"{text} (2 of the 3 replicates have such a warning.)" for text in warnings(3)
    ]
