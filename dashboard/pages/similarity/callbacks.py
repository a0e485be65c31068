"""Callbacks of the settings and result panels."""

from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, ctx, html

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import (
    build_notes_popover,
    build_options,
    build_stale_notice,
    build_upload_input,
)
from lagscope.dashboard.pages.similarity.layout import build_metric_controls
from lagscope.dashboard.pages.similarity.state import (
    COMPARISON_JOB,
    CONTROLS,
    KEEP_PERCENT_INPUT,
    PAGE_PARAMETERS,
    VIEW_INPUT,
    VIEWS,
    Request,
    SimilarityState,
    get_similarity,
)
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.similarity.api import estimate_runtime
from lagscope.similarity.registry import KEEP, PARAMETERS


@callback(
    Output("similarity-controls", "children"),
    Input("similarity-metric", "value"),
    CONTROLS.values_state,
    routing.QUERY_STATE,
    prevent_initial_call=True,
)
def update_metric_controls(metric: str, _controls: Any, query: dict[str, str]) -> list[Any]:
    """Rebuild the controls from the state, first adding any edit that has not reached the URL yet."""
    return build_metric_controls(
        SimilarityState(query).patch_values(metric=metric, **CONTROLS.read_valid_values(PARAMETERS))
    )


@callback(
    Output("similarity-waiting", "children"),
    Output("similarity-window", "hidden"),
    CONTROLS.values_input,
    Input("similarity-series-kind", "value"),
    Input("similarity-channels", "value"),
    Input("similarity-run", "n_clicks"),
    State("similarity-metric", "value"),
    routing.QUERY_STATE,
    COMPARISON_JOB.last_request_state,
)
def submit_comparison(
    _values: Any,
    series_kind: str,
    channels: list[int] | None,
    _clicks: int,
    metric: str,
    query: dict[str, str],
    last_request: Request | None,
) -> tuple[Any, bool]:
    is_channel_mode = series_kind == "channels"
    try:
        settings = CONTROLS.read_values(PARAMETERS)
        if ctx.triggered_id == "similarity-series-kind":  # It changes the default view, but not the displayed one.
            settings["view"] = SimilarityState(query)["view"]
        state = SimilarityState(query).patch_values(of=series_kind, metric=metric, channels=channels or [], **settings)
        request = state.request
        estimated_seconds = estimate_runtime(state.recording, metric, request["settings"])
    except InputError as error:
        COMPARISON_JOB.show_error(error)
        return build_stale_notice(last_request), is_channel_mode
    return COMPARISON_JOB.submit_or_defer(
        request, estimated_seconds, ctx.triggered_id == "similarity-run", last_request
    ), is_channel_mode


@callback(CONTROLS.placeholders_output, COMPARISON_JOB.done_input)
def show_automatic_values(request: Request | None) -> list[str]:
    similarity = get_similarity(request)
    return CONTROLS.format_placeholders(PAGE_PARAMETERS.values(), similarity.chosen | {"modes": similarity.mode_count})


COMPARISON_JOB.register_stale_notice("similarity-waiting")


@callback(build_upload_input("similarity-labels"), routing.SOURCE_STATE, prevent_initial_call=True)
def attach_labels(tokens: list[str], source_name: str) -> None:
    source = replace(Source.from_name(source_name), labels=tokens[0])
    source.load_recording()  # Raises InputError for an invalid file before the page reloads.
    routing.reload_with_query(data=source.name, of="", order="", colour="")


clientside_callback(
    f"""(view, done) => [
        ...{list(VIEWS)}.map(name => name === view ? "layer" : "layer inactive"), Boolean(done), view === "modes"
    ]""",
    *(Output(f"similarity-{name}-view", "className") for name in VIEWS),
    Output("similarity-empty", "hidden"),
    Output("similarity-filters", "hidden"),
    VIEW_INPUT,
    COMPARISON_JOB.done_input,
)
clientside_callback("keep => `Keep ${keep}% of pairs`", Output("similarity-keep-label", "children"), KEEP_PERCENT_INPUT)


@callback(
    Output("similarity-order", "options"),
    Output("similarity-order", "value"),
    Output("similarity-colour", "options"),
    Output("similarity-colour", "value"),
    Output("similarity-statistics", "children"),
    Output("similarity-notes", "children"),
    COMPARISON_JOB.done_input,
    State("similarity-order", "value"),
    State("similarity-colour", "value"),
    prevent_initial_call=True,
)
def update_display_options(request: Request | None, order: str | None, color: str | None) -> tuple[Any, ...]:
    from lagscope.evaluation.agreement import agreement
    from lagscope.plotting.colors import get_color_options
    from lagscope.plotting.graph_layout import get_row_order_options

    similarity = get_similarity(request)

    def resolve_dropdown(titles: dict[str, str], value: str | None) -> tuple[Any, str]:
        return build_options(titles), value if value in titles else next(iter(titles))

    statistics = [
        f" · {label_agreement}" if (label_agreement := agreement(similarity)) else "",
        html.Br(),
        similarity.chosen_summary,
    ]
    return (
        *resolve_dropdown(get_row_order_options(similarity), order),
        *resolve_dropdown(get_color_options(similarity), color),
        statistics,
        build_notes_popover(similarity.notes),
    )


@callback(
    Output("similarity-counts", "children"), COMPARISON_JOB.done_input, KEEP_PERCENT_INPUT, prevent_initial_call=True
)
def update_counts(request: Request | None, keep_percent: int) -> str:
    return get_similarity(request).keeping(keep_percent / 100).summary


routing.bind_to_query(VIEW_INPUT, "view")
clientside_callback(
    f"""percent => {{
        dash_clientside.lagscope.updateQuery({{keep: percent / 100 === {KEEP.default} ? "" : percent / 100}});
    }}""",
    KEEP_PERCENT_INPUT,
    prevent_initial_call=True,
)
for name in SimilarityState.DISPLAY_KEYS:
    # The first option is the default, and it depends on the result.
    clientside_callback(
        f"""(value, options) => {{
            dash_clientside.lagscope.updateQuery({{{name}: value === options[0].value ? "" : value}});
        }}""",
        Input(f"similarity-{name}", "value"),
        State(f"similarity-{name}", "options"),
        prevent_initial_call=True,
    )
