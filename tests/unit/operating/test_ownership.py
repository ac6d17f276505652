"""Two study files of one name must not share a folder of results."""

import shutil
from pathlib import Path

import pytest
from support.looking import said
from support.project import ROOT

from pairflow.base.errors import InputError
from pairflow.operating.ownership import own_results
from pairflow.planning.overrides import settings_of


def start(study, *settings):
    own_results(settings_of(study, settings))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / "project" / name).mkdir(parents=True)
        shutil.copy(ROOT / "config/studies/demo.yaml", tmp_path / "project" / name / "study.yaml")
    monkeypatch.chdir(tmp_path / "project")
    start("a/study.yaml")
    return tmp_path / "project"


@pytest.mark.parametrize("command", [["status"], ["clean"], ["clean", "--yes"]])
def test_the_commands_refuse_the_second_file(project, command):
    assert "holds the results of" in said(project, *command, "b/study.yaml", status=2)


def test_each_way_out_works(project):
    with pytest.raises(InputError, match="a/study.yaml, and .*b/study.yaml would replace") as error:
        start("b/study.yaml")
    start("b/study.yaml", "results=other")
    start(shutil.copy("b/study.yaml", "b/second.yaml"))
    Path(str(error.value).rpartition("delete ")[2].removesuffix(".")).unlink()
    start("b/study.yaml")


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_keeps_its_owner(project, monkeypatch, how):
    monkeypatch.chdir(how(project, project.with_name("renamed")))
    with pytest.raises(InputError, match="renamed/a/study.yaml"):
        start("b/study.yaml")
    start("a/study.yaml")


def test_the_results_follow_a_file_that_is_moved_linked_or_copied_with_them(project):
    Path("link").symlink_to("a")
    start("link/study.yaml")
    start(str(project / "b/../a/study.yaml"))
    shutil.copytree("results/study", "results/variant")
    start(shutil.copy("a/study.yaml", "a/variant.yaml"))
    shutil.move("results", project.with_name("scratch"))
    with pytest.raises(InputError, match="holds the results of"):
        start("b/study.yaml", "results=../scratch")
    shutil.move("a", "c")
    start("c/study.yaml", "results=../scratch")


def test_a_copy_of_a_shipped_study_is_another_study():
    start("demo")
    start(str(ROOT / "config/studies/demo.yaml"))
    with pytest.raises(InputError, match="config/studies/demo.yaml"):
        start(shutil.copy("a/study.yaml", "demo.yaml"))
