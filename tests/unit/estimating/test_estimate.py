"""The model against statsmodels and dense algebra, and `estimate` against known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from estimate import DRAWS, covered, errors, real_pool, simulated
from support.aligning import command, margins, pool_of, save

import pairflow
from pairflow.estimating import effects
from pairflow.estimating.variances import (
    ANNOTATOR,
    GROUPS,
    GROUPS_ON_ITEMS,
    ITEM,
    NOISE,
    Term,
    design_of,
    variances_of,
)

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ON_ITEMS = Term(GROUPS_ON_ITEMS, "level")
TRUE = {NOISE: 0.5, ITEM: 1.0, ANNOTATOR: 0.3, Term(GROUPS, "level"): 1.0, ON_ITEMS: 0.4}


def normal_pool(generator, items=12, annotators=12, share=1.0):
    rows = pd.MultiIndex.from_product([range(items), range(annotators)], names=["item", "who"])
    rows = rows.to_frame(index=False).sample(frac=share, random_state=generator)
    rows["level"] = rows["who"] % 4
    design = design_of(
        *(rows[name].to_numpy() for name in ("item", "who")), {"level": rows["level"].to_numpy()}
    )
    y = generator.normal(0, TRUE[NOISE] ** 0.5, len(rows))
    for term, codes in design.items():
        y += generator.normal(0, TRUE[term] ** 0.5, codes.max() + 1)[codes]
    return rows.assign(y=y), design, y[:, None]


def by_statsmodels(rows, design):
    names = {term: f"t{number}" for number, term in enumerate(design)}
    rows = rows.assign(**{names[term]: codes for term, codes in design.items()}, everyone=1)
    formulas = {name: f"0 + C({name})" for name in names.values()}
    fit = smf.mixedlm("y ~ 1", rows, groups="everyone", vc_formula=formulas).fit(gtol=1e-7)
    predicted = fit.random_effects[1]
    return (
        {NOISE: fit.scale} | dict(zip(design, fit.vcomp, strict=True)),
        {term: predicted.filter(like=f"{name}[").to_numpy() for term, name in names.items()},
    )


def test_in_a_balanced_design_the_variances_are_those_of_reml():
    rows, design, y = normal_pool(np.random.default_rng(0))
    assert variances_of(design, y) == pytest.approx(by_statsmodels(rows, design)[0], rel=2e-3)


def test_in_an_unbalanced_design_the_effects_are_those_of_statsmodels():
    rows, design, y = normal_pool(np.random.default_rng(1), share=0.7)
    variances, expected = by_statsmodels(rows, design)
    for term, found in effects.predict_effects(design, y, variances, np.ones(len(y))).items():
        np.testing.assert_allclose(found[:, 0], expected[term], atol=1e-6)


def test_in_an_unbalanced_design_the_variances_are_unbiased():
    generator = np.random.default_rng(2)
    found = []
    for _ in range(200):
        rows, design, y = normal_pool(generator, 60, 40, 0.4)
        precision = 1 / (1 + rows["level"].to_numpy())
        y = y + generator.normal(0, np.sqrt(TRUE[NOISE] * (1 / precision - 1)))[:, None]
        found.append(list(variances_of(design, y, precision, may_be_negative=True).values()))
    found = pd.DataFrame(found)
    assert (np.abs(found.mean() - list(TRUE.values())) < 3.5 * found.sem()).all()


def test_an_items_variance_is_that_of_the_dense_posterior(monkeypatch):
    monkeypatch.setattr(effects, "EFFECTS_AT_ONCE", 7)
    _, design, _ = normal_pool(generator := np.random.default_rng(3), share=0.5)
    design = {term: design[term] for term in (ITEM, ON_ITEMS)}
    z = np.hstack([np.eye(codes.max() + 1)[codes] for codes in design.values()])
    prior = np.concatenate([np.full(codes.max() + 1, TRUE[term]) for term, codes in design.items()])
    precision = generator.uniform(0.5, 2, len(z))
    posterior = np.linalg.inv(z.T * precision @ z / TRUE[NOISE] + np.diag(1 / prior))
    weights, item_of = generator.random(len(prior)), design[ITEM][z.argmax(axis=0)]
    sums = np.eye(12)[item_of] * weights[:, None]
    found = effects.ItemUncertainty(design, list(design), TRUE, precision).variances(weights)
    np.testing.assert_allclose(found, np.diag(sums.T @ posterior @ sums))


@pytest.mark.parametrize(
    ("design", "most"), [({}, 0.97), ({"base": -2.5, "gap": 1.2}, 0.99)], ids=["common", "rare"]
)
def test_the_intervals_cover_the_truth_of_another_model(design, most):
    """With rare positives, reaching those takes more than 95% on the other items."""
    generator = np.random.default_rng(0)
    found = pd.DataFrame([covered(generator, **design) for _ in range(20)]).mean()
    assert 0.93 < found["population"] < most
    assert 0.93 < found["positive_items"] < 0.99
    assert 0.92 < found["unrated_level"] < (0.998 if design else 0.995)


@pytest.mark.parametrize("name", ["crehate", "popquorn", "sap2019", "csc"])
def test_on_held_out_annotators_it_beats_weighted_and_shrunk_shares(mirror, name):
    rows, generator = real_pool(name, mirror), np.random.default_rng(0)
    found = pd.DataFrame([errors(rows, generator) for _ in range(DRAWS)]).mean()
    assert found["estimate"] < found["weighted_share"] / 2
    assert found["estimate"] < 1.02 * found["shrunk"]


@pytest.fixture(scope="module")
def pool():
    return simulated(np.random.default_rng(0), per_item=8)


def test_the_estimates_follow_the_population_and_have_its_rate(pool):
    rows, _, truth = pool
    squared = {}
    for name, shares in {"a": [0.9, 0.05, 0.05], "b": [0.05, 0.9, 0.05]}.items():
        population = margins(group=dict(zip("abc", shares, strict=True)))
        found = pairflow.estimate(rows, population)
        assert list(found) == ["item", "text", "annotations", "p_0", "p_1", "low", "high"]
        rate = pairflow.audit(rows, population, by=[])["overall"]["value"].iloc[-1]
        assert found["p_1"].mean() == pytest.approx(rate)
        squared[name] = {level: (found["p_1"] - truth[level]).var() for level in "ab"}
    assert squared["a"]["a"] < squared["b"]["a"] and squared["b"]["b"] < squared["a"]["b"]


def test_where_nobody_of_a_level_rated_an_item_its_interval_is_wider(pool):
    rows, population, _ = pool
    found = pairflow.estimate(rows, population, by="group")
    counts = found["annotations[group=c]"]
    assert counts.tolist() == (rows["group"] == "c").groupby(rows["item"]).sum().tolist()
    width = (found["high[group=c]"] - found["low[group=c]"])[
        found["p_1[group=c]"].between(0.3, 0.7)
    ]
    assert width[counts == 0].mean() > width[counts == 1].mean() > width[counts > 1].mean()
    assert "items have no annotator of" in " ".join(found.attrs["pairflow"]["remarks"])


def test_more_classes_and_a_joint_table_and_any_order_of_rows(annotations):
    rows = annotations.assign(
        label=np.array(["a", "b", "c"])[annotations["rude"] + annotations["sarcastic"]]
    )
    joint = rows.groupby(["gender", "age"]).size().rename("count").pow(0.5).reset_index()
    found = pairflow.estimate(rows, joint, label="label").set_index("item")
    assert list(found) == ["text", "annotations", "p_a", "p_b", "p_c"]
    shares = found.filter(like="p_")
    assert shares.sum(axis=1).tolist() == pytest.approx([1] * 160) and (shares > 0).all(axis=None)
    assert shares["p_c"].corr((rows["label"] == "c").groupby(rows["item"].astype(str)).mean()) > 0.9
    shuffled = pairflow.estimate(rows.sample(frac=1, random_state=0), joint, label="label")
    pd.testing.assert_frame_equal(shuffled.set_index("item").loc[found.index], found, atol=1e-6)


def test_annotators_who_always_agree_are_believed():
    rows = pool_of("x" * 30, label=np.repeat([0, 1] * 5, 3))
    assert pairflow.estimate(rows)["p_1"].tolist() == pytest.approx([0, 1] * 5, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (pool_of("xxyy", item=list("abcd")), [], "more than one annotation"),
        (pool_of("xxyyxy", label=[1] * 6), [], "Every label is the same"),
        (pool_of("xxyyxy"), ["--on", "group"], "--on needs a --population"),
        (pool_of("xxyyxy"), ["--population", "rows.csv", "--out", "rows.csv"], "one of the inputs"),
    ],
)
def test_what_cannot_be_estimated_is_refused(rows, flags, message, capsys):
    out = [] if "--out" in flags else ["--out", "out.csv"]
    assert command("estimate", save("rows.csv", rows), *out, *flags) == 2
    assert message in capsys.readouterr().err
