"""The application shell: the header, the message overlay, and the callback that renders a page from the URL."""

from typing import Any
from urllib.parse import parse_qsl

from dash import ClientsideFunction, Input, Output, State, callback, clientside_callback, dcc, html

from lagscope.dashboard import routing, sources, study_urls
from lagscope.dashboard.components.widgets import (
    build_attributes,
    build_empty_state,
    build_options,
    build_store_attributes,
    build_upload_button,
    build_upload_input,
)
from lagscope.dashboard.errors import format_error, show_toast
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.page_history import INHERITED_SETTINGS, restore_query
from lagscope.dashboard.pages import PAGES
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source
from lagscope.dashboard.upload_roles import assign_upload_roles
from lagscope.limits import MAX_FILE_BYTES
from lagscope.simulators.registry import SIMULATORS

STORE_IDS = ("route", "source", "navigation", "page-open", "page-restore", "toast-dismiss", "upload-error")


def _resolve_upload(upload_name: str) -> str:
    """Return the name of the source that uses each file of the source `upload_name` in its role."""
    source_name = assign_upload_roles(Source.from_name(upload_name)).name
    if source_name != upload_name:
        sources.unlist_source(upload_name)
    return source_name


def _preload_source(upload_name: str) -> str:
    sources.load_recording(source_name := _resolve_upload(upload_name))
    return source_name


SOURCE_LOAD_JOB = Job("source-load", _preload_source)


def build_layout() -> html.Div:
    """Return the root layout. `render_page` fills its main element."""
    return html.Div(
        [
            *(dcc.Store(store_id) for store_id in STORE_IDS),
            dcc.Store("query", data={}),
            dcc.Store("query-updates", data=[]),
            dcc.Download("download"),
            _build_header(),
            html.Main(build_empty_state("Loading…"), id="page"),
            _build_overlay(),
        ],
        className="shell",
    )


def _build_header() -> html.Header:
    source_picker = dcc.Dropdown(
        id="source-picker", clearable=False, searchable=False, maxHeight=560, placeholder="Choose data"
    )
    return html.Header(
        [
            html.A(
                [html.Img(src="/assets/icon.svg", alt=""), "lagscope"],
                href="/",
                className="brand",
                **build_attributes(data_page=""),
            ),
            html.Label([html.Span("Data"), source_picker], className="source-field"),
            build_upload_button("upload", "Upload", multiple=True),
            html.Nav(id="pages", **build_attributes(aria_label="Pages")),
        ],
        className="app-bar",
    )


def _build_overlay() -> html.Aside:
    upload_progress = html.Div(
        [
            html.Progress(id="upload-progress-bar", max="1", **build_attributes(aria_label="Upload progress")),
            html.Span(id="upload-progress-text"),
            html.Button("Cancel", id="upload-progress-cancel", className="small"),
        ],
        id="upload-progress",
        className="running",
        hidden=True,
        **build_attributes(data_max_bytes=str(MAX_FILE_BYTES)),
    )
    close_button = html.Button("Close", className="small", **build_store_attributes("toast-dismiss", True))
    toast = html.Div(
        [html.Span(id="toast-text"), close_button], id="toast", className="toast", role="alert", hidden=True
    )
    return html.Aside(
        [upload_progress, SOURCE_LOAD_JOB.build_panel(), toast],
        className="overlay",
        **build_attributes(aria_label="Messages"),
    )


def _build_page_links(current_path: str) -> list[html.A]:
    return [
        html.A(
            page.title,
            href=page.path,
            **build_attributes(
                data_page="",
                data_inherits=" ".join(INHERITED_SETTINGS.get(page.path, ())),
                aria_current="page" if page.path == current_path else "false",
            ),
        )
        for page in PAGES
    ]


def _build_source_options(current_name: str, current_title: str) -> list[Any]:
    """Return dropdown options for the current source, the workspace's uploads and the simulators."""
    titles = sources.list_uploaded_sources() | {system: Source(system).title for system in SIMULATORS}
    if current_name in titles:
        return build_options(titles)
    other_titles = {name: title for name, title in titles.items() if title != current_title}
    return build_options({current_name: current_title} | other_titles)


