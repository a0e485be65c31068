"""The evidence panel for the selected pair or hidden driver."""

from typing import TYPE_CHECKING, Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html, no_update

from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_graph,
    build_notice,
    build_options,
)
from lagscope.dashboard.pages.influence.constraints import build_direction_prompt
from lagscope.dashboard.pages.influence.drivers import build_hidden_driver_explanation
from lagscope.dashboard.pages.influence.state import (
    INFERENCE_JOB,
    PICKED_INPUT,
    SPECTRUM_CONTROLS,
    InfluenceState,
    Request,
    get_analysis,
    get_selected_pair,
)
from lagscope.errors import InputError
from lagscope.influence.registry import SPECTRUM_PARAMETERS

if TYPE_CHECKING:
    from lagscope.influence.analysis import Analysis

PICKED_DRIVER_INPUT = Input("picked-driver", "data")
"""The index of the hidden driver whose explanation replaces the pair's evidence, or None."""


def build_evidence_panel(state: InfluenceState) -> html.Section:
    def build_channel_dropdown(name: str) -> html.Label:
        control = dcc.Dropdown(
            build_options(dict(enumerate(state.recording.names))),
            id=f"pair-{name}",
            clearable=False,
            placeholder=name.title(),
        )
        return html.Label([html.Span(name.title(), className="visually-hidden"), control], className="grow")

    header = [
        build_channel_dropdown("source"),
        html.Span("→", id="pair-symbol", className="arrow"),
        build_channel_dropdown("target"),
        html.Button("Swap", id="swap", className="small"),
        dcc.Store("picked", data=state["pair"] or None),
        dcc.Store("pair"),
        dcc.Store("picked-driver", data=state["driver"]),
    ]
    return html.Section(
        [
            html.Div(header, id="pair-controls", className="head row pair"),
            html.Div(
                build_empty_state("Evidence", "Each pair's evidence appears here."),
                id="evidence",
                className="body stack",
                tabIndex=0,
            ),
        ],
        className="panel",
        **build_attributes(aria_label="Evidence"),
    )


clientside_callback(
    """(source, target, _, pair) => {
        if (!pair) return;
        const swap = dash_clientside.callback_context.triggered_id === "swap" || source === target;
        if (swap || source !== pair[0] || target !== pair[1])
            dash_clientside.set_props("picked", {data: swap ? [pair[1], pair[0]] : [source, target]});
    }""",
    Input("pair-source", "value"),
    Input("pair-target", "value"),
    Input("swap", "n_clicks"),
    State("pair", "data"),
    prevent_initial_call=True,
)


clientside_callback("() => null", Output("picked-driver", "data"), PICKED_INPUT, prevent_initial_call=True)
routing.bind_to_query(PICKED_INPUT, "pair")
routing.bind_to_query(PICKED_DRIVER_INPUT, "driver")
routing.bind_to_query(
    SPECTRUM_CONTROLS.values_input, default={parameter.name: parameter.default for parameter in SPECTRUM_PARAMETERS}
)


@callback(
    Output("evidence", "children"),
    Output("pair-controls", "hidden"),
    Output("pair-symbol", "children"),
    Output("pair", "data"),
    Output("pair-source", "value"),
    Output("pair-target", "value"),
    INFERENCE_JOB.done_input,
    PICKED_INPUT,
    PICKED_DRIVER_INPUT,
    SPECTRUM_CONTROLS.values_input,
    prevent_initial_call=True,
)
def update_evidence(
    request: Request | None, picked: list[int] | None, driver: int | None, _values: Any
) -> tuple[Any, ...]:
    analysis = get_analysis(request)
    network = analysis.network
    pair = get_selected_pair(network, picked)
    if driver is not None and driver < len(network.hidden_driver_names):
        return build_hidden_driver_explanation(network, driver), True, no_update, None, *pair
    return _build_pair_evidence(analysis, pair), False, "—" if network.undirected[pair] else "→", pair, *pair


def _build_pair_evidence(analysis: Analysis, pair: tuple[int, int]) -> list[Any]:
    from lagscope.plotting.edge_evidence import plot_effect, plot_lag_aligned_series, plot_scatter_fit
    from lagscope.plotting.spectra import plot_pair_spectra
    from lagscope.reporting.explanations import explain_pair

    network = analysis.network
    is_instantaneous = network.linked[pair] and network.lags[pair] == 0
    try:
        spectra = analysis.compute_spectra(pair, **SPECTRUM_CONTROLS.read_values(SPECTRUM_PARAMETERS))
        spectrum: Any = build_graph(
            plot_pair_spectra(spectra, [network.names[index] for index in pair], network.interval), 215, id="spectrum"
        )
        explanation = explain_pair(network, *pair, has_spectrum_edge=bool(spectra.significant[0, 1]))
    except InputError as error:
        spectrum = build_notice(str(error), "error")
        explanation = explain_pair(network, *pair)
    children: list[Any] = [
        html.Div([html.H2(explanation.headline, id="verdict"), html.P(explanation.detail)], className="verdict")
    ]
    if network.undirected[pair]:
        children.append(build_direction_prompt(network.names, pair))
    if is_instantaneous:
        children += [
            build_graph(plot_scatter_fit(analysis, *pair), 215, id="scatter"),
            html.H3("The spectrum, at later samples"),
        ]
    children += [
        spectrum,
        html.H3("Both trends" + (", lined up by the delay" if network.lags[pair] else "")),
        build_graph(plot_lag_aligned_series(analysis, *pair), 170),
    ]
    # The scatter plot already includes the curve of the effect.
    if not is_instantaneous and (curve := plot_effect(network, *pair)):
        children += [html.H3("The shape of the effect"), build_graph(curve, 160, id="effect")]
    if explanation.cautions:
        children += [
            html.H3("What could mislead here"),
            html.Ul([html.Li(caution) for caution in explanation.cautions], className="cautions"),
        ]
    return children
