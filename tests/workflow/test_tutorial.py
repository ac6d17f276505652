"""The tutorial's commands run as the page gives them, and yield the figures that it quotes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.project import ROOT

from pairflow.sources.sap2019 import SAP2019

PAGE = (ROOT / "docs/tutorial.md").read_text()
(DOWNLOAD,) = SAP2019.files


def run_step(number):
    """Run the commands of that section, and return what they printed."""
    section = PAGE.partition(f"\n## {number}. ")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).lower().split())


def assert_quoted(words):
    assert words in " ".join(PAGE.split())


def ages():
    return pd.read_csv("audit/groups.csv").query("variable == 'age'").set_index("level")


def points(share):
    return f"{100 * share:+.1f}".replace("-", "−")


def test_the_tutorial_downloads_the_pinned_file():
    assert f"curl -fL -o export.csv {DOWNLOAD.url}\n" in PAGE


@pytest.mark.usefixtures("in_empty_folder")
def test_the_tutorial_gives_its_figures(mirror):
    Path("export.csv").symlink_to(mirror / SAP2019.name / DOWNLOAD.url.rpartition("/")[2])
    rows = pd.read_csv("export.csv")
    workers, tweets = rows["WorkerIdHashed"].nunique(), rows["tweet"].nunique()
    assert_quoted(f"{workers} workers rate {tweets:,} tweets")

    assert "do not adjust yet" in run_step(2)
    oldest = ages().loc["65+"]
    assert_quoted(f"{oldest.target_share:.0%} of US adults, but only {oldest.annotators} worker")

    assert "as they are, then recalibrate" in run_step(3)
    for age in ages().drop("(missing)").itertuples():
        shares = f"{age.share:.0%} | {age.target_share:.0%} | {age.positive_rate:.0%}"
        assert_quoted(f"| {age.Index} | {shares} |")
    rates = pd.read_csv("audit/overall.csv", index_col="weighting")["value"]
    assert_quoted(f"the workers find {rates['pool']:.1%}")
    assert_quoted(f"US adults would find {rates['population']:.1%}")
    shift, low, high = 100 * pd.read_csv("audit/shift.csv").loc[0, ["shift", "low", "high"]]
    assert_quoted(f"{shift:.1f} points, with a 95% interval of {low:.1f} to {high:.1f}")
    plan = pd.read_csv("audit/margin_recruit.csv").query("recruit > 0")
    assert plan["level"].tolist() == ["45+"]
    assert_quoted(f"{plan['recruit'].sum()} more workers aged 45 or over")

    assert "could be chance" in run_step(4)
    assert Path("results/study/report.html").exists()
    scores = pd.read_csv("results/study/tables/intervals.csv")
    scores = scores.query("model == 'linear' and reference == 'population'")
    for dataset, own in scores[scores["baseline"].isna()].groupby("dataset"):
        bias, size, brier = (
            own[own["metric"] == name].squeeze() for name in ("bias", "mcb", "brier")
        )
        interval = f"{points(bias.value)} ({points(bias.low)} to {points(bias.high)})"
        (row,) = re.findall(rf"^\| `{dataset}` .*", PAGE, re.MULTILINE)
        assert row.endswith(f"| {interval} | {100 * size.value:.1f} | {brier.value:.3f} |")
    gains = scores.query("baseline == 'unadjusted' and metric == 'mcb'")
    assert ((gains["value"] < 0) & (gains["high"] > 0)).tolist() == [True] * 3  # could be chance
    tie = scores.query("baseline == 'recalibrated' and metric in ['bias', 'brier']")
    assert ((tie["low"] < 0) & (tie["high"] > 0)).tolist() == [True] * 2

    assert "use the labels as they are" in run_step(5)
    assert_quoted("score {:.2f} and {:.2f}".format(*pd.read_csv("scores.csv")["score"]))
