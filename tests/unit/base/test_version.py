"""The version names the release, and the commit where there is one."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version
from support.project import ROOT, VERSION


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def commit(folder):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "a commit"]):
        git(folder, *arguments)
    return git(folder, "rev-parse", "--short=8", "HEAD")


def version_in(clone, **environment):
    code = "import runpy; print(runpy.run_path('src/pairflow/base/version.py')['version']())"
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=clone, env=environment or None, text=True).strip()


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "clone/src/pairflow/base").mkdir(parents=True)
    for name in ("src/pairflow/VERSION", "src/pairflow/base/version.py"):
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    return tmp_path / "clone"


def test_the_version_moves_with_commits_and_with_edits_of_code(clone):
    first = commit(clone)
    (clone / "config.yaml").write_text("study: mine")
    assert version_in(clone) == f"{VERSION}+g{first}"
    (clone / "src/pairflow/mine.py").touch()
    assert version_in(clone) == f"{VERSION}+g{first}.edited"
    second = commit(clone)
    assert Version(version_in(clone)) == Version(f"{VERSION}+g{second}")


def test_no_commit_is_named_without_git_or_for_a_copy_in_another_repository(clone):
    commit(clone.parent)
    assert version_in(clone) == VERSION
    commit(clone)
    assert version_in(clone, PATH="") == VERSION


def test_the_changelog_and_the_citation_are_of_this_release():
    assert re.search("^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == VERSION
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == VERSION


def test_snakemake_and_its_plugins_are_held_to_the_minor_versions_that_are_tested():
    pins = dict(re.findall("(.*)==(.*)", (ROOT / "envs/requirements.txt").read_text()))
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounded = [Requirement(line) for line in needed if line.startswith("snakemake")]
    assert len(bounded) == 4
    for requirement in bounded:
        tested = Version(pins[requirement.name])
        others = [f"{tested.major}.{tested.minor + step}" for step in (-1, 1)]
        assert list(requirement.specifier.filter([str(tested), *others])) == [str(tested)]
