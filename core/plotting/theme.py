"""The shared Plotly template and label formatting. The palette is safe for common color vision deficiencies."""

from html import escape
from typing import Any

import plotly.graph_objects as go

ACCENT = "#0b6aa8"
INK = "#1c2530"
MUTED = "#5b6876"
GRID = "#e7ebef"
EDGE = "#b6c1cc"
BAND = "rgba(91, 104, 118, 0.22)"
WARNING = "#c4500a"
HIDDEN_DRIVER = "#7b5ea7"
PALETTE = (ACCENT, "#e69f00", "#009e73", "#cc79a7", WARNING, "#56b4e9", MUTED, HIDDEN_DRIVER)
SEQUENTIAL = ((0.0, "#f3f7fa"), (0.35, "#9cc5e3"), (0.7, ACCENT), (1.0, "#06304d"))
FONT = 'Inter, system-ui, -apple-system, "Segoe UI", sans-serif'

CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtons": [["toImage", "resetScale2d"]],
    "toImageButtonOptions": {"format": "svg", "filename": "lagscope"},
}
"""The Plotly configuration. Its toolbar omits the button that uploads the chart."""

_AXIS = {
    "gridcolor": GRID,
    "linecolor": GRID,
    "zeroline": False,
    "ticks": "",
    "ticklabelstandoff": 3,
    "automargin": True,
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 6},
    "tickfont": {"size": 11, "color": MUTED},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "colorway": PALETTE,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 11}},
        "hoverlabel": {"bgcolor": "white", "font": {"family": FONT, "color": INK}},
    }
}


def create_figure(traces: list[dict[str, Any]], **layout: Any) -> go.Figure:
    """Create a figure from fully nested dictionaries. Plotly's validation is skipped: it dominates the run time."""
    return go.Figure({"data": traces, "layout": {"template": _TEMPLATE, **layout}}, _validate=False)


def create_axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def escape_text(text: str) -> str:
    """Escape the HTML, template and MathJax syntax that Plotly interprets in labels."""
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def format_with_unit(name: str, unit: str) -> str:
    return escape_text(f"{name} ({unit})" if unit else name)


def truncate_middle(name: str, max_length: int) -> str:
    """Replace the middle of a long name with an ellipsis, since tags often differ only in their suffix."""
    if len(name) <= max_length:
        return name
    return f"{name[: max_length // 2]}…{name[-((max_length - 1) // 2) :]}"


def format_label(name: str, max_length: int) -> str:
    """Truncate `name` to `max_length` characters and escape it."""
    return escape_text(truncate_middle(name, max_length))
