import numpy as np
import pandas as pd
import pytest
from support.aligning import adjust, margins, pool_of, said, weights
from support.project import ROOT

import pairflow
from pairflow import InputError
from pairflow.inputs.matching.levels import Levels

EXPECTED = ROOT / "tests/expected"
HALVES = margins(group={"x": 0.5, "y": 0.5})
R_METHODS = {
    "poststrat_one": ("one", {}),
    "poststrat_joint": ("joint", {}),
    "rake": ("rake", {}),
    "rake_trimmed": ("rake", {"trim": (0.3, 5)}),
    "rake_annotator_basis": ("rake", {"basis": "annotators"}),
}


def expected(name, method):
    table = pd.read_csv(EXPECTED / f"{name}.csv")
    return table[table["method"] == method]


def popquorn(mirror, name, **options):
    targets, usual = R_METHODS[name]
    source, population = mirror / "popquorn/raw_data.csv", EXPECTED / f"targets_{targets}.csv"
    table = adjust(source, population, recode=EXPECTED / "recode.csv", **usual | options)
    recodes = pd.read_csv(EXPECTED / "recode.csv").set_index("source_level").groupby("variable")
    levels = {
        name: table[rows["source_column"].iloc[0]].map(rows["level"]) for name, rows in recodes
    }
    variables = expected("survey_weights", name)["variables"].iloc[0].split(":")
    first, *others = (levels[name] for name in variables)
    return table, first.str.cat(others, sep=":") if others else first


@pytest.mark.parametrize("method", R_METHODS)
def test_weights_and_effective_sizes_are_those_of_r(mirror, method):
    table, cells = popquorn(mirror, method, method="weight")
    by_cell = expected("survey_weights", method).set_index("cell")["weight"]
    np.testing.assert_allclose(table["weight"], cells.map(by_cell), rtol=0, atol=1e-8)
    ours, (theirs,) = table.attrs["pairflow"], expected("survey_summary", method).itertuples()
    names = ["effective_annotations", "effective_annotators", "design_effect", "largest_weight"]
    assert [ours[name] for name in names] == pytest.approx(
        [theirs.kish_n, theirs.kish_n_annotators, theirs.kish_deff, theirs.max_w], abs=1e-6
    )
    assert ("misses the target" in said(table)) == (method == "rake_trimmed")
    if method == "rake_trimmed":
        achieved = pd.DataFrame(ours["shares"])["achieved_share"].tolist()
        assert achieved == pytest.approx(expected("survey_margins", method)["achieved"].tolist())


@pytest.mark.parametrize("method", ["poststrat_one", "poststrat_joint", "rake"])
def test_the_papers_rounding_gives_the_expected_copies(mirror, method):
    _, cells = popquorn(mirror, method, rounding="nearest")
    rows = expected("pair_replication", method).set_index("cell")["rows"]
    assert cells.value_counts().to_dict() == rows.to_dict()
    shares = pd.DataFrame(popquorn(mirror, method)[0].attrs["pairflow"]["shares"])
    assert (shares["achieved_share"] - shares["target_share"]).abs().max() < 1e-4


def test_rare_levels_are_not_merged():
    found = weights(pool_of("x" * 96 + "yyzz"), margins(group={"x": 0.7, "y": 0.2, "z": 0.1}))
    assert found == pytest.approx([0.7 / 0.96] * 96 + [10, 10, 5, 5])


def test_a_level_that_nobody_stands_for():
    with pytest.raises(InputError, match="stands for 'z'.*`recode=`.*`where=`"):
        adjust(pool_of("xy"), margins(group={"x": 0.4, "y": 0.4, "z": 0.2}))


def test_a_level_that_the_population_lacks():
    rows = pool_of(["Man"] * 6 + ["Woman"] * 2 + ["Non-binary"] * 2)
    target = margins(group={"Man": 0.5, "Woman": 0.5})
    with pytest.raises(InputError, match="'Non-binary'.*`recode=`.*`unmatched="):
        adjust(rows, target)
    assert weights(rows, target, unmatched="keep") == pytest.approx([2 / 3] * 6 + [2, 2, 1, 1])
    assert weights(rows, target, unmatched="drop") == pytest.approx([2 / 3] * 6 + [2, 2])


