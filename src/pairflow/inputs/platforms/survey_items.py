"""Find the columns of a survey that put one question about many items."""

import re
from collections import defaultdict
from dataclasses import dataclass
from os.path import commonprefix

LOOP = re.compile(r"(?P<item>\d+)_(?P<question>.+)")
MATRIX = re.compile(r"(?P<question>.+)_(?P<item>\d+)")
NUMBERED = re.compile(r"(\D+)\d[\d.]*")
SEAM = re.compile(r"( [-–] |\s*\n\s*|(?<=[?:]) +)")  # between a question and an item's text
FEWEST_PLAIN_QUESTIONS = 3


@dataclass(frozen=True)
class Battery:
    name: str
    columns: dict[str, str]  # by item
    wording: str  # what the columns' questions share
    texts: list[str]  # what is left of each; empty if that does not tell the items apart
    is_loop: bool = False

    def has_items_of(self, other: "Battery") -> bool:
        same = (list(self.columns), self.texts) == (list(other.columns), other.texts)
        return self is other or same and (bool(self.texts) or self.is_loop and other.is_loop)


def batteries_in(names: list[str], questions: dict[str, str]) -> list[Battery]:
    """Loops (`1_Q1`), matrices (`Q1_1`), and plain questions that share their wording."""
    groups: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in names:
        if parts := LOOP.fullmatch(name) or MATRIX.fullmatch(name):
            groups[parts["question"], parts.re is LOOP][parts["item"]] = name
    found = [
        _battery(name, columns, questions, is_loop)
        for (name, is_loop), columns in groups.items()
        if len(columns) > 1
    ]
    grouped = {name for battery in found for name in battery.columns.values()}
    plain = _worded_alike([name for name in names if name not in grouped], questions)
    return _merged(found, questions) + plain


def _battery(
    name: str, columns: dict[str, str], questions: dict[str, str], is_loop: bool = False
) -> Battery:
    parts = [SEAM.split(questions.get(column, "").strip()) for column in columns.values()]
    before = _shared_start(parts)
    parts = [part[len(before) :] for part in parts]
    after = _shared_start([part[::-1] for part in parts])[::-1]
    texts = ["".join(part[: len(part) - len(after)]) for part in parts]
    wording = "".join(before + after).strip(" -–\n")
    if len(set(texts)) == 1 or texts == list(columns):
        texts = []
    return Battery(name, columns, wording, texts, is_loop)


def _shared_start(parts: list[list[str]]) -> list[str]:
    """In pairs of a piece and its seam, so that a text's own piece is always left."""
    shared = list(commonprefix(parts))
    return shared[: len(shared) // 2 * 2]


def _worded_alike(names: list[str], questions: dict[str, str]) -> list[Battery]:
    groups = defaultdict(list)
    for name in names:
        parts = SEAM.split(questions.get(name, "").strip())
        if (numbered := NUMBERED.fullmatch(name)) and len(parts) > 1:
            for end in (0, -1):
                if parts[end] != "Selected Choice":
                    groups[numbered[1], end, parts[end]].append(name)
    found, taken = [], set[str]()
    for group in sorted(groups.values(), key=len, reverse=True):
        if len(group) >= FEWEST_PLAIN_QUESTIONS and not taken & set(group):
            taken |= set(group)
            found.append(_battery(group[0], {name: name for name in group}, questions))
    return found


def _merged(batteries: list[Battery], questions: dict[str, str]) -> list[Battery]:
    """Pages that ask the same of different items are one battery, whose ids are the columns."""
    pages = defaultdict(list)
    for place, battery in enumerate(batteries):
        pages[battery.wording if battery.wording and battery.texts else place].append(battery)
    found = []
    for group in pages.values():
        texts = [text for page in group for text in set(page.texts)]
        if (
            len(group) == 1 or len(set(texts)) < len(texts) * 0.75
        ):  # a few may be repeated as checks
            found += group
        else:
            columns = {name: name for page in group for name in page.columns.values()}
            found.append(_battery(group[0].name, columns, questions, group[0].is_loop))
    return found
