"""The Cytoscape view of a directed network."""

from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import dash_cytoscape
import numpy as np
from dash import Input, Output, clientside_callback, html

from lagscope.arrays import Bools, Floats
from lagscope.dashboard.components.widgets import build_attributes
from lagscope.plotting.graph_elements import ARROW_KIND_LABELS, Arrow, compute_node_width, format_node_label
from lagscope.plotting.graph_routing import LabelBox, Route, compute_node_half_sizes, position_labels, route_arrows
from lagscope.plotting.theme import ACCENT, FONT, HIDDEN_DRIVER, INK, MUTED, PALETTE, WARNING

STYLES: dict[str, dict[str, Any]] = {
    "node": {
        "label": "data(label)", "shape": "round-rectangle", "width": "data(width)", "height": 30, "font-size": 13,
        "font-family": FONT.replace('"', ""), "font-weight": 600, "text-valign": "center", "color": INK,
        "background-color": "#f3f7fa", "border-color": "#8fa3b5", "border-width": 1,
    },
    "node.excluded": {"color": MUTED, "background-color": "white", "border-style": "dashed", "font-weight": 400},
    "node.exogenous": {"background-color": "#e3f5ee", "border-color": PALETTE[2], "border-width": 2},
    "node.hidden-driver": {
        "shape": "ellipse", "height": 40, "background-color": "#f4f0fa", "border-color": HIDDEN_DRIVER,
        "border-style": "dashed", "border-width": 1.5, "font-style": "italic", "font-weight": 400,
        "underlay-shape": "ellipse",
    },
    "edge": {
        "curve-style": "straight", "width": "data(width)",
        "target-arrow-shape": "triangle", "line-color": ACCENT, "target-arrow-color": ACCENT, "arrow-scale": 1.05,
        "font-size": 11, "font-family": FONT.replace('"', ""), "color": INK, "text-background-color": "white",
        "text-background-opacity": 0.92, "text-background-padding": 2, "text-background-shape": "roundrectangle",
        "line-opacity": "mapData(width, 1, 2.5, 0.45, 1)", "text-events": "yes", "target-distance-from-node": 1,
        "text-wrap": "wrap",
    },
    "edge[bend]": {
        "curve-style": "unbundled-bezier", "control-point-distances": "data(bend)", "edge-distances": "node-position",
    },
    # A source label is positioned along the edge, so it stays on the edge while a node is dragged.
    "edge[label_arc]": {
        "source-label": "data(label)", "source-text-offset": "data(label_arc)",
        "source-text-margin-x": "data(label_x)", "source-text-margin-y": "data(label_y)", "z-index": 1,
    },
    "edge.indirect": {"line-style": "dashed", "line-opacity": 0.6},
    "edge.undirected": {"target-arrow-shape": "none", "line-color": MUTED},
    "edge.hidden-driver": {
        "line-color": HIDDEN_DRIVER, "target-arrow-color": HIDDEN_DRIVER, "line-style": "dashed",
        "line-dash-pattern": [2, 3], "line-opacity": 0.5, "arrow-scale": 0.8,
    },
    "edge.wrong": {"line-color": WARNING, "target-arrow-color": WARNING},
    "edge.missed": {
        "line-color": MUTED, "target-arrow-color": MUTED, "line-style": "dashed", "line-dash-pattern": [2, 3],
    },
    "edge.appeared": {"line-color": PALETTE[2], "target-arrow-color": PALETTE[2]},
    "edge.altered, edge.vanished": {"line-color": WARNING, "target-arrow-color": WARNING},
    "edge.vanished": {"line-style": "dashed"},
    "edge.same": {"line-color": "#b6c1cc", "target-arrow-color": "#b6c1cc"},
    ".selected": {"underlay-color": "#f2b632", "underlay-opacity": 0.45, "underlay-padding": 8},
}  # fmt: skip
STYLESHEET = [{"selector": selector, "style": style} for selector, style in STYLES.items()]


