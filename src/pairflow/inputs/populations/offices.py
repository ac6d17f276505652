"""The codes and habits that are particular to some statistical offices."""

import re
from dataclasses import replace

import pandas as pd

from pairflow.inputs.populations.counts import Counts
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import OLDEST
from pairflow.inputs.tables.cells import column_key, per_value

US_FIGURES = re.compile(r"POPEST\w+|ESTIMATESBASE\d+|TOT_POP|POP|PWGTP|PERWT")
US_SEXES = {"0": "Total", "1": "Male", "2": "Female"}
US_AGE_GROUPS = {"0": "Total", "18": "85+"} | {
    str(code): f"{5 * code - 5}-{5 * code - 1}" for code in range(1, 18)
}
END_OF_BAND = re.compile("(from|start|min|lo(?:wer|w)?|von)|(to|end|max|hi(?:gh)?|upper|bis)")
GENESIS_COLUMN = re.compile(r"(\d+)_(variable_attribute|Auspraegung|variable|Merkmal)_(\w+)")


def in_plain_words(counts: Counts, header: list[str]) -> Counts:
    cells = counts.cells
    if any(map(US_FIGURES.fullmatch, header)):
        cells = _us_census(cells)
    if any(map(GENESIS_COLUMN.fullmatch, header)):
        cells = _genesis(cells)
    if header[0].count("\\") == 1 and header[0] in cells:
        cells = _eurostat_tsv(cells, header[0])
    if any(name.startswith("OBS_VALUE") for name in header):
        cells = _sdmx(cells)
    return replace(counts, cells=cells if counts.is_sample else _with_ages_as_bands(cells))


def _with_ages_as_bands(cells: pd.DataFrame) -> pd.DataFrame:
    """If a table gives each band's ends, as `age_from` and `age_to`, join them into `age`."""
    ends = {
        end.lastindex: cells[name].astype("str")
        for name in cells
        if (end := END_OF_BAND.search(key := column_key(name)))
        and plain_name(key.replace(end[0], "", 1)) == "age"
    }
    if len(ends) < 2 or "age" in map(plain_name, cells):
        return cells
    low, high = (pd.to_numeric(ends[side], errors="coerce") for side in (1, 2))
    high = high.where(high.between(0, OLDEST))  # a code such as 999 leaves the band open
    # If each band ends where another starts, as in 20-30 and 30-40, the upper end is exclusive.
    closed = high[high.notna() & (high <= low.max())]
    high -= bool(closed.size and closed.isin(low).all() and not (low == high).any())
    bands = low.fillna(0).map("{:g}".format) + high.map("-{:g}".format).where(high.notna(), "+")
    is_band = low.notna() | ((ends[1] == "") & high.notna())
    return cells.assign(age=per_value(bands.where(is_band, ends[1])))


def _us_census(cells: pd.DataFrame) -> pd.DataFrame:
    for name, codes in {"SEX": US_SEXES, "AGEGRP": US_AGE_GROUPS}.items():
        if name in cells and set(cells[name].unique()) <= codes.keys():
            cells = cells.assign(**{name: cells[name].map(codes).astype("category")})
    return cells


def _genesis(cells: pd.DataFrame) -> pd.DataFrame:
    """Destatis' flat files name each variable in one column, and give its levels in another."""
    found, names = {}, {}
    for name, column in cells.items():
        if not (parts := GENESIS_COLUMN.fullmatch(name)):
            if not re.fullmatch("(statisti|time_|zeit_).*", name.lower()):
                found[name] = column
        elif parts[3].lower() == "label" and parts[2] in ("variable", "Merkmal"):
            names[parts[1]] = plain_name(column.iloc[0])
        elif parts[3].lower() == "label":
            variable = names.get(parts[1], name)
            is_area = re.match("Deutschland|Germany|Bundesl|Länder|Kreise", variable)
            found["area" if is_area else variable] = column
    return pd.DataFrame(found)


def _eurostat_tsv(cells: pd.DataFrame, first: str) -> pd.DataFrame:
    r"""The first column is several: `freq,unit,sex,age,geo\TIME_PERIOD`."""
    names = first.partition("\\")[0].split(",")
    parts = cells[first].astype("str").str.split(",", expand=True)
    parts = parts.reindex(columns=range(len(names))).set_axis(names, axis=1)
    return parts.apply(per_value).join(cells.drop(columns=first))


def _sdmx(cells: pd.DataFrame) -> pd.DataFrame:
    """With codes and labels together, a cell is `F:Females`, and its column may be `sex: Sex`."""
    found = {}
    for name, column in cells.items():
        code = name.partition(":")[0].strip()
        found[code] = cells.get(f"{name}_NAME", column)  # Nomis puts the labels in `…_NAME`
        if column.cat.categories.str.fullmatch(r"[\w+-]+:.+").all():
            found[code] = per_value(column, lambda cell: cell.partition(":")[2].strip())
            found[f"{code} code"] = per_value(column, lambda cell: cell.partition(":")[0])
    return pd.DataFrame(found)
