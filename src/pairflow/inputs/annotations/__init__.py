"""Read annotations and predictions, and join the tables of annotators and items."""
