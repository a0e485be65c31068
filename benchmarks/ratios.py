"""Ratios of two Python calls: reused against fresh, real against simulated, and given a network against inferring."""

from functools import partial
from pathlib import Path

import numpy as np

import lagscope
from benchmarks.features import get_input, time_in_python
from benchmarks.measurement import format_comparison, measure_fresh_seconds
from benchmarks.scale import simulate_plant
from lagscope.influence.registry import METHODS


def measure_reuse(options):
    yield "Method", "Changed", "Reused", "Fresh", "Ratio"
    for name, change, settings in _list_changes(options.scale):
        input = get_input(name, options.scale)
        run = partial(lagscope.infer if name in METHODS else lagscope.compare, input.data, name)
        fresh_seconds = time_in_python(name, input)
        reused_seconds = measure_fresh_seconds(partial(run, **settings), set_up=run)
        yield f"`{name}`", change, *format_comparison(reused_seconds, fresh_seconds)


def _list_changes(scale):
    """Yield (method or metric, description, settings that differ from the defaults)."""
    for name, method in METHODS.items():
        parameter_names = {parameter.name for parameter in method.parameters}
        input = get_input(name, scale)
        if "alpha" in parameter_names:
            yield name, "α", {"alpha": 0.05}
            yield name, "exogenous", {"exogenous": input.data.names[:2]}
            yield name, "one link", {"forbid": [input.pair]}
        if "penalty" in parameter_names:
            yield name, "λ", {"penalty": 0.02}
    yield "mmd", "γ", {"gamma": 3}


def measure_real_recordings(options):
    """Time `auto` on each of `options.files`, and on a simulated plant with as many channels and samples."""
    yield "Recording", "Channels × samples", "Real", "Simulated", "Ratio"
    time_in_python("auto", get_input("auto", options.scale))  # Loads the kernels.
    for file in options.files:
        data = lagscope.read(file)
        simulated = simulate_plant(len(data.names), data.sample_count)[0]
        times = [measure_fresh_seconds(partial(lagscope.infer, values)) for values in (data, simulated)]
        yield "/".join(Path(file).parts[-2:]), f"{len(data.names)} × {data.sample_count:,}", *format_comparison(*times)


def measure_given_network(options):
    yield "Function", "Data", "Given the network", "Inferring it", "Ratio"
    recordings = {
        input.system: input.data for input in (get_input(name, options.scale) for name in ("auto", "diagnose"))
    }
    recordings["plant of 40 channels"] = simulate_plant(40, round(20_000 * options.scale))[0]
    for title, data in recordings.items():
        healthy = np.array_split(data, 2)[0] if isinstance(data, np.ndarray) else lagscope.split(data)[0]
        for function, fitted in (lagscope.detect_events, healthy), (lagscope.estimate_effect, data):
            network = lagscope.infer(fitted)
            pair = divmod(network.weights.argmax(), len(network.names))
            arguments = [healthy] if function is lagscope.detect_events else pair
            call = partial(function, data, *arguments, network=network)
            call()  # Loads the kernels.
            times = map(measure_fresh_seconds, (call, partial(lagscope.infer, fitted)))
            yield f"`{function.__name__}`", title, *format_comparison(*times)
