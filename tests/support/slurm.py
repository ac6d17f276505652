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
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"  # Slurm treats root apart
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    """Partitions `cpu` (the default), `gpu`, and `urgent`, which preempts the other two."""

    def __init__(self, folder):
        self.folder = folder
        self.controller = ExitStack()
        self.host = socket.gethostname().partition(".")[0]
        self.environment = {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": PATH}

    def ask(self, *command, check=True):
        environment = os.environ | self.environment
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=check, cwd=self.folder
        ).stdout.strip()

    def jobs(self, workdir):
        """Slurm's own record of each job that was submitted from `workdir`."""
        lines = self.ask("scontrol", "--all", "--oneliner", "show", "job").splitlines()
        records = [dict(re.findall(r"([\w/:]+)=(\S*)", line)) for line in lines]
        ours = [record for record in records if record.get("WorkDir") == str(workdir)]
        return sorted(ours, key=lambda record: int(record["JobId"]))

    def configure(self, **changes):
        folder = self.folder
        folder.chmod(0o755)  # munged insists
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))
        for number in range(GPUS):  # Slurm hands out devices only
            (folder / f"gpu{number}").symlink_to(os.devnull)
        (folder / "gres.conf").write_text(
            f"Name=gpu Type={GPU_TYPE} File={folder}/gpu[0-{GPUS - 1}]\n"
        )
        template = Path(__file__).with_name("slurm.conf").read_text()
        lines = [line for line in template.splitlines() if line.partition("=")[0] not in changes]
        template = "\n".join([*(f"{key}={value}" for key, value in changes.items()), *lines, ""])
        (folder / "slurm.conf").write_text(
            template.format(
                folder=folder,
                host=self.host,
                user=getpass.getuser(),
                ports=[free_port(), free_port()],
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

    def start_controller(self, *flags):
        self.controller.enter_context(self.daemon("slurmctld", "-D", *flags))
        wait_until(lambda: "UP" in self.ask("scontrol", "ping", check=False), "slurmctld", 60)

    @contextmanager
    def outage(self):
        self.controller.close()
        try:
            yield
        finally:
            self.start_controller()

    @contextmanager
    def accounting(self):
        """slurmdbd, on a database of its own that has no port."""
        folder, user = self.folder, getpass.getuser()
        common = ["--no-defaults", f"--user={user}", f"--datadir={folder}/db"]
        self.ask("mariadb-install-db", *common, "--skip-test-db")
        self.environment["MYSQL_UNIX_PORT"] = f"{folder}/db.socket"
        port = re.search(r"AccountingStoragePort=(\d+)", (folder / "slurm.conf").read_text())[1]
        (folder / "slurmdbd.conf").touch(0o600)
        (folder / "slurmdbd.conf").write_text(
            f"AuthInfo=socket={folder}/munge.socket\nDbdHost=localhost\nDbdAddr=127.0.0.1\n"
            f"DbdPort={port}\nCommunicationParameters=NoInAddrAny\nSlurmUser={user}\n"
            f"PidFile={folder}/slurmdbd.pid\nStorageType=accounting_storage/mysql\n"
            f"StorageHost=localhost\nStorageUser={user}\n"
        )
        with self.daemon("mariadbd", *common, "--skip-networking", f"--pid-file={folder}/db.pid"):
            wait_until((folder / "db.socket").exists, "the database", 60)
            with self.daemon("slurmdbd", "-D"):
                wait_until(lambda: self.ask("sacctmgr", "list", "qos", check=False), "slurmdbd")
                self.ask("sacctmgr", "-i", "add", "cluster", "pairflow-tests")
                yield

    @contextmanager
    def sibling(self):
        """A second cluster, in a federation with this one, which must have accounting."""
        ours = (self.folder / "slurm.conf").read_text()
        shared = dict(re.findall(r"^((?:Auth|Accounting)\w+)=(.*)", ours, re.MULTILINE))
        self.ask("sacctmgr", "-i", "add", "cluster", "sibling")
        with running_cluster(ClusterName="sibling", **shared) as other:
            members = "clusters=pairflow-tests,sibling"
            self.ask("sacctmgr", "-i", "add", "federation", "both", members)
            wait_until(lambda: "Yes/Yes" in self.ask("scontrol", "show", "federation"), "siblings")
            yield other

    def empty_queue(self):
        self.ask("scancel", "--me")
        wait_until(lambda: not self.ask("squeue", "--all", "--noheader"), "the jobs to end")


@contextmanager
def running_cluster(accounting=False, **changes):
    """`changes` are lines of slurm.conf."""
    if accounting:
        changes = {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": "127.0.0.1",
            "AccountingStoragePort": free_port(),
            "AccountingStoragePass": "{folder}/munge.socket",
            "AccountingStorageEnforce": "limits,qos",
        } | changes
    with TemporaryDirectory(prefix="slurm-", dir="/tmp") as name, ExitStack() as stack:
        folder = Path(name)
        cluster = Cluster(folder)
        cluster.configure(**changes)
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        stack.enter_context(cluster.daemon("munged", "--foreground", *options))
        wait_until((folder / "munge.socket").exists, "munged", 30)
        if accounting:
            stack.enter_context(cluster.accounting())
        stack.enter_context(cluster.controller)
        cluster.start_controller("-c")
        stack.enter_context(cluster.daemon("slurmd", "-D", "-N", cluster.host))
        wait_until(lambda: cluster.ask("sinfo", "-hp", "cpu", "-o", "%T") == "idle", "slurmd", 30)
        stack.callback(cluster.empty_queue)
        yield cluster
