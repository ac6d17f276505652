"""Read a YAML file of settings, with limits on size and depth that no real study comes near."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pairflow.base.errors import InputError
from pairflow.base.places import errors_headed

MAX_BYTES = 1_000_000  # limits both the file's size and the text that its aliases repeat
MAX_NESTING = 100


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(within_limits(path), _Loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def within_limits(path: Path) -> io.BytesIO:
    with path.open("rb") as file:
        text = io.BytesIO(file.read(MAX_BYTES + 1))
    text.name = str(path)  # for PyYAML's messages
    with errors_headed(f"Cannot read {path}"), suppress(yaml.YAMLError):  # the loader reports these
        _require_within_limits(text)
    text.seek(0)
    return text


@dataclass
class _Extent:
    """The size and depth that a value would have if its aliases were expanded."""

    characters: int = 1
    depth: int = 0


def _require_within_limits(text: io.BytesIO) -> None:
    """Check the limits on the parser's events, which needs no recursion and expands no alias."""
    if len(text.getvalue()) > MAX_BYTES:
        raise InputError(
            f"it is past the limit of {MAX_BYTES:,} bytes. Check that it is a study, and not data."
        )
    anchored: dict[str | None, _Extent] = {}
    unclosed, repeated = [_Extent()], 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            extent = anchored[event.anchor] = _Extent()
            unclosed.append(extent)
        elif isinstance(event, yaml.CollectionEndEvent):
            extent = unclosed.pop()
        elif isinstance(event, yaml.ScalarEvent):
            extent = anchored[event.anchor] = _Extent(len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent) and event.anchor in anchored:
            extent = anchored[event.anchor]
            if any(extent is outer for outer in unclosed):
                raise InputError(f"the alias *{event.anchor} is within its own anchor. Remove it.")
            repeated += extent.characters
        else:
            continue
        if repeated > MAX_BYTES:
            raise InputError(
                f"its aliases are past the limit of {MAX_BYTES:,} repeated characters. Use fewer."
            )
        if len(unclosed) + extent.depth > MAX_NESTING:
            raise InputError(
                f"it is past the limit of {MAX_NESTING} levels of nesting. Check its brackets."
            )
        if extent is not (parent := unclosed[-1]):
            parent.characters += extent.characters
            parent.depth = max(parent.depth, extent.depth + 1)


class _Loader(yaml.SafeLoader):
    """A loader that refuses a repeated key, where PyYAML would silently keep the last one."""

    # As in YAML 1.2, `on`, `yes` and `no` are strings and not booleans.
    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if "bool" not in tag or first in "tTfF"]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # as for the date 2024-13-01
            problem = f"this is no {node.tag.rpartition(':')[2]}. If it is a text, put it in quotes"
            raise yaml.MarkedYAMLError(None, None, problem, node.start_mark) from None
