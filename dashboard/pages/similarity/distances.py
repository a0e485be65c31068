"""The distance heatmap, the adjacency heatmap and the network, which share one selection."""

from typing import Any

import numpy as np
from dash import Input, Output, Patch, State, callback, clientside_callback, ctx, dcc, html, no_update, set_props
from dash.exceptions import PreventUpdate

from lagscope.arrays import Ints
from lagscope.dashboard.components.network import (
    STYLES,
    build_fit_layout,
    build_image_export_buttons,
    build_network_view,
)
from lagscope.dashboard.components.widgets import build_graph
from lagscope.dashboard.pages.similarity.state import (
    COLOR_INPUT,
    COMPARISON_JOB,
    KEEP_PERCENT_INPUT,
    ORDER_INPUT,
    PICKED_INPUT,
    VIEW_INPUT,
    Request,
    get_selected_series,
    get_similarity,
)
from lagscope.dashboard.storage import cache, workspace
from lagscope.plotting.theme import FONT, INK, MUTED, PALETTE, escape_text, truncate_middle

CANVAS_SIZE = np.array([420, 480])
MAX_LABELED_NODES = 20
MAX_SPARSE_EDGE_COUNT = 150
IMAGE_EXPORT_BUTTONS = build_image_export_buttons("similarity-network")
STYLESHEET = [
    {"selector": selector, "style": style}
    for selector, style in {
        "node": {
            "background-color": "data(color)", "width": "data(size)", "height": "data(size)", "label": "data(label)",
            "border-color": "white", "border-width": 0.6, "font-size": 13, "color": INK, "text-margin-y": -5,
            "font-family": FONT.replace('"', ""),
        },
        "edge": {"curve-style": "haystack", "width": 0.6, "line-color": MUTED, "line-opacity": 0.22, "events": "no"},
        "node.selected": {
            **STYLES[".selected"], "underlay-shape": "ellipse", "border-color": INK, "border-width": 2, "z-index": 1
        },
        "edge.sparse": {"width": 1.5, "line-opacity": 0.6},
        "edge.selected": {"line-color": PALETTE[1], "line-opacity": 0.9, "width": 1.5, "z-index": 1},
    }.items()
]  # fmt: skip


def build_distances_view() -> html.Div:
    toolbar = [
        html.Div(id="similarity-legend", className="legend"),
        html.Button("Tidy", id="similarity-tidy", className="small", title="Run the springs for the edges now kept"),
        *IMAGE_EXPORT_BUTTONS,
    ]
    network_component = build_network_view(
        "The network. The Modes view lists its groups.", id="similarity-network", stylesheet=STYLESHEET
    )
    heatmaps = [
        html.H2("Distances and network", className="visually-hidden"),
        html.H3("Distances: dark is near"),
        html.Div(build_graph(id="similarity-heatmap"), className="grow"),
        html.H3("Edges", id="similarity-threshold"),
        html.Div(build_graph(id="similarity-adjacency"), className="grow"),
    ]
    network = [html.H3("Network", id="similarity-network-title"), network_component, html.Div(toolbar, className="row")]
    children = [
        html.Div(heatmaps, className="stack"),
        html.Div(network, className="stack"),
        dcc.Store("similarity-layout-percent"),
    ]
    return html.Div(children, id="similarity-distances-view", className="layer")


def get_row_order(request: Request, order_by: str) -> Ints:
    from lagscope.plotting.graph_layout import compute_row_order

    cache_key = cache.compute_key("order", workspace.get_current_workspace().name, request, order_by)
    return cache.get_or_compute(cache_key, lambda: compute_row_order(get_similarity(request), order_by))


@callback(
    Output("similarity-heatmap", "figure"),
    Output("similarity-adjacency", "figure"),
    Output("similarity-threshold", "children"),
    COMPARISON_JOB.done_input,
    VIEW_INPUT,
    ORDER_INPUT,
    KEEP_PERCENT_INPUT,
    PICKED_INPUT,
    prevent_initial_call=True,
)
def update_heatmaps(
    request: Request, view: str, order_by: str, keep_percent: int, picked: list[int] | None
) -> tuple[Any, ...]:
    """Update only the figures that changed, since heatmap cells dominate the response size."""
    from lagscope.plotting.distances import build_crosshair, plot_adjacency_heatmap, plot_distance_heatmap

    similarity = get_similarity(request)
    changed = set(ctx.triggered_prop_ids.values())
    if view != "distances":
        raise PreventUpdate
    row_order = get_row_order(request, order_by)
    shapes = build_crosshair(row_order, get_selected_series(similarity, picked))
    if changed == {"similarity-picked"}:
        patch = Patch()
        patch["layout"]["shapes"] = shapes
        return patch, patch, no_update
    network = similarity.keeping(keep_percent / 100)
    return (
        no_update
        if changed == {"similarity-keep"}
        else plot_distance_heatmap(similarity, row_order).update_layout(shapes=shapes),
        plot_adjacency_heatmap(network, row_order).update_layout(shapes=shapes),
        f"Edges: distance ≤ {network.threshold:.3g}" if keep_percent else "No edges",
    )


