"""The answer and the page of `prevalence`."""
