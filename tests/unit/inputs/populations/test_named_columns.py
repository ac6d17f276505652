"""Columns per level, columns of ages, and headings of several rows."""

import pandas as pd
import pytest
from support.aligning import command, save
from support.populations import aligned, everybody, shares

from pairflow import InputError
from pairflow.settings.options import Weighting
from pairflow.settings.study import Population

pytestmark = pytest.mark.usefixtures("in_empty_folder")

POOL = everybody(sex=["female", "male"], age=["20-39", "40+"])
JAPANESE = (
    "年齢階級,人口（総数）,人口（男）,人口（女）\n"  # noqa: RUF001
    "総数,1000,460,540\n20〜39歳,410,210,200\n40歳以上,590,250,340\n"
)
MEN, WOMEN = JAPANESE.split()[0].split(",")[2:]
BY_SEX = ["sex.male=H", "sex.female=K"]


@pytest.mark.parametrize(
    "amount", [[f"sex.male={MEN}", f"sex.female={WOMEN}"], {"sex.male": MEN, "sex.female": WOMEN}]
)
def test_a_column_per_sex_in_any_language(amount):
    assert shares(JAPANESE, "sex", amount=amount) == pytest.approx({"male": 0.46, "female": 0.54})


def test_the_flag_is_repeated():
    flags = ["--population", save("p.csv", "H,K\n46,54\n"), "--method", "weight", "--out", "o.csv"]
    assert command("adjust", save("a.csv", POOL), *flags, *(f"--amount={a}" for a in BY_SEX)) == 0
    assert pd.read_csv("o.csv")["weight"].tolist() == pytest.approx([1.08, 1.08, 0.92, 0.92])


def test_the_refusal_names_the_flag():
    with pytest.raises(InputError, match='amount={"sex.male": '):
        aligned(JAPANESE, "sex")


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("H,K\n46,54\n", {}),
        ("Land,H,K\nA,46%,54%\n", {}),
        ("A title\n\nage,K,H,all\n20-39,200,210,410\n40+,340,250,590\nTotal,540,460,1000\n", {}),
        ("age,H,K\n0-19,90,10\n20-39,210,200\n40+,250,340\n", {"where": "age=20+"}),
        ("year,H,K\n2020,1,9\n2024,46,54\n", {"where": "year=2024"}),
        ("age,Male,Female,H,K\n20-39,1,9,210,200\n40+,1,9,250,340\n", {}),
    ],
)
def test_columns_per_level_go_with_the_other_rules(table, options):
    assert shares(table, "sex", amount=BY_SEX, **options)["female"] == pytest.approx(0.54)


def test_columns_of_two_variables_are_two_margins():
    amount = [*BY_SEX, "age.20-39=J", "age.>=40=A=1"]
    found = shares(
        "area,H,K,J,A=1\nA,46,54,41,59\nB,1,2,2,1\n", (), POOL, amount=amount, where="area=A"
    )
    assert found == pytest.approx({"male": 0.46, "female": 0.54, "20-39": 0.41, ">=40": 0.59})


def test_columns_of_crossed_levels():
    cells = {"male:20-39": "a", "female:20-39": "b", "male:40+": "c", "female:40+": "d"}
    amount = {f"sex:age.{cell}": column for cell, column in cells.items()}
    found = shares("a,b,c,d\n21,20,25,34\n", "sex:age", POOL, amount=amount)
    assert found == pytest.approx(dict(zip(cells, [0.21, 0.2, 0.25, 0.34], strict=True)))


@pytest.mark.parametrize(
    ("amount", "cause"),
    [
        (["sex.male=H"], "one level"),
        (["sex.male=H", "K"], "one for each level"),
        (["sex.male=H", "sex.female=H"], "'H' to two levels"),
        (["sex.male=H", "sex.male=K"], "two columns"),
        (["sex.male=H", "sex.female=Z"], "'Z'"),
        ({"male": "H", "female": "K"}, "sex.male=COLUMN"),
        (["sex:age.male=H", "sex:age.female=K"], "one part per variable"),
    ],
)
def test_mistakes_in_amount(amount, cause):
    with pytest.raises(InputError, match=cause):
        aligned("age,H,K\n20-39,210,200\n40+,250,340\n", "sex", amount=amount)


def test_a_study_keeps_amount_as_it_was_stored():
    assert Weighting(amount=["Pop. (1=1000)"]).model_dump()["amount"] == "Pop. (1=1000)"
    stored = Population(file="gb-adults", amount=BY_SEX).model_dump(exclude={"file"})
    assert Weighting(**stored).amount == {"sex.male": "H", "sex.female": "K"}


@pytest.mark.parametrize(
    "table",
    [
        "country,agefrom,ageto,pop\nUtopia,20,29,130\nUtopia,30,39,240\nUtopia,40,999,630\n",
        "Min age,Max age,count\n20,29,130\n30,39,240\n40,,630\nTotal,,1000\n",
        "age_start,age_end,n\n20,30,130\n30,40,240\n40,,630\n20,,1000\n",
        "lower_age,upper_age,n\n20,29,130\n30,39,240\n40,-1,630\n",
        "age_lo,age_hi,n\n20,29,130\n30,39,240\n40,120,630\n",
        "age_bin,pop\n20-29,130\n30-39,240\n40+,630\n",
        "Age of respondent,pop\n20-29,130\n30-39,240\n40+,630\n",
        "age_category,pop\n20-29,130\n30-39,240\n40+,630\n",
        "Five-year age group,pop\n20-29,130\n30-39,240\n40+,630\n",
        "AGE_BRACKET_LABEL,pop\n20-29,130\n30-39,240\n40+,630\n",
    ],
)
def test_ages_by_other_names(table):
    assert shares(table, "age", POOL) == pytest.approx({"20-39": 0.37, "40+": 0.63})


@pytest.mark.parametrize("column", ["age_at_arrival", "median age", "wage_band", "edad"])
def test_a_column_that_may_be_no_age_must_be_named(column):
    table = f"{column},pop\n20-29,130\n30-39,240\n40+,630\n"
    with pytest.raises(InputError, match=column):
        aligned(table, "age", POOL)
    recode = f"variable,source_column,source_level,level\nage,age,,\nage,{column},,\n"
    assert shares(table, "age", POOL, recode)["20-39"] == pytest.approx(0.37)


@pytest.mark.parametrize(
    "header",
    [
        ",,,PEOPLE BY AGE,,,,,,\nTable,Zone,Area Name,Age,Total,,,Rural,,\nName,Code,,,,,,,,\n"
        ",,,,Persons,Males,Females,Persons,Males,Females\n",
        ",Zone,,,Total,,,Rural,,\nTable,Code,Area,Age,Persons,Males,Females,Persons,Males,Females\n",
        "Table,Zone,Area,Age,Total,,,Rural,,\n,,Name,group,,,,,,\n,,,,,Males,Females,,Males,Females\n",
    ],
)
def test_a_wrapped_heading_stays_in_its_column(header):
    table = header + (
        "T1,00,Utopia,All ages,1000,470,530,310,160,150\n"
        "T1,00,Utopia,20-39,430,220,210,130,70,60\nT1,00,Utopia,40+,570,250,320,180,90,90\n"
    )
    found = shares(table, "sex,age", POOL)
    assert [found["females"], found["20-39"]] == pytest.approx([0.53, 0.43])
    assert shares(table, "sex", POOL, where="column=Rural")["females"] == pytest.approx(15 / 31)
