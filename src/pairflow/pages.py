"""Tables and pages for people, in which users' text stays text."""

import base64
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pairflow.prose import shown
from pairflow.sheets import as_csv

TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **content: Any) -> str:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"shown": shown, "download": _download, "records": _records}
    return templates.get_template(f"{template}.html.jinja").render(content)


def _download(table: pd.DataFrame) -> str:
    return f"data:text/csv;base64,{base64.b64encode(as_csv(table)).decode()}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))
