"""Callbacks of the settings panel. A change of a setting updates the URL, and Run starts the benchmark."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import build_notice, build_stale_notice, build_upload_input
from lagscope.dashboard.pages.benchmark.layout import build_method_controls, build_sweep_options
from lagscope.dashboard.pages.benchmark.state import (
    BENCHMARK_JOB,
    CONTROLS,
    REPEAT_PARAMETERS,
    Request,
    build_plan,
    build_plan_query,
    build_request,
    get_default_settings,
)
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.evaluation.experiments import EXPERIMENTS
from lagscope.evaluation.plan import Plan, collect_parameters
from lagscope.influence.registry import METHODS
from lagscope.parameters import Parameter, Settings

PLAN_FIELDS = ("methods", "sweep", "values")


@callback(Input("experiment", "value"), prevent_initial_call=True)
def open_experiment(name: str | None) -> None:
    if name:
        plan = EXPERIMENTS[name].plan
        routing.navigate("/benchmark", data=plan.system, **build_plan_query(plan))


@callback(
    build_upload_input("bench-truth"),
    CONTROLS.values_state,
    *(State(field, "value") for field in PLAN_FIELDS),
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def attach_truth(
    tokens: list[str], _values: Any, methods: list[str], sweep: str | None, sweep_values: str | None, source_name: str
) -> None:
    source = replace(Source.from_name(source_name), truth=tokens[0])
    source.load_recording()  # Raises InputError for an invalid file before the page reloads.
    settings = _read_valid_values((*collect_parameters(source.system, methods).values(), *REPEAT_PARAMETERS))
    routing.reload_with_query(
        data=source.name, methods=methods, sweep=sweep or "", values=sweep_values or "", **settings
    )


def _read_valid_values(parameters: Iterable[Parameter]) -> Settings:
    values: Settings = {}
    for parameter in parameters:
        with suppress(InputError):
            values |= CONTROLS.read_values([parameter])
    return values


@callback(
    Output("bench-method-controls", "children"),
    Output("sweep", "options"),
    Input("methods", "value"),
    CONTROLS.values_state,
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def update_method_controls(methods: list[str], _values: Any, source_name: str) -> tuple[Any, ...]:
    system = Source.from_name(source_name).system
    values = _read_valid_values(collect_parameters("", methods).values())
    return build_method_controls(methods, get_default_settings(system, methods) | values), build_sweep_options(
        system, methods
    )


@callback(Output("values", "value"), Input("sweep", "value"), routing.SOURCE_STATE, prevent_initial_call=True)
def suggest_values(sweep_parameter: str | None, source_name: str) -> str:
    return (
        _format_sweep_values(collect_parameters(Source.from_name(source_name).system, METHODS)[sweep_parameter])
        if sweep_parameter
        else ""
    )


def _format_sweep_values(parameter: Parameter) -> str:
    if parameter.kind is bool or parameter.kind is str:
        return "on, off" if parameter.kind is bool else ", ".join(parameter.choices)
    center = float(parameter.default or {int: 6, float: 0.01}[parameter.kind])
    factors = (0.1, 1, 10) if parameter.logarithmic else (0.5, 1, 2)
    values = {parameter.kind(min(max(center * factor, parameter.low), parameter.high)) for factor in factors}
    return ", ".join(f"{value:g}" for value in sorted(values))


@callback(
    Output("bench-waiting", "children"),
    CONTROLS.values_input,
    *(Input(source_name, "value") for source_name in PLAN_FIELDS),
    BENCHMARK_JOB.done_input,
    routing.SOURCE_STATE,
)
def validate_plan(
    _values: Any,
    methods: list[str],
    sweep_parameter: str | None,
    values: str | None,
    last_request: Request | None,
    source_name: str,
) -> Any:
    source = Source.from_name(source_name)
    try:
        request = build_request(source, _read_plan(source, methods, sweep_parameter, values))
    except InputError as error:
        return build_notice(str(error), "error")
    return build_stale_notice(last_request) if last_request != request else None


@callback(
    Output("bench-started", "data"),  # Without an output, Dash would not call this on page load.
    Input("bench-run", "n_clicks"),
    CONTROLS.values_state,
    *(State(source_name, "value") for source_name in PLAN_FIELDS),
    routing.SOURCE_STATE,
)
def submit_benchmark(
    clicks: int, _values: Any, methods: list[str], sweep_parameter: str | None, values: str | None, source_name: str
) -> None:
    source = Source.from_name(source_name)
    with suppress(InputError):  # `validate_plan` displays the error.
        if clicks:
            plan = _read_plan(source, methods, sweep_parameter, values)
            BENCHMARK_JOB.submit(build_request(source, plan))
            routing.update_query(**_build_query(source, plan))


@callback(
    CONTROLS.values_input,
    *(Input(field, "value") for field in PLAN_FIELDS),
    routing.SOURCE_STATE,
    prevent_initial_call=True,
)
def sync_settings_to_url(
    _values: Any, methods: list[str], sweep_parameter: str | None, values: str | None, source_name: str
) -> None:
    """Keep settings that have not been run yet, without `run`, so that returning to them starts no long job."""
    source = Source.from_name(source_name)
    with suppress(InputError):
        routing.update_query(**_build_query(source, _read_plan(source, methods, sweep_parameter, values)) | {"run": ""})


def _read_plan(source: Source, methods: list[str], sweep_parameter: str | None, sweep_values: str | None) -> Plan:
    values = CONTROLS.read_values((*collect_parameters(source.system, methods).values(), *REPEAT_PARAMETERS))
    return build_plan(source, methods, values, sweep_parameter, sweep_values)


def _build_query(source: Source, plan: Plan) -> Settings:
    cleared = dict.fromkeys([*collect_parameters(source.system, METHODS), "sweep", "values"], "")
    return cleared | build_plan_query(plan) | _get_source_overrides(source, plan)


def _get_source_overrides(source: Source, plan: Plan) -> Settings:
    """Return the settings that the source name also encodes. The URL must override these even at default values."""
    return {name: value for name, value in plan.get_system_settings(plan.values[0]).items() if name in source.options}
