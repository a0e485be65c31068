"""Figures of a diagnosis: the timeline, actual against expected, an event on the network, and power spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lagscope.arrays import Bools, Floats, Ints, find_true_intervals
from lagscope.diagnosis.findings import Findings
from lagscope.diagnosis.oscillations import Oscillation
from lagscope.diagnosis.results import Event, UnitDifference
from lagscope.formatting import select_time_unit
from lagscope.plotting.graph_elements import Arrow, compute_node_width, format_node_label
from lagscope.plotting.theme import (
    ACCENT,
    BAND,
    INK,
    MUTED,
    WARNING,
    create_axis,
    create_figure,
    escape_text,
    format_label,
)
from lagscope.plotting.time_series import BUCKET_COUNT, compute_min_max_envelope
from lagscope.preprocessing.selection import build_time_axes
from lagscope.recording import Recording

HEALTHY_COLOR = "rgba(0, 158, 115, 0.16)"
EVENT_COLOR = "rgba(196, 80, 10, 0.14)"
SELECTED_COLOR = "rgba(242, 182, 50, 0.45)"
EXTRAPOLATED_COLOR = "rgba(123, 94, 167, 0.7)"
MAX_MARKER_COUNT = 300
MAX_PANEL_COUNT = 4
MAX_LINE_COUNT = 12
MAX_NODE_COUNT = 8
MAX_ROW_WIDTH = 480
MIN_CONTEXT_SAMPLE_COUNT = 30
LAYER_HEIGHT = 56
BAND_COUNT = 150
LEGEND = {"x": 1, "xanchor": "right", "itemclick": False, "itemdoubleclick": False, "traceorder": "normal"}


@dataclass(frozen=True)
class SpreadGraph:
    """The part of the network around an event. A channel that departed has its rank of onset in its label."""

    labels: list[str]
    positions: Floats
    arrows: list[Arrow]
    unaffected_labels: set[str]
    cause_label: str


def plot_timeline(data: Recording, channel: str, findings: Findings | None, selected: Event | None = None) -> go.Figure:
    """Plot `channel` with the baseline and the events shaded. A marker's `customdata` is its event's rank."""
    times = np.concatenate(build_time_axes(data))
    index = data.get_channel_index(channel)
    values = np.concatenate([run[:, index] for run in data.runs])
    line = _build_line(times, values, escape_text(channel), {"color": ACCENT, "width": 1})
    shapes = []
    events = findings.events[:MAX_MARKER_COUNT] if findings else ()
    if findings and findings.diagnosis:
        is_healthy = _build_span_mask(*findings.diagnosis.baseline_period or (0, 0), len(times))
        shapes += _build_shading(times, is_healthy, "Healthy", HEALTHY_COLOR)
        shapes += _build_shading(times, findings.diagnosis.alarms, "Event", EVENT_COLOR)
    if selected:
        is_selected = _build_span_mask(selected.start, selected.end, len(times))
        shapes += _build_shading(times, is_selected, "Chosen event", SELECTED_COLOR)
    markers = {
        "type": "scatter", "mode": "markers", "yaxis": "y2", "showlegend": False, "cliponaxis": False,
        "x": times[[(event.start + event.end - 1) // 2 for event in events]], "y": [0] * len(events),
        "customdata": list(range(len(events))), "hovertemplate": "%{text}<extra></extra>",
        "text": [f"{event.kind.capitalize()}: {escape_text(event.causes[0])}" for event in events],
        "marker": {
            "symbol": "triangle-down", "color": WARNING, "line": {"width": 0}, "opacity": 1,
            "size": [6 + 7 * (event.severity / (events[0].severity or 1)) ** 0.5 for event in events],
        },
    }  # fmt: skip
    return create_figure(
        [line | {"showlegend": False, "hovertemplate": "%{x}: %{y:.5g}<extra></extra>"}, markers],
        xaxis=_create_time_axis(times, data.interval),
        yaxis={"domain": [0, 0.88], "fixedrange": True, "nticks": 4, "ticklabelstandoff": 4},
        yaxis2={"domain": [0.88, 1], "fixedrange": True, "visible": False},
        annotations=[_build_title(channel, data.units[index], 1)],
        shapes=shapes,
        showlegend=True,
        legend=LEGEND,
        margin={"t": 24, "r": 14, "b": 0},
    )


def plot_event(findings: Findings, event: Event, channels: Sequence[str] = ()) -> go.Figure:
    """Plot actual against expected around `event`. `channels` defaults to the cause and the first departures."""
    diagnosis = findings.diagnosis
    assert diagnosis, "An event belongs to a diagnosis."
    channels = channels or select_event_channels(event)
    context = max((event.end - event.start) // 2, MIN_CONTEXT_SAMPLE_COUNT)
    first = event.start if event.onset is None else min(event.start, event.onset)
    run_bounds = np.cumsum([0, *(diagnosis.run_lengths or [len(findings.times)])])
    run = run_bounds.searchsorted(event.start, "right")
    rows = slice(max(first - context, run_bounds[run - 1]), min(event.end + context, run_bounds[run]))
    times = findings.times[rows]
    traces = []
    axes = {}
    titles = []
    for position, channel in enumerate(channels):
        index = diagnosis.names.index(channel)
        expected = diagnosis.expected[rows, index]
        panel = [
            _build_band(times, expected, diagnosis.band[rows, index]),
            _build_line(times, expected, "Expected", {"color": MUTED, "width": 1}),
            _build_line(times, diagnosis.actual[rows, index], "Actual", {"color": ACCENT, "width": 1.5}),
        ]
        suffix = position + 1 if position else ""
        traces += [trace | {"yaxis": f"y{suffix}", "showlegend": not position} for trace in panel]
        top = 1 - position / len(channels)
        domain = [max(top - 1 / len(channels), 0), top - 0.055]
        axes[f"yaxis{suffix}"] = {"domain": domain, "fixedrange": True, "nticks": 4, "ticklabelstandoff": 4}
        titles.append(_build_title(channel, diagnosis.units[index], domain[1]))
    is_in_event = _build_span_mask(event.start, event.end, len(findings.times))
    shapes = _build_shading(times, is_in_event[rows], "Event", EVENT_COLOR)
    shapes += _build_shading(times, diagnosis.is_extrapolated[rows], "Outside the baseline", EXTRAPOLATED_COLOR, 0.02)
    return create_figure(
        traces,
        xaxis=_create_time_axis(times, findings.interval)
        | {"anchor": "free", "position": 0, "tickangle": 0, "nticks": 6},
        annotations=titles,
        shapes=shapes,
        legend=LEGEND,
        hovermode="x unified",
        margin={"t": 24, "r": 14, "b": 0},
        **axes,
    )


def select_event_channels(event: Event, required: str = "") -> list[str]:
    """Return at most MAX_PANEL_COUNT departed channels in order of onset, with the cause and `required` among them."""
    names = [departure.channel for departure in event.departures]
    by_priority = sorted(names, key=lambda name: name not in (event.causes[0], required))
    return [name for name in names if name in by_priority[:MAX_PANEL_COUNT]]


def plot_like_units(findings: Findings, selected: UnitDifference) -> go.Figure:
    """Plot the quantity of `selected` over time for its unit, in front of at most MAX_LINE_COUNT like units."""
    diagnosis = findings.diagnosis
    assert diagnosis, "A difference belongs to a diagnosis."
    others = [item for item in list_like_units(findings, selected) if item is not selected][:MAX_LINE_COUNT]
    traces = []
    for item in [*others, selected]:
        values = diagnosis.actual[:, diagnosis.names.index(item.channel)]
        if item is selected:
            traces.append(_build_line(findings.times, values, escape_text(item.name), {"color": ACCENT, "width": 2}))
        else:
            line = _build_line(findings.times, values, "Like units", {"color": MUTED, "width": 1})
            traces.append(line | {"showlegend": not traces, "opacity": 0.5})
        traces[-1]["hovertemplate"] = f"%{{x}}: %{{y:.5g}}<extra>{escape_text(item.name)}</extra>"
    return create_figure(
        traces,
        xaxis=_create_time_axis(findings.times, findings.interval),
        yaxis={"fixedrange": True, "ticklabelstandoff": 4},
        annotations=[_build_title(selected.quantity, selected.unit, 1)],
        showlegend=True,
        legend=LEGEND,
        margin={"t": 24, "r": 14, "b": 0},
    )


def list_like_units(findings: Findings, selected: UnitDifference) -> list[UnitDifference]:
    """Return the differences in the quantity of `selected`, the lowest first."""
    items = [
        item for item in findings.unit_differences if (item.quantity, item.unit) == (selected.quantity, selected.unit)
    ]
    return sorted(items, key=lambda item: item.difference)


def plot_power_spectra(oscillation: Oscillation, interval: float | None, max_count: int = 6) -> go.Figure:
    """Plot the spectra of the source's and the strongest channels, `max_count` in all, against the period."""
    symbol, unit_seconds = select_time_unit(oscillation.period * interval) if interval else ("samples", 1)
    scale = (interval or 1) / unit_seconds
    # A raw periodogram is too noisy to read, so it is averaged in bands of equal width in log frequency.
    first = max(int(np.searchsorted(oscillation.frequencies, 1 / (8 * oscillation.period))), 1)
    starts = np.unique(np.geomspace(first, len(oscillation.frequencies), BAND_COUNT, endpoint=False).astype(int))
    counts = np.diff(starts, append=len(oscillation.frequencies))
    periods = scale * counts / np.add.reduceat(oscillation.frequencies, starts)
    spectra = dict(zip(oscillation.channels, oscillation.spectra, strict=True))
    names = list(dict.fromkeys([*oscillation.source_channels, *spectra]))[:max_count]
    traces = [
        {
            "type": "scatter", "mode": "lines", "x": periods, "y": np.add.reduceat(spectra[name], starts) / counts,
            "name": format_label(name, 30), "line": {"width": 1.4},
        }
        for name in names
    ]  # fmt: skip
    period = oscillation.period * scale
    marker = {"type": "line", "x0": period, "x1": period, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    return create_figure(
        traces,
        xaxis=create_axis(f"Period ({symbol})", type="log", dtick="D2", minorloglabels="complete"),
        yaxis=create_axis("Relative power density", type="log", dtick=1, exponentformat="power"),
        shapes=[marker | {"line": {"color": SELECTED_COLOR, "width": 8}}],
        showlegend=True,
    )


def build_spread_graph(findings: Findings, event: Event) -> SpreadGraph:
    """Lay out the cause, its departed neighbours, the other linked departures, and then its other neighbours."""
    ranks = {departure.channel: rank for rank, departure in enumerate(event.departures, 1)}
    cause = event.causes[0]
    links = [edge for edge in findings.network.links if not edge.via]
    pairs = [(edge.source, edge.target) for edge in links]
    neighbours = [name for pair in pairs if cause in pair for name in pair]
    linked = {name for pair in pairs if ranks.keys() >= set(pair) for name in pair}
    departed = sorted((name for name in ranks if name in linked), key=lambda name: name not in neighbours)
    names = list(dict.fromkeys([cause, *departed, *neighbours]))[:MAX_NODE_COUNT]
    names = [name for name in names if name == cause or any(name in pair and {*pair} <= {*names} for pair in pairs)]
    arrows = []
    for edge in links:
        is_affected = edge.source in ranks and edge.target in ranks
        if edge.source in names and edge.target in names and (is_affected or cause in (edge.source, edge.target)):
            pair = names.index(edge.source), names.index(edge.target)
            kind = ("found" if is_affected else "same") + ("" if edge.is_directed else " undirected")
            arrows.append(Arrow(*pair, kind, width=3 if is_affected else 1.5))
    labels = [f"{ranks[name]}. {name}" if name in ranks else name for name in names]
    positions = _arrange_in_rows(labels, _compute_depths(len(names), arrows))
    return SpreadGraph(labels, positions, arrows, set(names) - ranks.keys(), labels[0])


def _compute_depths(node_count: int, arrows: list[Arrow]) -> dict[int, int]:
    """Return each node's row by breadth-first search from node 0: one below its source, or one above its target."""
    depths: dict[int, int] = {}
    for root in range(node_count):
        queue = [] if root in depths else [root]
        depths.setdefault(root, 0)
        for node in queue:
            for arrow in arrows:
                for near, far, step in (arrow.source, arrow.target, 1), (arrow.target, arrow.source, -1):
                    if near == node and far not in depths:
                        depths[far] = depths[node] + step
                        queue.append(far)
    return depths


def _arrange_in_rows(labels: list[str], depths: dict[int, int]) -> Floats:
    """Return the centres of the nodes. A row wraps at MAX_ROW_WIDTH, so that the labels stay legible."""
    width = max(compute_node_width(format_node_label(label)) for label in labels) + 24
    rows = [
        row
        for depth in sorted(set(depths.values()))
        for row in batched(
            (node for node in depths if depths[node] == depth), max(int(MAX_ROW_WIDTH // width), 2), strict=False
        )
    ]
    positions = np.zeros((len(labels), 2))
    for index, row in enumerate(rows):
        positions[list(row), 0] = width * (np.arange(len(row)) - (len(row) - 1) / 2)
        positions[list(row), 1] = LAYER_HEIGHT * index
    return positions - positions.min(0)


def _build_span_mask(start: int, end: int, sample_count: int) -> Bools:
    indices = np.arange(sample_count)
    return (indices >= start) & (indices < end)


def _get_bucket_starts(sample_count: int) -> Ints:
    return np.linspace(0, sample_count, min(sample_count, BUCKET_COUNT), endpoint=False, dtype=int)


def _build_line(times: np.ndarray, values: Floats, name: str, line: dict[str, Any]) -> dict[str, Any]:
    if len(times) > 2 * BUCKET_COUNT:
        starts = _get_bucket_starts(len(times))
        times, values = np.repeat(times[starts], 2), compute_min_max_envelope(values, starts)
    return {"type": "scatter", "mode": "lines", "x": times, "y": values, "name": name, "line": line}


def _build_band(times: np.ndarray, expected: Floats, half_widths: Floats) -> dict[str, Any]:
    """Return one closed polygon for each interval without NaN, since a fill between two lines bridges their gaps."""
    starts = _get_bucket_starts(len(times))
    low = np.fmin.reduceat(expected - half_widths, starts)
    high = np.fmax.reduceat(expected + half_widths, starts)
    indices = []
    y = []
    for start, stop in find_true_intervals(np.isfinite(low) & np.isfinite(high)):
        indices += [*starts[start:stop], *starts[start:stop][::-1], starts[start]]
        y += [*high[start:stop], *low[start:stop][::-1], np.nan]
    return {
        "type": "scatter", "mode": "lines", "x": times[indices], "y": np.array(y), "fill": "toself", "fillcolor": BAND,
        "line": {"width": 0}, "name": "Normal range", "hoverinfo": "skip",
    }  # fmt: skip


def _build_shading(times: np.ndarray, mask: Bools, name: str, color: str, height: float = 1) -> list[dict[str, Any]]:
    """Return one path shape for the buckets in which `mask` is ever true, if any. `height` is a fraction."""
    starts = _get_bucket_starts(len(times))
    edges = [str(time).replace("T", "_") for time in times[[*starts, -1]]]
    spans = find_true_intervals(np.logical_or.reduceat(mask, starts))
    path = "".join(f"M{edges[start]},0H{edges[stop]}V{height}H{edges[start]}Z" for start, stop in spans)
    shape = {"type": "path", "path": path, "xref": "x", "yref": "paper", "fillcolor": color, "line": {"width": 0}}
    return [shape | {"name": name, "showlegend": True, "layer": "below"}] if path else []


def _create_time_axis(times: np.ndarray, interval: float | None) -> dict[str, Any]:
    title = "" if times.dtype.kind == "M" else "Time (s)" if interval else "Row"
    return create_axis(title, range=[str(times.min()), str(times.max())], type="linear" if title else "date")


def _build_title(name: str, unit: str, y: float) -> dict[str, Any]:
    return {
        "text": f"<b>{format_label(name, 50)}</b>  {escape_text(unit)}",
        "font": {"size": 11, "color": INK}, "showarrow": False,
        "xref": "paper", "x": 0, "xanchor": "left", "yref": "paper", "y": y, "yanchor": "bottom", "borderpad": 1,
    }  # fmt: skip
