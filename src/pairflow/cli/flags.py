"""The flags of each command. A flag that is also a key of a study comes from that setting."""

import argparse
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pairflow.settings.options import Adjustment, Grouping, Method, Weighting
from pairflow.settings.reading import Reading
from pairflow.settings.recipes import Precision
from pairflow.settings.validation import Strict, as_list

LIST: dict[str, Any] = {"action": "extend", "type": as_list}  # repeated, or joined by commas
OUT_FORMATS = "Ends in .csv, .jsonl or .parquet."
STUDY = "A study file, or a name such as demo or pair."
# The form of each setting's flag. The others are switches or choices, or name one column.
FORMS: dict[str, Any] = {
    **dict.fromkeys(["positive", "negative", "order", "missing_values"], LIST | {"metavar": "V,V"}),
    **dict.fromkeys(["on", "by"], LIST | {"metavar": "VARIABLE"}),
    **dict.fromkeys(["annotator_columns", "item_columns"], LIST | {"metavar": "GLOB"}),
    **dict.fromkeys(["label", "text"], {"action": "append", "metavar": "COLUMN"}),
    **dict.fromkeys(["min_annotations", "recruit"], {"metavar": "N"}),
    **dict.fromkeys(["scale", "labels_per_item"], {"metavar": "K"}),
    "where": {"action": "append", "metavar": "COLUMN=VALUE"},
    "amount": {"action": "append", "metavar": "[VARIABLE.LEVEL=]COLUMN"},
    "margin": {"metavar": "POINTS"},
    "trim": {"metavar": "LOW,HIGH"},
    "strength": {"metavar": "POWER"},
}


def _add_settings(parser: argparse.ArgumentParser, title: str, kind: type[Strict]) -> Any:
    """Add a group with a flag per setting of `kind`. Returns the function that adds more."""
    add = parser.add_argument_group(title).add_argument
    for name, field in kind.model_fields.items():
        if not field.description:
            continue
        form = FORMS.get(name, {"metavar": "COLUMN"})
        if get_origin(field.annotation) is Literal:
            form = {"choices": get_args(field.annotation)}
        elif field.annotation is bool:
            form = {"action": "store_true", "default": None}
        flag = "missing-value" if name == "missing_values" else name.replace("_", "-")
        text = field.description.replace("%", "%%")  # argparse takes the help for a format
        default = f" Default: {field.default}." if field.default else ""
        add(f"--{flag}", dest=name, help=text + default, **form)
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
    file = "A model's file: the items, with score, prediction, or a p_CLASS for each class."
    add("--predictions", action="append", type=Path, metavar="FILE", help=file)
    column = "A model's column, in those files or else in the annotations."
    add("--score", metavar="COLUMN", help=column, **LIST)
    ends = "The ends of a model's ratings, such as judge=1,10. With no name, of every model's."
    add("--scale", action="append", metavar="MODEL=LOW,HIGH", help=ends)
    groups = "The groups to score against; `a:b` crosses two. If left out, as in an audit."
    add("--by", help=groups, **FORMS["by"])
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
    add("--by", help=levels, **FORMS["by"])
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)


def init(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, needs_population=False)


def run(parser: argparse.ArgumentParser) -> None:
    parser.usage = "pairflow run STUDY [Snakemake's flags]"
    parser.add_argument("study", metavar="STUDY", help=STUDY)
    parser.add_argument(
        "flags",
        nargs=argparse.REMAINDER,
        metavar="FLAG",
        help="For Snakemake, such as -n, --profile slurm or --config seeds=1,2. "
        "Default: --cores all.",
    )


def _add_study(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY)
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
    add("--text", help=texts, **FORMS["text"])
    add("--population", metavar="FILE", help="Mix the heads of a `mix` model for this population.")
    for name in ("where", "amount"):
        add(f"--{name}", help=Weighting.model_fields[name].description, **FORMS[name])
    add("--recode", type=Path, metavar="FILE", help="Merges its levels into those of the heads.")
    add(
        "--precision",
        choices=get_args(Precision),
        help="Of a neural model: mixed is bf16 where the hardware has it. Default: its recipe's.",
    )
