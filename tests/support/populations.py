"""The shares that a population's table gives, as `adjust` reports them."""

import itertools

import pandas as pd

from support.aligning import adjust, save

SEXES, AGES = ["female", "male"], [22, 70]
TWO_AGES = (
    "variable,source_column,source_level,level\nage,age,under 45,younger\nage,age,45+,older\n"
)


def everybody(**levels):
    """An annotator for each crossing of the levels."""
    levels = levels or {"sex": SEXES, "age": AGES}
    rows = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    return rows.assign(item="t", annotator=[f"w{n}" for n in rows.index], label=rows.index % 2)


def aligned(population, on=(), pool=None, recode=None, **options):
    """`population` is a file's content, a DataFrame or a name."""
    if isinstance(population, bytes) or (isinstance(population, str) and "\n" in population):
        population = save("pop", population)
    pool = everybody() if pool is None else pool
    recode = recode and save("recode.csv", recode)
    return adjust(pool, population, method="weight", on=on, recode=recode, **options)


def shares(*arguments, **options):
    rows = aligned(*arguments, **options).attrs["pairflow"]["shares"]
    return {row["level"].lower(): row["target_share"] for row in rows}


def female_and_younger(population, **options):
    """The two shares, by the weights that the annotations get."""
    rows = aligned(population, ["sex", "age"], recode=TWO_AGES, **options)
    parts = [rows["sex"] == "female", rows["age"] < 45]
    return [rows["weight"][part].sum() / rows["weight"].sum() for part in parts]


def by_sex(column, amounts, amount="count"):
    rows = [
        (level, sex, number)
        for level, pair in amounts.items()
        for sex, number in zip(["female", "male"], pair, strict=True)
    ]
    return pd.DataFrame(rows, columns=[column, "sex", amount])
