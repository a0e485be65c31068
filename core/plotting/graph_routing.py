"""The curve and the label position of each arrow, shared by the dashboard and the SVG renderer. Units are pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagscope.arrays import Floats
from lagscope.plotting.graph_elements import Arrow, compute_node_width
from lagscope.plotting.graph_layout import compute_edge_curvature

NODE_HEIGHT = 30
BIDIRECTIONAL_CURVATURE = 28
LABEL_CHARACTER_WIDTH = 6.1
LABEL_LINE_HEIGHT = 11
LABEL_PADDING = 3
CURVE_PARAMETERS = np.linspace(0, 1, 33)
"""The values of the Bézier parameter t at which a curve is sampled."""
LABEL_SAMPLES = slice(3, -3)
LATERAL_STEPS = np.array([0, 1, -1, 1.5, -1.5, 2, -2])
"""Offsets of a label along the curve's normal. At 1, the label's box touches the curve."""
LATERAL_COST = 1.5
CROSSING_COST = 1.2
"""The cost of a label on another arrow. A label at either end of its own arrow costs 1."""
ARROWHEAD_COST = 3
ARROWHEAD_HALF_LENGTH = 7
OVERLAP_COST = 100
MAX_PASS_COUNT = 6


@dataclass(frozen=True, eq=False)
class Route:
    """A quadratic Bézier curve between the borders of two nodes."""

    start: Floats
    control: Floats
    end: Floats
    curvature: float
    """The offset of `control` from the midpoint of the node centers, along the normal."""

    def sample_points(self) -> Floats:
        t = CURVE_PARAMETERS[:, None]
        return (1 - t) ** 2 * self.start + 2 * t * (1 - t) * self.control + t**2 * self.end


@dataclass(frozen=True, eq=False)
class LabelBox:
    center: Floats
    half_size: Floats
    arc_length: float
    """The distance along the curve, from its start to the label's anchor."""
    offset: Floats
    """From the anchor to `center`."""


def compute_node_half_sizes(labels: Sequence[str]) -> Floats:
    """Return half the width and height of each node's box, shape (len(labels), 2)."""
    return np.array([(compute_node_width(label), NODE_HEIGHT) for label in labels]) / 2


def compute_unit_normal(vector: Floats) -> Floats:
    return np.array([-vector[1], vector[0]]) / (np.hypot(*vector) or 1)


def route_arrows(arrows: Sequence[Arrow], positions: Floats, half_sizes: Floats) -> list[Route]:
    """Return a route for each arrow that avoids the other nodes, and the opposite arrow if there is one."""
    pairs = {(arrow.source, arrow.target) for arrow in arrows}
    routes = []
    for arrow in arrows:
        ends = [arrow.source, arrow.target]
        curvature = _compute_curvature(positions, *ends, is_bidirectional=(arrow.target, arrow.source) in pairs)
        source, target = positions[ends]
        control = (source + target) / 2 + curvature * compute_unit_normal(target - source)
        directions = control - positions[ends]
        scales = np.maximum(np.abs(directions / (half_sizes[ends] + 1)).max(axis=1, keepdims=True), 1)
        start, end = positions[ends] + directions / scales
        routes.append(Route(start, control, end, curvature))
    return routes


def _compute_curvature(positions: Floats, source: int, target: int, *, is_bidirectional: bool) -> float:
    if not is_bidirectional:
        return compute_edge_curvature(positions, source, target)
    curvature = compute_edge_curvature(positions, min(source, target), max(source, target))
    if not curvature:
        return BIDIRECTIONAL_CURVATURE
    # Both arrows pass the obstacle on one side. The normal of the opposite arrow has the opposite sign.
    return curvature if source < target else -curvature - 2 * BIDIRECTIONAL_CURVATURE * float(np.sign(curvature))


