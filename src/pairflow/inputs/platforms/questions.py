"""Choose the question that holds the labels, and give it a column with one class per row."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import USUAL_NAMES, find_column, guessed
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import encoded, members, unwrapped
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading

PLATFORMS_PART = re.compile(
    r"^(answer|labels|label_annotations|responses)\.|^output:|\.(label|responses)$", re.IGNORECASE
)
FREE_TEXT = re.compile(r"(worker|general|additional)?(comment|feedback|note|remark|explanation)s?")
Questions = dict[str, pd.Series]  # by name, each row's answer; several answers are a JSON list


def _short_name(name: str) -> str:
    """Strip the platform's part, so that `rude` finds `Answer.rude` and `rude.responses`."""
    return PLATFORMS_PART.sub("", name, count=1).removesuffix(".label").casefold()


def short_key(name: str) -> str:
    return column_key(_short_name(name))


def question_named(label: str, names: Iterable[str]) -> str | None:
    names = list(names)
    for key in (str.casefold, column_key, _short_name, short_key):
        if len(fits := [name for name in names if key(name) == key(label)]) > 1:
            raise InputError(f"{label!r} could mean any of {some(fits)}. Name one with --label.")
        if fits:
            return fits[0]
    return None


def with_label(
    table: pd.DataFrame, questions: Questions, platform: str, reading: Reading, notes: Notes
) -> Shape:
    """`--label` may name a question, one of its options, or any other column."""
    own = find_column(table, reading.label) if reading.label else None
    if own and own not in questions and not _is_ticked_or_blank(table[own]):
        return Shape(table)
    if not reading.label:
        name = guessed("label", _only_question(questions, platform, reading), notes)
    elif named := question_named(reading.label, questions):
        name = named
    else:
        return _of_an_option(table, questions, reading.label, notes)
    # Several answers in one cell stay JSON. They are refused later, after rejected work is left
    # out.
    answers = per_value(questions[name], unwrapped).astype("str")
    if name not in table or (answers != per_value(table[name]).astype("str")).any():
        table = _with_columns(table, questions).assign(**{name: answers})
    return Shape(table, {"label": name})


def with_characteristics(shape: Shape, questions: Questions) -> Shape:
    """Add one column for each demographic question that so far exists only as checkboxes."""
    # With the prefix, a plain `gender` from a table of annotators takes priority.
    made = {
        name if PLATFORMS_PART.match(name) else f"answer.{name}": answers
        for name, answers in questions.items()
        if name not in shape.rows and is_demographic(short_key(name))
    }
    return replace(shape, rows=_with_columns(shape.rows, made)) if made else shape


def _only_question(questions: Questions, platform: str, reading: Reading) -> str:
    names, taken = list(questions), {column_key(reading.item), column_key(reading.annotator)}
    for narrower in (
        lambda name: column_key(name) not in taken,
        lambda name: short_key(name) in USUAL_NAMES["label"],
        lambda name: not FREE_TEXT.fullmatch(short_key(name)),
    ):
        names = list(filter(narrower, names)) or names
    if len(names) > 1:
        raise InputError(
            f"{platform} could have the label in any of {some(names, 20)}. Name it with --label."
        )
    return names[0]


def _with_columns(table: pd.DataFrame, questions: Questions) -> pd.DataFrame:
    made = {name: answers.astype("str") for name, answers in questions.items() if name not in table}
    return pd.concat([table, pd.DataFrame(made, table.index)], axis=1)


def has_answers(column: pd.Series) -> bool:
    return bool((per_value(column, unwrapped) != "").any())


def _is_ticked_or_blank(column: pd.Series) -> bool:
    values = set(per_value(column, value_key).cat.categories)
    return "" in values and len(values) <= 2


def _of_an_option(table: pd.DataFrame, questions: Questions, label: str, notes: Notes) -> Shape:
    """Read a label such as `rude.yes`: whether `yes` is among the answers to `rude`."""
    for name, given in questions.items():
        if not short_key(label).startswith(short_key(name)):
            continue
        answers = per_value(given, unwrapped)
        chosen = {text: list(map(encoded, members(text))) for text in answers.cat.categories}
        for option in {option for options in chosen.values() for option in options}:
            spellings = [f"{name}.{option}", f"{name}:::{option}", f"{name}:::scale_{option}"]
            spellings += [f"{name}.{option}.on", f"{PLATFORMS_PART.sub('', name, 1)}.{option}"]
            ways = [(key, way) for key in (column_key, short_key) for way in spellings]
            if spelling := next((way for key, way in ways if key(way) == key(label)), None):
                column = find_column(table, label) or spelling
                ticks = _ticks(answers, chosen, option, name, notes)
                return Shape(table.assign(**{column: ticks}), {"label": column})
    # Add the questions as columns, so that the error for an unknown label lists them too.
    return Shape(table if find_column(table, label) else _with_columns(table, questions))


def _ticks(
    answers: pd.Series, chosen: dict[str, list[str]], option: str, name: str, notes: Notes
) -> pd.Series:
    notes.remarks.append(f"The label is whether {option!r} was chosen in {name!r}.")
    # Where several options may be chosen, choosing none is an answer too.
    takes_several = any(len(options) > 1 for options in chosen.values())
    if empty := (answers == "").sum():
        fate = "count as no" if takes_several else "have no label"
        notes.warnings.append(f"{empty:,} rows have no option chosen in {name!r}, and {fate}.")
    ticks = {
        text: "yes" if option in options else "no" if options or takes_several else ""
        for text, options in chosen.items()
    }
    return per_value(answers, ticks.__getitem__).astype("str")


def refuse_joined_answers(answers: pd.Series, separator: str, platform: str) -> None:
    """`a|b` beside `a` is two answers, not a class of its own."""
    values = set(per_value(answers).cat.categories) - {""}
    for value in sorted(values):
        parts = value.split(separator)
        if len(parts) > 1 and values & set(parts) and all(part == part.strip() for part in parts):
            raise InputError(
                f"{platform} has several answers in one cell of {answers.name!r}, such as "
                f"{value[:60]!r}, and pairflow reads one class per annotation. Give each option a "
                "column of its own, or list the answers that count as positive with --positive."
            )
