"""Each platform's shape gives the votes of the long table, or is refused with a way out."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.aligning import adjust, command, margins, said, save
from support.exports import EXPORTS, lines, qualtrics, read, votes

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HALVES = margins(sex={"female": 0.5, "male": 0.5})
TEXTS, WHO = ["red fox", "blue hen", "grey owl - asleep"], ["w1", "w2", "w3"]
LONG = pd.DataFrame(
    {
        "n": [1, 1, 1, 2, 2, 2, 3, 3, 3],
        "text": [text for text in TEXTS for _ in WHO],
        "who": WHO * 3,
        "rude": ["yes", "yes", "no", "no", "no", "no", "no", "yes", "yes"],
        "mood": ["sad", "glad", "calm", "glad", "glad", "sad", "calm", "calm", "sad"],
    }
)
ROWS = list(LONG.itertuples())
RUDE = sorted((row.text, row.who, str(int(row.rude == "yes"))) for row in ROWS)
MOOD = sorted((row.text, row.who, row.mood) for row in ROWS)
GLAD = sorted((row.text, row.who, str(int(row.mood == "glad"))) for row in ROWS)
PEOPLE = pd.DataFrame({"annotator": WHO, "sex": ["female", "male", "male"]})


def boxes(question, name, ticked=lambda _: "true", other="false"):
    answers = LONG[question]
    return {
        name.format(option): [ticked(option) if given == option else other for given in answers]
        for option in answers.unique()
    }


def mturk(columns):
    return pd.DataFrame({"HITId": LONG.n, "WorkerId": LONG.who, "Input.t": LONG.text} | columns)


def packed(form):
    return mturk({"Answer.taskAnswers": [json.dumps([form(row)]) for row in ROWS]})


def label_studio(**columns):
    work = {"annotation_id": LONG.index, "annotator": LONG.who, "id": LONG.n, "lead_time": 2}
    return pd.DataFrame(work | {"text": LONG.text} | columns)


def label_studio_json(result, person=lambda who: who):
    def annotation(row):
        return {"completed_by": person(row.who), "result": result(row)}

    return json.dumps(
        [
            {"id": n, "data": {"text": text}, "annotations": [*map(annotation, of.itertuples())]}
            for (n, text), of in LONG.groupby(["n", "text"])
        ]
    )


def choice(*options, **region):
    return [{"from_name": "q", "type": "choices", "value": {"choices": options} | region}]


def survey(*batteries, **others):
    """Each battery is a question of `LONG`, and patterns for a column's name and its heading."""
    table = {"StartDate": "2020", "ResponseId": WHO} | others
    questions = {}
    for question, name, heading in batteries:
        for (n, text), of in LONG.groupby(["n", "text"]):
            column = name(n) if callable(name) else name.format(n)
            table[column], questions[column] = of[question].tolist(), heading.format(text)
    return qualtrics(pd.DataFrame(table), questions | {"Q90": "What is your Prolific ID?"})


def prodigy(task):
    return lines({"text": row.text, "_session_id": row.who} | task(row) for row in ROWS)


def potato(columns):
    own = {"user": LONG.who, "instance_id": LONG.n, "displayed_text": LONG.text}
    return pd.DataFrame(own | columns)


def argilla(record):
    return [{"id": n} | record(text, of) for (n, text), of in LONG.groupby(["n", "text"])]


def side_by_side(text, of):
    """The second question has its users in another order."""
    record = {"text": text, "status": "completed", "rude.suggestion": "no"}
    for question, part in [("rude", of), ("mood", of[::-1])]:
        record[f"{question}.responses"] = [*part[question], "no"]
        record[f"{question}.responses.users"] = [*part.who, "w4"]
        record[f"{question}.responses.status"] = ["submitted"] * 3 + ["discarded"]
    return record


def nested(text, of):
    responses = [{"value": row.rude, "user_id": row.who} for row in of.itertuples()]
    return {"fields": {"body": text, "topic": "t"}, "responses": {"rude": responses}}


