"""The Matrix, Table and All spectra views. A click in any of them selects a pair."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from dash import Input, callback, ctx, html, set_props

from lagscope.dashboard.components.widgets import build_empty_state, build_graph, build_store_attributes, build_table
from lagscope.dashboard.pages.influence.drivers import build_hidden_driver_list
from lagscope.dashboard.pages.influence.gains import estimate_gains
from lagscope.dashboard.pages.influence.state import INFERENCE_JOB, Request, ViewContext
from lagscope.formatting import format_lag, format_p_value
from lagscope.influence.registry import METHODS
from lagscope.plotting.matrix import plot_weight_matrix
from lagscope.plotting.spectra import plot_spectra_grid
from lagscope.plotting.theme import escape_text

if TYPE_CHECKING:
    from lagscope.effects import Gain
    from lagscope.influence.graph import Edge

MAX_TABLE_ROW_COUNT = 300
MISSING_GAINS_NOTE = (
    "This plant is too large to compute every gain at once. Click a row for its gain, or export the edges for all."
)
MAX_GRID_CHANNELS = 12
GRID_PAGE_INPUT = Input("grid-page", "data")


def build_matrix_view(context: ViewContext) -> Any:
    network = context.analysis.network
    figure = plot_weight_matrix(
        network, context.filters.get_edge_mask(network), context.analysis.data.truth, include_hidden=True
    )
    return build_graph(figure, id="matrix")


@callback(Input("matrix", "clickData"), INFERENCE_JOB.last_request_state, prevent_initial_call=True)
def select_matrix_cell(click: dict[str, Any], request: Request) -> None:
    network = INFERENCE_JOB.get_result(request)
    labels = [escape_text(name) for name in network.names + network.hidden_driver_names]
    source, target = (labels.index(click["points"][0][axis]) for axis in "yx")
    if source < len(network.names):
        set_props("picked", {"data": [source, target]})
    else:
        set_props("picked-driver", {"data": source - len(network.names)})


def build_table_view(context: ViewContext) -> Any:
    network = context.analysis.network
    edge_mask = context.filters.get_edge_mask(network)
    indices = {name: index for index, name in enumerate(network.names)}
    links = [(edge, (indices[edge.source], indices[edge.target])) for edge in network.links]
    links = sorted((link for link in links if edge_mask[link[1]]), key=lambda link: -link[0].weight)
    if not links:
        reason = "The filters hide them all." if network.links else "Choose any pair on the right to see why."
        return [build_empty_state("No edges", reason), build_hidden_driver_list(network)]
    listed_links = links[:MAX_TABLE_ROW_COUNT]
    # The first target is always fitted, so a click on a row computes its gain.
    selected_targets = [edge.target for edge, pair in listed_links if pair == context.pair]
    gains = estimate_gains(context.request, [*selected_targets, *(edge.target for edge, _ in listed_links)])
    row_gains = [gains.get((edge.source, edge.target)) for edge, _ in listed_links]
    rows = [_build_link_row(context, *link, gain) for link, gain in zip(listed_links, row_gains, strict=True)]
    caption = (
        "A gain is the target's lasting change for one unit of the source, with its other drivers held fixed. "
        f"The weight is the {METHODS[network.method].weight_description}."
    )
    if len(links) > MAX_TABLE_ROW_COUNT:
        caption += f" Only the {MAX_TABLE_ROW_COUNT} strongest of {len(links):,} are listed: filter to see others."
    headers = ["Link", "Gain, 95% interval", "Dead time", "Time constant", "Weight", "p"]
    children = [
        None if all(row_gains) else html.P(MISSING_GAINS_NOTE, id="missing-gains", className="hint"),
        build_table(headers, rows, range(1, len(headers))),
        build_hidden_driver_list(network),
        html.P(caption, className="hint"),
    ]
    return html.Div(children, id="edge-table", className="scroll stack")


def _build_link_row(context: ViewContext, edge: Edge, pair: tuple[int, int], gain: Gain | None) -> html.Tr:
    truth = context.analysis.data.truth
    orderings = [pair] if edge.is_directed else [pair, pair[::-1]]
    remarks = [edge.remark]
    if gain:
        remarks += [gain.reason or "", "association" * gain.is_association, "mean slope" * bool(gain.curved_range)]
    if truth:
        is_true = any(truth.adjacency[ordering] for ordering in orderings)
        remarks.append(("right" if edge.is_directed else "a true link") if is_true else "wrong")
    symbol = html.Span("→" if edge.is_directed else "—", className="link-symbol")
    link = [html.Span(edge.source), html.Span([symbol, edge.target])]
    cells: list[Any] = [
        [html.Div(link, className="link-names"), html.Div("; ".join(filter(None, remarks)), className="hint")],
        _build_gain_cell(gain),
        format_lag(edge.lag, context.analysis.network.interval),
        (gain and gain.time_constant_text) or "–",
        f"{edge.weight:.3g}",
        format_p_value(edge.p_value),
    ]
    return html.Tr(
        [html.Td(cell) for cell in cells],
        className="selected" if context.pair in orderings else "",
        **build_store_attributes("picked", pair),
    )


def _build_gain_cell(gain: Gain | None) -> html.Div:
    if gain is None:
        return html.Div("Click to compute", className="hint")
    return html.Div(
        [html.Strong(gain.label or "None"), html.Div(gain.interval_text, className="hint")], title=gain.sentence
    )


def build_spectra_view(context: ViewContext) -> Any:
    network = context.analysis.network
    page_count = max(1, math.ceil((len(network.names) - 2) / (MAX_GRID_CHANNELS - 2)))
    page_index = (ctx.inputs.get(str(GRID_PAGE_INPUT)) or 0) % page_count
    channels = _select_grid_channels(context, page_index)
    figure = plot_spectra_grid(
        context.analysis.compute_spectra(channels, **context.spectrum),
        [network.names[index] for index in channels],
        network.interval,
    )
    figure.data[0].text = [[f"{source},{target}" for target in channels] for source in channels]
    if len(channels) == len(network.names):
        return build_graph(figure, id="grid")
    caption = f"Page {page_index + 1} of {page_count}: the chosen pair with other channels, the most tied first."
    toolbar = [
        html.P(caption, className="hint grow"),
        html.Button("Previous", className="small", **build_store_attributes("grid-page", page_index - 1)),
        html.Button("Next", className="small", **build_store_attributes("grid-page", page_index + 1)),
    ]
    return html.Div(
        [html.Div(build_graph(figure, id="grid"), className="grow"), html.Div(toolbar, className="row")],
        className="layer",
    )


def _select_grid_channels(context: ViewContext, page_index: int) -> list[int]:
    scores = context.analysis.network.scores
    pair = list(context.pair)
    max_scores = np.maximum(scores[pair].max(0), scores[:, pair].max(1))
    others = [index for index in np.argsort(-max_scores).tolist() if index not in pair]
    page_size = MAX_GRID_CHANNELS - len(pair)
    return sorted(pair + others[page_index * page_size :][:page_size])


@callback(Input("grid", "clickData"), prevent_initial_call=True)
def select_grid_cell(click: dict[str, Any]) -> None:
    set_props("picked", {"data": [int(channel) for channel in click["points"][0]["text"].split(",")]})
    set_props("view", {"value": "spectrum"})
