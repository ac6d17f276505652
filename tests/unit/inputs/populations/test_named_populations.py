"""Each country's adults, by name."""

import pandas as pd
import pytest
from support.aligning import said
from support.populations import aligned, everybody, shares

from pairflow import InputError
from pairflow.settings.populations import countries

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_a_countrys_adults():
    # Andorra has 31,755 women and 32,834 men, of whom 4,968 and 5,562 are under 30.
    pool = everybody(gender=["woman", "man"], age=[20, 30, 50, 70])
    assert shares("ad-adults", "sex", pool)["female"] == pytest.approx(31_755 / 64_589)
    assert shares("ad-adults", "age", pool)["18-29"] == pytest.approx(10_530 / 64_589)
    assert shares("AD-adults", pool=pool)["male:18-29"] == pytest.approx(5_562 / 64_589)
    assert "Namibia, aged 18 and over in 2020" in said(aligned("na-adults", "sex"))
    assert "CC BY 3.0 IGO" in said(aligned("gb-adults", "sex"))


def test_the_countries_are_those_of_the_source(mirror):
    source = pd.read_csv(mirror / "census/un_adults_2020.csv", keep_default_na=False)
    assert len(countries()) == source["code"].nunique() == 235
    pool = everybody(sex=["female", "male"], age=[20, 30, 50, 70])
    for code in sorted(countries())[::12]:
        counts = source["count"][source["code"] == code]
        weights = aligned(f"{code}-adults", pool=pool)["weight"]
        assert weights.tolist() == pytest.approx((8 * counts / counts.sum()).tolist())


@pytest.mark.parametrize(("name", "meant"), [("uk", "gb"), ("germany", "de"), ("usa", "us")])
def test_a_country_by_another_name(name, meant):
    with pytest.raises(InputError, match=f"Did you mean {meant}-adults"):
        aligned(f"{name}-adults")
