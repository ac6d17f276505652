"""Fixtures for the tests that start Snakemake."""

import shutil

import pytest
from support import lacking, slurm
from support.project import Project


@pytest.fixture
def fresh(tmp_path, annotations, encoder):
    """The small study, not yet run."""
    return Project.small(tmp_path / "project", annotations, encoder)


@pytest.fixture(scope="session")
def reference(once, annotations, encoder):
    """The small study, run locally. Tests only read it."""

    def run(path):
        project = Project.small(path, annotations, encoder)
        outcome = project.snakemake("--cores=2", "--logger=pairflow")
        (path / "printed.txt").write_text(outcome.text)

    return Project(once("reference", run))


@pytest.fixture
def finished(tmp_path, reference):
    """A copy of the finished small study."""
    return reference.copy(tmp_path / "project")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        lacking("browser", "needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def cluster():
    if reason := slurm.obstacle():
        lacking("slurm", reason)
    with slurm.running_cluster() as running:
        yield running
