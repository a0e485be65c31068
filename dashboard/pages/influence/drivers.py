"""The Drivers view of the selected pair's target, and the components for hidden common drivers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dash import Input, State, callback, dcc, html, set_props

from lagscope.dashboard.components.widgets import (
    build_field,
    build_options,
    build_selectable_item,
    build_store_attributes,
    build_table,
)
from lagscope.dashboard.pages.influence.gains import estimate_gains
from lagscope.dashboard.pages.influence.state import INFERENCE_JOB, Request, ViewContext, get_selected_pair
from lagscope.formatting import format_count, format_lag, format_list

if TYPE_CHECKING:
    from lagscope.effects import Gain
    from lagscope.influence.graph import Edge
    from lagscope.influence.network import Network

MAX_ROW_COUNT = 40


def build_drivers_view(context: ViewContext) -> Any:
    from lagscope.influence.graph import format_pair
    from lagscope.influence.graph_analysis import drivers, structure

    network = context.analysis.network
    target = context.pair[1]
    summary = drivers(network, target)
    gains = estimate_gains(context.request, [summary.target])

    def build_row(source: str, target_name: str, *cells: Any) -> html.Li:
        pair = network.get_channel_index(source), network.get_channel_index(target_name)
        return build_selectable_item(cells, "picked", pair, pair == context.pair)

    def build_direct_row(edge: Edge) -> html.Li:
        headline, detail = summary.describe_edge(edge)
        bar = html.Span(className="weight", style={"width": f"{edge.weight / summary.direct[0].weight:.0%}"})
        gain = gains.get((edge.source, edge.target))
        return build_row(
            edge.source,
            edge.target,
            html.Span(gain.headline if gain else headline, className="gain"),
            html.Span(bar),
            *_build_remarks(gain),
            html.P([html.Strong(headline), " ", detail], className="hint"),
        )

    def build_path_row(channels: Sequence[str], delay_label: str) -> html.Li:
        return build_row(
            channels[0], channels[-1], html.Span(" → ".join(channels)), html.Span(delay_label, className="after")
        )

    def build_undirected_row(neighbour: str) -> html.Li:
        gain = gains.get((neighbour, summary.target))
        return build_row(
            neighbour,
            summary.target,
            html.Span(format_pair(neighbour, summary.target, is_directed=False)),
            html.Span(format_lag(0, network.interval), className="after"),
            html.P(gain.sentence, className="hint") if gain else None,
        )

    target_dropdown = dcc.Dropdown(
        build_options(dict(enumerate(network.names))), target, id="drivers-of", clearable=False
    )
    children = [
        build_field("What drives", target_dropdown, "inline"),
        html.H2(summary.headline, id="answer"),
        html.Ol([build_direct_row(edge) for edge in summary.direct[:MAX_ROW_COUNT]], id="direct", className="links"),
        *_build_titled_list(
            "Linked, as cause or effect", list(map(build_undirected_row, summary.neighbours)), id="undirected-links"
        ),
        *_build_fit_note(list(gains.values())),
        build_hidden_driver_list(network, summary.target),
        *(html.P(remark, className="hint") for remark in summary.remarks),
        *_build_titled_list(
            "Further upstream, with the total delay",
            [build_path_row(path.channels, path.delay) for path in summary.upstream],
        ),
        *_build_titled_list(
            "What it drives",
            [
                build_path_row([edge.source, edge.target], format_lag(edge.lag, network.interval))
                for edge in summary.driven
            ],
        ),
        html.H3("The whole network"),
        html.Ul([html.Li(sentence) for sentence in structure(network).sentences]),
    ]
    return html.Div(children, id="drivers", className="scroll stack")


def _build_remarks(gain: Gain | None) -> list[html.P]:
    return [html.P(" ".join(gain.remarks))] if gain and gain.remarks else []


def _build_fit_note(gains: Sequence[Gain]) -> list[html.P]:
    """Describe the fit of the first of `gains`, which is that of the arrows if there are any."""
    if not gains or not gains[0].fit_sentence:
        return []
    scope = "Each number holds the other drivers fixed. The Effect tab adds up all paths. " * bool(gains[0].held_fixed)
    return [html.P(scope + gains[0].fit_sentence, id="fit-note", className="hint")]


def _build_titled_list(title: str, rows: list[html.Li], **options: Any) -> list[Any]:
    overflow_note = [html.P(f"And {format_count(len(rows) - MAX_ROW_COUNT, 'other')}.", className="hint")] * (
        len(rows) > MAX_ROW_COUNT
    )
    return [html.H3(title), html.Ul(rows[:MAX_ROW_COUNT], className="links", **options), *overflow_note] if rows else []


@callback(
    Input("drivers-of", "value"), State("picked", "data"), INFERENCE_JOB.last_request_state, prevent_initial_call=True
)
def select_target(target: int, picked: list[int] | None, request: Request) -> None:
    """Select the pair of `target` and its source with the highest weight, with ties broken by score."""
    network = INFERENCE_JOB.get_result(request)
    if target != get_selected_pair(network, picked)[1]:
        ranks = {
            index: (network.weights[index, target], network.scores[index, target])
            for index in range(len(network.names))
        }
        del ranks[target]
        set_props("picked", {"data": [max(ranks, key=ranks.__getitem__), target]})


def build_hidden_driver_list(network: Network, channel_name: str | None = None) -> html.Ul | None:
    """Build a selectable row for each hidden driver, or for each one that drives `channel_name`."""
    items = []
    for driver, (name, fractions) in enumerate(network.hidden_driver_targets.items()):
        if channel_name is None:
            description = f"drives {format_list(fractions, 6)}."
        elif channel_name in fractions:
            description = f"explains {fractions[channel_name]:.0%} of the variation in {channel_name}."
        else:
            continue
        label = html.Span([html.Strong(name), f" {description}"], className="legend-key hidden-driver")
        items.append(
            html.Li(html.Div(label, className="link", role="button", **build_store_attributes("picked-driver", driver)))
        )
    return html.Ul(items, className="links hidden-drivers") if items else None


def build_hidden_driver_explanation(network: Network, driver: int) -> list[Any]:
    driver_name = network.hidden_driver_names[driver]
    fractions = network.hidden_driver_targets[driver_name]
    verdict = [
        html.H2(f"Something that was not recorded drives {format_list(fractions, 4)}.", id="verdict"),
        html.P(
            "These channels rise and fall together, and no recorded channel accounts for it. One common cause is the "
            "simplest explanation, so the network shows that in place of arrows among them."
        ),
    ]
    cautions = [
        "The data cannot name the driver. Think of what these channels share, such as load, weather or a supply. "
        "Add that signal to the export and run again.",
        "A real link between two of these channels can be missed, where the driver could explain it too.",
    ]
    heading = [
        html.H3(driver_name, className="legend-key hidden-driver grow"),
        html.Button("Back to the pair", className="small", **build_store_attributes("picked-driver", None)),
    ]
    return [
        html.Div(heading, className="row"),
        html.Div(verdict, className="verdict"),
        build_table(
            ["Channel", "Variation explained"], [[name, f"{value:.0%}"] for name, value in fractions.items()], [1]
        ),
        html.H3("What could mislead here"),
        html.Ul([html.Li(caution) for caution in cautions], className="cautions"),
    ]
