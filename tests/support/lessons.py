"""Rendering of lesson steps without a browser, and the data that their figures draw."""

from base64 import b64decode
from itertools import product
from typing import NamedTuple

import numpy as np
from dash import dcc, html
from dash_cytoscape import Cytoscape

from lagscope.dashboard.pages.learn.lessons import LESSONS
from lagscope.dashboard.pages.learn.model import Slider

STEPS = {f"{lesson.name}/{step.tab}": step for lesson in LESSONS.values() for step in lesson.steps}
SWEEP_POINT_COUNT = 5


class DrawnArrow(NamedTuple):
    source: str
    target: str
    classes: set[str]
    label: str


def get_default_values(step):
    controls = *step.controls, *step.inherited_controls
    return {control.name: control.get_value(control.parse_state(None)) for control in controls}


def render_step(step, **overrides):
    return step.render(**get_default_values(step) | overrides)


def list_slider_grid(step):
    """Return the corners of the step's sliders, a sweep of each, and the extremes of each inherited slider."""
    sliders = [control for control in step.controls if isinstance(control, Slider)]
    inherited = [control for control in step.inherited_controls if isinstance(control, Slider)]
    extremes = {slider: [(slider.name, slider.values[index]) for index in (0, -1)] for slider in sliders + inherited}
    points = [(), *product(*(extremes[slider] for slider in sliders))]
    points += [[item] for slider in inherited for item in extremes[slider]]
    for slider in sliders:
        indices = np.linspace(0, len(slider.values) - 1, SWEEP_POINT_COUNT).round().astype(int)
        points += [[(slider.name, slider.values[index])] for index in indices]
    defaults = get_default_values(step)
    return [dict(items) for items in dict.fromkeys(tuple((defaults | dict(point)).items()) for point in points)]


def extract_panels(rows):
    """Return the content of each panel, in reading order: a Plotly figure, a list of arrows, or a table's rows."""
    panels = []
    for component in html.Div(rows)._traverse():
        if isinstance(component, dcc.Graph):
            panels.append(component.figure)
        elif isinstance(component, Cytoscape):
            panels.append(_extract_arrows(component.elements))
        elif isinstance(component, html.Tbody):
            panels.append([[cell.children for cell in row.children] for row in component.children])
    return panels


def _extract_arrows(elements):
    names = {element["data"]["id"]: element["data"]["label"] for element in elements if "position" in element}
    return [
        DrawnArrow(names[data["source"]], names[data["target"]], set(element["classes"].split()), data["label"])
        for element in elements
        if "source" in (data := element["data"])
    ]


def get_series(figure, key="y", **properties):
    """Return the array `key` of each trace that has it and has `properties`."""
    traces = [trace.to_plotly_json() for trace in figure.data]
    return [_decode_array(trace[key]) for trace in traces if key in trace and properties.items() <= trace.items()]


def _decode_array(values):
    """Plotly stores an array either as it is or, after `to_dict`, in Base64."""
    is_encoded = isinstance(values, dict)
    return np.frombuffer(b64decode(values["bdata"]), values["dtype"]) if is_encoded else np.asarray(values, float)
