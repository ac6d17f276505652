"""How long a Slurm job of four steps holds its node, beside a bare script of the same steps.

It starts the tests' Slurm, so it needs root. `python benchmarks/job.py minilm` times one model.
"""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from measuring import ROOT, in_turns, publish, summary_of_turns

from pairflow.sources.synthetic import corpus

sys.path.insert(0, str(ROOT / "tests"))
from support import slurm  # noqa: E402

ROUNDS, STEPS, BATCH, THREADS = 5, 4, 32, 2
BARE = f"""
import sys
import torch
import transformers

folder, texts = sys.argv[1], open("texts.txt").read().splitlines()
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).train()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
for start in range(0, {STEPS * BATCH}, {BATCH}):
    batch = tokenizer(texts[start : start + {BATCH}], padding=True, return_tensors="pt")
    model(**batch, labels=torch.arange({BATCH}) % 2).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
"""
# Slurm counts in whole seconds, so this takes sbatch's place and has each job time itself.
TIMED_SBATCH = """#!/bin/bash
cat > script
exec {sbatch} "${{@:1:$#-1}}" --wrap='date +%s.%N > times; sh script; date +%s.%N >> times'
"""


def write_study(folder, model):
    rows = corpus()
    rows = rows[rows["item"] <= STEPS * BATCH + 16]
    rows.to_csv(folder / "annotations.csv", index=False)
    (folder / "texts.txt").write_text("\n".join(rows.drop_duplicates("item")["text"]))
    last = STEPS * BATCH
    study = {
        "source": {"files": ["annotations.csv"]},
        "tasks": ["rude"],
        "split": {"train": [1, last], "dev": [last + 1, last + 8], "test": [last + 9, last + 16]},
        "datasets": {"soft": {"labels": "soft"}},
        "models": [model],
        "recipes": {model: {"epochs": 1, "batch_size": BATCH}},
        "seeds": [1],
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))


def call(folder, *command, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr[-3000:])


def snakemake(folder, *flags):
    settings = ["--config", "study=study.yaml", "device=any"]
    call(folder, sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *flags, *settings)


def seconds_of_the_job(folder):
    began, ended = map(float, (folder / "times").read_text().split())
    return (ended - began,)


def job(folder, *executor):
    for name in ("train", ".markers"):
        shutil.rmtree(folder / "results/study" / name, ignore_errors=True)
    snakemake(folder, *executor, "--until", "train", "--set-threads", f"train={THREADS}")
    assert len(list(folder.glob("results/study/train/**/run.json"))) == 1
    return seconds_of_the_job(folder)


def bare(folder):
    (encoder,) = folder.glob("results/study/download/encoders/*/*")
    (folder / "bare.py").write_text(BARE)
    script = f"OMP_NUM_THREADS={THREADS} {sys.executable} bare.py {encoder} && touch trained"
    call(folder, "sbatch", "--wait", "-pgpu", "--gpus=1", f"-c{THREADS}", "-", input=script)
    (folder / "trained").unlink()
    return seconds_of_the_job(folder)


def put_before_slurm(folder, cluster):
    real = {name: shutil.which(name, path=slurm.PATH) for name in ("sbatch", "srun")}
    # The stock executor hides SLURM_CONF from srun.
    srun = f'#!/bin/sh\nSLURM_CONF={cluster.environment["SLURM_CONF"]} exec {real["srun"]} "$@"'
    for name, script in [("sbatch", TIMED_SBATCH.format(**real)), ("srun", srun)]:
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    os.environ |= cluster.environment | {"PATH": f"{folder}:{slurm.PATH}"}


def compare(model, cluster):
    with TemporaryDirectory() as name:
        write_study(folder := Path(name), model)
        snakemake(folder, "check", "--cores=2")
        put_before_slurm(folder, cluster)
        stock = ["--executor=slurm", "--jobs=1", "--slurm-status-command=squeue"]
        stock += ["--slurm-pass-command-as-script", "--slurm-init-seconds-before-status-checks=10"]
        cases = {
            "bare": partial(bare, folder),
            "pairflow": partial(job, folder, "--profile", ROOT / "profiles/slurm"),
            "stock_executor": partial(job, folder, *stock),
        }
        table = summary_of_turns(in_turns(cases, ROUNDS, ["seconds"]), baseline="bare")
        publish(f"job_{model}", table.assign(times_as_long=1 / table["speed"]))


if __name__ == "__main__":
    if reason := slurm.obstacle():
        sys.exit(print(f"Skipped: {reason}."))
    with slurm.running_cluster() as running:
        for model in sys.argv[1:] or ["minilm", "roberta-fast"]:
            compare(model, running)
