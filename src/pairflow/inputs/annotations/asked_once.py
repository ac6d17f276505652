"""Some exports keep a survey of the annotators in separate rows, which have no label."""

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.tables.cells import per_value

ROWS_LOOKED_AT = 100


def with_survey_answers(
    rows: pd.DataFrame, people: pd.Series, is_labelled: pd.Series, notes: Notes
) -> pd.DataFrame:
    """Copy each annotator's survey answers into all their rows. Conflicting answers become blank.

    A column belongs to the survey if it is blank in every labelled row, and either has a
    demographic name or was filled in exactly once by most annotators.
    """
    top, found = rows.loc[is_labelled[is_labelled].index[:ROWS_LOOKED_AT]], {}
    for name in (name for name in rows if (per_value(top[name]) == "").all()):
        answers = per_value(rows[name]).astype("str")
        is_given = (answers != "") & (people != "")
        by_person = answers[is_given].groupby(people[is_given].astype("str"))
        is_asked_once = (by_person.size() == 1).sum() > people[is_labelled].nunique() / 2
        is_survey = is_asked_once or (is_given.any() and is_demographic(name))
        if is_survey and not (is_given & is_labelled).any():
            own = by_person.first().where(by_person.nunique() == 1)
            found[name] = people.astype("str").map(own).fillna("")
    if found:
        notes.remarks.append(f"Copied each annotator's {some(found)} from their row with no label.")
    return rows.assign(**found)
