"""One study of real groups and three classes, with every kind of model kept and used again."""

import json
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from support.aligning import command, margins, save
from support.project import Project

from pairflow.inputs.tables import delimited as grids
from pairflow.inputs.tables import read as tables

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CLASSES = ["low", "mid", "high"]
COLUMNS = [f"p_{name}" for name in CLASSES]
GENDERS = {"female": 0.7, "male": 0.3}
KEPT = {"linear": "mixed", "bilstm": "mixed+seed-1", "tiny": "mixed+seed-1"}


@pytest.fixture(scope="module")
def study(once, annotations, encoder):
    def run(folder):
        levels = np.array(CLASSES)[annotations["rude"] + annotations["sarcastic"]]
        project = Project.small(folder, annotations.assign(level=levels), encoder)
        save(folder / "people.csv", margins(gender=GENDERS))
        for key, value in {
            "simulation": None,
            "source.order": CLASSES,
            "tasks": ["level"],
            "population": "people.csv",
            "groups": ["gender"],
            "datasets": {"mixed": {"adjust": "mix"}},
            "models": list(KEPT),
            "keep_models": list(KEPT),
        }.items():
            project.set(key, value)
        project.run()

    return Project(once("kept", run))


@pytest.fixture
def texts(annotations):
    return annotations.query("item > 130")[["item", "text"]].drop_duplicates().astype(str)


def kept(study, model):
    return study.results / "models/level" / model / KEPT[model]


def own_predictions(study, model, shares=GENDERS):
    (path,) = study.results.glob(f"train/**/{model}/**/predictions.parquet")
    heads = pd.read_parquet(path).set_index(["stratum", "item"])
    return sum(share * heads.loc[name] for name, share in shares.items())


def test_predict_takes_a_precision(study, texts, monkeypatch):
    monkeypatch.setattr("pairflow.models.neural.devices.cpu_has_bf16", lambda: True)
    save("new.csv", texts)

    def scores(*flags):
        assert command("predict", kept(study, "tiny"), "new.csv", "--out", "out.csv", *flags) == 0
        return pd.read_csv("out.csv")[COLUMNS]

    assert 0 < (scores("--precision", "mixed") - scores()).abs().max(axis=None) < 0.01
    assert scores("--precision", "fp32").equals(scores())


@pytest.mark.parametrize("model", KEPT)
def test_predict_gives_the_runs_own_scores(study, texts, model, monkeypatch):
    monkeypatch.setattr(grids, "ROWS_AT_ONCE", 7)
    save("new.csv", texts.assign(text=" " + texts["text"] + "\r\n"))
    assert command("predict", kept(study, model), "new.csv", "--out", "out.parquet") == 0
    found = pd.read_parquet("out.parquet").set_index("item")
    assert found.index.tolist() == texts["item"].tolist()
    np.testing.assert_allclose(
        found[COLUMNS], own_predictions(study, model).loc[found.index], atol=1e-6
    )
    assert found["prediction"].tolist() == found[COLUMNS].idxmax(axis=1).str[2:].tolist()
    assert {path.suffix for path in kept(study, model).glob("[!.]*")} == {
        ".json",
        ".md",
        ".safetensors",
    }


def test_a_linear_head_is_the_model_of_its_stratum_alone(study, annotations, texts):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    train = annotations.query("item <= 100")
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    words.fit(train["text"].unique())
    men = train.query("gender == 'male'")
    stock = LogisticRegression(C=10 * men["item"].nunique() / len(men), tol=1e-8, max_iter=1000)
    stock.fit(words.transform(men["text"]), men["rude"] + men["sarcastic"])
    found = own_predictions(study, "linear", {"male": 1}).loc[texts["item"]]
    np.testing.assert_allclose(
        found, stock.predict_proba(words.transform(texts["text"])), atol=1e-3
    )


def test_heads_are_mixed_for_another_population_with_no_training(study, texts, tmp_path):
    other = {"female": 0.1, "male": 0.9}
    flags = ["--population", save("other.csv", margins(sex={"women": 0, "Woman": 0.1, "Man": 0.9}))]
    assert (
        command(
            "predict", kept(study, "linear"), save("new.csv", texts), *flags, "--out", "o.jsonl"
        )
        == 0
    )
    expected = own_predictions(study, "linear", other).loc[texts["item"]]
    np.testing.assert_allclose(pd.read_json("o.jsonl", lines=True)[COLUMNS], expected)

    project = study.copy(tmp_path / "project")
    save(project.folder / "people.csv", margins(gender=other))
    assert project.snakemake("keep", "-c2", "--config", "models=linear").trained == set()
    assert json.loads((kept(project, "linear") / "pairflow.json").read_text())[
        "mix"
    ] == pytest.approx(other)


