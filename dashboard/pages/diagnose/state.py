"""Shared state of the Diagnose page: its view state, its job, and export."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lagscope.dashboard import sources
from lagscope.dashboard.components.export_menus import ExportMenus
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.pages import DIAGNOSIS_EXAMPLE
from lagscope.dashboard.query_fields import Field, IndexList, declare_index, declare_text
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import saved_analyses
from lagscope.dashboard.study_urls import SAVED_BASELINE_PREFIX
from lagscope.dashboard.view_state import ViewState
from lagscope.diagnosis.like_units import group_like_units

if TYPE_CHECKING:
    from lagscope.diagnosis.findings import Findings
    from lagscope.recording import Recording
    from lagscope.study import Study

type Request = dict[str, Any]
"""{"data": source name, "exogenous": channel indices, "baseline": [start, end], a baseline's name, or None}."""
BASELINE_KINDS = {"period": "A period", "file": "A file"}
TABS = {"events": "Events", "oscillations": "Oscillations", "units": "Like units"}
FORM_FIELDS = ("kind", "start", "end", "baseline", "exogenous")
"""Each is a component id suffix and a URL query key."""
SELECTION_FIELDS = ("event", "oscillation", "unit")
"""The index of each tab's selected item. Each is a store id suffix and a URL query key."""
MAX_ITEM_COUNT = 10**6


class DiagnoseState(ViewState):
    DEFAULT_SOURCE_NAME = DIAGNOSIS_EXAMPLE

    def declare_fields(self) -> Iterable[Field]:
        channel_count = len(self.recording.names)
        return (
            declare_text("kind", "period", BASELINE_KINDS),
            *map(declare_text, ("start", "end"), self._get_default_period(), strict=True),
            declare_text("baseline"),
            IndexList("exogenous", channel_count),
            declare_text("tab", "events", self.tabs),
            declare_index("channel", channel_count),
            *(declare_index(name, MAX_ITEM_COUNT, 0) for name in SELECTION_FIELDS),
        )

    def _get_default_period(self) -> list[str | None]:
        """Return the bounds of the example's healthy period. Other data have no default."""
        from lagscope.simulators.cooling_faults import HEALTHY_FRACTION

        if self.source.system != DIAGNOSIS_EXAMPLE:
            return [None, None]
        recording = self.source.load_full_recording()
        times = recording.get_time_axis()[[0, round(HEALTHY_FRACTION * len(recording.runs[0])) - 1]]
        return [f"{time:%Y-%m-%d %H:%M}" for time in times.tolist()]

    @cached_property
    def tabs(self) -> dict[str, str]:
        has_like_units = bool(group_like_units(self.recording.names, self.recording.units))
        return {name: title for name, title in TABS.items() if name != "units" or has_like_units}

    @property
    def request(self) -> Request:
        """The part of the state that determines the result, and under which the result is cached."""
        period = [self["start"] or "", self["end"] or ""]
        baseline = self["baseline"] if self["kind"] == "file" else period if any(period) else None
        return {"data": self.source_name, "baseline": baseline, "exogenous": sorted(self["exogenous"])}


def load_baseline(name: str) -> Recording | None:
    """Return the recording of a source, or the baseline of the saved diagnosis that `name` refers to."""
    if name.startswith(SAVED_BASELINE_PREFIX):
        return getattr(saved_analyses.load_study(name.removeprefix(SAVED_BASELINE_PREFIX)).result, "baseline", None)
    return sources.load_recording(name)


def _compute_findings(request: Request) -> Findings:
    from lagscope.diagnosis.findings import diagnose

    baseline = request["baseline"]
    return diagnose(
        sources.load_recording(request["data"]),
        baseline=load_baseline(baseline) if isinstance(baseline, str) else baseline and tuple(baseline),
        exogenous=request["exogenous"],
    )


DIAGNOSIS_JOB = Job("diagnosis", _compute_findings)


def _build_study(request: Request) -> Study:
    return Source.from_name(request["data"]).build_study(DIAGNOSIS_JOB.get_result(request))


EXPORT_MENUS = ExportMenus(
    "diagnosis",
    _build_study,
    [DIAGNOSIS_JOB.last_request_state],
    {"events": "Events", "departures": "Order of departure", "oscillations": "Oscillations"},
)
