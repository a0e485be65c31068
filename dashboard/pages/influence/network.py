"""The Network view."""

from typing import Any

import numpy as np
from dash import Input, Output, State, callback, clientside_callback, ctx, html

from lagscope.dashboard.components.network import (
    build_elements,
    build_fit_layout,
    build_image_export_buttons,
    build_legend,
    build_network_view,
    build_unlabelled_arrows,
)
from lagscope.dashboard.pages.influence.filters import FILTER_INPUTS, EdgeFilters
from lagscope.dashboard.pages.influence.gains import estimate_gains
from lagscope.dashboard.pages.influence.state import INFERENCE_JOB, Request, get_analysis
from lagscope.plotting.gain_labels import add_gain_labels
from lagscope.plotting.graph_elements import build_hidden_driver_arrows, build_network_arrows
from lagscope.plotting.network_layout import arrange_nodes

MAX_EDGE_COUNT = 1_000
IMAGE_EXPORT_BUTTONS = build_image_export_buttons("network")


def build_network_layer() -> html.Div:
    toolbar = [
        html.Div(id="network-legend", className="legend"),
        html.Button("Tidy", id="tidy", className="small", title="Arrange the nodes for this result"),
        *IMAGE_EXPORT_BUTTONS,
    ]
    network_component = build_network_view("The network. The Table view lists its edges.", id="network")
    return html.Div([network_component, html.Div(toolbar, className="row")], id="network-view", className="layer")


@callback(
    Output("network", "elements"),
    Output("network-legend", "children"),
    Output("network", "layout"),
    INFERENCE_JOB.done_input,
    Input("tidy", "n_clicks"),
    State("network", "elements"),
    *FILTER_INPUTS,
    prevent_initial_call=True,
)
def update_network(
    request: Request | None, tidy_clicks: int | None, current_elements: list[Any] | None, *filter_values: Any
) -> tuple[Any, ...]:
    """Redraw the edges. Node positions are recomputed only on Tidy or when the node count changes."""
    analysis = get_analysis(request)
    network = analysis.network
    truth = analysis.data.truth
    filters = EdgeFilters(*filter_values)
    node_names = network.names + network.hidden_driver_names
    node_positions = {
        int(item["data"]["id"]): item["position"] for item in current_elements or [] if "source" not in item["data"]
    }
    positions = np.array([[position["x"], position["y"]] for _, position in sorted(node_positions.items())])
    if len(node_positions) != len(node_names) or ctx.triggered_id == "tidy":
        positions = arrange_nodes(network)
    arrows = build_network_arrows(network, truth, filters.get_edge_mask(network))
    arrows += [arrow for arrow in build_hidden_driver_arrows(network) if filters.focus_channel in (None, arrow.target)]
    if truth:
        arrows += build_unlabelled_arrows(
            truth.adjacency & ~network.linked & filters.get_focus_mask(len(network.names)), "missed"
        )
    labelled_targets = [network.names[arrow.target] for arrow in arrows if arrow.label]
    gains = estimate_gains(request, labelled_targets) if request and labelled_targets else {}
    arrows, label_keys = add_gain_labels(network, arrows[:MAX_EDGE_COUNT], positions, gains)
    caption = (
        f"The {MAX_EDGE_COUNT:,} strongest"
        if len(arrows) == MAX_EDGE_COUNT
        else "Width shows weight"
        if arrows
        else "No edges to draw"
    )
    node_classes = dict.fromkeys(network.exogenous, "exogenous")
    node_classes |= dict.fromkeys(network.hidden_driver_names, "hidden-driver")
    exogenous_key = html.Span("Exogenous", className="legend-key exogenous", hidden=not network.exogenous)
    return (
        build_elements(node_names, positions, arrows, network.set_aside, node_classes),
        [*build_legend(arrows), exogenous_key, *map(html.Span, label_keys), html.Span(caption)],
        build_fit_layout((tidy_clicks, len(node_names))),
    )


# The node indices of hidden drivers follow those of the channels, which the options of "around" list.
clientside_callback(
    """(edge, node, channels) => {
        const isEdge = dash_clientside.callback_context.triggered[0].prop_id.endsWith("tapEdgeData");
        const driver = (isEdge ? edge.source : node.id) - channels.length;
        if (driver >= 0) dash_clientside.set_props("picked-driver", {data: driver});
        else if (isEdge) dash_clientside.set_props("picked", {data: [+edge.source, +edge.target]});
    }""",
    Input("network", "tapEdgeData"),
    Input("network", "tapNodeData"),
    State("around", "options"),
    prevent_initial_call=True,
)
clientside_callback(
    """(pair, driver, styles, channels) => [
        ...styles.filter(rule => !rule.selector.startsWith("#")),
        {
            selector: pair
                ? `#e${pair[0]}-${pair[1]}, #e${pair[1]}-${pair[0]}.undirected`
                : `#${channels.length + (driver ?? 0)}`,
            style: styles.find(rule => rule.selector === ".selected").style,
        },
    ]""",
    Output("network", "stylesheet"),
    Input("pair", "data"),
    State("picked-driver", "data"),
    State("network", "stylesheet"),
    State("around", "options"),
    prevent_initial_call=True,
)
