"""What the Snakefile calls: the inputs and commands of its rules, and its start and end."""
