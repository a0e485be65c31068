"""The list and the detail view of each tab of the Diagnose page."""

from typing import Any

from dash import html

from lagscope.dashboard.components.network import build_elements, build_fit_layout, build_network_view
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_graph,
    build_notice,
    build_selectable_item,
    build_store_attributes,
    build_table,
)
from lagscope.diagnosis.findings import Findings, describe_role, format_signed
from lagscope.diagnosis.oscillations import Oscillation
from lagscope.diagnosis.results import Event, UnitDifference
from lagscope.formatting import format_count, format_list
from lagscope.plotting.diagnosis import (
    build_spread_graph,
    list_like_units,
    plot_event,
    plot_like_units,
    plot_power_spectra,
    select_event_channels,
)

MAX_ROW_COUNT = 100


def build_event_list(findings: Findings, selected: Event | None) -> list[Any]:
    items = []
    for index, event in enumerate(findings.events[:MAX_ROW_COUNT]):
        cause = event.get_departure(event.causes[0])
        cells = [
            html.Strong(cause.channel, title=cause.channel),
            html.Span(_format_event_size(findings, event), className="after"),
            html.P(f"{findings.format_time(event.start)} · {findings.format_length(event)}", className="hint"),
            html.P(event.kind.capitalize(), className="hint"),
        ]
        items.append(build_selectable_item(cells, "diagnose-event", index, event is selected))
    children: list[Any] = []
    if names := dict.fromkeys(item.name for item in findings.outliers):
        children.append(build_notice(f"Unusual: {format_list(names, 4)}. See the Like units tab.", "warning"))
    if items:
        children += [html.H2("Events, largest first"), html.Ul(items, className="links")]
    if hidden_count := len(findings.events) - len(items):
        children.append(html.P(f"Export has {format_count(hidden_count, 'smaller event')} too.", className="hint"))
    return children


def _format_event_size(findings: Findings, event: Event) -> str:
    """Return the total if there is one, or else the rate of a trend, or else the mean deviation."""
    if event.kind == "dead sensor":
        return ""
    cause = event.get_departure(event.causes[0])
    total = format_signed(cause.accumulated, cause.accumulated_unit)
    return total or format_signed(event.rate, event.rate_unit) or findings.format_deviation(event, cause)


def _build_baseline_prompt() -> Any:
    return build_empty_state(
        "Drag across a healthy period in the timeline",
        "Or choose a healthy file. lagscope learns from it what each channel should read, and lists the times "
        "when one did not.",
    )


def build_event_detail(findings: Findings | None, event: Event | None, required_channel: str) -> Any:
    """Return the view of `event`, or an empty state. Its plots include `required_channel`, if that departed."""
    if findings is None or findings.diagnosis is None:
        return _build_baseline_prompt()
    if event is None:
        return build_empty_state("No events", "No channel left the range that its causes explain for long.")
    channels = select_event_channels(event, required_channel)
    rows = [
        html.Tr(
            [
                html.Td(f"{rank}. {departure.channel}", title=departure.channel),
                html.Td(findings.format_delay(event, departure)),
                html.Td(findings.format_deviation(event, departure)),
                html.Td(describe_role(event, departure), className="nowrap"),
            ],
            className="cause" if departure.channel == event.causes[0] else "",
            **build_store_attributes("diagnose-departure", departure.channel),
        )
        for rank, departure in enumerate(event.departures[:MAX_ROW_COUNT], 1)
    ]
    graph = build_spread_graph(findings, event)
    network = build_network_view(
        "The network around the event. The table above it gives the same order.",
        elements=build_elements(
            graph.labels, graph.positions, graph.arrows, graph.unaffected_labels, {graph.cause_label: "selected"}
        ),
        layout=build_fit_layout((event.start, graph.labels), padding=12),
        maxZoom=1.1,
    )
    table = build_table(["Order of departure", "When", "Deviation", "Role"], rows, [1, 2])
    order: list[Any] = [html.Div(table, className="scroll"), network]
    if not graph.arrows:
        hint = f"The baseline's network shows no link to {event.causes[0]}, so there is no spread to draw."
        order = [html.Div(table, className="scroll full"), html.P(hint, className="hint")]
    span = f"{event.kind.capitalize()}, {findings.format_span(event)}."
    return [
        html.Div(
            [
                html.H2(event.description, id="diagnose-verdict"),
                html.P(f"{span} {findings.format_trend(event)}", className="hint"),
            ]
        ),
        _build_columns(order, plot_event(findings, event, channels), "Actual against expected values"),
    ]


