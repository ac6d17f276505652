"""A Dataset, a dict and a Series give what the same data gives from a file."""

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, List
from pandas.testing import assert_frame_equal
from support.aligning import adjust, audit, margins, pool_of, save, score

import pairflow
from pairflow import InputError

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

RANDOM = np.random.default_rng(0)
ROWS = pool_of(RANDOM.choice(["x", "y"], 120, p=[0.7, 0.3]), label=RANDOM.integers(0, 2, 120))
ROWS = ROWS.assign(item=np.arange(120) // 3, text=lambda rows: "text " + rows["item"].astype(str))
SHARES = {"group": {"x": 0.4, "y": 0.6}}
SOFT = {"method": "weight", "labels": "soft"}
SCORES = pd.Series(RANDOM.random(40).round(3), pd.Index(RANDOM.permutation(40), name="item"))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data,
        lambda data: data.shuffle(seed=1).select(range(70)),
        lambda data: data.filter(lambda row: row["item"] % 2).with_format("numpy", ["label"]),
    ],
)
def test_a_dataset_gives_what_its_file_gives(change):
    data = change(Dataset.from_pandas(ROWS))
    data.to_parquet("rows.parquet")
    for options in ({}, SOFT):
        found = adjust(data, SHARES, **options)
        assert_frame_equal(found, adjust("rows.parquet", SHARES, **options))
    assert found["weight"].sum() == pytest.approx(len(data))


def test_a_dataset_serves_as_every_table():
    tables = {
        "annotations": ROWS[["item", "annotator", "label"]],
        "population": margins(group={"X!": 0.4, "y": 0.6}),
        "annotators": ROWS[["annotator", "group"]],
        "items": ROWS[["item", "text"]].drop_duplicates(),
        "recode": pd.DataFrame(
            {"variable": "group", "source_column": "group", "source_level": [*"xy"]}
        ).assign(level=["X!", "y"]),
        "predictions": SCORES.reset_index(name="score"),
    }
    files = {name: save(f"{name}.csv", table) for name, table in tables.items()}
    files["predictions"] = {"model 1": files["predictions"]}
    data = {name: Dataset.from_pandas(one, preserve_index=False) for name, one in tables.items()}
    data["annotations"] = [data["annotations"].take(60), data["annotations"].skip(60)]
    assert_frame_equal(score(**data)["scores"], score(**files)["scores"])


def test_class_labels_are_read_as_their_names_and_minus_one_as_no_label():
    codes = ROWS.assign(
        group=(ROWS["group"] == "x") * 1, label=ROWS["label"].mask(ROWS.index < 4, -1)
    )
    data = Dataset.from_pandas(codes).cast_column("group", ClassLabel(names=["y", "x"]))
    data = data.cast_column("label", ClassLabel(names=["kind", "hateful"]))
    named = ROWS.assign(label=codes["label"].map({0: "kind", 1: "hateful"}))
    found = adjust(data, SHARES, **SOFT)
    assert_frame_equal(found, adjust(save("rows.csv", named), SHARES, **SOFT))
    assert list(found.filter(like="p_")) == ["p_hateful", "p_kind"]


@pytest.mark.parametrize("call", [score, audit])
def test_numbers_as_predictions_are_refused_if_the_class_label_counts_the_other_way(call):
    rows = ROWS.assign(label=ROWS["item"] % 2)
    data = Dataset.from_pandas(rows).cast_column("label", ClassLabel(names=["hate", "kind"]))
    perfect = rows.groupby("item")["label"].first()
    with pytest.raises(InputError, match="numbers of the Dataset's ClassLabel 'hate', 'kind'"):
        call(data, predictions=perfect, positive="hate")
    named = perfect.map(data.features["label"].int2str)
    for predictions, positive in [(named, "hate"), (perfect, "kind")]:
        scores = score(data, predictions={"m": predictions}, positive=positive)["scores"]
        assert set(scores.query("model == 'm' and metric == 'accuracy'")["value"]) == {1}


def test_class_labels_within_lists_are_read_as_their_names():
    data = Dataset.from_dict({"item": ["a", "b"], "label": [[0, 1, 1, 1], [0, 0, 0, 1]]})
    data = data.cast_column("label", List(ClassLabel(names=["kind", "hateful"])))
    data = data.add_column("annotators", [[*"pqrs"]] * 2)
    assert adjust(data, labels="soft")["p_hateful"].tolist() == [0.75, 0.25]


@pytest.mark.parametrize("name", ["annotations", "population", "predictions", "items"])
def test_a_dataset_dict_is_refused_since_its_keys_are_splits(name):
    splits = DatasetDict(train=Dataset.from_pandas(ROWS), test=Dataset.from_pandas(ROWS))
    given = {"annotations": ROWS, "population": SHARES, "predictions": SCORES} | {name: splits}
    with pytest.raises(InputError, match=rf"`{name}=` got a DatasetDict.*`data\['train'\]`"):
        score(**given)


