"""A study's stored results: their keys, their paths, and who may delete them."""