@pytest.mark.parametrize(
    ("levels", "name"), [(["woman", "Woman ", "WOMAN"], "Woman"), ([1, "1.0", 1.0], "1")]
)
def test_spellings_of_one_level(levels, name):
    found = weights(pool_of([*levels, "other"]), margins(group={name: 0.5, "other": 0.5}))
    assert found == pytest.approx([2 / 3] * 3 + [2])


@pytest.mark.parametrize(
    "code", [None, "", "CONSENT_REVOKED", "DATA_EXPIRED", "Prefer not to say", "na", "nan", "{}"]
)
def test_the_missing_get_no_share_unless_kept(code):
    rows = pool_of([*"xxxxxxyy", code, code])
    with pytest.warns(UserWarning, match="2 annotations have no value for group"):
        found = pairflow.adjust(rows, HALVES, method="weight")["weight"].tolist()
    assert found == pytest.approx([2 / 3] * 6 + [2, 2, 0, 0])
    assert weights(rows, HALVES, missing="keep") == pytest.approx([2 / 3] * 6 + [2, 2, 1, 1])
    assert adjust(rows, HALVES)["group"].value_counts().to_dict() == {"x": 6, "y": 6}
    assert len(weights(rows, HALVES, missing="drop")) == 8
    with pytest.raises(InputError, match='missing="keep"'):
        adjust(rows, HALVES, missing="error")


def recode_of(*rows):
    return pd.DataFrame(rows, columns=["variable", "source_column", "source_level", "level"])


def test_a_code_that_is_named_is_not_missing():
    rows = pool_of(["NA", "x", "x", "x"])
    assert weights(rows, margins(group={"NA": 0.5, "x": 0.5}))[0] == pytest.approx(2)
    assert weights(rows, HALVES, recode=recode_of(["group", "group", "NA", "y"]))[0] == 2


@pytest.mark.parametrize(
    ("column", "amounts"),
    [
        ("share", [49, 51]),
        ("share", ["49%", "51 %"]),
        ("share", ["0,49", "0,51"]),
        ("share", [0.49 * 1.009, 0.51 * 1.009]),
        ("count", [490, 510]),
        ("count", ["980,000", "1,020,000"]),
        ("count", ["980.000", "1.020.000"]),
        ("count", ["4.9", "5.1"]),
        ("count", ["1,200.5", "1.249,5"]),
        ("count", ["98 000", "102'000"]),
    ],
)
def test_ways_to_write_shares(column, amounts):
    target = pd.DataFrame({"variable": "group", "level": ["x", "y"], column: amounts})
    assert weights(pool_of("xy"), target) == pytest.approx([0.98, 1.02])


@pytest.mark.parametrize(
    ("levels", "shares", "message"),
    [
        ("xy", [0.5, 0.4], "sum to 0.9"),
        ("xy", ["0.5%", "0.5%"], "sum to 1\\."),
        ("xy", [1.1, -0.1], "'-0.1'"),
        ("xy", [1, None], "amount ''"),
        ("xy", ["1,250", "98"], "thousands or decimals"),
        ("xyX", [0.25, 0.5, 0.25], "'X' of 'group' is listed twice"),
    ],
)
def test_a_population_that_cannot_be_right(levels, shares, message):
    target = pd.DataFrame({"variable": "group", "level": list(levels), "share": shares})
    with pytest.raises(InputError, match=message):
        adjust(pool_of("xy"), target)


def test_margins_that_contradict_each_other():
    rows = pool_of("mmww", "sex", age=["young", "young", "old", "old"], hand=list("lrlr"))
    target = margins(
        hand={"l": 0.1, "r": 0.9}, sex={"m": 0.5, "w": 0.5}, age={"young": 0.3, "old": 0.7}
    )
    with pytest.raises(InputError, match="margins of sex and age contradict.* 20 points off"):
        adjust(rows, target)


def test_numbers_and_narrow_bands_fall_into_bands():
    target = margins(age={"18-29": 0.1, "30–44": 0.2, "45 to 64": 0.3, "65+": 0.4})
    ages = [18, 29.5, 30, "35-39", "45.0", 64, 65, ">70", 100]
    found = weights(pool_of(ages, "annotatorAge"), target, missing_values=[100], missing="keep")
    assert found == pytest.approx([0.4, 0.4, 0.8, 0.8, 1.2, 1.2, 1.6, 1.6, 1])
    assert "from 18 to 100" in said(adjust(pool_of(ages, "age"), target))
    for astray in (17, "25-34"):
        with pytest.raises(InputError, match=f"population's table lacks: '{astray}'"):
            adjust(pool_of([*ages, astray], "age"), target)


