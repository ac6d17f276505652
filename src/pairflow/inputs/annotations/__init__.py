"""Read annotations, and join the tables of annotators and items to them."""
