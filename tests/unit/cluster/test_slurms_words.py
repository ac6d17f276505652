"""What Slurm says, in its own words, and what the controller makes of it."""

import pytest
from support.looking import put_squeue

from pairflow.cluster.queue import jobs_named, pause_after
from pairflow.cluster.slurm import NOT_NOW, SLURM_IS_AWAY
from pairflow.operating.doctor import node


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """The job of which squeue prints these copies, each as `state|reason`."""

    def job(*copies):
        put_squeue(tmp_path, monkeypatch, "\n".join(f"echo '7|{one}|0:00|'" for one in copies))
        return jobs_named("name")["7"]

    return job


@pytest.mark.parametrize(
    ("refusal", "passes"),
    [
        ("MaxJobCount limit reached", True),
        ("Rate limit exceeded, please retry later", True),
        ("Required partition not available (inactive or drain)", True),
        ("System submissions disabled", True),
        ("Resource temporarily unavailable", True),
        ("Invalid account or account/partition combination specified", False),
        ("Requested node configuration is not available", False),
        ("Invalid partition name specified", False),
    ],
)
def test_a_refusal_that_will_pass_is_waited_out(refusal, passes):
    said = f"Batch job submission failed: {refusal}"
    assert bool(NOT_NOW.search(said)) == passes
    assert not SLURM_IS_AWAY.search(said)


@pytest.mark.parametrize(
    "reason",
    [
        *("AssocGrpBillingMinutes", "AssocGrpGRESMinutes", "AssocGrpCPUMinutesLimit"),
        *("QOSGrpBillingMinutes", "InvalidAccount", "InvalidQOS", "MaxMemPerLimit"),
        *("JobHoldMaxRequeue", "JobHeldAdmin", "PartitionTimeLimit", "QOSMaxGRESPerJob"),
        *("ReqNodeNotAvail, Reserved for maintenance", "QOSMaxGRESPerUser", "AnyNewReason"),
    ],
)
def test_any_unusual_reason_is_shown(listed, reason):
    assert listed(f"PENDING|{reason}").is_held_back
    assert listed(f"REQUEUE_HOLD|{reason}").is_held_back


@pytest.mark.parametrize(
    "row",
    [
        *("PENDING|None", "PENDING|Priority", "PENDING|Resources", "PENDING|BeginTime"),
        "COMPLETING|TimeLimit",
        "PENDING|Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority "
        "partitions",
    ],
)
def test_an_ordinary_wait_is_not(listed, row):
    assert not listed(row).is_held_back


@pytest.mark.parametrize(
    ("reason", "gives_up"),
    [
        *[(reason, True) for reason in ("JobHeldUser", "AssocGrpBillingMinutes", "InvalidQOS")],
        *[(reason, False) for reason in ("AssocGrpGRES", "QOSGrpGRESRunMinutes", "AnyNewReason")],
    ],
)
def test_doctor_names_any_reason_and_gives_up_on_a_lasting_one(tmp_path, reason, gives_up):
    line, told = f"Slurm holds a job back for the reason {reason!r}. The workflow waits.", []
    assert node._run(["echo", line], tmp_path / "log", told.append) == (
        reason if gives_up else None
    )
    assert gives_up or reason in told[0]


@pytest.mark.parametrize(
    ("copies", "state", "has_ended"),
    [
        (["REVOKED|None", "RUNNING|None"], "RUNNING", False),
        (["REVOKED|None", "FAILED|NonZeroExitCode"], "FAILED", True),
        (["REVOKED|None"], "REVOKED", False),  # the sibling that has it does not answer
        (["PENDING|None", "RUNNING|None"], "RUNNING", False),
        (["PENDING|Priority", "PREEMPTED|None"], "PENDING", False),
        (["PENDING|PartitionDown", "PENDING|Priority"], "PENDING", False),
    ],
)
def test_of_a_federations_copies_the_liveliest_counts(listed, copies, state, has_ended):
    for job in (listed(*copies), listed(*reversed(copies))):
        assert (job.state, job.has_ended, job.is_held_back) == (state, has_ended, False)


def test_questions_come_every_half_minute_once_a_wait_is_long():
    assert [pause_after(waited, 5) for waited in (0, 50, 150, 86_400)] == [5, 10, 30, 30]
    assert pause_after(86_400, 60) == 60  # a site may ask for fewer
