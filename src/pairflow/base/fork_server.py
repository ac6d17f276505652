"""One process that imports the libraries once, and forks for each of a workflow's local jobs.

Importing pandas, SciPy or seaborn takes longer than most jobs do. Each job is still a process of
its own, with its own log and exit status, and it ends if its command is killed.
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

# As Snakemake sets them for a job with one thread. The libraries read them on import.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
LONGEST_ADDRESS = 100  # of a Unix socket, in bytes


def start_server(command: Sequence[str]) -> subprocess.Popen[bytes] | None:
    """Start `command`, which calls `serve`. It lasts until the returned process's stdin closes."""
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
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no ended job has to be waited for
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                streams = socket.recv_fds(connection, 1, len(STREAMS))[1]
                with connection.makefile("rb") as received:
                    line = received.readline()
                if line.endswith(b"\n"):  # or else the command was killed as it wrote
                    environment, request = json.loads(line)
                    with suppress(Exception):  # the job meets the same fault, and logs it
                        prepare(request)
                    gc.freeze()  # or each job's collections would copy the server's memory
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
        os._exit(status)  # the server's clean-up is not the job's to do
