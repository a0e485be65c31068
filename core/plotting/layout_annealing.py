"""Simulated annealing of node positions on a grid, for small networks whose default layout is cluttered."""

from collections.abc import Sequence

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.plotting.graph_elements import Arrow

MAX_NODE_COUNT = 20
MAX_EDGE_COUNT = 45
STEP_COUNT = 2_500
SLOTS_PER_NODE = 3
NODE_HALF_HEIGHT = 22
"""Pixels, with a margin."""
OCCLUSION_COST = 6
"""The cost of an edge that passes through a node. The unit of every cost is one crossing."""
LEFTWARD_COST = 0.7
PIXELS_PER_COST = 250
MIN_LEGIBLE_ZOOM = 0.75
MAX_STRETCH = 1.8


def anneal_layout(positions: Floats, arrows: Sequence[Arrow], widths: Floats, canvas_size: Floats) -> Floats:
    """Return positions [node, (x, y)] with less clutter or larger text if there are any. It is deterministic."""
    if len(positions) > MAX_NODE_COUNT or not 0 < len(arrows) <= MAX_EDGE_COUNT:
        return positions
    edges = np.array([(arrow.source, arrow.target) for arrow in arrows])
    layouts = [positions]
    if (
        measure_clutter(positions, edges, widths) > 1
        or _compute_zoom(positions, widths, canvas_size) < MIN_LEGIBLE_ZOOM
    ):
        layouts.append(_anneal_slots(edges, np.array([arrow.is_directed for arrow in arrows]), widths, canvas_size))
    best = min(
        layouts,
        key=lambda layout: (measure_clutter(layout, edges, widths), -_compute_zoom(layout, widths, canvas_size)),
    )
    return _stretch_layout(best, widths, canvas_size)


def _compute_zoom(positions: Floats, widths: Floats, canvas_size: Floats) -> float:
    node_size = np.array([widths.max(), 2 * NODE_HALF_HEIGHT])
    return float((canvas_size / (np.ptp(positions, axis=0) + node_size)).min())


def _stretch_layout(positions: Floats, widths: Floats, canvas_size: Floats) -> Floats:
    """Stretch each axis into the unused part of the canvas, which leaves room for the labels of the arrows."""
    available = canvas_size / min(_compute_zoom(positions, widths, canvas_size), 1) - [
        widths.max(),
        2 * NODE_HALF_HEIGHT,
    ]
    return positions * np.clip(available / np.maximum(np.ptp(positions, axis=0), 1), 1, MAX_STRETCH)


def _anneal_slots(edges: Ints, is_directed: Bools, widths: Floats, canvas_size: Floats) -> Floats:
    node_count = len(widths)
    slots = _build_slots(node_count, float(widths.max()), canvas_size)
    rng = np.random.default_rng(0)
    # The first node_count entries of the permutation are the nodes' slots.
    order = rng.permutation(len(slots))
    cost = np.inf
    for temperature in np.geomspace(4, 0.1, STEP_COUNT):
        swapped = [rng.integers(node_count), rng.integers(len(slots))]
        candidate = order.copy()
        candidate[swapped] = order[swapped[::-1]]
        candidate_cost = _compute_cost(slots[candidate[:node_count]], edges, is_directed, widths)
        if candidate_cost < cost + temperature * rng.exponential():
            order = candidate
            cost = candidate_cost
    return slots[order[:node_count]]


def measure_clutter(positions: Floats, edges: Ints, widths: Floats) -> int:
    """Return the crossing count plus OCCLUSION_COST per node on an edge. `edges` is [edge, (source, target)]."""
    starts = positions[edges[:, 0]]
    dx, dy = (positions[edges[:, 1]] - starts).T[..., None]
    offset_x = positions[:, 0] - starts[:, :1]
    offset_y = positions[:, 1] - starts[:, 1:]
    # [edge, node]: the cross product, whose sign is the side of the edge that the node is on.
    side = dx * offset_y - dy * offset_x
    straddles = side[:, edges[:, 0]] * side[:, edges[:, 1]] < 0
    projection = (dx * offset_x + dy * offset_y) / (dx**2 + dy**2)
    intersects_node = np.abs(side) < np.abs(dx) * NODE_HALF_HEIGHT + np.abs(dy) * widths / 2
    occlusions = intersects_node & (projection > 0.01) & (projection < 0.99)
    return int((straddles & straddles.T).sum() // 2 + OCCLUSION_COST * occlusions.sum())


def _compute_cost(positions: Floats, edges: Ints, is_directed: Bools, widths: Floats) -> float:
    dx, dy = (positions[edges[:, 1]] - positions[edges[:, 0]]).T
    leftward_count = (is_directed & (dx <= 0)).sum()
    length = np.hypot(dx, dy).sum()
    return float(measure_clutter(positions, edges, widths) + LEFTWARD_COST * leftward_count + length / PIXELS_PER_COST)


def _build_slots(node_count: int, max_width: float, canvas_size: Floats) -> Floats:
    """Return a staggered grid with the aspect ratio of `canvas_size`, spaced to fit an arrow between nodes."""
    spacing = np.array([max_width + 65, 92])
    slot_count = SLOTS_PER_NODE * node_count
    cells = canvas_size / spacing
    column_count = max(round(np.sqrt(slot_count * cells[0] / cells[1])), 2)
    row, column = np.divmod(np.arange(slot_count // column_count * column_count), column_count)
    return np.column_stack([column, row + column % 2 / 2]) * spacing
