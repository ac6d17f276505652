"""`pairflow doctor` on a real Slurm: it passes a sound one, and names each planted fault."""

import errno
import fcntl
import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from support import lacking, slurm
from support.project import ROOT
from support.slurm import GPU_TYPE, wait_until

from pairflow import InputError
from pairflow.operating.doctor.examination import login_findings
from pairflow.operating.doctor.profile import read_profile
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings

PROFILE, ANY = ("--profile", "slurm"), ("--config", "device=any")
PARTITIONS = {
    "closed": ["State=DOWN"],
    "empty": ["Nodes="],
    "brief": ["MaxTime=5"],
    "hourly": ["MaxTime=60"],
    "small": ["MaxMemPerNode=1000"],
    "unseen": ["Hidden=YES"],
}


@pytest.fixture(scope="module")
def site(cluster):
    for name, traits in PARTITIONS.items():
        nodes = [] if name == "empty" else [f"Nodes={cluster.host}"]
        cluster.ask("scontrol", "create", f"PartitionName={name}", *nodes, *traits)
    return cluster


@pytest.fixture
def login(in_empty_folder, monkeypatch):
    """What the checks of the login node find for the paper's study, other than "ok"."""

    def remarks(cluster, profile="slurm", **slurm):
        for name, value in cluster.environment.items():
            monkeypatch.setenv(name, value)
        config = {"study": "pair", "subsets": "all", "beta": 0.3, "slurm": slurm}
        plan = Plan(DataJobs(load_settings(config, ROOT / "config")))
        found = login_findings(plan, read_profile(profile))
        return "\n".join(str(finding) for finding in found if finding.verdict != "ok")

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e12))
    return remarks


def own_profile(folder, changes):
    shipped = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    (folder / "own").mkdir(exist_ok=True)
    (folder / "own/config.yaml").write_text(yaml.safe_dump(shipped | changes))
    return "own"


@pytest.mark.parametrize(
    "settings",
    [{}, {"gpu_partition": None}, {"gpu_partition": "unseen"}, {"gres": f"gpu:{GPU_TYPE}:1"}],
    ids=str,
)
def test_a_sound_login_node_passes_and_queues_nothing(site, login, settings):
    assert login(site, **settings) == ""
    assert site.jobs(Path.cwd()) == []


@pytest.mark.parametrize(
    ("settings", "verdict", "words"),
    [
        ({"gpu_partition": "volta"}, "FAULT", "no partition 'volta'"),
        ({"gpu_partition": "closed"}, "FAULT", "closed is DOWN"),
        ({"gpu_partition": "empty"}, "FAULT", "empty has no GPUs"),
        ({"gpu_partition": "small"}, "FAULT", "small gives 1,000"),
        ({"gpu_type": "h100"}, "FAULT", f"name one of: {GPU_TYPE}"),
        ({"gres": "gpu:9"}, "FAULT", "Slurm refuses"),
        ({"constraint": "ampere"}, "FAULT", "Check `slurm.constraint`"),
        ({"sbatch_flags": ["--nonsense"]}, "FAULT", "Check `slurm.sbatch_flags`"),
        ({"gpu_partition": "hourly"}, "note", "No job asks for more"),
        ({"gpu_partition": "closed,gpu"}, "note", "closed is DOWN"),
    ],
    ids=str,
)
def test_a_fault_in_the_placement(site, login, settings, verdict, words):
    (found,) = login(site, **settings).splitlines()
    assert found.startswith(verdict) and words in found


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"set-resources": {"train": {"slurm_partition": "'closed'"}}}, "closed is DOWN"),
        ({"set-resources": ["train:mem_mb=200000"]}, "asks for 200,000 MB"),
        ({"set-resources": ["train:slurm_partition=brief", "train:runtime=9"]}, "never start"),
        ({"default-resources": {"constraint": "ampere"}}, "--constraint=ampere"),
    ],
)
def test_a_fault_in_a_users_profile(site, login, changes, words):
    found = login(site, own_profile(Path(), changes))
    assert found.startswith("FAULT") and words in found


def test_a_rule_takes_only_its_own_resources_from_the_profile(in_empty_folder):
    given = ["train:mem_mb=9000", "train:runtime=30", "fit:runtime=90"]
    profile = read_profile(own_profile(Path(), {"set-resources": given}))
    assert profile.resources_of("train") == {"mem_mb": "9000", "runtime": "30"}


@pytest.mark.parametrize("changes", [{}, {"sdm": ["apptainer"]}, {"use-singularity": True}])
def test_an_image_that_the_profile_does_not_use_is_noted(in_empty_folder, changes):
    settings = load_settings({"study": "demo", "container": "pairflow.sif"}, ROOT / "config")
    profile = read_profile(own_profile(Path(), {"executor": "local"} | changes))
    found = login_findings(Plan(DataJobs(settings)), profile)
    assert any("image is not tried" in str(finding) for finding in found) == (not changes)


