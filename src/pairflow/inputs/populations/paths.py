"""Nested names, such as `Total: > Male: > Under 5 years` or `PopMale`, as a column per variable."""

import re
from collections.abc import Sequence

import pandas as pd

from pairflow.inputs.populations.spellings import SEXES, TOTAL, is_age, year_of
from pairflow.inputs.tables.cells import value_key

Path = tuple[str, ...]
LABEL = "label"  # the categories of a variable that the table does not name
WITHIN = " / "  # between a category and a part of it
# As in TOT_MALE, PopMale, POPEST2023_CIV and F20.
WORD_ENDS = re.compile(
    r"[\s_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=(?:19|20)\d\d(?!\d))"
    r"|(?<=\d{4})(?=[A-Z])|(?<=^[FM])(?=\d)"
)
SILENT = re.compile("estimate|(measures: )?value")


def facets_of(paths: Sequence[Path], rest: str, are_headers: bool) -> pd.DataFrame:
    """A row per path, with `year`, `sex`, `age`, `section` and `rest`, as far as any has them."""
    found = pd.DataFrame([_facets(path, rest, are_headers) for path in paths], range(len(paths)))
    return found.fillna({name: "Total" if name != "year" else "" for name in found})


def _facets(path: Path, rest: str, are_headers: bool) -> dict[str, str]:
    found, others = {}, []
    for part in (part.strip().removesuffix(":").strip() for part in path):
        if not part or TOTAL.fullmatch(key := value_key(part)) or SILENT.fullmatch(key):
            continue
        if facet := _facet(part):
            found[facet] = part
            continue
        words = WORD_ENDS.split(part)
        told = {facet: word for word in words if (facet := _facet(word)) in ("sex", "year")}
        left = " ".join(word for word in words if word not in told.values())
        if told and is_age(value_key(left := left.strip(" ,:-"))):
            found |= told | {"age": left}
        elif are_headers and all(len(word) > 1 for word in told.values()):
            found |= told
            others += [" ".join(word for word in left.split() if word.lower() != "total")]
        elif not are_headers and part.isupper() and part != path[-1].strip():
            found["section"] = part  # the US Census writes its headings in capitals
        else:
            others.append(part)
    if any(others):
        return found | {rest: WITHIN.join(filter(None, others))}
    return {name: value for name, value in found.items() if name != "section"}


def _facet(part: str) -> str | None:
    key = value_key(part)
    return "sex" if key in SEXES else "year" if year_of(key) else "age" if is_age(key) else None


def paths_of_rows(labels: Sequence[str], are_headings: Sequence[bool]) -> list[Path]:
    """Each label under those that it is indented below, or under the last heading."""
    names = [re.sub(r"^[\s.]+", "", label) for label in labels]
    depths = [len(label) - len(name) for label, name in zip(labels, names, strict=True)]
    if not any(depths) and len(set(names)) < len(names):  # a spreadsheet has lost the indents
        order = {"year": 0, "sex": 1}
        depths = [order.get(_facet(name.removesuffix(":")) or "", 2) for name in names]
    paths, above = [], list[tuple[float, str]]()
    for name, depth, is_heading in zip(names, depths, are_headings, strict=True):
        place = depth - is_heading / 2
        above = [*(parent for parent in above if parent[0] < place), (place, name)]
        paths.append(tuple(name for _, name in above))
    return paths
