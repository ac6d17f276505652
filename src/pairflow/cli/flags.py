"""The flags of each command. A flag that is also a key of a study comes from that setting."""

import argparse
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pairflow.settings.options import Adjustment, Grouping, Method, Weighting
from pairflow.settings.reading import Reading
from pairflow.settings.recipes import Precision
from pairflow.settings.validation import Strict, as_list

OUT_FORMATS = "Ends in .csv, .jsonl or .parquet."
# What the help calls each setting's value. The others name a column.
VALUE_NAMES = {
    **dict.fromkeys(["positive", "negative", "order", "missing_values"], "V,V"),
    **dict.fromkeys(["on", "by"], "VARIABLE"),
    **dict.fromkeys(["min_annotations", "recruit"], "N"),
    **dict.fromkeys(["annotator_columns", "item_columns"], "GLOB"),
    "margin": "POINTS",
    "trim": "LOW,HIGH",
    **dict.fromkeys(["scale", "labels_per_item"], "K"),
    "strength": "POWER",
}
LISTS = {"V,V", "VARIABLE", "GLOB"}  # repeated, or joined by commas
AMOUNT: dict[str, Any] = {"action": "append", "metavar": "[VARIABLE.LEVEL=]COLUMN"}


def _add_settings(parser: argparse.ArgumentParser, title: str, kind: type[Strict]) -> Any:
    """Add a group with a flag per setting of `kind`. Returns the function that adds more."""
    add = parser.add_argument_group(title).add_argument
    for name, field in kind.model_fields.items():
        if not field.description:
            continue
        form: dict[str, Any] = {"metavar": VALUE_NAMES.get(name, "COLUMN")}
        if get_origin(field.annotation) is Literal:
            form = {"choices": get_args(field.annotation)}
        elif field.annotation is bool:
            form = {"action": "store_true", "default": None}
        elif name in ("label", "text"):
            form |= {"action": "append"}
        elif name == "amount":
            form = AMOUNT
        elif name == "where":
            form = {"action": "append", "metavar": "COLUMN=VALUE"}
        elif form["metavar"] in LISTS:
            form |= {"action": "extend", "type": as_list}
        flag = "missing-value" if name == "missing_values" else name.replace("_", "-")
        default = f" Default: {field.default}." if field.default else ""
        add(f"--{flag}", dest=name, help=field.description + default, **form)
    return add


def _add_inputs(parser: argparse.ArgumentParser, needs_population: bool) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="Annotations, one per row."
    )
    add = _add_settings(parser, "reading", Reading)
    for name, text in {
        "annotators": "A table of annotators to join.",
        "items": "A table of items to join.",
        "recode": "Renames and merges levels: variable, source_column, source_level, level.",
    }.items():
        add(f"--{name}", type=Path, metavar="FILE", help=text)
    add = _add_settings(parser, "weighing", Weighting)
    named = "A file, or a country's adults by its two-letter code, such as us-adults or gb-adults."
    add("--population", required=needs_population, metavar="FILE", help=named)


def adjust(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=True)
    add = _add_settings(parser, "adjusting", Adjustment)
    add(
        "--method",
        choices=get_args(Method),
        default="replicate",
        help="Copy rows, add a weight for the loss, draw rows, or drop rows. Default: replicate.",
    )
    kept = "A column of --annotators to pass on, beside those that are weighed on. Repeat for more."
    add("--keep-column", action="append", metavar="COLUMN", help=kept)
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)


def audit(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)
    add = _add_settings(parser, "auditing", Grouping)
    add("--predictions", type=Path, metavar="FILE", help="The items, with score or prediction.")
    add("--out", required=True, type=Path, metavar="DIR", help="For audit.html and the tables.")


def score(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)
    add = parser.add_argument_group("scoring").add_argument
    several: dict[str, Any] = {"action": "extend", "type": as_list}
    file = "A model's file: the items, with score, prediction, or a p_CLASS for each class."
    add("--predictions", action="append", type=Path, metavar="FILE", help=file)
    column = "A model's column, in those files or else in the annotations."
    add("--score", metavar="COLUMN", help=column, **several)
    ends = "The ends of a model's ratings, such as judge=1,10. With no name, of every model's."
    add("--scale", action="append", metavar="MODEL=LOW,HIGH", help=ends)
    groups = "The groups to score against; `a:b` crosses two. If left out, as in an audit."
    add("--by", metavar="VARIABLE", help=groups, **several)
    add("--out", required=True, type=Path, metavar="DIR", help="For score.html and the tables.")


def recalibrate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=True)
    add = parser.add_argument_group("recalibrating").add_argument
    scores = "The items, with score or a p_CLASS for each class."
    add("--predictions", required=True, type=Path, metavar="FILE", help=scores)
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)


def estimate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)
    add = parser.add_argument_group("estimating").add_argument
    levels = "Also estimate for each level of this; `a:b` crosses two."
    add("--by", action="extend", type=as_list, metavar="VARIABLE", help=levels)
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)


def init(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)


def run(parser: argparse.ArgumentParser) -> None:
    parser.usage = "pairflow run STUDY [Snakemake's flags]"
    parser.add_argument(
        "study", metavar="STUDY", help="A study file, or a name such as demo or pair."
    )
    parser.add_argument(
        "flags",
        nargs=argparse.REMAINDER,
        metavar="FLAG",
        help="For Snakemake, such as -n, --profile slurm or --config seeds=1,2. "
        "Default: --cores all.",
    )


def _add_study(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="A study file, or a name such as demo or pair.")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--config", metavar="KEY=VALUE", help="As the study is run with.", **several)
    add("--configfile", type=Path, metavar="FILE", help="As the study is run with.", **several)


def doctor(parser: argparse.ArgumentParser) -> None:
    _add_study(parser)
    parser.add_argument("--profile", metavar="NAME", help="Such as slurm. If left out, check here.")


def status(parser: argparse.ArgumentParser) -> None:
    _add_study(parser)
    parser.add_argument("--json", action="store_true", help="Print every run, as JSON.")


def clean(parser: argparse.ArgumentParser) -> None:
    _add_study(parser)
    runs = "Delete the finished runs with this label, so that they are trained again. Repeatable."
    parser.add_argument("--runs", action="append", default=[], metavar="KEY=VALUE", help=runs)
    parser.add_argument("--yes", action="store_true", help="Delete what is listed.")


def predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="A folder under results/<study>/models.")
    add("file", type=Path, metavar="FILE", help="A table with a column of texts.")
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)
    texts = "The column of texts, or each of their parts. If left out, as in training, or guessed."
    add("--text", action="append", metavar="COLUMN", help=texts)
    add("--population", metavar="FILE", help="Mix the heads of a `mix` model for this population.")
    of_table = Weighting.model_fields
    add("--where", action="append", metavar="COLUMN=VALUE", help=of_table["where"].description)
    add("--amount", help=of_table["amount"].description, **AMOUNT)
    add("--recode", type=Path, metavar="FILE", help="Merges its levels into those of the heads.")
    add(
        "--precision",
        choices=get_args(Precision),
        help="Of a neural model: mixed is bf16 where the hardware has it. Default: its recipe's.",
    )
