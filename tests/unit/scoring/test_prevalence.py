"""`pairflow prevalence`, against sums by hand and seeded simulations."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.aligning import audit, command, margins, save
from support.pages import around_the_picture
from support.project import ROOT

import pairflow
from pairflow import InputError
from pairflow.data.corpus import Corpus
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool
from pairflow.scoring.prevalence.estimator import Sample, signals_of
from pairflow.scoring.prevalence.likeness import require_like_corpus
from pairflow.weighting.rates import Panel

pytestmark = pytest.mark.usefixtures("in_empty_folder")
HALVES, BINARY = margins(group={"x": 0.5, "y": 0.5}), Classes(["0", "1"], True)
CHANCE = np.random.default_rng(0).beta(0.4, 1.6, 3000)  # of a positive label, on each item
IDS = np.array([f"post-{number}" for number in range(len(CHANCE))])
CORPUS = pd.DataFrame({"item": IDS, "score": CHANCE**0.5})  # a judge that is too strict
TOP = stats.rankdata(CHANCE) > 2700  # the highest tenth


def labelled(items=range(300), annotators=40, each=3, seed=0, chance=CHANCE, lean_sd=0):
    """Group y is a quarter of the pool, and group x labels half as many items positive."""
    rng, item = np.random.default_rng(seed), np.repeat(items, each)
    who = rng.random((len(items), annotators)).argsort(axis=1)[:, :each].ravel()
    is_y, lean = who % 4 == 0, rng.uniform(-1, 1, annotators) * lean_sd * 3**0.5
    label = rng.random(len(item)) < chance[item] * np.where(is_y, 1, 0.5) * (1 + lean[who])
    columns = {"item": IDS[item], "annotator": who, "group": np.where(is_y, "y", "x")}
    return pd.DataFrame(columns | {"label": 1 * label})


def enriched(seed=0):
    rng = np.random.default_rng(seed)
    items = np.hstack([rng.choice(np.flatnonzero(part), 150, False) for part in (TOP, ~TOP)])
    return labelled(items).assign(weight=np.repeat([TOP.sum(), (~TOP).sum()], 450) / 150)


def prevalence(rows, corpus=CORPUS, population=None, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pairflow.prevalence(rows, population, corpus, **options)


def found(tables, estimator="both", reference="pool", name="1"):
    table = tables["prevalence"].set_index(["reference", "estimator", "class"])
    return table.loc[reference, estimator, name]


def width(tables, estimator="both"):
    return found(tables, estimator)["high"] - found(tables, estimator)["low"]


def said(tables):
    return " ".join(tables["findings"]["finding"])


def test_the_three_estimators_against_a_regression_by_hand():
    tables = prevalence(rows := labelled(range(1000)), population=HALVES)
    assert list(tables["prevalence"]) == ["reference", "estimator", "class", "value", "low", "high"]
    y, q = rows.groupby("item", sort=False)["label"].mean(), CORPUS["score"]
    assert found(tables, "people")["value"] == pytest.approx(y.mean())
    assert found(tables, "judge")["value"] == pytest.approx(q.mean())
    line = stats.linregress(q[:1000], y)
    correction = found(tables)["value"] - y.mean()
    assert 0.9 < correction / (line.slope * (q.mean() - q[:1000].mean())) <= 1  # slightly shrunk
    audited = audit(rows, HALVES)["overall"].set_index("weighting")["value"]
    assert found(tables, "people", "population")["value"] == pytest.approx(audited["population"])
    assert found(tables, reference="population")["value"] > found(tables)["value"] + 0.015


def test_one_annotator_gets_wilsons_interval_over_items_and_a_caution():
    tables = prevalence(rows := labelled(annotators=1, each=1))
    wilson = stats.binomtest(rows["label"].sum(), 300).proportion_ci(method="wilson")
    assert found(tables, "people")[["low", "high"]].tolist() == pytest.approx(wilson, abs=5e-4)
    assert "The interval ignores who annotated." in said(tables)


@pytest.mark.parametrize("annotators", [2, 4, 5])
def test_fewer_than_five_annotators_get_a_caution(annotators):
    tables = prevalence(labelled(annotators=annotators, each=2))
    assert ("The sample is small." in said(tables)) == (annotators < 5)


def test_a_judge_that_learnt_the_samples_labels_gets_a_caution():
    rows, calls = labelled(each=1), 1 * TOP
    assert "trained" not in said(prevalence(rows, CORPUS.assign(score=calls)))
    calls[:300] = rows["label"]
    assert "Was a judge trained on" in said(prevalence(rows, CORPUS.assign(score=calls)))


def test_the_pages_tables_keep_a_rare_shares_digits():
    rows = labelled(range(1000)).assign(label=[1] + [0] * 2999)
    prevalence(rows, out="out")
    assert re.search(r"<td[^>]*>0\.03%", Path("out/prevalence.html").read_text())


def test_a_constant_judge_changes_nothing_and_a_reversed_one_helps_as_much():
    rows = labelled()
    constant = prevalence(rows, CORPUS.assign(score=0.9))
    assert found(constant).tolist() == found(constant, "people").tolist()
    assert "added no precision" in said(constant)
    plain, backwards = prevalence(rows), prevalence(rows, CORPUS.assign(score=1 - CHANCE**0.5))
    assert found(backwards).tolist() == pytest.approx(found(plain).tolist())
    assert width(plain) < 0.95 * width(plain, "people")


def test_a_judge_that_abstains_on_the_positive_items_still_measures_the_whole_corpus():
    rows = labelled(chance=2.0 * TOP)  # every label of a top item is positive, and no other
    tables = prevalence(rows, CORPUS.assign(score=np.where(TOP, np.nan, 0)))
    assert abs(found(tables, "people")["value"] - 0.1) > 0.005
    assert found(tables)["value"] == pytest.approx(0.1, abs=0.001)
    assert found(tables, "judge")["value"] == 0
    assert set(tables["by_judge"]["answered"]) == {2700}
    # A sample of 300 can miss a judge's mistakes on 1% of the items, in either direction.
    assert found(tables)["low"] < 0.09 and found(tables)["high"] > 0.11


@pytest.mark.parametrize("label", [0, 1])
def test_a_sample_of_one_class_gets_the_interval_for_none_of_its_items(label):
    tables = prevalence(labelled(range(30)).assign(label=label))
    ends = stats.binomtest(30 * label, 30).proportion_ci(method="wilson")
    assert found(tables).tolist() == pytest.approx([label, *ends], abs=0.001)
    assert "recruit" not in said(tables)


def test_with_every_item_labelled_only_the_labels_noise_is_left():
    rows = labelled(range(400), annotators=400, each=8, chance=CHANCE**0.3).drop(
        columns="annotator"
    )
    tables = prevalence(rows, CORPUS[:400])
    assert found(tables).tolist() == pytest.approx(found(tables, "people").tolist())
    noise = np.sqrt(rows.groupby("item")["label"].var().mean() / len(rows))
    assert width(tables) == pytest.approx(2 * 1.96 * noise, rel=0.02)
    assert "Every item is labelled." in said(tables)


def test_a_judge_is_worth_its_saving_in_variance_but_not_the_annotators_share():
    def worth(rows):
        return prevalence(rows)["by_judge"]["worth"].max() / len(rows)

    rows = labelled(range(200), annotators=1, each=1, chance=CHANCE)
    r = stats.pearsonr(rows["label"], CORPUS["score"][:200]).statistic
    assert worth(rows) == pytest.approx(r**2 / (1 - r**2), rel=0.25)
    alike, unlike = (labelled(annotators=6, lean_sd=sd).drop(columns="group") for sd in (0, 0.55))
    assert worth(unlike) < worth(alike.drop(columns="annotator")) / 4
    assert "recruit more annotators" in said(prevalence(unlike))


def test_several_judges_have_their_own_rows_whatever_the_files_order():
    rows, calls = labelled(), pd.DataFrame({"item": IDS, "calls": np.where(TOP, "yes", "no")})
    ratings = pd.DataFrame({"item": IDS, "stars": 1 + 4 * CHANCE})
    files = {"strict": CORPUS, "a": calls[::-1], "b": ratings}
    tables = prevalence(rows, files, score=["calls", "stars"], scale={"stars": (1, 5)})
    each = tables["by_judge"].set_index(["judge", "estimator", "class"])["value"]
    alone = [each[name, "judge", "1"] for name in ("strict", "calls", "stars")]
    assert alone == pytest.approx([CORPUS["score"].mean(), 0.1, CHANCE.mean()])
    assert found(tables, "judge")["value"] == pytest.approx(np.mean(alone))
    own = prevalence(rows, calls, score="calls")
    assert each["calls", "both", "1"] == pytest.approx(found(own)["value"])
    assert width(tables) < width(own)


def test_three_classes_sum_to_one_and_follow_an_exact_judge():
    names = np.array(["low", "mid", "<b>high"])[np.digitize(CHANCE, [0.1, 0.5])]
    rows = labelled().assign(label=np.repeat(names[:300], 3))
    tables = prevalence(rows, pd.DataFrame({"item": IDS, "prediction": names}), out="out")
    both = tables["prevalence"].query("estimator == 'both'").set_index("class")["value"]
    truth = pd.Series(names).value_counts(normalize=True)
    assert both.to_dict() == pytest.approx(truth.to_dict(), abs=0.001)
    assert both.sum() == pytest.approx(1)
    assert "<b>high" not in Path("out/prevalence.html").read_text()


def test_an_enriched_sample_needs_the_right_weights():
    rows = enriched()
    tables = prevalence(rows, population=HALVES, item_weight="weight")
    answer = found(tables, reference="population")
    assert answer["low"] < 0.75 * CHANCE.mean() < answer["high"] < rows["label"].mean()
    assert f"Without weights, the sample shows {rows['label'].mean():.1%}." in said(tables)
    with pytest.raises(InputError, match=r"50.0% of the sample, .* but to 10.0% .*`item_weight=`"):
        prevalence(rows)
    with pytest.raises(InputError, match="give 1 / chance"):
        prevalence(rows.assign(weight=1 / rows["weight"]), item_weight="weight")


def test_a_sample_of_the_middle_is_refused_though_its_mean_is_the_corpuss():
    scores = np.random.default_rng(1).random(len(IDS))
    middle = np.flatnonzero(np.abs(scores - 0.5) < 0.25)[:100]
    assert scores[middle].mean() == pytest.approx(scores.mean(), abs=0.02)
    with pytest.raises(InputError, match="unlike the corpus"):
        prevalence(labelled(middle), CORPUS.assign(score=scores))


@pytest.mark.parametrize(
    "corpus, options, message",
    [
        (CORPUS[2:], {}, "lack 2 of the 300 labelled items, such as 'post-0'"),
        ([CORPUS, CORPUS[:-1]], {}, "differ in 1 item, such as 'post-2999'"),
        (CORPUS.assign(score=np.nan), {}, "Every answer is blank"),
        (CORPUS.assign(score=CORPUS["score"][:300]), {}, "gives no answer to 0.0% of the sample"),
        (CORPUS.replace("post-999", ""), {}, "1 row with no item id"),
        (CORPUS.replace("post-999", "post-998"), {}, "'post-998' has two different predictions"),
        (CORPUS, {"score": "group"}, "unknown column 'group'"),
        (CORPUS, {"item_weight": "labels"}, "must be a column"),
        (CORPUS.assign(score=np.where(TOP, "sorry", "no")), {"score": "score"}, "holds 'sorry'"),
        (None, {}, "Name the corpus"),
    ],
)
def test_a_corpus_that_is_not_clear_is_refused(corpus, options, message):
    with pytest.raises(InputError, match=message):
        prevalence(labelled(), corpus, **options)


def test_screening_items_and_repeated_rows_change_nothing():
    rows = labelled().assign(weight=1)
    more = pd.concat([rows[:3].assign(item="gold", label=1, weight=0), rows])
    tables = prevalence(more, pd.concat([CORPUS, CORPUS[TOP]]), item_weight="weight")
    assert found(tables).tolist() == pytest.approx(found(prevalence(rows)).tolist())
    assert "300 repeated rows" in str(tables["findings"].attrs["pairflow"]["warnings"])


def test_the_page_is_short_and_holds_no_id_or_path(tmp_path):
    long = "a very long name that somebody gave to this thing in a hurry"
    rows = labelled(range(25), annotators=2, each=2).assign(weight=np.repeat([1, 2] * 12 + [1], 2))
    rows = pd.concat([rows, rows[:1]]).rename(columns={"label": long})
    files = [save(f"{long} {n}.csv", CORPUS[:25].assign(score=CHANCE[:25] ** n)) for n in (1, 2)]
    flags = [tmp_path / save(f"{long}.csv", rows), "--label", long, "--item-weight", "weight"]
    flags += ["--population", tmp_path / save(f"{long} too.csv", HALVES), "--out", "out"]
    flags += [part for file in files for part in ("--predictions", tmp_path / file)]
    assert command("prevalence", *flags) == command("prevalence", *flags) == 0
    before, after = around_the_picture(page := Path("out/prevalence.html"))
    assert "The population would label" in before and len(before.split()) <= 150
    assert "post-" not in before + after and str(tmp_path) not in page.read_text()


def trials(count, items, scores, chance=CHANCE, **design):
    """Both estimators' errors and hits, on random samples. A row per trial."""
    answers = {str(name): np.column_stack([1 - q, q]) for name, q in enumerate(scores)}
    whole, truth, rows = Corpus(answers, np.arange(len(IDS))), 0.625 * chance.mean(), []
    signals = np.hstack([signals_of(whole, name) for name in answers])
    for seed in range(count):
        chosen = np.random.default_rng([seed, 1]).choice(len(IDS), items, False)
        table = labelled(chosen, seed=seed, chance=chance, **design)
        pool = Pool(table[[]], {}, table["annotator"].to_numpy())
        panel = Panel(np.repeat(np.arange(items), 3), table["label"].to_numpy(), BINARY, pool)
        sample = Sample(panel.as_pool(), panel.one_hot, len(IDS))
        both = sample.with_judges(signals[chosen])
        errors = [one.value[1] - truth for one in (sample.people, both)]
        rows.append([*errors, both.low[1] <= truth <= both.high[1]])
    return pd.DataFrame(rows, columns=["people", "both", "held"])