@callback(
    Output("similarity-network", "elements"),
    Output("similarity-network", "layout"),
    Output("similarity-legend", "children"),
    Output("similarity-network-title", "children"),
    Output("similarity-layout-percent", "data"),
    COMPARISON_JOB.done_input,
    VIEW_INPUT,
    COLOR_INPUT,
    KEEP_PERCENT_INPUT,
    PICKED_INPUT,
    Input("similarity-tidy", "n_clicks"),
    State("similarity-layout-percent", "data"),
    prevent_initial_call=True,
)
def update_network(
    request: Request,
    view: str,
    color_by: str,
    keep_percent: int,
    picked: list[int] | None,
    _tidy: int,
    layout_percent: int | None,
) -> tuple[Any, ...]:
    """Redraw the edges. Node positions come from the spring layout at `layout_percent`, which only Tidy updates."""
    from lagscope.plotting.colors import assign_series_colors
    from lagscope.plotting.distances import MAX_EDGE_COUNT
    from lagscope.plotting.graph_layout import compute_spring_layout, select_visible_edges

    similarity = get_similarity(request)
    if view != "distances":
        raise PreventUpdate
    layout_percent = keep_percent if layout_percent is None or ctx.triggered_id == "similarity-tidy" else layout_percent
    cache_key = cache.compute_key("positions", workspace.get_current_workspace().name, request, layout_percent)
    positions = (
        cache.get_or_compute(cache_key, lambda: compute_spring_layout(similarity.keeping(layout_percent / 100)))
        * CANVAS_SIZE
    )
    network = similarity.keeping(keep_percent / 100)
    node_coloring = assign_series_colors(similarity, color_by)
    selected = get_selected_series(similarity, picked)
    edges = select_visible_edges(network, MAX_EDGE_COUNT)
    node_size = float(np.clip(130 / np.sqrt(len(positions)), 4, 18))
    nodes = [
        {
            "data": {
                "id": str(index),
                "label": truncate_middle(name, 18) * (len(positions) <= MAX_LABELED_NODES),
                "color": color,
                "size": node_size,
            },
            "position": {"x": x, "y": y},
            "classes": "selected" * (index in selected),
        }
        for index, (name, color, (x, y)) in enumerate(
            zip(similarity.names, node_coloring.colors, positions.tolist(), strict=True)
        )
    ]
    density_class = "sparse" * (len(edges) <= MAX_SPARSE_EDGE_COUNT)
    links = [
        {
            "data": {"id": f"{i}-{j}", "source": str(i), "target": str(j)},
            "classes": "selected" if i in selected or j in selected else density_class,
        }
        for i, j in edges.tolist()
    ]
    truncation_note = f": each node's shortest edges, {len(edges):,} in all" if len(edges) < network.edge_count else ""
    return (
        nodes + links,
        build_fit_layout(cache_key),
        build_color_legend(node_coloring.legend),
        f"Network{truncation_note}",
        layout_percent,
    )


def build_color_legend(colors: dict[str, str]) -> list[html.Span]:
    return [html.Span([build_swatch(color), truncate_middle(label, 20)]) for label, color in colors.items()]


def build_swatch(color: str) -> html.Span:
    return html.Span(className="swatch", style={"background": color})


@callback(
    Input("similarity-heatmap", "clickData"),
    Input("similarity-adjacency", "clickData"),
    COMPARISON_JOB.last_request_state,
    prevent_initial_call=True,
)
def select_heatmap_cell(_heatmap: Any, _adjacency: Any, request: Request) -> None:
    if click := ctx.triggered[0]["value"]:
        labels = [escape_text(name) for name in get_similarity(request).names]
        set_props("similarity-picked", {"data": [labels.index(click["points"][0][axis]) for axis in "yx"]})


clientside_callback(
    """node => { if (node) dash_clientside.set_props("similarity-picked", {data: [+node.id]}) }""",
    Input("similarity-network", "tapNodeData"),
)