def build_network_view(description: str, **options: Any) -> html.Div:
    """Return a Cytoscape graph that fills its parent. `description` is its ARIA label; `options` go to Cytoscape."""
    defaults = {"layout": build_fit_layout("empty"), "stylesheet": STYLESHEET, "maxZoom": 2.5, "minZoom": 0.05}
    graph = dash_cytoscape.Cytoscape(
        style={"position": "absolute", "inset": 0}, responsive=True, autounselectify=True, **defaults | options
    )
    return html.Div(graph, className="canvas", role="img", **build_attributes(aria_label=description))


def build_fit_layout(revision: Any, padding: int = 20) -> dict[str, Any]:
    """Return a layout that keeps the node positions, and refits the viewport whenever `revision` changes."""
    return {"name": "preset", "padding": padding, "revision": str(revision)}


def build_image_export_buttons(id: str) -> list[html.Button]:
    """Return SVG and PNG download buttons for the graph `id`. This registers a callback: call it at module level."""
    image_formats = ("svg", "png")
    clientside_callback(
        """() => ({type: dash_clientside.callback_context.triggered_id.slice(-3), action: "download",
                   filename: "network", options: {full: true, scale: 2, bg: "white"}})""",
        Output(id, "generateImage"),
        *(Input(f"{id}-{image_format}", "n_clicks") for image_format in image_formats),
        prevent_initial_call=True,
    )
    return [
        html.Button(image_format.upper(), id=f"{id}-{image_format}", className="small", title="Save the picture")
        for image_format in image_formats
    ]


def build_unlabelled_arrows(mask: Bools, kind: str, width: float = 1.5) -> list[Arrow]:
    """Return one arrow of class `kind` for each true element of `mask`, which is indexed [source, target]."""
    return [Arrow(source, target, kind, width=width) for source, target in np.argwhere(mask).tolist()]


def build_legend(arrows: Sequence[Arrow]) -> list[html.Span]:
    """Return one legend entry for each kind that occurs in `arrows`."""
    used_kinds = {kind for arrow in arrows for kind in arrow.kind.split()}
    return [
        html.Span(label, className=f"legend-key {kind}")
        for kind, label in ARROW_KIND_LABELS.items()
        if kind in used_kinds
    ]


def build_elements(
    names: Sequence[str],
    positions: Floats,
    arrows: Sequence[Arrow],
    excluded_names: Container[str] = (),
    node_classes: Mapping[str, str] = MappingProxyType({}),
) -> list[dict[str, Any]]:
    """Return the Cytoscape nodes and edges. `positions` has shape (len(names), 2), in pixels.

    Nodes in `excluded_names` get the class "excluded". The others get their entry of `node_classes`, if any.
    """
    labels = list(map(format_node_label, names))
    nodes = [
        {
            "data": {"id": str(index), "label": label, "width": compute_node_width(label)},
            "position": {"x": x, "y": y},
            "classes": "excluded" if name in excluded_names else node_classes.get(name, ""),
        }
        for index, (name, label, (x, y)) in enumerate(zip(names, labels, positions.tolist(), strict=True))
    ]
    half_sizes = compute_node_half_sizes(labels)
    routes = route_arrows(arrows, positions, half_sizes)
    label_boxes = position_labels(arrows, routes, positions, half_sizes)
    return nodes + [
        _build_edge_element(arrow, routes[index], label_boxes.get(index)) for index, arrow in enumerate(arrows)
    ]


def _build_edge_element(arrow: Arrow, route: Route, label_box: LabelBox | None) -> dict[str, Any]:
    data = {
        "id": f"e{arrow.source}-{arrow.target}",
        "source": str(arrow.source),
        "target": str(arrow.target),
        "width": arrow.width,
        "label": arrow.label,
    }
    if route.curvature:
        data["bend"] = route.curvature
    if label_box:
        x, y = label_box.offset.tolist()
        data |= {"label_arc": label_box.arc_length, "label_x": x, "label_y": y}
    return {"data": data, "classes": arrow.kind}
