"""Choose the rows that count each member of a population exactly once."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.populations.counts import (
    ALL,
    Counts,
    cell_numbers,
    determines,
    fits,
    flag,
    levels_in,
)
from pairflow.inputs.populations.headings import LABEL
from pairflow.inputs.populations.measures import (
    check_rivals,
    is_whole,
    makes_a_whole,
    numbers_of,
    step_of,
)
from pairflow.inputs.populations.overlaps import (
    are_parents_or_parts,
    called_subtotals,
    overlapping,
    require_areas_apart,
)
from pairflow.inputs.populations.roles import key_of, plain_name, require_one_of_each, role_of
from pairflow.inputs.populations.spellings import PART_OF_ANOTHER, SEXES, UNKNOWN, band
from pairflow.inputs.populations.totals import counted_once, named_totals, with_unnamed_totals
from pairflow.inputs.tables.cells import value_key


def partition(
    counts: Counts, used: list[str], weighed: set[str], notes: Notes
) -> tuple[pd.DataFrame, pd.Series]:
    """The chosen rows' cells, in the columns that tell them apart, and their amounts.

    `used` has this margin's columns; the others will be summed over. `weighed` has the columns of
    all margins. A subtotal in those needs no warning here: it is refused later, because no
    annotator belongs to it.
    """
    what = repr(":".join(used))
    key = list(used) if counts.is_sample else key_of(counts.cells, used)
    cells = counts.cells[key]
    totals = (
        pd.DataFrame(False, cells.index, key)
        if counts.is_sample
        else named_totals(counts.cells, key)
    )
    if not counts.is_plain:  # check before parsing amounts, whose format may differ between units
        require_one_of_each(counts, key, used)
    numbers, are_shares = numbers_of(counts, what)
    step = step_of(numbers)
    is_one_whole = are_shares and makes_a_whole(numbers[~totals.any(axis=1)].sum())
    if counts.is_plain and not is_one_whole:
        require_one_of_each(counts, key, used)
    if may_hide_sums := not (counts.is_sample or is_one_whole):
        totals = with_unnamed_totals(totals, cells, used, numbers, step)
    keep = pd.Series(True, cells.index)
    if unused := [name for name in key if name not in used]:
        keep = counted_once(cells, totals[unused], numbers, step)
    for name in key:
        rows, others = keep & ~totals[name], cell_numbers(cells.drop(columns=name))
        is_spare = _are_spare(cells[name][rows], numbers[rows], others[rows], step)
        rows &= ~is_spare.reindex(rows.index, fill_value=False)
        is_subtotal = rows & cells[name].isin(called_subtotals(levels_in(cells[name][rows])))
        if name in unused:  # `counted_once` has checked these against a total, so trust them
            is_subtotal &= ~others.isin(others[totals[name] & numbers.notna()])
        rows &= ~is_subtotal
        keep &= rows | totals[name]
        if name in used or not may_hide_sums:
            continue
        if is_subtotal.any():
            notes.warnings.append(
                f"Left out the population's {name} {some(levels_in(cells[name][is_subtotal]))}, "
                "whose name suggests a subtotal. If its parts are not in the table, rename it so "
                "that it counts."
            )
        column, is_listed = cells[name][rows], _is_listed(name, counts)
        if role_of(column, counts.is_plain) in ("area", "country"):
            require_areas_apart(levels_in(column), name, is_listed)
        if not (is_listed or name in weighed or totals[name].any()):
            _warn_of_unchecked_sum(name, levels_in(column), notes)

    _compare_with_totals(cells[keep][used], totals[keep][used], numbers[keep], notes)
    keep &= ~totals[used].any(axis=1)
    _require_filled(counts, used, numbers, keep, what)
    check_rivals(counts, numbers[keep], what, notes)
    if not counts.is_sample:
        _check_repeats(cells[keep], counts.is_plain, notes)
    if are_shares:
        is_a_part = any(not role_of(counts.cells[name.rstrip("!")], False) for name in counts.where)
        _require_whole(counts.amounts[numbers.name], numbers[keep].sum(), what, is_a_part)
    elif not numbers[keep].any():
        raise InputError(f"The amounts of {what} sum to 0. Check --amount and --where.")
    elif not (counts.is_plain or counts.is_sample):
        _require_counts(cells[keep], numbers[keep])
    notes.remarks.append(_summary(counts, key, used, numbers, keep))
    return cells[keep], numbers[keep]


def _are_spare(column: pd.Series, numbers: pd.Series, others: pd.Series, step: float) -> pd.Series:
    is_spare = overlapping(column, numbers, others, step) | fits(column, PART_OF_ANOTHER.fullmatch)
    if column.name == LABEL:
        is_spare |= are_parents_or_parts(column, numbers, others, step)
    return is_spare | (fits(column, UNKNOWN.fullmatch) & numbers.isna())


def _is_listed(name: str, counts: Counts) -> bool:
    """Whether --where lists the column's levels, by name or by their codes in another column."""
    listed = [other for other in counts.cells if counts.where.get(other, [ALL]) != [ALL]]
    return any(determines(counts.cells[other], counts.cells[name]) for other in listed)


