"""Tables and pages for people, in which users' text stays text."""

import base64
import re
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pairflow.prose import shown
from pairflow.sheets import as_csv

TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **content: Any) -> str:
    return _templates(autoescape=True).get_template(f"{template}.html.jinja").render(content)


def render_card(**content: Any) -> str:
    return _templates(finalize=_for_markdown).get_template("card.md.jinja").render(content) + "\n"


def _templates(**escaping: Any) -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, **escaping)
    templates.filters |= {"shown": shown, "download": _download, "records": _records}
    return templates


def _for_markdown(value: object) -> str:
    return re.sub(r"[\\`*<>\[\]|]|(?<!\w)_", r"\\\g<0>", " ".join(str(value).split()))


def _download(table: pd.DataFrame) -> str:
    return f"data:text/csv;base64,{base64.b64encode(as_csv(table)).decode()}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))
