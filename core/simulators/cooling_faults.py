"""A generator's cooling circuit with faults, logged as five-minute means. The values are plausible, and invented."""

import numpy as np

from lagscope.arrays import Floats
from lagscope.recording import Recording
from lagscope.simulators.historian import DAY, HOUR, Simulation, Tag

START = np.datetime64("2026-03-02T00:00:00", "us")
HEALTHY_FRACTION = 0.5
"""No fault begins in this first fraction of the recording."""
BLOCKAGE_SPAN = (0.62, 0.70)
SENSOR_OFFSET_SPAN = (0.85, 0.89)
"""The start and end of each fault, as fractions of the recording."""
OSCILLATION_PERIOD = 50 * 60.0

LOAD = Tag("Load", "MW", 0.1)
WATER = Tag("Water inlet", "°C", 0.02)
FLOW = Tag("Water flow", "m³/h", 0.2, (LOAD.name,))
OIL = Tag("Oil outlet", "°C", 0.03, (FLOW.name, WATER.name))
BEARING = Tag("Bearing metal", "°C", 0.03, (OIL.name,))
VIBRATION = Tag("Vibration", "µm", 0.1, (BEARING.name,))
WINDING = Tag("Winding", "°C", 0.05, (LOAD.name,))


def simulate_cooling_faults(rng: np.random.Generator, samples: int, noise: float) -> Recording:
    """A blocked strainer cuts the water flow, and later the oil sensor reads high. The flow oscillates throughout."""
    simulation = Simulation(rng, samples, 300.0, START)
    draw = simulation.draw_disturbance
    lag = simulation.apply_lag
    steps = np.arange(simulation.step_count)

    def build_pulse(span: tuple[float, float]) -> Floats:
        return ((steps >= span[0] * len(steps)) & (steps < span[1] * len(steps))).astype(float)

    def apply_delay(values: Floats, seconds: float) -> Floats:
        return values[np.maximum(steps - round(seconds / simulation.step), 0)]

    load = 150 + 25 * np.tanh(draw(1, DAY / 4))
    water = 14 + 2 * np.tanh(draw(1, DAY / 6))
    oscillation = 2 / np.pi * np.arcsin(np.sin(2 * np.pi * steps * simulation.step / OSCILLATION_PERIOD))
    flow = 60 + 0.4 * apply_delay(load, 300) + 5 * oscillation + draw(1, 300) - 14 * build_pulse(BLOCKAGE_SPAN)
    oil = lag(75 - 0.3 * apply_delay(flow, 600) + 0.8 * apply_delay(water, 300), 300) + draw(0.25, 300)
    bearing = lag(10 + 1.3 * apply_delay(oil, 600), 300) + draw(0.25, 300)
    vibration = -130 + 2.5 * apply_delay(bearing, 600) + draw(0.6, 300)
    winding = lag(40 + 0.3 * apply_delay(load, 300), HOUR / 6) + draw(0.3, 300)

    signals = {
        LOAD: load,
        WATER: water,
        FLOW: flow,
        OIL: oil + 3 * build_pulse(SENSOR_OFFSET_SPAN),
        BEARING: bearing,
        VIBRATION: vibration,
        WINDING: winding,
    }
    return simulation.log_means(signals, noise)
