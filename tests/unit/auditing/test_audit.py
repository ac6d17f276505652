"""The audit on small pools whose answers are known."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mhs_lookalike import lookalike
from sklearn import metrics as sklearn
from support.aligning import adjust, audit, command, margins, pool_of, save
from support.project import ROOT

from pairflow import InputError
from pairflow.sources.synthetic import corpus

pytestmark = pytest.mark.usefixtures("in_empty_folder")

AGES = {"18-29": 0.2, "30-44": 0.25, "45-64": 0.3, "65+": 0.25}


def from_grid(*annotators, groups=None):
    """A row of labels per annotator, a column per item."""
    rows = [
        (f"i{item}", f"a{who}", label, groups[who] if groups else "x")
        for who, labels in enumerate(annotators)
        for item, label in enumerate(labels)
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "group"])


def overall(tables):
    return tables["agreement"].query("variable == ''").set_index("statistic")


def said(tables):
    return " ".join(tables["findings"]["finding"])


def test_a_blank_is_no_category():
    rows = from_grid(["1", "1", "2"], ["1", "1", ""], ["", "1", "2"])
    assert overall(audit(rows))["value"]["alpha_nominal"] == 1
    assert audit(from_grid(["1"], [""], [""]), by="group")["groups"]["annotations"].item() == 1


def test_when_every_label_is_the_same_agreement_is_empty_with_the_reason():
    tables = audit(from_grid("111", "111", "111", "111", groups="xxyy"), by="group", out="out")
    assert tables["agreement"]["value"].isna().all()
    assert set(tables["agreement"]["reason"]) == {"every label is the same"}


def test_fleiss_kappa_where_every_item_has_as_many_annotations(annotations):
    found, size = overall(audit(annotations, label="rude"))["value"], len(annotations)
    assert 1 - found["alpha_nominal"] == pytest.approx((1 - found["fleiss_kappa"]) * (1 - 1 / size))
    uneven = overall(audit(annotations[1:], label="rude")).loc["fleiss_kappa"]
    assert "different numbers" in uneven["reason"]


@pytest.mark.parametrize(
    ("ties", "items", "kappa"), [("drop", 2, 1), ("negative", 3, 0.4), ("positive", 3, 1)]
)
def test_the_tie_rule_decides_in_any_row_order_and_ties_are_counted(ties, items, kappa):
    rows = from_grid("010", "011", "011", groups="xxy")
    for table in (rows, rows[::-1]):
        (row,) = (
            audit(table, by="group", ties=ties)["agreement"].query("group_b == 'y'").itertuples()
        )
        assert (row.items, row.value, row.ties) == (items, pytest.approx(kappa), 1)


def test_a_group_with_no_positive_item_has_no_true_positive_rate():
    predictions = pd.DataFrame({"item": ["i0", "i1"], "prediction": ["yes", "no"]})
    table = audit(from_grid("10", "00", groups="xy"), by="group", predictions=predictions)[
        "fairness"
    ]
    tpr = table.query("metric == 'tpr'").set_index("level")
    assert tpr["value"]["x"] == 1
    assert np.isnan(tpr["value"]["y"])
    assert tpr["reason"]["y"] == "this group has no positive item"


def test_an_annotator_with_two_genders_counts_once():
    rows = from_grid("111", "000").assign(group=["x", "x", "y", "y", "y", ""])
    groups = audit(rows, by="group")["groups"].set_index("level")
    assert groups["annotators"].to_dict() == {"x": 1, "y": 1, "(missing)": 0}
    assert groups["annotations"].to_dict() == {"x": 2, "y": 3, "(missing)": 1}
    assert groups["share"].dropna().tolist() == [0.4, 0.6]
    assert len(audit(rows, by="group", missing="drop")["groups"]) == 2


def test_groups_that_saw_other_items_do_not_differ_on_those_they_share():
    rows = from_grid("1110", "1110", ["", "", "1", "0", "0", "0"], groups="xxy")
    tables = audit(rows, by="group")
    assert tables["groups"]["positive_rate"].tolist() == pytest.approx([0.5, 0.5])
    assert tables["groups"]["own_items"].round(1).tolist() == [0.8, 0.1]
    assert tables["differences"][["items", "difference"]].to_numpy().tolist() == [[2, 0]]


def test_the_signs_are_those_that_were_built_in():
    tables = audit(corpus(), "us-adults", on=["age", "sex"], label="rude")
    signs = tables["signs"].set_index("variable")[["imbalance", "trend", "groups_differ"]]
    assert signs.loc["age"].tolist() == [True, True, True]
    assert signs.loc["sex"].tolist() == [False, pd.NA, False]
    bands = margins(age={"18-44": 0.45, "45+": 0.55})
    rows = corpus().replace({"18-29": "18-44", "30-44": "18-44", "45-64": "45+", "65+": "45+"})
    assert "which is more than noise" in said(audit(rows, bands, label="rude"))
    assert "within noise" in said(audit(corpus(), "us-adults", on="sex", label="rude"))


def test_a_level_that_nobody_stands_for_is_a_finding_and_is_recruited_first():
    population = margins(group={"x": 0.6, "y": 0.39, "z": 0.01})
    tables = audit(pool_of("xxxxyy"), population, recruit=1, out="out")
    assert tables["groups"].set_index("level").loc[
        "z", ["annotators", "target_share"]
    ].tolist() == [0, 0.01]
    assert "Nobody in the pool stands for 'z'" in said(tables)
    assert tables["recruit"]["level"].tolist() == ["z"]


@pytest.mark.parametrize(("on", "seed"), list(product(["a:b", "a,b"], range(3))))
def test_the_recruiting_plan_matches_brute_force(on, seed):
    rng, cells = np.random.default_rng(seed), ["x:u", "x:v", "y:u", "y:v"]
    counts = rng.integers(1, 9, 4)
    population = margins(**{"a:b": dict(zip(cells, rng.dirichlet([3] * 4), strict=True))})

    def pool(more):
        a, b = zip(*(cell.split(":") for cell in np.repeat(cells, counts + more)), strict=True)
        return pool_of(a, "a", b=b)

    def size(more):
        return adjust(pool(more), population, on=on, method="weight").attrs["pairflow"][
            "effective_annotators"
        ]

    best = max((more for more in product(range(4), repeat=4) if sum(more) == 3), key=size)
    plan = audit(pool(0), population, on=on, recruit=3, by=[])["recruit"].set_index("level")
    assert plan["recruit"].reindex(cells, fill_value=0).tolist() == list(best)
    assert plan.iloc[0, -2:].tolist() == pytest.approx([size(0), size(best)], rel=1e-5)


@pytest.mark.parametrize("order", [[], ["low", "mid", "high"]])
def test_more_classes(annotations, order):
    names = np.array(["low", "mid", "high"])
    rows = annotations.assign(label=names[annotations["rude"] + annotations["sarcastic"]])
    calls = pd.DataFrame({"item": range(1, 161), "prediction": names[np.arange(160) % 3]})
    options = {"by": "age", "order": order, "predictions": calls, "truth": "annotation"}
    options["item_weight"] = "labels"
    tables = audit(rows, margins(age=AGES), out="out", **options)
    rates = tables["rates"].set_index(["level", "outcome"])["own_items"]["65+"]
    old = rows.query("age == '65+'").merge(calls)
    assert rates["share of mid"] == pytest.approx((old["label"] == "mid").mean())
    if order:
        assert rates["mean label"] == pytest.approx(1 + (old["rude"] + old["sarcastic"]).mean())
    assert ("alpha_ordinal" in overall(tables).index) == bool(order)
    assert tables["groups"]["positive_rate"].isna().all()
    f1 = tables["fairness"].query("level == '65+' and metric == 'macro_f1'")["value"].item()
    assert f1 == pytest.approx(sklearn.f1_score(old["label"], old["prediction"], average="macro"))


def test_a_file_in_the_shape_of_mhs():
    rows = lookalike(scale=0.05)
    options = {"label": "hatespeech", "positive": 2, "negative": 0}
    guessed = audit(rows, **options)["groups"]
    several = (rows.filter(like="_race_").sum(axis=1) > 1) & (rows["hatespeech"] != 1)
    assert guessed.set_index("level")["annotations"]["multiple"] == several.sum()
    assert sorted(set(guessed["variable"])) == [
        f"annotator_{name}" for name in ("age", "gender", "ideology", "race")
    ]
    recode = ROOT / "config/studies/soft-labels-recode.csv"
    groups = audit(rows, by="age group:gender", recode=recode, item_weight="labels", **options)[
        "groups"
    ].set_index("level")
    own = rows.query("annotator_age >= 40 and annotator_gender == 'female' and hatespeech != 1")
    assert groups["own_items"]["40+:women"] == pytest.approx(
        own["hatespeech"].mean() / 2, abs=0.003
    )


def test_the_files_have_their_public_columns_and_users_text_stays_text():
    levels = ["<script>$x$", "=1+1"]
    rows = pool_of(levels * 6).assign(annotator=[f"secret{n}" for n in range(12)])
    predictions = save("scores.csv", "item;score\ni0;0,9\ni1;0,2\ni2;\n")
    flags = [save("rows.csv", rows), "--by", "group", "--out", "out"]
    assert command("audit", *flags, "--predictions", predictions) == 0
    for name, columns in {
        "groups": "variable,level,annotators,annotations,share,target_share,positive_rate,low,high",
        "agreement": "statistic,variable,group_a,group_b,items,value",
        "trends": "variable,unit,n,r,p",
        "fairness": "variable,level,metric,value,low,high",
    }.items():
        assert Path(f"out/{name}.csv").read_text().startswith(columns)
    assert pd.read_csv("out/groups.csv")["level"].tolist() == [levels[0], "'=1+1"]
    page = Path("out/audit.html").read_text()
    assert "<script>" not in page
    assert "secret" not in page

    save("out/notes.txt", "mine")
    assert command("audit", *flags) == 0
    assert not Path("out/fairness.csv").exists()
    assert Path("out/notes.txt").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "annotator"}, "holds the annotators' ids"),
        ({"by": "grup"}, "no column 'grup'"),
        ({"by": "annotator:group"}, "holds the annotators' ids"),
        ({"missing": "drop"}, "Name the variables with `by=`"),
        ({"recruit": 5}, "`recruit=` needs a `population=`"),
        ({"predictions": {"item": ["i0"], "score": [7]}}, "from 0 to 1"),
        ({"predictions": {"item": ["i0"], "prediction": [0.7]}}, "name it `score`"),
        ({"predictions": {"item": ["i0", "i0"], "score": [0, 1]}}, "two different predictions"),
        ({"predictions": {"item": ["other"], "score": [1]}}, "No annotated item"),
        ({"predictions": {"item": ["i0"], "logit": [1]}}, "needs a column `prediction`"),
    ],
)
def test_a_mistake(options, message):
    options = {k: pd.DataFrame(v) if isinstance(v, dict) else v for k, v in options.items()}
    with pytest.raises(InputError, match=message):
        audit(pool_of("xxyy"), out="out", **options)
    assert not Path("out").exists()