def test_a_transformer_loads_in_transformers_as_its_card_says(study, texts):
    folder = kept(study, "tiny")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        texts["text"].tolist(), padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        heads = model(**tokens).logits.reshape(-1, 2, 3).softmax(-1).numpy()
    expected = own_predictions(study, "tiny").loc[texts["item"]]
    np.testing.assert_allclose([0.7, 0.3] @ heads, expected, atol=1e-5)
    assert model.config.id2label[5] == "male: high"
    card = (folder / "README.md").read_text()
    assert "aligned to people.csv" in card
    assert "| gender | female | 70.0% | 70.0% |" in card


def test_the_scores_are_those_of_the_mixed_prediction(study, annotations):
    q = own_predictions(study, "linear")["p_high"]
    men = annotations.query("item > 130 and gender == 'male'").astype({"item": str})
    shares = (men["rude"] * men["sarcastic"]).groupby(men["item"]).mean()
    metrics = (
        study.table("metrics")
        .query("model == 'linear'")
        .set_index(["group", "reference", "metric"])["value"]
    )
    assert metrics["gender=male", "majority", "calibration_bias_high"] == pytest.approx(
        (q - shares).mean()
    )
    assert (
        metrics["all", "population", "wasserstein"]
        > metrics["all", "population", "total_variation"]
    )
    assert study.table("label_rates")["class"].tolist() == CLASSES
    assert (study.results / "audits/level/audit.html").exists()


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("tables/fairness.csv", {"summarise", "report"}),
        ("audits/level/audit.html", {"report"}),
        ("audits/level", {"report"}),
        ("figures/bias_level_all.pdf", {"report"}),
        ("models/level/linear/mixed", {"keep"}),
    ],
)
def test_a_promised_file_that_was_deleted_is_made_again(study, tmp_path, name, rules):
    project = study.copy(tmp_path / "project")
    (project.results / name).rename(tmp_path / "deleted")
    assert project.snakemake("-n").listed.keys() == rules


def test_a_run_that_kept_its_model_is_not_done_again_without(study, tmp_path):
    project = study.copy(tmp_path / "project")
    project.set("keep_models", [])
    assert not {"train", "fit"} & project.snakemake("-n").listed.keys()


def test_another_populations_levels_are_merged_into_the_heads(study, texts):
    people = margins(gender={"female": 0.1, "male": 0.5, "other": 0.4})
    people = pd.concat([people.assign(year=2020, share=1 / 3), people.assign(year=2024)])
    recode = "variable,source_column,source_level,level\ngender,gender,other,male\n"
    flags = [
        "--population",
        save("p.csv", people),
        "--where=year=2024",
        "--recode",
        save("r.csv", recode),
    ]
    assert (
        command("predict", kept(study, "linear"), save("t.csv", texts), *flags, "--out=o.csv") == 0
    )
    expected = own_predictions(study, "linear", {"female": 0.1, "male": 0.9}).loc[texts["item"]]
    np.testing.assert_allclose(pd.read_csv("o.csv")[COLUMNS], expected)


def test_a_lone_column_loses_no_text_in_silence(study, capsys):
    texts = save("new.csv", "text\nfine\n\ntext\n")
    assert command("predict", kept(study, "linear"), texts, "--out", "out.csv") == 0
    assert pd.read_csv("out.csv")["text"].tolist() == ["fine", "text"]
    assert "Blank rows were left out" in capsys.readouterr().out


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_columns_keep_their_type_from_piece_to_piece(study, out, monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 1)
    columns = {"text": ["a", "b"], "seen": [True, None], "day": [None, date(2020, 1, 2)]}
    pq.write_table(pa.table(columns | {"n": pa.array([1, None], pa.int8())}), "new.parquet")
    assert command("predict", kept(study, "linear"), "new.parquet", "--out", out) == 0
    found = (pq.read_table if out == "out.parquet" else pyarrow.csv.read_csv)(out)
    assert found.select(list(columns)).to_pydict() == columns


def cut_short(folder):
    (weights := folder / "model.safetensors").chmod(0o644)
    weights.write_bytes(weights.read_bytes()[:-8])


