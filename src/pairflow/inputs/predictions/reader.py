"""Anyone's predictions: a file with the item column, and `score`, `prediction` or `p_<class>`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.data.crowd import Crowd
from pairflow.data.labels import Classes, Predictions, calls
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL
from pairflow.inputs.annotations.columns import USUAL_NAMES, columns_of, find_column
from pairflow.inputs.annotations.joins import ids_of, key_column
from pairflow.inputs.annotations.texts import joined_texts
from pairflow.inputs.platforms import OF_OTHER_TABLES
from pairflow.inputs.predictions.confidences import (
    ROUNDING,
    agree,
    check_scores,
    refuse_lists,
    refuse_the_largest,
)
from pairflow.inputs.predictions.per_annotator import ids_in
from pairflow.inputs.predictions.series import as_table
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.read import Table, read_table


@dataclass(frozen=True)
class PredictionFile:
    table: pd.DataFrame  # as it was given
    values: pd.DataFrame  # for each of its rows: `item`, and `p_<class>`, `call` or both


def read_predictions(source: Table, crowd: Crowd, notes: Notes) -> Predictions:
    return predictions_in(read_prediction_file(source, crowd, notes).values, crowd, notes)


def read_prediction_file(source: Table, crowd: Crowd, notes: Notes) -> PredictionFile:
    table, items = read_with_items(source, crowd, notes)
    if not find_column(table, "score") and (columns := label_columns(table, "p", crowd)):
        positive = [name for name, code in columns.items() if code]
        if len(columns) == 2 and find_column(table, "p_0") and find_column(table, "p_1"):
            notes.warnings.append(f"{swapped(columns)} They were taken as classes.")
        elif positive != [find_column(table, "p_1")]:
            raise InputError(
                f"{some(columns)} are named for labels that --positive makes into two classes. "
                f"Add a column `score`, the sum of {some(positive)}."
            )
    if crowd.classes.binary and (column := find_column(table, "score")):
        require_one_answer(table, column, crowd)
        require_chances(table, column, ids_in(table, items, crowd), crowd, notes)
    return PredictionFile(table, usual_columns(table, crowd).assign(item=items))


def read_with_items(
    source: Table, crowd: Crowd, notes: Notes, columns: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.Series]:
    """The table, and the item of each of its rows. Its header may name any of `columns`."""
    name = str(crowd.columns["item"])
    if isinstance(source, pd.Series):
        source = as_table(source, name)
    known = {"score", "prediction", "id", *map(column_key, [name, *columns]), *USUAL_NAMES["item"]}
    table = given = read_table(source, known, notes, OF_OTHER_TABLES)
    if name == crowd.columns["text"]:
        parts = [find_column(table, part) for part in columns_of("text", crowd.columns)]
        if found := [part for part in parts if part]:
            table = table.assign(**{found[0]: joined_texts(table, found)})
    if (key := key_column(table, "item", name, _rated(crowd))) is None:
        raise InputError(
            f"No annotated item is in it. Put their ids in a column named {name!r}. "
            f"They look like {some(_rated(crowd), 2)}."
        )
    return given, ids_of(table[key]).astype("str")


def usual_columns(table: pd.DataFrame, crowd: Crowd) -> pd.DataFrame:
    """The predictions as the columns `p_<class>`, `call` (the predicted class), or both."""
    classes = crowd.classes
    if classes.binary and (name := find_column(table, "score") or find_column(table, "p_1")):
        found = of_two_classes(table[name])
    else:
        found = of_each_class(table, classes.columns, classes)
    if name := find_column(table, "prediction"):
        found = found.join(as_calls(table[name], crowd))
    if found.columns.empty:
        refuse_lists(table)
        wanted = "`score`" if classes.binary else some(classes.columns)
        raise InputError(f"It needs a column `prediction`, or {wanted}. It has {some(table, 20)}.")
    return found


def predictions_in(
    values: pd.DataFrame, crowd: Crowd, notes: Notes, strangers_are_expected: bool = False
) -> Predictions:
    """One prediction for each annotated item that has any. `values` is a `PredictionFile`'s."""
    rated, classes = _rated(crowd), crowd.classes
    if strangers_are_expected:
        values = values[rated.get_indexer(values["item"]) >= 0]
    found = by_item(values).sort_index()
    if blank := found.isna().any(axis=1).sum():
        notes.warnings.append(f"Left out {counted(blank, 'item')} whose prediction is blank.")
    if strangers := len(found.index.difference(rated)):
        # Spare predictions do no harm, unless they may belong to items that seem to have none.
        said = notes.warnings if len(rated.difference(found.index)) else notes.remarks
        said.append(f"Left out {counted(strangers, 'predicted item')} with no annotation.")
    found = found[rated.get_indexer(found.index) >= 0].dropna()
    if found.empty:
        raise InputError("Every annotated item's prediction is blank. Fill them in.")
    notes.remarks.append(f"{len(found):,} of the {len(rated):,} items have a prediction.")
    q = found[classes.columns].to_numpy() if classes.columns[0] in found else None
    if "call" in found or q is None:
        return found.index, np.eye(len(classes.names))[found["call"].astype(int)], q
    return found.index, calls(q), q


