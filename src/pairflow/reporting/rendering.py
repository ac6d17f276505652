"""Render pages and model cards from templates, with users' text escaped."""

import base64
import re
from operator import methodcaller
from typing import Any

import pandas as pd
from jinja2 import DictLoader, Environment, StrictUndefined
from markupsafe import Markup, escape

from pairflow.base import code_hashes
from pairflow.base.prose import shown
from pairflow.outputs.spreadsheets import as_csv


def render(template: str, **content: Any) -> str:
    return _templates(autoescape=True).get_template(f"{template}.html.jinja").render(content)


def render_card(**content: Any) -> str:
    templates = _templates(finalize=_for_markdown, trim_blocks=True)
    return templates.get_template("card.md.jinja").render(content) + "\n"


def _templates(**options: Any) -> Environment:
    loader = DictLoader(code_hashes.templates())
    templates = Environment(loader=loader, undefined=StrictUndefined, **options)
    templates.filters |= {"shown": _shown, "as_csv": as_csv, "base64": _base64}
    templates.filters["prose"] = _as_prose
    templates.filters["records"] = methodcaller("to_dict", "records")
    return templates


def _for_markdown(value: object) -> str:
    return re.sub(r"[\\`*<>\[\]|]|(?<!\w)_", r"\\\g<0>", " ".join(str(value).split()))


def _shown(value: Any, form: str = ".3f") -> str:
    """The format "points", which may have a sign before it, is for percentage points."""
    if form.endswith("points") and pd.notna(value):
        return shown(100 * value, form.replace("points", ".1f"))
    return shown(value, form)


def _as_prose(text: str) -> Markup:
    """Escape the text, show what is in backticks as code, and keep ± with its number."""
    return Markup(
        re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)).replace("± ", "±&nbsp;"))
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
