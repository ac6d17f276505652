"""One made-up country, in the layouts and spellings of the statistical offices."""

import io
import json
import math
import zipfile

import pandas as pd
import pytest
from support.populations import aligned, everybody, female_and_younger, shares

from pairflow import InputError
from pairflow.inputs.populations.spellings import band, in_whole_numbers
from pairflow.inputs.tables.cells import value_key

pytestmark = pytest.mark.usefixtures("in_empty_folder")

# Men and women under 18, of 18 to 44, 45 to 64, and 65 or more.
MEN, WOMEN = [21_113, 35_207, 24_551, 11_829], [20_471, 34_309, 25_877, 17_243]
BOTH = [men + women for men, women in zip(MEN, WOMEN, strict=True)]
ADULTS = [77_429 / 149_016, 69_516 / 149_016]  # female, and under 45
OLD = [1_000, 9_000, 2_000, 500]  # of another year, place or measure


def lines(*rows, separator=","):
    quoted = [[f'"{c}"' if separator in str(c) else str(c) for c in row] for row in rows]
    return "".join(separator.join(row) + "\n" for row in quoted)


def long(sexes, ages):
    """Sex, age and amount. A third sex and a fifth age are the totals."""
    for sex, amounts in zip(sexes, [MEN, WOMEN, BOTH], strict=False):
        yield from ((sex, *pair) for pair in zip(ages, [*amounts, sum(amounts)], strict=False))


def wide(ages):
    return zip(ages, *([*of, sum(of)] for of in (MEN, WOMEN, BOTH)), strict=False)


US = ["Under 18 years", "18 to 44 years", "45 to 64 years", "65 years and over"]
EUROSTAT = ["Y_LT18", "Y18-44", "Y45-64", "Y_GE65", "TOTAL"]
LABELLED = ["Y_LT18:Less than 18 years", "Y18-44:From 18 to 44 years"]
LABELLED += ["Y45-64:From 45 to 64 years", "Y_OPEN:Open-ended age class", "TOTAL:Total"]
ONS = ["Aged 17 years and under", "Aged 18 to 44 years", "Aged 45 to 64 years"]
ONS += ["Aged 65 years and over"]
GERMAN = ["unter 18 Jahre", "18 bis unter 45 Jahre", "45 bis unter 65 Jahre", "65 Jahre und mehr"]
GERMAN += ["Insgesamt"]
UN = ["0-17", "18-44", "45-64", "65+"]


