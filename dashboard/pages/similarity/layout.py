"""Component tree of the Similarity page."""

from typing import Any

from dash import dcc, html

from lagscope.dashboard import routing
from lagscope.dashboard.components.controls import build_help_icon
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_field,
    build_options,
    build_tabs,
    build_upload_button,
)
from lagscope.dashboard.pages.similarity.detail import build_detail_panel
from lagscope.dashboard.pages.similarity.distances import build_distances_view
from lagscope.dashboard.pages.similarity.metrics import build_metrics_view
from lagscope.dashboard.pages.similarity.modes import build_modes_view
from lagscope.dashboard.pages.similarity.state import (
    COMPARISON_JOB,
    CONTROLS,
    EXPORT_MENUS,
    PAGE_PARAMETERS,
    SERIES_KINDS,
    VIEWS,
    SimilarityState,
)
from lagscope.dashboard.routing import PageRequest
from lagscope.similarity.registry import LABELS, METRICS, MODES, PAPER_SETTINGS

EXAMPLES = {
    "The paper's Lorenz experiment": routing.build_url("/similarity", data="lorenz", view="metrics", **PAPER_SETTINGS),
    "A turbine with regimes and a fault": routing.build_url("/similarity", data="turbine-regimes", view="modes"),
}


def build_layout(page_request: PageRequest) -> html.Div:
    state = SimilarityState(page_request.query)
    return html.Div(
        [
            html.H1("Similarity", className="visually-hidden"),
            _build_settings_panel(state),
            _build_result_panel(state),
            build_detail_panel(state),
        ],
        className="columns similarity",
    )


def _build_settings_panel(state: SimilarityState) -> html.Section:
    metric = state["metric"]
    series = dcc.RadioItems(
        build_options(SERIES_KINDS), state["of"], id="similarity-series-kind", className="segments", inline=True
    )
    channels = dcc.Dropdown(
        build_options(dict(enumerate(state.recording.names))), state["channels"],
        id="similarity-channels", multi=True, placeholder="Every channel",
    )  # fmt: skip
    window_controls = CONTROLS.build_controls([PAGE_PARAMETERS["window"]], {"window": state["window"]})
    titles = build_options({name: metric.title for name, metric in METRICS.items()})
    body = [
        html.Div(series, role="group", **build_attributes(aria_label="What to compare")),
        html.Div(window_controls, id="similarity-window"),
        build_field("Channels", channels),
        build_field("Metric", dcc.Dropdown(titles, metric, id="similarity-metric", clearable=False, searchable=False)),
        html.Div(build_metric_controls(state), id="similarity-controls", className="stack"),
        html.Div(
            [build_upload_button("similarity-labels", "Upload labels", className="small"), build_help_icon(LABELS)],
            className="setting",
        ),
    ]
    examples = [html.A(title, href=url) for title, url in EXAMPLES.items()]
    footer = [
        html.Div(id="similarity-waiting"),
        html.Button("Run", id="similarity-run", className="primary"),
        html.Details([html.Summary("Examples"), html.Div(examples, className="stack")], open=True),
    ]
    return html.Section(
        [html.Div(body, className="body stack"), html.Div(footer, className="foot stack")],
        className="panel",
        **build_attributes(aria_label="Settings"),
    )


def build_metric_controls(state: SimilarityState) -> list[Any]:
    parameters = [
        PAGE_PARAMETERS[parameter.name]
        for parameter in (*METRICS[state["metric"]].parameters, MODES)
        if parameter.name != "seed"
    ]
    return CONTROLS.build_controls(parameters, state.get_values(parameters))


def _build_result_panel(state: SimilarityState) -> html.Section:
    def build_dropdown(name: str) -> html.Label:
        value = state[name]
        control = dcc.Dropdown(
            [value] if value else [], value, id=f"similarity-{name}", clearable=False, searchable=False
        )
        return build_field(name.title(), control, "inline")

    slider = dcc.Slider(0, 100, 1, None, state.keep_percent, id="similarity-keep", allow_direct_input=False)
    filters = [
        html.Div([html.Span(id="similarity-keep-label"), slider], className="filter"),
        build_dropdown("order"),
        build_dropdown("colour"),
    ]
    placeholder = build_empty_state("No result yet", "The distances appear here when the run ends.")
    layers = [
        build_distances_view(),
        build_modes_view(),
        build_metrics_view(),
        html.Div(placeholder, id="similarity-empty", className="layer"),
    ]
    summary = [html.Span(state.recording.summary, id="similarity-counts"), html.Span(id="similarity-statistics")]
    footer = [html.Span(summary, id="similarity-summary", className="grow hint"), html.Div(id="similarity-notes")]
    return html.Section(
        [
            html.Div(
                [build_tabs("similarity-view", VIEWS, state["view"]), EXPORT_MENUS.build_menus()], className="head row"
            ),
            html.Div(filters, id="similarity-filters", className="filters"),
            html.Div([*layers, COMPARISON_JOB.build_panel()], className="layer-stack"),
            html.Div(footer, className="foot row"),
        ],
        className="panel",
        **build_attributes(aria_label="Result"),
    )
