"""Hand a job to the server in `fork_server`. Every job imports this, so keep its imports light."""

import json
import os
import socket
from pathlib import Path
from typing import Any

ADDRESS_VARIABLE = "PAIRFLOW_SERVER"
STREAMS = [1, 2]  # stdout and stderr

Request = dict[str, Any]


def log_to(path: str) -> None:
    """Send stdout and stderr to `path`. Errors before this call appear only in Slurm's log."""
    with Path(path).open("w") as file:
        for stream in STREAMS:
            os.dup2(file.fileno(), stream)


def ask_server(request: Request) -> int | None:
    """Have the server run a job. Returns its exit status, or None if there is no server."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS_VARIABLE])
        except (KeyError, OSError):
            return None
        socket.send_fds(connection, [b" "], STREAMS)
        connection.sendall(json.dumps([dict(os.environ), request]).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else 1  # a job that was killed sends none
