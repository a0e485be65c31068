"""Shared state of the Benchmark page: the job, the default settings, and the URL of a plan."""

from typing import TYPE_CHECKING, Any

from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing
from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.jobs.job import MAX_AUTO_RUN_SECONDS, Job
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.evaluation.plan import REPEATS, Plan, collect_parameters, get_default_repeats
from lagscope.influence.registry import METHODS, estimate_runtime
from lagscope.parameters import SEED, Settings

if TYPE_CHECKING:
    from lagscope.evaluation.benchmark import Benchmark

type Request = dict[str, Any]
"""{"data": source name, "options": the keyword arguments of `bench`}."""
CONTROLS = ControlGroup("benchmark")
REPEAT_PARAMETERS = (REPEATS, SEED)


def _run_benchmark(request: Request) -> Benchmark:
    from lagscope.evaluation.benchmark import bench

    source = Source.from_name(request["data"])
    return bench(source.system or source.load_recording(), **request["options"])


BENCHMARK_JOB = Job("benchmark", _run_benchmark)


def get_benchmark(request: Request | None) -> Benchmark:
    """Return the result of `request`. Raise PreventUpdate if `request` is None."""
    if request is None:
        raise PreventUpdate
    return BENCHMARK_JOB.get_result(request)


def build_plan_query(plan: Plan) -> Settings:
    """Return the URL query of `plan`. Its `run` key starts the benchmark on page load."""
    sweep = {"sweep": plan.swept, "values": plan.values} if plan.swept else {}
    return {"methods": plan.methods, "repeats": plan.repeats, "seed": plan.seed, **sweep, **plan.settings, "run": True}


def build_plan_url(plan: Plan) -> str:
    return routing.build_url("/benchmark", data=plan.system, **build_plan_query(plan))


def get_default_settings(system: str, methods: list[str]) -> Settings:
    declared = {name: parameter.default for name, parameter in collect_parameters(system, methods).items()}
    return declared | {"repeats": get_default_repeats(system), "seed": SEED.default}


def build_plan(
    source: Source, methods: list[str], values: Settings, sweep: str | None, sweep_values: str | None
) -> Plan:
    """Build the plan, omitting one of `values` only if it is the default of every method that accepts it."""
    defaults = get_default_settings(source.system, methods)
    values = defaults | values
    explicit_names = {"repeats"} | {
        parameter.name
        for method in methods
        for parameter in METHODS[method].method_parameters
        if parameter.name != "max_lag" and parameter.default != values[parameter.name]
    }
    settings = {name: value for name, value in values.items() if value != defaults[name] or name in explicit_names}
    return Plan.from_arguments(source.system, methods, sweep={sweep: sweep_values or ""} if sweep else None, **settings)


def build_request(source: Source, plan: Plan) -> Request:
    """Raise InputError if `source` has no truth."""
    if not source.system and not source.truth:
        raise InputError("A benchmark needs the true network. Upload it above.")
    return {"data": source.name, "options": plan.to_arguments()}


def count_quick_repeats(source: Source, plan: Plan) -> int:
    """Return how many repeats of `plan` fit into MAX_AUTO_RUN_SECONDS.

    The result is 0 if the plan simulates anything but `source`, whose recording the estimate is based on.
    """
    source_settings = Plan(source.system, plan.methods, 1, source.options).get_system_settings(None)
    if any(plan.get_system_settings(value) != source_settings for value in plan.values):
        return 0
    recording = source.load_recording()
    seconds = sum(
        estimate_runtime(recording, method, plan.get_method_settings(method, value))
        for method in plan.methods
        for value in plan.values
    )
    return int(MAX_AUTO_RUN_SECONDS / seconds)
