"""The Effect view: the selected pair's total effect, what-if sliders, and the attribution of a change."""

from typing import TYPE_CHECKING, Any

import numpy as np
from dash import ALL, Input, Output, State, callback, ctx, dcc, html

from lagscope.dashboard.components.widgets import build_attributes, build_graph, build_notice
from lagscope.dashboard.pages.influence.gains import estimate_gains, get_effect_model
from lagscope.dashboard.pages.influence.state import INFERENCE_JOB, Request, ViewContext, get_analysis
from lagscope.errors import InputError
from lagscope.formatting import format_list
from lagscope.recording import Recording

if TYPE_CHECKING:
    from lagscope.effects import Effect, EffectModel, Gain, WhatIf, WhatIfDriver

TARGET_STATE = State("effect-target", "data")
SLIDER_MARGIN = 0.15
"""The fraction of a driver's range by which its slider extends beyond the data at each end."""
FIGURE_HEIGHT = 215
MAX_SHOWN_PATH_COUNT = 3
PERIOD_MARK_FRACTIONS = (0.1, 0.5, 0.9)


def build_effect_view(context: ViewContext) -> Any:
    model = get_effect_model(context.request)
    source, target = (model.names[index] for index in context.pair)
    try:
        direct_gain = estimate_gains(context.request, [target]).get((source, target))
        children = _build_total_effect(model.estimate_effect(source, target), direct_gain)
        what_if = model.build_what_if(target)
    except InputError as error:
        return build_notice(str(error), "error")
    if what_if.drivers:
        children += [
            dcc.Store("effect-target", data=target),
            *_build_what_if(what_if),
            *_build_attribution(target, context.analysis.data),
        ]
    return html.Div(children, id="effect-view", className="scroll stack", tabIndex=0)


def _build_total_effect(effect: Effect, direct_gain: Gain | None) -> list[Any]:
    from lagscope.plotting.effects import plot_effect_curve, plot_step_response

    text = [html.H2(effect.headline), html.P(" ".join(effect.remarks))]
    heading = [
        html.Div(text, id="effect-sentence", className="grow"),
        dcc.Clipboard(content=effect.sentence, title="Copy this text"),
    ]
    figures = []
    if effect.curve:
        title = "Steady state" + ", other drivers held fixed" * bool(effect.held_fixed)
        figures.append(_build_titled_figure(title, plot_effect_curve(effect), "effect-curve"))
    if effect.step_response:
        figures.append(_build_titled_figure("Response to a step", plot_step_response(effect), "step-response"))
    legend = ["A grey band is the 95% interval."] * bool(figures)
    if effect.curve and effect.curve.is_excluded.any():
        legend.append("Orange points were left out of the fit.")
    return [
        html.Div(heading, className="row notice warning" if effect.is_association else "row"),
        html.Div(figures, className="effect-figures"),
        html.P(
            " ".join([*legend, *_describe_paths(effect, direct_gain), effect.fit_sentence]),
            id="held-out",
            className="hint",
        ),
    ]


def _build_titled_figure(title: str, figure: Any, graph_id: str) -> html.Div:
    figure.update_layout(showlegend=False, margin_t=6)
    return html.Div([html.H3(title), build_graph(figure, FIGURE_HEIGHT, id=graph_id)])


def _describe_paths(effect: Effect, direct_gain: Gain | None) -> list[str]:
    """Say why the total effect differs from the link's own gain, which the other views show."""
    sentences = []
    if any(len(path) > 2 for path in effect.paths):
        paths = [" → ".join(path) for path in effect.paths[:MAX_SHOWN_PATH_COUNT]]
        others = ["other paths"] * (len(effect.paths) > MAX_SHOWN_PATH_COUNT)
        sentences.append(f"This is the total over {format_list(paths + others)}.")
    if direct_gain and direct_gain.label and set(direct_gain.held_fixed) != set(effect.held_fixed):
        sentences.append(f"With {format_list(direct_gain.held_fixed, 4)} held fixed, the gain is {direct_gain.label}.")
    return sentences


def _build_what_if(what_if: WhatIf) -> list[Any]:
    return [
        html.H3(f"What if the drivers of {what_if.target} were set differently?"),
        html.P(id="prediction", role="status"),
        *map(_build_driver_slider, what_if.drivers),
    ]


def _build_driver_slider(driver: WhatIfDriver) -> html.Div:
    from lagscope.effects.quantities import format_fixed

    margin = SLIDER_MARGIN * (driver.maximum - driver.minimum)
    decimal_count = driver.decimal_count
    slider = dcc.Slider(
        round(driver.minimum - margin, decimal_count),
        round(driver.maximum + margin, decimal_count),
        10.0**-decimal_count,
        {limit: format_fixed(limit, decimal_count) for limit in (driver.minimum, driver.maximum)},
        round(driver.typical, decimal_count),
        id={"what-if": driver.name.encode().hex()},
        updatemode="drag",
        included=False,
    )
    unit = f" ({driver.unit})" if driver.unit and driver.unit not in driver.name else ""
    return _build_slider_row(driver.name + unit + ", association" * driver.is_association, slider)


