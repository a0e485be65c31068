from itertools import combinations, permutations
from xml.etree import ElementTree

import numpy as np
import pytest

import lagscope
from lagscope.plotting.graph_elements import Arrow
from lagscope.plotting.graph_routing import compute_node_half_sizes, position_labels, route_arrows
from lagscope.plotting.svg import draw_result


def count_overlaps(boxes):
    """`boxes` holds (left, top, width, height)."""
    return sum(
        all(
            first[axis] < second[axis] + second[axis + 2] - 0.2
            for first, second in (pair, pair[::-1])
            for axis in (0, 1)
        )
        for pair in combinations(boxes, 2)
    )


@pytest.mark.parametrize("seed", range(12))
def test_labels_of_crossing_arrows_overlap_neither_each_other_nor_nodes(seed):
    rng = np.random.default_rng(seed)
    node_count = 4 + seed % 6
    angles = 2 * np.pi * np.arange(node_count) / node_count
    positions = np.column_stack([np.cos(angles), np.sin(angles)]) * [250, 160]
    pairs = rng.permutation(list(permutations(range(node_count), 2)))[: 3 * node_count].tolist()
    arrows = [Arrow(*pair, label=rng.choice(["lag 3", "15 min", "+0.24 MPa per °C\n10 s"])) for pair in pairs]
    half_sizes = compute_node_half_sizes(["Pressure"] * node_count)
    labels = position_labels(arrows, route_arrows(arrows, positions, half_sizes), positions, half_sizes)
    boxes = [*zip(positions, half_sizes, strict=True), *((box.center, box.half_size) for box in labels.values())]
    assert len(labels) == len(arrows)
    assert count_overlaps([(*(center - half_size), *(2 * half_size)) for center, half_size in boxes]) == 0


def test_unobstructed_label_is_at_the_middle_of_its_arrow():
    positions = np.array([[0.0, 0], [300, 0]])
    half_sizes = np.full((2, 2), 19.0)
    arrows = [Arrow(0, 1, label="lag 1")]
    (box,) = position_labels(arrows, route_arrows(arrows, positions, half_sizes), positions, half_sizes).values()
    assert (*box.center, box.arc_length, *box.offset) == pytest.approx((150, 0, 130, 0, 0))


def test_opposite_arrows_avoid_each_other_and_a_node_between_their_ends():
    positions = np.array([[0.0, 0], [400, 0], [200, 0]])
    routes = route_arrows([Arrow(0, 1), Arrow(1, 0)], positions, np.full((3, 2), 15.0))
    # At t = 0.5, a quadratic Bézier curve is at (start + 2 control + end) / 4.
    first, second = ((route.start + 2 * route.control + route.end)[1] / 4 for route in routes)
    assert min(abs(first), abs(second), abs(first - second)) > 20


def test_svg_of_a_dense_network_has_no_overlapping_boxes():
    network = lagscope.infer(lagscope.simulate("steam-turbine", samples=1_000), "cgc", alpha=0.1)
    _, *rectangles = ElementTree.fromstring(draw_result(network).svg).iterfind(".//{*}rect")
    assert len(rectangles) > 8 + 12
    assert count_overlaps([[float(box.get(key)) for key in ("x", "y", "width", "height")] for box in rectangles]) == 0
