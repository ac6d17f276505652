"""Plumbing that knows nothing of annotations."""
