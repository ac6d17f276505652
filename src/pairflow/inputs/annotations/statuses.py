"""How each platform marks work that was rejected, withdrawn or left unfinished."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import pandas as pd

from pairflow.inputs.annotations.classes import NO_LABEL
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.json_exports import EMAIL

QUALTRICS = {"responseid", "recordeddate", "distributionchannel"}
ANY_SURVEY = {"startdate", "enddate", "progress", "finished", "ipaddress", "duration(inseconds)"}
PROLIFIC = {"completioncode", "enteredcode", "totalapprovals", "numapprovals", "prolificscore"}
LABEL_STUDIO = {"completedby", "leadtime", "annotationid", "groundtruth"}
PRODIGY = {"_input_hash", "_task_hash", "_view_id", "_annotator_id", "_session_id"}
# A merge of two tables leaves `Status_x` and `Status_y`, or `Status.1`.
OF_A_REVIEW = (
    "((review(er)?|qa|qc|annotation)(status|state|result|decision|outcome|verdict)|lastaction)"
    "[xy1]?"
)
STATUS = f"(prolific|submission|approval|worker)?status[xy1]?|{OF_A_REVIEW}"
WITHDRAWN = "returned|rejected|withdrawn"
UNFINISHED = "timed out|screened out"
STATUS_WORDS = (
    f"{WITHDRAWN}|{UNFINISHED}|(partially )?approved|awaiting review|active|reserved"
    "|accepted|submitted|completed?|pending|fixed and accepted|updated|(un|not )?reviewed"
)
NO_RESPONSE = "previews, tests or spam in Qualtrics"
ROWS_LOOKED_AT = 1_000
MOST_STATUSES = 20


def is_mturk(names: Collection[str]) -> bool:
    return bool({"hitid", "assignmentid", "workerid"} & set(map(column_key, names)))


def is_qualtrics(names: Collection[str]) -> bool:
    keys = set(map(column_key, names))
    return bool(keys & QUALTRICS) and len(keys & (QUALTRICS | ANY_SURVEY)) > 1


def is_prodigy(names: Collection[str]) -> bool:
    return "answer" in names and any(name in names for name in [*PRODIGY, "accept"])


def _is_prolific(names: Collection[str]) -> bool:
    return bool(PROLIFIC & set(map(column_key, names)))


def _is_label_studio(names: Collection[str]) -> bool:
    return EMAIL in names or bool(LABEL_STUDIO & set(map(column_key, names)))


def _is_review(names: Collection[str]) -> bool:
    return is_mturk(names) and bool({"approve", "assignmentstatus"} & set(map(column_key, names)))


@dataclass(frozen=True)
class Mark:
    meaning: str  # what the rows are
    column: str  # a pattern of column keys
    values: str  # a pattern of values, in lower case with spaces between the words
    # Whether a table with these columns is the platform's, where the name alone does not tell.
    applies: Callable[[Collection[str]], bool] = lambda _: True
    rejects: bool = True  # or else only casts doubt
    may_stand_alone: bool = False  # where every value is a status, and those are about the work
    others: str = ".*"  # a pattern that the column's other values must fit


MARKS = [
    Mark("rejected on MTurk", "assignmentstatus", "rejected"),
    Mark("marked for rejection", "reject", "(?!(0|false|no|na|nan)$).+", _is_review),
    Mark("rejected, skipped or expired on Toloka", "assignment:status", "rejected|skipped|expired"),
    Mark("rejected in Label Studio's review", "lastaction", "rejected", _is_label_studio),
    Mark("returned or rejected", STATUS, WITHDRAWN, _is_prolific, may_stand_alone=True),
    Mark(
        "timed out or screened out",
        STATUS,
        UNFINISHED,
        _is_prolific,
        rejects=False,
        may_stand_alone=True,
    ),
    Mark(NO_RESPONSE, STATUS, "(offline )?survey (preview|test)( spam)?"),
    Mark(NO_RESPONSE, STATUS, ".*spam", is_qualtrics),
    # The codes are sums of 1 for a preview, 2 for a test, 8 for spam, and others that do no harm.
    Mark(NO_RESPONSE, "status[xy]?", "1|2|8|9|12|17|40", is_qualtrics, others=r"0|4|\d\d+"),
    Mark(NO_RESPONSE, "distributionchannel", "preview|test", is_qualtrics),
    Mark("from unfinished responses", "finished", "false|0", is_qualtrics, rejects=False),
    Mark("ignored in Prodigy", "answer", "ignore", is_prodigy),
    Mark("rejected in Prodigy", "answer", "reject", is_prodigy),
    Mark(
        "discarded or drafts in Argilla",
        ".*responses?status",
        "discarded|draft",
        others="submitted|pending",
    ),
    Mark("cancelled in Label Studio", "wascancelled", "true|1", _is_label_studio),
    Mark("untrusted on Appen", "tainted", "true", lambda names: "_unit_id" in names),
    Mark(
        "marked as rejected, withdrawn or cancelled in a column of that name",
        "(is|was)?(rejected|withdrawn|cancell?ed)",
        "true|yes|1",
        rejects=False,
        others="false|no|0",
    ),
]


@dataclass(frozen=True)
class Marked:
    mark: Mark
    column: str
    rows: pd.Series  # a mask


def marked_rows(
    table: pd.DataFrame, is_about_work: Callable[[str], bool] = lambda _: False
) -> Iterator[Marked]:
    """`is_about_work` judges a column of statuses that has none of a platform's beside it."""
    names = list(table)
    for name in names:
        marks = [mark for mark in MARKS if re.fullmatch(mark.column, column_key(name))]
        marks = [mark for mark in marks if mark.applies(names) or mark.may_stand_alone]
        if not marks or (marks[0].column == STATUS and _has_many_values(table[name])):
            continue
        words = per_value(table[name], _words)
        for mark in marks:
            found = _fitting(words, mark.values)
            if not (found and _all_fit(words, f"{mark.values}|{mark.others}")):
                continue
            if mark.applies(names) or (_all_fit(words, STATUS_WORDS) and is_about_work(name)):
                yield Marked(mark, name, words.isin(found))


def rejected_rows(table: pd.DataFrame, of_annotators: bool = False) -> pd.Series:
    """In a table of annotators, a status can be about nothing but their work."""
    rejected = pd.Series(False, table.index)
    for found in marked_rows(table, lambda _: of_annotators):
        rejected |= found.rows & found.mark.rejects
    return rejected


def _has_many_values(column: pd.Series) -> bool:
    """As a `status` that is a post's text has, which is then not worth reading."""
    return bool(per_value(column.head(ROWS_LOOKED_AT)).nunique() > MOST_STATUSES)


def _words(value: str) -> str:
    return value_key(value).replace("-", " ")


def matching(column: pd.Series, pattern: str) -> pd.Series:
    words = per_value(column, _words)
    return words.isin(_fitting(words, pattern))


def _all_fit(words: pd.Series, pattern: str) -> bool:
    return all(re.fullmatch(pattern, word) for word in set(words.cat.categories) - NO_LABEL)


def _fitting(words: pd.Series, pattern: str) -> list[str]:
    return [word for word in words.cat.categories if re.fullmatch(pattern, word)]
