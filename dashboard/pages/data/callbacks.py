"""Callbacks for the options, the summary and the raw preview."""

from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, html, set_props
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing
from lagscope.dashboard.pages.data.state import (
    DISPLAYED_SOURCE_INPUT,
    OPTION_CONTROLS,
    OVERVIEW_JOB,
    SUBSET_PARAMETERS,
    get_overview,
    set_option_controls,
    update_options,
)
from lagscope.dashboard.sources import DEFAULT_SOURCE, Source, delete_uploaded_files
from lagscope.dashboard.storage import cache, uploads
from lagscope.errors import InputError
from lagscope.parameters import Parameter, Settings
from lagscope.preprocessing.options import format_name_list
from lagscope.readers.options import FORMAT_PARAMETERS
from lagscope.simulators.registry import SIMULATORS

MAX_RAW_CELL_COUNT = 30
MAX_RAW_CELL_LENGTH = 600


def _get_recording_identity(source_name: str) -> tuple[str, Settings]:
    source = Source.from_name(source_name)
    return source.title, {
        option: value for option, value in source.options.items() if option not in source.selection_options
    }


@callback(
    OVERVIEW_JOB.done_input,
    routing.SOURCE_STATE,
    State("data-shown", "data"),
    State("data-tab", "value"),
    prevent_initial_call=True,
)
def display_source(source_name: str, previous_name: str, displayed_name: str | None, tab: str) -> None:
    """Update the page in place if only the subset changed, which keeps zoom and focus. Otherwise navigate."""
    if source_name == previous_name:
        return
    if displayed_name and _get_recording_identity(source_name) == _get_recording_identity(previous_name):
        routing.update_query(data=source_name)
        set_props("source", {"data": source_name})
        set_props("data-shown", {"data": source_name})
    else:
        routing.navigate("/data", data=source_name, **({"tab": tab} if displayed_name and tab == "read" else {}))


@callback(OVERVIEW_JOB.failure_input, State("data-shown", "data"), prevent_initial_call=True)
def show_next_read_error(failure: dict[str, Any] | None, displayed_name: str | None) -> None:
    """Navigate to the failed request, since resolving one ambiguous option can reveal another."""
    if failure and failure["request"] and not displayed_name:
        routing.navigate("/data", data=failure["request"])


clientside_callback(
    "tab => ['trends', 'read'].map(name => name === tab ? 'layer' : 'layer inactive')",
    Output("data-trends-layer", "className"),
    Output("data-read-layer", "className"),
    Input("data-tab", "value"),
)
routing.bind_to_query(Input("data-tab", "value"), "tab", "trends")


@callback(Output("data-summary", "children"), DISPLAYED_SOURCE_INPUT)
def update_summary(source_name: str | None) -> list[html.P]:
    if not source_name:
        raise PreventUpdate
    source_overview = get_overview(Source.from_name(source_name))
    size, separator, interval_text = source_overview.summary.partition(", every ")
    period_lines = [
        f"{prefix} {timestamp}" for prefix, timestamp in zip(("from", "to"), source_overview.period or (), strict=False)
    ]
    used_count = source_overview.used_sample_count
    unused_count = source_overview.sample_count - used_count
    return [
        html.P(size),
        *([html.P(f"{used_count:,} used, {unused_count:,} left out")] if unused_count else []),
        *(html.P(line, className="hint") for line in [f"every {interval_text}"] * bool(separator) + period_lines),
    ]


@callback(Input("data-remove", "n_clicks"), routing.SOURCE_STATE, prevent_initial_call=True)
def remove_upload(_clicks: int, source_name: str) -> None:
    delete_uploaded_files(Source.from_name(source_name))
    routing.navigate("/data", data=DEFAULT_SOURCE)


@callback(Input("data-clear-part", "n_clicks"), routing.SOURCE_STATE, prevent_initial_call=True)
def clear_part(_clicks: int, source_name: str) -> None:
    routing.reload_with_query(data=replace(Source.from_name(source_name), part={}).name)


@callback(OPTION_CONTROLS.values_input, Input("data-dropped", "data"), routing.SOURCE_STATE, prevent_initial_call=True)
def apply_options(_values: Any, dropped_names: list[str], source_name: str) -> None:
    """Submit the whole form on each edit, so that an edit cannot overwrite one whose job is still running."""
    source = Source.from_name(source_name)
    parameters: tuple[Parameter, ...] = (
        *SUBSET_PARAMETERS,
        *(SIMULATORS[source.system].parameters if source.system else FORMAT_PARAMETERS),
    )
    try:
        values = OPTION_CONTROLS.read_values(parameters) | {"drop": format_name_list(sorted(dropped_names))}
    except InputError as error:
        return OVERVIEW_JOB.show_error(error)
    default_names = {parameter.name for parameter in parameters if values.get(parameter.name) == parameter.default}
    return update_options(
        source_name, **{option: None if option in default_names else value for option, value in values.items()}
    )


@callback(Input("data-answer", "data"), prevent_initial_call=True)
def apply_answer(values: dict[str, str]) -> None:
    set_option_controls(**values)


@callback(
    Output("data-raw", "children"), Input("data-tab", "value"), State("data-raw", "children"), routing.SOURCE_STATE
)
def update_raw_preview(tab: str, current_preview: Any, source_name: str) -> Any:
    from lagscope.readers.files import read_preview_rows

    if tab != "read" or current_preview:
        raise PreventUpdate
    source = Source.from_name(source_name)
    path = uploads.get_upload_path(source.files[0])
    options = {key: source.options.get(key) for key in ("encoding", "sheet")}
    try:
        lines = cache.get_or_compute(
            cache.compute_key("raw", source.files[0], options), lambda: read_preview_rows(path, options)
        )
    except InputError:
        return html.P("It cannot be shown as text.", className="hint")
    rows = [
        html.Tr(
            [
                html.Th(number, scope="row"),
                *(html.Td(cell[:MAX_RAW_CELL_LENGTH]) for cell in cells[:MAX_RAW_CELL_COUNT]),
            ]
        )
        for number, cells in enumerate(lines, 1)
    ]
    return html.Table(html.Tbody(rows), className="raw")