def test_a_profile_that_is_absent_or_has_settings_of_its_own(in_empty_folder):
    with pytest.raises(InputError, match="no profile 'slrum'"):
        read_profile("slrum")
    with pytest.raises(InputError, match="sets `config`"):
        read_profile(own_profile(Path(), {"config": ["device=cpu"]}))


def test_a_drained_node(site, login):
    site.ask("scontrol", "update", f"NodeName={site.host}", "State=DRAIN", "Reason=test")
    try:
        assert "No fitting node of gpu is in service" in login(site)
    finally:
        site.ask("scontrol", "update", f"NodeName={site.host}", "State=RESUME")


def test_a_machine_with_no_slurm(login):
    found = login(SimpleNamespace(environment={"PATH": ""}))
    assert found.startswith("FAULT Slurm: Slurm's scontrol is not on the PATH")


def test_results_that_cannot_be_written(site, login):
    Path("results").touch()
    assert login(site).startswith("FAULT disk: Cannot write to results/pair")


@pytest.mark.parametrize(("free", "verdict"), [(1e8, "FAULT"), (1e10, "note ")])
def test_a_disk_too_small_for_the_encoder_or_the_checkpoints(
    site, login, monkeypatch, free, verdict
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert login(site).startswith(f"{verdict} disk: ")


def test_a_disk_with_no_locks(site, login, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert "cannot be locked (No locks available)" in login(site)


def test_a_controller_at_work(site, login):
    Path("results/pair").mkdir(parents=True)
    holding = "import fcntl; fcntl.lockf(f := open('results/pair/.lock', 'w'), fcntl.LOCK_EX)"
    command = [sys.executable, "-c", f"{holding}; print(flush=True); open(0).read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert login(site).startswith("note  locks: A Snakemake is at work")


@pytest.mark.slow
def test_accounts_their_limits_and_a_short_memory(cluster, login):
    if not all(shutil.which(name, path=slurm.PATH) for name in ("slurmdbd", "mariadbd")):
        lacking("accounting", "needs slurmdbd and MariaDB")
    with slurm.running_cluster(accounting=True, MinJobAge=10) as strict:
        for change in [
            "add account lab",
            "add qos brief MaxWall=5",
            "add qos few MaxSubmitJobsPerUser=2",
            f"add user {getpass.getuser()} account=lab qos=normal,brief,few defaultqos=normal",
        ]:
            strict.ask("sacctmgr", "-i", *change.split())
        wait_until(lambda: "FAULT" not in login(strict, account="lab", qos="few"), "the account")

        (note,) = login(strict, account="lab").splitlines()
        assert note.startswith("note  MinJobAge: Slurm forgets an ended job after 10 s")
        assert "Check `slurm.account`" in login(strict, account="other")
        assert "Check `slurm.qos`" in login(strict, account="lab", gpu_qos="gold")
        assert "few allows 2 of your jobs in the queue" in login(strict, account="lab", qos="few")
        assert "FAULT" in (found := login(strict, account="lab", qos="brief"))
        assert "Set `slurm.max_minutes` to 5 or less" in found
        assert "FAULT" not in login(strict, account="lab", qos="brief", max_minutes=5)


# The whole command.


@pytest.fixture
def project(finished, site):
    finished.environment |= site.environment | {"PYTHONPATH": str(finished.folder / "src")}
    yield finished
    site.empty_queue()


def start(project, *flags, **slurm):
    (project.folder / "site.yaml").write_text(yaml.safe_dump({"slurm": slurm}))
    command = [Path(sys.executable).with_name("pairflow"), "doctor", "small.yaml", *flags]
    return subprocess.Popen(
        [*command, "--configfile", "site.yaml"],
        cwd=project.folder,
        env=os.environ | project.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def doctor(project, *flags, **slurm):
    """What it prints, and its faults."""
    with start(project, *flags, **slurm) as process:
        text, _ = process.communicate(timeout=900)
    print(text)
    faults = [line for line in text.splitlines() if line.startswith("FAULT")]
    assert process.returncode == bool(faults)
    assert text.splitlines()[-1].startswith("Found ")
    return text, faults


def test_a_sound_cluster_passes_in_one_job_placed_as_a_run_is(project, site):
    settings = {"gres": f"gpu:{GPU_TYPE}:1", "gpu_account": "lab", "before_job": ["touch loaded"]}
    text, faults = doctor(project, *PROFILE, *ANY, **settings)

    assert faults == []
    assert "Packed and padded batches agree" in text and "unbroken run agree" in text
    assert "ok    time: Training takes about" in text
    (job,) = site.jobs(project.folder)
    assert (job["Partition"], job["Account"], job["TimeLimit"]) == ("gpu", "lab", "00:25:00")
    assert job["TresPerNode"] == f"gres:gpu:{GPU_TYPE}:1"
    assert (project.folder / "loaded").exists()


def test_a_fault_on_the_login_node_costs_no_job(project, site):
    _, (fault,) = doctor(project, *PROFILE, gpu_partition="volta")
    assert "no partition 'volta'" in fault
    assert site.jobs(project.folder) == []


@pytest.mark.slow
def test_the_next_requests_follow_the_step_and_nothing_runs_again(project, site):
    profile = own_profile(project.folder, {"set-resources": ["train:slurm_partition=urgent"]})
    doctor(project, "--profile", profile, *ANY)
    assert project.snakemake("-n", *PROFILE, *ANY).listed == {}

    # As if the node had been slow: 3 epochs of 120 rows, 32 to a step, take 11¼ minutes.
    file = project.results / "doctor/step_times.json"
    ((key, time),) = json.loads(file.read_text()).items()
    file.write_text(json.dumps({key: time | {"seconds": 60}}))
    project.snakemake("summarise", *PROFILE, *ANY, "seeds=2", "datasets=skewed")
    checking, training = site.jobs(project.folder)
    assert checking["Partition"] == "urgent"
    assert training["TimeLimit"] == "00:33:00"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([*PROFILE, *ANY], "tiny: A step of 32 texts"),
        ([*PROFILE, *ANY, "runs_per_job=2"], "ok    time: "),
        ([*PROFILE, "--config", "models=linear"], "job: Python"),
        ([], "tiny: A step of 32 texts"),
    ],
)
def test_a_study_that_has_never_run_passes(fresh, site, flags, words):
    fresh.environment |= site.environment | {"PYTHONPATH": str(fresh.folder / "src")}
    text, faults = doctor(fresh, *flags)
    assert faults == [] and words in text
    assert len(site.jobs(fresh.folder)) == bool(flags)
    assert fresh.records() == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"before_job": ["module load cuda"]}, "'module load cuda' failed on the node"),
        ({"before_job": ["export PYTHONHOME=/absent"]}, "stopped before it began"),
        ({"before_job": ["mv encoder hidden"]}, "The node does not see"),
        ({"before_job": ["echo 'import absent' > src/torch.py"]}, "No module named 'absent'"),
        ({"sbatch_flags": ["--hold"]}, "does not start it, for the reason 'JobHeldUser'"),
    ],
    ids=["module", "python", "files", "torch", "held"],
)
def test_a_fault_on_the_node(project, site, settings, words):
    _, (fault,) = doctor(project, *PROFILE, *ANY, **settings)
    assert words in fault
    assert len(site.jobs(project.folder)) == 1


