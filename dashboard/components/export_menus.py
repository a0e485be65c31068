"""The Export and Save menus of a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html, set_props

from lagscope.dashboard.components.widgets import build_field, build_store_attributes
from lagscope.dashboard.errors import show_toast
from lagscope.dashboard.storage import saved_analyses
from lagscope.study import Study
from lagscope.writers.api import serialize_study

FORMAT_TITLES = {
    ".html": "Report",
    ".xlsx": "Excel workbook",
    ".graphml": "Network for Gephi or yEd",
    ".svg": "Picture, scalable",
    ".png": "Picture",
    ".py": "Python script",
}


class ExportMenus:
    """The menus and their callbacks. Instantiate it once, at module level.

    `build_study` receives the values of `states`, the first of which is a job's `last_request_state`.
    `table_titles` maps each table offered as CSV to its title. If `is_reproducible` is false, the Python script and
    the Save menu are omitted.
    """

    def __init__(
        self,
        name: str,
        build_study: Callable[..., Study],
        states: Sequence[State],
        table_titles: Mapping[str, str],
        is_reproducible: bool = True,
    ) -> None:
        self.name = name
        self._build_study = build_study
        self._table_titles = table_titles
        self._is_reproducible = is_reproducible
        self._container_id = f"{name}-export-menus"
        done_input = Input(states[0].component_id, states[0].component_property)
        clientside_callback("request => request == null", Output(self._container_id, "hidden"), done_input)
        options: dict[str, Any] = {
            "running": [(Output(self._container_id, "className"), "export-menus busy", "export-menus")],
            "prevent_initial_call": True,
        }
        callback(Input(f"{name}-export", "data"), *states, **options)(self._export_study)
        if is_reproducible:
            save_inputs = Input(f"{name}-save", "n_clicks"), Input(f"{name}-name", "n_submit")
            callback(*save_inputs, State(f"{name}-name", "value"), *states, **options)(self._save_study)

    def build_menus(self) -> html.Div:
        """Return the menus, which are hidden until the job has a result."""
        children: list[Any] = [self._build_export_menu(), dcc.Store(f"{self.name}-export")]
        if self._is_reproducible:
            children.append(self._build_save_menu())
        return html.Div(children, id=self._container_id, className="export-menus", hidden=True)

    def _build_export_menu(self) -> html.Details:
        formats = [
            (suffix, "", title) for suffix, title in FORMAT_TITLES.items() if suffix != ".py" or self._is_reproducible
        ]
        formats[2:2] = [(".csv", table, title) for table, title in self._table_titles.items()]
        buttons = [
            html.Button(
                [html.Span(title), html.Span(suffix, className="hint")],
                **build_store_attributes(f"{self.name}-export", [suffix, table]),
            )
            for suffix, table, title in formats
        ]
        return build_menu("Export", html.Div(buttons, className="export-options"))

    def _build_save_menu(self) -> html.Details:
        name_input = dcc.Input(id=f"{self.name}-name", type="text", maxLength=saved_analyses.MAX_NAME_LENGTH)
        form = [
            build_field("Name", name_input),
            html.P("It is kept with its data under Saved, until you delete it.", className="hint"),
            html.Button("Save", id=f"{self.name}-save", className="primary"),
        ]
        return build_menu("Save", html.Div(form, className="stack"))

    def _export_study(self, selection: list[str], *state_values: Any) -> None:
        suffix, table = selection
        study = self._build_study(*state_values)
        file_name = saved_analyses.build_file_name(f"{study.title} {table or self.name}", suffix)
        set_props("download", {"data": dcc.send_bytes(serialize_study(study, suffix, table), file_name)})

    def _save_study(self, _click_count: int, _submit_count: int, name: str | None, *state_values: Any) -> None:
        study = self._build_study(*state_values)
        key = saved_analyses.save_study(replace(study, name=(name or "").strip() or study.name))
        show_toast(f"Saved as “{saved_analyses.load_metadata(key).name}”. It is listed under Saved.")


def build_menu(title: str, body: html.Div) -> html.Details:
    """Return a button labelled `title` that opens `body` as a popover. assets/menus.js closes it."""
    return html.Details([html.Summary(title, className="button small"), body], className="popover menu")