def _build_slider_row(label: str, slider: Any) -> html.Div:
    attributes = build_attributes(aria_label=label)
    return html.Div([html.Span(label), slider], className="slider-row", role="group", **attributes)


@callback(
    Output("prediction", "children"),
    Output("prediction", "className"),
    Input({"what-if": ALL}, "value"),
    TARGET_STATE,
    INFERENCE_JOB.last_request_state,
)
def update_prediction(_values: Any, target: str, request: Request) -> tuple[str, str]:
    """Predict from the cached model. A slider at its initial, rounded value counts as unchanged."""
    model = get_effect_model(request)
    what_if = model.build_what_if(target)
    values = {bytes.fromhex(item["id"]["what-if"]).decode(): item.get("value") for item in ctx.inputs_list[0]}
    settings = {
        driver.name: value
        for driver in what_if.drivers
        if (value := values.get(driver.name)) is not None and value != round(driver.typical, driver.decimal_count)
    }
    if not settings:
        hint = "Move a slider, or type a value. The marks show the range of the data."
        return f"{what_if.predict_change({}).sentence} {hint}", "notice info"
    prediction = what_if.predict_change(settings)
    if prediction.out_of_range:
        return prediction.sentence, "notice warning"
    return " ".join([prediction.sentence, *_describe_followers(model, target, settings)]), "notice info"


def _describe_followers(model: EffectModel, target: str, settings: dict[str, float]) -> list[str]:
    """If the one driver that is set also moves other drivers, give the change with those left free."""
    if len(settings) > 1:
        return []
    [(source, value)] = settings.items()
    effect = model.estimate_effect(source, target)
    gain = next(gain for gain in model.estimate_gains(target) if gain.source == source)
    followers = [name for name in gain.held_fixed if name not in effect.held_fixed]
    if gain.is_association or effect.reason or not followers:
        return []
    outcome = model.predict_total_change(source, target, value).outcome
    return [f"That holds {format_list(followers)} fixed. With {source} acting over all paths, {outcome}."]


def _build_attribution(target: str, recording: Recording) -> list[Any]:
    count = recording.sample_count
    indices = [max(int(float(f"{fraction * count:.2g}")) - 1, 0) for fraction in PERIOD_MARK_FRACTIONS]
    marks = {index: _format_time(recording, index) for index in indices}
    sliders = [
        _build_slider_row(
            name.title(),
            dcc.RangeSlider(
                0, count, 1, marks if name == "after" else None, period, id=f"period-{name}", allow_direct_input=False
            ),
        )
        for name, period in {"before": [0, count // 2], "after": [count // 2, count]}.items()
    ]
    trend = html.Div(
        [html.Span(target), build_graph(height=56, id="period-trend", config={"staticPlot": True})],
        className="slider-row",
    )
    return [
        html.H3(f"Why did {target} change between two periods?"),
        html.Div([trend, *sliders], id="periods"),
        html.Div(id="attribution", className="stack"),
    ]


@callback(
    Output("attribution", "children"),
    Output("period-trend", "figure"),
    Input("period-before", "value"),
    Input("period-after", "value"),
    TARGET_STATE,
    INFERENCE_JOB.last_request_state,
)
def update_attribution(before: list[int], after: list[int], target: str, request: Request) -> Any:
    from lagscope.plotting.effects import plot_attribution, plot_periods

    recording = get_analysis(request).data
    periods = [(int(start), int(end)) for start, end in (before, after)]
    channel = recording.get_channel_index(target)
    trend = plot_periods(np.concatenate([run[:, channel] for run in recording.runs]), target, periods)
    if any(start == end for start, end in periods):
        return build_notice("A period is empty. Move its two handles apart.", "warning"), trend
    try:
        attribution = get_effect_model(request).attribute_change(target, *periods)
    except InputError as error:
        return build_notice(str(error), "error"), trend
    spans = [f"{_format_time(recording, start)} to {_format_time(recording, end - 1)}" for start, end in periods]
    children = [
        html.P(f"Before: {spans[0]}. After: {spans[1]}.", className="hint"),
        html.P(attribution.sentence),
        build_graph(plot_attribution(attribution), 100 + 26 * len(attribution.contributions)),
    ]
    return children, trend


def _format_time(recording: Recording, index: int) -> str:
    """Return the timestamp of a sample of the concatenated runs, or its number if there are no timestamps."""
    if not (recording.starts and recording.interval):
        return f"sample {index + 1:,}"
    run_starts = np.cumsum([0, *map(len, recording.runs)])
    run_index = int(np.searchsorted(run_starts, index, "right")) - 1
    time = recording.get_time_axis(run_index)[index - run_starts[run_index]]
    return str(time.astype("datetime64[m]" if recording.interval >= 60 else "datetime64[s]")).replace("T", " ")
