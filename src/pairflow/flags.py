"""The flags of each command."""

import argparse
from pathlib import Path
from typing import Any, get_args

from pairflow.options import NAMED_POPULATIONS, Adjustment, Grouping, Method, Reading, Weighting
from pairflow.strict import as_list

SEVERAL: dict[str, Any] = {"action": "extend", "type": as_list}  # repeated, or joined by commas
OUT_FORMATS = "ends in .csv, .jsonl or .parquet"


def _choice(group: Any, kind: Any, name: str, text: str) -> None:
    field = kind.model_fields[name]
    choices = get_args(field.annotation)
    group.add_argument(f"--{name}", choices=choices, help=f"{text} (default: {field.default})")


def _add_inputs(parser: argparse.ArgumentParser, needs_population: bool) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="annotations, one per row"
    )
    add = (group := parser.add_argument_group("reading")).add_argument
    for role in ("item", "annotator", "label", "text"):
        add(f"--{role}", metavar="COLUMN", help=f"the column of the {role}, if it is not guessed")
    add("--annotators", type=Path, metavar="FILE", help="a table of annotators to join")
    add("--items", type=Path, metavar="FILE", help="a table of items to join")
    add("--positive", **SEVERAL, metavar="V,V", help="the labels that count as positive")
    add(
        "--negative",
        **SEVERAL,
        metavar="V,V",
        help="those that count as negative; the rest are left out (default: all the others)",
    )
    add(
        "--order",
        **SEVERAL,
        metavar="V,V",
        help="the classes, lowest first; or none (default: numbers are ordered, words are not)",
    )
    add(
        "--recode",
        type=Path,
        metavar="FILE",
        help="renames and merges levels: variable, source_column, source_level, level",
    )
    add(
        "--missing-value",
        dest="missing_values",
        **SEVERAL,
        metavar="V",
        help="one more code for a missing characteristic",
    )
    _choice(group, Reading, "duplicates", "what to do with an annotator's repeats of an item")

    add = (group := parser.add_argument_group("weighing")).add_argument
    named = " or ".join(NAMED_POPULATIONS)
    add("--population", required=needs_population, metavar="FILE", help=f"a file, or {named}")
    add("--on", **SEVERAL, metavar="VARIABLE", help="use this variable (default: all)")
    _choice(group, Weighting, "missing", "what to do with a missing characteristic")
    _choice(group, Weighting, "unmatched", "what to do with a level that the population lacks")
    _choice(group, Weighting, "basis", "what the shares are shares of")
    add("--base-weight", metavar="COLUMN", help="a column of weights to start from")
    add("--trim", metavar="LOW,HIGH", help="bounds on the weights, such as 0.3,5")


def adjust(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=True)
    add = (group := parser.add_argument_group("adjusting")).add_argument
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)
    add(
        "--method",
        choices=get_args(Method),
        default="replicate",
        help="copy rows, add a weight for the loss, draw rows, or drop rows (default: replicate)",
    )
    _choice(group, Adjustment, "rounding", "round each cell's total of copies, or each row's")
    add("--scale", type=float, metavar="K", help="copies at weight 1 (default: 1 / least weight)")
    _choice(
        group,
        Adjustment,
        "labels",
        "a row per annotation, or per item with its shares or its majority",
    )
    _choice(group, Adjustment, "ties", "what to do with items that have no majority")


def audit(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)
    add = (group := parser.add_argument_group("auditing")).add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="for audit.html and the tables")
    add(
        "--by",
        **SEVERAL,
        metavar="VARIABLE",
        help="group by this; a:b crosses two (default: guessed)",
    )
    add(
        "--min-annotations",
        type=int,
        metavar="N",
        help="the least that a level needs to be a point of a trend (default: 1)",
    )
    _choice(group, Grouping, "ties", "what to do with items on which a group has no majority")
    add("--recruit", type=int, metavar="N", help="plan whom to recruit as the next N annotators")
    add("--predictions", type=Path, metavar="FILE", help="the item column, and score or prediction")
    _choice(group, Grouping, "truth", "what predictions are scored against, in each group")


def init(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)


def run(parser: argparse.ArgumentParser) -> None:
    parser.usage = "pairflow run STUDY [Snakemake's flags]"
    parser.add_argument(
        "study", metavar="STUDY", help="a study file, or a name such as demo or pair"
    )
    parser.add_argument(
        "flags",
        nargs=argparse.REMAINDER,
        metavar="FLAG",
        help="for Snakemake, such as -n, --profile slurm or --config seeds=1,2 (default: "
        "--cores all)",
    )


def predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a folder under results/<study>/models")
    add("file", type=Path, metavar="FILE", help="a table with a column of texts")
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)
    add("--text", metavar="COLUMN", help="the column of the text, if it is not guessed")
    add("--population", metavar="FILE", help="mix the heads of a mix model for this population")
    add("--recode", type=Path, metavar="FILE", help="merges its levels into those of the heads")
