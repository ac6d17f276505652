"""Call one stage: `stage.py NAME --log PATH --output MARKER --INPUT MARKER… < ORDER`."""

import json
import sys

from pairflow.base.warm_start import ask_server, log_to
from pairflow.cluster.node import is_on_a_node

stage, _, log, *flags = sys.argv[1:]
log_to(log)
request = {"stage": stage, "log": log, "flags": flags, "order": json.load(sys.stdin)}
# torch and the hub's client read the environment on import, so they cannot come from the server.
starts_afresh = is_on_a_node() or request["order"]["rule"] in ("train", "download_encoder")
status = None if starts_afresh else ask_server(request)
if status is None:
    from pairflow.stages.runner import run

    status = run(request)
sys.exit(status)
