"""The sandbox's network editor. Its state is the "sandbox" simulator's options, stored in the URL query."""

from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing
from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.components.widgets import build_attributes, build_options
from lagscope.dashboard.pages.learn.panels import build_diagram_panel, register_pair_selection
from lagscope.dashboard.pages.learn.sandbox.results import SANDBOX_JOB, SIMULATOR
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.parameters import validate_settings
from lagscope.plotting.graph_elements import Arrow, format_lag_label
from lagscope.simulators.links import (
    CHANNEL_LETTERS,
    LINK_PARAMETERS,
    SHAPES,
    Link,
    count_channels,
    format_links,
    parse_channel_letters,
    parse_links,
)

NUMERIC_PARAMETERS = [parameter for parameter in SIMULATOR.parameters if parameter.kind is not str]
CONTROLS = ControlGroup("sandbox")
DELAY, STRENGTH, _ = LINK_PARAMETERS
DEFAULT_LINK_PROPERTIES = (2, 1.0, SHAPES[0])
SELECTED_PAIR = register_pair_selection("editor-diagram")
ENDPOINT_IDS = ("link-source", "link-target")
PROPERTY_IDS = ("link-delay", "link-strength", "link-shape")


def build_editor_panels(request: PageRequest) -> list[html.Section]:
    """If the current data source is a sandbox network, its options are the defaults."""
    defaults = request.source.options if request.source.system == SIMULATOR.name else {}
    values = request.parse_settings(SIMULATOR.parameters, **defaults)
    links = parse_links(values["links"])
    values["channels"] = count_channels(links, values["channels"])
    pair = links[0][:2] if links else (0, 1)
    channel_options = _build_channel_options(values["channels"])
    hidden_indices = sorted(parse_channel_letters(values["hidden"]))
    property_fields = [
        _build_field(html.Span(id="delay-caption"), _build_slider("link-delay", DELAY.low, DELAY.high, 1)),
        _build_field(
            html.Span(id="strength-caption"), _build_slider("link-strength", STRENGTH.low, STRENGTH.high, 0.1)
        ),
        _build_field("Shape", dcc.RadioItems(list(SHAPES), id="link-shape", className="chips shapes")),
    ]
    form = [
        dcc.Store("links", data=format_links(links)),
        html.H2("Link"),
        _build_field("From", dcc.RadioItems(channel_options, pair[0], id=ENDPOINT_IDS[0], className="chips")),
        _build_field("To", dcc.RadioItems(channel_options, pair[1], id=ENDPOINT_IDS[1], className="chips")),
        html.Div(property_fields, id="link-properties", className="stack"),
        html.Button("Add link", id="link-toggle", className="small"),
        html.H2("Recording"),
        _build_field("Hide", dcc.Checklist(channel_options, hidden_indices, id="hide", className="chips")),
        # This page is their lesson, so a help link would only reload it without the drawing.
        *CONTROLS.build_controls([replace(parameter, lesson="") for parameter in NUMERIC_PARAMETERS], values),
    ]
    diagram = _build_diagram(links, values["channels"], values["hidden"], pair)
    preview = [
        dcc.Store("editor-diagram-pair"),
        html.Div(diagram, id="editor-diagram-row", className="view-row"),
        html.Div(id="sandbox-trends", className="view-row"),
    ]
    return [
        html.Section(
            html.Div(form, className="body stack"), className="panel editor", **build_attributes(aria_label="Editor")
        ),
        html.Section(preview, className="panel editor-preview", **build_attributes(aria_label="Your network")),
    ]


def _build_diagram(links: list[Link], channel_count: int, hidden: str, selected_pair: tuple[int, int]) -> html.Figure:
    arrows = []
    for link in links:
        labels = [format_lag_label(link.delay), "negative" * (link.strength < 0), link.shape.removeprefix(SHAPES[0])]
        kind = "drawn selected" if link[:2] == selected_pair else "drawn"
        arrows.append(Arrow(*link[:2], kind, "\n".join(filter(None, labels)), 1 + 1.5 * abs(link.strength)))
    hint = "Click a cause and then its effect to link them. Click an arrow to change it."
    names = CHANNEL_LETTERS[:channel_count]
    return build_diagram_panel("Your network", names, arrows, hidden.upper(), hint, id="editor-diagram")


