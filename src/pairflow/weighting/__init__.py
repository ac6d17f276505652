"""From a pool and a population to weighted, labelled rows."""
