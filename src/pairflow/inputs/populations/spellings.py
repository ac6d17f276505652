"""How offices spell bands, sexes, dates and totals. Each function takes a `value_key`."""

import math
import re
from functools import lru_cache

Band = tuple[float, float]  # both ends belong to it
OLDEST = 125

MALE = {"male", "males", "man", "men", "men+", "m", "männlich", "männer", "hommes", "homme"}
FEMALE = {"female", "females", "woman", "women", "women+", "f", "w", "weiblich", "frauen", "femmes"}
SEXES = dict.fromkeys(MALE, "male") | dict.fromkeys({*FEMALE, "femme", "fem"}, "female")

EVERYONE = "population|persons|people|(usual )?residents|adults"
TOTAL = re.compile(
    rf"(grand )?total( ({EVERYONE}))?:?|total[-:].*|sum|both sexes|insgesamt|gesamt|zusammen"
    rf"|all( ({EVERYONE}|ages|races|sexes|genders|categories.*))?|ensemble"
)
SUBTOTAL = re.compile(r"(sub-?|grand )?total\b.*|.*\b((sub-?)?total|insgesamt|zusammen)\)?:?")
# Such a level is a total if it is at least as large as the other levels together.
LIKELY_TOTAL = re.compile(
    r"all (?!other|of |the ).*s|alle( .*)?|overall|everyone|any|combined|t|tot|tota+le?|gesamt.*|\*"
)
# Such a level is a total only if it equals the sum of the others: `both` and `adults` may be
# ordinary levels, and a blank may mean `no`.
PERHAPS_TOTAL = re.compile(f"|all .*|both|{EVERYONE}")
PART_OF_ANOTHER = re.compile(r"(of (which|whom)|darunter)\b.*")
STATISTIC = re.compile(
    r"(median|mean|average) age.*|.*\b(ratio|per 10+|density)\b.*|.*durchschnittsalter.*"
)
UNKNOWN = re.compile(r"unk|(age )?(unknown|not stated|unspecified)|(alter )?unbekannt|ohne angabe")
OPEN_ENDED = re.compile(r"y open|open-ended age class")

_YEAR = r"(?:19|20)\d\d"
_TIME = re.compile(
    rf"(?:mid[- ]?|census |fy ?|q\d |\d\d?[./]\d\d?[./]|"
    rf"(?:\d\d? )?[a-zä]{{3,9}}\.? (?:\d\d?,? )?)?({_YEAR})"
    r"(?:\.5|[-/ ]?[qms]\d\d?|[-/]\d\d(?:[-/]\d\d(?:[ t][\d:]+)?)?)?"
    r"(?: ?[*pe]| census| \(\w+\.?\))?"
)

_NUMBER = r"(\d+(?:\.\d+)?)"
_FILLER = re.compile(
    r"^(?:(?:total|population|persons|aged?|ages|from|de) )+|[$€£]|(?<=\d),(?=\d{3}\b)"
    r"|[ -]?(?<![a-z])(?:years?(?: old| of age)?|yrs|jährige|jahre?n?|ans?)(?![a-z])"
    r"| ?(?:\[[\w ]+\]|\*+|:)$"
)
_MORE = "older|over|more|above|up|mehr|älter|plus"
_CODES = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}  # as in Eurostat's Y_LT5 and Y_GE85


@lru_cache(maxsize=2**16)
def band(key: str) -> Band | None:
    if named := re.fullmatch(r"(.+) \(([^()]+)\)", key):  # `65+ (1)`, or `Seniors (65+)`
        inner = band(named[2])
        return band(named[1]) or (inner if inner and inner[0] < inner[1] else None)
    if code := re.fullmatch(r"y(?: (lt|le|gt|ge))?(\d+)(?:[-t](\d+))?", key):
        key = f"{_CODES.get(code[1], '')}{code[2]}" + (f"-{code[3]}" if code[3] else "")
    key = _FILLER.sub("", key)
    if found := re.fullmatch(rf"{_NUMBER}(?:(?:-| (?:to|bis|à) ){_NUMBER})?", key):
        return float(found[1]), float(found[2] or found[1])
    if (found := re.fullmatch(r"(\d+) and (\d+)", key)) and int(found[1]) + 1 == int(found[2]):
        return float(found[1]), float(found[2])
    if found := re.fullmatch(rf"{_NUMBER}(?: to |-| bis )(?:under|unter|less than) {_NUMBER}", key):
        return float(found[1]), _just_under(found[2])
    if found := re.fullmatch(
        rf"(>=|≥)? ?{_NUMBER}(?(1)|(?: ?\+| ?plus| (?:or|and|&|und|oder|ou|et) (?:{_MORE})))", key
    ):
        return float(found[2]), math.inf
    if found := re.fullmatch(
        rf"(<=|≤)? ?{_NUMBER}(?(1)| (?:or|and|&) (?:younger|under|less|below))", key
    ):
        return -math.inf, float(found[2])
    if found := re.fullmatch(rf"(?:>|over|above|more than|über) ?{_NUMBER}", key):
        return math.nextafter(float(found[1]), math.inf), math.inf
    if found := re.fullmatch(rf"(?:<|under|below|less than|unter|moins de) ?{_NUMBER}", key):
        return -math.inf, _just_under(found[1])
    return None


def _just_under(number: str) -> float:
    return math.nextafter(float(number), -math.inf)


def in_whole_numbers(ends: Band) -> Band:
    """`under 5` is 0 to 4, `over 64` is 65 and over, and an age of 29.5 is 29."""
    low, high = ends
    if low == high:
        return low // 1, low // 1
    is_just_under = math.nextafter(high, math.inf).is_integer()
    return math.ceil(max(low, 0)), high // 1 if is_just_under else high


def is_wide_band(key: str) -> bool:
    ends = band(key)
    return bool(ends and ends[0] < ends[1])


def is_age(key: str) -> bool:
    ends = band(key)
    return bool(ends and max(end for end in ends if math.isfinite(end)) <= OLDEST)


def year_of(key: str) -> str | None:
    """The year in `2024`, `mid-2024`, `31.12.2024`, `2024-01-01` or `2024-Q1`."""
    found = _TIME.fullmatch(key)
    return found[1] if found and not key.startswith(("under", "over", "before", "after")) else None
