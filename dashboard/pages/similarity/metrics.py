"""The view that compares all metrics, as in the paper's figures 2 and 3."""

from typing import TYPE_CHECKING, Any

from dash import Output, callback, html
from dash.exceptions import PreventUpdate

from lagscope.arrays import Floats
from lagscope.dashboard.components.widgets import build_graph
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.pages.similarity.distances import build_color_legend, get_row_order
from lagscope.dashboard.pages.similarity.state import (
    COLOR_INPUT,
    COMPARISON_JOB,
    KEEP_PERCENT_INPUT,
    ORDER_INPUT,
    VIEW_INPUT,
    Request,
    compute_similarity,
    get_similarity,
)
from lagscope.similarity.registry import METRICS

if TYPE_CHECKING:
    from lagscope.evaluation.agreement import Agreement
    from lagscope.similarity.results import Similarity


def _compute_all_metrics(request: Request) -> list[tuple[Similarity, Floats, Agreement | None]]:
    """Compute every metric with the embedding dimension and delay of the displayed result."""
    from lagscope.evaluation.agreement import agreement
    from lagscope.plotting.graph_layout import compute_spring_layout

    displayed = COMPARISON_JOB.get_result(request)
    settings = request["settings"] | {
        name: displayed.chosen[name] for name in ("dimension", "delay") if name in displayed.chosen
    }
    results = [
        displayed
        if metric == displayed.metric
        else compute_similarity(request | {"metric": metric, "settings": settings | {"gamma": None}})
        for metric in METRICS
    ]
    return [(similarity, compute_spring_layout(similarity), agreement(similarity)) for similarity in results]


ALL_METRICS_JOB = Job("all-metrics", _compute_all_metrics)


def build_metrics_view() -> html.Div:
    children = [
        html.Div(id="similarity-metric-grid", className="grow"),
        html.Div(id="similarity-metric-legend", className="row"),
    ]
    return html.Div([*children, ALL_METRICS_JOB.build_panel()], id="similarity-metrics-view", className="layer")


@callback(COMPARISON_JOB.done_input, VIEW_INPUT, prevent_initial_call=True)
def submit_all_metrics(request: Request | None, view: str) -> None:
    if request and view == "metrics":
        ALL_METRICS_JOB.submit(request)


@callback(
    Output("similarity-metric-grid", "children"),
    Output("similarity-metric-legend", "children"),
    ALL_METRICS_JOB.done_input,
    VIEW_INPUT,
    KEEP_PERCENT_INPUT,
    ORDER_INPUT,
    COLOR_INPUT,
    prevent_initial_call=True,
)
def update_metric_grid(
    request: Request | None, view: str, keep_percent: int, order_by: str, color_by: str
) -> tuple[Any, ...]:
    """Draw every metric with the row order and colors of the displayed result, so that they are comparable."""
    from lagscope.plotting.colors import assign_series_colors
    from lagscope.plotting.distances import plot_adjacency_heatmap, plot_distance_heatmap, plot_similarity_network

    if request is None or view != "metrics":
        raise PreventUpdate
    row_order = get_row_order(request, order_by)
    node_coloring = assign_series_colors(get_similarity(request), color_by)
    columns = []
    for similarity, positions, label_agreement in ALL_METRICS_JOB.get_result(request):
        network = similarity.keeping(keep_percent / 100)
        figures = [
            plot_similarity_network(network, node_coloring, positions).update_layout(
                showlegend=False, margin={"t": 4, "b": 4}
            ),
            plot_distance_heatmap(similarity, row_order, compact=True),
            plot_adjacency_heatmap(network, row_order, compact=True),
        ]
        title = html.Div(
            [html.H2(METRICS[similarity.metric].title), html.P(str(label_agreement or ""), className="hint")]
        )
        plots = [html.Div(build_graph(figure, config={"displayModeBar": False})) for figure in figures]
        columns.append(html.Div([title, *plots], className="metric"))
    caption = html.Span("From the top: network, distances (dark is near), edges.", className="hint")
    return columns, [html.Div(build_color_legend(node_coloring.legend), className="legend"), caption]
