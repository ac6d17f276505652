"""Whether a partition can run a study's jobs, and whether Slurm would take them."""

import re
from collections.abc import Iterator

from pairflow.base.findings import Finding, fault, note, ok
from pairflow.cluster.queue import NoAnswer, ask, seconds_of
from pairflow.cluster.slurm import NOT_NOW
from pairflow.operating.doctor.demands import Demand

Partition = dict[str, str]  # as scontrol shows it

FLAGS = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "qos": "--qos",
    "gres": "--gres",
    "constraint": "--constraint",
}
OUT_OF_SERVICE = ("down", "drain", "fail", "inval", "maint", "future")
# Which settings to check, by a word in sbatch's refusal.
WAYS_OUT = {
    "qos": "`slurm.qos` and `slurm.gpu_qos`",
    "account": "`slurm.account` and `slurm.gpu_account`",
    "feature": "`slurm.constraint`",
    "gres": "`slurm.gres` and `slurm.gpu_type`",
    "option": "`slurm.sbatch_flags`",
    "reservation": "`slurm.sbatch_flags`",
}


def all_partitions() -> dict[str, Partition]:
    lines = ask("scontrol", "--all", "--oneliner", "show", "partition")
    records = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    return {record["PartitionName"]: record for record in records if "PartitionName" in record}


def chosen_names(demand: Demand, known: dict[str, Partition]) -> list[str]:
    if names := demand.asks("slurm_partition"):
        return names.split(",")
    return [name for name, partition in known.items() if partition["Default"] == "YES"]


def partition_findings(demand: Demand, known: dict[str, Partition]) -> list[Finding]:
    """Check the partitions, then try the job with sbatch.

    sbatch alone is not enough: Slurm accepts a job that is too long, or whose partition is down,
    and queues it forever.
    """
    names = chosen_names(demand, known)
    absent = [name for name in names if name not in known]
    if absent or not names:
        lack = f"partition {absent[0]!r}" if absent else "default partition"
        text = f"This cluster has no {lack}. Set `{demand.setting}` to one of: {', '.join(known)}."
        return [fault(demand.topic, text)]
    each = [list(_remarks(demand, known[name])) for name in names]
    found = [finding for remarks in each for finding in remarks]
    if all(any(finding.is_fault for finding in remarks) for remarks in each):
        return found
    # If several partitions are named, one that works is enough.
    return [*(note(*finding[1:]) for finding in found), _tried(demand, ",".join(names))]


