"""Before a study starts, find what would make its jobs fail."""