def acs_tree(indent):
    rows = [["Total:", sum(BOTH)]]
    for sex, amounts in [("Male:", MEN), ("Female:", WOMEN)]:
        rows += [
            [indent + sex, sum(amounts)],
            *zip([2 * indent + a for a in US], amounts, strict=True),
        ]
    header = ["Label (Grouping)", "Texas!!Estimate", "Texas!!Margin of Error", "Utah!!Estimate"]
    return lines(header, *([name, f"{n:,}", "±1,204", n // 2] for name, n in rows))


def acs_data():
    cells = {"Total:": sum(BOTH), "Total:!!Male:": sum(MEN), "Total:!!Female:": sum(WOMEN)}
    cells |= {f"Total:!!{sex}:!!{age}": n for sex, age, n in long(["Male", "Female"], US)}
    names = [f"{kind}!!{name}" for name in cells for kind in ("Estimate", "Margin of Error")]
    codes = [f"B01001_{n:03}{kind}" for n in range(len(cells)) for kind in "EM"]
    figures = [figure for n in cells.values() for figure in (n, "*****")]
    return lines(
        ["GEO_ID", "NAME", *codes, ""],
        ["Geography", "Geographic Area Name", *names, ""],
        ["0400000US48", "Texas", *figures, ""],
        ["0400000US49", "Utah", *[7] * len(figures), ""],
    )


def acs_subject():
    def row(name, men, women, both):
        return [name, f"{both:,}", "5.6%", f"{men:,}", "±31", "5.1%", f"{women:,}"]

    parts = ["Total!!Estimate", "Percent!!Estimate", "Male!!Estimate", "Male!!Margin of Error"]
    parts += ["Percent Male!!Estimate", "Female!!Estimate"]
    return lines(
        ["Label", *(f"Texas!!{part}" for part in parts)],
        row("Total population", sum(MEN), sum(WOMEN), sum(BOTH)),
        ["  AGE", *[""] * 6],
        *(row(f"    {age}", *amounts) for age, *amounts in wide(US)),
        ["  SELECTED AGE CATEGORIES", *[""] * 6],
        row("    Under 18 years", MEN[0], WOMEN[0], BOTH[0]),
        row("    18 years and over", sum(MEN[1:]), sum(WOMEN[1:]), sum(BOTH[1:])),
        row("    62 years and over", 13_000, 19_000, 32_000),
        ["  SUMMARY INDICATORS", *[""] * 6],
        ["    Median age (years)", 39.9, "(X)", 38.7, "±0.2", "(X)", 41],
    )


def workbook():
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        pd.DataFrame({"Contents": ["Tables 1 and 2"]}).to_excel(book, sheet_name="Cover")
        for sheet in ("Adults", "Other"):
            rows = [
                ["Estimates", None, None],
                [None] * 3,
                ["Age", "Number", None],
                [None, "Males", "Females"],
            ]
            rows += [[age, men, women] for age, men, women, _ in wide(UN)]
            pd.DataFrame(rows).to_excel(book, sheet_name=sheet, index=False, header=False)
    return content.getvalue()


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return content.getvalue()


GENESIS_FLAT = lines(
    ["statistics_code", "time_label", "time"]
    + [
        f"{n}_variable_{part}"
        for n in (1, 2)
        for part in ("label", "attribute_code", "attribute_label")
    ]
    + ["value", "value_unit", "value_q"],
    *(
        [12411, "Stichtag", "2023-12-31", "Geschlecht", sex[:2], sex]
        + ["Altersgruppen (u18-65m)", age[:9], age, n, "Anzahl", "e"]
        for sex, age, n in long(["männlich", "weiblich", "Insgesamt"], GERMAN)
    ),
    separator=";",
)

LAYOUTS = {
    "US estimates": (
        lines(
            ["SEX", "AGE", "ESTIMATESBASE2020", "POPESTIMATE2020", "POPESTIMATE2023"],
            *([sex, age, 5, 7, n] for sex, age, n in long([1, 2, 0], [9, 30, 50, 85, 999])),
        ),
        ["year=2023"],
    ),
    "US estimates by race": (
        lines(
            ["MONTH", "YEAR", "AGE", "TOT_POP", "TOT_MALE", "TOT_FEMALE", "WA_MALE", "WA_FEMALE"],
            *(
                [month, 2023, age, both, men, women + 7 - month, 3, 4]
                for month in (6, 7)
                for age, men, women, both in wide([9, 30, 50, 85, 999])
            ),
        ),
        ["month=7", "column=TOT"],
    ),
    "US API": (
        json.dumps(
            [["POP", "SEX", "AGE", "us"], *([n, s, a, 1] for s, a, n in long("120", UN))], indent=1
        ),
        [],
    ),
    "ACS, indented": (acs_tree("\xa0" * 4), ["column=Texas"]),
    "ACS, its indents lost": (acs_tree(""), ["column=Texas"]),
    "ACS, a table in each row": (acs_data(), ["area=Texas"]),
    "ACS, a subject table": (acs_subject(), []),
    "Eurostat SDMX": (
        lines(
            [
                "DATAFLOW",
                "freq",
                "unit",
                "sex",
                "age",
                "geo",
                "TIME_PERIOD",
                "OBS_VALUE",
                "OBS_FLAG",
            ],
            *(
                ["E:D(1.0)", "A", "NR", s, a, "FR", 2024, n, "p" * (n % 2)]
                for s, a, n in long("MFT", EUROSTAT)
            ),
            *(
                ["E:D(1.0)", "A", "NR", s, a, "EU27_2020", 2024, 5, ""]
                for s, a, _ in long("MFT", EUROSTAT)
            ),
            ["E:D(1.0)", "A", "NR", "F", "UNK", "FR", 2024, 0, ""],
        ),
        ["country=fr"],
    ),
    "Eurostat SDMX, codes and labels": (
        lines(
            ["sex", "age", "geo", "TIME_PERIOD", "OBS_VALUE"],
            *([s, a, "FR:France", 2024, n] for s, a, n in long(["M:Males", "F:Females"], LABELLED)),
        ),
        ["geo=FR"],
    ),
    "Eurostat TSV": (
        lines(
            ["freq,unit,age,sex,geo\\TIME_PERIOD", "1960 ", "2023 ", "2024 "],
            *([f"A,NR,{a},{s},FR", ": ", "9 e", f"{n} bep"] for s, a, n in long("MFT", EUROSTAT)),
            *([f"A,NR,Y_GE75,{s},FR", ": ", "1 ", f"{5000 * (1 + (s == 'T'))} "] for s in "MFT"),
            separator="\t",
        ),
        ["year=2024"],
    ),
    "ONS census": (
        lines(
            ["Lower tier local authorities Code", "Lower tier local authorities"]
            + ["Sex (2 categories) Code", "Sex (2 categories)", "Age (4 categories) Code"]
            + ["Age (4 categories)", "Observation"],
            *(
                [f"E0600000{place}", town, len(sex), sex, ONS.index(age), age, part]
                for sex, age, n in long(["Male", "Female"], ONS)
                for place, (town, part) in enumerate(
                    {"A": n - 8_000, "B": 5_000, "C": 3_000}.items()
                )
            ),
        ),
        ["area=A,B,C"],
    ),
    "Nomis": (
        '\n"Sex by age"\n"Population :","All usual residents"\n"Units :","Persons"\n'
        '"Date :","2021"\n\n'
        + lines(["Age", "Male", "", "Female", ""], ["", "number", "%", "number", "%"], [])
        + lines(*([age, men, 25.0, women, 25.0] for age, men, women, _ in wide([*ONS, "Total"])))
        + '\n"","Counts were changed a little, against disclosure."\n',
        [],
    ),
    "ONS, a column per year of age": (
        lines(
            ["Mid-year estimates"],
            ["Code", "Name", "Geography", "Sex", "All ages", *range(90), "90+"],
            *(
                [
                    code,
                    name,
                    kind,
                    sex,
                    sum(of),
                    *(dict(zip([9, 30, 50, 90], of, strict=True)).get(a, 0) for a in range(91)),
                ]
                for code, name, kind, both in [
                    ("E9", "ENGLAND", "Country", [MEN, WOMEN]),
                    ("E1", "LONDON", "Region", [OLD, OLD]),
                ]
                for sex, of in zip("MF", both, strict=True)
            ),
        ),
        ["name=England"],
    ),
    "Destatis": (
        (
            "Tabelle: 12411-0006\nBevölkerung: Deutschland, Stichtag;;;;\n;;Geschlecht;;\n"
            + lines(
                ["", "", "männlich", "weiblich", "Insgesamt"],
                *(["31.12.2022", age, 1, 2, 3] for age in GERMAN),
                *(["31.12.2023", *row] for row in wide(GERMAN)),
                separator=";",
            )
            + '__________\n"Ab 2011:\nnach dem Zensus."\n© Ein Amt, 2024\n'
            + "Stand: 05.02.2024 / 11:46\n"
        ).encode("cp1252"),
        ["year=2023"],
    ),
    "Destatis, dates as headings": (
        lines(
            ["Altersgruppen", "männlich", "weiblich", "Insgesamt"],
            ["31.12.2022"],
            *([age, 1, 2, 3] for age in GERMAN),
            ["31.12.2023"],
            *wide(GERMAN),
            separator=";",
        ),
        ["year=2023"],
    ),
    "Destatis flat file, zipped": (zipped(GENESIS_FLAT), []),
    "UN prospects": (
        lines(
            ["LocID", "Location", "Variant", "Time", "MidPeriod", "AgeGrp", "AgeGrpStart"]
            + ["PopMale", "PopFemale", "PopTotal"],
            *(
                [number, place, "Medium", 2020, 2020.5, age, age[:2].strip("-")]
                + [number * n / 1000 for n in amounts]
                for number, place in [(1, "Korea, Republic of"), (900, "World")]
                for age, *amounts in wide(UN)
            ),
        ),
        ["country=Korea, Republic of"],
    ),
    "UNdata": (
        lines(
            [
                "Country or Area",
                "Year",
                "Area",
                "Sex",
                "Age",
                "Source Year",
                "Value",
                "Value Footnotes",
            ],
            *(
                ["Peru", 2017, area, sex, age, 2019, n // part, "1,2" * (part == 1)]
                for area, part in [("Total", 1), ("Urban", 3)]
                for sex, age, n in long(
                    ["Male", "Female", "Both Sexes"],
                    ["0 - 17", "18 - 44", "45 - 64", "65 +", "Total"],
                )
            ),
            [],
            ["footnoteSeqID", "Footnote"],
            [1, "Data are provisional."],
        ),
        [],
    ),
    "US workbook, with dots for indents": (
        lines(["Age", "Male", "Female", "Total"], *wide([*(f".{age}" for age in US), "Total"])),
        [],
    ),
    "US estimates by state": (
        lines(
            ["NAME", "SEX", "AGE", "POPEST2022_CIV", "POPEST2023_CIV"],
            *(["Utah", sex, age, 7, n] for sex, age, n in long([1, 2, 0], [9, 30, 50, 85, 999])),
        ),
        ["year=2023"],
    ),
    "ONS, columns F9 and M9": (
        lines(
            *zip(
                ["Name", "Wales"],
                *((f"{s}{a}", n) for s, a, n in long("MF", [9, 30, 50, 90])),
                strict=True,
            )
        ),
        [],
    ),
    "Eurostat workbook": (
        lines(
            ["Time frequency", "", "Annual"],
            [],
            ["TIME", "TIME", "2023", "", "2024", ""],
            ["SEX (Labels)", "AGE (Labels)"],
            *([s, a, 5, "p", n, "p"] for s, a, n in long(["Males", "Females"], US)),
        ),
        ["year=2024"],
    ),
    "a workbook": (workbook(), ["sheet=Adults"]),
    "a column for each sex and age": (
        lines(
            *zip(*((f"{sex} {age}", n) for sex, age, n in long(["Men", "Women"], UN)), strict=True)
        ),
        [],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_shares_in_every_layout(layout):
    table, where = LAYOUTS[layout]
    assert female_and_younger(table, where=[*where, "age=18+"]) == pytest.approx(ADULTS)
    with_children = [sum(WOMEN) / sum(BOTH), sum(BOTH[:2]) / sum(BOTH)]
    assert female_and_younger(table, where=[*where, "age=*"]) == pytest.approx(with_children)


@pytest.mark.parametrize("layout", [name for name, (_, where) in LAYOUTS.items() if where])
def test_no_layout_adds_up_its_years_or_areas(layout):
    if "labels" not in layout:  # it has one country
        with pytest.raises(InputError, match="`where="):
            female_and_younger(LAYOUTS[layout][0])
    else:
        assert female_and_younger(LAYOUTS[layout][0], where="age=18+") == pytest.approx(ADULTS)


def test_categories_that_the_table_does_not_name():
    table = lines(
        ["Label (Grouping)", "Texas!!Estimate"],
        ["Total:", 1000],
        ["  Not Hispanic:", 700],
        ["    White", 550],
        ["    Other", 150],
        ["  Hispanic", 300],
    )
    pool = everybody(race=["Hispanic", "Not Hispanic / White", "Not Hispanic / Other"])
    assert aligned(table, "race", pool)["weight"].tolist() == pytest.approx([0.9, 1.65, 0.45])


@pytest.mark.parametrize(
    ("ends", "spellings"),
    [
        ((18, 44), ["Aged 18 to 44 years", "Y18-44", "Y18T44", "From 18 to 44 years", "18 - 44"]),
        ((18, 44), ["18 bis unter 45 Jahre", "18 to under 45 years", "Age 18-44", "18 à 44 ans"]),
        (
            (45, math.inf),
            ["Aged 45 years and over", "Y_GE45", "45 years or over", "45 +", "Over 44"],
        ),
        ((45, math.inf), ["45 Jahre und mehr", "45 Jahre und älter", "45 plus", "45+ [note 3]"]),
        ((0, 4), ["Under 5 years", "Y_LT5", "Less than 5 years", "Aged 4 years and under", "0-4"]),
        ((0, 0), ["Aged under 1 year", "unter 1 Jahr", "Y_LT1", "0"]),
        ((7, 7), ["Aged 7 years", "Y7", "7-Jährige", "7 years"]),
        ((18, 19), ["18 and 19 years"]),
    ],
)
def test_spellings_of_bands(ends, spellings):
    assert [in_whole_numbers(band(value_key(text))) for text in spellings] == [ends] * len(
        spellings
    )


def test_ages_fall_into_an_offices_bands_and_years():
    table = "age,count\nAged 18 to 44 years,460\nAged 45 years and over,540\n"
    assert list(shares(table).values()) == pytest.approx([0.46, 0.54])
    assert shares("age,count\nY22,1\n70-Jährige,3\n") == {"y22": 0.25, "70-jährige": 0.75}