def _remarks(demand: Demand, partition: Partition) -> Iterator[Finding]:
    name, topic = partition["PartitionName"], demand.topic
    another = f"choose another `{demand.setting}`"
    if partition["State"] != "UP":
        yield fault(topic, f"The partition {name} is {partition['State']}. Wait, or {another}.")
    if limit := seconds_of(partition["MaxTime"]):
        yield from time_findings(demand, limit // 60, f"The partition {name}")

    lines = ask("sinfo", "--all", "--Node", "--noheader", "--format=%R|%T|%m|%G")
    nodes = [line.split("|")[1:] for line in lines if line.startswith(f"{name}|")]
    if demand.gpu:
        wanted = _wanted_type(demand)
        offered = sorted({kind for *_, gres in nodes for kind in gpu_types(gres)})
        if wanted is not None:
            nodes = [node for node in nodes if _serves(gpu_types(node[2]), wanted)]
        if wanted is not None and not nodes:
            yield fault(topic, _lacks_gpu(demand, name, wanted, offered))
            return
        if wanted == "" and len(offered) > 1 and not demand.asks("constraint"):
            text = f"The partition {name} has several cards ({', '.join(offered)})."
            yield note(topic, f"{text} Only one is tried: set `slurm.gpu_type` to keep to it.")
    if all(state.startswith(OUT_OF_SERVICE) for state, *_ in nodes):
        yield fault(topic, f"No fitting node of {name} is in service. Wait, or {another}.")
        return
    most = max(int(memory.rstrip("+")) for _, memory, _ in nodes)
    if (per_job := partition.get("MaxMemPerNode", "")).isdecimal():
        most = min(most, int(per_job) or most)
    if demand.memory_mb > most:
        text = f"A job asks for {demand.memory_mb:,} MB of memory, and {name} gives {most:,}."
        yield fault(topic, f"{text} Take a smaller model, or {another}.")


def time_findings(demand: Demand, limit: int, whose: str) -> Iterator[Finding]:
    allows = f"{whose} allows {limit} minutes"
    way_out = f"Set `slurm.max_minutes` to {limit} or less."
    if demand.minutes > limit:
        text = f"{allows}. A job asks for {demand.minutes}, and would never start."
        yield fault(demand.topic, f"{text} {way_out}")
    elif demand.most_minutes > limit:
        yield note(demand.topic, f"{allows}, and a retry may ask for more. {way_out}")
    elif demand.most_minutes == limit < demand.slurm.max_minutes:
        yield note(demand.topic, f"{allows}, less than `slurm.max_minutes`. No job asks for more.")


def gpu_types(gres: str) -> list[str]:
    """The GPU types in a GRES such as `gpu:a100:4(S:0-1),shard:8`. An untyped GPU gives ""."""
    entries = re.sub(r"\(.*?\)|:\d+(?=[,(]|$)", "", gres).split(",")  # drop sockets and counts
    return [
        kind for name, kind, *_ in (f"{entry}:".split(":") for entry in entries) if name == "gpu"
    ]


def _wanted_type(demand: Demand) -> str | None:
    """The GPU type requested: "" for any, or None for another GRES, which only sbatch can judge."""
    if gres := demand.asks("gres"):
        return next(iter(gpu_types(gres)), None)
    return demand.asks("gpu_model")


def _serves(offered: list[str], wanted: str) -> bool:
    return wanted in offered if wanted else bool(offered)


def _lacks_gpu(demand: Demand, name: str, wanted: str, offered: list[str]) -> str:
    if not offered:
        return (
            f"The partition {name} has no GPUs. Set `{demand.setting}` to one that has "
            "(see `sinfo --all -o '%R %G'`), or set `device: cpu`."
        )
    setting = "`slurm.gres`" if demand.asks("gres") else "`slurm.gpu_type`"
    types = ", ".join(filter(None, offered))
    choice = f"name one of: {types}" if types else "name no type"
    return f"The partition {name} has no GPU of the type {wanted!r}. In {setting}, {choice}."


def _tried(demand: Demand, partitions: str) -> Finding:
    flags = [f"{flag}={demand.asks(name)}" for name, flag in FLAGS.items() if demand.asks(name)]
    if demand.asks("gpu"):
        flags.append(f"--gpus={':'.join(filter(None, [demand.asks('gpu_model'), '1']))}")
    flags += [f"--time={demand.minutes}", f"--mem={demand.memory_mb}"]
    flags += [f"--cpus-per-task={demand.threads}", *demand.slurm.sbatch_flags]
    try:
        ask("sbatch", "--test-only", *flags, "--wrap=true")
    except NoAnswer as error:
        refusal = " ".join(str(error).removeprefix("Slurm does not answer: ").split()).rstrip(".")
        if NOT_NOW.search(refusal):
            return note(demand.topic, f"Slurm takes no job just now ({refusal}). Jobs will wait.")
        settings = next(
            (names for word, names in WAYS_OUT.items() if word in refusal.lower()),
            "the settings under `slurm`",
        )
        text = f"Slurm refuses `sbatch {' '.join(flags)}`: {refusal}. Check {settings}."
        return fault(demand.topic, text)
    asked = f"{demand.minutes} minutes and {demand.memory_mb:,} MB"
    return ok(demand.topic, f"Slurm takes a job of {asked} in {partitions}.")
