"""Cached simulations and analyses for the lessons."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from lagscope.arrays import Floats
from lagscope.recording import Recording, Truth
from lagscope.simulators.links import format_links, parse_links
from lagscope.simulators.registry import simulate

if TYPE_CHECKING:
    from lagscope.influence.analysis import Analysis

MAX_LAG = 10


@lru_cache(256)
def simulate_sandbox(links: str, **options: Any) -> Recording:
    """Simulate the `links` of nonzero strength. The result is shared between requests and must not be mutated."""
    return simulate("sandbox", links=format_links(parse_links(links)), **options)


@lru_cache(256)
def run_analysis(data: Recording, method: str, max_lag: int = MAX_LAG, **settings: Any) -> Analysis:
    from lagscope.influence.analysis import Analysis
    from lagscope.influence.api import infer

    return Analysis(data, infer(data, method, max_lag=max_lag, **settings))


def get_series(data: Recording) -> dict[str, Floats]:
    """Return the values of the first run, by channel name."""
    return dict(zip(data.names, data.runs[0].T, strict=True))


def get_truth(data: Recording) -> Truth:
    assert data.truth, "A sandbox recording must have a ground truth."
    return data.truth
