"""Totals, subtotals, other years and unused columns never change a weight in silence."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from support.populations import TWO_AGES, aligned, female_and_younger

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

AGES = ["18-24", "25-44", "45-64", "65-74", "75+"]
WIDER = {"18-44": AGES[:2], "65+": AGES[3:], "25 to 64 years": AGES[1:3], "18+": AGES}
TOTALS = ["Total", "TOTAL", "All", "Insgesamt", "Overall", "All persons", "", "999", "0", "Narnia"]
TRIALS = 12  # of each addition


def population(random):
    groups = [f"g{number}" for number in range(random.integers(3, 7))]
    cells = itertools.product(["female", "male"], AGES, groups)
    table = pd.DataFrame(cells, columns=["sex", "age", "group"])
    return table.assign(n=random.integers(1, 90, len(table)) * random.choice([1, 10, 1013]))


def with_sum(table, column, name, parts):
    others = [other for other in table if other not in (column, "n")]
    sums = table[table[column].isin(parts)].groupby(others, as_index=False)["n"].sum()
    return pd.concat([table, sums.assign(**{column: name})], ignore_index=True)


def totals(table, random):
    for column in random.permutation(["sex", "age", "group"])[: random.integers(1, 4)]:
        table = with_sum(table, column, random.choice(TOTALS), table[column].unique())
    return table


def subtotals(table, random):
    groups = table["group"].unique()
    parts = random.permutation(groups)[: random.integers(2, len(groups))]
    return with_sum(table, "group", random.choice(["Subtotal", "Total north", "g99"]), parts)


def wider_bands(table, random):
    for name in random.permutation(list(WIDER))[: random.integers(1, 4)]:
        table = with_sum(table, "age", name, WIDER[name])
    return table


def a_part_of_the_total(table, random):
    part = table.assign(born="abroad", n=table["n"] // random.integers(2, 9, len(table)))
    return pd.concat([table.assign(born=random.choice(TOTALS[:6])), part], ignore_index=True)


def other_years(table, random):
    name = random.choice(["year", "TIME_PERIOD", "Stichtag", "wave"])
    other = table.assign(n=random.permutation(table["n"]), **{name: "1990"})
    return pd.concat([table.assign(**{name: "2024"}), other], ignore_index=True)


def unused_columns(table, random):
    size = len(table)
    columns = {
        "row": np.arange(size),
        "moe": random.integers(1, 5, size),
        "quality": random.choice(["", "e", "p"], size),
        "age code": table["age"].factorize()[0],
        "geo": "FR",
        "note": random.choice(["", "Total of two sources"], size),
    }
    return table.assign(**{name: columns[name] for name in random.permutation(list(columns))[:3]})


def all_of_them(table, random):
    return unused_columns(totals_over_all(table, random), random)


def totals_over_all(table, random):
    groups = table["group"].unique()
    table = with_sum(
        with_sum(wider_bands(table, random), "age", "Total", AGES), "sex", "T", ["female", "male"]
    )
    return with_sum(subtotals(table, random), "group", random.choice(TOTALS), groups)


# With the least number of trials that must be read, or refusing everything would pass.
ADDITIONS = {
    totals: TRIALS // 2,
    subtotals: TRIALS // 3,
    wider_bands: TRIALS,
    a_part_of_the_total: TRIALS,
    other_years: 0,
    unused_columns: TRIALS,
    all_of_them: TRIALS // 2,
}


@pytest.mark.parametrize("addition", ADDITIONS, ids=lambda addition: addition.__name__)
def test_an_addition_changes_no_share(addition):
    read = 0
    for seed in range(TRIALS):
        table = population(random := np.random.default_rng(seed))
        parts = [table["sex"] == "female", table["age"].isin(AGES[:2])]
        truth = [table["n"][part].sum() / table["n"].sum() for part in parts]
        table = addition(table, random).sample(frac=1, random_state=seed)
        table = table.rename(columns={"n": random.choice(["count", "OBS_VALUE"])})
        try:
            found = female_and_younger(text := table.to_csv(index=False))
        except InputError as error:
            assert re.search("`where=|has no level|Write Total", str(error)), seed
            continue
        if found == pytest.approx(truth, abs=1e-12):
            read += 1
        else:  # only its amounts show that g99 is a subtotal
            warnings = aligned(text, ["sex", "age"], recode=TWO_AGES).attrs["pairflow"]["warnings"]
            assert "g99" in text and any('`where={"group": ' in line for line in warnings), seed
    assert read >= ADDITIONS[addition]
