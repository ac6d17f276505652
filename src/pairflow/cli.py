"""The command line. It imports nothing heavy until a command runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pairflow.errors import MISTAKE, InputError
from pairflow.options import NAMED_POPULATIONS, Adjustment, Grouping, Method, Reading, Weighting
from pairflow.strict import as_list

SEVERAL: dict[str, Any] = {"action": "extend", "type": as_list}  # repeated, or joined by commas


def _choice(group: Any, kind: Any, name: str, text: str) -> None:
    field = kind.model_fields[name]
    choices = get_args(field.annotation)
    group.add_argument(f"--{name}", choices=choices, help=f"{text} (default: {field.default})")


def _add_inputs(parser: argparse.ArgumentParser, needs_population: bool) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="annotations")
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
    add("--recode", type=Path, metavar="FILE", help="variable, source_column, source_level, level")
    add(
        "--missing-value",
        dest="missing_values",
        **SEVERAL,
        metavar="V",
        help="one more code for a missing characteristic",
    )
    _choice(group, Reading, "duplicates", "an annotator's repeats of an item")

    add = (group := parser.add_argument_group("weighing")).add_argument
    named = " or ".join(NAMED_POPULATIONS)
    add("--population", required=needs_population, metavar="FILE", help=f"a file, or {named}")
    add("--on", **SEVERAL, metavar="VARIABLE", help="use this variable (default: all)")
    _choice(group, Weighting, "missing", "annotations with a missing characteristic")
    _choice(group, Weighting, "unmatched", "annotations of a level that the population lacks")
    _choice(group, Weighting, "basis", "what the shares are shares of")
    add("--base-weight", metavar="COLUMN", help="weights to start from")
    add("--trim", metavar="LOW,HIGH", help="bounds on the weights")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "pairflow", description="Align annotations with a population.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", required=True)
    adjust = commands.add_parser("adjust", help="write a training set", allow_abbrev=False)
    _add_inputs(adjust, needs_population=True)
    add = (group := adjust.add_argument_group("adjusting")).add_argument
    add("--out", required=True, type=Path, metavar="FILE", help=".csv, .jsonl or .parquet")
    add("--method", choices=get_args(Method), default="replicate", help="(default: replicate)")
    _choice(group, Adjustment, "rounding", "of the copies")
    add("--scale", type=float, metavar="K", help="copies at weight 1 (default: 1 / least weight)")
    _choice(group, Adjustment, "labels", "a row per annotation, or per item")
    _choice(group, Adjustment, "ties", "items with no majority")
    audit = commands.add_parser("audit", help="examine who annotated", allow_abbrev=False)
    _add_inputs(audit, needs_population=False)
    add = (group := audit.add_argument_group("auditing")).add_argument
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
    _choice(group, Grouping, "ties", "items on which a group has no majority")
    add("--recruit", type=int, metavar="N", help="plan whom to recruit as the next N annotators")
    add("--predictions", type=Path, metavar="FILE", help="the item column, and score or prediction")
    _choice(group, Grouping, "truth", "what predictions are scored against, in each group")
    init = commands.add_parser("init", help="write study.yaml for the workflow", allow_abbrev=False)
    _add_inputs(init, needs_population=False)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    from pairflow import commands

    try:
        getattr(commands, options.pop("command"))(**options)
    except InputError as error:
        print(f"{MISTAKE}{error}", file=sys.stderr)
        return 2
    return 0
