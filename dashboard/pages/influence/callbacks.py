"""Callbacks of the settings and result panels."""

from typing import Any

from dash import Input, Output, State, callback, ctx, html

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.widgets import (
    build_empty_state,
    build_notes_popover,
    build_options,
    build_stale_notice,
)
from lagscope.dashboard.constraints import Constraints
from lagscope.dashboard.pages.influence.constraints import CONSTRAINT_INPUTS
from lagscope.dashboard.pages.influence.diagnostics import format_summary
from lagscope.dashboard.pages.influence.filters import FILTER_INPUTS, EdgeFilters
from lagscope.dashboard.pages.influence.layout import VIEWS, build_method_controls
from lagscope.dashboard.pages.influence.pairs import GRID_PAGE_INPUT
from lagscope.dashboard.pages.influence.spectrum import PINNED_INPUT, SINGLE_SURROGATES_INPUT
from lagscope.dashboard.pages.influence.state import (
    INFERENCE_JOB,
    METHOD_CONTROLS,
    PICKED_INPUT,
    SPECTRUM_CONTROLS,
    InfluenceState,
    Request,
    ViewContext,
    get_analysis,
    get_selected_pair,
)
from lagscope.errors import InputError
from lagscope.formatting import format_lag
from lagscope.influence.registry import DEFAULT_METHOD, METHODS, SPECTRUM_PARAMETERS, estimate_runtime


@callback(
    Output("method-controls", "children"),
    Input("method", "value"),
    METHOD_CONTROLS.values_state,
    State("method-shown", "data"),
    routing.QUERY_STATE,
    prevent_initial_call=True,
)
def update_method_controls(method_name: str, _values: Any, previous_name: str, query: dict[str, str]) -> list[Any]:
    """Rebuild the controls from the state, first adding any edit that has not reached the URL yet."""
    state = InfluenceState(query).with_values(method=previous_name)
    values = METHOD_CONTROLS.read_valid_values(state.method.parameters)
    edits = {name: value for name, value in values.items() if value != state[name]}
    return build_method_controls(state.patch_values(**edits).with_values(method=method_name))


@callback(
    Output("waiting", "children"),
    inputs=[METHOD_CONTROLS.values_input, CONSTRAINT_INPUTS, Input("run", "n_clicks")],
    state=[State("method-shown", "data"), routing.QUERY_STATE, INFERENCE_JOB.last_request_state],
)
def submit_inference(
    _values: Any,
    constraint_values: list[Any],
    _clicks: int,
    method_name: str,
    query: dict[str, str],
    last_request: Request | None,
) -> Any:
    """Patch the state with the form, and submit its request unless a long run needs confirmation."""
    try:
        settings = METHOD_CONTROLS.read_values(METHODS[method_name].parameters)
    except InputError as error:
        INFERENCE_JOB.show_error(error)
        return build_stale_notice(last_request)
    constraints = Constraints(*(value or [] for value in constraint_values))
    state = InfluenceState(query).patch_values(method=method_name, **settings, **vars(constraints))
    request = state.request
    is_default = all(state[parameter.name] == parameter.default for parameter in state.method.parameters)
    if is_default and (state.source_name, method_name) == (sources.DEFAULT_SOURCE, DEFAULT_METHOD):
        INFERENCE_JOB.run_inline(request)
    estimated_seconds = estimate_runtime(state.recording, method_name, request["settings"])
    return INFERENCE_JOB.submit_or_defer(request, estimated_seconds, ctx.triggered_id == "run", last_request)


INFERENCE_JOB.register_stale_notice("waiting")


@callback(
    Output("view", "options"),
    Output("summary", "children"),
    Output("notes", "children"),
    Output("reliability", "children"),
    INFERENCE_JOB.done_input,
    prevent_initial_call=True,
)
def update_summary(request: Request | None) -> tuple[Any, ...]:
    from lagscope.influence.reliability import describe_reliability, describe_searched_delays

    analysis = get_analysis(request)
    network = analysis.network
    fitted_parameter_notes = [
        f"{name} = {value:.3g} was chosen from the data."
        for name, value in network.chosen.items()
        if isinstance(value, int | float) and name != "max_lag"
    ]
    return (
        build_options({name: view.title for name, view in VIEWS.items() if view.is_available(network)}),
        format_summary(analysis),
        build_notes_popover([*network.notes, *fitted_parameter_notes]),
        [describe_reliability(network), " ", html.Span(describe_searched_delays(network), id="searched-delays")],
    )


@callback(
    Output("other-view", "children"),
    Output("other-view", "hidden"),
    Output("network-view", "className"),
    Output("filters", "hidden"),
    Output("weakest-label", "children"),
    Output("slowest-label", "children"),
    INFERENCE_JOB.done_input,
    Input("view", "value"),
    PICKED_INPUT,
    SPECTRUM_CONTROLS.values_input,
    PINNED_INPUT,
    SINGLE_SURROGATES_INPUT,
    GRID_PAGE_INPUT,
    *FILTER_INPUTS,
    prevent_initial_call=True,
)
def update_view(
    request: Request,
    view_name: str,
    picked: list[int] | None,
    _spectrum: Any,
    _pinned: Any,
    _single_surrogates: bool,
    _page: int,
    *filter_values: Any,
) -> tuple[Any, ...]:
    analysis = get_analysis(request)
    filters = EdgeFilters(*filter_values)
    view = VIEWS[view_name]
    network = analysis.network
    spectrum = SPECTRUM_CONTROLS.read_valid_values(SPECTRUM_PARAMETERS)  # `update_evidence` displays any error.
    context = ViewContext(request, analysis, get_selected_pair(network, picked), filters, spectrum)
    max_lag = filters.get_max_lag(network)
    return (
        view.build(context)
        if view.is_available(network)
        else build_empty_state(f"This method has no {view.title} view."),
        view_name == "network",
        "layer" if view_name == "network" else "layer inactive",
        not view.uses_filters,
        f"Weight ≥ {network.weights.max() * filters.min_weight_percent / 100:.2g}",
        f"Delay {'≤ ' if max_lag else ''}{format_lag(max_lag, network.interval)}",
    )


@callback(METHOD_CONTROLS.placeholders_output, INFERENCE_JOB.done_input, PICKED_INPUT, State("method-shown", "data"))
def show_automatic_values(request: Request | None, picked: list[int] | None, method_name: str) -> list[str]:
    """Show the values that the result chose. Each target has its own λ, so that of the selected one is shown."""
    network = get_analysis(request).network
    values = {"max_lag": network.max_lag, **network.chosen}
    if network.penalties:
        values["penalty"] = network.penalties.chosen[get_selected_pair(network, picked)[1]]
    return METHOD_CONTROLS.format_placeholders(
        METHODS[method_name].parameters, values if network.method == method_name else {}
    )


routing.bind_to_query(Input("view", "value"), "view")
