# Ties each public name to the job that publishes it.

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
