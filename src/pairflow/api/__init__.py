"""The public functions: their signatures and docs, as a thin layer over `commands`."""
