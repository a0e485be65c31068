"""Component tree of the Benchmark page."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from dash import dcc, html

from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_field,
    build_notice,
    build_options,
    build_tabs,
    build_upload_button,
)
from lagscope.dashboard.pages.benchmark.state import (
    BENCHMARK_JOB,
    CONTROLS,
    REPEAT_PARAMETERS,
    build_plan,
    build_plan_url,
    build_request,
    count_quick_repeats,
    get_default_settings,
)
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.evaluation.experiments import EXPERIMENTS, find_experiment
from lagscope.evaluation.plan import DEFAULT_METHODS, Plan, collect_parameters
from lagscope.formatting import format_count
from lagscope.influence.registry import METHODS
from lagscope.parameters import Settings
from lagscope.simulators.registry import SIMULATORS


def build_layout(page_request: PageRequest) -> html.Div:
    return html.Div(
        [
            html.H1("Benchmark", className="visually-hidden"),
            _build_settings_panel(page_request),
            _build_result_panel(page_request),
        ],
        className="columns benchmark",
    )


def _build_settings_panel(page_request: PageRequest) -> html.Section:
    system = page_request.source.system
    query = page_request.query
    methods = [name for name in query.get("methods", "").split(",") if name in METHODS] or list(DEFAULT_METHODS)
    defaults = get_default_settings(system, methods) | (page_request.source.options if system else {})
    values = page_request.parse_settings(
        (*collect_parameters(system, methods).values(), *REPEAT_PARAMETERS), **defaults
    )
    auto_run_repeats = 0
    experiment = None
    with suppress(InputError):  # `validate_plan` displays the error.
        plan = build_plan(page_request.source, methods, values, query.get("sweep"), query.get("values"))
        experiment = find_experiment(plan)
        auto_run_repeats = _count_auto_run_repeats(page_request, plan)
    values["repeats"] = auto_run_repeats or values["repeats"]
    experiments = build_options({name: entry.title for name, entry in EXPERIMENTS.items()})
    titles = build_options({name: method.title for name, method in METHODS.items()})
    body = [
        build_field(
            "A paper's experiment",
            dcc.Dropdown(
                experiments,
                experiment.name if experiment else None,
                id="experiment",
                placeholder="Choose one",
                searchable=False,
                maxHeight=560,
            ),
        ),
        *_build_source_controls(page_request.source, values),
        html.H2("Methods", id="methods-title"),
        html.Div(dcc.Checklist(titles, methods, id="methods"), role="group", **build_attributes(aria_label="Methods")),
        html.Details(
            [
                html.Summary("Settings of the methods"),
                html.Div(build_method_controls(methods, values), id="bench-method-controls", className="stack"),
            ]
        ),
        html.H2("Repeats and sweep"),
        *CONTROLS.build_controls(REPEAT_PARAMETERS, values),
        build_field(
            "Vary",
            dcc.Dropdown(
                build_sweep_options(system, methods),
                query.get("sweep"),
                id="sweep",
                placeholder="Nothing",
                searchable=False,
            ),
            "inline",
        ),
        build_field(
            "over", dcc.Input(query.get("values", ""), id="values", placeholder="Values, with commas"), "inline"
        ),
        dcc.Store("bench-started"),
    ]
    clicks = int(auto_run_repeats > 0)
    run_attributes = build_attributes(className="primary", data_reads_form="")
    footer = [html.Div(id="bench-waiting"), html.Button("Run", id="bench-run", n_clicks=clicks, **run_attributes)]
    return html.Section(
        [html.Div(body, className="body stack"), html.Div(footer, className="foot stack")],
        className="panel",
        **build_attributes(aria_label="Settings"),
    )


def _count_auto_run_repeats(page_request: PageRequest, plan: Plan) -> int:
    """Return the repeats of the benchmark that starts on page load, or 0 if it waits for Run.

    A benchmark starts if the URL has `run=on`, if its result is cached, or if it is quick. Unless the URL sets
    `repeats`, they are reduced to make it quick.
    """
    source = page_request.source
    query = page_request.query
    if BENCHMARK_JOB.is_cached(build_request(source, plan)) or query.get("run") == "on":
        return plan.repeats
    repeats = min(count_quick_repeats(source, plan), plan.repeats)
    return 0 if "repeats" in query and repeats < plan.repeats else repeats


def _build_source_controls(source: Source, values: Settings) -> list[Any]:
    """Build the simulator's controls, or the truth upload for a file source."""
    if source.system:
        simulator = SIMULATORS[source.system]
        description = [html.H2(simulator.title), html.P(simulator.summary, className="hint")]
        if source.selection_options or source.part:
            description.append(build_notice("Each repeat is a new simulation, so edits of this one do not apply."))
        return [*description, *CONTROLS.build_controls(simulator.system_parameters, values)]
    recording = source.load_recording()
    truth_summary = (
        f"The truth has {format_count(int(recording.truth.adjacency.sum()), 'edge')}." if recording.truth else ""
    )
    upload_hint = "Add a CSV with the columns source and target, or a DREAM gold standard."
    label, class_name = ("Upload another truth", "small") if truth_summary else ("Upload the true network", "primary")
    return [
        html.H2(source.title),
        html.P(f"{recording.summary}. {truth_summary or upload_hint}", id="bench-subject", className="hint"),
        build_upload_button("bench-truth", label, className=class_name),
    ]


def build_method_controls(methods: list[str], values: Settings) -> list[html.Div]:
    return CONTROLS.build_controls(collect_parameters("", methods).values(), values)


def build_sweep_options(system: str, methods: list[str]) -> list[Any]:
    return build_options({name: parameter.title for name, parameter in collect_parameters(system, methods).items()})


def _build_result_panel(page_request: PageRequest) -> html.Section:
    sweep_dropdown = dcc.Dropdown(id="bench-at", clearable=False, searchable=False)
    header = [
        html.H2(id="bench-title", className="grow"),
        html.Div(build_field("Show at", sweep_dropdown, "inline"), id="bench-at-field", hidden=True),
        html.Button("Export CSV", id="bench-csv", className="small"),
        html.Button("Export SVG", id="bench-svg", className="small"),
        dcc.Store("bench-requested-view", data={name: page_request.query.get(name) for name in ("view", "at")}),
    ]
    result = [
        html.Div(header, className="row"),
        html.Div(id="bench-table", className="stack scroll", tabIndex=0),
        build_tabs("bench-view", {}, ""),
        html.Div(id="bench-figure", className="grow"),
    ]
    layers = [
        html.Div(_build_empty_state(), id="bench-empty", className="layer scroll"),
        html.Div(result, id="bench-result", className="layer", hidden=True),
        BENCHMARK_JOB.build_panel(),
    ]
    return html.Section(
        html.Div(layers, className="layer-stack"), className="panel", **build_attributes(aria_label="Result")
    )


def _build_empty_state() -> html.Div:
    paper_sections = [
        html.Div(
            [
                html.H3(paper),
                html.Ul(
                    [
                        html.Li(html.A(experiment.title, href=build_plan_url(experiment.plan)))
                        for experiment in experiments
                    ]
                ),
            ]
        )
        for paper, experiments in groupby(EXPERIMENTS.values(), lambda experiment: experiment.paper)
    ]
    text = "Choose a system under Data, or upload runs and their true network. Tick the methods and press Run."
    intro = build_empty_state("Which method finds a known network best?", f"{text} Or repeat an experiment.")
    return html.Div([intro, html.Div(paper_sections, className="experiments")], className="centred")