def by_item(values: pd.DataFrame) -> pd.DataFrame:
    """Index the predictions by `item`. Rows that repeat an item must agree."""
    found = values.drop_duplicates().set_index("item")
    if (twice := found.index[found.index.duplicated()]).size:
        raise InputError(
            f"Item {twice[0][:60]!r} has two different predictions. Keep one. Only "
            "`pairflow score` takes one per annotator, if a column names the annotators as in the "
            "annotations."
        )
    return found


def _rated(crowd: Crowd) -> pd.Index:
    return pd.Index(crowd.rows["item"].unique().astype("str"))


def of_two_classes(column: pd.Series) -> pd.DataFrame:
    score = _shares(column)
    return pd.DataFrame({"p_0": 1 - score, "p_1": score})


def require_one_answer(table: pd.DataFrame, column: str, crowd: Crowd) -> None:
    """Refuse a table whose `column` and `p_<class>` disagree on the positive class's chance."""
    by_label = label_columns(table, "p", crowd)
    by_class = {name: code for code in (0, 1) if (name := find_column(table, f"p_{code}"))}
    readings = []
    for codes in filter(None, [by_label, by_class]):
        shares = table[list(codes)].apply(lambda cells: as_numbers(cells)[0])
        positive = shares.mul(codes).sum(axis=1, skipna=False)
        total = shares.sum(axis=1, skipna=False)
        readings += [positive] if 1 in codes.values() else []
        readings += [1 - (total - positive)] if 0 in codes.values() else []
        readings += [positive / total] if len(codes) > 1 else []
    scores = as_numbers(table[column])[0]
    if readings and not any(agree(scores, reading) for reading in readings):
        raise InputError(
            f"{column!r} contradicts {some(by_label or by_class)} on the chance of the positive "
            "class. It may be the confidence in the likeliest class. Remove the one or the other; "
            "`pairflow score` can also choose with --score."
        )


def require_chances(
    table: pd.DataFrame, column: str, ids: pd.DataFrame, crowd: Crowd, notes: Notes
) -> None:
    """Refuse or warn if `column` seems to be the confidence in a label beside it."""
    scores = as_numbers(table[column])[0].dropna()
    if scores.empty or not scores.between(0, 1).all():
        return
    if (name := find_column(table, "p_1")) not in (None, column) and np.allclose(
        as_numbers(table[name])[0][scores.index], scores
    ):
        return
    refuse_the_largest(scores.rename(column), _chances_below(scores, table.drop(columns=column)))
    words, labels = spellings(crowd)
    check_scores(table.loc[scores.index], scores.rename(column), ids, words | labels, notes)


