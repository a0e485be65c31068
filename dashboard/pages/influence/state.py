"""Shared state of the Influence page: its view state, the inference job, the selected pair, and export and restore."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dash import Input
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.components.export_menus import ExportMenus
from lagscope.dashboard.constraints import Constraints, PairList
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.pages.influence.filters import EdgeFilters
from lagscope.dashboard.query_fields import Field, IndexList, declare_index, declare_text, parse_field
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import saved_analyses
from lagscope.dashboard.view_state import ViewState
from lagscope.influence.registry import DEFAULT_METHOD, METHODS, SPECTRUM_PARAMETERS, Method
from lagscope.parameters import Parameter, Settings

if TYPE_CHECKING:
    from lagscope.influence.analysis import Analysis
    from lagscope.influence.network import Network
    from lagscope.study import Study

type Request = dict[str, Any]
"""{"data": source name, "method": method name, "settings": the remaining keyword arguments of `infer`}."""
PICKED_INPUT = Input("picked", "data")
"""[source, target] channel indices of the last selection, or None. Any component may write to this store."""
METHOD_CONTROLS = ControlGroup("method")
SPECTRUM_CONTROLS = ControlGroup("spectrum")
VIEW_NAMES = ("network", "drivers", "effect", "matrix", "table", "spectrum", "spectra", "penalty", "accuracy")
MAX_NETWORK_VIEW_CHANNELS = 60
"""With more channels, the initial view is the matrix."""
METHOD_FIELD = declare_text("method", DEFAULT_METHOD, METHODS)


class InfluenceState(ViewState):
    """The settings of other methods stay in the query, and apply again when their method is chosen."""

    DISPLAY_KEYS = tuple(parameter.name for parameter in SPECTRUM_PARAMETERS)

    def declare_fields(self) -> Iterable[Field]:
        channel_count = len(self.recording.names)
        return (
            METHOD_FIELD,
            *SPECTRUM_PARAMETERS,
            *self.method.parameters,
            *(IndexList(name, channel_count) for name in ("targets", "exogenous", "uncaused")),
            PairList("forbid", channel_count),
            declare_text("view", "network" if channel_count <= MAX_NETWORK_VIEW_CHANNELS else "matrix", VIEW_NAMES),
            IndexList("pair", channel_count, lengths=[2]),
            declare_index("driver", channel_count),
            declare_index("weakest", 101, EdgeFilters.min_weight_percent),
            declare_index("slowest", 101, EdgeFilters.max_lag_percentile),
            declare_index("around", channel_count),
            Parameter("single_surrogates", "Single surrogates", "", bool, False),
        )

    @property
    def method(self) -> Method:
        return METHODS[parse_field(METHOD_FIELD, self.query, DEFAULT_METHOD)]

    @property
    def constraints(self) -> Constraints:
        return Constraints(self["targets"], self["exogenous"], self["uncaused"], self["forbid"])

    @property
    def request(self) -> Request:
        """The part of the state that determines the result, and under which the result is cached."""
        settings = self.get_values(self.method.parameters) | self.constraints.to_settings(self.recording.names)
        return {"data": self.source_name, "method": self.method.name, "settings": settings}


def _infer_network(request: Request) -> Network:
    from lagscope.influence.api import infer

    return infer(sources.load_recording(request["data"]), request["method"], **request["settings"])


INFERENCE_JOB = Job("inferring", _infer_network)


def get_analysis(request: Request | None) -> Analysis:
    """Return the result of `request`. Raise PreventUpdate if `request` is None."""
    from lagscope.influence.analysis import Analysis

    if request is None:
        raise PreventUpdate
    return Analysis(sources.load_recording(request["data"]), INFERENCE_JOB.get_result(request))


def get_selected_pair(network: Network, picked: list[int] | None) -> tuple[int, int]:
    """Return `picked` if set, else the strongest edge, else the allowed pair with the highest score."""
    if picked:
        return picked[0], picked[1]
    ranking = network.weights if network.linked.any() else network.scores - 1e300 * ~network.allowed
    source, target = divmod(int(ranking.argmax()), len(ranking))
    return (source, target) if source != target else (0, 1)


@dataclass(frozen=True)
class ViewContext:
    """The inputs of a view's build function."""

    request: Request
    analysis: Analysis
    pair: tuple[int, int]
    filters: EdgeFilters
    spectrum: Settings
    """Spectrum settings, for methods that do not compute spectra themselves."""


def _build_study(request: Request, query: dict[str, str]) -> Study:
    """Build the study to export. Its report starts with the drivers of the selected target, if there is one."""
    network = get_analysis(request).network
    state = InfluenceState.from_result(request, query)
    has_target = state["pair"] or state["view"] == "drivers"
    target = network.names[get_selected_pair(network, state["pair"])[1]] if has_target else ""
    return state.source.build_study(network, target, **state.display_settings)


EXPORT_MENUS = ExportMenus(
    "influence",
    _build_study,
    [INFERENCE_JOB.last_request_state, routing.QUERY_STATE],
    {"edges": "Edges", "weights": "Matrix of weights", "lags": "Matrix of lags"},
)


def restore_saved_result(source: Source) -> None:
    """Cache a saved network under the request that its settings produce, so that opening it submits no job."""
    from lagscope.influence.network import Network

    if source.is_unmodified_saved and isinstance(network := saved_analyses.load_study(source.saved).result, Network):
        constraints = Constraints.from_settings(network.settings, source.load_recording())
        settings = network.settings | constraints.to_settings(network.names)
        request = {"data": source.name, "method": network.method, "settings": settings}
        if not INFERENCE_JOB.is_cached(request):
            INFERENCE_JOB.store_result(request, network)
