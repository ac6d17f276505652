# Lets a user's rule ask for a table, a figure or a kept model by its path.
# These two rules must have no command: Snakemake deletes the outputs of a rule that has one.


rule public_file:
    input:
        publisher,
    output:
        RESULTS / "{public_name}",
    wildcard_constraints:
        public_name=PUBLIC_FILES,


rule public_folder:
    input:
        publisher,
    output:
        directory(RESULTS / "{public_name}"),
    wildcard_constraints:
        public_name=PUBLIC_FOLDERS,
