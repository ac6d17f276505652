import pytest
from coverage_of_intervals import coverage


@pytest.mark.parametrize("annotators", [30, 300])
def test_the_intervals_cover_the_truth(annotators):
    """In 100 simulations the SE is 2.2 points. The benchmark has ten times as many."""
    found = coverage(annotators, 100)
    assert found.min() >= 0.88
    assert 0.92 <= found.mean() <= 0.98
