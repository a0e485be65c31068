"""Run time and memory with hundreds of channels, on one core and two, and with concurrent users."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
from scipy.signal import lfilter

import lagscope
from benchmarks.measurement import (
    format_comparison,
    format_seconds,
    measure_fresh_seconds,
    measure_seconds,
    run_in_subprocess,
)
from lagscope import parallel
from lagscope.evaluation.metrics import score_network
from lagscope.formatting import format_count
from tests.support.dash_client import run_user_session
from tests.support.servers import run_procfile_server

CHANNELS_PER_UNIT = 10
"""The plant consists of independent units of this many channels."""


def simulate_plant(channels, samples, seed=0):
    """Return (values, truth). In each unit, every channel but the first has one earlier channel as a lagged source."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((channels, samples))
    edges = []
    for target in range(channels):
        if target % CHANNELS_PER_UNIT:
            source = rng.integers(target - target % CHANNELS_PER_UNIT, target)
            lag = rng.integers(1, 9)
            x[target, lag:] += 0.7 * x[source, :-lag] / x[source].std()
            edges.append((source, target, lag))
        x[target] = lfilter([1], [1, -rng.uniform(0.3, 0.8)], x[target])
    return np.ascontiguousarray(x.T), lagscope.Truth.from_edges(channels, edges)


def _time_with_progress(function):
    """Return (the result, its seconds, the longest interval without a progress report)."""
    timestamps = [time.perf_counter()]
    with parallel.progress_callback.set(lambda *_: timestamps.append(time.perf_counter())):
        result = function()
    timestamps.append(time.perf_counter())
    return result, timestamps[-1] - timestamps[0], np.diff(timestamps).max()


def _run_inference(method, channels, samples):
    x, truth = simulate_plant(channels, samples)
    network, *times = _time_with_progress(partial(lagscope.infer, x, method))
    scores = score_network(network, truth)
    outcome = f"{scores.true_positives:,} right, {scores.false_positives:,} wrong, {scores.false_negatives:,} missed"
    return times, outcome, network


def _run_event_detection(network, channels, samples):
    """The first half is the baseline. In the last tenth, one channel has an offset of 3 standard deviations."""
    x, _ = simulate_plant(channels, samples)
    x[-samples // 10 :, CHANNELS_PER_UNIT - 1] += 3 * x[:, CHANNELS_PER_UNIT - 1].std()
    diagnosis, *times = _time_with_progress(partial(lagscope.detect_events, x, (0, samples // 2), network=network))
    return times, f"{format_count(len(diagnosis.events), 'event')} found, 1 simulated", None


def measure_plant(options):
    """Each row runs in its own process. `detect_events` is given the network of `auto`."""
    size = 500, round(50_000 * options.scale)

    def measure_row(name, function, argument):
        (times, outcome, network), peak_memory = run_in_subprocess(function, argument, *size)
        yield (
            f"`{name}`",
            "{} × {:,}".format(*size),
            *map(format_seconds, times),
            f"{peak_memory / 1e3:.1f} GB",
            outcome,
        )
        return network

    yield "Method", "Channels × samples", "Time", "Longest wait for progress", "Peak memory", "Result"
    network = yield from measure_row("auto", _run_inference, "auto")
    yield from measure_row("detect_events", _run_event_detection, network)
    yield from measure_row("ssstes", _run_inference, "ssstes")


def measure_cores(options):
    yield "Method", "Channels × samples", "One core", "Two cores", "Ratio"
    samples = round(20_000 * options.scale)
    for function, name, channels in (
        (lagscope.infer, "auto", 40),
        (lagscope.infer, "ssstes", 40),
        (lagscope.infer, "glasso-ncgc", 20),
        (lagscope.compare, "mmd", 200),
    ):
        x, _ = simulate_plant(channels, samples)
        function(x[:1_000, :5], name)  # Loads the kernels.
        times = []
        for thread_count in "1", "2":
            with patch.dict(os.environ, LAGSCOPE_THREADS=thread_count):
                times.append(measure_fresh_seconds(partial(function, x, name)))
        yield f"`{name}`", f"{channels} × {samples:,}", *format_comparison(*times)


def measure_concurrent_users(_options):
    yield "Students at once", "Median time", "Slowest", "Server and workers"
    with tempfile.TemporaryDirectory() as home, run_procfile_server(home) as server:
        run_user_session(server.url, 0)
        time.sleep(10)
        for user_count in 1, 30:
            with ThreadPoolExecutor(user_count) as pool:
                times = list(
                    pool.map(
                        lambda index: measure_seconds(lambda: run_user_session(server.url, index)),
                        range(1, user_count + 1),
                    )
                )
            memory = sum(process.memory_info().rss for process in server.process.children(recursive=True))
            yield str(user_count), format_seconds(median(times)), format_seconds(max(times)), f"{memory / 1e9:.1f} GB"
