"""Static SVG drawings of a result's graph, which need neither a browser nor JavaScript."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lagscope.arrays import Floats
from lagscope.change_detection.results import Changes
from lagscope.diagnosis.findings import Findings
from lagscope.diagnosis.results import Event
from lagscope.influence.network import Network
from lagscope.markup import render_template
from lagscope.plotting import theme
from lagscope.plotting.diagnosis import build_spread_graph
from lagscope.plotting.graph_elements import (
    ARROW_KIND_LABELS,
    Arrow,
    build_change_arrows,
    build_hidden_driver_arrows,
    build_network_arrows,
    compute_node_width,
    format_node_label,
)
from lagscope.plotting.graph_layout import compute_network_layout, compute_spring_layout, select_visible_edges
from lagscope.plotting.graph_routing import (
    Route,
    compute_node_half_sizes,
    compute_unit_normal,
    position_labels,
    route_arrows,
)
from lagscope.similarity.results import Similarity

SIMILARITY_CANVAS_SIZE = np.array([640, 380])
MAX_SIMILARITY_EDGE_COUNT = 2_500
MAX_LABELED_NODE_COUNT = 30
MARGIN = 16
MAX_ARROW_COUNT = 1_000
PNG_WIDTH = 2_000
STROKES: dict[str, dict[str, Any]] = {
    "undirected": {"color": theme.MUTED},
    "hidden-driver": {"color": theme.HIDDEN_DRIVER, "dashes": "2 3", "opacity": 0.8},
    "wrong": {"color": theme.WARNING},
    "indirect": {"dashes": "6 4", "opacity": 0.6},
    "appeared": {"color": theme.PALETTE[2]},
    "altered": {"color": theme.WARNING},
    "vanished": {"color": theme.WARNING, "dashes": "6 4"},
    "same": {"color": "#b6c1cc"},
}


@dataclass(frozen=True, repr=False)
class Drawing:
    svg: str

    @property
    def png(self) -> bytes:
        import fontpkg
        import resvg_py

        # System fonts, if there are any, supply the scripts that Inter lacks.
        font_files = [str(fontpkg.path("Inter"))]
        style_sheet = "text { font-family: Inter }"
        return bytes(resvg_py.svg_to_bytes(self.svg, width=PNG_WIDTH, style_sheet=style_sheet, font_files=font_files))

    def _repr_svg_(self) -> str:
        return self.svg


def draw_result(result: Network | Similarity | Changes | Findings, color_by: str | None = None) -> Drawing:
    """Draw the graph of a result of `infer`, `compare`, `changes` or `diagnose`. `color_by` applies to `compare`."""
    if isinstance(result, Findings):
        return draw_event(result, result.events[0]) if result.events else draw_result(result.network)
    if isinstance(result, Network):
        hidden = result.hidden_driver_names
        arrows = build_network_arrows(result, None) + build_hidden_driver_arrows(result)
        positions = compute_network_layout(result, include_hidden=True)
        return draw_directed_graph(result.names + hidden, positions, arrows, result.set_aside, hidden)
    if isinstance(result, Changes):
        positions = compute_network_layout(result.before, result.after)
        return draw_directed_graph(result.before.names, positions, build_change_arrows(result))
    return _draw_similarity_graph(result, color_by)


def draw_event(findings: Findings, event: Event) -> Drawing:
    """Draw the network around `event`, with the channels numbered in order of departure."""
    graph = build_spread_graph(findings, event)
    return draw_directed_graph(graph.labels, graph.positions, graph.arrows, graph.unaffected_labels)


def _draw_similarity_graph(similarity: Similarity, color_by: str | None) -> Drawing:
    from lagscope.plotting.colors import assign_series_colors

    positions = compute_spring_layout(similarity) * SIMILARITY_CANVAS_SIZE
    colors = assign_series_colors(similarity, color_by)
    has_labels = len(similarity.names) <= MAX_LABELED_NODE_COUNT
    radius = round(float(np.clip(50 / np.sqrt(len(positions)), 2, 7)), 1)
    circles = [
        {
            "name": name,
            "label": format_node_label(name) * has_labels,
            "center": center,
            "radius": radius,
            "color": color,
        }
        for name, center, color in zip(similarity.names, positions, colors.colors, strict=True)
    ]
    padding = np.array([50, 10]) * has_labels
    legend = [(format_node_label(title), {"color": color, "dashes": "none"}) for title, color in colors.legend.items()]
    lines = list(positions[select_visible_edges(similarity, MAX_SIMILARITY_EDGE_COUNT)])
    return _render_svg(np.vstack([positions - padding, positions + padding]), legend, "", circles=circles, lines=lines)


def draw_directed_graph(
    names: Sequence[str],
    positions: Floats,
    arrows: Sequence[Arrow],
    excluded: Container[str] = (),
    hidden: Container[str] = (),
) -> Drawing:
    """Draw labeled boxes at `positions` (pixels) and the first MAX_ARROW_COUNT of `arrows`."""
    labels = list(map(format_node_label, names))
    half_sizes = compute_node_half_sizes(labels)
    drawn = arrows[:MAX_ARROW_COUNT]
    routes = route_arrows(drawn, positions, half_sizes)
    label_boxes = position_labels(drawn, routes, positions, half_sizes)
    curves = [_build_curve(arrow, route) for arrow, route in zip(drawn, routes, strict=True)]
    boxes = [
        {
            "name": name,
            "label": label,
            "center": center,
            "half_size": half_size,
            "is_excluded": name in excluded,
            "is_hidden": name in hidden,
        }
        for name, label, center, half_size in zip(names, labels, positions, half_sizes, strict=True)
    ]
    kinds = {kind for arrow in arrows for kind in arrow.kind.split()}
    legend = [
        (title, _get_stroke(kind)) for kind, title in ARROW_KIND_LABELS.items() if kind in kinds and kinds != {"found"}
    ]
    label_corners = [box.center + sign * box.half_size for box in label_boxes.values() for sign in (-1, 1)]
    curve_points = [route.sample_points() for route in routes]
    extent = np.vstack([positions - half_sizes, positions + half_sizes, *label_corners, *curve_points])
    caption = f"The {MAX_ARROW_COUNT:,} strongest edges" if len(arrows) > MAX_ARROW_COUNT else ""
    arrow_labels = [(drawn[index].label, box) for index, box in label_boxes.items()]
    return _render_svg(extent, legend, caption, boxes=boxes, curves=curves[::-1], arrow_labels=arrow_labels)


def _render_svg(extent: Floats, legend: Sequence[tuple[str, dict[str, Any]]], caption: str, **shapes: Any) -> Drawing:
    """Render `shapes` in the bounding box of the points `extent` plus MARGIN, with the legend below."""
    legend_width = sum(compute_node_width(title) + 10 for title, _ in legend) + 7 * len(caption)
    size = np.ptp(extent, axis=0) + 2 * MARGIN + [0, 24 * bool(legend or caption)]
    size[0] = max(size[0], legend_width + 2 * MARGIN)
    shapes = dict.fromkeys(("boxes", "curves", "arrow_labels", "circles", "lines"), ()) | shapes
    context = {"corner": extent.min(0) - MARGIN, "size": size, "legend": legend, "caption": caption, "theme": theme}
    return Drawing(render_template("drawing.svg", compute_node_width=compute_node_width, **context, **shapes))


def _get_stroke(kind: str) -> dict[str, Any]:
    style: dict[str, Any] = {"color": theme.ACCENT, "dashes": "none", "opacity": 1}
    for name in STROKES:
        style |= STROKES[name] if name in kind.split() else {}
    return style


def _build_curve(arrow: Arrow, route: Route) -> dict[str, Any]:
    """Return the template's description of `arrow`, with an arrowhead if it is directed."""
    normal = compute_unit_normal(route.end - route.control) * (3 + 0.8 * arrow.width)
    base = route.end + 2 * np.array([-normal[1], normal[0]]) if arrow.is_directed else route.end
    return {
        "points": (route.start, route.control, base),
        "head": (route.end, base + normal, base - normal) if arrow.is_directed else None,
        "width": arrow.width,
        **_get_stroke(arrow.kind),
    }
