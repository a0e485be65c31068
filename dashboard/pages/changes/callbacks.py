"""Callbacks of the Changes page."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from dash import Input, Output, callback, clientside_callback, ctx, html

from lagscope.dashboard import routing
from lagscope.dashboard.components.network import build_elements, build_fit_layout, build_legend
from lagscope.dashboard.components.widgets import (
    build_graph,
    build_notes_popover,
    build_notice,
    build_selectable_item,
    build_stale_notice,
    build_upload_input,
)
from lagscope.dashboard.pages.changes.state import (
    CHANGE_DETECTION_JOB,
    COMPARISON_KINDS,
    CONTROLS,
    EDGE_STRENGTH_JOB,
    FORM_FIELDS,
    PARAMETERS,
    PERIOD_FIELDS,
    ChangesState,
    Request,
    get_changes,
)
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.formatting import format_p_value
from lagscope.influence.registry import DEFAULT_METHOD, estimate_runtime
from lagscope.plotting.graph_elements import build_change_arrows
from lagscope.plotting.graph_layout import compute_network_layout
from lagscope.similarity.registry import MODES

if TYPE_CHECKING:
    from lagscope.change_detection.results import Change, Changes

MAX_ROW_COUNT = 300
CANVAS_SIZE = np.array([660, 270])
PICKED_INPUT = Input("changes-picked", "data")
"""[source, target] channel indices of the last selection, or None."""


clientside_callback(
    f"kind => {list(COMPARISON_KINDS)}.map(name => name !== kind)",
    *(Output(f"changes-{name}", "hidden") for name in COMPARISON_KINDS),
    Input("changes-kind", "value"),
)
clientside_callback(
    """(preset, ...bounds) => dash_clientside.callback_context.triggered_id === "changes-preset" && preset
        ? [preset, ...preset.split("|")] : [bounds.join("|"), ...bounds]""",
    *(Output(f"changes-{name}", "value") for name in ("preset", *PERIOD_FIELDS)),
    *(Input(f"changes-{name}", "value") for name in ("preset", *PERIOD_FIELDS)),
    prevent_initial_call=True,
)


@callback(build_upload_input("changes-upload"), routing.SOURCE_STATE, prevent_initial_call=True)
def attach_later_file(tokens: list[str], source_name: str) -> None:
    """Use the upload as the later recording, with the first recording's read options."""
    routing.reload_with_query(
        other=Source(files=tokens, options=Source.from_name(source_name).origin.reusable_options).name, kind="files"
    )


@callback(
    Output("changes-waiting", "children"),
    Input("changes-run", "n_clicks"),
    CONTROLS.values_input,
    *(Input(f"changes-{name}", "value") for name in FORM_FIELDS),
    routing.QUERY_STATE,
    CHANGE_DETECTION_JOB.last_request_state,
)
def submit_change_detection(_clicks: int, _controls: Any, *values: Any) -> Any:
    *form_values, query, last_request = values
    form = {name: None if value == "" else value for name, value in zip(FORM_FIELDS, form_values, strict=True)}
    try:
        MODES.validate(form["mode_count"])
        state = ChangesState(query).patch_values(**form, **CONTROLS.read_values(PARAMETERS))
    except InputError as error:
        CHANGE_DETECTION_JOB.show_error(error)
        return build_stale_notice(last_request)
    if state["kind"] == "files" and not state["other"]:
        return build_notice("Choose or upload the later file.")
    request = state.request
    estimated_seconds = 2 * estimate_runtime(state.recording, DEFAULT_METHOD, request["settings"])
    return CHANGE_DETECTION_JOB.submit_or_defer(
        request, estimated_seconds, ctx.triggered_id == "changes-run", last_request
    )


routing.bind_to_query(PICKED_INPUT, "pair")
routing.bind_to_query(Input("changes-window", "value"), "window")
CHANGE_DETECTION_JOB.register_stale_notice("changes-waiting")


@callback(CONTROLS.placeholders_output, CHANGE_DETECTION_JOB.done_input)
def show_automatic_values(request: Request | None) -> list[str]:
    result = get_changes(request)
    return CONTROLS.format_placeholders(PARAMETERS, {"max_lag": max(result.before.max_lag, result.after.max_lag)})


def _get_channel_indices(result: Changes, change: Change) -> list[int]:
    return [result.before.get_channel_index(change.source), result.before.get_channel_index(change.target)]


