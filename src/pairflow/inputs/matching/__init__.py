"""Match annotators to the levels of a population."""
