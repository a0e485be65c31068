"""Transfer entropy spectra with their surrogate band and significance threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lagscope.formatting import select_time_unit
from lagscope.influence.results import Spectra
from lagscope.plotting.theme import ACCENT, BAND, INK, MUTED, WARNING, create_axis, create_figure, format_label

MILLIBITS_PER_BIT = 1_000
THRESHOLD_LINE = {"color": WARNING, "width": 1.5, "dash": "dot"}


def plot_pair_spectra(spectra: Spectra, names: Sequence[str], interval: float | None) -> go.Figure:
    """Plot both directions between the first two channels side by side, with a shared y axis."""
    lags, lag_title = _compute_lag_axis(spectra, interval)
    traces = []
    titles = []
    for subplot_number, (source, target) in enumerate([(0, 1), (1, 0)], 1):
        traces += _build_spectrum_traces(spectra, source, target, lags, subplot_number)
        title = f"{format_label(names[source], 11)} → {format_label(names[target], 11)}"
        titles.append(
            _build_subplot_title(title, f"x{subplot_number} domain".replace("1", ""), "y domain", y=1, yanchor="bottom")
        )
    for trace in traces[:4]:
        trace["showlegend"] = "name" in trace
    return create_figure(
        traces,
        xaxis=create_axis(lag_title, domain=[0, 0.475]),
        xaxis2=create_axis(lag_title, domain=[0.525, 1], anchor="y2"),
        yaxis=create_axis("Transfer entropy (mbit)", rangemode="tozero"),
        yaxis2={"anchor": "x2", "matches": "y", "showticklabels": False, "rangemode": "tozero"},
        annotations=titles,
        legend={"y": 1, "yref": "container", "yanchor": "top", "x": 0, "xref": "container", "traceorder": "reversed"},
        margin={"t": 46},
        hovermode="x",
        dragmode=False,
    )


def plot_large_spectra(
    spectra: Spectra,
    names: Sequence[str],
    interval: float | None,
    pinned_curves: Sequence[tuple[Sequence[float], float]] = (),
    surrogate_spectra: np.ndarray | None = None,
) -> go.Figure:
    """Plot both directions with zoom and hover.

    `pinned_curves` has a (spectrum, level) in bits for each direction. `surrogate_spectra` is in bits, with shape
    (surrogate, 2, 2, lag).
    """
    figure = plot_pair_spectra(spectra, names, interval)
    lags, lag_title = _compute_lag_axis(spectra, interval)
    if surrogate_spectra is not None:
        for suffix, curves in ("", surrogate_spectra[:, 0, 1]), ("2", surrogate_spectra[:, 1, 0]):
            figure.add_scatter(
                x=np.tile(np.append(lags, np.nan), len(curves)),
                y=MILLIBITS_PER_BIT * np.pad(curves, [(0, 0), (0, 1)], constant_values=np.nan).ravel(),
                xaxis=f"x{suffix}",
                yaxis=f"y{suffix}",
                name=f"{len(curves)} single surrogates",
                mode="lines" if len(lags) > 1 else "markers",
                line={"color": MUTED, "width": 0.7},
                opacity=0.55,
                hoverinfo="skip",
                legendrank=3,  # The legend is reversed, so a low rank comes last.
                showlegend=not suffix,
            )
    for suffix, (curve, level) in zip(("", "2"), pinned_curves, strict=False):
        for name, bits, dash in (("Pinned", curve, "dash"), ("Pinned level", [level] * len(curve), "dot")):
            figure.add_scatter(
                x=lags[0] * np.arange(1, len(curve) + 1),
                y=MILLIBITS_PER_BIT * np.asarray(bits),
                xaxis=f"x{suffix}",
                yaxis=f"y{suffix}",
                name=name,
                mode="lines",
                line={"color": INK, "width": 1.5, "dash": dash},
                legendrank=2 if dash == "dash" else 1,
                showlegend=not suffix,
            )
    unit = lag_title.removeprefix("Lag (").removesuffix(")")
    figure.update_traces(
        hovertemplate=f"%{{y:.3g}} mbit at %{{x:.4~g}} {unit}", selector=lambda trace: trace.hoverinfo != "skip"
    )
    figure.update_annotations(font_size=13)
    return figure.update_layout(dragmode="zoom", xaxis2_matches="x", uirevision=str([names, lags[-1]]))


def plot_spectra_grid(spectra: Spectra, names: Sequence[str], interval: float | None) -> go.Figure:
    """Plot the spectrum of every ordered pair, [source, target], each scaled to its own maximum.

    The cells share one pair of axes, since Plotly draws dozens of axes slowly.
    """
    channel_count = len(names)
    lags, lag_title = _compute_lag_axis(spectra, interval)
    sources, targets = np.nonzero(~np.eye(channel_count, dtype=bool))
    maxima = np.maximum(spectra.observed.max(-1), spectra.level)[sources, targets, None] + Spectra.TIE_TOLERANCE
    x_offsets = np.linspace(-0.42, 0.42, len(lags)) if len(lags) > 1 else np.array([-0.42, 0.42])
    x = targets[:, None] + x_offsets
    significant = spectra.significant[sources, targets]

    def scale_to_cells(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(sources[:, None] + 0.4 - 0.78 * values[sources, targets] / maxima, x.shape)

    def build_line_trace(xs: np.ndarray, ys: np.ndarray, **style: Any) -> dict[str, Any]:
        x_line, y_line = (
            np.column_stack([coordinates, np.full(len(coordinates), np.nan)]).ravel() for coordinates in (xs, ys)
        )
        return {"type": "scatter", "mode": "lines", "x": x_line, "y": y_line, "hoverinfo": "skip", **style}

    band = np.hstack([x, x[:, ::-1]]), np.hstack([scale_to_cells(spectra.high), scale_to_cells(spectra.low)[:, ::-1]])
    observed = scale_to_cells(spectra.observed)
    heatmap = {
        "type": "heatmap",
        "z": np.where(np.eye(channel_count), np.nan, spectra.significant),
        "customdata": MILLIBITS_PER_BIT * np.dstack([spectra.observed.max(-1), spectra.level]),
        "colorscale": [[0, "#fafbfc"], [1, "#e4f0f9"]],
        "zmin": 0, "zmax": 1, "xgap": 3, "ygap": 3, "showscale": False, "hoverongaps": False,
        "hovertemplate": "peak %{customdata[0]:.3g} mbit, level %{customdata[1]:.3g}<extra></extra>",
    }  # fmt: skip
    ticks = {
        "tickvals": list(range(channel_count)),
        "ticktext": [format_label(name, 12) for name in names],
        "showgrid": False,
    }
    tick_rotation = {
        "tickangle": -30 if channel_count * min(max(map(len, names)), 12) > 64 else 0,
        "ticklabeloverflow": "allow",
    }
    return create_figure(
        [
            heatmap,
            build_line_trace(*band, name="Surrogates", fill="toself", fillcolor=BAND, line={"width": 0}),
            build_line_trace(
                x, scale_to_cells(spectra.level[..., None]), name="Level to beat", line=THRESHOLD_LINE | {"width": 1}
            ),
            build_line_trace(
                x[~significant], observed[~significant], name="No edge", line={"color": MUTED, "width": 1.2}
            ),
            build_line_trace(
                x[significant], observed[significant], name="Above the level", line={"color": ACCENT, "width": 2}
            ),
        ],
        xaxis=create_axis(
            f"Target. Each panel: {lag_title.lower()} from {lags[0]:g} to {lags[-1]:g}",
            range=[-0.5, channel_count - 0.5],
            **tick_rotation,
            **ticks,
        ),
        yaxis=create_axis("Source. Each panel has its own scale", range=[channel_count - 0.5, -0.5], **ticks),
        dragmode=False,
    )


def _compute_lag_axis(spectra: Spectra, interval: float | None) -> tuple[np.ndarray, str]:
    lags = np.arange(spectra.observed.shape[-1]) + 1
    if not interval:
        return lags, "Lag (samples)"
    unit, seconds = select_time_unit(interval * lags[-1])
    return lags * interval / seconds, f"Lag ({unit})"


def _build_spectrum_traces(
    spectra: Spectra, source: int, target: int, lags: np.ndarray, subplot_number: int
) -> list[dict[str, Any]]:
    def build_trace(bits: np.ndarray, **style: Any) -> dict[str, Any]:
        axes = {"xaxis": f"x{subplot_number}".replace("1", ""), "yaxis": f"y{subplot_number}".replace("1", "")}
        y = MILLIBITS_PER_BIT * np.broadcast_to(bits[source, target], lags.shape)
        mode = "lines" if len(lags) > 1 else "markers"
        return {
            "type": "scatter",
            "mode": mode,
            "x": lags,
            "y": y,
            "showlegend": False,
            "hovertemplate": "%{y:.3g}",
            **axes,
            **style,
        }

    return [
        build_trace(spectra.low, line={"width": 0, "color": BAND}, hoverinfo="skip", hovertemplate=None),
        build_trace(spectra.high, name="Surrogates", fill="tonexty", fillcolor=BAND, line={"width": 0, "color": BAND}),
        build_trace(spectra.level, name="Level to beat", line=THRESHOLD_LINE),
        build_trace(spectra.observed, name="Data", mode="lines+markers", line={"color": ACCENT}, marker={"size": 5}),
    ]


def _build_subplot_title(title: str, xref: str, yref: str, **position: Any) -> dict[str, Any]:
    return {
        "text": title,
        "xref": xref,
        "yref": yref,
        "x": 0.5,
        "showarrow": False,
        "font": {"size": 11, "color": INK},
        **position,
    }