@pytest.mark.parametrize("judges", [20, 40])
def test_useless_judges_do_no_harm_to_thirty_items(judges):
    squares = trials(100, 30, np.random.default_rng(2).random((judges, len(IDS)))) ** 2
    assert squares["both"].mean() < 1.05 * squares["people"].mean()


@pytest.mark.slow
@pytest.mark.parametrize("items", [200, 1500])
def test_the_interval_holds_the_corpuss_rate(items):
    # Here a quarter of every pool is in group y, so only their leans differ from pool to pool.
    table = trials(1000, items, [CHANCE**0.5], CHANCE / 2, annotators=200, lean_sd=0.55)
    assert 0.93 <= table["held"].mean() <= 0.975
    assert (table["both"] ** 2).mean() < (table["people"] ** 2).mean()


def test_random_samples_are_not_refused():
    rng, answers = np.random.default_rng(3), {"judge": np.column_stack([1 - CHANCE, CHANCE])}
    for size in [10, 30, 300, 2900] * 50:
        corpus = Corpus(answers, rng.choice(len(IDS), size, False))
        assert require_like_corpus(corpus, np.full(size, 1 / size), BINARY) is None


def test_the_manuals_walk_through_crehate(mirror, capsys):
    page = (ROOT / "docs/prevalence.md").read_text()
    for path in ("crehate/CREHate_raw_annotations.csv", "crehate_judges/judges.csv"):
        Path(Path(path).name).symlink_to(mirror / path)
    save("population.csv", re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    line = re.search(r"```sh\npairflow (.*?)```", page, re.DOTALL)[1].replace("\\\n", " ").split()
    assert command(*line) == 0
    quoted = " ".join(re.findall(r"^> (.*)", page, re.MULTILINE)).replace("**", "")
    assert quoted in " ".join(capsys.readouterr().out.split())

    judges = pd.read_csv("judges.csv", index_col="ID")
    options = {"item": "ID", "label": "annotation", "positive": 1, "negative": 0}
    options |= {"corpus": "judges.csv", "population": "population.csv", "score": list(judges)}
    tables = prevalence("sample.csv", **options)
    span = f"{judges.mean().min():.1%} to {judges.mean().max():.1%}"
    assert span in page and f"The judges alone say {span}." in said(tables)
    assert f"eight judges give {found(tables, reference='population')['value']:.1%}" in page

    # The truth by hand: each country's mean over all posts, weighted by its adults.
    labels = names["labels"].query("annotation < 2")
    countries = labels.groupby(["ID", "nationality"])["annotation"].mean().unstack().mean()
    adults = pd.read_csv("population.csv", index_col="level")["count"]
    assert f"gives {countries @ adults / adults.sum():.1%}" in page
