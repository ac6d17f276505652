"""Align models with the population they serve, not the crowd that labelled their data."""
