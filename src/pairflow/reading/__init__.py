"""One reader for annotations, annotators, items, recodes and populations."""