def _warn_of_unchecked_sum(name: str, levels: list[str], notes: Notes) -> None:
    """Without a total, overlapping levels would go unnoticed. Sexes and age bands are safe."""
    keys = [key for key in map(value_key, levels) if not UNKNOWN.fullmatch(key)]
    are_ages = plain_name(name) == "age" and all(map(band, keys))
    are_sexes = any(key in SEXES for key in keys) and plain_name(name) == "sex"
    if len(keys) > 1 and not (are_ages or are_sexes):
        notes.warnings.append(
            f"The population's {name} {some(levels)} were added up. If they overlap, some people "
            "count twice. Add a total row to check this, or confirm the levels by listing them, "
            f"as in {flag(name, 'A,B')}."
        )


def _compare_with_totals(
    cells: pd.DataFrame, totals: pd.DataFrame, numbers: pd.Series, notes: Notes
) -> None:
    is_part = ~totals.any(axis=1)
    for name in cells.columns[totals.any()]:
        is_whole_row = totals[name] & (totals.sum(axis=1) == 1)
        cell = cell_numbers(cells.drop(columns=name))
        # A cell may have its total under several names.
        wholes = numbers[is_whole_row].groupby([cell, cells[name]], observed=True).sum()
        wholes = wholes.groupby(level=0).max().loc[lambda whole: whole > 0]
        parts = numbers[is_part].groupby(cell).sum().reindex(wholes.index)
        if parts.isna().any():
            apart = " ".join(f"--on {variable!r}" for variable in cells)
            way = (
                f", or weigh on each variable separately: {apart}" if len(cells.columns) > 1 else ""
            )
            raise InputError(
                f"Some of its rows give only a total over {name!r}, with no row for each level. "
                f"Add those rows{way}."
            )
        covered = parts.sum() / wholes.sum() if len(wholes) else 1
        if covered > 1 and not is_whole(covered, 1):
            raise InputError(
                f"The levels of {name!r} add up to {covered:.0%} of their total, so some people "
                "count twice. Choose levels that do not overlap with --where."
            )
        if not is_whole(covered, 1) and numbers[is_part].notna().all():
            notes.warnings.append(
                f"The population's levels of {name} cover {covered:.0%} of its total. The shares "
                "leave out the other people."
            )


def _require_filled(
    counts: Counts, used: list[str], numbers: pd.Series, keep: pd.Series, what: str
) -> None:
    if not keep.any():
        raise InputError(f"It has only totals of {what}. Check --on and --where.")
    if (counts.cells[used][keep] == "").any(axis=None):
        raise InputError(f"A row of {what} has no level. Fill it in, or delete the row.")
    if (unknown := keep & numbers.isna()).any():
        row = unknown.idxmax()
        raise InputError(
            f"In {what}, the amount {counts.amounts[numbers.name][row]!r} of "
            f"{some(counts.cells[used].loc[row])} is not a number of 0 or more. "
            "Fill it in, or choose other rows with --where."
        )


def _check_repeats(cells: pd.DataFrame, is_plain: bool, notes: Notes) -> None:
    if not (repeats := cells.duplicated()).any():
        return
    fact = (
        f"The population has {counted(repeats.sum(), 'row')} with the same levels as an earlier row"
    )
    if not is_plain:
        raise InputError(
            f"{fact}, such as {some(cells[repeats].iloc[0])}, and no column tells them apart. If "
            "the file holds several tables, keep only one. If the rows are survey respondents, "
            "name their weights with --amount."
        )
    notes.warnings.append(f"{fact}. Their amounts were added up.")


def _require_whole(written: pd.Series, total: float, what: str, is_chosen: bool) -> None:
    wholes = [100] if fits(written, re.compile("%").search).any() else [1, 100]
    if not (any(is_whole(total, whole) for whole in wholes) or (is_chosen and 0 < total < 100)):
        raise InputError(
            f"The shares of {what} sum to {total:g}. Make them sum to 1 or 100. If they are "
            "counts, name the column `count`."
        )


def _require_counts(cells: pd.DataFrame, numbers: pd.Series) -> None:
    for name in cells if len(cells.columns) > 1 else []:
        for groups in (cells[[name]], cells.drop(columns=name)):
            sums = numbers.groupby(cell_numbers(groups)).sum()
            if len(sums) > 1 and all(is_whole(total, 100) for total in sums):
                raise InputError(
                    f"Its amounts sum to 100 within each {':'.join(groups)}, so the size of each "
                    "of those groups is unknown. Give counts, or choose one group with --where."
                )


def _summary(
    counts: Counts, key: list[str], used: list[str], numbers: pd.Series, keep: pd.Series
) -> str:
    total = f"{numbers[keep].sum():,.3f}".rstrip("0").removesuffix(".")
    rows = counted(keep.sum(), "respondent" if counts.is_sample else "row")
    column = "" if numbers.name == "amount" else f" in {numbers.name!r}"
    text = (
        f"The population by {':'.join(map(plain_name, used))} adds up to {total}{column}, from "
        f"{rows}"
    )
    for name in (name for name in key if name not in used):
        levels = levels_in(counts.cells[name][keep])
        which = (
            some(levels)
            if len(levels) <= 3
            else f"{len(levels):,} levels, such as {some(levels, 2)}"
        )
        text += f"; {plain_name(name)}: {which}"
    if left_out := (~keep).sum():
        text += f". Skipped {counted(left_out, 'row')} that would count people twice"
    return text + "."