def first_version(text, of):
    responses = [
        {"user_id": row.who, "values": {"rude": {"value": row.rude}}, "status": "submitted"}
        for row in of.itertuples()
    ]
    draft = responses[0] | {"user_id": "w4", "status": "draft"}
    return {"fields": {"prompt": text}, "responses": [*responses, draft]}


LOOP, MOOD_LOOP = ("rude", "{}_Q1", "{} - Rude?"), ("mood", "{}_Q2", "{} - Mood?")
TWO_ON = boxes("rude", "Answer.rude_{}.on") | boxes("mood", "Answer.mood_{}.on")
TWO_BOXES = boxes("rude", "Answer.rude.{}") | boxes("mood", "Answer.mood.{}")
PLAIN = LONG[["text", "who"]].rename(columns={"who": "annotator"})
TICKED = boxes("mood", "mood:::{}", str, "") | boxes("rude", "rude:::{}", str, "")
SEVERAL = prodigy(lambda row: {"accept": [row.mood, "loud"], "answer": "accept"})
SHAPES = {
    "mturk, on": (mturk(boxes("mood", "Answer.{}.on") | {"Answer.agree.on": "true"}), None, MOOD),
    "mturk, on, two questions": (mturk(TWO_ON), "mood", MOOD),
    "mturk, options": (mturk(boxes("mood", "Answer.q.{}") | {"Answer.comments": ""}), None, MOOD),
    "mturk, two questions": (mturk(TWO_BOXES), "Answer.rude", RUDE),
    "mturk, one box": (mturk(TWO_BOXES), "Answer.mood.glad", GLAD),
    "mturk, packed boxes": (
        packed(lambda row: {"q": {"yes": row.rude == "yes", "no": row.rude == "no"}}),
        None,
        RUDE,
    ),
    "mturk, packed questions": (
        packed(lambda row: {"rude": row.rude, "mood": {"label": row.mood}}),
        "mood",
        MOOD,
    ),
    "label studio, choices": (
        label_studio(label=1, q=[json.dumps({"choices": [mood]}) for mood in LONG.mood]),
        None,
        MOOD,
    ),
    "label studio, min": (
        label_studio(label="x", q=[[{"number": int(y == "yes")}] for y in LONG.rude]).to_json(
            orient="records"
        ),
        None,
        RUDE,
    ),
    "label studio, one of several": (
        label_studio_json(lambda row: choice(row.mood, "loud")),
        "q.glad",
        GLAD,
    ),
    "qualtrics, loop": (survey(LOOP, Q7_1=["A", "", ""], Q7_2=["", "B", "B"]), None, RUDE),
    "qualtrics, two in a loop": (survey(LOOP, MOOD_LOOP), "Q2", MOOD),
    "qualtrics, by a column": (survey(LOOP, MOOD_LOOP), "1_Q2", MOOD),
    "qualtrics, timed": (survey(LOOP, ("n", "{}_Q3_Page Submit", "{} - Timing")), None, RUDE),
    "qualtrics, matrix": (survey(("mood", "Q1_{}", "Mood? - {}"), comment=""), None, MOOD),
    "qualtrics, plain": (survey(("rude", "Q{}", "Is it rude?\n{}"), Q4="yes"), None, RUDE),
    "qualtrics, asked id": (survey(LOOP, ResponseId=list("RST"), Q90=WHO), None, RUDE),
    "prodigy, choice": (
        prodigy(lambda row: {"accept": [row.mood], "answer": "accept"}),
        None,
        MOOD,
    ),
    "prodigy, one of several": (SEVERAL, "accept.glad", GLAD),
    "potato, tsv": (potato(TICKED).to_csv(sep="\t", index=False), "mood", MOOD),
    "potato, an option": (potato(TICKED), "mood:::glad", GLAD),
    "potato, a scale from 0": (
        potato({f"q:::scale_{n}": LONG.rude.map({y: str(n)}) for n, y in enumerate(["no", "yes"])}),
        None,
        RUDE,
    ),
    "potato, lines": (
        lines(
            {"instance_id": row.n, "user_id": row.who, "text": row.text, "spans": {}}
            | {"labels": {"rude": {row.rude: row.rude}, "mood": {row.mood: True}}}
            for row in ROWS
        ),
        "rude",
        RUDE,
    ),
    "potato, older lines": (
        lines(
            {"id": row.n, "user_id": row.who, "displayed_text": row.text}
            | {"label_annotations": {"mood": {row.mood: "1"}}, "behavioral_data": {"time": row.n}}
            for row in ROWS
        ),
        None,
        MOOD,
    ),
    "argilla, nested": (json.dumps(argilla(nested)), None, RUDE),
    "argilla, flat": (json.dumps(argilla(side_by_side)), "mood", MOOD),
    "argilla, hub": (pd.DataFrame(argilla(side_by_side)).to_parquet(), "rude.responses", RUDE),
    "argilla, version 1": (lines(argilla(first_version)), None, RUDE),
    "toloka": (
        pd.DataFrame(
            {"INPUT:t": LONG.text, "OUTPUT:q": LONG.mood, "ASSIGNMENT:worker_id": LONG.who}
        ),
        None,
        MOOD,
    ),
    "one-hot": (PLAIN.assign(**boxes("mood", "mood_{}", lambda _: 1, 0)), "mood", MOOD),
    "crosses": (PLAIN.assign(**boxes("mood", "mood_{}", lambda _: "x", "")), "mood_glad", GLAD),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_vote_arrives_and_again_through_a_study_file(name):
    content, label, expected = SHAPES[name]
    file, people = save("export", content), save("people.csv", PEOPLE)
    assert votes(file, label=label) == votes(file, label=label, annotators=people) == expected
    assert votes(file, **flags_of_study(file, *["--label", label] * bool(label))) == expected


def flags_of_study(*arguments):
    assert not command("init", *arguments)
    study = yaml.safe_load(Path("study.yaml").read_text())
    roles = {role: study["source"].get(role) for role in ("item", "annotator", "text")}
    return roles | {"label": study["tasks"][0]}


def truth(without=()):
    rows = pd.read_csv(EXPORTS / "long.csv")
    rows = rows[~rows["annotator"].isin(without)]
    labels = rows["label"].map({"no": "0", "yes": "1"})
    return sorted(zip(rows["text"], rows["annotator"], labels, strict=True))


@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("mturk_on.csv", ["w0"]),
        ("mturk_taskanswers.csv", ["w0"]),
        ("argilla.json", []),
    ],
)
def test_sample_exports(name, without):
    assert votes(EXPORTS / name, annotators=EXPORTS / "people.csv") == truth(without)
    assert votes(EXPORTS / name, keep_rejected=True, **flags_of_study(EXPORTS / name)) == truth()


