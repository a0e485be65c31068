"""Callbacks of the Diagnose page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import Input, Output, State, callback, clientside_callback, ctx
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.widgets import build_notes_popover, build_stale_notice, build_upload_input
from lagscope.dashboard.pages.diagnose import views
from lagscope.dashboard.pages.diagnose.state import (
    BASELINE_KINDS,
    DIAGNOSIS_JOB,
    FORM_FIELDS,
    SELECTION_FIELDS,
    DiagnoseState,
    Request,
)
from lagscope.dashboard.sources import Source
from lagscope.plotting.diagnosis import plot_timeline
from lagscope.preprocessing.selection import build_time_axes

SELECTION_INPUTS = (
    DIAGNOSIS_JOB.done_input,
    Input("diagnose-tab", "value"),
    *(Input(f"diagnose-{name}", "data") for name in SELECTION_FIELDS),
)

clientside_callback(
    f"kind => {list(BASELINE_KINDS)}.map(name => name !== kind)",
    *(Output(f"diagnose-{name}", "hidden") for name in BASELINE_KINDS),
    Input("diagnose-kind", "value"),
)
clientside_callback(
    """click => {
        const eventIndex = click?.points[0].customdata;
        return eventIndex === undefined ? dash_clientside.no_update : [eventIndex, "events"];
    }""",
    Output("diagnose-event", "data"),
    Output("diagnose-tab", "value"),
    Input("diagnose-timeline", "clickData"),
    prevent_initial_call=True,
)
clientside_callback(
    "(_, suggested) => suggested",
    Output("diagnose-exogenous", "value"),
    Input("diagnose-suggest", "n_clicks"),
    State("diagnose-suggested", "data"),
    prevent_initial_call=True,
)
clientside_callback(
    "(declared, suggested) => Boolean(declared?.length) || !suggested.length",
    Output("diagnose-suggest", "hidden"),
    Input("diagnose-exogenous", "value"),
    State("diagnose-suggested", "data"),
)
routing.bind_to_query(Input("diagnose-tab", "value"), "tab", "events")
routing.bind_to_query(Input("diagnose-channel", "value"), "channel")
for name in SELECTION_FIELDS:
    routing.bind_to_query(Input(f"diagnose-{name}", "data"), name, 0)
DIAGNOSIS_JOB.register_stale_notice("diagnose-waiting")


@callback(build_upload_input("diagnose-upload"), routing.SOURCE_STATE, prevent_initial_call=True)
def attach_baseline_file(tokens: list[str], source_name: str) -> None:
    """Use the upload as the baseline, with the data's read options."""
    options = Source.from_name(source_name).origin.reusable_options
    routing.reload_with_query(baseline=Source(files=tokens, options=options).name, kind="file")


@callback(
    *(Output(f"diagnose-{name}", "value") for name in ("kind", "start", "end")),
    Input("diagnose-timeline", "selectedData"),
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def select_healthy_period(selection: dict[str, Any] | None, source_name: str) -> tuple[str, ...]:
    """Set the period to the first and last sample inside the dragged range."""
    if not (bounds := (selection or {}).get("range", {}).get("x")):
        raise PreventUpdate
    times = np.concatenate(build_time_axes(sources.load_recording(source_name)))
    low, high = np.sort(np.array(bounds, times.dtype if times.dtype.kind == "M" else float))
    if not len(inside := times[(times >= low) & (times <= high)]):
        raise PreventUpdate
    texts = (str(time.item()) for time in (inside.min(), inside.max()))
    return "period", *(text.removesuffix(":00").removesuffix(".0") for text in texts)


@callback(
    Output("diagnose-waiting", "children"),
    Input("diagnose-run", "n_clicks"),
    Input("diagnose-tab", "value"),
    *(Input(f"diagnose-{name}", "value") for name in FORM_FIELDS),
    routing.QUERY_STATE,
    DIAGNOSIS_JOB.last_request_state,
)
def submit_diagnosis(_clicks: int, tab: str, *values: Any) -> Any:
    """Submit the form. Without a baseline, that takes the Run button or the Oscillations tab."""
    *form_values, query, last_request = values
    form = {name: None if value == "" else value for name, value in zip(FORM_FIELDS, form_values, strict=True)}
    request = DiagnoseState(query).patch_values(**form).request
    if ctx.triggered_id == "diagnose-tab" and request["baseline"]:
        raise PreventUpdate
    if request["baseline"] or tab == "oscillations" or ctx.triggered_id == "diagnose-run":
        DIAGNOSIS_JOB.submit(request)
        return None
    return build_stale_notice(last_request) if request != last_request else None


def _get_item[T](items: Sequence[T], index: int) -> T | None:
    """Return `items[index]`, or the first item if `index` belongs to an earlier result, or None."""
    return items[index] if index < len(items) else next(iter(items), None)


@callback(
    Output("diagnose-timeline", "figure"),
    *SELECTION_INPUTS,
    Input("diagnose-channel", "value"),
    routing.SOURCE_STATE,
)
def update_timeline(
    request: Request | None,
    tab: str,
    event_index: int,
    oscillation_index: int,
    unit_index: int,
    channel: int | None,
    source_name: str,
) -> Any:
    recording = sources.load_recording(source_name)
    findings = DIAGNOSIS_JOB.get_result(request) if request else None
    event = _get_item(findings.events, event_index) if findings and tab == "events" else None
    oscillation = _get_item(findings.oscillations, oscillation_index) if findings and tab == "oscillations" else None
    unit = _get_item(findings.unit_differences, unit_index) if findings and tab == "units" else None
    candidates = (
        event.causes if event else oscillation.source_channels if oscillation else [unit.channel] if unit else []
    )
    default_name = next((name for name in candidates if name in recording.names), recording.names[0])
    figure = plot_timeline(recording, default_name if channel is None else recording.names[channel], findings, event)
    return figure.update_layout(dragmode="select", selectdirection="h")


@callback(
    *(Output(f"diagnose-{name}", "children") for name in ("list", "detail", "summary", "preamble", "notes")),
    *SELECTION_INPUTS,
    Input("diagnose-departure", "data"),
)
def update_result(
    request: Request | None, tab: str, event_index: int, oscillation_index: int, unit_index: int, departure: str | None
) -> tuple[Any, ...]:
    findings = DIAGNOSIS_JOB.get_result(request) if request else None
    if tab == "events":
        event = _get_item(findings.events, event_index) if findings else None
        items = findings and views.build_event_list(findings, event)
        detail = views.build_event_detail(findings, event, departure or "")
    elif tab == "units":
        unit = _get_item(findings.unit_differences, unit_index) if findings else None
        items = findings and views.build_unit_list(findings, unit)
        detail = views.build_unit_detail(findings, unit)
    else:
        oscillation = _get_item(findings.oscillations, oscillation_index) if findings else None
        items = findings and views.build_oscillation_list(findings, oscillation)
        detail = views.build_oscillation_detail(findings, oscillation)
    if findings is None:
        return None, detail, "No result yet", "", None
    return items, detail, findings.summary, findings.preamble, build_notes_popover(findings.notes)
