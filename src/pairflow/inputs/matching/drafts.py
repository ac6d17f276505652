"""Draft a recode table for the user to check, when annotators' levels are not the population's.

Only the user can say whether `Mixed` means `other`, so the draft never guesses a level from a
similar name. The draft is attached to the error. Only the commands and studies write it to a file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.crowd import MISSING
from pairflow.inputs.matching.characteristics import (
    Matching,
    answers_in,
    columns_of_variable,
    levels_of,
)
from pairflow.inputs.matching.margins import Margin
from pairflow.inputs.matching.recodes import CHOICES, COLUMNS, UNFILLED
from pairflow.inputs.tables.cells import column_key, per_value, value_key

COUNT = "annotations"
MOST_CHOICES = 30  # listed in one cell; every level of the population also gets its own row


class UnmatchedLevelsError(InputError):
    draft: pd.DataFrame


@contextmanager
def drafting(matching: Matching, margins: Sequence[Margin]) -> Iterator[None]:
    """If matching fails, and some values have no level, the error carries a draft."""
    try:
        yield
    except InputError as error:
        tables, recodes = {}, matching.recodes
        for margin in margins if matching.weighting.unmatched == "error" else []:
            for variable in margin.index.names:
                with suppress(InputError):  # for example, the annotations lack the variable
                    table = _rows(variable, list(margin.index.unique(variable)), matching)
                    if (table["level"] == UNFILLED).any():
                        tables[column_key(variable)] = table
        if not tables:
            raise
        # The draft takes the place of the user's own file, so it keeps that file's other rows.
        kept = [row for key, recode in recodes.items() if key not in tables for row in recode.rows]
        draft = pd.concat(
            [*tables.values(), pd.DataFrame(kept, columns=COLUMNS)], ignore_index=True
        )
        unmatched = UnmatchedLevelsError(str(error))
        unmatched.draft = draft.fillna({CHOICES: ""}).astype({COUNT: "Int64"})
        unmatched.add_note(
            f"This error's `draft` is a recode table. Put a level in place of each {UNFILLED}, "
            "check the others, and pass it as `recode`."
        )
        raise unmatched from None


def _rows(variable: str, levels: list[str], matching: Matching) -> pd.DataFrame:
    """A row per answer, unmatched ones first. The recode's other rows and unused levels follow."""
    annotations, recode = matching.annotations, matching.recode_for(variable)
    column, *boxes = columns_of_variable(recode, annotations.rows)
    if column == annotations.columns["annotator"]:
        raise InputError("A draft may be passed around, so it must list no ids.")
    answers = answers_in([column, *boxes], annotations.rows)
    if boxes:
        column = recode.columns[0]
    found = levels_of(recode, levels, matching, Notes())
    pairs = pd.DataFrame({"source_level": answers, "level": found})
    by_key = pairs.groupby(per_value(answers, value_key).rename("key"), observed=True)
    table = by_key.first().astype("str").assign(**{COUNT: by_key.size(), CHOICES: ""})
    is_open = ~table["level"].isin([*levels, MISSING])
    choices = "; ".join(levels[:MOST_CHOICES]) + "; …" * (len(levels) > MOST_CHOICES)
    table.loc[is_open, ["level", CHOICES]] = UNFILLED, choices
    table = table.replace({"level": {MISSING: ""}}).assign(variable=variable, source_column=column)
    others = [*recode.rows, *((variable, column, name, name) for name in levels)]
    rest = pd.DataFrame(others, columns=COLUMNS).assign(**{COUNT: 0})
    table = pd.concat([table.sort_values([CHOICES, COUNT], ascending=False), rest])
    return table[~table["source_level"].map(value_key).duplicated()][[*COLUMNS, COUNT, CHOICES]]
