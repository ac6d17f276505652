# Lets a user's rule ask for a table, a figure or a kept model by its path.
# These two rules must have no command: Snakemake deletes the outputs of a rule that has one.

FILES = "|".join(re.escape(name) for name in WIRING.publishers if not name.endswith("/"))
FOLDERS = "|".join(re.escape(name[:-1]) for name in WIRING.publishers if name.endswith("/"))


rule public_file:
    input:
        lambda wildcards: WIRING.publisher(wildcards),
    output:
        RESULTS / "{public_name}",
    wildcard_constraints:
        public_name=FILES,


rule public_folder:
    input:
        lambda wildcards: WIRING.publisher(wildcards),
    output:
        directory(RESULTS / "{public_name}"),
    wildcard_constraints:
        public_name=FOLDERS,
