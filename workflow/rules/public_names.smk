# Lets a user's rule ask for a table, a figure or a kept model by its path.
# These two rules must have no command: Snakemake deletes the outputs of a rule that has one.

import re
import time

PUBLISHERS = plan().publishers()
PUBLIC_FILES = "|".join(re.escape(name) for name in PUBLISHERS if not name.endswith("/"))
PUBLIC_FOLDERS = "|".join(re.escape(name[:-1]) for name in PUBLISHERS if name.endswith("/"))


def publisher(wildcards):
    job = PUBLISHERS.get(wildcards.public_name) or PUBLISHERS[f"{wildcards.public_name}/"]
    if not job.is_done():  # or a file of earlier settings would pass for this one
        force(job.output)
    # An input from the future, as a copy can bring, would fail the rule and so delete its output.
    elif modified_at(job.output) > time.time():
        return []
    return str(job.output)


def is_public_name(job):
    return not job.is_group() and "public_name" in job.wildcards.keys()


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