@pytest.mark.slow
def test_a_driver_too_old_for_torch(project):
    (tool := project.folder / "nvidia-smi").write_text("#!/bin/sh\necho Tesla V100, 535.54, 7.0")
    tool.chmod(0o755)
    _, (fault,) = doctor(project, *PROFILE, before_job=["PATH=$PWD:$PATH"])
    assert "Tesla V100" in fault and "+cu126" in fault
    assert not (project.results / "doctor/step_times.json").exists()


@pytest.mark.slow
def test_packed_texts_that_see_each_other(project):
    project.edit("src/pairflow/models/neural/packing.py", "value, same_text)", "value, None)")
    project.edit("src/pairflow/models/neural/packing.py", 'query.device.type == "cpu"', "False")
    _, (fault,) = doctor(project, *PROFILE, *ANY)
    assert "Packed and padded batches differ" in fault


@pytest.mark.slow
def test_data_that_cannot_be_read(project, site):
    project.set("tasks", ["absent"])
    _, (fault,) = doctor(project, *PROFILE, *ANY)
    assert fault.startswith("FAULT study: ") and "absent" in fault
    assert site.jobs(project.folder) == []


@pytest.mark.slow
def test_each_encoder_that_check_refuses(project):
    for file in (project.folder / "encoder").glob("tokenizer*"):
        file.unlink()
    project.set("recipes.other", {"encoder": "./encoder", "max_tokens": 20})
    _, faults = doctor(project, *PROFILE, *ANY, "models=[tiny,other]")
    assert len(faults) == 2 and all("tokenizer" in fault for fault in faults)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cancels_the_job(project, site, number):
    with start(project, *PROFILE, *ANY, before_job=["touch started", "sleep 600"]) as process:
        wait_until((project.folder / "started").exists, "the job")
        process.send_signal(number)
        assert process.wait(120) == 130
    wait_until(lambda: site.jobs(project.folder)[0]["JobState"] == "CANCELLED", "its end", 30)
