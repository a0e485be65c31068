"""The template context of a diagnosis, for its full report and its one-page report of exceptions."""

from typing import Any

from lagscope.diagnosis.findings import FORMATTERS, Findings
from lagscope.diagnosis.results import Event
from lagscope.plotting.diagnosis import (
    build_spread_graph,
    plot_event,
    plot_like_units,
    plot_power_spectra,
    plot_timeline,
    select_event_channels,
)
from lagscope.plotting.svg import draw_event
from lagscope.recording import Recording

MAX_DETAILED_COUNT = 5


def _draw_spread(findings: Findings, event: Event) -> Any:
    return draw_event(findings, event) if event.departures[1:] and build_spread_graph(findings, event).arrows else None


def build_diagnosis_context(data: Recording | None, findings: Findings) -> dict[str, Any]:
    """Return the context of report/diagnosis.html and report/exceptions.html. The timeline requires `data`."""
    events = findings.events[:MAX_DETAILED_COUNT]
    timeline = None
    if data and findings.diagnosis:
        channel = events[0].causes[0] if events else findings.diagnosis.names[0]
        timeline = plot_timeline(data, channel, findings)
    return FORMATTERS | {
        "timeline": timeline,
        "cause_figure": plot_event(findings, events[0], events[0].causes[:1]) if events else None,
        "details": [
            (event, plot_event(findings, event), len(select_event_channels(event)), _draw_spread(findings, event))
            for event in events
        ],
        "unit_figures": [(item, plot_like_units(findings, item)) for item in findings.outliers[:MAX_DETAILED_COUNT]],
        "spectra": [
            (oscillation, plot_power_spectra(oscillation, findings.interval))
            for oscillation in findings.oscillations[:MAX_DETAILED_COUNT]
        ],
    }
