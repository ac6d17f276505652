"""A study file that would fill the memory or the stack is refused, and ordinary YAML is read."""

import pytest
import yaml
from support.project import ROOT

from pairflow.base.errors import InputError
from pairflow.planning.settings import load_settings
from pairflow.planning.yaml_files import read_yaml


def chain(first, later, length):
    """Each line uses the anchor of the line above, where `later` has a `*`."""
    lines = [f"a{n}: &a{n} " + later.replace("*", f"*a{n - 1}") for n in range(1, length)]
    return "\n".join([f"a0: &a0 {first}", *lines])


REFUSED = {
    "nested aliases": (chain("[x]", "[*,*,*,*,*,*,*,*,*]", 10), "aliases are past the limit"),
    "nested merges": (chain("{x: 1}", "{<<: [*,*,*,*,*,*]}", 12), "aliases are past the limit"),
    "a long text, often": (chain("x" * 9000, f"[{'*,' * 200}]", 2), "aliases are past the limit"),
    "brackets": ("seeds: " + "[" * 3000 + "]" * 3000, "100 levels of nesting"),
    "braces": ("{a: " * 3000, "100 levels of nesting"),
    "dashes": ("seeds:\n" + "- " * 3000 + "1", "100 levels of nesting"),
    "depth by aliases": (chain("[x]", "[*]", 1000), "100 levels of nesting"),
    "a list in itself": ("seeds: &a [*a]", r"alias \*a is within its own anchor"),
    "a merge of itself": ("&a {b: {<<: *a}}", r"alias \*a is within its own anchor"),
    "an unknown alias": ("seeds: *a", "undefined alias"),
    "huge": ("# padding\n" * 100_001, "limit of 1,000,000 bytes"),
    "no such date": ("tasks: 2024-13-01", "no timestamp. If it is a text, put it in quotes"),
    "endless digits": ("replicates: " + "9" * 5000, "no int"),
    "a wrong tag": ("split: !!map words", "expected a mapping"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_study_file_is_refused_by_its_cause(name, tmp_path):
    text, message = REFUSED[name]
    (path := tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=f"(?s)study.yaml.*{message}"):
        load_settings({"study": str(path)}, ROOT / "config")


def test_anchors_aliases_and_merges_are_read_as_pyyaml_reads_them(tmp_path):
    text = "seeds: &seeds [1, 2]\nagain: *seeds\nname: &n x\nsame: *n\n"
    text += chain("{epochs: 3, rate: 1}", "{<<: *, rate: 2}", 30)
    (path := tmp_path / "study.yaml").write_text(text)
    assert read_yaml(path) == yaml.safe_load(text)
    assert read_yaml(path)["a29"] == {"epochs": 3, "rate": 2}


def test_a_split_of_one_file_gets_one_plain_message(tmp_path):
    text = "source: synthetic\ntasks: [rude]\ndatasets: {a: {}}\nsplit: {train: a.json}\n"
    (path := tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match="split: .*test") as refusal:
        load_settings({"study": str(path)}, ROOT / "config")
    assert "\n" not in str(refusal.value)
    assert "constrained" not in str(refusal.value)
