"""Shared state of the Changes page: its view state, its two jobs, and export."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.components.export_menus import ExportMenus
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.query_fields import Field, IndexList, declare_index, declare_text
from lagscope.dashboard.view_state import ViewState
from lagscope.errors import InputError
from lagscope.influence.registry import DEFAULT_METHOD, METHODS
from lagscope.parameters import Settings
from lagscope.similarity.registry import METRIC, METRICS, MODES

if TYPE_CHECKING:
    from lagscope.change_detection.results import Changes
    from lagscope.change_detection.strength import Strength
    from lagscope.recording import Recording
    from lagscope.study import Study

type Request = dict[str, Any]
"""{"data": source name, "settings": keyword arguments of `changes`}, and one of "periods": two (start, end) pairs,
"modes": the keyword arguments of `compare` and two modes, or "other": the name of the later source."""
COMPARISON_KINDS = {"periods": "Periods", "modes": "Modes", "files": "Files"}
PERIOD_FIELDS = ("before_from", "before_to", "after_from", "after_to")
MODE_FIELDS = ("before_mode", "after_mode")
FORM_FIELDS = ("kind", *PERIOD_FIELDS, "mode_window", "mode_count", *MODE_FIELDS, "other", "exogenous")
"""Each is a component id suffix and a URL query key."""
PARAMETERS = METHODS[DEFAULT_METHOD].method_parameters
CONTROLS = ControlGroup("changes")
MODE_PARAMETERS = (METRIC, *dict.fromkeys(item for metric in METRICS.values() for item in metric.parameters))
"""They have no controls here. They are inherited from the Similarity page, so that both pages find the same modes."""


class ChangesState(ViewState):
    DISPLAY_KEYS = ("window",)

    def declare_fields(self) -> Iterable[Field]:
        from lagscope.similarity.windows import suggest_window

        channel_count = len(self.recording.names)
        default_bounds = next(iter(self.period_presets.values()))
        return (
            declare_text("kind", "periods", COMPARISON_KINDS),
            *(declare_text(name, bound) for name, bound in zip(PERIOD_FIELDS, default_bounds, strict=True)),
            declare_text("mode_window", suggest_window(self.recording)),
            replace(MODES, name="mode_count"),
            *(declare_index(name, int(MODES.high), index) for index, name in enumerate(MODE_FIELDS)),
            *MODE_PARAMETERS,
            IndexList("channels", channel_count),
            declare_text("other"),
            IndexList("exogenous", channel_count),
            *PARAMETERS,
            IndexList("pair", channel_count, lengths=[2]),
            declare_text("window"),
        )

    @cached_property
    def period_presets(self) -> dict[str, tuple[str, ...]]:
        """The values of `PERIOD_FIELDS` by title. The first are the defaults."""
        from lagscope.change_detection.periods import suggest_period_pairs

        return {title: (*before, *after) for title, (before, after) in suggest_period_pairs(self.recording).items()}

    @property
    def inherited_mode_settings(self) -> Settings:
        """The settings of `compare` that came from the Similarity page and differ from their defaults."""
        values = {item.name: self[item.name] for item in MODE_PARAMETERS if self[item.name] != item.default}
        return values | ({"channels": self.get_channel_names("channels")} if self["channels"] else {})

    @property
    def request(self) -> Request:
        """The part of the state that determines the result, and under which the result is cached."""
        settings = self.get_values(PARAMETERS) | {"exogenous": self.get_channel_names("exogenous")}
        request: Request = {"data": self.source_name, "settings": settings}
        if self["kind"] == "periods":
            bounds = [self[name] for name in PERIOD_FIELDS]
            return request | {"periods": [bounds[:2], bounds[2:]]}
        if self["kind"] == "modes":
            window = self["mode_window"] or self.fields["mode_window"].default
            options = self.inherited_mode_settings | {"window": window, "modes": self["mode_count"]}
            return request | {"modes": [options, *(self[name] for name in MODE_FIELDS)]}
        return request | {"other": self["other"]}


def _get_compared_recordings(request: Request) -> list[Recording]:
    from lagscope.change_detection.periods import between
    from lagscope.similarity.api import compare
    from lagscope.similarity.results import format_mode_name

    recording = sources.load_recording(request["data"])
    if "periods" in request:
        return [between(recording, *period) for period in request["periods"]]
    if "other" in request:
        return [recording, sources.load_recording(request["other"])]
    options, *modes = request["modes"]
    similarity = compare(recording, **options)
    if max(modes) >= similarity.mode_count:
        raise InputError(
            f"Windows of {options['window']} show no {format_mode_name(max(modes))}, "
            f"only {similarity.mode_count or 'none'}. The Similarity page shows which there are."
        )
    return [similarity.periods(recording, mode) for mode in modes]


def get_full_recording(request: Request) -> Recording:
    """Return the recording over which edge strength is computed."""
    from lagscope.change_detection.periods import concatenate_recordings

    return (
        concatenate_recordings(*_get_compared_recordings(request))
        if "other" in request
        else sources.load_recording(request["data"])
    )


def _detect_changes(request: Request) -> Changes:
    from lagscope.change_detection.api import changes

    return changes(*_get_compared_recordings(request), **request["settings"])


def _compute_edge_strength(strength_request: dict[str, Any]) -> Strength:
    from lagscope.change_detection.strength import compute_pair_strength

    result = CHANGE_DETECTION_JOB.get_result(strength_request["request"])
    return compute_pair_strength(
        result,
        result.pairs[strength_request["edge"]],
        get_full_recording(strength_request["request"]),
        strength_request["window"],
    )


CHANGE_DETECTION_JOB = Job("change-detection", _detect_changes)
EDGE_STRENGTH_JOB = Job("edge-strength", _compute_edge_strength)


def get_changes(request: Request | None) -> Changes:
    """Return the result of `request`. Raise PreventUpdate if `request` is None."""
    if request is None:
        raise PreventUpdate
    return CHANGE_DETECTION_JOB.get_result(request)


def _build_study(request: Request, query: dict[str, str]) -> Study:
    from lagscope.study import Study

    result = get_changes(request)
    state = ChangesState.from_result(request, query)
    return (
        Study(result, get_full_recording(request), view=state.display_settings)
        if "other" in request
        else state.source.build_study(result, **state.display_settings)
    )


EXPORT_MENUS = ExportMenus(
    "changes",
    _build_study,
    [CHANGE_DETECTION_JOB.last_request_state, routing.QUERY_STATE],
    {"changes": "Changes"},
    is_reproducible=False,
)