@pytest.mark.parametrize(
    "population",
    [
        SHARES,
        {"group": {"x": 400, "y": 600}},
        {"group": {"x": 40, "y": 60}},
        {"group": {"x": 400.4, "y": 600.6}},
        {"group": pd.Series([*"xxyyy"]).value_counts()},
        {"group": pd.Series([*"xxyyy"]).value_counts(normalize=True)},
    ],
)
def test_a_dict_of_shares_or_counts_gives_what_the_file_gives(population):
    expected = adjust(ROWS, save("people.csv", margins(**SHARES)), **SOFT)
    assert_frame_equal(adjust(ROWS, population, **SOFT), expected, rtol=1e-12)


def test_a_dict_may_mix_shares_with_counts_have_numbers_as_levels_and_cross_variables():
    rows = ROWS.assign(year=1 + np.arange(120) % 2)
    weighted = adjust(rows, SHARES | {"year": {1: 30, 2: 10}}, method="weight")
    assert weighted.groupby("year")["weight"].sum().tolist() == pytest.approx([90, 30])
    assert weighted.groupby("group")["weight"].sum().tolist() == pytest.approx([48, 72])
    cells = {("x", 1): 1, ("x", 2): 2, ("y", 1): 3, ("y", 2): 6}
    weighted = adjust(rows, {("group", "year"): cells}, method="weight")
    sums = weighted.groupby(["group", "year"])["weight"].sum()
    assert sums.tolist() == pytest.approx([10, 20, 30, 60])


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ({"group": {"x": 0.4, "y": 0.4}}, "shares of 'group' sum to 0.8"),
        ({"group": {"x": 40.5, "y": 40}}, "sum to 80.5"),
        ({"group": {"x": -1, "y": 2}}, "the level 'x' of 'group' has -1"),
        ({"group": {"x": np.nan, "y": 2}}, "has nan"),
        ({"group": {"x": "half", "y": 2}}, "has 'half'"),
        ({"group": {}}, "sum to 0"),
        ({"x": 0.4, "y": 0.6}, "a dict of levels for each variable"),
        ({}, "a dict of levels for each variable"),
        (pd.Series(SHARES["group"]), "`population=` got a value of type Series"),
    ],
)
def test_a_dict_that_is_no_population_is_refused(population, message):
    with pytest.raises(InputError, match=message):
        adjust(ROWS, population)


def test_series_give_what_files_give_alone_in_a_list_and_in_a_dict():
    models = {"chances": SCORES, "calls": SCORES > 0.3, "judge": (1 + 8 * SCORES).round()}
    columns = {"chances": "score", "calls": "prediction", "judge": "score"}
    files = [save(f"{name}.csv", models[name].reset_index(name=columns[name])) for name in models]
    scale = {"judge": (1, 10)}
    expected = score(ROWS, SHARES, files, scale=scale)["scores"]
    for given in (models, [series.rename(name) for name, series in models.items()]):
        assert_frame_equal(score(ROWS, SHARES, given, scale=scale)["scores"], expected)
    alone = score(ROWS, SHARES, SCORES.rename("chances"))["scores"]
    assert_frame_equal(alone, score(ROWS, SHARES, files[0])["scores"])
    namesakes = score(ROWS, SHARES, [SCORES.rename("p")] * 2)["scores"]
    assert set(namesakes["model"]) == {"model 1", "model 2", "constant"}
    for name, file in zip(["chances", "calls"], files, strict=False):
        found, read = (audit(ROWS, SHARES, predictions=one) for one in (models[name], file))
        assert_frame_equal(found["fairness"], read["fairness"])


def test_a_recalibrated_series_keeps_its_index():
    file = save("scores.csv", SCORES.reset_index(name="score"))
    found, expected = (pairflow.recalibrate(ROWS, SHARES, given) for given in (SCORES, file))
    assert list(found) == ["score", "raw_score"]
    assert found.index.equals(SCORES.index)
    assert found["score"].tolist() == expected["score"].tolist()


@pytest.mark.parametrize("function", ["score", "audit", "recalibrate"])
@pytest.mark.parametrize("change", [lambda s: s, lambda s: s.sample(30, random_state=0)])
def test_row_numbers_never_pass_for_item_ids(function, change):
    """The items here are 0 to 39, so every row number is some item's id."""
    numbered = change(SCORES.reset_index(drop=True))
    with pytest.raises(InputError, match=r"row numbers.*rename_axis\('item'\)"):
        getattr(pairflow, function)(ROWS, SHARES, predictions=numbered)


def test_whole_numbers_in_a_series_are_labels_and_never_silently_chances():
    calls = (SCORES > 0.5).astype(float)
    with pytest.raises(InputError, match="could be labels or classes"):
        score(ROWS, SHARES, calls, positive=0)
    with pytest.raises(InputError, match="could be labels or classes"):
        audit(ROWS, SHARES, predictions=calls, positive=0)
