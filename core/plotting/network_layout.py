"""The node positions of an inferred network, shared by the Influence page and the report."""

from typing import TYPE_CHECKING

import numpy as np

from lagscope.arrays import Floats
from lagscope.plotting.graph_elements import (
    build_hidden_driver_arrows,
    build_network_arrows,
    compute_node_width,
    format_node_label,
)
from lagscope.plotting.graph_layout import compute_network_layout
from lagscope.plotting.layout_annealing import anneal_layout

if TYPE_CHECKING:
    from lagscope.influence.network import Network

CANVAS_SIZE = np.array([580.0, 370.0])


def arrange_nodes(network: Network) -> Floats:
    """Return the pixel positions of the channels and then the hidden drivers, annealed if they are cluttered."""
    links = [arrow for arrow in build_network_arrows(network, None) if "indirect" not in arrow.kind]
    widths = np.array(
        [compute_node_width(format_node_label(name)) for name in network.names + network.hidden_driver_names]
    )
    positions = compute_network_layout(network, canvas=CANVAS_SIZE, include_hidden=True)
    return anneal_layout(positions, links + build_hidden_driver_arrows(network), widths, CANVAS_SIZE)