def test_qualtrics_sample():
    rows = pd.read_csv(EXPORTS / "qualtrics_wide.csv", skiprows=[1, 2]).query(
        "PROLIFIC_PID != 'w0'"
    )
    expected = sorted(
        (f"made-up sentence {n}", row["PROLIFIC_PID"], str(int(row[f"{n + 1}_Q1"] == "yes")))
        for _, row in rows.iterrows()
        for n in range(20)
    )
    assert votes(EXPORTS / "qualtrics_wide.csv") == expected
    table = adjust(EXPORTS / "qualtrics_wide.csv", HALVES, method="weight")
    assert table.groupby("sex")["weight"].sum().tolist() == pytest.approx([70, 70])


def test_prodigy_sample():
    tasks = pd.read_json(EXPORTS / "prodigy_choice.jsonl", lines=True).query("answer == 'accept'")
    labels = tasks["accept"].str[0].map({"no": "0", "yes": "1"})
    expected = sorted(zip(tasks["text"], tasks["_annotator_id"], labels, strict=True))
    assert votes(EXPORTS / "prodigy_choice.jsonl") == expected and len(expected) == 152


@pytest.mark.parametrize("label", [None, "rude", "rude.yes"])
def test_potato_sample(label):
    expected = sorted((text.split()[-1], who, vote) for text, who, vote in truth())
    assert votes(EXPORTS / "potato.csv", label=label) == expected


