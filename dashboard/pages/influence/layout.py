"""Component tree of the Influence page, and the table of its views."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dash import dcc, html

from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_field,
    build_options,
    build_tabs,
)
from lagscope.dashboard.pages.influence.constraints import build_constraint_controls
from lagscope.dashboard.pages.influence.diagnostics import build_accuracy_view, build_penalty_view
from lagscope.dashboard.pages.influence.drivers import build_drivers_view
from lagscope.dashboard.pages.influence.effects import build_effect_view
from lagscope.dashboard.pages.influence.evidence import build_evidence_panel
from lagscope.dashboard.pages.influence.filters import build_filter_controls
from lagscope.dashboard.pages.influence.network import build_network_layer
from lagscope.dashboard.pages.influence.pairs import build_matrix_view, build_spectra_view, build_table_view
from lagscope.dashboard.pages.influence.spectrum import build_spectrum_view
from lagscope.dashboard.pages.influence.state import (
    EXPORT_MENUS,
    INFERENCE_JOB,
    METHOD_CONTROLS,
    SPECTRUM_CONTROLS,
    InfluenceState,
    ViewContext,
    restore_saved_result,
)
from lagscope.dashboard.routing import PageRequest
from lagscope.influence.registry import METHODS, SPECTRUM_PARAMETERS

if TYPE_CHECKING:
    from lagscope.influence.network import Network


def build_layout(page_request: PageRequest) -> html.Div:
    state = InfluenceState(page_request.query)
    restore_saved_result(state.source)
    return html.Div(
        [
            html.H1("Influence", className="visually-hidden"),
            _build_settings_panel(state),
            _build_result_panel(state),
            build_evidence_panel(state),
        ],
        className="columns influence",
    )


def _build_settings_panel(state: InfluenceState) -> html.Section:
    titles = {name: method.title for name, method in METHODS.items()}
    prior_knowledge, search_limits = build_constraint_controls(state.constraints, state.recording.names)
    body = [
        prior_knowledge,
        build_field(
            "Method",
            dcc.Dropdown(
                build_options(titles), state["method"], id="method", clearable=False, searchable=False, maxHeight=420
            ),
        ),
        html.Div(build_method_controls(state), id="method-controls", className="stack"),
        search_limits,
    ]
    footer = [html.Div(id="waiting"), html.Button("Run", id="run", className="primary")]
    return html.Section(
        [html.Div(body, className="body stack"), html.Div(footer, className="foot stack")],
        className="panel",
        **build_attributes(aria_label="Settings"),
    )


def build_method_controls(state: InfluenceState) -> list[Any]:
    """Build the controls of the method, followed by the spectrum controls unless it declares them itself."""
    method = state.method
    values = state.get_values((*SPECTRUM_PARAMETERS, *method.parameters))
    rows = [
        dcc.Store("method-shown", data=method.name),
        html.P(method.summary, className="hint"),
        *METHOD_CONTROLS.build_controls(method.parameters, values),
    ]
    if not any(parameter in method.method_parameters for parameter in SPECTRUM_PARAMETERS):
        rows += [html.H2("Spectrum of the chosen pair"), *SPECTRUM_CONTROLS.build_controls(SPECTRUM_PARAMETERS, values)]
    return rows


@dataclass(frozen=True)
class View:
    title: str
    build: Callable[[ViewContext], Any]
    uses_filters: bool = False
    is_available: Callable[[Network], bool] = lambda _: True


VIEWS = {
    # The network stays mounted under the other views, so that its nodes keep their positions.
    "network": View("Network", lambda _: None, uses_filters=True),
    "drivers": View("Drivers", build_drivers_view),
    "effect": View("Effect", build_effect_view),
    "matrix": View("Matrix", build_matrix_view, uses_filters=True),
    "table": View("Table", build_table_view, uses_filters=True),
    "spectrum": View("Spectrum", build_spectrum_view),
    "spectra": View("All spectra", build_spectra_view),
    "penalty": View("Penalty", build_penalty_view, is_available=lambda network: network.penalties is not None),
    "accuracy": View("Accuracy", build_accuracy_view),
}


def _build_result_panel(state: InfluenceState) -> html.Section:
    initial_view = state["view"]
    placeholder = build_empty_state("No result yet", "The network appears here when the run ends.")
    return html.Section(
        [
            html.Div(
                [
                    build_tabs("view", {initial_view: VIEWS[initial_view].title}, initial_view),
                    dcc.Store("pinned-spectrum", storage_type="session"),
                    dcc.Store("single-surrogates", data=state["single_surrogates"]),
                    dcc.Store("grid-page", data=0),
                ],
                className="head row",
            ),
            html.Div(
                [html.P(id="reliability", className="reliability"), EXPORT_MENUS.build_menus()],
                className="row result-notes",
            ),
            html.Div(build_filter_controls(state), id="filters", className="filters", hidden=True),
            html.Div(
                [
                    build_network_layer(),
                    html.Div(placeholder, id="other-view", className="layer"),
                    INFERENCE_JOB.build_panel(),
                ],
                className="layer-stack",
            ),
            html.Div(
                [html.Span(state.recording.summary, id="summary", className="grow"), html.Div(id="notes")],
                className="foot row",
            ),
        ],
        className="panel",
        **build_attributes(aria_label="Result"),
    )
