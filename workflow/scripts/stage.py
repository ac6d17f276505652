"""Call one stage, as a rule's command asks: `stage.py NAME --output PATH --INPUT PATH… < ORDER`."""

import json
import sys

from pairflow.base.warm_start import ask_server

# torch and the hub's client read each job's own environment on import.
STARTED_AFRESH = {"train", "download_encoder"}

request = {"stage": sys.argv[1], "flags": sys.argv[2:], "order": json.load(sys.stdin)}
status = None if request["stage"] in STARTED_AFRESH else ask_server(request)
if status is None:
    from pairflow.stages.runner import run

    status = run(request)
sys.exit(status)
