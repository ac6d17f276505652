"""A corpus that judges have scored, and of which people have labelled a sample."""

from dataclasses import dataclass

import numpy as np

from pairflow.data.arrays import Codes, Mask, Vector


@dataclass(frozen=True)
class Corpus:
    # By judge: a row per item and a column per class. A row is NaN where the judge gave no answer.
    answers: dict[str, Vector]
    sample: Codes  # the row of each labelled item

    @property
    def size(self) -> int:
        return len(next(iter(self.answers.values())))

    def is_blank(self, judge: str) -> Mask:
        return np.asarray(np.isnan(self.answers[judge][:, 0]))
