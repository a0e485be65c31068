"""Callbacks of the result panel: the score table, the figures and the exports."""

from typing import TYPE_CHECKING, Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import (
    build_empty_state,
    build_graph,
    build_notice,
    build_options,
    build_table,
)
from lagscope.dashboard.pages.benchmark.state import BENCHMARK_JOB, Request, get_benchmark
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import uploads
from lagscope.evaluation.plan import render_python_script
from lagscope.formatting import format_count
from lagscope.influence.registry import METHODS
from lagscope.parameters import Value

if TYPE_CHECKING:
    from lagscope.evaluation.benchmark import Benchmark

VIEWS = {
    "sweep": "Sweep",
    "curves": "PR and ROC",
    "discovery": "Discovery rates",
    "scores": "Scores",
    "python": "Python",
}


@callback(
    Output("bench-empty", "hidden"),
    Output("bench-result", "hidden"),
    Output("bench-title", "children"),
    Output("bench-at-field", "hidden"),
    Output("bench-at", "options"),
    Output("bench-at", "value"),
    Output("bench-view", "options"),
    Output("bench-view", "value"),
    BENCHMARK_JOB.done_input,
    State("bench-requested-view", "data"),
)
def update_header(request: Request | None, requested: dict[str, str | None]) -> tuple[Any, ...]:
    from lagscope.evaluation.benchmark import format_swept_value

    result = get_benchmark(request)
    plan = result.plan
    views = {name: title for name, title in VIEWS.items() if result.plan.swept or name != "sweep"}
    values = {str(index): f"{plan.swept} = {format_swept_value(value)}" for index, value in enumerate(plan.values)}
    title = f"{result.title}, {format_count(plan.repeats, 'repeat')}"
    sweep_index = requested["at"] if requested["at"] in values else "0"
    view = requested["view"] if requested["view"] in views else next(iter(views))
    return True, False, title, not plan.swept, build_options(values), sweep_index, build_options(views), view


@callback(
    Output("bench-table", "children"),
    Output("bench-figure", "children"),
    Output("bench-svg", "disabled"),
    Input("bench-view", "value"),
    Input("bench-at", "value"),
    BENCHMARK_JOB.done_input,
    prevent_initial_call=True,
)
def update_result(view: str, sweep_index: str, request: Request) -> tuple[Any, ...]:
    result = get_benchmark(request)
    value = result.plan.values[int(sweep_index)]
    content = (
        _build_script_view(result, Source.from_name(request["data"]))
        if view == "python"
        else _build_figure(result, value, view)
    )
    return _build_score_table(result, value), content, not isinstance(content, dcc.Graph)


def _build_score_table(result: Benchmark, value: Value) -> list[Any]:
    from lagscope.evaluation.benchmark import format_runtime

    measures = result.measures
    rows = list[Any]()
    for method, outcome in result.at(value).items():
        rows.append([METHODS[method].title, *map(outcome.format_measure, measures), format_runtime(outcome.seconds)])
        if published_scores := result.get_published_scores(method):
            cells = ["in the paper", *(published_scores.get(name, "") for name in measures), ""]
            rows.append(html.Tr([html.Td(cell) for cell in cells], className="published"))
    children = [build_table(["Method", *measures.values(), "Time"], rows, range(1, len(measures) + 2))]
    claim = (
        [build_notice([html.Strong(f"The paper ({experiment.paper}): "), experiment.claim])]
        if (experiment := result.experiment)
        else []
    )
    return [*children, *claim, *(build_notice(note, "warning") for note in result.notes)]


def _build_figure(result: Benchmark, value: Value, view: str) -> Any:
    from lagscope.plotting.benchmarks import (
        format_method_name,
        plot_discovery_rates,
        plot_pr_and_roc,
        plot_score_distributions,
        plot_sweep,
    )

    outcomes = result.at(value)
    curves = {format_method_name(method): outcome.curves for method, outcome in outcomes.items() if outcome.curves}
    if view == "sweep":
        figure = plot_sweep(result)
    elif not outcomes:
        return build_empty_state("No method ran at this value")
    elif view == "curves":
        if not curves:
            return build_empty_state("No curves", "They need both true and absent edges.")
        figure = plot_pr_and_roc(curves)
    else:
        figure = (
            plot_score_distributions(outcomes)
            if view == "scores"
            else plot_discovery_rates(outcomes, result.names[value])
        )
    return build_graph(figure, id="bench-graph")


def _build_script_view(result: Benchmark, source: Source) -> html.Div:
    files = [uploads.get_upload_path(token).name for token in source.files]
    code = render_python_script(
        result.plan, files, source.options, uploads.get_upload_path(source.truth).name if source.truth else ""
    )
    copy_button = dcc.Clipboard(
        "Copy", content=code, copied_children="Copied", id="bench-copy", className="button small"
    )
    return html.Div([copy_button, html.Pre(code, id="bench-python", tabIndex=0)], className="script")


@callback(
    Output("bench-requested-view", "data"),
    Input("bench-view", "value"),
    Input("bench-at", "value"),
    State("bench-view", "options"),
    prevent_initial_call=True,
)
def sync_view_to_url(view: str, sweep_index: str, options: list[dict[str, str]]) -> dict[str, str]:
    """The first view is not recorded, so that a later sweep opens on its own figure."""
    view = "" if view == options[0]["value"] else view
    routing.update_query(view=view, at="" if sweep_index == "0" else sweep_index)
    return {"view": view, "at": sweep_index}


@callback(
    Output("download", "data", allow_duplicate=True),
    Input("bench-csv", "n_clicks"),
    BENCHMARK_JOB.last_request_state,
    prevent_initial_call=True,
)
def export_table(_clicks: int, request: Request | None) -> dict[str, Any]:
    from lagscope.writers.spreadsheets import serialize_csv

    return dcc.send_bytes(serialize_csv(get_benchmark(request).table()), "benchmark.csv")


clientside_callback(
    """() => { Plotly.downloadImage(
        document.querySelector("#bench-graph .js-plotly-plot"), {format: "svg", filename: "benchmark"}
    ); }""",
    Input("bench-svg", "n_clicks"),
    prevent_initial_call=True,
)
