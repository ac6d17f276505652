"""Levels that look like totals, columns that look like amounts, and totals after a choice."""

import numpy as np
import pandas as pd
import pytest
from support.aligning import said
from support.populations import aligned, by_sex, everybody, shares

from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")

IN_BANDS = everybody(sex=["female", "male"], age=["18-44", "45+"])


def female(table, **options):
    rows = aligned(table, **{"on": "sex"} | options)
    return rows["weight"][rows["sex"] == "female"].sum() / rows["weight"].sum()


@pytest.mark.parametrize(
    "levels",
    [
        ["dont know", "yes"],
        ["residents", "non-residents"],
        ["adults", "children"],
        ["all day", "nights"],
        ["*South", "North"],
        ["South total", "North total"],
    ],
)
def test_a_level_that_sounds_like_a_total_or_a_note(levels):
    table = by_sex("group", dict(zip(levels, [(5000, 3000), (200, 1800)], strict=True)))
    assert female(table.to_csv(index=False)) == pytest.approx(0.52)


@pytest.mark.parametrize(
    "levels",
    [["T", "M", "F"], ["both", "one", "neither"], ["0", "0-10", "10+"], ["#1", "#2", "#3"]],
)
def test_a_level_that_annotators_are_in_stays(levels):
    table = pd.DataFrame({"group": levels, "count": [40, 35, 25]})
    assert list(shares(table, pool=everybody(group=levels)).values()) == [0.4, 0.35, 0.25]


@pytest.mark.parametrize("total", ["_T", "TOT", "Any", "Totale", "Gesamtbevölkerung", "*"])
def test_a_total_beside_some_of_its_parts(total):
    table = by_sex("group", {total: (5200, 4800), "veteran": (100, 900), "student": (600, 500)})
    assert female(table) == pytest.approx(0.52)


def warned_of(column, table, **options):
    warnings = aligned(table, **{"on": "sex"} | options).attrs["pairflow"]["warnings"]
    return any(f"population's {column}" in line for line in warnings)


@pytest.mark.parametrize(
    "amounts",
    [
        {"National": (5200, 4800), "veteran": (100, 900)},
        {"a": (300, 200), "b": (100, 150), "c": (50, 100), "ab": (400, 350)},
        {"citizens": (400, 380), "veterans": (30, 390)},
    ],
)
def test_a_sum_that_nothing_checks_is_warned_of(amounts):
    table = by_sex("group", amounts)
    assert warned_of("group", table)
    assert not warned_of("group", table, where={"group": list(amounts)})
    assert not warned_of("group", by_sex("group", amounts | {"Total": (5300, 4900)}))
    pool = everybody(sex=["female", "male"], group=list(amounts))
    assert not warned_of("group", table, pool=pool, on=["sex", "group"])


def test_a_repeated_name_is_warned_of_only_where_it_is_used():
    table = "sex,{},note,count\nfemale,male,a,520\nmale,female,b,480\n"
    assert "two columns 'sex', and the first was used" in said(aligned(table.format("Sex"), "sex"))
    assert "two columns" not in said(aligned(table.format("note"), "sex"))
    assert female(table.format("note")) == pytest.approx(0.52)


def test_labels_beside_their_codes_raise_no_false_alarm():
    rows = [
        f"{sex},{age},{count}"
        for sex, count in [("F,Females", 520), ("M,Males", 480)]
        for age in ["Y10-14,From 10 to 14 years", "Y_GE15,15 years or over"]
    ]
    table = "\n".join(["sex,Sex,age,Age class,OBS_VALUE", *rows])
    assert "under 18" in said(aligned(table, "sex"))
    told = said(aligned(table, "sex", where="age=*"))
    assert "two columns" not in told and "under 18" not in told


def test_levels_may_be_listed_by_their_codes():
    table = by_sex("town", {"a": (300, 200), "b": (100, 150)}).assign(code=list("XXYY"))
    assert not warned_of("town", table, where="code=X,Y")


def test_a_level_that_is_called_a_subtotal_and_is_none():
    amounts = {"North total": (100, 300), "a": (220, 100), "b": (200, 80)}
    assert warned_of("town 'North total'", by_sex("town", amounts), where={"town": list(amounts)})
    assert female(by_sex("town", amounts | {"Total": (520, 480)})) == pytest.approx(0.52)


def test_a_level_none_is_no_column_of_amounts():
    table = "children,2024\nNone,50\n1,30\n2 or more,20\n"
    pool = everybody(children=["None", "1", "2 or more"])
    assert shares(table, "children", pool) == {"none": 0.5, "1": 0.3, "2 or more": 0.2}


def test_bands_with_names():
    ages = {"Children (0-17)": (20, 21), "Adults (18+)": (32, 27), "Seniors (65+)": (9, 2)}
    assert female(by_sex("age", ages)) == pytest.approx(0.52)


def test_shares_that_make_a_whole_are_one_population():
    table = by_sex("country", {"US": (0.3, 0.28), "UK": (0.22, 0.2)}, "share")
    assert female(table) == pytest.approx(0.52)


AGES = {"Total": (1530, 2510), "Under 18": (1000, 2000), "18-44": (220, 400), "45+": (300, 80)}