def test_label_studio_samples():
    numbered = sorted((text, str(int(who[1]) + 1), vote) for text, who, vote in truth())
    people = EXPORTS / "people_ls.csv"
    assert votes(EXPORTS / "ls_min_gold.csv", annotators=people) == numbered
    rated = [(text, who, "4" if vote == "1" else "1") for text, who, vote in numbered]
    assert votes(EXPORTS / "ls_min_rating.csv", annotators=people) == rated
    assert votes(EXPORTS / "ls_full_email.json", annotators=people) == numbered
    table = adjust(EXPORTS / "ls_full_email.json", HALVES, annotators=people)
    assert list(table) == ["item", "annotator", "answer.sentiment", "input.text", "sex"]


@pytest.mark.parametrize("numbers", [{}, {"id": range(8, 0, -1)}])
def test_label_studio_joins_on_the_email(numbers):
    people = pd.read_csv(EXPORTS / "people_email.csv").assign(**numbers)
    expected = [(text, f"{who}@example.org", vote) for text, who, vote in truth()]
    assert votes(EXPORTS / "ls_full_email.json", annotators=people) == expected


def test_label_studio_with_one_annotator_per_task():
    rows = label_studio(label=LONG.rude, mood=LONG.mood)[::3]
    assert "If the answers are in 'mood'" in read(rows)[1].warnings[0]
    in_order = rows[["text", "label", "id", "mood", "annotator", "annotation_id", "lead_time"]]
    assert votes(in_order) == [vote for vote in MOOD if vote[1] == "w1"]


def test_prodigys_answer_is_not_the_label():
    tasks = [("red fox", "RUDE", 1), ("red fox", "FINE", 2), ("blue hen", "FINE", 1)]
    tasks += [("blue hen", "FINE", 2)]
    content = lines(
        {"text": text, "accept": [option], "answer": "accept", "_annotator_id": f"w{n}"}
        for text, option, n in tasks
    )
    assert votes(save("ann.jsonl", content)) == sorted((t, f"w{n}", y) for t, y, n in tasks)


def test_prodigys_binary_tasks():
    verdict = {"sad": "accept", "glad": "reject", "calm": "ignore"}
    one = prodigy(lambda row: {"label": "SAD", "answer": verdict[row.mood]})
    expected = [(text, who, verdict[mood]) for text, who, mood in MOOD if mood != "calm"]
    assert votes(save("one", one)) == expected
    both = save("both", one + prodigy(lambda row: {"label": "LOUD", "answer": "accept"}))
    with pytest.raises(InputError, match="any of 'LOUD', 'SAD'"):
        votes(both)
    assert votes(both, label="SAD") == expected


def test_qualtrics_pages_of_one_question_and_unseen_items():
    columns = {"Q1_1": ["yes", ""], "Q1_2": ["no", "-99"], "Q2_1": ["", "no"], "Q2_2": ["", "yes"]}
    questions = {name: f"Rude? - {text}" for name, text in zip(columns, "abcd", strict=True)}
    table = pd.DataFrame({"ResponseId": ["R", "S"]} | columns)
    expected = [("a", "R", "1"), ("b", "R", "0"), ("c", "S", "0"), ("d", "S", "1")]
    assert votes(save("survey", qualtrics(table, questions))) == expected


