"""Files that would give a wrong number in silence are read rightly, or refused with a way out."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support.aligning import adjust, audit, command, margins, save, score, weights
from support.exports import EXPORTS, read, votes
from support.populations import TWO_AGES, aligned, everybody, shares
from support.project import ROOT

import pairflow
from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.data.crowd import load_crowd
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.inputs.door import Inputs, read_crowd
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.settings import load_settings
from pairflow.settings.reading import Reading
from pairflow.stages.runner import run_stage

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FILES = EXPORTS / "misread"
NAMES = ["ann", "bo", "cy"]
OWN_FILES = [FILES / "file-per-annotator" / f"{name}.csv" for name in NAMES]
OWN_TABLES = [pd.read_csv(path) for path in OWN_FILES]
OWN_VOTES = sorted(
    (text, name, tone)
    for name, table in zip(NAMES, OWN_TABLES, strict=True)
    for text, tone in zip(table["text"], table["tone"], strict=True)
)


def crowd_of(sources, reading):
    return read_crowd(Inputs(sources, reading=reading), "a test", Notes(), by=None)


def annotation(person, tone, **more):
    result = {"from_name": "tone", "type": "choices", "value": {"choices": [tone]}}
    return {"completed_by": person, "result": [result], **more}


def as_tasks(table):
    return json.dumps(
        [
            {"id": row.id, "data": {"text": row.text}, "annotations": [annotation(1, row.tone)]}
            for row in table.itertuples()
        ]
    )


OWN_FORMS = {
    "as exported": lambda table: table,
    "JSON": as_tasks,
    "JSON-MIN": lambda table: table.to_json(orient="records"),
    "no ids": lambda table: table[["text", "tone"]],
    "a default user": lambda table: table[["id", "text", "tone"]].assign(user="admin"),
    "ids restart": lambda table: as_tasks(
        table.sample(frac=1, random_state=table["id"][0]).assign(id=range(10))
    ),
}


@pytest.mark.parametrize("form", OWN_FORMS)
def test_a_file_per_annotator(form):
    files = [
        save(f"{name}.export", OWN_FORMS[form](table))
        for name, table in zip(NAMES, OWN_TABLES, strict=True)
    ]
    with pytest.raises(InputError, match="--annotator-from file"):
        read(*files, label="tone")
    assert votes(*files, label="tone", annotator_from="file") == OWN_VOTES
    options = Reading(label="tone", annotator_from="file")
    assert crowd_of(files, options).rows["item"].nunique() == 10


def test_the_agreement_of_three_files():
    found = audit(OWN_FILES, label="tone", annotator_from="file")
    assert found["agreement"]["value"].iloc[0] == pytest.approx(0.48, abs=0.005)


def test_projects_of_one_server_are_matched_by_their_texts():
    tables = [table.assign(annotator=n) for n, table in zip(NAMES, OWN_TABLES, strict=True)]
    assert crowd_of(tables, Reading(label="tone")).rows["item"].nunique() == 10
    tables[2] = tables[2].replace({"Made-up remark 0": "Made up remark 0"})
    assert "1 text in one file only" in read(*tables, label="tone")[1].warnings[0]
    assert "leave out --item" in read(*tables, label="tone", item="id")[1].warnings[0]


@pytest.mark.parametrize(
    ("paths", "listed"),
    [
        (["ann.csv", "bo.csv", "cy.csv"], NAMES),
        (["ann.csv", "bo.csv", "cy.csv"], ["ann.csv", "bo.csv", "cy.csv"]),
        (["ann/export.csv", "bo/export.csv", "cy/export.csv"], NAMES),
    ],
)
def test_annotators_are_joined_by_their_files_names(paths, listed):
    for path, table in zip(paths, OWN_TABLES, strict=True):
        Path(path).parent.mkdir(exist_ok=True)
        save(path, table)
    people = pd.DataFrame({"name": listed, "sex": ["female", "male", "male"]})
    halves = margins(sex={"female": 0.5, "male": 0.5})
    found = weights(paths, halves, annotators=people, label="tone", annotator_from="file")
    assert found == pytest.approx([1.5] * 10 + [0.75] * 20)


def planned():
    return DataJobs(load_settings({"study": "study.yaml"}, ROOT / "config")).ingest["tone"]


def ingested():
    job = planned()
    flags = ["--output", str(job.marker), "--downloaded", "--generated"]
    run_stage("ingest", flags, json.loads(job.order(Path("results"))))
    return load_crowd(job.output)


def test_a_study_of_a_file_per_annotator():
    files = [shutil.copy(path, ".") for path in OWN_FILES]
    assert command("init", *files, "--label", "tone", "--annotator-from", "file") == 0
    rows, key = ingested().rows, planned().key
    assert (rows["annotator"].nunique(), rows["item"].nunique(), len(rows)) == (3, 10, 30)
    Path("cy.csv").rename("di.csv")
    save("study.yaml", Path("study.yaml").read_text().replace("cy.csv", "di.csv"))
    assert planned().key != key


def test_a_source_names_groups_that_are_not_demographic():
    rows = pd.DataFrame(OWN_VOTES, columns=["text", "annotator", "tone"])
    file = save("rows.csv", rows.assign(arm=rows["annotator"] == "bo", sex=list("ffm") * 10))
    study = {"source": {"files": file, "groups": ["arm"]}, "tasks": "tone", "datasets": {"a": {}}}
    save("study.yaml", yaml.safe_dump(study))
    assert list(ingested().groups) == ["sex", "arm"]


def test_files_that_are_no_ones_own_are_stacked():
    table = OWN_TABLES[0]
    assert len(votes(save("train.csv", table[:5]), save("test.csv", table[5:]), label="tone")) == 10
    batches = [table[:5], table[5:], table.assign(annotator=2)]
    assert len(votes(*batches, label="tone")) == 20
    plain = table[["text", "tone"]]
    assert len(votes(plain[:6], plain[5:], label="tone")) == 11
    assert len(votes(plain, plain, label="tone", annotator="none")) == 20
    with pytest.raises(InputError, match="Use only one"):
        read(*OWN_FILES, annotator="annotator", annotator_from="file")


MISSED = pd.read_csv(FILES / "annotator-id-missed" / "ann.csv")
ONE_EACH = MISSED.assign(item_id=range(len(MISSED)))


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (MISSED, "mturk_id"),
        (MISSED, "who"),
        (MISSED.drop(columns="gender"), "who"),
        (MISSED.drop(columns="gender"), "session_id"),
        (ONE_EACH, "who"),
        (ONE_EACH.drop(columns="gender"), "Turker"),
    ],
)
def test_ids_under_an_unusual_name_are_offered(table, name):
    table = table.rename(columns={"mturk_id": name})
    with pytest.raises(InputError, match=f"--annotator '{name}'.*--annotator none"):
        read(table)
    assert len({person for _, person, _ in votes(table, annotator=name)}) == 16
    assert len({person for _, person, _ in votes(table, annotator="none")}) == 480


def test_other_columns_do_not_pass_for_ids():
    random = np.random.default_rng(0)
    table = MISSED.drop(columns="mturk_id").assign(
        seconds=random.integers(200, size=480),
        position=np.arange(480) // 30 % 3,
        thread_id=MISSED["item_id"].str[:2],
        response_id=range(480),
        mood=random.choice(list("abc"), 480),
        age=random.integers(18, 80, 480),
    )
    assert "No column of annotator ids" in read(table)[1].warnings[0]


def test_a_study_remembers_that_there_are_no_ids():
    file = save("ann.csv", MISSED.assign(text=MISSED["item_id"]))
    assert command("init", file, "--annotator", "none") == 0
    assert yaml.safe_load(Path("study.yaml").read_text())["source"]["annotator"] == "none"


def test_annotations_with_no_annotator_are_left_out_and_counted():
    survey, people = (
        FILES / "blank-annotator-id" / name for name in ("survey.csv", "prolific.csv")
    )
    found, notes = read(survey, annotators=people)
    assert (len(found), len({person for _, person, _ in found})) == (40, 10)
    assert len(notes.warnings) == 1 and "8 of 48" in notes.warnings[0]
    assert len(votes(survey, annotator="ResponseId")) == 48


def test_the_sum_in_a_row_of_totals_becomes_no_class():
    rows = {"item": [*"abab", "Total"], "annotator": [*"xxyy", ""], "label": [1, 0, 1, 1, 3]}
    annotations = read_annotations([pd.DataFrame(rows)], Reading(), notes := Notes())
    assert list(annotations.tidy["label"].cat.categories) == ["0", "1"]
    assert len(annotations.tidy) == 4 and "1 of 5" in notes.warnings[0]


def test_ids_that_stand_for_the_rows_below_them_are_refused():
    merged = pd.DataFrame({"item": list("abab"), "annotator": ["x", "", "y", ""], "label": 1})
    with pytest.raises(InputError, match="no annotator"):
        read(merged)


def test_a_text_is_demanded_only_where_one_is_used(capsys):
    found = votes(batch := FILES / "text-demanded" / "batch.csv")
    assert (len(found), len({person for _, person, _ in found})) == (30, 6)
    plain = pd.read_csv(batch).assign(id=lambda rows: rows["HITId"].str[1:]).drop(columns="HITId")
    assert len({item for item, _, _ in votes(plain)}) == 5
    assert command("init", batch) != 0
    assert "--text" in capsys.readouterr().err
    with pytest.raises(InputError, match="--text"):  # with no ids, the text is the item
        read(pd.read_csv(batch).drop(columns="HITId"))


def guessed_groups(source):
    return list(crowd_of([source], Reading()).groups)


def test_a_surveys_opinions_are_no_groups():
    assert guessed_groups(FILES / "guessed-groups" / "survey.csv") == ["gender"]


def test_only_demographic_names_are_guessed():
    usual = ["Country of birth", "native_language", "annotator_educ", "What is your age?"]
    others = ["Religion matters to me", "UserLanguage", "worker_consent", "device", "stage"]
    person = MISSED["mturk_id"].factorize()[0]
    columns = {name: np.array(["a", "b"])[person % 2] for name in usual + others}
    columns |= {
        f"{stem}_{n}": person % 3 == n for stem in ("annotator_origin", "uses") for n in range(3)
    }
    table = MISSED.drop(columns="gender").rename(columns={"mturk_id": "annotator"})
    assert guessed_groups(table.assign(**columns)) == [*usual, "annotator_origin"]


LABELS = pd.read_csv(FILES / "score-beside-p" / "ann.csv").assign(sex=["female", "male"] * 4)
CHANCES = pd.read_csv(FILES / "score-beside-p" / "pred.csv")
SEXES = margins(sex={"female": 0.6, "male": 0.4})
CONTRADICTIONS = {
    "the larger": CHANCES,
    "one class": CHANCES.drop(columns="p_0"),
    "the negative class": CHANCES.assign(score=CHANCES["p_0"]).drop(columns="p_1"),
    "other names": CHANCES.rename(columns={"p_0": "prob_calm", "p_1": "prob_rude"}),
    "one other name": CHANCES.drop(columns="p_0").rename(columns={"p_1": "toxicity"}),
    "percent": CHANCES.assign(score=[90, 80, 60, 90]),
}


@pytest.mark.parametrize("form", CONTRADICTIONS)
@pytest.mark.parametrize("function", [score, audit, pairflow.recalibrate])
def test_a_score_that_contradicts_the_chances_is_refused(form, function):
    with pytest.raises(InputError, match="likeliest class"):
        function(LABELS, population=SEXES, predictions=CONTRADICTIONS[form])


def brier(**options):
    scores = score(LABELS, **options)["scores"]
    return scores.query("metric == 'brier'")["value"].iloc[0]


def test_a_score_that_agrees_or_is_named_is_read():
    right = brier(predictions=CHANCES[["item", "p_1"]])
    assert brier(predictions=CHANCES, score="p_1") == right
    assert brier(predictions=CHANCES.assign(score=CHANCES["p_1"])) == right
    two_models = CHANCES.assign(score=CHANCES["p_1"], p_0=0.5, p_1=0.5)
    assert brier(predictions=two_models, score="score") == right


def test_rejected_reviews_are_left_out_and_counted():
    found, notes = read(tasks := FILES / "review-rejected" / "tasks.json")
    assert len(found) == 8
    assert "Left out 4 of 12 rows" in " ".join(notes.warnings)
    assert len(votes(tasks, keep_rejected=True)) == 12


def events(key, *values):
    """The newest first."""
    return [{"id": 10 - n, key: value} for n, value in enumerate(values)]


REVIEWED = {
    "last_action": {"last_action": ("rejected", "fixed_and_accepted")},
    "reviews": {"reviews": (events("accepted", False, True), events("accepted", True, False))},
    "history": {"history": (events("action", "rejected"), events("action", "updated", "rejected"))},
}


@pytest.mark.parametrize("form", REVIEWED)
@pytest.mark.parametrize("kind", ["JSON", "JSON-MIN", "CSV"])
def test_the_latest_review_counts(form, kind):
    ((key, verdicts),) = REVIEWED[form].items()
    work = list(zip([1, 2], ["rude", "calm"], verdicts, strict=True))
    flat = [
        {"text": "t", "id": 1, "tone": tone, "annotator": n, "annotation_id": n, "lead_time": 1}
        | {key: json.dumps(verdict) if kind == "CSV" and key != "last_action" else verdict}
        for n, tone, verdict in work
    ]
    annotations = [annotation(n, tone, **{key: verdict}) for n, tone, verdict in work]
    content = {
        "JSON": json.dumps([{"id": 1, "data": {"text": "t"}, "annotations": annotations}]),
        "JSON-MIN": json.dumps(flat),
        "CSV": pd.DataFrame(flat).rename(columns={key: key.title()}),
    }
    assert votes(save("export", content[kind])) == [("t", "2", "calm")]


def test_reviews_that_are_no_longer_json_are_refused():
    with pytest.raises(InputError, match="'history' that are not valid JSON"):
        read(OWN_TABLES[0].assign(history=str(events("action", "rejected"))), label="tone")


@pytest.mark.parametrize("name", ["review_status", "QA result", "last_action"])
def test_any_platforms_review_of_each_annotation(name):
    assert len(votes(LABELS.assign(**{name: ["rejected"] + ["accepted"] * 7}))) == 7
    assert len(votes(LABELS.assign(**{name: ["rejected"] * 2 + ["accepted"] * 6}))) == 8


ONE_BAND = "variable,source_column,source_level,level\nage,age,18-44,adult\nage,age,45+,adult\n"


@pytest.mark.parametrize(
    ("population", "options"),
    [
        (FILES / "one-level" / "pop.csv", {}),
        ("age,count\nunder 80,900\n18-24,100\n", {}),
        ("age,count\n0-15,100\n16+,900\n65+,200\n", {"where": "age=16+"}),
        ("sex,age,count\nfemale,16+,55\nfemale,65+,14\nmale,16+,45\nmale,65+,9\n", {}),
        ("age,count\n18+,900\n", {}),
        ("age,count\n18-44,400\n45+,500\n", {"recode": ONE_BAND}),
    ],
)
def test_a_population_of_one_level_is_refused(population, options):
    with pytest.raises(InputError, match="one level.*`on=`"):
        aligned(population, **options)


def test_one_level_of_a_variable_that_is_not_weighed_on():
    table = "sex,age,count\nfemale,16+,55\nfemale,65+,14\nmale,16+,45\nmale,65+,9\n"
    assert shares(table, ["sex"]) == pytest.approx({"female": 0.55, "male": 0.45})


def adults(ages):
    """The younger say yes one time in five, and the older three in five."""
    random = np.random.default_rng(0)
    person = np.concatenate([random.choice(100, 5, replace=False) for _ in range(600)])
    rows = {"item": np.arange(3000) // 5, "annotator": person, "age": np.take(ages, person % 2)}
    return pd.DataFrame(rows).assign(label=random.random(3000) < 0.2 + 0.4 * (person % 2))


EVERYONE = pd.DataFrame({"age": ["0-17", "18-44", "45+"], "count": [731, 1204, 1415]})
SINGLE_YEARS = pd.DataFrame({"AGE": [5, 17, 30, 60], "count": [400, 331, 1204, 1415]})
FOLDED = pd.DataFrame(
    [["age", "age", old, new] for old, new in zip(EVERYONE["age"], "yyo", strict=True)],
    columns=["variable", "source_column", "source_level", "level"],
)


@pytest.mark.parametrize(
    ("ages", "population", "recode"),
    [
        (["18-44", "45+"], EVERYONE, FOLDED),
        ([25, 70], SINGLE_YEARS, FOLDED),
        (["under 45", "45+"], SINGLE_YEARS, None),
    ],
)
def test_adults_do_not_stand_for_children(ages, population, recode):
    def rate(**options):
        rows = adjust(adults(ages), population, method="weight", recode=recode, **options)
        return np.average(rows["label"], weights=rows["weight"])

    with pytest.raises(InputError, match=r'children .* `where={"(age|AGE)": "18\+"}`'):
        rate()
    assert rate(where="age=18+") == pytest.approx(0.2 + 0.4 * 1415 / 2619, abs=0.02)
    assert rate(where="age=*") == pytest.approx(0.2 + 0.4 * 1415 / 3350, abs=0.02)


def test_a_band_that_starts_in_childhood_is_refused():
    with pytest.raises(InputError, match="Its age '0-44' includes children"):
        aligned("age,count\n0-44,600\n45+,400\n")


def test_young_annotators_stand_for_their_own_ages():
    table, pool = "age,count\n16,10\n17,10\n30,30\n60,50\n", everybody(age=["16-44", "45+"])
    assert shares(table, pool=pool) == pytest.approx({"16-44": 0.5, "45+": 0.5})
    with pytest.raises(InputError, match=r"""'12'.*`where={"age": "16\+"}`"""):
        aligned(table + "12,10\n", pool=pool, recode=TWO_AGES)