@pytest.mark.parametrize(
    ("value", "bands", "level"),
    [
        ("120,000", ["0-24999", "25000+"], "25000+"),
        ("Over 64", ["18-64", "65+"], "65+"),
        ("0.95", ["0-0.5", "0.6-0.9"], None),
        ("30", ["18-30", "30-45"], None),
    ],
)
def test_the_edges_of_bands(value, bands, level):
    assert Levels(bands).find(value) == level


def test_totals_and_footnotes_of_a_census_table_are_not_counted():
    cells = [
        ["m", "y", 2],
        ["m", "o", 3],
        ["m", "All ages", 5],
        ["w", "y", 5],
        ["From a census", "", ""],
    ]
    joint = pd.DataFrame(cells, columns=["sex", "age", "count"])
    assert weights(pool_of("mw", "sex"), joint, on="gender") == pytest.approx([1, 1])


def test_a_recode_under_another_name_of_the_variable():
    recode = recode_of(["gender", "gender", "M", "male"], ["gender", "gender", "F", "female"])
    found = weights(pool_of("MF", "gender"), "us-adults", on="sex", recode=recode)
    assert found == pytest.approx([2 * 128_393_828 / 261_884_860, 2 * 133_491_032 / 261_884_860])


def test_an_authors_column_is_not_taken_for_the_annotators():
    with pytest.raises(InputError, match="could be in any of 'sex', 'annotator_gender'"):
        adjust(pool_of("mw", "sex", annotator_gender=list("wm")), "us-adults", on="sex")


def test_a_joint_table_whole_and_by_its_margins():
    rows = pool_of("mmmww", "sex", age=list("yyoyo"))
    joint = pd.DataFrame({"sex": list("mmwww"), "age": list("yoyoo"), "count": [1, 2, 3, 2, 2]})
    assert weights(rows, joint) == pytest.approx([0.25, 0.25, 1, 1.5, 2])
    assert weights(rows, joint, on="sex") == pytest.approx([0.5] * 3 + [1.75] * 2)
    apart = margins(sex={"m": 0.3, "w": 0.7}, age={"y": 0.4, "o": 0.6})
    assert weights(rows, joint, on=["sex", "age"]) == pytest.approx(weights(rows, apart))
    with pytest.raises(InputError, match="unknown variable 'sex:age'"):
        adjust(rows, apart, on="sex:age")


@pytest.mark.parametrize("variable", ["group", "merged"])
def test_a_recode_merges_the_populations_levels_too(variable):
    recode = recode_of(*([variable, "group", old, new] for old, new in ["xx", "yr", "zr"]))
    target = margins(group={"x": 0.4, "y": 0.4, "z": 0.2})
    assert weights(pool_of("xy"), target, recode=recode, on="group") == pytest.approx([0.8, 1.2])


def test_multi_select_as_boxes_and_as_one_cell():
    target = margins(race={"asian": 0.2, "native american": 0.2, "other": 0.6})
    recode = recode_of(["race", "race", "multiple", "other"])
    cell = pool_of(["Asian", "Native American", "Asian,Native American", ""], "race")
    boxes = cell.drop(columns="race").assign(
        annotator_race_asian=[True, False, True, False],
        annotator_race_native_american=[False, True, True, False],
    )
    for rows in (cell, boxes):
        assert weights(rows, target, recode=recode) == pytest.approx([0.6, 0.6, 1.8, 0])


def test_seven_to_three():
    rows = pool_of("xxxxxxxyyy" * 300)
    assert adjust(rows, HALVES)["group"].value_counts().tolist() == [2100, 2100]
    nearest = adjust(rows, HALVES, rounding="nearest")
    assert nearest["group"].value_counts().tolist() == [2100, 1800]
    assert "misses the target by up to 3.8 points" in said(nearest)
    assert "split the output by item" in said(nearest)
    assert len(adjust(rows, HALVES, scale=10)) == 30_000
    fewer = adjust(rows, HALVES, method="downsample")
    assert fewer["group"].value_counts().tolist() == [900, 900]
    assert fewer["annotator"].is_unique
    drawn = adjust(rows, HALVES, method="resample")
    assert (len(drawn), (drawn["group"] == "x").mean()) == pytest.approx((3000, 0.5), abs=0.03)


