"""The table of features, and their time and memory in Python and through the command."""

import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import lagscope
from benchmarks.measurement import (
    format_comparison,
    format_seconds,
    measure_fresh_seconds,
    measure_peak_allocation,
    time_python_command,
)
from lagscope.influence.registry import METHODS
from lagscope.preprocessing.pipeline import preprocess
from lagscope.similarity.registry import METRICS
from lagscope.simulators.tables import build_series_table

BASE_SAMPLE_COUNTS = {"steam-turbine": 5_000, "lorenz": 4_500, "turbine-regimes": 5_000, "cooling-faults": 4_032}
WARM_UP_SAMPLE_COUNT = 1_000
SWEEP = {"methods": ["auto", "ssstes"], "repeats": 2, "max_lag": 10, "sweep": {"noise": [0.5, 2]}}


@dataclass(frozen=True)
class Feature:
    """`set_up(input)` returns the function to time. `command` is a format string with the field `input`."""

    set_up: Callable
    command: str = ""
    system: str = "steam-turbine"


@dataclass(frozen=True)
class Input:
    """A simulated recording, and what the features derive from it outside the timed call."""

    system: str
    sample_count: int

    @property
    @cache  # noqa: B019  Equal inputs share one simulation.
    def data(self):
        return lagscope.simulate(self.system, samples=self.sample_count)

    @property
    @cache  # noqa: B019
    def network(self):
        return lagscope.infer(self.data)

    @property
    def file(self):
        path = Path(_get_temporary_directory().name) / f"{self.system}-{self.sample_count}.csv"
        if not path.exists():
            build_series_table(self.data).write_csv(path, float_precision=4)
        return path

    @property
    def pair(self):
        """The names of the source and the target of the strongest edge."""
        return [self.data.names[index] for index in divmod(self.network.weights.argmax(), len(self.data.names))]

    @property
    def first_half(self):
        """The first and last timestamp."""
        times = self.data.get_time_axis().astype("datetime64[s]")
        return str(times[0]), str(times[self.sample_count // 2 - 1])


@cache
def _get_temporary_directory():
    return tempfile.TemporaryDirectory()


def bind_data(function, *arguments, **settings):
    """Return a `set_up` for the call `function(data, *arguments, **settings)`."""
    return lambda input: partial(function, input.data, *arguments, **settings)


def _plot_views(network, data):
    return [lagscope.plot(network, view, data=data).to_json() for view in ("matrix", "spectra", "spectrum", "trends")]


FEATURES = {
    "read": Feature(lambda input: partial(lagscope.read, input.file), "inspect '{input.file}'"),
    "prepare": Feature(bind_data(preprocess)),
    **{name: Feature(bind_data(lagscope.infer, name), "infer '{input.file}' --method " + name) for name in METHODS},
    **{
        name: Feature(bind_data(lagscope.compare, name), "compare '{input.file}' --metric " + name, "lorenz")
        for name in METRICS
    },
    "modes": Feature(
        bind_data(lambda data: lagscope.compare(data, window="15min").modes),
        "compare '{input.file}' --window 15min",
        "turbine-regimes",
    ),
    "changes": Feature(bind_data(lambda data: lagscope.changes(*lagscope.split(data))), "changes '{input.file}'"),
    "effect": Feature(
        lambda input: partial(lagscope.estimate_effect, input.data, *input.pair, network=input.network),
        "effect '{input.file}' --source '{input.pair[0]}' --target '{input.pair[1]}'",
    ),
    "diagnose": Feature(
        lambda input: partial(lagscope.diagnose, input.data, baseline=input.first_half),
        "diagnose '{input.file}' --baseline-period {input.first_half[0]} {input.first_half[1]}",
        "cooling-faults",
    ),
    "sweep": Feature(
        lambda input: partial(lagscope.bench, input.system, samples=input.sample_count, **SWEEP),
        "bench {input.system} --samples {input.sample_count} --methods auto ssstes --repeats 2 --max-lag 10 "
        "--sweep noise=0.5,2",
    ),
    "figures": Feature(lambda input: partial(_plot_views, input.network, input.data)),
    "report": Feature(
        lambda input: partial(lagscope.export, input.network, input.file.with_suffix(".html"), data=input.data),
        "infer '{input.file}' --report '{input.file}.html'",
    ),
}


def get_input(name, scale):
    """Return the input of the feature `name`, with `scale` times its base sample count."""
    system = FEATURES[name].system
    return Input(system, round(BASE_SAMPLE_COUNTS[system] * scale))


@cache
def _warm_up(name):
    FEATURES[name].set_up(Input(FEATURES[name].system, WARM_UP_SAMPLE_COUNT))()


@cache
def time_in_python(name, input):
    _warm_up(name)
    return measure_fresh_seconds(FEATURES[name].set_up(input))


def measure_features(options):
    yield "Feature", "Ten times the samples", "The usual", "Ratio", "Memory: ten times", "The usual", "Ratio"
    for name in options.features:
        inputs = [get_input(name, factor * options.scale) for factor in (10, 1)]
        times = [time_in_python(name, input) for input in inputs]
        large, small = (measure_peak_allocation(FEATURES[name].set_up(input)) for input in inputs)
        yield name, *format_comparison(*times), f"{large:,.1f} MB", f"{small:,.1f} MB", f"{large / small:.1f}"


def measure_commands(options):
    yield "Feature", "Command", "Python"
    for name in options.features:
        if command := FEATURES[name].command:
            input = get_input(name, options.scale)
            python_seconds = time_in_python(name, input)
            command_seconds = time_python_command("-m", "lagscope", *shlex.split(command.format(input=input)))
            yield name, format_seconds(command_seconds), format_seconds(python_seconds)
