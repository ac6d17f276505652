"""The usual names of demographic columns."""

import re

from pairflow.inputs.annotations.columns import PEOPLE
from pairflow.inputs.tables.cells import column_key

TRAITS = (
    "age generation sex gender male female trans cisgender sexuality sexual race racial ethn "
    "ethnic ethnicity hispanic latino latinx educ education educational degree occupation "
    "profession employment income politic politics political party ideology religion religious "
    "religiosity nationality citizenship country region state origin urban rural language "
    "marital disability caste group studentstatus nativespeaker"
)
# Words that may surround a trait, as in `native_language` and `What is your age?`.
QUALIFIERS = (
    f"{PEOPLE} s answer q demo demographic demographics what is has your of in at self reported "
    "band bracket range bin cat category level status years identity orientation affiliation "
    "leaning views background simplified attainment highest household annual current first native "
    "primary home birth residence longest"
)
TRAIT, QUALIFIER = ("|".join(words.split()) for words in (TRAITS, QUALIFIERS))
NAME = re.compile(f"(?:{QUALIFIER})*(?:{TRAIT})(?:{TRAIT}|{QUALIFIER})*")
LONGEST_NAME = 60
OF_THE_SURVEY = {"userlanguage", "qlanguage"}  # the language in which Qualtrics showed the survey


def is_demographic(name: str) -> bool:
    """The whole name must fit: `Religion matters to me` is an opinion."""
    key = re.sub(r"[\W\d]", "", column_key(name))
    return len(key) <= LONGEST_NAME and key not in OF_THE_SURVEY and bool(NAME.fullmatch(key))
