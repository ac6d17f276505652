"""What `rank` reads, refuses and writes."""

import base64
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.aligning import audit, command, rank, said, save
from support.pages import around_the_picture
from support.project import ROOT

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PAIR = {"pair": "model_a,model_b"}


@pytest.fixture(scope="module")
def votes():
    """In the shape of Chatbot Arena's. Older raters like z, and the others like x."""
    rng = np.random.default_rng(0)
    who, pairs = (
        rng.integers(40, size=600),
        np.array([rng.permutation([*"xyz"]) for _ in range(600)]),
    )
    liked = np.where(who < 10, "z", "x")
    first_wins = rng.random(600) < 0.5 + 0.4 * (pairs[:, 0] == liked) - 0.4 * (pairs[:, 1] == liked)
    winner = np.where(np.arange(600) % 10, np.where(first_wins, "model_a", "model_b"), "tie")
    columns = {"question_id": np.arange(600) // 2, "model_a": pairs[:, 0], "model_b": pairs[:, 1]}
    rows = pd.DataFrame(columns | {"winner": winner, "judge": [f"person_{n}" for n in who]})
    return rows.assign(age=np.where(who < 10, "old", "young"))


@pytest.fixture(scope="module")
def expected(votes):
    return rank(votes, **PAIR, by=[])["ranking"]


def ratings(values):
    rows = pd.DataFrame({"rating": values})
    return rows.assign(annotator=rows.index // 2, system=np.where(rows.index % 2, "b", "a"))


def means(rows, **options):
    ranking = rank(rows, system="system", **options)["ranking"]
    return ranking.set_index("system")["value"].sort_index().tolist()


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["Model A", "MODEL_B", "tie (bothbad)"], {}),
        (["{model_a}", "{model_b}", "Draw"], {}),
        (["left", "right", "same"], {"positive": "left", "negative": "right", "tie": "same"}),
        ([1, -1, 0], {"positive": 1, "negative": -1, "tie": 0}),
    ],
)
def test_each_way_to_name_the_winner(votes, expected, words, options):
    spelt = dict(zip(["model_a", "model_b", "tie"], map(str, words), strict=True))
    rows = votes.assign(winner=[spelt[row["winner"]].format(**row) for _, row in votes.iterrows()])
    pd.testing.assert_frame_equal(rank(rows, **PAIR, by=[], **options)["ranking"], expected)


def test_blank_votes_and_votes_of_a_system_on_itself_are_left_out(votes, expected):
    extra = votes[:3].assign(
        winner=[None, "x", "model_a"], model_a=["w", "x", "v"], model_b=[*"yxv"]
    )
    tables = rank(pd.concat([votes, extra]), **PAIR, by=[])
    pd.testing.assert_frame_equal(tables["ranking"], expected)
    assert "Left out 2 votes of a system on itself" in said(tables["findings"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"winner": "left"}, PAIR, "names neither 'model_a' nor 'model_b'.*'left'.*`tie=`"),
        ({"winner": "x"}, PAIR, "nor the system in one of them: 'x'"),
        ({"model_a": "tie"}, PAIR, "more than one meaning: 'tie'"),
        ({"model_a": ""}, PAIR, "rows have no system in 'model_a'"),
        ({"question_id": ""}, PAIR, "rows have no item in 'question_id'"),
        ({"winner": ""}, PAIR, "No row has a label"),
        ({}, {}, "Name the systems"),
        ({}, {"pair": "model_a"}, "two different columns"),
        ({}, {"pair": "model_a,model_c"}, "unknown column 'model_c'"),
        ({}, {"system": "model_a"}, "'model_a', 'model_b', 'tie', but ratings must be numbers"),
        ({"winner": 3}, {"system": "model_a"}, "Every rating is the same"),
        ({"winner": range(600), "model_a": "x"}, {"system": "model_a"}, "nothing to rank"),
    ],
)
def test_refusals(votes, change, options, message):
    with pytest.raises(InputError, match=message):
        rank(votes.assign(**change), **options)


def test_systems_that_never_met_are_not_ranked_together(votes):
    rows = pd.concat([votes, votes[:9].assign(model_a="p", model_b="q")])
    with pytest.raises(InputError, match="links 'p', 'q' to 'x', 'y', 'z'"):
        rank(rows, **PAIR)


def test_ratings_on_any_scale():
    values = np.random.default_rng(0).uniform(0, 100, 400).round(1)
    plain = [values[::2].mean(), values[1::2].mean()]
    assert means(ratings(values)) == pytest.approx(plain)
    assert means(ratings([str(value).replace(".", ",") for value in values])) == pytest.approx(
        plain
    )
    assert means(ratings(-values / 1e6)) == pytest.approx(-np.array(plain) / 1e6)
    words = ratings(["bad", "good", "fair", "good", "good", "fair"])
    assert means(words, order="bad,fair,good") == pytest.approx([2, 8 / 3])
    assert means(words, positive="good") == pytest.approx([1 / 3, 2 / 3])
    assert means(ratings(["yes", "no", "no", "no"])) == pytest.approx([0.5, 0])


def test_a_code_among_the_ratings_and_names_that_differ_in_case_are_warned_of():
    rows = ratings([1, 2, 3, 4, 5, 99]).assign(system=[*"aAbaAb"])
    text = said(rank(rows, system="system")["findings"])
    assert "'99' lies far from" in text and "differ only in case" in text
    assert "lies far" not in said(
        rank(ratings([0, 25, 50, 100 * 3 / 4, 100, 100]), system="system")["findings"]
    )


