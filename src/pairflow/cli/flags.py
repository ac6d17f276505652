"""The flags of each command. Most of their help texts come from `settings/arguments.py`."""

import argparse
from pathlib import Path
from typing import Any, get_args

from pairflow.settings.arguments import SHARED, choices_of, flag_of, meanings
from pairflow.settings.options import Adjustment, Grouping, Weighting
from pairflow.settings.reading import Compared, Reading
from pairflow.settings.recipes import Precision
from pairflow.settings.validation import Strict, as_list

LIST: dict[str, Any] = {"action": "extend", "type": as_list}  # repeated, or joined by commas
FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
FOLDER: dict[str, Any] = {"type": Path, "metavar": "DIR"}
OUT_FORMATS = "The file to write. Its name ends in .csv, .jsonl or .parquet."
STUDY = "A study file, or a name such as demo or pair."
# How each flag takes its value. A flag not listed here is a switch, a choice, or names a column.
FORMS: dict[str, Any] = {
    **dict.fromkeys(
        ["positive", "negative", "order", "tie", "missing_values"], LIST | {"metavar": "V,V"}
    ),
    **dict.fromkeys(["on", "by"], LIST | {"metavar": "VARIABLE"}),
    **dict.fromkeys(["annotator_columns", "item_columns"], LIST | {"metavar": "GLOB"}),
    **dict.fromkeys(["annotators", "items", "recode", "predictions"], FILE),
    **dict.fromkeys(["label", "text", "keep_column"], {"action": "append", "metavar": "COLUMN"}),
    **dict.fromkeys(["min_annotations", "recruit"], {"metavar": "N"}),
    **dict.fromkeys(["scale", "labels_per_item"], {"metavar": "K"}),
    "population": {"metavar": "FILE"},
    "pair": {"metavar": "COLUMN,COLUMN"},
    "score": LIST | {"metavar": "COLUMN"},
    "where": {"action": "append", "metavar": "COLUMN=VALUE"},
    "amount": {"action": "append", "metavar": "[VARIABLE.LEVEL=]COLUMN"},
    "margin": {"metavar": "POINTS"},
    "trim": {"metavar": "LOW,HIGH"},
    "strength": {"metavar": "POWER"},
}


class _Group:
    """One titled group of a command's flags."""

    def __init__(self, parser: argparse.ArgumentParser, command: str, title: str) -> None:
        self.group, self.texts = parser.add_argument_group(title), meanings(command)

    def add(self, name: str, shown_default: object = None, **changes: Any) -> None:
        choices = choices_of(name)
        form = {"choices": choices} if choices else FORMS.get(name, {"metavar": "COLUMN"})
        if shown_default is False:
            form = {"action": "store_true", "default": None}
        form, text = form | changes, self.texts[name]
        text += " Repeatable." if form.get("action") == "append" and name != "label" else ""
        text += f" Default: {shown_default}." if shown_default else ""
        # argparse takes the help for a format string.
        self.group.add_argument(flag_of(name), dest=name, help=text.replace("%", "%%"), **form)

    def add_settings(self, kind: type[Strict]) -> None:
        for name, field in kind.model_fields.items():
            if field.description:
                self.add(name, field.default)

    def add_out_file(self) -> None:
        self.group.add_argument("--out", required=True, help=OUT_FORMATS, **FILE)


def _add_inputs(parser: argparse.ArgumentParser, command: str, title: str) -> _Group:
    """Add the flags that these commands share. Returns a group for the command's own flags."""
    parser.add_argument("files", nargs="+", help=SHARED["annotations"], **FILE)
    reading = _Group(parser, command, "reading")
    reading.add_settings(Reading)
    for name in ("annotators", "items", "recode"):
        reading.add(name)
    weighing = _Group(parser, command, "weighing")
    weighing.add("population", required=command == "recalibrate")
    weighing.add_settings(Weighting)
    return _Group(parser, command, title)


def adjust(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "adjust", "adjusting")
    own.add("method", "replicate", default="replicate")
    own.add_settings(Adjustment)
    own.add("keep_column")
    own.add_out_file()


def audit(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "audit", "auditing")
    own.add_settings(Grouping)
    own.add("predictions")
    own.add("out", required=True, **FOLDER)


def score(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "score", "scoring")
    own.add("predictions", action="append")
    own.add("score")
    own.add("scale", action="append", metavar="MODEL=LOW,HIGH")
    own.add("threshold", action="append", metavar="[MODEL=]T")
    own.add("by")
    own.add("out", required=True, **FOLDER)


def rank(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "rank", "ranking")
    own.add_settings(Compared)
    own.add("by")
    own.add("out", required=True, **FOLDER)


def prevalence(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "prevalence", "the corpus")
    own.add("predictions", action="append", required=True)
    own.add("score")
    own.add("scale", action="append", metavar="MODEL=LOW,HIGH")
    own.add("out", required=True, **FOLDER)


def recalibrate(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "recalibrate", "recalibrating")
    own.add("predictions", required=True)
    own.add_out_file()


def estimate(parser: argparse.ArgumentParser) -> None:
    own = _add_inputs(parser, "estimate", "estimating")
    own.add("by")
    own.add_out_file()


def init(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, "init", "")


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
    same = "The same {} that you run the study with, if any."
    add("--config", metavar="KEY=VALUE", help=same.format("--config"), **several)
    add("--configfile", help=same.format("--configfile"), **FILE, **several)


def doctor(parser: argparse.ArgumentParser) -> None:
    _add_study(parser)
    profile = "The profile that will run the study, such as slurm. By default, check this machine."
    parser.add_argument("--profile", metavar="NAME", help=profile)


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
    add(
        "model",
        type=Path,
        metavar="MODEL",
        help="A kept model's folder, in results/<study>/models.",
    )
    add("file", type=Path, metavar="FILE", help="A table with a column of texts.")
    add("--out", required=True, type=Path, metavar="FILE", help=OUT_FORMATS)
    texts = (
        "The column of texts; repeat the flag if a text has several parts. By default, the columns "
        "that the model was trained on, or else a guess."
    )
    add("--text", help=texts, **FORMS["text"])
    mix = "For a model trained with `adjust: mix`: predict for this population instead of its own."
    add("--population", metavar="FILE", help=mix)
    for name in ("where", "amount"):
        add(f"--{name}", help=meanings("predict")[name], **FORMS[name])
    add("--recode", help="A table that merges the population's levels into the model's.", **FILE)
    own = "For a model with `kind: python`: its class, such as `mine.py:Jury`. This runs that code."
    add("--class", metavar="CLASS", help=own)
    add(
        "--precision",
        choices=get_args(Precision),
        help="For a neural model: `mixed` uses bf16 if the hardware has it. Default: its recipe's.",
    )