def build_oscillation_list(findings: Findings, selected: Oscillation | None) -> list[Any]:
    items = []
    for index, oscillation in enumerate(findings.oscillations[:MAX_ROW_COUNT]):
        cells = [
            html.Strong(f"Every {oscillation.period_text}"),
            html.Span(format_count(len(oscillation.channels), "channel"), className="after"),
            html.P(f"Likeliest source: {oscillation.sources[0]}", className="hint"),
        ]
        items.append(build_selectable_item(cells, "diagnose-oscillation", index, oscillation is selected))
    return [html.H2("Oscillations, strongest first"), html.Ul(items, className="links")] if items else []


def build_oscillation_detail(findings: Findings | None, oscillation: Oscillation | None) -> Any:
    if findings is None:
        return build_empty_state("No result yet", "Oscillations need no baseline.")
    if oscillation is None:
        return build_empty_state("No oscillations", "No channel's spectrum has a narrow peak that stands out.")
    fractions = zip(oscillation.channels, oscillation.power_fractions, strict=True)
    tables = [
        build_table(
            ["Source loops, likeliest first"],
            [[f"{rank}. {source}"] for rank, source in enumerate(oscillation.sources[:5], 1)],
        ),
        build_table(["Channel", "Power at this period"], [[name, f"{value:.0%}"] for name, value in fractions], [1]),
    ]
    return [
        html.H2(oscillation.description, id="diagnose-verdict"),
        _build_columns(
            [html.Div(tables, className="scroll stack full", tabIndex=0)],
            plot_power_spectra(oscillation, findings.interval),
            "Power spectra",
        ),
    ]


def build_unit_list(findings: Findings, selected: UnitDifference | None) -> list[Any]:
    items = []
    for index, item in enumerate(findings.unit_differences[:MAX_ROW_COUNT]):
        cells = [
            html.Strong(item.channel, title=item.channel),
            html.Span(f"{item.relative_difference:+.1%}".replace("-", "−"), className="after"),
            html.P("Unusual" if item.is_outlier else "Not singled out", className="hint"),
        ]
        items.append(build_selectable_item(cells, "diagnose-unit", index, item is selected))
    return [html.H2("Differences, largest first"), html.Ul(items, className="links")] if items else []


def build_unit_detail(findings: Findings | None, selected: UnitDifference | None) -> Any:
    if findings is None or findings.diagnosis is None:
        return _build_baseline_prompt()
    if selected is None:
        return build_empty_state("Nothing to compare", "The like units have too few values at the same times.")
    items = list_like_units(findings, selected)
    rows = [
        html.Tr(
            [
                html.Td(item.name, title=item.description),
                html.Td(format_signed(item.difference, item.unit)),
                html.Td("unusual" if item.is_outlier else ""),
            ],
            className="cause" if item is selected else "",
            **build_store_attributes("diagnose-unit", findings.unit_differences.index(item)),
        )
        for item in items[:MAX_ROW_COUNT]
    ]
    hint = (
        "That sets it apart from its like units." if selected.is_outlier else "That is within the spread of the others."
    )
    if len(items) < 3:
        hint = "It takes three like units to single one out."
    table = build_table(["Unit", "Mean difference", "Verdict"], rows, [1])
    return [
        html.Div([html.H2(selected.description, id="diagnose-verdict"), html.P(hint, className="hint")]),
        _build_columns(
            [html.Div(table, className="scroll full")], plot_like_units(findings, selected), "Like units over time"
        ),
    ]


def _build_columns(left: list[Any], figure: Any, description: str) -> html.Div:
    graph = build_graph(figure, config={"displayModeBar": False, "showTips": False})
    plot = html.Div(graph, className="plot", role="img", **build_attributes(aria_label=description))
    return html.Div([html.Div(left, className="order"), plot], className="evidence-columns")