def from_the_future(folder):
    save(folder / "pairflow.json", '{"format_version": 2}')


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_short, "cut short"),
        (from_the_future, "Upgrade pairflow"),
        (shutil.rmtree, "no kept model"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(study, texts, damage, message, tmp_path, capsys):
    damage(shutil.copytree(kept(study, "linear"), tmp_path / "model"))
    assert command("predict", "model", save("new.csv", texts), "--out", "out.csv") == 2
    assert message in capsys.readouterr().err


def test_a_fault_late_in_the_texts_leaves_the_earlier_output(study, texts, monkeypatch, tmp_path):
    monkeypatch.setattr(grids, "ROWS_AT_ONCE", 7)
    save("out.csv", "earlier")
    save("new.csv", texts.to_csv(index=False) + "1,too,many\n")
    assert command("predict", kept(study, "linear"), "new.csv", "--out", "out.csv") == 2
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("name", ["report.html", "audits/level/audit.html"])
def test_the_pages_in_a_browser_with_no_network(study, browser, annotations, name, width, tmp_path):
    shutil.copy(study.results / name, tmp_path / "sent.html")
    page, requests = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "sent.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(
        "document.images.length > 2 && [...document.images].every(i => i.naturalWidth)"
    )
    assert page.locator(".answer").first.bounding_box()["y"] < 300
    assert page.evaluate(
        "[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))"
    )
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    with page.expect_download() as download:
        page.get_by_role("link", name="groups.csv").click()
    assert (
        download.value.path().read_bytes()
        == (study.results / "audits/level/groups.csv").read_bytes()
    )
    content = page.content()
    assert not [
        text for text in {*annotations["text"], *annotations["annotator"]} if text in content
    ]
    page.close()


@pytest.fixture(scope="module")
def of_parts(once, annotations, encoder):
    def run(folder):
        halves = annotations["text"].str.split(n=3)
        parts = {"post": halves.str[:3].str.join(" "), "reply": halves.str[3]}
        project = Project.small(folder, annotations.drop(columns="text").assign(**parts), encoder)
        save(folder / "new.csv", pd.DataFrame({"item": annotations["item"], **parts}))
        for key, value in {
            "simulation": None,
            "source.text": ["post", "reply"],
            "tasks": ["rude"],
            "groups": [],
            "datasets": {"plain": {}},
            "models": ["linear"],
            "keep_models": ["linear"],
        }.items():
            project.set(key, value)
        project.snakemake("keep", "-c2")

    return Project(once("kept parts", run))


def test_predict_joins_a_texts_parts_as_training_did(of_parts, capsys):
    model = of_parts.results / "models/rude/linear/plain"
    (path,) = of_parts.results.glob("train/**/predictions.parquet")
    own = pd.read_parquet(path).astype({"item": int}).set_index("item")["p_1"]
    rows = (
        pd.read_csv(of_parts.folder / "new.csv").drop_duplicates().set_index("item").loc[own.index]
    )

    def scores(table, *flags):
        assert command("predict", model, save("new.csv", table), *flags, "--out", "o.csv") == 0
        return pd.read_csv("o.csv")["score"].tolist()

    expected, renamed = pytest.approx(own.tolist(), abs=1e-6), rows.set_axis(["a", "b"], axis=1)
    assert scores(rows) == expected
    assert scores(renamed, "--text", "a", "--text", "b") == expected
    assert "Warning" not in capsys.readouterr().out
    assert scores(rows, "--text", "post") != expected
    assert "but --text names 1 column" in capsys.readouterr().out
    assert command("predict", model, save("one.csv", rows[["post"]]), "--out", "o.csv") == 2
    assert "there is no column 'reply'" in capsys.readouterr().err
    assert "line breaks: post, reply." in (model / "README.md").read_text()


def test_a_model_of_whole_texts_scores_no_lone_part_in_silence(study, capsys):
    model, parts = kept(study, "linear"), {"post": "What a mess.", "reply": "It is lovely."}
    assert "text" not in json.loads((model / "pairflow.json").read_text())
    rows = [{"text": parts}, {"text": "\n".join(parts.values())}, parts]
    for number, row in enumerate(rows):
        file = save("new.json", json.dumps([row]))
        assert command("predict", model, file, "--out", f"{number}.jsonl") == 0
        assert ("Scored 'post' without 'reply'" in capsys.readouterr().out) == (row is parts)
    nested, whole = (json.loads(Path(f"{number}.jsonl").read_text()) for number in (0, 1))
    assert nested.pop("text") == parts and nested | {"text": whole["text"]} == pytest.approx(whole)
