"""A study's figures and its report."""
