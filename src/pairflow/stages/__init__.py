"""Files in, files out: a module per rule, with a function of the same name."""
