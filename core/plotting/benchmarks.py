"""Figures that evaluate methods against a true network: PR and ROC curves, discovery rates, scores and sweeps."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
import plotly.graph_objects as go

from lagscope.evaluation.benchmark import Benchmark, format_swept_value
from lagscope.evaluation.metrics import RankingCurves
from lagscope.evaluation.outcomes import Outcome
from lagscope.influence.registry import METHODS
from lagscope.plotting.theme import (
    ACCENT,
    EDGE,
    GRID,
    INK,
    PALETTE,
    SEQUENTIAL,
    create_axis,
    create_figure,
    escape_text,
    format_label,
)

MAX_MATRIX_COLUMN_COUNT = 6
MAX_TICK_LABEL_COUNT = 72
"""Along one row of matrices, at the width of the Benchmark page."""


def format_method_name(method: str) -> str:
    """Return the abbreviation in the title of `method`, or the whole title if it has none."""
    return METHODS[method].title.removesuffix(")").rpartition("(")[2]


def plot_pr_and_roc(curves_by_name: Mapping[str, RankingCurves]) -> go.Figure:
    """Plot the precision-recall and ROC curves side by side, with one line for each name."""
    diagonal = {"x": [0, 1], "y": [0, 1], "line": {"color": GRID}, "hoverinfo": "skip", "showlegend": False}
    traces = [{"type": "scatter", "mode": "lines", "xaxis": "x2", "yaxis": "y2", **diagonal}]
    for index, (name, ranking) in enumerate(curves_by_name.items()):
        line = {"color": PALETTE[index % len(PALETTE)], "width": 2}
        common = {"type": "scatter", "mode": "lines", "name": escape_text(name), "legendgroup": str(index)}
        traces += [
            {
                **common,
                "x": ranking.recall,
                "y": ranking.precision,
                "line": line | {"shape": "vh"},
                "showlegend": len(curves_by_name) > 1,
            },
            {
                **common,
                "x": ranking.false_positive_rate,
                "y": ranking.true_positive_rate,
                "line": line,
                "xaxis": "x2",
                "yaxis": "y2",
                "showlegend": False,
            },
        ]
    unit_range = {"range": [-0.02, 1.02], "dtick": 0.25, "hoverformat": ".3f"}
    return create_figure(
        traces,
        xaxis=create_axis("Sensitivity (recall)", domain=[0, 0.44], **unit_range),
        yaxis=create_axis("Precision", **unit_range),
        xaxis2=create_axis("False positive rate", domain=[0.56, 1], anchor="y2", **unit_range),
        yaxis2=create_axis("True positive rate", anchor="x2", **unit_range),
    )


def plot_discovery_rates(outcomes: Mapping[str, Outcome], names: Sequence[str]) -> go.Figure:
    """Plot the true adjacency matrix and each method's detection rate for each pair, [source, target]."""
    truth = next(iter(outcomes.values())).truth
    matrices = {"True network": truth} | {
        format_method_name(method): outcome.discovery for method, outcome in outcomes.items()
    }
    labels = [escape_text(name) for name in names]
    row_count = ceil(len(matrices) / MAX_MATRIX_COLUMN_COUNT)
    column_count = ceil(len(matrices) / row_count)
    # Unless they fill one row, the figure's height limits the size of the matrices.
    has_tick_labels = len(names) * max(column_count, 4 * row_count) <= MAX_TICK_LABEL_COUNT
    ticks = {
        "type": "category", "showgrid": False, "ticks": "", "constrain": "domain", "tickvals": labels,
        "ticktext": [format_label(name, 10) for name in names], "tickfont": {"size": 9},
    }  # fmt: skip
    traces = []
    layout = _build_subplot_layout(list(matrices), column_count, gaps=(0.1, 0.18))
    for index, matrix in enumerate(matrices.values()):
        heatmap = {
            "type": "heatmap", "z": np.where(np.eye(len(names)), np.nan, matrix).astype(np.float32), "x": labels,
            "y": labels, "coloraxis": "coloraxis", "xgap": int(has_tick_labels),
            "ygap": int(has_tick_labels), "hoverongaps": False,
            "hovertemplate": "%{y} → %{x}<br>%{z:.0%}<extra></extra>",
        }  # fmt: skip
        traces.append(heatmap | _get_axis_references(index))
        is_first_column = index % column_count == 0
        is_lowest = index + column_count >= len(matrices)
        equal_aspect = {"scaleanchor": _get_axis_references(index)["xaxis"], "constraintoward": "top"}
        layout[_get_axis_key("x", index)] = create_axis(
            "Target" * is_lowest, **ticks, tickangle=-90, showticklabels=has_tick_labels and is_lowest
        )
        layout[_get_axis_key("y", index)] = create_axis(
            "Source" * is_first_column,
            **ticks,
            **equal_aspect,
            autorange="reversed",
            showticklabels=has_tick_labels and is_first_column,
        )
    colorbar = {"title": {"text": "Share of repeats", "side": "right", "font": {"size": 12}}, "thickness": 10}
    colorbar |= {"outlinewidth": 0, "lenmode": "pixels", "len": 160, "y": 1, "yanchor": "top", "ypad": 0, "dtick": 0.5}
    scale = {"cmin": 0, "cmax": 1, "colorscale": SEQUENTIAL, "colorbar": colorbar | {"tickformat": ".0%"}}
    return create_figure(traces, coloraxis=scale, **layout)


