"""Lesson "Where did it start?": why the channel that moves most is often not the cause of a fault."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from lagscope.dashboard.pages.learn.model import Lesson, Slider, Step, StepView, build_range
from lagscope.dashboard.pages.learn.panels import build_plot_panel, build_row
from lagscope.recording import Recording

if TYPE_CHECKING:
    from lagscope.diagnosis.findings import Findings

NAMES = ("Load", "Valve", "Pressure", "Vibration")
SAMPLE_COUNT = 900
HEALTHY_SAMPLE_COUNT = 600
FAULT_ROWS = slice(720, 800)
DELAY = 3
NOISE = 0.1
GAIN = Slider("gain", "Gain of each link", build_range(1.5, 3, 0.5), 2)
FAULT = Slider("fault", "Size of the fault", build_range(1, 3, 0.5), 1.5)


@lru_cache(64)
def _simulate_chain(gain: float, fault: float, is_sensor_fault: bool = False) -> Recording:
    """Load → Valve → Pressure → Vibration, each after DELAY samples. `fault` is added to Valve in FAULT_ROWS."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(0)
    offset = np.zeros(SAMPLE_COUNT)
    offset[FAULT_ROWS] = fault

    def simulate_follower(source: np.ndarray, link_gain: float) -> np.ndarray:
        return link_gain * np.roll(source, DELAY) + rng.normal(0, NOISE, SAMPLE_COUNT)

    load = np.tanh(lfilter([0.4], [1, -0.85], rng.normal(size=SAMPLE_COUNT)))
    valve = simulate_follower(load, 1)
    pressure = simulate_follower(valve if is_sensor_fault else valve + offset, gain)
    values = np.column_stack([load, valve + offset, pressure, simulate_follower(pressure, gain)])
    return Recording(runs=(values,), names=NAMES, title="A chain of four channels (simulated)")


@lru_cache(64)
def _diagnose_chain(data: Recording) -> Findings:
    from lagscope.diagnosis.findings import diagnose

    return diagnose(data, baseline=(0, HEALTHY_SAMPLE_COUNT - 1))


def render_raw_shifts(gain: float, fault: float) -> StepView:
    from lagscope.plotting.lessons.series import plot_overlaid_series

    values = _simulate_chain(gain, fault).runs[0]
    shifts = values[FAULT_ROWS].mean(0) - values[:HEALTHY_SAMPLE_COUNT].mean(0)
    series = dict(zip(NAMES, values[HEALTHY_SAMPLE_COUNT:].T, strict=True))
    summary = f"The fault is in Valve, which moves by {shifts[1]:.1f}. Vibration moves by {shifts[3]:.1f}."
    figure = plot_overlaid_series(series, "Samples since the healthy period", "Value")
    return summary, [build_row(build_plot_panel("Load → Valve → Pressure → Vibration (simulated)", figure))]


def _render_diagnosis(data: Recording) -> StepView:
    from lagscope.plotting.diagnosis import plot_event

    findings = _diagnose_chain(data)
    if not findings.events:
        return "No channel leaves its normal range.", [build_row(build_plot_panel("No event", None))]
    event = findings.events[0]
    figure = plot_event(findings, event, NAMES[1:])
    return event.description, [build_row(build_plot_panel("Actual against expected (simulated)", figure))]


def render_process_fault(gain: float, fault: float) -> StepView:
    return _render_diagnosis(_simulate_chain(gain, fault))


def render_sensor_fault(gain: float, fault: float) -> StepView:
    return _render_diagnosis(_simulate_chain(gain, fault, is_sensor_fault=True))


LESSON = Lesson(
    "root-cause",
    "Where did it start?",
    "The channel that moves most is often not the cause. Ask which one its causes cannot explain.",
    (
        Step(
            "Biggest move", "The biggest move misleads",
            "A valve opens too far for a while. Each link passes the change on, and multiplies it by its gain.\n"
            "So the last channel moves most and trips its alarm, though nothing is wrong with it. Raise the gain "
            "and the cause looks ever smaller.",
            render_raw_shifts, (GAIN, FAULT),
        ),
        Step(
            "Expected", "What should each read?",
            "From a healthy period, learn what each channel reads given its causes.\n"
            "Pressure and Vibration do just what their causes tell them. Only Valve does something that its cause, "
            "Load, does not explain, and it does so first.",
            render_process_fault, (GAIN, FAULT),
        ),
        Step(
            "Sensor", "Or is it the sensor?",
            "Now the valve is fine and only its sensor reads high. The trend of Valve is the same as before.\n"
            "But Pressure does not follow. A channel that departs while its effects carry on as usual has a faulty "
            "sensor.",
            render_sensor_fault, (FAULT,), inherited_controls=(GAIN,),
        ),
    ),
)  # fmt: skip
