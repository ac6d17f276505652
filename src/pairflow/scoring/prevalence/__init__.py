"""A corpus's rate, from judges and a labelled sample."""