def _build_channel_options(channel_count: int) -> list[Any]:
    return build_options(dict(enumerate(CHANNEL_LETTERS[:channel_count])))


def _build_slider(component_id: str, low: float, high: float, step: float) -> dcc.Slider:
    return dcc.Slider(low, high, step, None, id=component_id, allow_direct_input=False)


def _build_field(label: Any, control: Any) -> html.Div:
    return html.Div([html.Span(label), control], className="editor-field", role="group")


clientside_callback(
    """edge => { if (edge) dash_clientside.set_props("editor-diagram-pair", {data: [+edge.source, +edge.target]}) }""",
    Input("editor-diagram", "tapEdgeData"),
)
clientside_callback(
    "(delay, strength) => [`Delay ${delay}`, `Strength ${strength}`]",
    Output("delay-caption", "children"),
    Output("strength-caption", "children"),
    Input("link-delay", "drag_value"),
    Input("link-strength", "drag_value"),
)


@callback(
    Output("links", "data"),
    Output("link-properties", "style"),
    Output("link-toggle", "children"),
    Output("link-toggle", "disabled"),
    *(Output(component_id, "value") for component_id in (*ENDPOINT_IDS, *PROPERTY_IDS)),
    State("links", "data"),
    SELECTED_PAIR,
    Input("link-toggle", "n_clicks"),
    *(Input(component_id, "value") for component_id in (*ENDPOINT_IDS, *PROPERTY_IDS)),
)
def update_links(
    links_text: str, clicked_pair: list[int], _click_count: int, source: int, target: int, *properties: Any
) -> tuple[Any, ...]:
    links = {link[:2]: link[2:] for link in parse_links(links_text)}
    trigger_id = ctx.triggered_id
    is_diagram_click = trigger_id == SELECTED_PAIR.component_id and clicked_pair
    pair = (clicked_pair[0], clicked_pair[1]) if is_diagram_click else (source, target)
    if trigger_id == "link-toggle" and pair in links:
        del links[pair]
    elif trigger_id == "link-toggle" or is_diagram_click:
        links.setdefault(pair, DEFAULT_LINK_PROPERTIES)
    elif trigger_id in PROPERTY_IDS:
        links[pair] = properties
    return (
        format_links(Link._make(endpoints + link_properties) for endpoints, link_properties in links.items()),
        {"visibility": "visible" if pair in links else "hidden"},
        "Remove link" if pair in links else "Add link",
        pair[0] == pair[1],
        *pair,
        *links.get(pair, DEFAULT_LINK_PROPERTIES),
    )


@callback(
    Output("editor-diagram-row", "children"),
    *(Output(component_id, "options") for component_id in (*ENDPOINT_IDS, "hide")),
    Input("links", "data"),
    Input("hide", "value"),
    *(Input(component_id, "value") for component_id in ENDPOINT_IDS),
    CONTROLS.values_input,
    routing.SOURCE_STATE,
)
def submit_simulation(
    links_text: str, hidden_indices: list[int], source: int, target: int, _settings: Any, data_source_name: str
) -> tuple[Any, ...]:
    """Links with an endpoint at or above the channel count are not simulated, but stay in the store."""
    try:
        values = CONTROLS.read_values(NUMERIC_PARAMETERS)
    except InputError as error:
        SANDBOX_JOB.show_error(error)
        raise PreventUpdate from None
    channel_count = values["channels"]
    links = [link for link in parse_links(links_text) if count_channels([link], channel_count) == channel_count]
    values["links"] = format_links(links)
    values["hidden"] = "".join(CHANNEL_LETTERS[index] for index in sorted(hidden_indices) if index < channel_count)
    changed = routing.drop_default_values(values, validate_settings(SIMULATOR.parameters, {}, SIMULATOR.name))
    # Clear a sandbox `data` key, or its options would override values that were reset to their defaults.
    routing.update_query(**changed | ({"data": ""} if data_source_name.startswith(SIMULATOR.name) else {}))
    options = {name: value for name, value in changed.items() if value != ""}
    SANDBOX_JOB.submit(Source(SIMULATOR.name, options=options).name)
    diagram = _build_diagram(links, channel_count, values["hidden"], (source, target))
    return diagram, *[_build_channel_options(channel_count)] * 3
