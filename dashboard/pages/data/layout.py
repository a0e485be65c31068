"""Component tree of the Data page."""

import re
from typing import Any

from dash import dcc, html

from lagscope.dashboard.components.export_menus import build_menu
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_notice,
    build_store_attributes,
    build_tabs,
)
from lagscope.dashboard.pages.data.channels import build_channels_panel
from lagscope.dashboard.pages.data.state import (
    OPTION_CONTROLS,
    OVERVIEW_JOB,
    SUBSET_PARAMETERS,
    DataState,
    get_overview,
)
from lagscope.dashboard.pages.data.trends import build_trends_view
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import uploads
from lagscope.errors import InputError
from lagscope.formatting import format_duration
from lagscope.preprocessing.options import parse_name_list
from lagscope.readers.options import FORMAT_PARAMETERS
from lagscope.simulators.registry import SIMULATORS


def build_layout(page_request: PageRequest) -> html.Div:
    """Build the page. If reading fails, it opens on the read options with a prompt for the ambiguous one."""
    state = DataState(page_request.query)
    source = state.source
    read_error = None
    try:
        get_overview(source)
    except InputError as error:
        read_error = error
    titles = {"trends": "Trends"} | ({"read": "How it was read"} if source.files else {})
    tab = "read" if source.files and (read_error or state["tab"] == "read") else "trends"
    views = [
        html.Div(
            build_empty_state("Not read yet", str(read_error)) if read_error else build_trends_view(state),
            id="data-trends-layer",
        ),
        html.Div(_build_read_options_view(source, read_error) if source.files else None, id="data-read-layer"),
        OVERVIEW_JOB.build_panel(),
    ]
    return html.Div(
        [
            html.H1("Data", className="visually-hidden"),
            dcc.Store("data-shown", data=None if read_error else source.name),
            dcc.Store("data-dropped", data=parse_name_list(source.options.get("drop"))),
            _build_selection_panel(source, is_readable=not read_error),
            html.Section(
                [
                    html.Div([build_tabs("data-tab", titles, tab), _build_removal_menu(source)], className="head row"),
                    html.Div(views, className="layer-stack"),
                ],
                className="panel",
                **build_attributes(aria_label="Trends and reading"),
            ),
            build_channels_panel(is_readable=not read_error),
        ],
        className="columns data",
        **build_attributes(data_edits_source=""),
    )


def _build_removal_menu(source: Source) -> html.Div | None:
    if not source.files:
        return None
    form = [
        html.P("This deletes the uploaded copy. Saved analyses keep their own data."),
        html.Button("Remove for good", id="data-remove"),
    ]
    return html.Div(build_menu("Remove upload", html.Div(form, className="stack")), className="export-menus")


def _build_selection_panel(source: Source, is_readable: bool) -> html.Section:
    placeholders = {"start": "the start", "end": "the end", "exclude": "Power < 50", "calculate": "Rise = Out - In"}
    if is_readable:
        full_recording = source.load_full_recording()
        placeholders["interval"] = format_duration(full_recording.interval) if full_recording.interval else "every row"
        placeholders["exclude"] = f"such as {min(full_recording.names, key=len)} < 0"
    body: list[Any] = [
        html.H2("What to use"),
        _build_part_notice(source) if source.part_label else None,
        *OPTION_CONTROLS.build_controls(SUBSET_PARAMETERS, source.options, placeholders),
    ]
    if source.system:
        simulator = SIMULATORS[source.system]
        description = [html.H2("Simulation"), html.P(simulator.summary, className="hint")]
        body += [*description, *OPTION_CONTROLS.build_controls(simulator.parameters, source.options)]
    influence_link = html.A(
        "Find what drives what", href="/", className="button primary", **build_attributes(data_page="")
    )
    return html.Section(
        [
            html.Div(body, id="data-choices", className="body stack"),
            html.Div([html.Div(id="data-summary"), influence_link], className="foot stack", hidden=not is_readable),
        ],
        className="panel",
        **build_attributes(aria_label="What to use"),
    )


def _build_part_notice(source: Source) -> html.Div:
    button = html.Button("Use all times", id="data-clear-part", className="small")
    return build_notice([html.P(f"Only the times of {source.part_label}."), html.Div(button, className="answers")])


def _build_read_options_view(source: Source, read_error: InputError | None) -> list[Any]:
    detected = {} if read_error else source.load_full_recording().guesses
    inapplicable = {"sheet"} if "separator" in detected else {"encoding", "separator"} if detected else set()
    relevant = [parameter for parameter in FORMAT_PARAMETERS if parameter.name not in inapplicable]
    controls = OPTION_CONTROLS.build_controls(
        relevant, source.options, {name: f"auto: {value}" for name, value in detected.items()}
    )
    raw = html.Div(
        id="data-raw", className="grow scroll", tabIndex=0, role="region", **build_attributes(aria_label="First lines")
    )
    return [
        _build_error_prompt(read_error) if read_error else None,
        html.Div(controls, id="data-guesses"),
        html.H3(f"First lines of {uploads.get_upload_path(source.files[0]).name}"),
        raw,
        dcc.Store("data-answer"),
    ]


def _build_error_prompt(read_error: InputError) -> html.Div:
    ambiguous_parameter = next(
        (parameter for parameter in FORMAT_PARAMETERS if parameter.name == read_error.option), None
    )
    mentioned_choices = (
        [choice for choice in ambiguous_parameter.choices if re.search(rf"\b{choice}\b", str(read_error))]
        if ambiguous_parameter
        else []
    )
    answers = [
        html.Button(
            choice.capitalize(), className="small", **build_store_attributes("data-answer", {read_error.option: choice})
        )
        for choice in mentioned_choices
    ]
    return build_notice([html.P(str(read_error)), html.Div(answers, className="row answers")], "warning")
