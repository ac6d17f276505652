"""Parse the command line and call the command. Imports nothing heavy until one is named."""

import argparse
import os
import re
import sys
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

from pairflow.base.errors import MISTAKE, InputError
from pairflow.base.version import version

COMMANDS = {
    "audit": "Show who annotated, how they differ, and whether and how to adjust.",
    "score": "Score any models against a population, and say which is ahead.",
    "rank": "Rank systems for a population, from ratings or side-by-side votes.",
    "prevalence": "Estimate a corpus's rate, from a judge's scores and a labelled sample.",
    "adjust": "Write a training set: weighted to a population, or with plain soft or hard labels.",
    "recalibrate": "Shift a model's predictions, so that their mean is a population's rate.",
    "estimate": "Estimate how a population would label each item, with an interval.",
    "init": "Write study.yaml, a study of your own annotations.",
    "run": "Run a study: train, score, and write the report.",
    "doctor": "Check that this cluster can run a study, before it starts.",
    "status": "Show how far a study is, what it will cost, and why anything runs again.",
    "clean": "List the results that no current setting uses, and delete them if asked.",
    "predict": "Score new texts with a model that a study kept.",
}
# Each of these has a module of its own, so that it starts without importing pandas.
OF_A_STUDY = {"doctor", "status", "clean"}
TAKE_A_MINUS = {
    "--positive",
    "--negative",
    "--order",
    "--missing-value",
    "--scale",
    "--trim",
    "--tie",
}


class _Once(argparse.Action):
    """Refuse a second value for a flag. argparse would silently drop the first."""

    is_given = False

    def __call__(
        self, _: argparse.ArgumentParser, found: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        if self.is_given and value != (first := getattr(found, self.dest)):
            raise InputError(f"{flag} takes one value, and got {first} and {value}. Keep one.")
        self.is_given = True
        setattr(found, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(f"pairflow {version()}")
        parser.exit()


def parsers(with_flags: Collection[str]) -> dict[str, argparse.ArgumentParser]:
    """A parser per command. The top-level parser has the key ""."""
    description = (
        "Align models with the population they serve, not the crowd that labelled their data."
    )
    found = {"": argparse.ArgumentParser("pairflow", description=description, allow_abbrev=False)}
    found[""].add_argument(
        "--version",
        action=_Version,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the version and exit",
    )
    commands = found[""].add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text in COMMANDS.items():
        found[name] = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        found[name].register("action", None, _Once)
        if name in with_flags:
            from pairflow.cli import flags

            getattr(flags, name)(found[name])
    return found


def _with_minuses(arguments: Sequence[str]) -> list[str]:
    """argparse takes `-1,-2` for a flag, unless it is written `--positive=-1,-2`."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in TAKE_A_MINUS and re.match("-(?!-[a-z]|h$)", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _call(arguments: Sequence[str]) -> None:
    options = vars(parsers(arguments[:1])[""].parse_args(_with_minuses(arguments)))
    if (command := options.pop("command")) == "run":
        from pairflow.cli.launcher import run

        run(**options)
    module = command if command in OF_A_STUDY else "commands"
    getattr(import_module(f"pairflow.cli.{module}"), command)(**options)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _call(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"{MISTAKE}{error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"{MISTAKE}The input does not fit in memory. Give fewer rows.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`; Python would meet it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0
