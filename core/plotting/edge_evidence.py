"""Figures of the evidence for one edge: partial effect, scatter plot, lag-aligned series and rolling strength."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lagscope.arrays import Floats
from lagscope.change_detection.strength import Strength
from lagscope.formatting import format_lag
from lagscope.influence.analysis import Analysis
from lagscope.influence.graph import Edge
from lagscope.influence.network import Network
from lagscope.plotting.theme import (
    ACCENT,
    BAND,
    GRID,
    MUTED,
    PALETTE,
    WARNING,
    create_axis,
    create_figure,
    format_label,
    format_with_unit,
)

MAX_POINTS = 1_500
MAX_FITTED_POINTS = 20_000
MAX_KNOTS = 12
POINTS_PER_KNOT = 40
INITIAL_SAMPLE_COUNT = 80
"""The initial width of the x axis in samples, at which individual oscillations are visible."""
MAX_SAMPLE_COUNT = 3_000
MIN_AXIS_BREAK_FRACTION = 0.7
MAX_GAP_STEPS = 12
"""The line is interrupted where consecutive windows are more than this many median steps apart."""


def orient_for_evidence(network: Network, edge: Edge) -> tuple[int, int]:
    """Return the (source, target) indices of `edge`. An undirected link gets an order that has a fitted curve."""
    pair = network.get_channel_index(edge.source), network.get_channel_index(edge.target)
    if edge.is_directed or not (effects := network.effects):
        return pair
    return min(pair, (pair[1], pair[0]), key=lambda candidate: bool(np.isnan(effects.target_change[candidate]).all()))


def plot_effect(network: Network, source: int, target: int) -> go.Figure | None:
    """Plot the partial effect of `source` on `target`. Return None if no curve was fitted."""
    effects = network.effects
    units = network.units
    if effects is None or not network.linked[source, target] or np.isnan(effects.target_change[source, target]).all():
        return None
    curve = {"x": effects.source_values[source, target], "y": effects.target_change[source, target]}
    lag = int(network.lags[source, target])
    lag_text = f"{format_lag(lag, network.interval)} earlier" if lag else "same sample"
    source_name = format_label(network.names[source], 28)
    target_name = format_label(network.names[target], 14)
    return create_figure(
        [
            {
                "type": "scatter",
                "mode": "lines",
                "line": {"color": ACCENT},
                "hovertemplate": "%{x:.5g}: %{y:+.3g}<extra></extra>",
                **curve,
            }
        ],
        xaxis=create_axis(f"{source_name}{format_with_unit('', units[source])}, {lag_text}"),
        yaxis=create_axis(
            f"Δ {target_name}{format_with_unit('', units[target])}", zeroline=True, zerolinecolor=GRID, zerolinewidth=2
        ),
        margin={"t": 8},
        dragmode=False,
    )


def plot_scatter_fit(analysis: Analysis, source: int, target: int) -> go.Figure:
    """Plot `target` against `source` at the link's lag (0 without a directed edge), in the channels' units.

    The solid curve is fitted to this pair alone. The dashed one is the model's partial effect, where it has one for
    this order of the pair, shifted to the mean of the data.
    """
    network = analysis.network
    lag = int(network.lags[source, target])
    x, y = _collect_pairs(analysis, source, target, lag).T
    visible_indices = _sample_indices(len(x), MAX_POINTS)
    marker = {"size": 3.5, "color": MUTED, "opacity": 0.3}
    points = {
        "type": "scatter",
        "mode": "markers",
        "name": "Samples",
        "x": x[visible_indices],
        "y": y[visible_indices],
        "marker": marker,
    }
    traces = [points | {"hoverinfo": "skip", "showlegend": False}]
    if len(x) and np.ptp(x):
        traces.append(_build_line("Fitted curve", *_fit_linear_spline(x, y), color=ACCENT, width=2.5))
        if network.effects and np.isfinite(network.effects.target_change[source, target]).all():
            grid = network.effects.source_values[source, target]
            partial_effect = network.effects.target_change[source, target]
            offset = np.mean(y - np.interp(x, grid, partial_effect))
            traces.append(_build_line("Direct effect", grid, partial_effect + offset, color=WARNING, dash="dash"))
    x_title, y_title = (
        format_label(network.names[index], length) + format_with_unit("", network.units[index])
        for index, length in ((source, 28), (target, 18))
    )
    lag_text = f", {format_lag(lag, network.interval)} earlier" if lag else ""
    return create_figure(
        traces, xaxis=create_axis(x_title + lag_text), yaxis=create_axis(y_title), showlegend=True, dragmode=False
    )


def _collect_pairs(analysis: Analysis, source: int, target: int, lag: int) -> Floats:
    """Return the finite pairs (source[t - lag], target[t]) of all runs. Shape: (sample_count, 2)."""
    blocks = []
    for run in range(len(analysis.data.runs)):
        target_values = analysis.get_values(target, run)[lag:]
        blocks.append(np.column_stack([analysis.get_values(source, run)[: len(target_values)], target_values]))
    pairs = np.concatenate(blocks)
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    return pairs[_sample_indices(len(pairs), MAX_FITTED_POINTS)]


def _sample_indices(count: int, max_count: int) -> np.ndarray:
    """Return a seeded random sample of indices, since a fixed stride would alias with a daily cycle."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, max_count), replace=False))


