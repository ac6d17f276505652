"""A synthetic corpus: mild invented comments, labelled by simulated annotators."""

import numpy as np
import pandas as pd

from pairflow.data.draws import seed_of

TOPICS = [
    *("recipe", "bus timetable", "garden plan", "playlist", "book review", "cycling route"),
    *("quiz night", "photo", "poster", "meeting agenda", "knitting pattern", "film list"),
]
# Each phrase with what it adds to the log-odds of "rude" and of "sarcastic".
OPENINGS = {
    "Thanks for sharing.": (-1.0, -1.2),
    "Just saw this.": (0.0, -0.6),
    "Hmm.": (0.2, 0.0),
    "Honestly?": (0.5, -0.2),
    "Oh, wonderful.": (0.3, 1.8),
    "Well, what a surprise.": (0.5, 1.5),
}
VERDICTS = {
    "is really helpful": (-2.2, -0.8),
    "looks fine to me": (-1.4, -0.8),
    "could use some work": (-0.3, -0.6),
    "is a true masterpiece": (-0.6, 1.0),
    "is rather dull": (0.6, -0.4),
    "makes no sense": (1.0, -0.4),
    "is a sloppy mess": (1.8, -0.4),
    "is a waste of time": (2.1, -0.2),
}
ENDINGS = {
    "Keep it up!": (-0.8, 0.0),
    "Happy to help.": (-1.0, -0.6),
    "Anyone else?": (0.0, -0.3),
    "Try again.": (0.7, -0.2),
    "Did you even check?": (1.1, 0.3),
    "Great job, as always.": (0.0, 1.1),
}
AGE_LEANS = {"18-29": -0.4, "30-44": -0.1, "45-64": 0.2, "65+": 0.5}


def corpus(items: int = 900, annotators: int = 120, per_item: int = 15) -> pd.DataFrame:
    """One row per synthetic annotation. The pool is younger than most populations."""
    rng = np.random.default_rng(seed_of("synthetic"))
    shape = [len(part) for part in (OPENINGS, TOPICS, VERDICTS, ENDINGS)]
    picks = np.unravel_index(rng.choice(np.prod(shape), items, replace=False), shape)
    texts, log_odds = [], rng.normal([0, -0.6], 0.4, (items, 2))
    for row, indices in enumerate(zip(*picks, strict=True)):
        opening, topic, verdict, ending = (
            list(part)[index]
            for part, index in zip((OPENINGS, TOPICS, VERDICTS, ENDINGS), indices, strict=True)
        )
        texts.append(f"{opening} This {topic} {verdict}. {ending}")
        log_odds[row] += np.sum([OPENINGS[opening], VERDICTS[verdict], ENDINGS[ending]], axis=0)

    people = pd.DataFrame(
        {
            "annotator": [f"synthetic-{number}" for number in range(1, annotators + 1)],
            "age": rng.choice(list(AGE_LEANS), annotators, p=[0.45, 0.35, 0.15, 0.05]),
            "gender": rng.choice(["female", "male"], annotators, p=[0.4, 0.6]),
        }
    )
    lean = people["age"].map(AGE_LEANS).to_numpy() + rng.normal(0, 0.3, annotators)
    item = np.repeat(np.arange(items), per_item)
    person = np.concatenate([rng.choice(annotators, per_item, replace=False) for _ in texts])
    labels = rng.logistic(log_odds[item] + lean[person, None]) > 0
    return people.iloc[person].assign(
        item=item + 1,
        text=np.array(texts)[item],
        rude=labels[:, 0].astype(int),
        sarcastic=labels[:, 1].astype(int),
    )
