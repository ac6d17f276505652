"""Predictions that were made elsewhere, and the texts that a kept model is to score."""
