"""Render pages and model cards from templates, with users' text escaped."""

import base64
import re
from typing import Any

import pandas as pd
from jinja2 import DictLoader, Environment, StrictUndefined

from pairflow.base import code_hashes
from pairflow.base.prose import shown
from pairflow.outputs.spreadsheets import as_csv


def render(template: str, **content: Any) -> str:
    return _templates(autoescape=True).get_template(f"{template}.html.jinja").render(content)


def render_card(**content: Any) -> str:
    return _templates(finalize=_for_markdown).get_template("card.md.jinja").render(content) + "\n"


def _templates(**escaping: Any) -> Environment:
    loader = DictLoader(code_hashes.templates())
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, **escaping)
    templates.filters |= {"shown": shown, "download": _download, "records": _records}
    templates.filters["as_text_file"] = _as_text_file
    return templates


def _for_markdown(value: object) -> str:
    return re.sub(r"[\\`*<>\[\]|]|(?<!\w)_", r"\\\g<0>", " ".join(str(value).split()))


def _download(table: pd.DataFrame) -> str:
    return f"data:text/csv;base64,{base64.b64encode(as_csv(table)).decode()}"


def _as_text_file(content: bytes) -> str:
    return f"data:text/plain;base64,{base64.b64encode(content).decode()}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))
