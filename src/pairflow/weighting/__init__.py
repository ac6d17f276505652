"""The formulas that weight a pool of annotators to match a population."""
