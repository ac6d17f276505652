"""Find before a study starts what would make its jobs fail."""
