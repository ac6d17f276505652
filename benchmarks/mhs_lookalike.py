"""A synthetic file in the shape of Measuring Hate Speech, and the soft-label study on it.

`python benchmarks/mhs_lookalike.py FOLDER` writes both. The words are nonsense, and the labels
are simulated.
"""

import shutil
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

STUDIES = Path(__file__).parents[1] / "config/studies"
ROWS, ITEMS, ANNOTATORS = 135_556, 39_565, 7_912
GENDERS = {"female": 0.56, "male": 0.42, "non-binary": 0.01}
GENDERS |= {"prefer_not_to_say": 0.005, "self-describe": 0.005}
RACES = {"asian": 0.07, "black": 0.1, "latinx": 0.07, "middle_eastern": 0.01}
RACES |= {"native_american": 0.01, "pacific_islander": 0.005, "white": 0.72, "other": 0.015}
IDEOLOGIES = ["liberal", "slightly_liberal", "neutral", "slightly_conservative", "conservative"]
WORDS = np.array(["".join(word) for word in product("bdgkpz", "aeiou", "bdgkpz", "aeiou", "qxzv")])


def lookalike(scale=1.0):
    rng = np.random.default_rng(0)
    rows, items, annotators = (round(scale * count) for count in (ROWS, ITEMS, ANNOTATORS))
    words = rng.choice(
        len(WORDS), (items, 24), p=(zipf := 1 / (5 + np.arange(len(WORDS)))) / zipf.sum()
    )
    lengths = rng.integers(4, 25, items)
    texts = pd.Series(
        [
            " ".join(WORDS[word_ids[:length]])
            for word_ids, length in zip(words, lengths, strict=True)
        ]
    )
    hateful = (rng.normal(0, 2, len(WORDS))[words] * (np.arange(24) < lengths[:, None])).sum(axis=1)
    hateful = (hateful - hateful.mean()) / np.sqrt(lengths)

    ages = rng.triangular(18, 28, 81.9, annotators) // 1
    people = pd.DataFrame(
        {
            "annotator_id": np.arange(annotators),
            "annotator_age": np.where(rng.random(annotators) < 0.002, np.nan, ages),
            "annotator_gender": rng.choice(list(GENDERS), annotators, p=list(GENDERS.values())),
            "annotator_ideology": rng.choice(IDEOLOGIES, annotators),
        }
    )
    race = rng.choice(list(RACES), annotators, p=list(RACES.values()))
    for name in RACES:
        people[f"annotator_race_{name}"] = (race == name) | (rng.random(annotators) < 0.005)

    # Most items have a few annotations, and some have hundreds.
    popular = rng.integers(max(items // 500, 1), size=rows // 4)
    item = np.concatenate(
        [np.arange(items), popular, rng.integers(items, size=rows - items - len(popular))]
    )
    person = rng.integers(annotators, size=rows)
    lean = 0.01 * (ages - 40) + rng.normal(0, 0.5, annotators)
    label = np.digitize(rng.logistic(hateful[item] + lean[person] - 1), [-0.2, 0.2]).astype(float)
    table = people.iloc[person].reset_index(drop=True)
    return table.assign(comment_id=item, text=texts.array.take(item), hatespeech=label)


def write_study(folder, scale=1.0):
    folder.mkdir(parents=True, exist_ok=True)
    lookalike(scale).to_parquet(folder / "lookalike.parquet")
    study = yaml.safe_load((STUDIES / "soft-labels.yaml").read_text())
    study["source"] |= {"files": ["lookalike.parquet"], "credit": "A synthetic stand-in."}
    shutil.copy(STUDIES / study["source"]["recode"], folder)
    (folder / "lookalike.yaml").write_text(yaml.safe_dump(study, sort_keys=False))


if __name__ == "__main__":
    write_study(Path(sys.argv[1]))
