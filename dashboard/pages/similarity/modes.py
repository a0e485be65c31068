"""The Modes view: the mode timeline, the contrasts of each mode, and the outliers."""

from typing import TYPE_CHECKING, Any

from dash import Input, Output, callback, clientside_callback, dcc, html
from dash.exceptions import PreventUpdate

from lagscope.dashboard import routing, sources
from lagscope.dashboard.components.widgets import build_graph, build_store_attributes, build_table
from lagscope.dashboard.pages.similarity.distances import build_swatch
from lagscope.dashboard.pages.similarity.state import (
    COMPARISON_JOB,
    PICKED_INPUT,
    VIEW_INPUT,
    Request,
    SimilarityState,
    get_selected_series,
    get_similarity,
)
from lagscope.dashboard.sources import Source
from lagscope.formatting import format_list

if TYPE_CHECKING:
    from lagscope.similarity.results import Similarity

MAX_OUTLIER_COUNT = 10


def build_modes_view() -> html.Div:
    band = html.Div(build_graph(id="similarity-band"), id="similarity-band-box", className="grow")
    lists = html.Div(id="similarity-lists", className="scroll stack grow", tabIndex=0)
    return html.Div([band, lists, dcc.Store("similarity-opened-mode")], id="similarity-modes-view", className="layer")


@callback(
    Output("similarity-band", "figure"),
    Output("similarity-band-box", "hidden"),
    Output("similarity-lists", "children"),
    COMPARISON_JOB.done_input,
    VIEW_INPUT,
    PICKED_INPUT,
    prevent_initial_call=True,
)
def update_modes(request: Request, view: str, picked: list[int] | None) -> tuple[Any, ...]:
    from lagscope.plotting.modes import plot_modes

    similarity = get_similarity(request)
    if view != "modes":
        raise PreventUpdate
    selected = get_selected_series(similarity, picked)
    band = plot_modes(similarity, sources.load_recording(request["data"]), selected)
    lists = [_build_mode_table(similarity), _build_outlier_table(similarity, selected)]
    if similarity.mode_count < 2:
        text = "No gap parts these into groups. To split them all the same, set a number of modes on the left."
        lists.insert(1, html.P(text, className="hint"))
    elif similarity.windows:
        lists.insert(1, _build_changes_link(request))
    return band or {}, band is None, lists


def _build_changes_link(request: Request) -> html.A:
    """Return a link to the Changes page with every setting that determines the modes."""
    state = SimilarityState({"data": request["data"], "of": "windows", "metric": request["metric"]})
    channels = list(map(state.recording.get_channel_index, request["settings"]["channels"] or ()))
    query = state.with_values(**request["settings"] | {"channels": channels}).changes_query
    url = routing.build_url("/changes", data=request["data"], kind="modes", **query)
    return html.A("What changed between two modes?", href=url)


def _build_mode_table(similarity: Similarity) -> Any:
    from lagscope.plotting.colors import get_mode_color
    from lagscope.similarity.results import format_mode_name

    rows = []
    for mode in range(similarity.mode_count):
        members = similarity.members(mode)
        letter = format_mode_name(mode).removeprefix("mode ")
        cells: list[Any] = [[build_swatch(get_mode_color(mode)), letter], f"{len(members):,}"]
        if similarity.windows:
            title = f"Find what drives what in {format_mode_name(mode)} alone"
            influence_button = html.Button(
                "Influence →", className="small", title=title, **build_store_attributes("similarity-opened-mode", mode)
            )
            cells += [_format_contrasts(similarity, members), influence_button]
        else:
            cells += [format_list((similarity.names[index] for index in members), 6)]
        rows.append(cells)
    header = ["Windows", "Against the nearest mode", "Its causes"] if similarity.windows else ["Series", "Members"]
    return html.Div(build_table(["Mode", *header], rows, [1]), id="similarity-mode-table")


def _build_outlier_table(similarity: Similarity, selected: list[int]) -> Any:
    from lagscope.plotting.colors import get_mode_color

    rows = []
    for index in similarity.unusual[:MAX_OUTLIER_COUNT].tolist():
        cells = [
            [build_swatch(get_mode_color(similarity.modes[index])), similarity.names[index]],
            f"{similarity.outlier_scores[index]:.3g}",
        ]
        cells += [_format_contrasts(similarity, [index])] if similarity.windows else []
        row_class = "selected" if index in selected else ""
        rows.append(
            html.Tr(
                [html.Td(cell) for cell in cells],
                className=row_class,
                **build_store_attributes("similarity-picked", [index]),
            )
        )
    header = [
        "Least like any other",
        "Mean to its nearest",
        *(["Against the nearest mode"] if similarity.windows else []),
    ]
    return html.Div(build_table(header, rows, [1]), id="similarity-unusual")


def _format_contrasts(similarity: Similarity, windows: Any) -> str:
    """Format the strongest contrast in full, followed by the channel names of the others."""
    contrasts = similarity.contrasts(windows)
    if not contrasts:
        return "No one channel stands out"
    others = [
        channel
        for channel in dict.fromkeys(contrast.channel for contrast in contrasts)
        if channel != contrasts[0].channel
    ]
    return f"{contrasts[0]}; also {format_list(others, 3)}" if others else str(contrasts[0])


@callback(Input("similarity-opened-mode", "data"), COMPARISON_JOB.last_request_state, prevent_initial_call=True)
def open_mode_in_influence(mode: int, request: Request) -> None:
    from lagscope.similarity.results import format_mode_name

    spans = get_similarity(request).get_mode_spans(mode).tolist()
    routing.open_page("/", Source.from_name(request["data"]).select_spans(spans, format_mode_name(mode)).name)


clientside_callback(
    """click => {
        const window = click?.points[0].customdata;
        if (window !== undefined) dash_clientside.set_props("similarity-picked", {data: [window]});
    }""",
    Input("similarity-band", "clickData"),
)
