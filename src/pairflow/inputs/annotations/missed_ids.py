"""Look for annotator ids under an unusual name, before treating each row as a different person."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import PEOPLE, ROWS_LOOKED_AT, Roles
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.annotations.joins import ids_of
from pairflow.inputs.annotations.label_checks import ABOUT_THE_WORK
from pairflow.inputs.tables.cells import column_key

NO_IDS = "none"  # the value of --annotator which says that there are no ids
PERSON = re.compile(
    rf".*({'|'.join(PEOPLE.split())}|turk(er)?|prolific|contributor|reviewer|evaluator|assessor"
    r"|listener|(annotat|label+|rat|cod)edby)([up]?id|name|email|code|number|no)?(hash(ed)?)?"
)
ID = re.compile(r"(?i:(.*[\W_])?(u+|p)?id)|.*[a-z]I[dD]")
FEWEST_REPEATS = 10  # with fewer, any column may behave as ids do
# The share of ids whose trait must stay the same. It is below 1, since a few people change their
# answer.
STEADY_SHARE = 0.8
MOST_REPEATED_PAIRS = 0.1


def refuse_missed_ids(rows: pd.DataFrame, items: pd.Series, roles: Roles) -> None:
    """Missed ids would turn one person into many, and make chance differences look real."""
    top = rows.head(ROWS_LOOKED_AT)
    values = {name: ids_of(top[name]) for name in top if name not in roles.values()}
    traits = [values.pop(name) for name in list(values) if is_demographic(name)]
    traits = [trait for trait in traits if trait.nunique() > 1]
    found = [
        name
        for name, ids in values.items()
        if _could_be_people(name, ids[ids != ""], items.head(ROWS_LOOKED_AT), traits)
    ]
    if found:
        found.sort(
            key=lambda name: (not PERSON.fullmatch(column_key(name)), not ID.fullmatch(name))
        )
        raise InputError(
            f"No column has a usual name for annotator ids, but they could be in {some(found)}. "
            f"Name the column, as in --annotator {found[0]!r}. If there are no ids, give "
            f"--annotator {NO_IDS} to count each row as a different annotator."
        )


def _could_be_people(name: str, ids: pd.Series, items: pd.Series, traits: list[pd.Series]) -> bool:
    if not 1 < (count := ids.nunique()) < len(ids) or len(ids) < len(items) / 2:
        return False
    pairs = pd.DataFrame({"item": items[ids.index], "id": ids})
    further, repeated = pairs["item"].duplicated().sum(), pairs.duplicated().sum()
    if further and repeated == further:  # constant within each item, so it is about the item
        return False
    if PERSON.fullmatch(column_key(name)) or (further and ID.fullmatch(name)):
        return True
    if len(ids) - count < max(FEWEST_REPEATS, count):
        return False
    # People keep their characteristics, and seldom rate an item twice.
    if any(count > trait.nunique() and _is_steady(trait, ids) for trait in traits):
        return True
    is_measure = ABOUT_THE_WORK.search(column_key(name)) or ids.str.fullmatch(r"-?\d*\.\d+").any()
    return (
        not is_measure and further >= FEWEST_REPEATS and repeated <= MOST_REPEATED_PAIRS * further
    )


def _is_steady(trait: pd.Series, ids: pd.Series) -> bool:
    """Whether `trait` stays the same within each id, far more often than it would by chance."""
    trait = trait[ids.index]
    by_id = trait.groupby(ids).agg(["size", "nunique"]).query("size > 1")
    shares = trait.value_counts(normalize=True)
    by_chance = sum((share ** by_id["size"]).mean() for share in shares[shares > 0.01])
    return bool(by_chance < 0.5 and (by_id["nunique"] == 1).mean() >= STEADY_SHARE)
