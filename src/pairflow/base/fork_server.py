"""A server that imports the libraries once, and then forks for each of a workflow's local jobs.

Importing pandas, SciPy or seaborn takes longer than most jobs do. Each job is still a process of
its own, with its own log and exit status. It ends if the command that requested it is killed.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from pairflow.base.warm_start import ADDRESS_VARIABLE, STREAMS, Request

# Snakemake sets these for a job with one thread. The libraries read them on import, so the server
# needs them from its start.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
LONGEST_ADDRESS = 100  # the limit for a Unix socket's path, in bytes


def start_server(command: Sequence[str]) -> subprocess.Popen[bytes] | None:
    """Start `command`, which must call `serve`. The server runs until its stdin is closed."""
    address = Path(tempfile.mkdtemp(prefix="pairflow-"), "socket")  # closed to other users
    if sys.platform != "linux" or len(bytes(address)) > LONGEST_ADDRESS:
        address.parent.rmdir()
        return None
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(bytes(address))
        listener.listen(socket.SOMAXCONN)
        os.environ[ADDRESS_VARIABLE] = str(address)
        return subprocess.Popen(
            [*command, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_THREAD,
        )


def serve(prepare: Callable[[Request], None], run: Callable[[Request], int]) -> None:
    """For each request, call `prepare` here and `run` in a fork."""
    listener = socket.socket(fileno=int(sys.argv[-1]))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended jobs leave no zombies
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                streams = socket.recv_fds(connection, 1, len(STREAMS))[1]
                with connection.makefile("rb") as received:
                    line = received.readline()
                if line.endswith(b"\n"):  # no newline: the client was killed while writing
                    environment, request = json.loads(line)
                    with suppress(Exception):  # the job will hit the same error, and log it
                        prepare(request)
                    gc.freeze()  # or each job's garbage collector would copy the server's memory
                    if os.fork() == 0:
                        listener.close()
                        _become_job(connection, streams, environment)
                        _finish(connection, run, request)
                for stream in streams:
                    os.close(stream)
    finally:
        shutil.rmtree(Path(listener.getsockname()).parent)


def _become_job(connection: socket.socket, streams: list[int], environment: dict[str, str]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.update(environment)
    for stream, number in zip(streams, STREAMS, strict=True):
        os.dup2(stream, number)

    def end_with_command() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    threading.Thread(target=end_with_command, daemon=True).start()


def _finish(connection: socket.socket, run: Callable[[Request], int], request: Request) -> NoReturn:
    status = 1
    try:
        status = run(request)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        with suppress(OSError):
            connection.sendall(bytes([status]))
        os._exit(status)  # skip the server's clean-up code