def _fit_linear_spline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return knots at quantiles of `x` and the least-squares spline's values there. The extreme 1% are trimmed."""
    knot_count = int(np.clip(len(x) // POINTS_PER_KNOT, 2, MAX_KNOTS))
    knots = np.unique(np.quantile(x, np.linspace(0.005, 0.995, knot_count), method="nearest"))
    if len(knots) < 2:
        knots = np.array([x.min(), x.max()])
    is_inside = (x >= knots[0]) & (x <= knots[-1])
    basis = np.column_stack([np.interp(x[is_inside], knots, unit) for unit in np.eye(len(knots))])
    return knots, np.linalg.lstsq(basis, y[is_inside])[0]


def _build_line(name: str, x: Floats, y: Floats, **line: Any) -> dict[str, Any]:
    hover = "%{x:.5g}: %{y:.5g}<extra></extra>"
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": line, "hovertemplate": hover}


def plot_lag_aligned_series(
    analysis: Analysis, source: int, target: int, max_sample_count: int = MAX_SAMPLE_COUNT
) -> go.Figure:
    """Plot `target` and `source` shifted by the edge's lag, in the longest run's window with the fewest NaNs."""
    data = analysis.data
    lag = int(analysis.network.lags[source, target])
    run = int(np.argmax([len(run) for run in data.runs]))
    target_values = analysis.get_values(target, run)[lag:]
    source_values = analysis.get_values(source, run)[: len(target_values)]
    times = data.get_time_axis(run)[lag:]
    width = min(max(INITIAL_SAMPLE_COUNT, 6 * lag), len(target_values))
    complete_counts = np.concatenate([[0], np.cumsum(~np.isnan(source_values + target_values))])
    start = int((complete_counts[width:] - complete_counts[:-width]).argmax())
    loaded = slice(start, start + max(max_sample_count, width))
    visible = slice(start, start + width)
    lag_text = f", {format_lag(lag, data.interval)} later" if lag else ""
    lines = [
        (source_values, format_label(data.names[source], 16) + lag_text, PALETTE[1]),
        (target_values, format_label(data.names[target], 16), ACCENT),
    ]
    # With x0 and dx the browser need not parse thousands of dates. On a date axis dx is in milliseconds.
    spacing = {"x0": times[start].item(), "dx": (data.interval or 1) * (1e3 if data.starts else 1)}
    traces = [
        {
            "type": "scatter", "mode": "lines", **spacing, "y": _standardize_series(values, visible)[loaded],
            "name": name, "line": {"color": color, "width": 1.4},
            "customdata": values[loaded], "hovertemplate": "%{customdata:.6g}",
        }
        for values, name, color in lines
    ]  # fmt: skip
    time_title = "" if data.starts else "Time (s)" if data.interval else "Sample"
    return create_figure(
        traces,
        xaxis=create_axis(time_title, range=times[visible][[0, -1]].tolist(), nticks=5, automargin=False),
        yaxis=create_axis("Standardised", range=[-3.2, 3.2]),
        margin={"b": 36},
        dragmode="pan",
        hovermode="x",
    )


def _standardize_series(values: np.ndarray, visible: slice) -> np.ndarray:
    observed = values[visible][~np.isnan(values[visible])]
    return (values - observed.mean()) / (observed.std() or 1) if len(observed) else values


def plot_rolling_strength(result: Strength, periods: Mapping[str, tuple[Any, Any]] | None = None) -> go.Figure:
    """Plot an edge's effect over sliding windows. `periods` maps names to (start, end), marked along the top."""
    steps = np.diff(result.times).astype(float)
    has_dates = result.times.dtype.kind == "M"
    breaks = np.flatnonzero((steps <= 0) | (steps > MAX_GAP_STEPS * np.median(steps if len(steps) else 1))) + 1
    lower = (result.effect - result.margin).clip(min=0)
    upper = result.effect + result.margin
    traces: list[dict[str, Any]] = []
    for segment in np.split(np.arange(len(result.times)), breaks):
        x = result.times[segment]
        common = {"type": "scatter", "mode": "lines", "showlegend": not traces}
        band = {
            "x": np.r_[x, x[::-1]],
            "y": np.r_[upper[segment], lower[segment][::-1]],
            "fill": "toself",
            "fillcolor": BAND,
        }
        traces += [
            {**common, **band, "name": "95% interval", "line": {"width": 0}, "hoverinfo": "skip"},
            {**common, "x": x, "y": result.effect[segment], "name": "Effect", "line": {"color": ACCENT, "width": 2}},
        ]
    period_shapes = [
        {
            "type": "rect", "x0": start, "x1": end, "y0": 0.93, "y1": 1, "yref": "paper", "line": {"width": 0},
            "fillcolor": color + "55", "label": {"text": name, "font": {"size": 11}},
        }
        for (name, (start, end)), color in zip((periods or {}).items(), (MUTED, PALETTE[1]), strict=False)
    ]  # fmt: skip
    time_suffix = "" if has_dates else " (s)" if result.interval else " (sample)"
    y_max = 1.15 * min(upper.max(), 2 * result.effect.max() + np.median(result.margin))
    return create_figure(
        traces,
        xaxis=create_axis(
            f"Middle of a window of {format_lag(result.window, result.interval)}{time_suffix}",
            **_build_axis_break(result),
        ),
        yaxis=create_axis(
            f"Effect on {format_label(result.target, 16)}{format_with_unit('', result.unit)}", range=[0, y_max]
        ),
        shapes=period_shapes,
        legend={"traceorder": "reversed"},
        hovermode="x",
        dragmode=False,
    )


def _build_axis_break(strength: Strength) -> dict[str, Any]:
    """Return axis options that omit a gap of most of the time range, as between two files from different weeks."""
    times = np.sort(strength.times)
    if times.dtype.kind != "M" or len(times) < 2 or not strength.interval:
        return {}
    index = int(np.diff(times).argmax())
    margin = np.timedelta64(round(strength.window * strength.interval * 1e6), "us")
    start, end = times[index] + margin, times[index + 1] - margin
    if (end - start) / (times[-1] - times[0]) < MIN_AXIS_BREAK_FRACTION:
        return {}
    ticks = np.unique(times[[0, index + 1]].astype("M8[s]")).astype(str).tolist()
    return {"rangebreaks": [{"bounds": [str(start), str(end)]}], "tickvals": ticks, "tickformat": "%Y-%m-%d %H:%M"}
