"""The populations that come with pairflow: each country's adults, as `gb-adults`."""

import csv
import difflib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pairflow.base.errors import InputError
from pairflow.base.home import PACKAGE

US_ADULTS = PACKAGE / "populations" / "us-adults.csv"
UN_ADULTS = PACKAGE / "populations" / "un-adults.csv"
UN_CREDIT = "aged 18 and over in 2020, by the UN's World Population Prospects 2024, CC BY 3.0 IGO"
COMMON_NAMES = {"uk": "gb", "gbr": "gb", "britain": "gb", "el": "gr", "usa": "us", "uae": "ae"}
COMMON_NAMES |= {"south korea": "kr", "korea": "kr", "russia": "ru", "turkey": "tr"}


class Named(NamedTuple):
    path: Path
    where: dict[str, list[str]]  # its rows in that file
    credit: str


@cache
def countries() -> dict[str, str]:
    """By two-letter ISO code."""
    with UN_ADULTS.open(encoding="utf-8", newline="") as file:
        return {row["code"]: row["country"] for row in csv.DictReader(file)}


def named_population(name: str, folder: Path = Path()) -> Named | None:
    """None if `name` is a path. A user's own file in `folder` comes before a country's name."""
    if name == "us-adults":
        return Named(US_ADULTS, {}, "US residents aged 18 and over, from the US Census Bureau")
    found = re.fullmatch(r"([a-z _-]+)[-_]adults", name.lower())
    if not found or (folder / name).exists():
        return None
    if (code := found[1]) == "us":
        return named_population("us-adults")
    if code in countries():
        return Named(UN_ADULTS, {"code": [code]}, f"{countries()[code]}, {UN_CREDIT}")
    codes = {country.lower(): code for code, country in countries().items()} | COMMON_NAMES
    nearest = difflib.get_close_matches(re.sub("[-_]", " ", code), codes, n=1, cutoff=0.7)
    hint = f"Did you mean {codes[nearest[0]]}-adults? " if nearest else ""
    raise InputError(
        f"There is no population {name!r}. {hint}A country goes by its two-letter ISO code."
    )