@pytest.mark.parametrize("heading", ["Rude?", "A short label {} - Rude?"])
def test_qualtrics_texts_from_a_table_of_items(heading):
    items = pd.DataFrame({"id": [1, 2, 3], "text": TEXTS})
    assert votes(save("survey", survey(("rude", "{}_Q1", heading))), items=items) == RUDE


def test_a_qualtrics_response_per_annotation_stays_as_it_is():
    table = PLAIN.assign(ResponseId=LONG.index, Q1=LONG.rude, Q2_1=LONG.who, Q2_2=LONG.who)
    assert votes(save("survey", qualtrics(table, {})), label="Q1") == RUDE


def test_a_box_that_is_named_leaves_the_table_as_it_is():
    rows = mturk(TWO_BOXES)
    table = adjust(rows, HALVES, annotators=PEOPLE, label="Answer.rude.yes", method="weight")
    assert table.drop(columns=["sex", "weight"]).to_dict() == rows.to_dict()


@pytest.mark.parametrize("name", ["ls_min_gold.csv", "potato.csv"])
def test_a_header_in_capitals(name):
    rows = pd.read_csv(EXPORTS / name, dtype="str").rename(columns=str.upper)
    assert votes(rows) == votes(EXPORTS / name)


LOOKALIKES = {
    "nested facts": {"instance_id": LONG.n, "user_id": LONG.who, "meta.page": LONG.n, "meta.v": 1},
    "merged with prolific": {"Submission id": 1, "Participant id": LONG.who, "Completion code": 1},
    "a task per annotator": {"id": LONG.index + 50, "annotation_id": 1, "annotator": LONG.who}
    | {"lead_time": 1, "source": LONG.n},
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_long_table_with_some_of_a_platforms_columns(name):
    assert votes(LONG[["text", "rude"]].assign(**LOOKALIKES[name])) == RUDE


def test_a_rejected_worker_may_have_ticked_every_box():
    rows = mturk(boxes("rude", "Answer.{}.on")).assign(AssignmentStatus="Approved")
    cheat = rows[:1].assign(WorkerId="w9", AssignmentStatus="Rejected", **{"Answer.no.on": "true"})
    assert votes(pd.concat([rows, cheat])) == RUDE


SPAN = {"start": 0, "end": 3, "labels": ["ANIMAL"]}
RANKS = {"Q1_1": [1, 2, 3], "Q1_2": [2, 3, 1], "Q1_3": [3, 1, 2]}
REFUSED = {
    "any of 'Answer.rude', 'Answer.mood'": mturk(TWO_BOXES),
    "several answers.*--label 'Answer.q.OPTION'": packed(lambda _: {"q": {"a": True, "b": True}}),
    "MTurk.* several answers.*'a|b'": mturk({"Answer.q": ["a", "b", "a|b"] * 3}),
    "boundingBoxes.* regions": packed(lambda _: {"q": {"boundingBoxes": [{"left": 1}]}}),
    "Label Studio.* any of 'rude', 'mood'": label_studio(rude=LONG.rude, mood=LONG.mood),
    "start.* spans": label_studio(label=json.dumps([SPAN])),
    "Label Studio.* spans": label_studio_json(lambda _: [{"type": "labels", "value": SPAN}]),
    "Label Studio.* regions": label_studio_json(lambda row: choice(row.mood, **SPAN)),
    r"Qualtrics.* 'Q1' \(Rude\?\), 'Q2' \(Mood\?\)": survey(LOOP, MOOD_LOOP),
    "Qualtrics.* ranking": survey(**RANKS),
    "Qualtrics.* several answers": survey(**{"1_Q1": ["a", "b", "a,b"], "2_Q1": list("abb")}),
    "--item-columns": survey(Q1=list("aba"), Q2=list("abb")),
    "several answers.*--label 'accept.OPTION'": SEVERAL,
    "Prodigy.* spans": prodigy(lambda _: {"spans": [SPAN], "answer": "accept"}),
    "Potato.* any of 'mood', 'rude'": potato(TICKED),
    "Potato.* spans": potato({"names._spans": json.dumps([SPAN])}),
    "rank.* rankings": lines(
        [{"id": 1, "responses": {"q": [{"user_id": "w1", "value": [{"value": "a", "rank": 1}]}]}}]
        * 2
    ),
    "2 responses.* 3 users": lines([{"q.responses": ["a", "b"], "q.responses.users": WHO}] * 2),
    "COLOUR.* spans": lines([{"text": "red fox", "label": [[0, 3, "COLOUR"]]}] * 2),
    "Prolific.*--annotators": (EXPORTS / "prolific.csv").read_text(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused_with_the_cause(cause):
    with pytest.raises(InputError, match=cause.replace("|", r"\|")):
        votes(save("export", REFUSED[cause]))


def workers(n):
    return [{"workerId": who, "answerContent": {"q": {"label": who == WHO[n]}}} for who in WHO]


NOT_READ = {
    "Labelbox": lines(
        {"data_row": {"id": text}, "projects": {"p": {"labels": [SPAN]}}} for text in TEXTS
    ),
    "Labelbox, older": pd.DataFrame(
        {"DataRow ID": LONG.n, "Labeled Data": LONG.text, "Created By": LONG.who}
        | {"Label": [json.dumps({"classifications": [rude]}) for rude in LONG.rude]}
    ),
    "a SageMaker manifest": lines(
        {"source": row.text, "q": row.rude, "q-metadata": {"job-name": "j"}} for row in ROWS
    ),
    "SageMaker's responses": lines({"answers": workers(n)} for n in range(3)),
    "COCO": json.dumps(
        {key: [{"id": 1}, {"id": 2}] for key in ("images", "annotations", "categories")}
    ),
    "doccano's relations": lines(
        {"id": n, "text": text, "entities": [SPAN], "relations": []} for n, text in enumerate(TEXTS)
    ),
    "a QSF": json.dumps({"SurveyEntry": {"SurveyID": "S"}, "SurveyElements": [{"Element": "SQ"}]}),
    "Qualtrics' JSON": lines(
        {"responseId": row.who, "values": {"finished": 1, "QID1": row.rude}} for row in ROWS
    ),
}


@pytest.mark.parametrize("joined", [{}, {"annotators": PEOPLE}])
@pytest.mark.parametrize("name", NOT_READ)
def test_other_exports_are_refused_with_what_is_needed(name, joined):
    with pytest.raises(InputError, match="pairflow expects a row per annotation"):
        votes(save("export", NOT_READ[name]), **joined)


def test_prolifics_table_among_the_annotations_is_refused():
    with pytest.raises(InputError, match="--annotators"):
        votes(EXPORTS / "long.csv", EXPORTS / "prolific.csv")


@pytest.mark.parametrize(("ours", "theirs"), [("Ann", ""), ("", "Ann"), ("run2-", "")])
def test_ids_that_differ_by_one_prefix_are_joined(ours, theirs):
    rows = PLAIN.assign(annotator=[f"{ours}{n}" for n in (10, 11, 1)] * 3, label=LONG.rude)
    people = pd.DataFrame({"id": [f"{theirs}{n}" for n in (1, 10, 11, 0)]})
    people["sex"] = ["female", "male", "male", "male"]
    table = adjust(rows, HALVES, annotators=people, method="weight")
    assert table["sex"].tolist() == ["male", "male", "female"] * 3
    assert f"the prefix {ours + theirs!r}" in said(table)


@pytest.mark.parametrize(
    "people",
    [{"annotator": ["1", "7", "8"]}, {"annotator": ["x1", "x2", "x3"], "id": ["1", "2", "3"]}],
)
def test_a_prefix_does_not_join_strangers(people):
    with pytest.raises(InputError, match="No annotator of the annotations is in"):
        votes(PLAIN.assign(label=LONG.rude), annotators=pd.DataFrame(people))