def plot_score_distributions(outcomes: Mapping[str, Outcome]) -> go.Figure:
    """Plot each method's scores for true and for absent edges as strip plots.

    The axis is logarithmic, so scores are clipped from below at the 2% quantile of the positive ones.
    """
    traces = []
    layout = _build_subplot_layout(list(map(format_method_name, outcomes)), min(len(outcomes), 4))
    rng = np.random.default_rng(0)
    for index, outcome in enumerate(outcomes.values()):
        all_scores = np.r_[outcome.absent_scores, outcome.true_scores]
        positive = all_scores[all_scores > 0]
        floor = np.quantile(positive, 0.02) if len(positive) else 1.0
        groups = (("Absent", EDGE, outcome.absent_scores), ("True", ACCENT, outcome.true_scores))
        for position, (name, color, scores) in enumerate(groups):
            markers = {
                "type": "scatter", "mode": "markers", "x": position + rng.uniform(-0.3, 0.3, len(scores)),
                "y": np.maximum(scores, floor), "customdata": scores,
                "marker": {"color": color, "size": 4, "opacity": 0.7}, "name": name,
                "hovertemplate": "%{customdata:.3g}",
            }  # fmt: skip
            traces.append(markers | _get_axis_references(index))
        layout[_get_axis_key("x", index)] = create_axis(
            "", tickvals=[0, 1], ticktext=["Absent", "True"], range=[-0.5, 1.5], showgrid=False
        )
        layout[_get_axis_key("y", index)] = create_axis(
            "Score" * (index % 4 == 0), type="log", dtick=1, exponentformat="none"
        )
    return create_figure(traces, showlegend=False, **layout)


def plot_sweep(benchmark: Benchmark) -> go.Figure:
    """Plot each measure against the swept parameter, with the standard deviation over repeats as error bars."""
    plan = benchmark.plan
    parameter = plan.swept_parameter
    titles = benchmark.measures | {"seconds": "Run time (s)"}
    titles.pop("lag_precision", None)
    is_numeric = parameter.kind in (int, float) and None not in plan.values
    values: list[Any] = sorted(plan.values, key=lambda value: value or 0) if is_numeric else list(plan.values)
    kind = "category" if not is_numeric else "log" if parameter.logarithmic else "linear"
    column_count = 3 if len(titles) > 2 else 1
    fraction_axis = {"autorangeoptions": {"clipmin": 0, "clipmax": 1.02, "include": 0.9}, "hoverformat": ".3f"}
    traces = []
    layout = _build_subplot_layout(list(titles.values()), column_count, gaps=(0.18, 0.25))
    for index, measure in enumerate(titles):
        for position, method in enumerate(plan.methods):
            points = [_get_mean_and_std(benchmark.outcomes.get((value, method)), measure) for value in values]
            means, stds = np.transpose(points)
            color = PALETTE[position % len(PALETTE)]
            trace = {
                "x": values if is_numeric else [escape_text(format_swept_value(value)) for value in values], "y": means,
                "error_y": {"array": stds, "thickness": 1, "width": 0, "color": color if is_numeric else INK},
                "name": format_method_name(method), "legendgroup": method, "showlegend": index == 0,
                "marker": {"color": color},
            }  # fmt: skip
            traces.append(
                trace
                | _get_axis_references(index)
                | ({"type": "scatter", "mode": "lines+markers"} if is_numeric else {"type": "bar"})
            )
        layout[_get_axis_key("x", index)] = create_axis(
            parameter.title * (index >= len(titles) - column_count), type=kind
        )
        scale = {"seconds": {"rangemode": "tozero"}, "false_rate": {"tickformat": ".1~%", "rangemode": "nonnegative"}}
        layout[_get_axis_key("y", index)] = create_axis("", **scale.get(measure, fraction_axis))
    return create_figure(
        traces, legend={"yref": "container", "y": 1, "yanchor": "top"}, **layout | {"margin": {"t": 54}}
    )


def _get_mean_and_std(outcome: Outcome | None, measure: str) -> tuple[float, float]:
    if outcome is None:
        return np.nan, np.nan
    return (outcome.seconds, np.nan) if measure == "seconds" else (outcome.means[measure], outcome.deviations[measure])


def _build_subplot_layout(
    titles: list[str], column_count: int, gaps: tuple[float, float] = (0.25, 0.25)
) -> dict[str, Any]:
    """Return a grid layout with one subplot for each of `titles`."""
    title_style = {"x": 0.5, "y": 1, "yanchor": "bottom", "showarrow": False}
    references = [
        {f"{name[0]}ref": f"{ref} domain" for name, ref in _get_axis_references(index).items()}
        for index in range(len(titles))
    ]
    row_count = -(-len(titles) // column_count)
    return {
        "grid": {
            "rows": row_count,
            "columns": column_count,
            "pattern": "independent",
            "xgap": gaps[0],
            "ygap": gaps[1],
        },
        "annotations": [
            title_style | reference | {"text": f"<b>{title}</b>"}
            for title, reference in zip(titles, references, strict=True)
        ],
    }


def _get_axis_references(subplot_index: int) -> dict[str, str]:
    return {f"{dimension}axis": dimension + (str(subplot_index + 1) if subplot_index else "") for dimension in "xy"}


def _get_axis_key(dimension: str, subplot_index: int) -> str:
    return f"{dimension}axis{subplot_index + 1 if subplot_index else ''}"