@pytest.mark.parametrize(
    "way",
    [
        {"where": "age!=Under 18"},
        {"where": "age=18+"},
        {"recode": "variable,source_column,source_level,level\nage,age,under 18,\n"},
        {"on": ["sex", "age"], "missing_values": "Under 18"},
    ],
)
def test_a_total_does_not_bring_back_those_who_were_left_out(way):
    assert female(by_sex("age", AGES), **way) == pytest.approx(0.52)


@pytest.mark.parametrize("code", [99, 200, 999])
def test_a_coded_total_is_found_before_the_cut(code):
    table = f"age,count\n10,2100\n30,6000\n50,4000\n{code},12100\n"
    assert shares(table, pool=IN_BANDS, where="age=18+")["18-44"] == pytest.approx(0.6)


@pytest.mark.parametrize(("bands", "age"), [(["18-24", "45+"], 25), (["18-44", "45-64"], 65)])
def test_a_cut_does_not_hide_missing_bands(bands, age):
    table = pd.DataFrame({"age": [*bands, "Total"], "count": [4, 5, 12]})
    rows = aligned(table, pool=everybody(age=[20, 50]), where="age=18+")
    assert f"no row for the age {age}" in said(rows)


def test_a_parent_stands_for_parts_that_fall_short_of_it():
    table = "Label,Utah!!Estimate\nBorn here,700\nBorn abroad,300\n  Naturalised,100\n"
    pool = everybody(origin=["Born here", "Born abroad"])
    assert shares(table, "origin", pool)["born abroad"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    "other", ["Percent female", "Males per 100 females", "of which female", "Veterans 2020"]
)
def test_the_population_comes_before_a_column_with_a_sex_or_year_in_its_name(other):
    table = f"Age,Population,{other}\n18-44,4600,48\n45+,5400,91\n"
    assert shares(table)["18-44"] == pytest.approx(0.46)


@pytest.mark.parametrize("other", ["vote2020", "female", "count", "label"])
def test_a_survey_goes_by_its_weights(other):
    sample = pd.DataFrame({"id": [f"#{n}" for n in range(6)], "sex": list("FFFMMM")})
    sample = sample.assign(**{other: [1, 1, 1, 2, 2, 5]}, weight=[1, 1, 3.2, 2, 2, 0.8])
    assert female(sample.to_csv(index=False)) == pytest.approx(0.52)


YEARS = [("2014-2018", "2019-2023"), ("FY2019", "FY2024"), ("2019", "2024*"), ("1/1/19", "1/1/24")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        *(
            (by_sex("year", {old: (4, 6), new: (7, 3)}), "several populations")
            for old, new in YEARS
        ),
        ("Sex,2010,2024p\nFemale,42,53\nMale,57,46\n", 'where={"year": "2024p"}'),
        (by_sex("stat", {"Estimate": (52, 48), "Margin of error": (1, 9)}), '"stat": "Estimate"'),
        (by_sex("LAD", {"England": (52, 48), "London": (3, 7)}, "population"), '"LAD": "England"'),
        ("variable,level,unit,count\nsex,F,thousands,5\nsex,M,persons,4800\n", "'unit' has"),
        ("Age,Male,Female,Other\n18-44,48,49,13\n45+,51,61,1\n", "not clear whom 'Other' counts"),
        ("age,Male,Female\n18-44,50.9,49.1\n45+,45.8,54.2\n", "sum to 100 within each age"),
        ("sex,count,percent\nfemale,300,52\nmale,700,48\nTotal,1000,100\n", "different shares"),
        ("sex,n,Weighted %\nfemale,300,52\nmale,700,48\n", "different shares"),
        ("id,sex,weight,_LLCPWT\n1,F,60,1.5\n2,M,90,0.5\n", "'weight', '_LLCPWT' give different"),
        (
            "category,group,sex,count\nage,y,F,3\nage,y,M,4\nage,o,F,5\nage,o,M,2\n"
            "veteran,yes,F,1\nveteran,yes,M,3\n",
            'where={"category": "age"}',
        ),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        aligned(table, "sex")


def test_a_column_that_disagrees_with_the_counts_is_warned_of():
    rows = aligned("sex,population,count\nfemale,5213,300\nmale,4787,700\n")
    assert "'count', 'population' give different shares" in said(rows)


def test_choosing_a_year_does_not_excuse_its_shares():
    table = by_sex("year", {2020: (0.52, 0.38), 2021: (0.5, 0.5)}, "share")
    with pytest.raises(InputError, match="sum to 0.9"):
        aligned(table, where="year=2020")


def test_no_table_ends_in_a_traceback():
    words = ["", "", "sex", "age", "count", "value", "Total", "female", "male", "18-44", "45+"]
    words += [
        "5-3",
        "2024",
        "0",
        "7",
        "120",
        ":",
        "Label",
        "  Male:",
        "weight",
        "variable",
        "level",
    ]
    random = np.random.default_rng(0)
    for _ in range(150):
        cells = random.choice(words, (random.integers(1, 6), random.integers(1, 5)))
        cells[1:, -1] = random.choice(["7", "120", "2024", ":"], len(cells) - 1)
        cells[0, -1] = random.choice(["count", "value", "2024", "Male", "weight"])
        with pytest.raises(InputError):
            aligned("".join(",".join(row) + "\n" for row in cells), "race")
