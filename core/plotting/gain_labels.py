"""Arrow labels with the gain above the dead time and time constant, shared by the dashboard and the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lagscope.arrays import Floats
from lagscope.plotting.graph_elements import Arrow, format_node_label
from lagscope.plotting.graph_routing import LabelBox, compute_node_half_sizes, position_labels, route_arrows

if TYPE_CHECKING:
    from lagscope.effects import Gain
    from lagscope.effects.budget import GainsByPair
    from lagscope.influence.network import Network

MAX_LAG_ZERO_LABELS = 4
"""Above this count, one legend entry replaces the delay of every arrow at lag 0."""


def add_gain_labels(
    network: Network, arrows: Sequence[Arrow], positions: Floats, gains: GainsByPair
) -> tuple[list[Arrow], list[str]]:
    """Return `arrows` with the gain on each labelled one, and the legend entries that explain the labels.

    While labels overlap a node or each other, the last of them in `arrows` reverts to the delay alone.
    """
    delays = {index: arrow.label for index, arrow in enumerate(arrows) if arrow.label}
    lag_zero = [index for index in delays if network.lags[arrows[index].source, arrows[index].target] == 0]
    omits_lag_zero = len(lag_zero) > MAX_LAG_ZERO_LABELS
    if omits_lag_zero:
        delays |= dict.fromkeys(lag_zero, "")
    pairs = {index: (network.names[arrows[index].source], network.names[arrows[index].target]) for index in delays}
    shown = {index: gains[pair] for index, pair in pairs.items() if pair in gains and gains[pair].label}
    half_sizes = compute_node_half_sizes(list(map(format_node_label, network.names + network.hidden_driver_names)))
    routes = route_arrows(arrows, positions, half_sizes) if shown else []
    while True:
        labels = delays | {index: _format_label(gain, delays[index]) for index, gain in shown.items()}
        labelled = [replace(arrow, label=labels.get(index, "")) for index, arrow in enumerate(arrows)]
        boxes = position_labels(labelled, routes, positions, half_sizes) if shown else {}
        if not (overlapping := shown.keys() & _find_overlapping_labels(boxes, positions, half_sizes)):
            break
        del shown[max(overlapping)]
    legend = {
        "Labels: gain, dead time": bool(shown),
        "No time given: within one sample": omits_lag_zero,
        "τ: time constant": any(gain.time_constant for gain in shown.values()),
        "* Association": any(gain.is_association for gain in shown.values()),
        "Other gains: see the table": bool(shown) and len(shown) < sum(map(_is_found_edge, arrows)),
    }
    return labelled, [entry for entry, is_needed in legend.items() if is_needed]


def _is_found_edge(arrow: Arrow) -> bool:
    return arrow.is_directed and arrow.kind not in ("hidden-driver", "missed")


def _format_label(gain: Gain, delay: str) -> str:
    timing = ", ".join(filter(None, [delay, f"τ {gain.time_constant_text}" if gain.time_constant else ""]))
    lower, upper = gain.gain_interval
    magnitude = "gain unclear" if lower < 0 < upper else gain.label
    return f"{magnitude}{'*' * gain.is_association}\n{timing}".rstrip()


def _find_overlapping_labels(boxes: dict[int, LabelBox], positions: Floats, node_half_sizes: Floats) -> set[int]:
    """Return the keys of the `boxes` that overlap a node or another box."""
    centers = np.vstack([positions, *(box.center for box in boxes.values())])
    half_sizes = np.vstack([node_half_sizes, *(box.half_size for box in boxes.values())])
    # Each box overlaps itself.
    return {
        index
        for index, box in boxes.items()
        if (np.abs(centers - box.center) < half_sizes + box.half_size).all(axis=1).sum() > 1
    }
