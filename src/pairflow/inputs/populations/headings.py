"""Work out whom a row or column counts, from a heading like `Male: > Under 5` or `PopMale`."""

import re
from collections.abc import Sequence

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.populations.body import AMOUNT
from pairflow.inputs.populations.counts import Counts, fits, matches, side_by_side
from pairflow.inputs.populations.roles import is_about_the_figures, plain_name
from pairflow.inputs.populations.spellings import SEXES, TOTAL, band, is_age, year_of
from pairflow.inputs.tables.cells import column_key, per_value, value_key

Path = tuple[str, ...]
LABEL = "label"  # the categories of a variable that the table does not name
WITHIN = " / "  # between a category and a part of it
# Word boundaries in names such as TOT_MALE, PopMale, POPEST2023_CIV and F20.
WORD_ENDS = re.compile(
    r"[\s_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=(?:19|20)\d\d(?!\d))"
    r"|(?<=\d{4})(?=[A-Z])|(?<=^[FM])(?=\d)"
)
SILENT = re.compile("estimate|(measures: )?value")
NAMELESS = re.compile("(label|characteristics?|sexandage|ageandsex)?")
DOTS_OF_INDENT = re.compile(r"^\.+(?=\w)")  # as in the US Census' workbooks


def facets_of(paths: Sequence[Path], rest: str, are_headers: bool) -> pd.DataFrame:
    """Split each path of headings into `year`, `sex`, `age`, `section`, and a column named `rest`.

    The result has a row per path, and only those columns that some path fills.
    """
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
    """Each label's path: the headings and labels that it is nested under, and then itself."""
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


def described(
    rows: pd.DataFrame, stubs: dict[str, Path], measures: list[str], is_plain: bool, notes: Notes
) -> Counts:
    """Make `Counts` of the rows, leaving out those that count nobody: headings, units and text."""
    tidied = str.strip if is_plain else lambda cell: DOTS_OF_INDENT.sub("", cell.strip())
    cells = pd.DataFrame({name: per_value(rows[name], tidied) for name in stubs}, rows.index)
    is_alone = (rows.iloc[:, 1:] == "").all(axis=1) & ~fits(rows.iloc[:, 0], band)
    keep = (cells != "").any(axis=1) | matches(rows[measures[0]], AMOUNT.pattern)
    keep &= ~pd.concat([rows[name] == "(X)" for name in measures], axis=1).all(axis=1)
    cells = _with_merged_cells_filled(cells, keep)
    nested = [name for name in stubs if _holds_several_variables(rows[name], stubs[name])]
    for name in nested:
        labels = rows[name].astype("str").where(rows[name] != "", cells[name].astype("str"))
        paths = paths_of_rows(list(labels), list(is_alone))
        facets = facets_of(paths, LABEL, False).set_axis(rows.index).apply(per_value)
        cells = side_by_side(cells.drop(columns=name), facets)
        if any(path[1:] for path in paths):  # such tables repeat a row under several headings
            keep &= ~is_alone & ~pd.concat([cells, rows[measures[0]]], axis=1).duplicated()
    is_sentence = keep & is_alone & fits(rows.iloc[:, 0], re.compile(" .* ").search)
    notes.warnings += [
        f"Left out the population's line {line.strip()[:60]!r}, which has no amount."
        for line in rows.iloc[:, 0][is_sentence][:3]
    ]
    return Counts(cells, rows[measures], is_plain).rows(keep & ~is_sentence)


def _holds_several_variables(column: pd.Series, header: Path) -> bool:
    """Whether a column mixes variables, such as ages and sexes. An unnamed column is assumed to."""
    if NAMELESS.fullmatch(last_key(header)):
        # An unnamed column of whole numbers is pandas' index, unless they are years.
        return not fits(column, str.isdigit).all() or fits(column, year_of).all()
    has_ages = fits(column, lambda key: not key.isdigit() and is_age(key)).any()
    has_others = fits(column, lambda key: key.rstrip(":") in SEXES or year_of(key)).any()
    return bool(has_ages and has_others and last_key(header) != "level")


def _with_merged_cells_filled(cells: pd.DataFrame, keep: pd.Series) -> pd.DataFrame:
    """Fill blanks from the cell above, in columns where every value heads a block of blank rows."""
    for name in cells.columns[:-1]:
        column, is_blank = cells[name], cells[name] == ""
        if is_blank.iloc[0] or not is_blank[keep].any() or is_about_the_figures(name):
            continue
        if (is_blank | is_blank.shift(-1, fill_value=False) | fits(column, TOTAL.fullmatch)).all():
            cells = cells.assign(**{name: column.mask(is_blank).ffill()})
    return cells


def last_key(path: Path) -> str:
    return column_key(plain_name(path[-1])) if path else ""
