"""What the stages of the small study wrote."""

import numpy as np
import pandas as pd
import pytest

from pairflow.data.tables import load_table
from pairflow.reporting.study.figures import score_drawings, styles_of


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


def test_only_a_model_with_several_runs_gets_a_band(reference):
    scores = reference.table("summary")
    scores = pd.concat([scores, scores.assign(beta=0.1)])
    scores.loc[scores["model"] == "tiny", "sd"] = 0.01
    drawn = score_drawings(
        reference.table("label_rates"), scores, styles_of(["skewed", "adjusted"])
    )
    axes = next(drawing for drawing in drawn if drawing.name == "mcb_rude_all").figure.axes
    bands = {axis.get_title(): len(axis.collections) for axis in axes}
    assert bands == {"tiny, mean ± 1 SD over seeds": 2, "linear": 0}
