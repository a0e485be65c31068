"""Measurement of elapsed time and peak memory."""

import multiprocessing
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from lagscope.memoization import clear_memos

MAXRSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e3
MAX_REPEAT_COUNT = 5
REPEAT_BUDGET_SECONDS = 0.6


def measure_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_fresh_seconds(function, set_up=None):
    """Return the shortest time of `function`, repeated if it is quick. Each call follows `clear_memos` and `set_up`."""
    deadline = time.perf_counter() + REPEAT_BUDGET_SECONDS
    times = []
    while not times or (len(times) < MAX_REPEAT_COUNT and time.perf_counter() < deadline):
        clear_memos()
        if set_up:
            set_up()
        times.append(measure_seconds(function))
    return min(times)


def measure_peak_allocation(function):
    """Return the peak of the megabytes that Python and NumPy allocate in a fresh call of `function`."""
    clear_memos()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def format_seconds(elapsed):
    return f"{elapsed * 1e3:.0f} ms" if elapsed < 0.9995 else f"{elapsed:.1f} s" if elapsed < 20 else f"{elapsed:.0f} s"


def format_comparison(measured_seconds, reference_seconds):
    """Return three cells: both times and their ratio."""
    ratio = measured_seconds / reference_seconds
    return format_seconds(measured_seconds), format_seconds(reference_seconds), f"{ratio:.{2 if ratio < 2 else 1}f}"


def run_in_subprocess(function, *arguments):
    """Return the result of `function(*arguments)` and the peak resident memory of its process, in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result(), pool.submit(_get_peak_memory).result()


def _get_peak_memory():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_UNITS_PER_MB


def time_python_command(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return measure_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
