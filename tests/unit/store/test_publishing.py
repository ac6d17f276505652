"""Files go to their public names, among those of the user."""

import os
from itertools import count
from pathlib import Path

import pytest

from pairflow.base.files import MANIFEST, files_in, whole_folder
from pairflow.store import publishing
from pairflow.store.publishing import is_published, publish
from pairflow.store.set_aside import put_back, vacate
from pairflow.store.written import STAMP, is_whole, users_files

pytestmark = pytest.mark.usefixtures("in_empty_folder")

RESULTS = Path("results")
KEYS = (f"{number:016x}" for number in count())


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def made(files):
    with whole_folder(output := RESULTS / "report" / next(KEYS)) as folder:
        for name, text in files.items():
            write(folder / name, text)
    return output


def published(files):
    output = made({f"public/{name}": text for name, text in files.items()})
    publish("report", output, RESULTS)
    return output


def aside():
    folder = RESULTS / "set-aside"
    return {name.partition("/")[2]: folder / name for name in files_in(folder)}


def test_its_own_files_are_replaced_or_removed_and_keep_their_permissions():
    first = published({"a.csv": "1", "old/b.csv": "1", "old2/edited.csv": "1"})
    (RESULTS / "a.csv").chmod(0o600)
    edited = write(RESULTS / "old2/edited.csv", "2")
    second = published({"a.csv": "2"})
    assert (RESULTS / "a.csv").read_text() == "2"
    assert (RESULTS / "a.csv").stat().st_mode & 0o777 == 0o600
    assert [path.exists() for path in (RESULTS / "old", first, edited)] == [False, False, True]
    assert aside() == {}
    assert [is_published("report", one, RESULTS) for one in (first, second)] == [False, True]
    (RESULTS / "a.csv").unlink()
    assert not is_published("report", second, RESULTS)


def test_whatever_else_stands_at_a_name_is_set_aside():
    published({"edited": "ours"})
    for name in ("edited", "file", "folder/inside", "figures"):
        write(RESULTS / name, "mine").chmod(0o600)
    (RESULTS / "link").symlink_to(write("target", "mine").absolute())
    (RESULTS / "broken").symlink_to("nowhere")
    names = ["edited", "file", "folder", "figures/a.png", "link", "broken"]
    published(dict.fromkeys(names, "new"))

    assert {(RESULTS / name).read_text() for name in names} == {"new"}
    assert (RESULTS / "edited").stat().st_mode & 0o777 == 0o600
    moved = aside()
    assert moved.pop("broken").readlink() == Path("nowhere") and moved["link"].is_symlink()
    assert {name: path.read_text() for name, path in moved.items()} == dict.fromkeys(
        ["edited", "file", "folder/inside", "figures", "link"], "mine"
    )


def test_a_groups_rights_do_not_pass_to_another_group(monkeypatch):
    def not_a_member(*arguments):
        raise PermissionError

    write(RESULTS / "a.csv", "mine").chmod(0o640)
    monkeypatch.setattr("os.chown", not_a_member)
    published({"a.csv": "new"})
    assert (RESULTS / "a.csv").stat().st_mode & 0o777 == 0o600


def test_what_was_moved_and_linked_to_is_written_through_the_link():
    published({"report.html": "1", "figures/a.png": "1"})
    for name in ("report.html", "figures"):
        (RESULTS / name).symlink_to((RESULTS / name).rename(name).absolute())
    published({"report.html": "2", "figures/b.png": "2"})
    assert Path("report.html").read_text() == "2" and files_in(Path("figures")) == ["b.png"]
    assert aside() == {}


def test_a_job_that_was_killed_leaves_no_file_that_passes_for_the_users(monkeypatch):
    first = published({"a": "1", "b": "1"})
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(publishing, "remove_empty_parents", None)  # once the new are in place
        published({"a": "2", "c": "2"})
    assert not is_published("report", first, RESULTS)
    published({"a": "3"})
    assert aside() == {} and not (RESULTS / "c").exists()


def test_weights_take_no_second_copy():
    for text in "12":
        output = published({"model.safetensors": text})
    assert (RESULTS / "model.safetensors").samefile(output / "public/model.safetensors")


def test_a_folder_that_is_made_again_gets_the_users_files_back():
    output = made({"a.json": "ours"})
    for name in ("deep/mine.json", "b.json"):
        write(output / name, "mine")
    moved = vacate(output, RESULTS)
    assert not output.exists()
    write(output / "b.json", "ours")
    put_back(moved, RESULTS)
    assert (output / "deep/mine.json").read_text() == "mine"
    assert [path.read_text() for path in (output / "b.json", *aside().values())] == ["ours", "mine"]


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_result_needs_its_vital_files_and_no_others(has_manifest):
    output = made({"run.json": "{}", "curve.csv": "1"})
    if not has_manifest:
        (output / MANIFEST).unlink()
    assert is_whole(output) == has_manifest
    (output / "curve.csv").unlink()
    assert is_whole(output, ["run.json"]) and not is_whole(output)
    write(output / "run.json", "")
    assert not is_whole(output, ["run.json"])


def test_an_earlier_versions_files_are_known_by_name_and_age():
    output = RESULTS / "weigh" / next(KEYS)
    for name in (STAMP, "record.json", "soft-1.parquet", "mine.json", "mine.parquet"):
        os.utime(write(output / name, "old"), (0, 0))
    write(output / "scores-2024.parquet", "new")
    names = [path.name for path in users_files(output)]
    assert names == ["mine.json", "mine.parquet", "scores-2024.parquet"]
