"""The detail panel: trends, phase portrait and nearest neighbors of the selected series."""

from typing import TYPE_CHECKING, Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_graph,
    build_notice,
    build_options,
    build_store_attributes,
    build_table,
)
from lagscope.dashboard.pages.similarity.state import (
    COMPARISON_JOB,
    PICKED_INPUT,
    Request,
    SimilarityState,
    get_selected_series,
    get_similarity,
)

if TYPE_CHECKING:
    from lagscope.similarity.results import Similarity

NEIGHBOR_COUNT = 4


def build_detail_panel(state: SimilarityState) -> html.Section:
    dropdown = dcc.Dropdown(id="similarity-series", clearable=False, placeholder="Series")
    header = [
        html.Label([html.Span("Series", className="visually-hidden"), dropdown], className="grow"),
        dcc.Store("similarity-picked", data=state["series"]),
        dcc.Store("similarity-chosen"),
    ]
    placeholder = build_empty_state("Up close", "A series and its phase portrait appear here.")
    return html.Section(
        [
            html.Div(header, className="head row"),
            html.Div(placeholder, id="similarity-detail", className="body stack", tabIndex=0),
        ],
        className="panel",
        **build_attributes(aria_label="Chosen series"),
    )


@callback(Output("similarity-series", "options"), COMPARISON_JOB.done_input, prevent_initial_call=True)
def update_series_options(request: Request | None) -> list[Any]:
    return build_options(dict(enumerate(get_similarity(request).names)))


clientside_callback(
    """(series, selected) => {
        if (series !== null && selected && series !== selected[0])
            dash_clientside.set_props("similarity-picked", {data: [series]});
    }""",
    Input("similarity-series", "value"),
    State("similarity-chosen", "data"),
    prevent_initial_call=True,
)
routing.bind_to_query(PICKED_INPUT, "series")


@callback(
    Output("similarity-detail", "children"),
    Output("similarity-chosen", "data"),
    Output("similarity-series", "value"),
    COMPARISON_JOB.done_input,
    PICKED_INPUT,
    prevent_initial_call=True,
)
def update_detail(request: Request, picked: list[int] | None) -> tuple[Any, ...]:
    from lagscope.plotting.phase_portraits import SELECTION_COLORS, plot_phase_portrait, plot_series_values

    similarity = get_similarity(request)
    recording = sources.load_recording(request["data"])
    selected = get_selected_series(similarity, picked)
    children: list[Any] = [
        _build_headline(similarity, index, color) for index, color in zip(selected, SELECTION_COLORS, strict=False)
    ]
    if len(selected) == 2:
        children.append(html.P(f"Their distance is {similarity.distances[*selected]:.3g}.", id="similarity-distance"))
    # A window's axis title is a channel name, which needs the height.
    children.append(
        build_graph(plot_series_values(similarity, recording, selected), 200 if similarity.windows else 130)
    )
    if figure := plot_phase_portrait(similarity, recording, selected):
        children += [
            html.H3("Phase portrait, with the fitted ellipses"),
            build_graph(figure, 230, id="similarity-portrait"),
        ]
    if selected[0] in similarity.usable_indices:
        children.append(build_table(["Nearest", "Distance"], _build_neighbor_rows(similarity, selected), [1]))
    return children, selected, selected[0]


def _build_headline(similarity: Similarity, index: int, color: str) -> Any:
    from lagscope.similarity.results import format_mode_name

    name = similarity.names[index]
    if name in similarity.set_aside:
        return build_notice(f"{name} was set aside: {similarity.set_aside[name]}.", "warning")
    return html.H2(
        [
            html.Span(className="swatch line", style={"background": color}),
            name,
            html.Span(f" · {format_mode_name(similarity.modes[index])}", className="hint"),
        ]
    )


def _build_neighbor_rows(similarity: Similarity, selected: list[int]) -> list[html.Tr]:
    first = selected[0]
    others = similarity.usable_indices[similarity.usable_indices != first]
    return [
        html.Tr(
            [html.Td(similarity.names[index]), html.Td(f"{similarity.distances[first, index]:.3g}")],
            className="selected" if index in selected else "",
            **build_store_attributes("similarity-picked", [first, index]),
        )
        for index in others[similarity.distances[first, others].argsort()[:NEIGHBOR_COUNT]].tolist()
    ]
