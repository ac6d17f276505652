"""Serve the requests of stage.py for as long as one workflow runs."""

from pairflow.base.fork_server import serve
from pairflow.stages.runner import load, run

serve(load, run)
