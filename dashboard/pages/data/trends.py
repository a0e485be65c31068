"""Linked trend plots, resampled on each zoom, and period selection."""

from typing import Any

from dash import Input, Output, State, callback, ctx, dcc, html
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import build_graph
from lagscope.dashboard.pages.data.state import DISPLAYED_SOURCE_INPUT, DataState, get_overview, set_option_controls
from lagscope.dashboard.sources import Source

DEFAULT_TREND_COUNT = 6
MAX_TREND_COUNT = 8
PLOTTED_INPUT = Input("data-plotted", "data")
"""Indices of the plotted channels."""


def build_trends_view(state: DataState) -> list[Any]:
    summaries = get_overview(state.source).channels
    usable_first = sorted(range(len(summaries)), key=lambda index: bool(summaries[index].drop_reason))
    trend_count = len(summaries) if len(summaries) <= MAX_TREND_COUNT else DEFAULT_TREND_COUNT
    requested = [index for index in state["trends"] if index < len(summaries)]
    plotted = requested[:MAX_TREND_COUNT] or sorted(usable_first[:trend_count])
    toolbar = [
        html.Span(id="data-range-label", className="hint grow"),
        html.Button("Use this period", id="data-use", className="small primary", disabled=True),
        html.Button("Exclude it", id="data-exclude", className="small", disabled=True),
        html.Button("Show all", id="data-unzoom", className="small", disabled=True),
    ]
    figure = build_graph(
        id="data-trends", config={"doubleClick": "autosize", "modeBarButtons": [["toImage"]], "showTips": False}
    )
    return [
        html.Div(toolbar, className="row"),
        html.Div(figure, className="canvas"),
        dcc.Store("data-plotted", data=plotted),
        dcc.Store("data-zoom"),
    ]


@callback(
    Output("data-zoom", "data"),
    Input("data-trends", "relayoutData"),
    Input("data-unzoom", "n_clicks"),
    prevent_initial_call=True,
)
def update_zoom(relayout: dict[str, Any] | None, _clicks: int) -> list[str] | None:
    relayout = relayout or {}
    if ctx.triggered_id == "data-unzoom" or relayout.get("xaxis.autorange"):
        return None
    bounds = [relayout.get(f"xaxis.range[{index}]") for index in (0, 1)]
    if None in bounds:
        raise PreventUpdate
    return _format_bounds(bounds)


def _format_bounds(bounds: list[Any]) -> list[str]:
    """Format axis bounds with enough digits to distinguish them. Plotly omits trailing zero time fields."""
    if not isinstance(bounds[0], str):
        return [f"{bound:.0f}" if bounds[1] - bounds[0] > 100 else f"{bound:.8g}" for bound in bounds]
    padded = [bound + "0000-00-00 00:00:00"[len(bound) :] for bound in bounds]
    return [bound[:19] for bound in padded] if padded[0][:16] != padded[1][:16] else padded


@callback(
    Output("data-trends", "figure"),
    Output("data-range-label", "children"),
    *(Output(f"data-{button}", "disabled") for button in ("use", "exclude", "unzoom")),
    DISPLAYED_SOURCE_INPUT,
    PLOTTED_INPUT,
    Input("data-zoom", "data"),
)
def update_trends(source_name: str, plotted: list[int], bounds: list[str] | None) -> tuple[Any, ...]:
    from lagscope.plotting.time_series import plot_time_series

    source = Source.from_name(source_name)
    figure = plot_time_series(
        source.load_full_recording(), plotted, get_overview(source).exclusion_masks, *(bounds or ())
    )
    text = "{} to {}".format(*bounds) if bounds else "Drag across the trends to choose a period."
    return figure, text, *[not bounds] * 3


@callback(
    Output("data-zoom", "data", allow_duplicate=True),
    Input("data-use", "n_clicks"),
    Input("data-exclude", "n_clicks"),
    State("data-zoom", "data"),
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def apply_period(_use: int, _exclude: int, bounds: list[str], source_name: str) -> None:
    if ctx.triggered_id == "data-use":
        set_option_controls(start=bounds[0], end=bounds[1])
    else:
        rules = [Source.from_name(source_name).options.get("exclude"), "time >= {} and time <= {}".format(*bounds)]
        set_option_controls(exclude=" or ".join(filter(None, rules)))
