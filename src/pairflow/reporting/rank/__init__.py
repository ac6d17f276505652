"""The answer, figures and page of `rank`."""