clientside_callback(ClientsideFunction("lagscope", "navigate"), Output("route", "data"), Input("navigation", "data"))
clientside_callback(
    ClientsideFunction("lagscope", "applyQueryUpdates"), Input("query-updates", "data"), prevent_initial_call=True
)
clientside_callback(ClientsideFunction("lagscope", "openPage"), Input("page-open", "data"), prevent_initial_call=True)
clientside_callback(
    "() => true",
    Output("toast", "hidden"),
    Input("toast-dismiss", "data"),
    Input("route", "data"),
    prevent_initial_call=True,
)


@callback(
    Output("page", "children"),
    Output("pages", "children"),
    Output("source", "data"),
    Output("source-picker", "options"),
    Output("source-picker", "value"),
    Input("route", "data"),
)
def render_page(route: dict[str, str]) -> tuple[Any, ...]:
    path = route["path"]
    query = dict(parse_qsl(route["search"].lstrip("?")))
    page = next((page for page in PAGES if page.path in (path, "/" + path.split("/")[1])), None)
    source_name = query.get("data", (page and page.default_source) or sources.DEFAULT_SOURCE)
    if page and not page.uses_source and not sources.is_source_available(source_name):
        source_name = sources.DEFAULT_SOURCE  # A shared lesson URL may name an upload of another workspace.
    source_title = "Data not found"
    try:
        source = Source.from_name(source_name)
        source_title = source.title
        if page:
            content = page.import_module().build_layout(PageRequest(path, query, source))
        else:
            content = build_empty_state("There is no such page.")
    except Exception as error:
        content = build_empty_state("This view cannot be shown.", format_error(error))
    # A new key makes React remount the page instead of reconciling it with the previous one.
    return (
        html.Div(content, key=route["renderId"], className="page"),
        _build_page_links(page.path if page else ""),
        source_name,
        _build_source_options(source_name, source_title),
        source_name,
    )


@callback(Input("page-restore", "data"), prevent_initial_call=True)
def restore_page(visit: dict[str, Any]) -> None:
    """Open the page `visit["path"]` on the source `visit["source"]`, with its own and its inherited settings."""
    query = restore_query(visit["path"], visit["source"], visit["urls"], visit["seenUrls"])
    routing.navigate(visit["path"], **query, data=visit["source"] or "")


@callback(Input("source-picker", "value"), routing.SOURCE_STATE, State("route", "data"), prevent_initial_call=True)
def switch_source(selected_name: str | None, current_name: str, route: dict[str, str]) -> None:
    if selected_name and selected_name != current_name:
        routing.open_page(route["path"], selected_name)


@callback(Input("upload-error", "data"), prevent_initial_call=True)
def show_upload_error(message: str) -> None:
    show_toast(message, "error")


@callback(build_upload_input("upload"), prevent_initial_call=True)
def open_upload(tokens: list[str]) -> None:
    """Parse the files before navigating, so that an invalid file leaves the current page unchanged."""
    if saved_url := study_urls.import_uploaded_studies(tokens):
        routing.navigate_to_url(saved_url)
    else:
        SOURCE_LOAD_JOB.submit(Source(files=tokens).name)


@callback(SOURCE_LOAD_JOB.done_input, State("route", "data"), prevent_initial_call=True)
def show_loaded_source(upload_name: str, route: dict[str, str]) -> None:
    uses_source = any(page.path == route["path"] and page.uses_source for page in PAGES)
    routing.navigate(route["path"] if uses_source else "/", data=SOURCE_LOAD_JOB.get_result(upload_name))


@callback(SOURCE_LOAD_JOB.failure_input, prevent_initial_call=True)
def handle_load_failure(failure: dict[str, Any] | None) -> None:
    """Open the Data page if a read option resolves the failure. Otherwise show its message."""
    if failure and failure["option"]:
        routing.navigate("/data", data=_resolve_upload(failure["request"]))
    elif failure:
        show_toast(failure["message"], "error")