def _get_selected_index(result: Changes, picked: list[int] | None) -> int:
    """Return the index of `picked` in `result.pairs`, or 0 (the most significant change) if it is absent."""
    return next(
        (index for index, change in enumerate(result.pairs) if _get_channel_indices(result, change) == picked), 0
    )


@callback(
    Output("changes-summary", "children"),
    Output("changes-reliability", "children"),
    Output("changes-network", "elements"),
    Output("changes-network", "layout"),
    Output("changes-legend", "children"),
    Output("changes-notes", "children"),
    Output("changes-list", "children"),
    CHANGE_DETECTION_JOB.done_input,
    PICKED_INPUT,
    prevent_initial_call=True,
)
def update_result(request: Request | None, picked: list[int] | None) -> tuple[Any, ...]:
    result = get_changes(request)
    arrows = build_change_arrows(result)[:MAX_ROW_COUNT]
    selected_index = _get_selected_index(result, picked)
    rows = []
    for index, change in enumerate(result.pairs[:MAX_ROW_COUNT]):
        cells = [
            (html.Span if change.kind == "same" else html.Strong)(change.label),
            html.Span(format_p_value(change.p_value, with_symbol=True), className="after hint"),
            html.P(result.describe_change(change), className="hint" if change.kind == "same" else ""),
        ]
        rows.append(
            build_selectable_item(
                cells, "changes-picked", _get_channel_indices(result, change), index == selected_index
            )
        )
    highlighted_arrows = [
        replace(arrow, kind=arrow.kind + " selected" * (index == selected_index)) for index, arrow in enumerate(arrows)
    ]
    periods = [
        html.P([html.Strong(f"{label}: "), *map(html.Span, re.split("(?<=, )", text))], className="period")
        for label, text in zip(("Before", "After"), result.periods, strict=True)
    ]
    return (
        result.summary,
        result.preamble,
        build_elements(
            result.before.names,
            compute_network_layout(result.before, result.after, canvas=CANVAS_SIZE),
            highlighted_arrows,
            result.before.set_aside,
        ),
        build_fit_layout(request),
        build_legend(arrows),
        build_notes_popover(result.notes),
        [html.Div(periods, className="hint"), *_build_shift_list(result), html.Ul(rows, className="links")],
    )


def _build_shift_list(result: Changes) -> list[Any]:
    descriptions = defaultdict[str, list[str]](list)
    for shift in result.shifts[:MAX_ROW_COUNT]:
        descriptions[shift.channel].append(shift.description)
    items = [
        html.Li([html.Strong(channel), " ", html.Span("; ".join(texts), className="hint")])
        for channel, texts in descriptions.items()
    ]
    return (
        [html.H2("Levels and variation"), html.Ul(items, className="shifts", tabIndex=0), html.H2("Edges")]
        if items
        else []
    )


clientside_callback(
    """edge => { if (edge) dash_clientside.set_props("changes-picked", {data: [+edge.source, +edge.target]}) }""",
    Input("changes-network", "tapEdgeData"),
)


@callback(CHANGE_DETECTION_JOB.done_input, PICKED_INPUT, Input("changes-window", "value"), prevent_initial_call=True)
def submit_edge_strength(request: Request | None, picked: list[int] | None, window: str | None) -> None:
    result = get_changes(request)
    if result.pairs:
        EDGE_STRENGTH_JOB.submit(
            {"request": request, "edge": _get_selected_index(result, picked), "window": window or None}
        )
    else:
        EDGE_STRENGTH_JOB.show_error(InputError("There is no edge to follow."))


@callback(
    Output("changes-strength", "children"),
    Output("changes-edge", "children"),
    EDGE_STRENGTH_JOB.done_input,
    EDGE_STRENGTH_JOB.failure_input,
    prevent_initial_call=True,
)
def update_edge_strength(strength_request: dict[str, Any] | None, failure: Any) -> tuple[Any, str]:
    from lagscope.plotting.edge_evidence import plot_rolling_strength

    if failure or not strength_request:
        return None, "Strength over time"
    result = EDGE_STRENGTH_JOB.get_result(strength_request)
    periods = strength_request["request"].get("periods", ())
    period_bounds = {
        period_name: tuple(bounds)
        for period_name, bounds in zip(("Before", "After"), periods, strict=False)
        if all(bounds)
    }
    changes = get_changes(strength_request["request"])
    label = changes.pairs[strength_request["edge"]].label
    figure = plot_rolling_strength(result, period_bounds or changes.period_bounds)
    return build_graph(figure), f"{label} over time"
