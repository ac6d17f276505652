"""Random draws of the data: splits, simulated labels and skewed pools."""