def test_a_column_per_system():
    wide = pd.DataFrame({"annotator": range(4), "a": [1, 2, 3, 4], "b": [2, 2, 5, 5]})
    tables = rank(wide, item_columns="a,b", system="item", item="none")
    assert tables["ranking"]["value"].tolist() == pytest.approx([3.5, 2.5])


def test_a_stray_system_is_left_out(votes, expected):
    tables = rank(pd.concat([votes, votes[1:2].assign(model_a="x (old)")]), **PAIR, by=[])
    pd.testing.assert_frame_equal(tables["ranking"], expected)
    assert "Left out 'x (old)'" in said(tables["findings"])


def test_a_pair_in_both_orders_is_no_repeat():
    rows = pd.DataFrame({"model_a": [*"xy"] * 9, "model_b": [*"yx"] * 9, "winner": "model_a"})
    rows = rows.assign(question_id=rows.index // 2, judge="a model")
    tables = rank(rows, **PAIR, duplicates="first")
    assert tables["ranking"]["value"].tolist() == pytest.approx([0.5, 0.5])


def test_the_audit_points_to_rank(votes):
    options = {"label": "winner", "annotator": "judge"}
    renamed = {"model_a": "first", "model_b": "second"}
    for rows, given in [
        (votes, {}),
        (votes, options),
        (votes.replace({"model_a": 1, "model_b": 0}).assign(model_b="baseline"), options),
        (votes.rename(columns=renamed).replace(renamed), options),
    ]:
        with pytest.raises(InputError, match=r"`pairflow.rank` with `pair=.*(model_b|second)"):
            audit(rows, **given)
    assert "pairflow.rank" in said(audit(votes, **options, positive="model_a")["findings"])
    # Two models' predictions beside a label are no such pair.
    rows = votes.assign(model_b=votes["model_a"].where(votes.index % 2 == 0, "x"))
    assert "pairflow.rank" not in said(audit(rows, **options)["findings"])


def test_the_page_answers_first_and_shows_no_person(votes, capsys):
    wordy = "=<b>$x$ a name of a great many words that goes on and on"
    rows = votes.replace({"x": wordy + "1", "z": wordy + "2"})
    rows["sex"] = np.where(rows["judge"] == "person_3", "rare", "usual")
    # Two more people of that sex, who never saw the first system.
    unseen = rows[(votes[["model_a", "model_b"]] != "x").all(axis=1)][:2]
    rows = pd.concat([rows, unseen.assign(judge=["person_a", "person_b"], sex="rare")])
    save("people.csv", "variable,level,share\nage,old,0.9\nage,young,0.1\n")
    line = [
        "rank",
        save("votes.csv", rows),
        "--pair",
        "model_a,model_b",
        "--population",
        "people.csv",
    ]
    assert command(*line, "--out", "out") == 0
    before, after = around_the_picture(Path("out/rank.html"))
    assert len(before.split()) <= 150
    assert re.search(
        "on2 is first for the population.*these raters, .*on1 leads instead.*by age", before
    )
    assert "on2 is first for the population" in capsys.readouterr().out
    page = Path("out/rank.html").read_text()
    assert "<b>$x$" not in page and "person_" not in page
    assert "rare (3 raters)" in after
    shared = re.search('download="ranking.csv" href="data:text/csv;base64,(.*?)"', page)[1]
    shared = pd.read_csv(io.BytesIO(base64.b64decode(shared))).query("group == 'sex=rare'")
    assert sorted(shared["system"]) == [f"'{wordy}2", "y"]
    written = pd.read_csv("out/ranking.csv")
    assert (written["group"] == "sex=rare").sum() == 3 and written["system"][0] == f"'{wordy}2"
    assert [*written][:9] == [
        "reference",
        "group",
        "system",
        "value",
        "low",
        "high",
        "rank",
        "rank_low",
        "rank_high",
    ]


def test_the_manuals_walk_and_evalicas_strengths(mirror, capsys):
    page = (ROOT / "docs/rank.md").read_text()
    for name in ("cems/choices.csv", "vcc2020/quality_en.csv"):
        Path(Path(name).name).symlink_to(mirror / name)
    save("population.csv", re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    for line in re.findall(r"```sh\npairflow (.*?)```", page, re.DOTALL):
        assert command(*shlex.split(line.replace("\\\n", " "))) == 0
    printed = capsys.readouterr().out
    for answer in (answers := re.findall(r"(?:^> .*\n)+", page, re.MULTILINE)):
        assert " ".join(answer.replace("> ", "").replace("**", "").split()) in " ".join(
            printed.split()
        )
    assert len(answers) == 2

    ranking = (
        pd.read_csv("universities/ranking.csv").set_index(["reference", "system"]).sort_index()
    )
    # From `evalica.bradley_terry` 0.4.2, with ties as half a win.
    elo = {"London": 1163.0114, "Paris": 1042.9664, "Barcelona": 978.9445, "StGallen": 976.7142}
    elo |= {"Milano": 952.8628, "Stockholm": 885.5007}
    assert ranking.loc["pool", "elo"].to_dict() == pytest.approx(elo, abs=1e-3)
    assert ranking["rank"].loc[[("pool", "Milano"), ("population", "Milano")]].tolist() == [5, 2]
    plain = pd.read_csv("quality_en.csv").groupby("system")["score"].mean()
    voices = pd.read_csv("voices/ranking.csv").query("group == 'all'").set_index("system")["value"]
    assert voices.to_dict() == pytest.approx(plain.to_dict(), abs=0.03)
