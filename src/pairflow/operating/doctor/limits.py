"""Check the limits that a cluster sets in its configuration and its accounts."""

import getpass
from collections.abc import Iterator

from pairflow.base.findings import Finding, note, ok
from pairflow.cluster.queue import NoAnswer, ask, seconds_of
from pairflow.operating.doctor.demands import Demand
from pairflow.operating.doctor.partitions import Partition, time_findings

SAFE_MIN_JOB_AGE = 120  # a few times the longest pause between the controller's polls


def configuration() -> dict[str, str]:
    pairs = (line.partition("=") for line in ask("scontrol", "show", "config"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def job_age_finding(config: dict[str, str]) -> Finding:
    age = int(config["MinJobAge"].split()[0])
    if age == 0 or age >= SAFE_MIN_JOB_AGE:  # at 0, Slurm forgets no job
        return ok("MinJobAge", "Slurm remembers an ended job for long enough.")
    return note(
        "MinJobAge",
        f"Slurm forgets an ended job after {age} s. The study will run, but the cause of a "
        f"failure may be lost. Ask the administrators for {SAFE_MIN_JOB_AGE} or more.",
    )


def limit_findings(
    demand: Demand, partition: Partition, config: dict[str, str]
) -> Iterator[Finding]:
    """Check the account and QOS limits, which `sbatch --test-only` does not apply."""
    if "limits" not in config.get("AccountingStorageEnforce", ""):
        yield ok(demand.topic, "This cluster enforces no limits by account or QOS.")
        return
    try:
        holders = _holders(demand, partition)
    except NoAnswer as error:
        yield note(demand.topic, f"The limits of the account and the QOS are unknown. {error}")
        return
    limits: dict[str, tuple[str, str]] = {}
    for whose, record in holders.items():
        limits = {name: (value, whose) for name, value in record.items() if value} | limits
    wall, whose = limits.get("MaxWall", ("", ""))
    found = list(time_findings(demand, most // 60, whose)) if (most := seconds_of(wall)) else []
    for name, state in [("MaxSubmitJobs", "in the queue"), ("MaxJobs", "running")]:
        jobs, whose = limits.get(name, ("", ""))
        if jobs.isdecimal() and int(jobs) < demand.jobs:
            text = f"{whose} allows {jobs} of your jobs {state} at once, and the study has"
            found.append(note(demand.topic, f"{text} {demand.jobs:,}. The others will wait."))
    yield from found or [ok(demand.topic, "The limits of the account and the QOS leave room.")]


def _holders(demand: Demand, partition: Partition) -> dict[str, dict[str, str]]:
    """The QOSs and the account that may set limits, in Slurm's order of precedence."""
    user, limits = getpass.getuser(), ["MaxWall", "MaxSubmitJobs", "MaxJobs"]
    defaults = _records("user", f"name={user}", ["DefaultAccount"])
    account = demand.asks("slurm_account") or "".join(row["DefaultAccount"] for row in defaults)
    fields = ["Account", "Partition", "DefaultQOS", "QOS", *limits]
    associations = {
        row["Partition"]: row
        for row in _records("association", f"user={user}", fields)
        if row["Account"] == account.lower()
    }
    own = associations.get(partition["PartitionName"]) or associations.get("", {})
    allowed = own.get("QOS", "").split(",")
    default = own.get("DefaultQOS") or (allowed[0] if len(allowed) == 1 else "normal")
    holders = {
        f"The QOS {name}": record
        for name in (partition["QoS"], demand.asks("qos") or default)
        if name not in ("", "N/A")
        for record in _records("qos", f"name={name}", limits)
    }
    return holders | {f"The account {account}": own}


def _records(entity: str, condition: str, fields: list[str]) -> list[dict[str, str]]:
    shown = ["show", entity, "where", condition, f"format={','.join(fields)}"]
    rows = [line.split("|") for line in ask("sacctmgr", "--noheader", "--parsable2", *shown)]
    return [dict(zip(fields, row, strict=True)) for row in rows if len(row) == len(fields)]
