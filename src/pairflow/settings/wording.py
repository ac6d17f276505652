"""Reword a message for a reader who has no flags: a caller in Python, or the author of a study.

The library's messages name the command line's flags, as in `--labels soft`. In Python that is
`labels="soft"`, and in a study file `labels: soft`. To be found, a value must follow its flag as
one of the flag's choices, in quotes, as a number, or as KEY=VALUE. Any other word is taken for a
value only after "give", "add" or "as in", as in "give --label vote".
"""

import ast
import json
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from pairflow.settings.arguments import FUNCTIONS, choices_of, flag_of, meanings
from pairflow.settings.options import Adjustment, Grouping, Weighting
from pairflow.settings.source import Source
from pairflow.settings.validation import Strict

# Given a setting's name and its value, or None if the message gives no value.
Spelling = Callable[[str, Any], str | None]

NAMES = {flag_of(name): name for function in FUNCTIONS for name in meanings(function)}
SECTIONS: dict[str, type[Strict]] = {
    "source": Source,
    "population": Weighting,
    "groups": Grouping,
    "": Adjustment,
}
OTHER_KEYS = {"label": "tasks", "method": "adjust", "population": "population", "labels": "labels"}
SWITCHES = {name for name, field in Source.model_fields.items() if field.annotation is bool}

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
USERS_VALUE = rf"""(?<![\w'"`)])(?:{QUOTED})(?!\w)"""
FLAG = rf"(?<![\w/.-])(?P<flag>{'|'.join(NAMES)})(?![\w-])"
# A word as a shell would split it off, less the comma or full stop of the sentence around it.
WORD = re.compile(rf""" ((?:{QUOTED}|[^\s'"])+?)(?=[,;:)]?(?:\s|$)|\.(?:$|\s(?![a-z]|--where)))""")
INTRODUCES_A_VALUE = re.compile(r"\b(give|add|as in) $", re.IGNORECASE)
NEVER_A_VALUE = {"a", "and", "as", "for", "if", "in", "or", "the", "to", "too", "with"}


def for_python(message: str, given: Iterable[object] = ()) -> str:
    """`given` are the user's paths and names, which stay as they are even outside quotes."""
    message = re.sub(
        rf"{USERS_VALUE}|`pairflow ({'|'.join(FUNCTIONS)})( [^`]+)?`",
        lambda found: (
            f"`pairflow.{found[1]}`{f' with{found[2]}' if found[2] else ''}"
            if found[1]
            else found[0]
        ),
        message,
    )
    return _reworded(message, _as_argument, given)


def for_study(message: str, given: Iterable[object] = ()) -> str:
    """A flag that has no key in a study file, such as Snakemake's `--config`, stays a flag."""
    return _reworded(message, _as_key, given)


def _as_argument(name: str, value: Any) -> str:
    if value is None:
        return f"`{name}=`"
    return f"`{name}={value if value is True else json.dumps(value, ensure_ascii=False)}`"


def _as_key(name: str, value: Any) -> str | None:
    sections = [section for section, kind in SECTIONS.items() if name in kind.model_fields]
    if not sections and name not in OTHER_KEYS:
        return None
    # A dataset's keys have no fixed section, since each dataset has a name of its own.
    section = "" if name in OTHER_KEYS or "" in sections else sections[0]
    key = OTHER_KEYS.get(name, name)
    if value is None:
        return f"`{section}.{key}`" if section else f"`{key}`"
    text = value if value in choices_of(name) else json.dumps(value, ensure_ascii=False)
    return f"`{key}: {text}`" + (f" under `{section}`" if section else "")


def _reworded(message: str, spell: Spelling, given: Iterable[object]) -> str:
    own = [re.escape(text) for text in map(str, given) if " --" in text]
    pattern = re.compile("|".join([*own, USERS_VALUE, r"`(?P<code>[^`]*)`", FLAG]))
    parts, place = [], 0
    while found := pattern.search(message, place):
        end, new = found.end(), None
        if found["flag"]:
            new, end = _mention(message, found, spell)
        elif found["code"] and re.match(FLAG, found["code"]):
            new = _reworded(f"give {found['code']}", spell, ()).removeprefix("give ")
            new = None if new == found["code"] else new
        parts += [message[place : found.start()], new or message[found.start() : end]]
        place = end
    return "".join(parts) + message[place:]


def _mention(message: str, found: re.Match[str], spell: Spelling) -> tuple[str | None, int]:
    """The new words for a flag and its values, and where those end in the message."""
    flag, end = found["flag"], found.end()
    if (name := NAMES[flag]) in SWITCHES:
        return spell(name, True), end
    is_introduced = bool(INTRODUCES_A_VALUE.search(message, 0, found.start()))
    words, start = [], end
    while (word := WORD.match(message, start)) and _is_value(name, word[1], is_introduced):
        words.append(word[1])
        end = word.end()
        if not message.startswith(f" {flag} ", end):  # a repeated flag becomes one argument
            break
        start = end + 1 + len(flag)
    new = spell(name, _value(name, words))
    rival = re.compile(r" or (\w+)").match(message, end)  # as in "--duplicates keep or first"
    if words and rival and rival[1] in choices_of(name):
        return f"{new} or {spell(name, rival[1])}", rival.end()
    return new, end


def _is_value(name: str, word: str, is_introduced: bool) -> bool:
    if choices := choices_of(name):
        return word in choices
    if name in ("where", "scale"):
        return "=" in word
    if re.match(r"""['"]|-?\d|[^=]+=""", word) or word == "none":
        return True
    return is_introduced and word not in NEVER_A_VALUE and not word.startswith("--")


def _value(name: str, words: list[str]) -> Any:
    texts = [_unquoted(word, is_for_a_shell=name == "where") for word in words]
    if texts and name in ("where", "amount", "scale") and all("=" in text for text in texts):
        pairs = dict(text.split("=", 1) for text in texts)
        if name == "scale":
            return {model: list(map(_number, ends.split(","))) for model, ends in pairs.items()}
        return pairs
    values = [_number(text) if text in words else text for text in texts]  # unless it was quoted
    return values if len(values) > 1 else next(iter(values), None)


def _unquoted(word: str, is_for_a_shell: bool) -> str:
    """Messages quote the value of --where for a shell, and other values as Python does."""
    with suppress(ValueError, SyntaxError):
        if is_for_a_shell:
            return "".join(shlex.split(word))
        if word[0] in "'\"":
            return str(ast.literal_eval(word))
    return word


def _number(text: str) -> int | float | str:
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text):
        return text
    return float(text) if "." in text else int(text)
