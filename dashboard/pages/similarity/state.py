"""Shared state of the Similarity page: its view state, the comparison job, the display inputs, and export."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dash import Input
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.components.export_menus import ExportMenus
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.query_fields import Field, IndexList, declare_text, parse_field, serialize_query
from lagscope.dashboard.view_state import ViewState
from lagscope.limits import MAX_SIMILARITY_SERIES
from lagscope.recording import Recording
from lagscope.similarity.registry import GAMMA, KEEP, METRIC, METRICS, PARAMETERS, THRESHOLD, WINDOW
from lagscope.similarity.windows import suggest_window

if TYPE_CHECKING:
    from lagscope.similarity.results import Similarity
    from lagscope.study import Study

type Request = dict[str, Any]
"""{"data": source name, "metric": metric name, "settings": the remaining keyword arguments of `compare`}."""
PICKED_INPUT = Input("similarity-picked", "data")
"""Indices of the one or two series selected last. Any component may write to this store."""
KEEP_PERCENT_INPUT = Input("similarity-keep", "value")
ORDER_INPUT = Input("similarity-order", "value")
COLOR_INPUT = Input("similarity-colour", "value")
VIEW_INPUT = Input("similarity-view", "value")
CONTROLS = ControlGroup("similarity")
PAGE_PARAMETERS = {parameter.name: parameter for parameter in PARAMETERS} | {
    "window": replace(WINDOW, optional=False),
    "gamma": replace(GAMMA, low=1e-3, high=1e5),
}
METRIC_SETTINGS = tuple(parameter for parameter in PARAMETERS if parameter not in (KEEP, THRESHOLD, WINDOW))
"""The settings of all metrics, and the number of modes."""
VIEWS = {"distances": "Distances and network", "modes": "Modes", "metrics": "Four metrics"}
SERIES_KINDS = {"channels": "Channels", "windows": "Windows of time"}
MAX_WINDOW_MODE_CHANNELS = 60
"""With more channels, or with labels, the page compares channels by default instead of time windows."""


class SimilarityState(ViewState):
    DISPLAY_KEYS = ("order", "colour")

    def declare_fields(self) -> Iterable[Field]:
        series_kind = declare_text("of", _get_default_series_kind(self.recording), SERIES_KINDS)
        is_window_mode = parse_field(series_kind, self.query, series_kind.default) == "windows"
        return (
            series_kind,
            METRIC,
            *METRIC_SETTINGS,
            replace(WINDOW, default=suggest_window(self.recording)),
            IndexList("channels", len(self.recording.names)),
            declare_text("view", "modes" if is_window_mode else "distances", VIEWS),
            KEEP,
            *map(declare_text, self.DISPLAY_KEYS),  # Their choices depend on the result.
            IndexList("series", MAX_SIMILARITY_SERIES),
        )

    @property
    def keep_percent(self) -> int:
        """`keep` at the resolution of its slider."""
        return round(100 * self["keep"])

    @property
    def request(self) -> Request:
        """The part of the state that determines the result, and under which the result is cached."""
        settings = self.get_values(METRIC_SETTINGS) | {
            "window": (self["window"] or self.fields["window"].default) if self["of"] == "windows" else None,
            "channels": self.get_channel_names("channels") or None,
        }
        return {"data": self.source_name, "metric": self["metric"], "settings": settings}

    @property
    def changes_query(self) -> dict[str, str]:
        """The query with which the Changes page finds the same modes. Defaults and other metrics' settings are ""."""
        if self["of"] != "windows":
            return {}
        keys = {"window": "mode_window", "modes": "mode_count", "channels": "channels", "metric": "metric"}
        keys |= {parameter.name: parameter.name for parameter in METRICS[self["metric"]].parameters}
        unused = {parameter.name: "" for metric in METRICS.values() for parameter in metric.parameters}
        values = {key: "" if self[name] == self.fields[name].default else self[name] for name, key in keys.items()}
        return serialize_query(unused | values)


def _get_default_series_kind(recording: Recording) -> str:
    is_process_data = (
        len(recording.names) <= MAX_WINDOW_MODE_CHANNELS
        and not recording.labels
        and (recording.interval or len(recording.names) < 16)
    )
    return "windows" if is_process_data and recording.sample_count >= 100 else "channels"


def compute_similarity(request: Request) -> Similarity:
    """Compute the result of `request`. Requests that differ only in `gamma` share one cached fit."""
    from lagscope.similarity.api import compare

    settings = request["settings"]
    if settings.get("gamma") and GAMMA in METRICS[request["metric"]].parameters:
        base_request = request | {"settings": settings | {"gamma": None}}
        if not COMPARISON_JOB.is_cached(base_request):
            COMPARISON_JOB.store_result(base_request, compute_similarity(base_request))
        similarity = COMPARISON_JOB.get_result(base_request).with_gamma(settings["gamma"])
    else:
        similarity = compare(sources.load_recording(request["data"]), request["metric"], **settings)
    similarity.modes, similarity.outlier_scores  # noqa: B018  Evaluates the cached properties, so that they are stored too.
    return similarity


COMPARISON_JOB: Job[Similarity] = Job("comparing", compute_similarity)


def get_similarity(request: Request | None) -> Similarity:
    """Return the result of `request`. Raise PreventUpdate if `request` is None."""
    if request is None:
        raise PreventUpdate
    return COMPARISON_JOB.get_result(request)


def get_selected_series(similarity: Similarity, picked: list[int] | None) -> list[int]:
    """Return up to two valid indices from `picked`, or else the series with the highest outlier score."""
    return [index for index in dict.fromkeys(picked or ()) if index < len(similarity.names)][:2] or [
        int(similarity.unusual[0])
    ]


def _build_study(request: Request, query: dict[str, str]) -> Study:
    from lagscope.plotting.colors import get_color_options
    from lagscope.plotting.graph_layout import get_row_order_options

    state = SimilarityState.from_result(request, query)
    similarity = get_similarity(request).keeping(state.keep_percent / 100)
    choices = {"order": get_row_order_options(similarity), "colour": get_color_options(similarity)}
    view = {name: value for name, value in state.display_settings.items() if value in choices[name]}
    return state.source.build_study(similarity, **view)


EXPORT_MENUS = ExportMenus(
    "similarity",
    _build_study,
    [COMPARISON_JOB.last_request_state, routing.QUERY_STATE],
    {"distances": "Matrix of distances", "edges": "Edges", "series": "Modes"},
)
