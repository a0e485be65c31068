"""The data model of a lesson: steps, each with text, controls and a function that renders its view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from dash import dcc, html

type StepView = tuple[str, list[html.Div]]
"""A summary sentence for the current control values, and the rows of figures."""


class Control(Protocol):
    """An input whose component state maps to one keyword argument of `Step.render`."""

    @property
    def name(self) -> str:
        """The keyword, which is also the URL query key."""

    def parse_state(self, query_value: str | None) -> Any:
        """Return the state for `query_value`, or the default state if it is missing or invalid."""

    def get_value(self, state: Any) -> Any: ...
    def build_caption(self, state: Any) -> list[Any]: ...
    def build_component(self, state: Any) -> Any: ...


@dataclass(frozen=True)
class Slider:
    """A slider whose state is an index into `values`. The values are discrete so that views can be cached."""

    name: str
    label: str
    values: Sequence[float]
    default: float
    symbol: str = ""

    def parse_state(self, query_value: str | None) -> int:
        try:
            return self.values.index(float(query_value or ""))
        except ValueError:
            return self.values.index(self.default)

    def get_value(self, state: int) -> float:
        return self.values[state]

    def build_caption(self, state: int) -> list[Any]:
        return [f"{self.label} ", html.I(self.symbol), " ", html.Strong(format_decimal(self.get_value(state)))]

    def build_component(self, state: int) -> dcc.Slider:
        return dcc.Slider(
            0, len(self.values) - 1, 1, None, state, id={"lesson-control": self.name}, allow_direct_input=False
        )


def format_decimal(value: float) -> str:
    """Format `value` with thousands separators and without an exponent."""
    return f"{value:,.10f}".rstrip("0").removesuffix(".")


def build_range(low: float, high: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced values from `low` to `high`, both inclusive."""
    return tuple(round(low + index * step, 6) for index in range(round((high - low) / step) + 1))


@dataclass(frozen=True)
class Step:
    """One tab of a lesson. `render` receives the values of `controls` and `inherited_controls` by keyword."""

    tab: str
    title: str
    text: str
    render: Callable[..., StepView]
    controls: tuple[Control, ...]
    inherited_controls: tuple[Control, ...] = ()
    """Controls that other steps display and whose values this step also uses."""
    parameter_names: tuple[str, ...] = ()
    """Parameters whose help links to this step, in addition to those named like one of `controls`."""


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    summary: str
    steps: tuple[Step, ...]

    @property
    def controls(self) -> list[Control]:
        """The controls of all steps, sorted by their index within a step."""
        indices = {control: step.controls.index(control) for step in self.steps for control in step.controls}
        return sorted(indices, key=indices.__getitem__)

    def find_step_number(self, parameter_name: str) -> int:
        """Return the 1-based number of the first step that covers `parameter_name`, or 1 if none does."""
        for number, step in enumerate(self.steps, 1):
            if parameter_name in (*(control.name for control in step.controls), *step.parameter_names):
                return number
        return 1
