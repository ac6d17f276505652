"""The study on the real tweets, against figures that were computed apart from pairflow."""

import pandas as pd
import pytest
from support.project import ROOT, Project

DATASETS = ["representative", "non_representative_1", "non_representative_2", "adjusted"]
# At β = 0.3, as the mean of five draws of the data.
EXPECTED = {
    ("offensive_language", "original", "mcb"): [0.033, 0.109, 0.148, 0.034],
    ("hate_speech", "original", "mcb"): [0.044, 0.033, 0.070, 0.042],
    ("hate_speech", "population", "bias"): [-0.010, -0.087, -0.124, -0.012],
}


def test_label_rates_and_calibration(tmp_path, mirror):
    project = Project.clone(tmp_path)
    project.tabulate("models=[linear]", "subsets=all", f"mirror={mirror}")

    keys = ["task", "beta", "dataset"]
    expected = pd.read_csv(ROOT / "tests/expected/label_rates.csv").set_index(keys)["rate"]
    rates = project.table("label_rates").query("subset == 'all'").set_index(keys)["rate"]
    assert len(rates) == 48
    assert rates.to_dict() == pytest.approx(expected.to_dict(), abs=0.01)

    summary = project.table("summary").query("subset == 'all' and beta == 0.3")
    means = summary.set_index(["task", "reference", "metric", "dataset"])["mean"]
    for key, values in EXPECTED.items():
        assert [means[*key, name] for name in DATASETS] == pytest.approx(values, abs=0.012)
