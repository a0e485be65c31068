"""The report: one self-contained, printable HTML file that opens offline."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from lagscope.change_detection.results import Changes
from lagscope.change_detection.strength import compute_pair_strength
from lagscope.diagnosis.findings import Findings
from lagscope.effects import Effect, EffectModel, Gain, fit_effect_model
from lagscope.effects.budget import GainsByPair, estimate_gains_within_budget
from lagscope.errors import InputError
from lagscope.evaluation.metrics import score_network
from lagscope.influence.analysis import Analysis
from lagscope.influence.graph import Edge
from lagscope.influence.graph_analysis import drivers, structure
from lagscope.influence.network import Network
from lagscope.influence.registry import METHODS
from lagscope.markup import render_template
from lagscope.parameters import Settings
from lagscope.plotting.distances import plot_distance_heatmap
from lagscope.plotting.edge_evidence import (
    orient_for_evidence,
    plot_effect,
    plot_lag_aligned_series,
    plot_rolling_strength,
    plot_scatter_fit,
)
from lagscope.plotting.effects import plot_effect_curve
from lagscope.plotting.gain_labels import add_gain_labels
from lagscope.plotting.graph_elements import build_hidden_driver_arrows, build_network_arrows
from lagscope.plotting.graph_layout import compute_row_order, select_visible_edges
from lagscope.plotting.matrix import plot_weight_matrix
from lagscope.plotting.modes import plot_modes
from lagscope.plotting.network_layout import arrange_nodes
from lagscope.plotting.spectra import plot_pair_spectra
from lagscope.plotting.svg import MAX_SIMILARITY_EDGE_COUNT, draw_directed_graph, draw_result
from lagscope.plotting.theme import CONFIG
from lagscope.preprocessing.overview import format_time_range
from lagscope.reporting.diagnosis import build_diagnosis_context
from lagscope.reporting.explanations import explain_pair
from lagscope.reporting.settings import format_settings
from lagscope.similarity.registry import METRICS
from lagscope.similarity.results import Similarity, format_mode_name
from lagscope.study import Study

MAX_EVIDENCE_COUNT = 10
MAX_ROW_COUNT = 200
MAX_CURVE_COUNT = 6
"""For each target."""
MAX_FIT_COST = 20_000_000
"""In samples times drivers. The chosen targets and the edges with evidence get their gains at any cost."""
TREND_SAMPLE_COUNT = 400
MAX_DRAWN_CHANNEL_COUNT = 60
"""Above this many channels the weight matrix replaces the graph."""


def render_report(study: Study, is_brief: bool = False) -> str:
    """Render `study` as HTML. The time series and spectra are omitted if `study.data` is None.

    `is_brief` reduces a diagnosis to one page of exceptions, and has no effect on other results.
    """
    result = study.result
    data = study.data
    match result:
        case Network():
            template, context = "influence", _build_network_context(study, result)
        case Similarity():
            template, context = "similarity", _build_similarity_context(study, result)
        case Changes():
            template, context = "changes", _build_changes_context(study, result)
        case Findings():
            template = "exceptions" if is_brief else "diagnosis"
            context = build_diagnosis_context(data, result)
        case _:
            raise InputError(f"Expected a result of infer, compare or changes, got {type(result).__name__}.")
    return render_template(
        f"report/{template}.html",
        study=study,
        result=result,
        period=data and format_time_range(data),
        settings=format_settings(result),
        version=version("lagscope"),
        timestamp=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        plotly=Markup(get_plotlyjs()),
        config=CONFIG | {"responsive": False},
        **context,
    )


def _build_network_context(study: Study, network: Network) -> dict[str, Any]:
    targets = [study.target] if study.target else (network.settings["targets"] or [])[:MAX_EVIDENCE_COUNT]

    def rank_edge(edge: Edge) -> tuple[bool, bool, float]:
        may_drive_target = edge.target in targets or (not edge.is_directed and edge.source in targets)
        return not may_drive_target, bool(edge.via), -edge.weight

    ranked_edges = sorted(network.links, key=rank_edge)
    edges = ranked_edges[:MAX_EVIDENCE_COUNT]
    listed_edges = ranked_edges[:MAX_ROW_COUNT]
    analysis = Analysis(study.data, network) if study.data else None
    model = fit_effect_model(study.data, network) if study.data else None
    truth = study.data.truth if study.data else None
    target_gains = {target: model.estimate_gains(target) for target in targets} if model else {}
    evidence_gains = _estimate_gains(model, edges) if model else []
    gains = estimate_gains_within_budget(model, (edge.target for edge in listed_edges), MAX_FIT_COST) if model else {}
    return {
        "method": METHODS[network.method],
        "target_drivers": [drivers(network, target) for target in targets],
        "target_gains": target_gains,
        "target_curves": {target: _plot_driver_curves(model, target) for target in targets} if model else {},
        "max_curve_count": MAX_CURVE_COUNT,
        "evidence_gains": evidence_gains,
        "listed_edges": listed_edges,
        "gains": gains,
        "has_all_gains": all((edge.source, edge.target) in gains for edge in listed_edges),
        "structure": structure(network),
        **_build_graph_context(network, gains),
        "scores": truth and score_network(network, truth).to_dict(),
        "evidence": [_build_edge_evidence(network, analysis, edge, study.view) for edge in edges],
    }


def _build_graph_context(network: Network, gains: GainsByPair) -> dict[str, Any]:
    if len(network.names) > MAX_DRAWN_CHANNEL_COUNT:
        return {"drawing": None, "matrix": plot_weight_matrix(network, include_hidden=True)}
    hidden = network.hidden_driver_names
    positions = arrange_nodes(network)
    arrows = build_network_arrows(network, None) + build_hidden_driver_arrows(network)
    arrows, label_keys = add_gain_labels(network, arrows, positions, gains)
    drawing = draw_directed_graph(network.names + hidden, positions, arrows, network.set_aside, hidden)
    return {"drawing": drawing, "matrix": None, "label_keys": label_keys}


def _plot_driver_curves(model: EffectModel, target: str) -> list[tuple[Effect, go.Figure]]:
    """Return the total effect and its figure for the MAX_CURVE_COUNT strongest drivers of `target`."""
    network = model.network
    weights = dict(zip(network.names, network.weights[:, network.get_channel_index(target)], strict=True))
    gains = sorted(model.estimate_gains(target), key=lambda gain: -weights[gain.source])
    effects = (model.estimate_effect(gain.source, target) for gain in gains[:MAX_CURVE_COUNT])
    return [(effect, plot_effect_curve(effect)) for effect in effects if effect.curve]


def _estimate_gains(model: EffectModel, edges: list[Edge]) -> list[Gain]:
    """Return the gain of each of `edges`, without fitting the other targets."""
    return [next(gain for gain in model.estimate_gains(edge.target) if gain.source == edge.source) for edge in edges]


def _build_edge_evidence(network: Network, analysis: Analysis | None, edge: Edge, view: Settings) -> dict[str, Any]:
    pair = orient_for_evidence(network, edge)
    spectra = None
    with suppress(InputError):  # The recording can be too short for a spectrum.
        spectra = analysis and analysis.compute_spectra(pair, **view)
    return {
        "verdict": explain_pair(network, *pair, has_spectrum_edge=bool(spectra.significant[0, 1]) if spectra else None),
        "spectra": spectra and plot_pair_spectra(spectra, [network.names[index] for index in pair], network.interval),
        "trends": analysis and plot_lag_aligned_series(analysis, *pair, TREND_SAMPLE_COUNT),
        "scatter": plot_scatter_fit(analysis, *pair) if analysis and edge.lag == 0 else None,
        "effect": plot_effect(network, *pair),
    }


def _build_similarity_context(study: Study, similarity: Similarity) -> dict[str, Any]:
    return {
        "metric": METRICS[similarity.metric],
        "format_mode_name": format_mode_name,
        "drawing": draw_result(similarity, study.view.get("colour")),
        "drawn_edge_count": len(select_visible_edges(similarity, MAX_SIMILARITY_EDGE_COUNT)),
        "heatmap": plot_distance_heatmap(similarity, compute_row_order(similarity, study.view.get("order"))),
        "mode_timeline": study.data and plot_modes(similarity, study.data),
    }


def _build_changes_context(study: Study, result: Changes) -> dict[str, Any]:
    return {"drawing": draw_result(result), "evidence": list(_plot_changed_edges(study, result))}


def _plot_changed_edges(study: Study, result: Changes) -> Iterator[tuple[str, go.Figure]]:
    for pair in result.changed[:MAX_EVIDENCE_COUNT] if study.data else ():
        with suppress(InputError):  # The recording can be too short for windows.
            strength = compute_pair_strength(result, pair, study.data, study.view.get("window"))
            yield result.format_sentence(pair), plot_rolling_strength(strength, result.period_bounds)
