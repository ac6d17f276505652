"""Hand a job to the workflow's server (see `fork_server`). Every job loads this: keep it light."""

import json
import os
import socket
from pathlib import Path
from typing import Any

ADDRESS_VARIABLE = "PAIRFLOW_SERVER"
STREAMS = [1, 2]  # stdout and stderr

Request = dict[str, Any]


def log_to(path: str) -> None:
    """Any fault before this, such as a Python that cannot start, stays in Slurm's own log."""
    with Path(path).open("w") as file:
        for stream in STREAMS:
            os.dup2(file.fileno(), stream)


def ask_server(request: Request) -> int | None:
    """The job's exit status, or None if there is no server to do it."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS_VARIABLE])
        except (KeyError, OSError):
            return None
        socket.send_fds(connection, [b" "], STREAMS)
        connection.sendall(json.dumps([dict(os.environ), request]).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else 1  # a job that was killed sends none
