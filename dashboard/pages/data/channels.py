"""The channel table and the preprocessing notes."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_store_attributes,
    build_table,
)
from lagscope.dashboard.pages.data.state import DISPLAYED_SOURCE_INPUT, get_overview
from lagscope.dashboard.pages.data.trends import MAX_TREND_COUNT, PLOTTED_INPUT
from lagscope.dashboard.sources import Source
from lagscope.preprocessing.options import parse_name_list

if TYPE_CHECKING:
    from lagscope.preprocessing.overview import ChannelSummary
    from lagscope.recording import Recording

PAGE_SIZE = 40
MAX_SPARKLINE_SAMPLES = 20_000


def build_channels_panel(is_readable: bool) -> html.Section:
    if not is_readable:
        return html.Section(
            build_empty_state("No channels yet"), className="panel", **build_attributes(aria_label="Channels")
        )
    search = dcc.Input(id="data-search", type="search", debounce=0.2, placeholder="Name, unit or reason")
    pager = [
        html.Span(id="data-count", className="hint grow", role="status"),
        html.Button("Use only these", id="data-only", className="small"),
        html.Button("Use all", id="data-all", className="small"),
        html.Button("‹", id="data-previous", className="small", **build_attributes(aria_label="Previous channels")),
        html.Button("›", id="data-next", className="small", **build_attributes(aria_label="Next channels")),
    ]
    return html.Section(
        [
            html.Label([html.H2("Channels"), html.Div(search, className="grow")], className="head row"),
            html.Div(id="data-channels", className="grow scroll"),
            html.Div(pager, className="foot row"),
            html.Div(
                id="data-notes",
                className="foot scroll",
                tabIndex=0,
                role="region",
                **build_attributes(aria_label="Notes"),
            ),
            *(dcc.Store(f"data-{store}") for store in ("page", "plot", "toggle")),
        ],
        className="panel",
        **build_attributes(aria_label="Channels"),
    )


def _search_channels(summaries: list[ChannelSummary], search: str | None) -> list[int]:
    terms = (search or "").casefold().split()
    texts = (f"{summary.name} {summary.unit} {summary.drop_reason}".casefold() for summary in summaries)
    return [index for index, text in enumerate(texts) if all(term in text for term in terms)]


@callback(
    Output("data-channels", "children"),
    Output("data-page", "data"),
    Output("data-count", "children"),
    Output("data-previous", "disabled"),
    Output("data-next", "disabled"),
    Output("data-only", "hidden"),
    Output("data-all", "hidden"),
    DISPLAYED_SOURCE_INPUT,
    PLOTTED_INPUT,
    Input("data-search", "value"),
    Input("data-previous", "n_clicks"),
    Input("data-next", "n_clicks"),
    State("data-page", "data"),
)
def update_channel_table(
    source_name: str, plotted: list[int], search: str | None, _previous_clicks: int, _next_clicks: int, page: int | None
) -> tuple[Any, ...]:
    source = Source.from_name(source_name)
    full_recording = source.load_full_recording()
    summaries = get_overview(source).channels
    dropped = parse_name_list(source.options.get("drop"))
    matches = _search_channels(summaries, search)
    page_step = {"data-previous": -1, "data-next": 1}.get(ctx.triggered_id, 0)
    page = (
        0
        if ctx.triggered_id == "data-search"
        else max(min((page or 0) + page_step, (len(matches) - 1) // PAGE_SIZE), 0)
    )
    start = page * PAGE_SIZE
    end = min((page + 1) * PAGE_SIZE, len(matches))
    rows = [
        _build_channel_row(
            full_recording, index, summaries[index], summaries[index].name not in dropped, index in plotted
        )
        for index in matches[start:end]
    ]
    return (
        build_table(["Use", "Channel", "Missing", "Trend"], rows, [2])
        if rows
        else build_empty_state("No channel matches"),
        page,
        f"{start + 1:,}–{end:,} of {len(matches):,}" if rows else "",
        not page,
        end == len(matches),
        not (search and rows),
        not dropped,
    )


def _build_channel_row(
    full_recording: Recording, index: int, summary: ChannelSummary, is_used: bool, is_plotted: bool
) -> html.Tr:
    import numpy as np

    from lagscope.plotting.time_series import render_sparkline

    checkbox_props = build_attributes(
        aria_label=f"Use {summary.name}", aria_checked=str(is_used).lower()
    ) | build_store_attributes("data-toggle", [summary.name, not is_used])
    plot_props = build_attributes(aria_label=f"Draw {summary.name}", aria_pressed=str(is_plotted).lower())
    stride = full_recording.sample_count // MAX_SPARKLINE_SAMPLES + 1
    sparkline_uri = "data:image/svg+xml," + quote(
        render_sparkline(np.concatenate([run[::stride, index] for run in full_recording.runs]))
    )
    reason = (
        html.Div(f"Set aside: {summary.drop_reason}", className="reason") if summary.drop_reason and is_used else None
    )
    cells: list[Any] = [
        html.Button(role="checkbox", className="checkbox", **checkbox_props),
        [_build_channel_name(summary.name), " ", html.Span(summary.unit, className="hint"), reason],
        f"{max(summary.missing_fraction, 0.001):.1%}" if summary.missing_fraction else "–",
        html.Button(
            html.Img(src=sparkline_uri, alt=""), className="sparkline", title="Draw or hide its trend", **plot_props
        ),
    ]
    row_props: dict[str, Any] = build_store_attributes("data-plot", [index, not is_plotted]) | {"tabIndex": -1}
    return html.Tr([html.Td(cell) for cell in cells], className="excluded" if summary.drop_reason else "", **row_props)


def _build_channel_name(name: str) -> html.Span:
    """Return `name` with a line-break opportunity after each separator of a tag."""
    return html.Span([item for part in re.split(r"(?<=[_.:/])", name) for item in (part, html.Wbr())], className="name")


@callback(Output("data-notes", "children"), DISPLAYED_SOURCE_INPUT)
def update_notes(source_name: str) -> list[Any]:
    notes = get_overview(Source.from_name(source_name)).notes
    content = (
        html.Ul(list(map(html.Li, notes))) if notes else html.P("Nothing was changed or left out.", className="hint")
    )
    return [html.H3("Notes"), content]


@callback(
    Output("data-plotted", "data"), Input("data-plot", "data"), State("data-plotted", "data"), prevent_initial_call=True
)
def toggle_trend(toggle: tuple[int, bool], plotted: list[int]) -> list[int]:
    """Add or remove a trend. Beyond MAX_TREND_COUNT, the oldest one is removed."""
    channel, is_plotted = toggle
    plotted = [*(index for index in plotted if index != channel), *[channel] * is_plotted][-MAX_TREND_COUNT:]
    if not plotted:
        raise PreventUpdate
    return plotted


routing.bind_to_query(PLOTTED_INPUT, "trends")


# This runs in the browser, since Dash discards a server callback's response if its input changes again first.
clientside_callback(
    "([name, isUsed], dropped) => [...dropped.filter(other => other !== name), ...(isUsed ? [] : [name])]",
    Output("data-dropped", "data"),
    Input("data-toggle", "data"),
    State("data-dropped", "data"),
    prevent_initial_call=True,
)


@callback(
    Output("data-dropped", "data", allow_duplicate=True),
    Input("data-only", "n_clicks"),
    Input("data-all", "n_clicks"),
    State("data-search", "value"),
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def replace_dropped_channels(_only: int, _all: int, search: str | None, source_name: str) -> list[str]:
    summaries = get_overview(Source.from_name(source_name)).channels
    matches = set(_search_channels(summaries, search if ctx.triggered_id == "data-only" else None))
    return [summary.name for index, summary in enumerate(summaries) if index not in matches]
