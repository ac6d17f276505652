"""A population's rows count each person once, or the table is refused with a way out."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support.aligning import command, pool_of, said, save
from support.populations import TWO_AGES, aligned, by_sex, everybody, shares

from pairflow import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.inputs.matching.characteristics import Matching
from pairflow.inputs.matching.population import margins_of, read_population
from pairflow.inputs.populations import roles
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FEMALE_52 = {
    "a total in an unused column": (
        "citizenship,sex,count\nTotal,female,520\nTotal,male,480\nForeign,female,30\nForeign,male,70\n"
    ),
    "a total by another name": (
        "group,sex,count\nAll citizenships,female,520\nAll citizenships,male,480\n"
        "Foreign,female,30\nForeign,male,70\n"
    ),
    "an answer that sounds like a total": (
        "sex,hand,count\nfemale,both,500\nfemale,left,20\nmale,both,300\nmale,left,180\n"
    ),
    "a total with a blank beside it": "sex,age,count\nfemale,y,520\nmale,y,480\nTotal,,1000\n",
    "of which": (
        "sex,born,count\nfemale,here,400\nfemale,abroad,120\nfemale,of which: EU,90\n"
        "male,here,400\nmale,abroad,80\nmale,of which: EU,10\n"
    ),
    "named subtotals": (
        "town,sex,count\na,female,100\nb,female,200\nNorth total,female,300\nc,female,220\n"
        "a,male,50\nb,male,50\nNorth total,male,100\nc,male,380\n"
    ),
    "totals for one sex only": "sex,age,count\nfemale,y,220\nfemale,o,300\nmale,All ages,480\n",
    "margins without their cells": (
        "sex,age,count\nfemale,Total,520\nmale,Total,480\nTotal,18-44,300\nTotal,45+,700\n"
    ),
    "overlapping bands in an unused column": (
        "sex,age,count\nfemale,18-64,320\nfemale,65+,200\nfemale,75+,150\n"
        "male,18-64,400\nmale,65+,80\nmale,75+,10\n"
    ),
    "regions side by side": (
        "region,sex,count\nNorth,female,420\nNorth,male,280\nSouth,female,100\nSouth,male,200\n"
    ),
    "the amounts first": "value,sex\n520,female\n480,male\n",
    "titles as wide as the table": "Units :,Persons\nDate :,2021\n\nSex,2021\nF,520\nM,480\n",
    "the amount n": "sex,n\nfemale,520\nmale,480\n",
    "the amount OBS_VALUE": "sex,OBS_VALUE\nF,520\nM,480\nT,1000\n",
    "flags": "freq,sex,geo,count,OBS_FLAG\nA,female,RU,520,\nA,male,RU,480,\n",
    "flags on some rows": "sex,count,note,moe\nfemale,520,,12\nmale,480,Total of estimates,9\n",
    "footnotes": (
        'Residents by sex\n\nsex,count\nfemale,520\nmale,480\n\n"Figures were all rounded."\n'
    ),
    "a source with commas": "sex,count\nfemale,520\nmale,480\nSource: an office, 2021\n",
    "counts that look like years": "sex,2021\nfemale,2080\nmale,1920\n",
    "merged cells": "sex,age,count\nfemale,y,220\n,o,300\nmale,y,400\n,o,80\n",
    "counts and their percentages": "sex,count,percent\nfemale,5200,52%\nmale,4800,48%\n",
    "pandas' index": ",sex,count\n0,female,520\n1,male,480\n",
    "semicolons and decimal commas": "sex;share\nfemale;0,52\nmale;0,48\n",
}


@pytest.mark.parametrize("kind", FEMALE_52)
def test_each_person_counts_once(kind):
    rows = aligned(FEMALE_52[kind], "sex")
    assert rows["weight"].tolist() == pytest.approx([1.04, 1.04, 0.96, 0.96])


@pytest.mark.parametrize(
    ("table", "younger"),
    [
        ("AGE,count\n20,300\n30,300\n50,250\n70,150\n999,1000\n", 0.6),
        ("age,count\n20,300\n30,300\n50,250\n70,150\n99,1000\n", 0.6),
        ("age,count\n0,1000\n20,300\n30,300\n50,250\n70,150\n", 0.6),
        (
            "age,count\n18 to 24 years,150\n25 to 44 years,350\n45 to 64 years,300\n"
            "65 to 74 years,120\n75 years and over,80\n65 years and over,200\n",
            0.5,
        ),
        ("age,count\n18+,1000\n18-44,460\n21+,930\n45+,540\n18-24,100\n", 0.46),
        ("age,percent\n18-44,46\n45+,54\n65+,20\n", 0.46),
        ("age,count\n18-30,200\n30-44,260\n45+,540\nMedian age,41\n", 0.46),
    ],
)
def test_totals_and_wider_bands_among_ages(table, younger):
    assert shares(table, "age", recode=TWO_AGES)["younger"] == pytest.approx(younger)


NO_PARTITION = {
    "'year' has '1970', '2024'": by_sex("year", {1970: (7, 3), 2024: (4, 6)}),
    "'when' has '1.1.2020'": by_sex("when", {"1.1.2020": (7, 3), "1.1.2021": (4, 6)}),
    "'unit' has 'NR', 'PC'": by_sex("unit", {"NR": (700, 300), "PC": (70, 30)}),
    "'geo' has 'DE', 'FR'": by_sex("geo", {"DE": (7, 3), "FR": (4, 6)}, "OBS_VALUE"),
    "'place' has 'France'": by_sex("place", {"France": (7, 3), "Paris": (4, 1)}),
    "'Variant' has": by_sex("Variant", {"Low": (7, 3), "Medium": (4, 6)}),
    "'England' of 'region'": by_sex("region", {"England": (52, 48), "London": (3, 7)}),
    "'40-64' of 'age' overlaps '18-44'": by_sex("age", {"18-44": (7, 3), "40-64": (4, 6)}),
}


@pytest.mark.parametrize("cause", NO_PARTITION)
def test_rows_of_several_populations_are_refused_with_a_flag_that_works(cause, capsys):
    files = [save("a.csv", everybody()), "--population", save("p.csv", NO_PARTITION[cause])]
    flags = [*files, "--on", "sex", "--out", "out.csv"]
    assert command("adjust", *flags) == 2
    assert cause in (message := capsys.readouterr().err)
    offered = re.search(r"--where ('[^']+'|\S+\w)", message)[0]
    assert command("adjust", *flags, *shlex.split(offered)) == 0


YEARS = "year,age,count\n1970,18-44,700\n1970,45+,300\n2024,18-44,400\n2024,45+,600\n"


@pytest.mark.parametrize(
    ("where", "younger"),
    [("year=2024", 0.4), ({"Year": 1970}, 0.7), (["year!=1970"], 0.4), ("year=1970,2024", 0.55)],
)
def test_where_chooses_rows(where, younger):
    assert shares(YEARS, "age", where=where)["18-44"] == pytest.approx(younger)


def test_a_list_of_levels_with_years():
    table = "variable,level,year,count\nsex,female,2020,1\nsex,male,2020,3\n"
    table += "sex,female,2021,3\nsex,male,2021,2\n"
    with pytest.raises(InputError, match='where={"year": "2021"}'):
        shares(table)
    assert shares(table, where="year=2021")["female"] == 0.6


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (YEARS, {"where": "year=2023"}, "unknown value '2023'.*'1970', '2024'"),
        (YEARS, {"where": "yeer=2024"}, "Did you mean 'year'"),
        (YEARS, {"where": "year"}, "such as year=2024"),
        (YEARS, {"where": ["year=2024", "age=20+"]}, 'cuts through \'18-44\'.*"age": "45+'),
        (
            "age,count\n5-Sep,5\n18+,7\n",
            {"where": "age=18+"},
            "cannot read '5-Sep' of 'age' as a band",
        ),
        ("age,count\n18-44,5\n45-64,2\n65+,2\n45+,9\n", {}, "'45\\+' .* is not their sum"),
        ("sex,count\nfemale,700\nmale,480\nTotal,1000\n", {}, "118% of their total"),
        ("sex,count\nfemale,1,234\nmale,980\n", {}, "more cells than the header"),
        (by_sex("born", {"": (52, 48), "abroad": (3, 7)}), {"on": "sex"}, "blank 'born' may be"),
        ("sex,value\nfemale,n/a\nmale,980\nother,7\n", {}, "the amount 'n/a'"),
        ("sex,count\nfemale,abc\nmale,980\n", {}, "the amount 'abc'"),
        ("age,count\n18-44,520\n45 years and over,\n", {}, "the amount '' of '45 years"),
        ("sex,OBS_VALUE\nF,520\nM,:\n", {}, "the amount ':' of 'M'"),
        ("sex,income\nfemale,5\nmale,4\n", {}, "`amount=`. It could be 'income'"),
        ("sex,value\nfemale,5\nmale,4\nfemale,6\nmale,1\n", {}, "2 rows with the same levels"),
        ("sex,unit,value\nfemale,%,61\nmale,%,72\n", {}, "sum to 133"),
        (
            "variable,level,count,percent\nsex,female,700,52\nsex,male,300,48\n",
            {},
            "'count', 'percent' give different shares.*`amount=`",
        ),
        (
            by_sex("geo", {"DE": (52, 48), "DE1": (3, 7)}),
            {"on": "sex", "where": "geo=*"},
            "'DE' of 'geo'",
        ),
    ],
)
def test_a_table_that_cannot_be_trusted(table, options, message):
    with pytest.raises(InputError, match=message):
        aligned(table, **options)


@pytest.mark.parametrize("regions", [2, 3, 5])
def test_plain_tables_of_sex_by_region_are_read(regions):
    names = ["Capital", "NORTH", "NORTHEAST", "Coast", "Hills", "Islands"]
    matching = Matching(read_annotations([everybody()], Reading(), Notes()), {}, [], Weighting())
    for seed in range(15):
        random = np.random.default_rng(seed)
        sizes = random.integers(1_000, 1_000_000, (regions, 1))
        amounts = (sizes * random.uniform(0.45, 0.55, (regions, 2))).astype(int)
        table = by_sex("region", dict(zip(random.permutation(names), amounts, strict=False)))
        population = read_population(table, Weighting(), Notes())
        (margin,) = margins_of(population, ["sex"], matching, Notes())
        assert margin.tolist() == pytest.approx(amounts.sum(axis=0) / amounts.sum()), seed


def test_unused_columns_are_not_compared_pair_by_pair(monkeypatch):
    widths, cell_numbers = [], roles.cell_numbers
    monkeypatch.setattr(
        roles, "cell_numbers", lambda cells: widths.append(cells.shape[1]) or cell_numbers(cells)
    )
    unused = {f"c{number}": [number, 7 * number + 1] for number in range(40)}
    table = pd.DataFrame({"sex": ["female", "male"], "count": [520, 480]} | unused)
    assert shares(table, "sex")["female"] == pytest.approx(0.52)
    assert sum(widths) < 4 * len(unused)


def test_the_annotators_bands_are_found_below_many_rows_with_no_age():
    pool = pool_of([""] * 6_000 + ["18-44", "45+"] * 500, "age")
    table = "age,count\n18-29,200\n30-44,260\n45+,540\n"
    assert shares(table, pool=pool)["18-44"] == pytest.approx(0.46)


def test_amount_names_the_column():
    table = "variable,level,count,percent,mine\nsex,female,700,52,1\nsex,male,300,48,3\n"
    found = [shares(table, amount=name)["female"] for name in ("count", "percent", "Mine")]
    assert found == pytest.approx([0.7, 0.52, 0.25])


def test_amounts_that_add_up_by_accident_stay():
    pool = everybody(group=list("abc"))
    assert shares("group,count\na,500\nb,300\nc,200\n", pool=pool) == {"a": 0.5, "b": 0.3, "c": 0.2}
    with pytest.raises(InputError, match="'bc'"):
        shares("group,count\na,712345\nb,301771\nc,200912\nbc,502683\n", pool=pool)


CHILDREN = "age,count\nunder 18,200\n18-44,400\n45+,400\n"


@pytest.mark.parametrize(
    "way",
    [
        {"recode": "variable,source_column,source_level,level\nage,age,under 18,\n"},
        {"missing_values": ["under 18"]},
        {"where": "age=18+"},
        {"where": "age!=0-17"},
    ],
)
def test_children_can_be_dropped(way):
    assert shares(CHILDREN, **way) == pytest.approx({"18-44": 0.5, "45+": 0.5})


def test_children_do_not_pass_unseen():
    with pytest.raises(InputError, match="Nobody .* 'under 18'.*where={.age.: .18\\+"):
        aligned(CHILDREN)
    table = by_sex("age", {"under 18": (90, 110), "18-44": (210, 190), "45+": (230, 170)})
    assert "The population has people under 18" in said(aligned(table, ["sex"]))


def test_a_part_of_the_total_is_said_to_be_one():
    table = "age,count\n18-44,400\n45+,400\nAll ages,1000\n"
    assert "levels of age cover 80% of its total" in said(aligned(table))


def test_single_years_fall_into_the_annotators_bands_and_the_remarks_stay_short():
    table = pd.DataFrame({"age": range(101), "count": range(1000, 899, -1)})
    rows = aligned(table, pool=everybody(age=["18-29", "30-64", "65+"]), where="age=18+")
    sums = [sum(range(1000 - high, 1001 - low)) for low, high in [(18, 29), (30, 64), (65, 100)]]
    assert rows["weight"].tolist() == pytest.approx([3 * part / sum(sums) for part in sums])
    assert f"The population by age adds up to {sum(sums):,} in 'count', from 83 rows" in said(rows)
    assert len(said(rows).splitlines()) < 6


def test_margins_that_differ_by_rounding():
    table = "variable,level,percent\n" + "\n".join(
        f"{name},{sex}:{level},{share}"
        for name, levels, percents in [
            ("sex:age", ["18-44", "45+"], [22.8, 28.5, 23.3, 25.4]),
            ("sex:degree", ["yes", "no"], [20.1, 31.3, 17.6, 31.0]),
        ]
        for (sex, level), share in zip(
            [(sex, level) for sex in ("female", "male") for level in levels], percents, strict=True
        )
    )
    pool = everybody(sex=["female", "male"], age=["18-44", "45+"], degree=["yes", "no"])
    rows = aligned(table, pool=pool)
    for name, wanted in [("age", [22.8, 28.5, 23.3, 25.4]), ("degree", [31.3, 20.1, 31.0, 17.6])]:
        achieved = 100 * rows.groupby(["sex", name])["weight"].sum() / 8
        assert achieved.tolist() == pytest.approx(wanted, abs=0.1)
    assert "by up to 0.1 points" in said(rows)
    with pytest.raises(InputError, match="contradict"):
        aligned(table.replace("31.3", "36.3").replace("31.0", "26.0"), pool=pool)


def test_a_weighted_sample_is_a_population():
    sample = pd.DataFrame(
        {
            "id": range(6),
            "sex": ["female", "female", "male", "male", "male", ""],
            "age": [30, 50, 30, 17, 80, 40],
            "seen": ["All", "Some", "All", "None", "Total", "All"],
            "pspwght": [1.5, 2.5, 0.5, 9, 1.5, 7],
        }
    )
    rows = aligned(sample, "sex", where="age=18+")
    assert rows["weight"].tolist() == pytest.approx([4 / 3, 4 / 3, 2 / 3, 2 / 3])
    assert "Left out 1 of the population's 5 respondents" in said(rows)
    named = sample.drop(columns="seen").rename(columns={"pspwght": "V7"})
    assert shares(named, "sex", amount="V7")["female"] == pytest.approx(4 / 15)
    with pytest.raises(InputError, match="survey sample.*`on=`"):
        aligned(sample)
    with pytest.raises(InputError, match='where={"year": "2022"}'):
        aligned(sample.assign(year=[2018, 2022] * 3), "sex")
