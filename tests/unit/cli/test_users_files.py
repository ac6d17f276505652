"""Commands replace only what they wrote, and pass on nothing private."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest
from support.aligning import adjust, command, margins, pool_of, said, save

from pairflow import InputError
from pairflow.base.files import whole_file

pytestmark = pytest.mark.usefixtures("in_empty_folder")

POOL = pool_of("mmmf" * 6, "gender").assign(rating=0.4)
ROWS = POOL.drop(columns=["gender", "rating"])
PEOPLE = POOL[["annotator", "gender"]].assign(email=POOL["annotator"] + "@example.org", pay=2)
POPULATION = margins(gender={"m": 0.5, "f": 0.5})
FLAGS = {"audit": [], "score": ["--score", "rating"]}


@pytest.mark.parametrize(
    ("options", "passed_on"),
    [
        ({}, ["gender"]),
        ({"keep_column": "email"}, ["gender", "email"]),
        ({"base_weight": "pay"}, ["gender", "pay"]),
    ],
)
def test_adjust_passes_on_what_is_weighed_on_or_asked_for(options, passed_on):
    table = adjust(ROWS, POPULATION, annotators=PEOPLE, **options)
    assert list(table) == [*ROWS, *passed_on]
    assert "`keep_column=`" in said(table)


def test_a_variable_is_passed_on_under_the_name_that_it_was_read_from():
    table = adjust(ROWS, margins(sex={"m": 0.5, "f": 0.5}), annotators=PEOPLE)
    assert list(table) == [*ROWS, "gender"]


def test_the_flag_names_several_columns_and_refuses_a_slip():
    files = [save("rows.csv", ROWS), "--annotators", save("people.csv", PEOPLE)]
    files += ["--population", save("population.csv", POPULATION), "--out", "out.csv"]
    assert command("adjust", *files, "--keep-column", "pay", "--keep-column", "email") == 0
    assert list(pd.read_csv("out.csv")) == [*ROWS, "gender", "email", "pay"]
    with pytest.raises(InputError, match="emial"):
        adjust(ROWS, POPULATION, annotators=PEOPLE, keep_column="emial")
    with pytest.raises(InputError, match="a row per annotation"):
        adjust(ROWS, POPULATION, annotators=PEOPLE, keep_column="email", labels="soft")


def page(name, out):
    return command(name, save("rows.csv", POOL), "--label", "label", *FLAGS[name], "--out", out)


@pytest.mark.parametrize("name", FLAGS)
def test_a_page_replaces_its_own_files_and_no_others(name, capsys):
    Path("tables").mkdir()
    theirs = Path(save("tables/differences.csv", "theirs"))
    assert page(name, "tables") == 2
    assert "'differences.csv', which this command would replace" in capsys.readouterr().err
    assert [path.read_text() for path in Path("tables").iterdir()] == ["theirs"]

    theirs = theirs.rename("tables/notes.csv")
    assert page(name, "tables") == 0
    Path("tables/differences.csv").chmod(0o600)
    assert page(name, "tables") == 0
    assert stat.S_IMODE(Path("tables/differences.csv").stat().st_mode) == 0o600
    assert theirs.read_text() == "theirs"

    save(".study-file.json", "{}")  # so `tables` is a study's
    assert page(name, "tables") == 2
    assert page(name, "new") == 0


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_replaced_file_keeps_its_permissions_and_its_links(mode):
    file, link = Path(save("file.csv", "old")), Path("link.csv")
    link.symlink_to(file)
    group = 1234 if os.geteuid() == 0 else os.getegid()
    os.chown(file, -1, group)
    file.chmod(mode)
    with whole_file(link) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert (stat.S_IMODE(file.stat().st_mode), file.stat().st_gid) == (mode, group)
