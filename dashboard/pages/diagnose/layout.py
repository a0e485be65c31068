"""Component tree of the Diagnose page."""

from contextlib import suppress
from typing import Any

from dash import dcc, html

from lagscope.dashboard import routing, sources, study_urls
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_field,
    build_graph,
    build_options,
    build_tabs,
    build_upload_button,
)
from lagscope.dashboard.pages import DIAGNOSIS_EXAMPLE
from lagscope.dashboard.pages.diagnose.state import (
    BASELINE_KINDS,
    DIAGNOSIS_JOB,
    EXPORT_MENUS,
    SELECTION_FIELDS,
    DiagnoseState,
    load_baseline,
)
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import saved_analyses
from lagscope.diagnosis.findings import Findings
from lagscope.errors import InputError
from lagscope.formatting import format_list
from lagscope.influence.exogenous import suggest_exogenous
from lagscope.recording import Recording


def build_layout(page_request: PageRequest) -> html.Div:
    state = DiagnoseState(page_request.query)
    _restore_saved_result(state.source)
    return html.Div(
        [html.H1("Diagnose", className="visually-hidden"), _build_side_panel(state), _build_result_panel(state)],
        className="columns diagnose",
    )


def _restore_saved_result(source: Source) -> None:
    """Cache a saved diagnosis under the request that its URL produces, so that opening it submits no job."""
    if source.is_unmodified_saved and isinstance(result := saved_analyses.load_study(source.saved).result, Findings):
        form = study_urls.build_diagnosis_query(result, source, source.saved)
        DIAGNOSIS_JOB.store_result(DiagnoseState({"data": source.name}).with_values(**form).request, result)


def _list_baselines(current_name: str | None) -> dict[str, str]:
    titles = sources.list_uploaded_sources()
    with suppress(InputError):  # A shared URL may name a file of another workspace.
        if current_name and current_name not in titles and (baseline := load_baseline(current_name)):
            is_saved = current_name.startswith(study_urls.SAVED_BASELINE_PREFIX)
            titles[current_name] = f"Saved baseline: {baseline.title}" if is_saved else baseline.title
    return titles


def _build_exogenous_suggestion(recording: Recording) -> list[Any]:
    """Return a button that declares the channels whose names suggest weather or a set point, and its store."""
    names = suggest_exogenous(recording.names)
    button = html.Button(
        f"Use {format_list(names, 2 if len(names) == 2 else 1)}" if names else "",
        id="diagnose-suggest",
        className="small suggestion",
        title=f"Going by the name, weather or a set point: {format_list(names)}",
        hidden=True,
    )
    return [button, dcc.Store("diagnose-suggested", data=list(map(recording.get_channel_index, names)))]


def _build_side_panel(state: DiagnoseState) -> html.Section:
    recording = state.recording
    unit = "" if recording.starts else " (s)" if recording.interval else " (row)"
    input_options: dict[str, Any] = {"type": "text", "debounce": True, "placeholder": "Drag or type"}
    period_controls = [
        build_field(label + unit, dcc.Input(state[name], id=f"diagnose-{name}", **input_options), "inline")
        for name, label in (("start", "From"), ("end", "To"))
    ]
    baselines = dcc.Dropdown(
        build_options(_list_baselines(state["baseline"])),
        state["baseline"],
        id="diagnose-baseline",
        clearable=False,
        searchable=False,
        placeholder="Choose an upload",
    )
    file_controls = [
        build_field("File", baselines, "inline"),
        build_upload_button("diagnose-upload", "Upload a healthy file", multiple=True),
    ]
    kinds = dcc.RadioItems(
        build_options(BASELINE_KINDS), state["kind"], id="diagnose-kind", className="segments", inline=True
    )
    exogenous = dcc.Dropdown(
        build_options(dict(enumerate(recording.names))),
        state["exogenous"],
        id="diagnose-exogenous",
        multi=True,
        placeholder="Outside causes, like weather",
    )
    settings = [
        html.H2("Healthy baseline"),
        html.Div(kinds, role="group", **build_attributes(aria_label="Kind of baseline")),
        html.Div(
            period_controls,
            id="diagnose-period",
            className="stack" + " wide" * bool(unit),
            hidden=state["kind"] != "period",
        ),
        html.Div(file_controls, id="diagnose-file", className="stack", hidden=state["kind"] != "file"),
        build_field("Exogenous channels", exogenous),
        *_build_exogenous_suggestion(recording),
        html.Div(id="diagnose-waiting"),
        html.Button("Diagnose", id="diagnose-run", className="primary"),
    ]
    links = [
        html.A("Example", href=routing.build_url("/diagnose", data=DIAGNOSIS_EXAMPLE)),
        html.A("Lesson: finding the cause", href="/learn/root-cause"),
    ]
    return html.Section(
        [
            html.Div(settings, className="settings stack"),
            html.Div(id="diagnose-list", className="body stack", tabIndex=0),
            html.Div(links, className="foot row"),
        ],
        className="panel",
        **build_attributes(aria_label="Baseline and findings"),
    )


def _build_result_panel(state: DiagnoseState) -> html.Section:
    channel = dcc.Dropdown(
        build_options(dict(enumerate(state.recording.names))),
        state["channel"],
        id="diagnose-channel",
        placeholder="The likeliest cause",
    )
    header = [
        build_tabs("diagnose-tab", state.tabs, state["tab"]),
        html.H2(id="diagnose-summary", className="grow", role="status"),
        build_field("Timeline", channel, "inline"),
        EXPORT_MENUS.build_menus(),
    ]
    timeline = build_graph(id="diagnose-timeline", config={"showTips": False, "displayModeBar": False})
    footer = [html.P(id="diagnose-preamble", className="hint grow"), html.Div(id="diagnose-notes")]
    stores = [dcc.Store(f"diagnose-{name}", data=state[name]) for name in SELECTION_FIELDS]
    return html.Section(
        [
            html.Div(header, className="head row"),
            html.Div(timeline, className="timeline"),
            html.Div(
                [html.Div(id="diagnose-detail", className="layer"), DIAGNOSIS_JOB.build_panel()],
                className="layer-stack",
            ),
            html.Div(footer, className="foot row"),
            *stores,
            dcc.Store("diagnose-departure"),
        ],
        className="panel",
        **build_attributes(aria_label="Result"),
    )
