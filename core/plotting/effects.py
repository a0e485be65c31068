"""Figures of effects in the channels' units: the step response, the steady-state curve and an attribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lagscope.arrays import Floats
from lagscope.effects import Attribution, Effect
from lagscope.effects.quantities import format_number
from lagscope.errors import InputError
from lagscope.formatting import select_time_unit
from lagscope.plotting.theme import (
    ACCENT,
    BAND,
    EDGE,
    INK,
    MUTED,
    PALETTE,
    create_axis,
    create_figure,
    escape_text,
    format_label,
    format_with_unit,
)

MAX_NAME_LENGTH = 24
PRE_STEP_FRACTION = 0.08
EXCLUDED_COLOR = PALETTE[1]
PERIOD_COLORS = {"Before": MUTED, "After": ACCENT}
MAX_TREND_POINT_COUNT = 600


def plot_step_response(effect: Effect) -> go.Figure:
    """Plot the target's change after a step of one unit in the source at time 0, with its 95% band."""
    response = effect.step_response
    if response is None:
        raise InputError(f"There is no step response to plot. {effect.reason}")
    symbol = "samples"
    # The line starts before the step, so that an immediate response shows as a jump.
    times = np.append([-PRE_STEP_FRACTION * response.lags[-1], 0], response.lags)
    if effect.sample_interval:
        symbol, unit_seconds = select_time_unit(times[-1] * effect.sample_interval / 2)
        times = times * effect.sample_interval / unit_seconds
    rows = (np.append([0, 0], row) for row in (response.values, response.lower, response.upper))
    extent = np.concatenate([[0], response.lower, response.upper])
    margin = 0.06 * np.ptp(extent)
    step = f"+1 {escape_text(effect.source_unit)}".rstrip()
    return create_figure(
        _build_band_and_line(times, *rows, name="Response"),
        xaxis=create_axis(f"Time after {step} in {format_label(effect.source, MAX_NAME_LENGTH)} ({symbol})"),
        yaxis=create_axis(
            f"Δ {_format_title(effect.target, effect.target_unit)}",
            range=[extent.min() - margin, extent.max() + margin],
            zeroline=True,
            zerolinecolor=EDGE,
        ),
        dragmode=False,
    )


def plot_effect_curve(effect: Effect) -> go.Figure:
    """Plot the target's steady state against the source, over the data with the other drivers' effects removed."""
    curve = effect.curve
    if curve is None:
        raise InputError(f"There is no curve to plot. {effect.reason}")
    groups = ("Data", ~curve.is_excluded, MUTED, 0.25), ("Left out of the fit", curve.is_excluded, EXCLUDED_COLOR, 0.6)
    points = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": curve.source_values[is_member],
            "y": curve.partial_residuals[is_member],
            "marker": {"size": 3.5, "color": color, "opacity": opacity},
            "hoverinfo": "skip",
        }
        for name, is_member, color, opacity in groups
        if is_member.any()
    ]
    name = "Association" if effect.is_association else "Effect"
    # A few extreme residuals would flatten the curve.
    extent = np.append(curve.values, np.quantile(np.append(curve.partial_residuals, curve.values), [0.003, 0.997]))
    margin = 0.06 * np.ptp(extent)
    return create_figure(
        [*points, *_build_band_and_line(curve.grid, curve.values, curve.lower, curve.upper, name=name)],
        legend={"itemsizing": "constant"},
        xaxis=create_axis(_format_title(effect.source, effect.source_unit)),
        yaxis=create_axis(
            _format_title(effect.target, effect.target_unit), range=[extent.min() - margin, extent.max() + margin]
        ),
        dragmode=False,
    )


def plot_attribution(attribution: Attribution) -> go.Figure:
    """Plot each driver's contribution with its 95% interval, the unexplained rest, and the total change."""
    contributions = attribution.contributions
    changes = [*(item.change for item in contributions), attribution.unexplained, attribution.change]
    labels = [
        format_label(item.source, MAX_NAME_LENGTH) + " (association)" * item.is_association for item in contributions
    ]
    indices = list(range(len(changes)))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": changes,
        "y": indices,
        "width": 0.6,
        "marker": {"color": [*[ACCENT] * len(contributions), EDGE, MUTED]},
        "error_x": {
            "array": [item.change_interval[1] - item.change for item in contributions],
            "color": INK,
            "thickness": 1,
        },
        "hoverinfo": "skip",
    }
    value_labels = [
        {"xref": "paper", "x": 1, "xanchor": "right", "xshift": 56, "y": index, "showarrow": False}
        | {"text": format_number(change, signed=True)}
        for index, change in enumerate(changes)
    ]
    return create_figure(
        [bars],
        xaxis=create_axis(
            f"Change of {_format_title(attribution.target, attribution.unit)}", zeroline=True, zerolinecolor=EDGE
        ),
        yaxis={
            "tickvals": indices,
            "ticktext": [*labels, "Unexplained", "Total change"],
            "range": [len(changes) - 0.5, -0.5],
            "tickfont": {"size": 12, "color": INK},
            "showgrid": False,
        },
        annotations=value_labels,
        margin={"t": 4, "r": 64},
        showlegend=False,
        dragmode=False,
    )


def plot_periods(values: Floats, title: str, periods: Sequence[tuple[int, int]]) -> go.Figure:
    """Plot block means of `values` by sample index, without axes or margins, and shade the two `periods`."""
    starts = np.arange(0, len(values), len(values) // MAX_TREND_POINT_COUNT + 1)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.nan_to_num(values), starts) / np.add.reduceat(np.isfinite(values), starts, dtype=int)
    line = {"type": "scatter", "x": starts, "y": means, "name": escape_text(title), "line": {"color": INK, "width": 1}}
    shapes = [
        {"type": "rect", "yref": "paper", "x0": start, "x1": end, "y0": 0, "y1": 1, "layer": "below"}
        | {"fillcolor": color, "opacity": 0.16, "line": {"width": 0}}
        for color, (start, end) in zip(PERIOD_COLORS.values(), periods, strict=True)
    ]
    return create_figure(
        [line | {"hoverinfo": "skip"}],
        xaxis={"visible": False, "range": [0, len(values)]},
        yaxis={"visible": False},
        shapes=shapes,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        dragmode=False,
    )


def _format_title(name: str, unit: str) -> str:
    return format_label(name, MAX_NAME_LENGTH) + format_with_unit("", unit)


def _build_band_and_line(x: Floats, values: Floats, lower: Floats, upper: Floats, *, name: str) -> list[dict[str, Any]]:
    common = {"type": "scatter", "mode": "lines"}
    band = {
        "name": "95% interval",
        "x": np.append(x, x[::-1]),
        "y": np.append(upper, lower[::-1]),
        "fill": "toself",
        "fillcolor": BAND,
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    line = {
        "name": name,
        "x": x,
        "y": values,
        "line": {"color": ACCENT, "width": 2.5},
        "hovertemplate": "%{x:.5g}: %{y:.4g}<extra></extra>",
    }
    return [common | band, common | line]