def test_a_tiny_weight_is_refused_before_it_is_replicated():
    target = margins(group={"x": 0.00005, "y": 0.99995})
    with pytest.raises(InputError, match='limit is .*method="weight".*`trim=`'):
        adjust(pool_of("xy" * 6000), target)


def test_base_weights_keep_their_ratio():
    rows = pool_of("xxy", base=[1, 3, 2])
    assert weights(rows, HALVES, base_weight="base") == pytest.approx([0.375, 1.125, 1.5])
    for bad in (None, -1, 0, "1,250"):
        with pytest.raises(InputError, match="base weights in 'base'"):
            adjust(rows.assign(base=[1, 3, bad]), HALVES, base_weight="base")


def test_an_annotator_with_two_levels():
    rows = pool_of("xxyxy").assign(item=list("12345"), annotator=list("aaabc"))
    by_row = adjust(rows, HALVES, method="weight")
    assert by_row["weight"].tolist() == pytest.approx([5 / 6, 5 / 6, 1.25, 5 / 6, 1.25])
    assert "on different rows (1 in group)." in said(by_row)
    by_person = adjust(rows, HALVES, method="weight", basis="annotators")
    assert by_person["weight"].tolist() == pytest.approx([0.75] * 4 + [1.5])
    uneven = adjust(rows.assign(group=list("xxxxy")), HALVES, method="weight", basis="annotators")
    assert "misses the target by up to 16.7 points" in said(uneven)


def random_case(seed):
    rng = np.random.default_rng(seed)
    levels = {"a": list("pq"), "b": list("rst"), "c": list("uvwz")}
    columns = {
        n: rng.choice(own, 1500, p=rng.dirichlet([9] * len(own))) for n, own in levels.items()
    }
    targets = {
        n: dict(zip(own, rng.dirichlet([9] * len(own)), strict=True)) for n, own in levels.items()
    }
    return pool_of("x" * 1500, base=rng.uniform(1, 3, 1500), **columns), margins(**targets)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("method", "tolerance"),
    [("weight", 1e-9), ("replicate", 0.002), ("downsample", 0.015), ("resample", 0.05)],
)
def test_margins_are_met_in_any_row_order_and_no_row_is_invented(seed, method, tolerance):
    rows, target = random_case(seed)
    options = {"method": method, "base_weight": "base" if seed % 2 else None}
    table = adjust(rows, target, **options)
    mass = table.get("weight", pd.Series(1.0, table.index))
    for variable, level, share in target.itertuples(index=False):
        assert mass[table[variable] == level].sum() / mass.sum() == pytest.approx(
            share, abs=tolerance
        )
    given, kept = (set(t[list(rows)].itertuples(index=False)) for t in (rows, table))
    assert kept == given if method in ("weight", "replicate") else kept < given

    shuffled = adjust(rows.sample(frac=1, random_state=seed), target[::-1], **options)
    pd.testing.assert_frame_equal(
        *(t.sort_values("annotator", ignore_index=True) for t in (table, shuffled))
    )


@pytest.mark.parametrize("seed", range(5))
def test_weights_do_not_depend_on_the_names_of_levels(seed):
    rows, target = random_case(seed)
    names = dict(zip("pqrstuvwz", "zwvutsrqp", strict=True))
    renamed = weights(rows.replace(names), target.replace({"level": names}), trim=(0.5, 2))
    assert renamed == pytest.approx(weights(rows, target, trim=(0.5, 2)), abs=1e-9)
    assert (np.mean(renamed), min(renamed) >= 0.5, max(renamed) <= 2) == (pytest.approx(1), 1, 1)


@pytest.mark.parametrize(("strength", "ratio"), [(0, 1), (0.5, 3), (1, 9)])
def test_strength_is_the_power_of_the_weights(strength, ratio):
    found = weights(pool_of("x" * 9 + "y"), margins(group={"x": 0.5, "y": 0.5}), strength=strength)
    assert found == pytest.approx([10 / (9 + ratio)] * 9 + [10 * ratio / (9 + ratio)])


def test_softened_weights_are_replicated_and_are_no_miss():
    table = adjust(pool_of("x" * 9 + "y"), margins(group={"x": 0.5, "y": 0.5}), strength=0.5)
    assert table["group"].value_counts().to_dict() == {"x": 9, "y": 3}
    assert "part of the way" in said(table) and "misses the target" not in said(table)
