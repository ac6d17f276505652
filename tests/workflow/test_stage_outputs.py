"""What the stages of the small study wrote."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.papers import compiled

from pairflow.data.tables import load_table


def test_no_item_is_in_two_splits_of_any_examples(reference):
    tables = [load_table(path) for path in reference.results.glob("examples/*/*/*/*/*.parquet")]
    rows = pd.concat(tables)
    assert len(tables) == 2
    assert rows["split"].str[:3].groupby(rows["item"]).nunique().value_counts().to_dict() == {
        1: 160
    }
    assert rows.query("split == 'test'")[["p_0", "p_1"]].isna().all(axis=None)


def test_the_papers_pool_gets_one_copy_of_each_b(reference):
    (drawn,) = map(load_table, reference.results.glob("simulate/**/annotations-1.parquet"))
    expected = ((drawn["label"] == "1") * drawn["type"].astype(str).map({"A": 1, "B": 2})).groupby(
        drawn["item"]
    )
    (rows,) = map(load_table, reference.results.glob("weigh/*/*/*/*/adjusted-1.parquet"))
    assert set(rows["item"].value_counts()) == {12}
    assert rows.groupby("item")["p_1"].sum().to_dict() == expected.sum().to_dict()


def test_the_references_of_a_finished_study(reference, annotations):
    """Recomputed from the source, in which every annotation is among the twelve sampled."""
    p = annotations.groupby("item")["rude"].mean().loc[131:].to_numpy()
    population = (np.maximum(p - 0.3, 0) + np.minimum(p + 0.3, 1)) / 2
    (run,) = reference.results.glob("train/**/linear/skewed/**/predictions.parquet")
    q = pd.read_parquet(run).sort_values("item")["p_1"].to_numpy()
    rows = reference.table("metrics").query("model == 'linear' and dataset == 'skewed'")
    acb = rows.query("metric == 'acb'").set_index("reference")["value"]
    assert acb["original"] == pytest.approx(np.abs(q - p).mean())
    assert acb["population"] == pytest.approx(np.abs(q - population).mean())


def test_the_intervals_of_one_replicate_are_those_over_its_test_items(reference, annotations):
    p = annotations.groupby("item")["rude"].mean().loc[131:].to_numpy()
    losses = {}
    for dataset in ("skewed", "adjusted"):
        (run,) = reference.results.glob(f"train/**/linear/{dataset}/**/predictions.parquet")
        losses[dataset] = (pd.read_parquet(run).sort_values("item")["p_1"].to_numpy() - p) ** 2
    table = reference.table("intervals").query("reference == 'original' and metric == 'brier'")
    row = table[table["model"] == "linear"].dropna(subset="baseline").squeeze()
    later, earlier = losses[row["dataset"]], losses[row["baseline"]]
    low, high = stats.ttest_rel(later, earlier).confidence_interval()
    assert row["value"] == pytest.approx((later - earlier).mean())
    assert row["high"] - row["low"] == pytest.approx(high - low, rel=0.1)


def test_the_intervals_hold_the_summarys_means_and_a_constant(reference):
    keys = ["model", "dataset", "reference", "metric"]
    own = reference.table("intervals").query("baseline.isna()").set_index(keys)["value"]
    means = reference.table("summary").set_index(keys)["mean"]
    assert own[means.index].to_numpy() == pytest.approx(means.to_numpy(), nan_ok=True)
    (rows,) = map(load_table, reference.results.glob("weigh/*/*/*/*/skewed-1.parquet"))
    rates = rows.groupby("split")["p_1"].mean()
    assert own["constant", "skewed", "pool", "bias"] == pytest.approx(
        rates["train"] - rates["test"]
    )


def test_the_dev_scores_are_those_of_the_dev_items(reference, annotations):
    p = annotations.groupby("item")["rude"].mean().loc[101:130]
    (run,) = reference.results.glob("train/**/linear/skewed/**/dev_predictions.parquet")
    table = reference.table("dev_metrics").set_index(["model", "dataset", "reference", "metric"])
    expected = pd.read_parquet(run)["p_1"].mean() - p.mean()
    assert table["value"]["linear", "skewed", "original", "bias"] == pytest.approx(expected)


def test_a_studys_table_and_citations_compile(reference, tmp_path):
    paper = reference.results / "paper"
    text = compiled(
        tmp_path, *((paper / name).read_text() for name in ("table.tex", "references.bib"))
    )
    bias = reference.table("summary").query("metric == 'bias' and reference == 'population'")
    assert all(f"{abs(value):.3f}" in text for value in bias["mean"])
    assert "Eckman" in text and "constant" in text
