"""Call one stage: `stage.py NAME --log PATH --output MARKER --INPUT MARKER… < ORDER`."""

import json
import os
import sys
from pathlib import Path

from pairflow.base.warm_start import STREAMS, ask_server
from pairflow.cluster.node import is_on_a_node

stage, _, log, *flags = sys.argv[1:]
with Path(log).open("w") as file:
    for stream in STREAMS:
        os.dup2(file.fileno(), stream)

request = {"stage": stage, "log": log, "flags": flags, "order": json.load(sys.stdin)}
# torch and the hub's client read each job's own environment on import.
starts_afresh = is_on_a_node() or request["order"]["rule"] in ("train", "download_encoder")
status = None if starts_afresh else ask_server(request)
if status is None:
    from pairflow.stages.runner import run

    status = run(request)
sys.exit(status)