def position_labels(
    arrows: Sequence[Arrow], routes: Sequence[Route], positions: Floats, half_sizes: Floats
) -> dict[int, LabelBox]:
    """Return the box of each label, by arrow index, so that it overlaps neither a node nor another label.

    Coordinate descent over candidates on and beside each curve minimizes the overlap first. It then prefers a label
    that hides no arrowhead, that no other arrow crosses, on its own curve, and near the middle.
    """
    indices = [index for index, arrow in enumerate(arrows) if arrow.label]
    if not indices:
        return {}
    curves = np.array([route.sample_points() for route in routes])
    directions = curves[:, -1] - curves[:, -2]
    arrowheads = curves[:, -1] - ARROWHEAD_HALF_LENGTH * directions / np.maximum(np.hypot(*directions.T), 1e-9)[:, None]
    label_sizes = np.array([_compute_label_half_size(arrows[index].label) for index in indices])
    candidates = np.array([_list_candidates(curves[i], size) for i, size in zip(indices, label_sizes, strict=True)])
    fixed_costs = [
        _compute_fixed_costs(centers, size, np.delete(curves, index, axis=0))
        + ARROWHEAD_COST * (np.abs(centers[:, None] - arrowheads) < size + ARROWHEAD_HALF_LENGTH / 2).all(-1).any(-1)
        + _compute_overlap_costs(centers, size, positions, half_sizes)
        for index, centers, size in zip(indices, candidates, label_sizes, strict=True)
    ]
    choices = np.argmin(fixed_costs, axis=1)
    labels = np.arange(len(indices))
    for _ in range(MAX_PASS_COUNT):
        previous_choices = choices.copy()
        for label in labels[::-1]:  # The last arrow is the weakest, so its label moves first.
            others = labels[labels != label]
            overlap_costs = _compute_overlap_costs(
                candidates[label], label_sizes[label], candidates[others, choices[others]], label_sizes[others]
            )
            choices[label] = (fixed_costs[label] + overlap_costs).argmin()
        if (choices == previous_choices).all():
            break
    return {
        index: _build_label_box(curves[index], int(choice), centers[choice], size)
        for index, choice, centers, size in zip(indices, choices, candidates, label_sizes, strict=True)
    }


def _compute_label_half_size(label: str) -> Floats:
    lines = label.split("\n")
    return np.array([LABEL_CHARACTER_WIDTH * max(map(len, lines)), LABEL_LINE_HEIGHT * len(lines)]) / 2 + LABEL_PADDING


def _list_candidates(curve: Floats, half_size: Floats) -> Floats:
    """Return the candidate centers, shape (sample × lateral step, 2)."""
    tangents = np.gradient(curve, axis=0)[LABEL_SAMPLES]
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    steps = normals * (np.abs(normals) @ half_size)[:, None]
    return (curve[LABEL_SAMPLES, None] + LATERAL_STEPS[:, None] * steps[:, None]).reshape(-1, 2)


def _compute_fixed_costs(centers: Floats, half_size: Floats, other_curves: Floats) -> Floats:
    """Return each candidate's cost of leaving the middle of its curve, and of the other curves that cross it."""
    displacement_costs = np.abs(2 * CURVE_PARAMETERS[LABEL_SAMPLES, None] - 1) + LATERAL_COST * LATERAL_STEPS**2
    is_near = ((other_curves > centers.min(0) - half_size) & (other_curves < centers.max(0) + half_size)).all(-1)
    distances = np.abs(centers[:, None, None] - other_curves[is_near.any(-1)])
    crossing_counts = (distances < half_size + LABEL_PADDING).all(-1).any(-1).sum(-1)
    return displacement_costs.ravel() + CROSSING_COST * np.sqrt(crossing_counts)


def _compute_overlap_costs(centers: Floats, half_size: Floats, box_centers: Floats, box_half_sizes: Floats) -> Floats:
    areas = np.maximum(half_size + box_half_sizes - np.abs(centers[:, None] - box_centers), 0).prod(-1).sum(-1)
    return OVERLAP_COST * (areas > 0) + areas


def _build_label_box(curve: Floats, choice: int, center: Floats, half_size: Floats) -> LabelBox:
    sample = LABEL_SAMPLES.start + choice // len(LATERAL_STEPS)
    arc_length = np.hypot(*np.diff(curve[: sample + 1], axis=0).T).sum()
    return LabelBox(center, half_size, float(arc_length), center - curve[sample])