def _chances_below(scores: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """The columns of which `scores` could be the largest, judging by the first rows.

    That skips texts and other models' columns fast.
    """
    rows, first = scores.index, scores.iloc[:50]
    highest = (first + 3 * ROUNDING).clip(upper=1)
    names = [n for n in table if as_numbers(table[n][first.index])[0].between(0, highest).all()]
    found = pd.DataFrame({name: as_numbers(table[name][rows])[0] for name in names}, rows)
    return found.loc[:, ~found.isin([0, 1]).all()]  # those are labels


def label_columns(table: pd.DataFrame, prefix: str, crowd: Crowd) -> dict[str, int]:
    """The class of each column `<prefix>_<label>`.

    Empty unless every label has such a column, and the labels are not simply the classes 0 and 1.
    """
    codes = spellings(crowd)[1]
    columns = {find_column(table, f"{prefix}_{label}"): code for label, code in codes.items()}
    if not crowd.classes.binary or None in columns or len(columns) < max(len(codes), 2):
        return {}
    return {} if codes == {"0": 0, "1": 1} else {str(name): code for name, code in columns.items()}


def swapped(columns: Iterable[str]) -> str:
    return (
        f"{some(columns)} could be of labels or of classes, and --positive makes those differ. "
        "Give the chance of the positive class as `score`."
    )


def of_labels(table: pd.DataFrame, columns: dict[str, int]) -> pd.DataFrame:
    """From a chance per label to two classes: the positive labels' share of the labels' sum."""
    shares = table[list(columns)].apply(_shares)
    if ((total := shares.sum(axis=1, skipna=False)) > 1.02).any():
        raise InputError(f"{some(columns)} sum to more than 1 in a row. Give probabilities.")
    score = shares @ pd.Series(columns) / total
    return pd.DataFrame({"p_0": 1 - score, "p_1": score})


def of_each_class(table: pd.DataFrame, wanted: list[str], classes: Classes) -> pd.DataFrame:
    """The `wanted` columns, as each class's chance. If any is lacking, a table with no columns."""
    names = [find_column(table, name) for name in wanted]
    if not all(names):
        return pd.DataFrame(index=table.index)
    shares = table[names].apply(_shares).set_axis(classes.columns, axis=1)
    if ((shares.sum(axis=1, skipna=False) - 1).abs() > 0.02).any():
        raise InputError(f"{some(names)} do not sum to 1 in every row. Give probabilities.")
    return shares


def as_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers, NaN where a cell holds none; and the text of the cells that are not blank."""
    texts = column if column.dtype == "str" else per_value(column).astype("str")
    cells = texts.fillna("").str.strip().str.lower().str.replace(",", ".")
    numbers = pd.to_numeric(cells.str.removesuffix("%"), errors="coerce")
    return numbers / np.where(cells.str.endswith("%"), 100, 1), cells[~cells.isin(NO_LABEL)]


def _shares(column: pd.Series) -> pd.Series:
    numbers, cells = as_numbers(column)
    if (odd := cells[~numbers[cells.index].between(0, 1)]).size:
        refuse_lists(column.to_frame())
        raise InputError(
            f"{column.name!r} holds {odd.iloc[0][:60]!r}. Give probabilities, from 0 to 1."
        )
    return numbers


def spellings(crowd: Crowd) -> tuple[dict[str, int], dict[str, int]]:
    """Two maps to a class: from the words that name a class, and from the annotators' labels."""
    classes = crowd.classes
    codes = {value_key(class_name): code for code, class_name in enumerate(classes.names)}
    if classes.binary:
        codes = {"negative": 0, "positive": 1} | {word: int(bit) for word, bit in BINARY.items()}
    written = per_value(crowd.rows["written"], value_key)
    return codes, crowd.rows["label"].cat.codes.groupby(written).first().to_dict()


def as_calls(column: pd.Series, crowd: Crowd) -> pd.DataFrame:
    """A prediction names a class, or is spelt as the annotations' labels are."""
    name, classes = column.name, crowd.classes
    cells = per_value(column, value_key).astype("str")
    codes, as_labels = spellings(crowd)
    used = set(cells) - NO_LABEL
    inverted = any(as_labels[word] > codes[word] for word in as_labels.keys() & codes.keys())
    fits_labels = len(used - as_labels.keys()) < len(used - codes.keys())
    if fits_labels or used & {"negative", "positive"} & as_labels.keys():
        codes = as_labels
    elif used <= as_labels.keys() and inverted:
        raise InputError(
            f"{name!r} holds {some(sorted(used))}, which could be labels or classes, and "
            "--positive makes those differ. Write `positive` and `negative`, or keep only `score`."
        )
    by_number = {
        str(number): as_labels.get(value_key(label))
        for number, label in enumerate(crowd.label_names)
    }
    if used <= by_number.keys() and any(by_number[word] != codes.get(word) for word in used):
        raise InputError(
            f"{name!r} holds {some(sorted(used))}, which may be the numbers of the Dataset's "
            f"ClassLabel {some(crowd.label_names)}. pairflow numbers the classes differently, so "
            "give their names, as from the ClassLabel's `int2str`."
        )
    if (odd := cells[~cells.isin([*codes, *NO_LABEL])]).size:
        refuse_lists(column.to_frame())
        raise InputError(
            f"{name!r} holds {odd.iloc[0][:60]!r}, which is none of {some(classes.names, 20)}. "
            "Leave a blank for no answer. If the column holds probabilities, name it `score`."
        )
    return pd.DataFrame({"call": cells.map(codes).astype(float)})
