"""What the commands print, and in which order."""

import io
import re
import sys

import pandas as pd
import pytest
from support.aligning import command, margins, pool_of, save

import pairflow
from pairflow.base.notes import Notes
from pairflow.cli import answers
from pairflow.cli.outcome import tell

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ROWS = pool_of("xxyxxy" * 5, text="some words").rename(columns={"item": "item_id"})
NOTES = Notes(["Read [bold]a[/bold] :smile: \x1b[2J."] * 2, ["Mind [red]."])


@pytest.fixture
def inputs():
    save("scores.csv", pd.DataFrame({"item_id": ROWS["item_id"].unique(), "score": 0.2}))
    rows = save("rows.csv", pd.concat([ROWS, ROWS[:1]]))
    return [rows, "--population", save("people.csv", margins(group={"x": 0.5, "y": 0.5}))]


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("adjust --out o.csv", "weighted to the population by group"),
        ("estimate --out o.csv", "the share of the population that would label each item"),
        ("recalibrate --predictions scores.csv --out o.csv", "mean probability was 20.0%"),
        ("init", "trains a linear model to predict 'label'"),
    ],
)
def test_remarks_come_first_then_warnings_and_the_answer_last(inputs, line, answer, capsys):
    name, *flags = line.split()
    assert command(name, *inputs, *flags) == 0
    remarks, warnings, *_, said, wrote = capsys.readouterr().out.split("\n\n")
    assert remarks.startswith("What was read:\n  ")
    assert all(line.startswith("Warning: ") for line in warnings.splitlines())
    assert "--duplicates first" in warnings
    assert answer in said
    assert re.fullmatch(r"Wrote .*(o.csv|study.yaml).*\n", wrote)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["audit", "score"])
def test_only_the_answer_of_a_page_is_printed(inputs, name, capsys):
    assert command(name, *inputs, "--predictions", "scores.csv", "--out", "page") == 0
    findings = getattr(pairflow, name)("rows.csv", "people.csv", predictions="scores.csv")[
        "findings"
    ]
    *_, said, wrote = capsys.readouterr().out.split("\n\n")
    assert said.splitlines() == findings.query("part == 'answer'")["finding"].tolist()
    assert (findings["part"] == "detail").any()
    assert f"page/{name}.html" in wrote


def test_the_printed_shift_is_the_one_that_was_applied(inputs, capsys):
    assert command("recalibrate", *inputs, "--predictions", "scores.csv", "--out", "o.csv") == 0
    shift = float(re.search(r"add (\S+) to", capsys.readouterr().out)[1])
    odds = 0.2 / 0.8 * 2.718281828**shift
    assert pd.read_csv("o.csv")["score"][0] == pytest.approx(odds / (1 + odds), abs=1e-4)


def test_piped_output_is_plain_even_if_colour_is_forced(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    tell(NOTES, ["word " * 40], "Wrote it.")
    assert capsys.readouterr().out == (
        "What was read:\n  Read [bold]a[/bold] :smile: ?[2J.\n\nWarning: Mind [red].\n\n"
        f"{'word ' * 40}\n\nWrote it.\n"
    )


def test_on_a_terminal_remarks_are_dim_lines_wrap_and_users_text_stays_text(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    tell(NOTES, ["word " * 40], "Wrote it.")
    assert "\x1b[2mRead [bold]a[/bold] :smile: ?[2J." in terminal.getvalue()
    lines = re.sub(r"\x1b\[\d+m", "", terminal.getvalue()).splitlines()
    assert max(map(len, lines)) <= 60
    assert " ".join(lines).split().count("word") == 40


def test_the_answer_of_predict():
    assert answers.of_predict({"0": 3, "1": 1}) == [
        "Of 4 texts, the model labels 1 as positive (25.0%)."
    ]
    assert "1 as 'a' (50.0%), 0 as 'b' (0.0%)" in answers.of_predict({"a": 1, "b": 0, "c": 1})[0]
