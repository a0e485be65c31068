"""Form controls generated from `Parameter` declarations."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from dash import ALL, Input, Output, State, clientside_callback, ctx, dcc, html

from lagscope.dashboard.components.widgets import build_attributes, build_options
from lagscope.errors import InputError
from lagscope.parameters import Parameter, Settings

MAX_SEGMENT_COUNT = 5
SLIDER_PARAMETER_NAMES = {"amplitude", "max_lag", "surrogates", "components", "penalty", "gamma"}
SLIDER_MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)


class ControlGroup:
    """A named group of controls. `read_values` works in a callback that has `values_input` or `values_state`."""

    def __init__(self, group: str) -> None:
        self.group = group
        self.values_input = Input({"group": group, "setting": ALL}, "value")
        self.values_state = State({"group": group, "setting": ALL}, "value")
        self.placeholders_output = Output({"group": group, "setting": ALL}, "placeholder")

    def build_controls(
        self, parameters: Iterable[Parameter], values: Settings, placeholders: Settings | None = None
    ) -> list[html.Div]:
        """Return one row for each parameter. `placeholders` overrides the text "auto" of empty optional controls."""
        placeholders = placeholders or {}
        return [
            self._build_row(
                parameter, values.get(parameter.name, parameter.default), placeholders.get(parameter.name, "auto")
            )
            for parameter in parameters
        ]

    def read_values(self, parameters: Iterable[Parameter]) -> Settings:
        """Return the validated values of the `parameters` that have a control on the page, or raise InputError."""
        parameters_by_name = {parameter.name: parameter for parameter in parameters}
        items = [item for entry in (*ctx.inputs_list, *ctx.states_list) if isinstance(entry, list) for item in entry]
        raw_values = {
            item["id"]["setting"]: item.get("value") for item in items if item["id"].get("group") == self.group
        }
        return {
            name: parameter.validate(_parse_control_value(parameter, value))
            for name, value in raw_values.items()
            if (parameter := parameters_by_name.get(name)) is not None
        }

    def read_valid_values(self, parameters: Iterable[Parameter]) -> Settings:
        """Return `read_values`, without the values that are invalid."""
        values: Settings = {}
        for parameter in parameters:
            with suppress(InputError):
                values |= self.read_values([parameter])
        return values

    def format_placeholders(self, parameters: Iterable[Parameter], automatic_values: Settings) -> list[str]:
        """Return the value of `placeholders_output` that shows `automatic_values` in the empty number boxes."""
        placeholders = {
            parameter.name: _format_automatic_value(automatic_values.get(parameter.name))
            for parameter in parameters
            if parameter.optional
        }
        return [placeholders.get(output["id"]["setting"], "") for output in ctx.outputs_list]

    def _build_row(self, parameter: Parameter, value: Any, placeholder: str) -> html.Div:
        control = _build_control(parameter, {"group": self.group, "setting": parameter.name}, value, placeholder)
        title = html.Span([parameter.label, " ", html.I(parameter.symbol)], className="title")
        if parameter.kind is bool:
            body: Any = control
        elif isinstance(control, dcc.RadioItems):
            body = html.Div(
                [title, control], className="labelled", role="group", **build_attributes(aria_label=parameter.title)
            )
        else:
            body = html.Label([title, control], className="labelled")
        if parameter.name in SLIDER_PARAMETER_NAMES and isinstance(control, dcc.Input) and _has_log_range(parameter):
            body = _add_slider(body, parameter, self.group, value)
        return html.Div(
            [body, build_help_icon(parameter)],
            className="setting wide" if parameter.kind is str else "setting",
            **build_attributes(data_setting=parameter.name),
        )


def _format_automatic_value(value: float | None) -> str:
    """Round `value` to fit a number box."""
    if value is None or math.isnan(value):
        return "auto"
    return f"auto: {value:.0f}" if 10 <= value < 1e5 else f"auto: {value:.2g}"


def build_help_icon(parameter: Parameter) -> Any:
    """Return an icon with the help of `parameter` as its tooltip. It links to the parameter's lesson, if any."""
    lesson_hint = " Click for the lesson." if parameter.lesson else ""
    tooltip = html.Span([parameter.help, html.Em(lesson_hint)], className="help-tooltip")
    attributes = build_attributes(aria_label=f"{parameter.title}? {parameter.help}{lesson_hint}", className="help")
    if parameter.lesson:
        return html.A(["?", tooltip], href=f"/learn/{parameter.lesson}?about={parameter.name}", **attributes)
    return html.Span(["?", tooltip], tabIndex=0, role="note", **attributes)


def _build_control(parameter: Parameter, id: dict[str, Any], value: Any, placeholder: str) -> Any:
    placeholder = placeholder if parameter.optional else ""
    if parameter.kind is bool:
        return dcc.Checklist(build_options({"on": parameter.title}), ["on"] if value else [], id=id)
    if parameter.choices:
        options = list(parameter.choices)
        return dcc.Dropdown(
            options, value, id=id, clearable=parameter.optional, searchable=False, placeholder=placeholder
        )
    if parameter.kind is str:
        return dcc.Input(value, id=id, type="text", debounce=True, placeholder=placeholder)
    if parameter.kind is int and not parameter.optional and parameter.high - parameter.low < MAX_SEGMENT_COUNT:
        return dcc.RadioItems(
            list(range(int(parameter.low), int(parameter.high) + 1)), value, id=id, className="segments", inline=True
        )
    # min and max are omitted, so that an out-of-range value reaches validation and gets its error message.
    return dcc.Input(value, id=id, type="number", debounce=0.25, placeholder=placeholder, step="any")


def _has_log_range(parameter: Parameter) -> bool:
    return parameter.low > 0 and math.isfinite(parameter.high)


def _compute_slider_stops(parameter: Parameter) -> list[float | None]:
    """Return round values, about evenly spaced on a log scale. None, for "auto", comes first if it is allowed."""
    exponents = range(math.floor(math.log10(parameter.low)), math.ceil(math.log10(parameter.high)) + 1)
    candidates = (float(f"{mantissa}e{exponent}") for exponent in exponents for mantissa in SLIDER_MANTISSAS)
    values = {value for value in candidates if parameter.low < value < parameter.high}
    values |= {parameter.low, parameter.high}
    if parameter.kind is int:
        values = {round(value) for value in values}
    return [None, *sorted(values)] if parameter.optional else [*sorted(values)]


def _add_slider(body: Any, parameter: Parameter, group: str, value: float | None) -> html.Div:
    """Return `body`, which has the number box, above a slider. assets/sliders.js synchronizes the two."""
    stops = _compute_slider_stops(parameter)
    distances = [abs(math.log(stop / value)) if stop and value else math.inf for stop in stops]
    slider = dcc.Slider(
        0,
        len(stops) - 1,
        1,
        None,
        distances.index(min(distances)),
        id={"group": group, "slider": parameter.name},
        updatemode="drag",
        allow_direct_input=False,
    )
    attributes = build_attributes(
        aria_label=parameter.title, data_slider=f"{group} {parameter.name}", data_stops=json.dumps(stops)
    )
    return html.Div([body, slider], className="with-slider", role="group", **attributes)


clientside_callback(
    "() => { syncSettingSliders(dash_clientside.callback_context) }",
    Input({"group": ALL, "slider": ALL}, "value"),
    Input({"group": ALL, "setting": ALL}, "value"),
    prevent_initial_call=True,
)


def _parse_control_value(parameter: Parameter, value: Any) -> Any:
    if parameter.kind is bool:
        return bool(value)
    if value is None or value == "":
        return None if parameter.optional else ""
    return value
