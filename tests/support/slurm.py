"""A real one-node Slurm on loopback, whose GPUs are placeholders."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PATH = os.environ["PATH"] + ":/usr/sbin"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "srun"]
GPU_TYPE, GPUS = "placeholder", 4


def obstacle():
    """Why no cluster can be started here, or None."""
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"Slurm is not installed (no {', '.join(missing)})"
    if os.geteuid() != 0:
        return "Slurm's node daemon needs root"
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        return "Slurm would listen beyond loopback: the host name does not resolve to 127.x.x.x"
    return None


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.3)
    return outcome


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    """Partitions `cpu` (the default), `gpu`, and `urgent`, which preempts the other two."""

    def __init__(self, folder):
        self.folder = folder
        self.host = socket.gethostname().partition(".")[0]
        self.environment = {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{PATH}"}

    def ask(self, *command, check=True):
        environment = os.environ | self.environment
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=check, cwd=self.folder
        ).stdout.strip()

    def jobs(self, workdir):
        """Slurm's own record of each job that was submitted from `workdir`."""
        lines = self.ask("scontrol", "--oneliner", "show", "job").splitlines()
        records = [dict(re.findall(r"([\w/:]+)=(\S*)", line)) for line in lines]
        return [record for record in records if record.get("WorkDir") == str(workdir)]

    def configure(self):
        folder = self.folder
        folder.chmod(0o755)  # munged insists
        for name in ("bin", "state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))
        for number in range(GPUS):  # Slurm hands out devices only
            (folder / f"gpu{number}").symlink_to(os.devnull)
        (folder / "gres.conf").write_text(
            f"Name=gpu Type={GPU_TYPE} File={folder}/gpu[0-{GPUS - 1}]\n"
        )
        template = Path(__file__).with_name("slurm.conf").read_text()
        (folder / "slurm.conf").write_text(
            template.format(
                folder=folder,
                host=self.host,
                user=getpass.getuser(),
                ports=[_free_port(), _free_port()],
                gres=f"gpu:{GPU_TYPE}:{GPUS}",
            )
        )

    @contextmanager
    def daemon(self, *command):
        with (self.folder / f"{command[0]}.out").open("w") as log:
            environment = os.environ | self.environment
            process = subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()

    def empty_queue(self):
        self.ask("scancel", "--me")
        wait_until(lambda: not self.ask("squeue", "--noheader"), "the jobs to end")


@contextmanager
def running_cluster():
    with TemporaryDirectory(prefix="slurm-", dir="/tmp") as name, ExitStack() as stack:
        folder = Path(name)
        cluster = Cluster(folder)
        cluster.configure()
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        stack.enter_context(cluster.daemon("munged", "--foreground", *options))
        wait_until((folder / "munge.socket").exists, "munged", 30)
        stack.enter_context(cluster.daemon("slurmctld", "-D", "-c"))
        wait_until(lambda: "UP" in cluster.ask("scontrol", "ping", check=False), "slurmctld", 30)
        stack.enter_context(cluster.daemon("slurmd", "-D", "-N", cluster.host))
        wait_until(lambda: cluster.ask("sinfo", "-hp", "cpu", "-o", "%T") == "idle", "slurmd", 30)
        stack.callback(cluster.empty_queue)
        yield cluster
