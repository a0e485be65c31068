"""Component tree of the Changes page."""

from typing import Any

from dash import dcc, html

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.network import build_network_view
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_field,
    build_options,
    build_upload_button,
)
from lagscope.dashboard.pages.changes.state import (
    CHANGE_DETECTION_JOB,
    COMPARISON_KINDS,
    CONTROLS,
    EDGE_STRENGTH_JOB,
    EXPORT_MENUS,
    MODE_FIELDS,
    PARAMETERS,
    PERIOD_FIELDS,
    ChangesState,
)
from lagscope.dashboard.query_fields import serialize_query
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source

MIN_LISTED_MODE_COUNT = 8


def build_layout(page_request: PageRequest) -> html.Div:
    state = ChangesState(page_request.query)
    return html.Div(
        [html.H1("Changes", className="visually-hidden"), _build_settings_panel(state), *_build_result_panels(state)],
        className="columns changes",
    )


def _build_settings_panel(state: ChangesState) -> html.Section:
    from lagscope.similarity.results import format_mode_name

    recording = state.recording
    bounds = {name: state[name] or "" for name in PERIOD_FIELDS}
    unit = "" if recording.starts else " (s)" if recording.interval else " (row)"

    def build_text_field(name: str, label: str, value: str) -> html.Label:
        return build_field(label, dcc.Input(value, id=f"changes-{name}", type="text", debounce=True), "inline")

    def build_dropdown(name: str, label: str, titles: dict[Any, str], value: Any, **options: Any) -> html.Label:
        options |= {"id": f"changes-{name}", "clearable": False, "searchable": False}
        return build_field(label, dcc.Dropdown(build_options(titles), value, **options))

    presets = {"|".join(values): title for title, values in state.period_presets.items()}
    period_controls: list[Any] = [
        build_dropdown("preset", "Usual choices", presets, "|".join(bounds.values()), placeholder="Your own periods")
    ]
    for label, names in ("Before", PERIOD_FIELDS[:2]), ("After", PERIOD_FIELDS[2:]):
        period_controls += [
            html.H2(label + unit),
            *(build_text_field(name, name.split("_")[1].title(), bounds[name]) for name in names),
        ]
    mode_count = max(MIN_LISTED_MODE_COUNT, state["mode_count"] or 0, *(state[name] + 1 for name in MODE_FIELDS))
    titles = {mode: format_mode_name(mode) for mode in range(mode_count)}
    mode_count_input = dcc.Input(
        state["mode_count"], id="changes-mode_count", type="number", debounce=0.25, placeholder="auto"
    )
    mode_controls: list[Any] = [
        html.P("Windows that are alike make a mode, as on the Similarity page. A is the commonest.", className="hint"),
        _build_inherited_settings_note(state),
        build_text_field("mode_window", "Window", state["mode_window"]),
        build_field("Modes", mode_count_input, "inline"),
        *(build_dropdown(name, name.split("_")[0].title(), titles, state[name]) for name in MODE_FIELDS),
    ]
    other = state["other"] if state["other"] and sources.is_source_available(state["other"]) else None
    upload_titles = ({other: Source.from_name(other).title} if other else {}) | sources.list_uploaded_sources()
    file_controls: list[Any] = [
        html.Div([html.H2("Before"), html.P(state.source.title)]),
        build_dropdown("other", "After", upload_titles, other, placeholder="Choose an upload"),
        build_upload_button("changes-upload", "Upload the later file", multiple=True),
    ]
    kind = state["kind"]
    segments = dcc.RadioItems(
        build_options(COMPARISON_KINDS), kind, id="changes-kind", className="segments", inline=True
    )
    exogenous = dcc.Dropdown(
        build_options(dict(enumerate(recording.names))),
        state["exogenous"],
        id="changes-exogenous",
        multi=True,
        placeholder="Outside causes, like weather",
    )
    body = [
        html.Div(segments, role="group", **build_attributes(aria_label="What to compare")),
        *(
            html.Div(rows, id=f"changes-{name}", className="stack", hidden=name != kind)
            for name, rows in zip(COMPARISON_KINDS, (period_controls, mode_controls, file_controls), strict=True)
        ),
        html.Div(
            [
                build_field("Exogenous channels", exogenous),
                *CONTROLS.build_controls(PARAMETERS, state.get_values(PARAMETERS)),
            ],
            className="stack separated",
        ),
    ]
    example = html.A("Example: a turbine with an overhaul", href=routing.build_url("/changes", data="turbine-overhaul"))
    footer = [html.Div(id="changes-waiting"), html.Button("Compare", id="changes-run", className="primary"), example]
    return html.Section(
        [html.Div(body, className="body stack"), html.Div(footer, className="foot stack")],
        className="panel",
        **build_attributes(aria_label="Settings"),
    )


def _build_inherited_settings_note(state: ChangesState) -> html.P | None:
    settings = serialize_query(state.inherited_mode_settings)
    descriptions = [f"{name.replace('_', ' ')} {text.replace(',', ', ')}" for name, text in settings.items()]
    return html.P(f"From Similarity: {'; '.join(descriptions)}.", className="hint") if settings else None


def _build_result_panels(state: ChangesState) -> list[html.Section]:
    header = [
        html.H2("No result yet", id="changes-summary", className="grow", role="status"),
        EXPORT_MENUS.build_menus(),
    ]
    network = [build_network_view("The network. The list beside it says what changed.", id="changes-network")]
    footer = [html.Div(id="changes-legend", className="legend"), html.Div(id="changes-notes")]
    window = dcc.Input(state["window"], id="changes-window", type="text", debounce=True, placeholder="auto")
    strength_section = [
        html.Div(
            [
                html.H2("Strength over time", id="changes-edge", className="grow"),
                build_field("Window", window, "inline"),
            ],
            className="row",
        ),
        html.Div(
            [html.Div(id="changes-strength", className="layer"), EDGE_STRENGTH_JOB.build_panel()],
            className="layer-stack",
        ),
    ]
    result_panel = [
        html.Div(header, className="head row"),
        html.P(id="changes-reliability", className="reliability"),
        html.Div(
            [
                html.Div([*network, html.Div(footer, className="row")], className="layer"),
                CHANGE_DETECTION_JOB.build_panel(),
            ],
            className="layer-stack",
        ),
        html.Div(strength_section, id="changes-over-time", className="foot stack"),
    ]
    placeholder = build_empty_state("Changes", "Each edge's finding appears here.")
    edge_list = [
        html.Div(placeholder, id="changes-list", className="body stack", tabIndex=0),
        dcc.Store("changes-picked", data=state["pair"] or None),
    ]
    return [
        html.Section(result_panel, className="panel", **build_attributes(aria_label="Result")),
        html.Section(edge_list, className="panel", **build_attributes(aria_label="Edges")),
    ]
