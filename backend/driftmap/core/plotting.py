"""A figure in a notebook: the dashboard's own template and colours, in the light theme."""

import json
import re
from functools import cache
from html import escape
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import plotly.graph_objects as go

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds frontend/ and node_modules/ inside the package, and a checkout at its top.
ASSETS = PACKAGE if (PACKAGE / "frontend").is_dir() else PACKAGE.parents[1]
HEAD_PIXELS, LINE_PIXELS, NOTE_COLUMNS = 72, 16, 110


@cache
def theme() -> dict[str, Any]:
    """Plotly's template, the colour scales, and the attributes that may hold users' text."""
    return json.loads((ASSETS / "frontend" / "plotly-theme.json").read_text(encoding="utf-8"))


def to_plotly(figure: dict[str, Any]) -> "go.Figure":
    """A figure's JSON as Plotly's object, under its caption and its note."""
    import plotly.graph_objects as go

    layout, meta = figure["layout"], figure["layout"]["meta"]
    note = wrap(meta["note"], NOTE_COLUMNS)
    head = HEAD_PIXELS + LINE_PIXELS * len(note)
    caption = layout["title"]["text"] + (" (synthetic data)" if meta["synthetic"] else "")
    layout = layout | {
        "template": theme()["template"],
        "title": {"text": caption, "subtitle": {"text": "\n".join(note), "font": {"size": 12}}},
        "paper_bgcolor": "var(--surface)",
        "height": layout["height"] + head,
        "margin": layout.get("margin", {}) | {"t": head},
    }
    return go.Figure(_prepared({"data": figure["data"], "layout": layout}))


@cache
def _light_colours() -> dict[str, str]:
    sheet = (ASSETS / "frontend" / "css" / "tokens.css").read_text(encoding="utf-8")
    found = re.findall(r"(--[\w-]+): (?:light-dark\()?(#\w+|rgb\(.*?\))", sheet)
    as_rgba = r"rgb\((\d+) (\d+) (\d+) / (.*)\)", r"rgba(\1,\2,\3,\4)"
    return {f"var({name})": re.sub(*as_rgba, colour) for name, colour in found}


def _prepared(value: Any, key: str = "") -> Any:
    """A copy whose text Plotly cannot read as markup or a placeholder, and whose colours are resolved."""
    if isinstance(value, str) and key in theme()["textKeys"]:
        return escape(value, quote=False).replace("%{", "&#37;{").replace("\n", "<br>")
    if isinstance(value, str):
        return _light_colours().get(value, value)
    if isinstance(value, list | tuple):
        return [_prepared(item, key) for item in value]
    if isinstance(value, dict) and key != "meta":
        return {name: _prepared(item, name) for name, item in value.items()}
    return value
