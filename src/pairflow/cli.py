"""The command line. It imports nothing heavy until a command is named."""

import argparse
import sys
from collections.abc import Collection, Sequence

from pairflow.errors import MISTAKE, InputError

COMMANDS = {
    "audit": "Show who annotated, how they differ, and whether weighting is worth it.",
    "adjust": "Write a training set that is aligned with a population.",
    "init": "Write study.yaml, a study of your own annotations.",
    "run": "Run a study: train, score, and write the report.",
    "predict": "Score new texts with a model that a study kept.",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"pairflow {version('pairflow')}")
        parser.exit()


def parsers(with_flags: Collection[str]) -> dict[str, argparse.ArgumentParser]:
    """By command, and under "" that of `pairflow` itself."""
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
        if name in with_flags:
            from pairflow import flags

            getattr(flags, name)(found[name])
    return found


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = vars(parsers(arguments[:1])[""].parse_args(arguments))
    if (command := options.pop("command")) == "run":
        from pairflow.launcher import run

        run(**options)
    from pairflow import commands

    try:
        getattr(commands, command)(**options)
    except InputError as error:
        print(f"{MISTAKE}{error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
