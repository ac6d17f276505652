"""Prolific's table of participants, alone or merged into the annotations."""

from pairflow.inputs.platforms.marks import STATUS, UNFINISHED, WITHDRAWN, Mark, has_any

is_prolific = has_any("completioncode enteredcode totalapprovals numapprovals prolificscore")
MARKS = [
    Mark("returned or rejected", STATUS, WITHDRAWN, is_prolific, may_stand_alone=True),
    Mark(
        "timed out or screened out",
        STATUS,
        UNFINISHED,
        is_prolific,
        rejects=False,
        may_stand_alone=True,
    ),
]
