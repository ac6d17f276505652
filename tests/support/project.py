"""A copy of the checkout with a small study in it, driven as a user drives it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]
VERSION = (ROOT / "src/pairflow/VERSION").read_text().strip()
SHIPPED = ["Snakefile", "config", "envs", "profiles", "slurm", "src", "workflow"]

SMALL_STUDY = {
    "source": {"files": ["annotations.csv"]},
    "tasks": ["rude"],
    "split": {"train": [1, 100], "dev": [101, 130], "test": [131, 160]},
    "simulation": {
        "annotations_sampled": 12,
        "beta": [0.3],
        "types": {"A": {"share": 0.5, "shift": -1}, "B": {"share": 0.5, "shift": 1}},
    },
    "datasets": {
        "skewed": {"pool": {"A": 6, "B": 3}},
        "adjusted": {"pool": {"A": 6, "B": 3}, "adjust": "replicate"},
    },
    "models": ["tiny", "linear"],
    "recipes": {"tiny": {"encoder": "./encoder", "epochs": 3, "learning_rate": 0.01}},
    "seeds": [1],
}


@dataclass
class Outcome:
    status: int
    text: str  # what it printed
    full: str  # all that Snakemake said, which pairflow's logger leaves to the log
    trained: set = field(default_factory=set)  # each as "β/model/dataset/seed"

    @property
    def done(self):
        """How many jobs of each rule finished."""
        return _counted(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.full))

    @property
    def listed(self):
        """How many jobs of each rule were announced."""
        return _counted(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):$", self.full, re.M))


def _counted(rules):
    return dict(Counter(rule for rule in rules if rule != "all"))


class Project:
    def __init__(self, folder, study="small"):
        self.folder, self.results = folder, folder / "results" / study
        self.environment = {"CUDA_VISIBLE_DEVICES": ""}

    @classmethod
    def clone(cls, folder, study="pair"):
        folder.mkdir(exist_ok=True)
        subprocess.run(["cp", "-a", *(ROOT / name for name in SHIPPED), folder], check=True)
        return cls(folder, study)

    @classmethod
    def small(cls, folder, annotations, encoder):
        project = cls.clone(folder, "small")
        annotations.to_csv(folder / "annotations.csv", index=False)
        shutil.copytree(encoder, folder / "encoder")
        (folder / "small.yaml").write_text(yaml.safe_dump(SMALL_STUDY))
        project.edit("config/config.yaml", "study: pair", "study: small.yaml")
        return project

    def copy(self, folder):
        subprocess.run(["cp", "-a", self.folder, folder], check=True)
        return Project(folder)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def set(self, key, value):
        """Change one key of the small study, named by its dotted path."""
        level = study = yaml.safe_load((self.folder / "small.yaml").read_text())
        *parents, last = key.split(".")
        for parent in parents:
            level = level.setdefault(parent, {})
        level[last] = value
        (self.folder / "small.yaml").write_text(yaml.safe_dump(study))

    def set_site(self, **slurm):
        path = self.folder / "config/config.yaml"
        config = yaml.safe_load(path.read_text())
        config["slurm"] |= slurm
        path.write_text(yaml.safe_dump(config))

    @contextmanager
    def in_background(self, *arguments):
        """A controller that is killed at the end of the block."""
        with (self.folder / "controller.log").open("a") as log:
            process = self.start(*arguments, output=log)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def said(self):
        """By the controllers in the background."""
        return (self.folder / "controller.log").read_text()

    def start(self, *arguments, output=subprocess.PIPE):
        return subprocess.Popen(
            [Path(sys.executable).with_name("snakemake"), *arguments],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def snakemake(self, *arguments, succeeds=True):
        before, earlier_logs = self._run_times(), self.snakemake_logs()
        with self.start(*arguments) as process:
            try:
                text, _ = process.communicate(timeout=1200)
            finally:
                process.kill()
        assert (process.returncode == 0) == succeeds, text[-6000:]
        new = self._run_times().items() - before.items()
        logs = [] if "Building DAG" in text else self.snakemake_logs() - earlier_logs
        full = "".join(log.read_text() for log in logs) or text
        return Outcome(process.returncode, text, full, {self._name(path) for path, _ in new})

    def snakemake_logs(self):
        return set(self.folder.glob(".snakemake/log/*.log"))

    def run(self, *settings, succeeds=True):
        config = ["--config", *settings] if settings else []
        return self.snakemake("--cores", "2", *config, succeeds=succeeds)

    def tabulate(self, *settings):
        """As far as the tables. Drawing the report would take as long again."""
        return self.snakemake(
            "summarise", "--cores", "2", *(["--config", *settings] * bool(settings))
        )

    def table(self, name):
        return pd.read_csv(self.results / "tables" / f"{name}.csv")

    def records(self):
        """Each run's run.json, by the run's name."""
        return {self._name(path): json.loads(path.read_text()) for path in self._run_times()}

    def _run_times(self):
        return {path: path.stat().st_mtime_ns for path in self.results.glob("train/**/run.json")}

    def _name(self, path):
        beta, model, dataset, _, seed = path.parts[-7:-2]
        return f"{beta}/{model}/{dataset}/{seed}"
