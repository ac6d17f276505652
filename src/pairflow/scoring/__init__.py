"""Score predictions against the labels of the pool or the population."""
