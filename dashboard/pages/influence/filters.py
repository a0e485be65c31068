"""Display filters on edges. Changing them submits no job."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from dash import Input, dcc, html

from lagscope.arrays import Bools
from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import build_field, build_options
from lagscope.dashboard.view_state import ViewState
from lagscope.influence.network import Network

FILTER_QUERY_KEYS = ("weakest", "slowest", "around")
"""The component id and URL query key of each field of `EdgeFilters`."""
FILTER_INPUTS = [Input(key, "value") for key in FILTER_QUERY_KEYS]


@dataclass(frozen=True)
class EdgeFilters:
    min_weight_percent: int = 0
    """Percentage of the maximum edge weight."""
    max_lag_percentile: int = 100
    """Percentile of the distinct link lags, so that one long dead time does not dominate the slider's range."""
    focus_channel: int | None = None

    def get_edge_mask(self, network: Network) -> Bools:
        """Return a [source, target] mask of the links that pass the filters, symmetric for undirected links."""
        is_strong = network.weights >= network.weights.max() * self.min_weight_percent / 100
        return (
            network.linked
            & is_strong
            & (network.lags <= self.get_max_lag(network))
            & self.get_focus_mask(len(network.names))
        )

    def get_max_lag(self, network: Network) -> int:
        lags = np.unique(network.lags[network.linked])
        return (
            int(np.percentile(lags, self.max_lag_percentile, method="inverted_cdf")) if lags.size else network.max_lag
        )

    def get_focus_mask(self, channel_count: int) -> Bools:
        is_focus = (
            np.arange(channel_count) == self.focus_channel
            if self.focus_channel is not None
            else np.ones(channel_count, bool)
        )
        return is_focus | is_focus[:, None]


def build_filter_controls(state: ViewState) -> list[Any]:
    def build_slider(name: str, label: str) -> html.Div:
        control = dcc.Slider(0, 100, 1, None, state[name], id=name, allow_direct_input=False)
        return html.Div([html.Span(label, id=f"{name}-label"), control], className="filter")

    options = build_options(dict(enumerate(state.recording.names)))
    return [
        build_slider("weakest", "Any weight"),
        build_slider("slowest", "Any delay"),
        build_field("Around", dcc.Dropdown(options, state["around"], id="around", placeholder="All"), "inline"),
    ]


for filter_input, key, default in zip(FILTER_INPUTS, FILTER_QUERY_KEYS, astuple(EdgeFilters()), strict=True):
    routing.bind_to_query(filter_input, key, default)
