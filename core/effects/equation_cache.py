"""The equations of a network's targets, each fitted on first use."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial

import networkx as nx
import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.effects.equations import Driver, Equation, fit_equation
from lagscope.effects.series import ChannelSeries, TimeAxis
from lagscope.influence.analysis import Analysis
from lagscope.influence.auto.lag_order import compute_block_means
from lagscope.parallel import map_parallel, use_scheduler

type EquationKey = tuple[int, tuple[int, ...]]
"""A target and its sources, strongest first."""


class EquationCache:
    """Fits on means of `block_size` samples, in parallel, on the Dask scheduler at `scheduler` if there is one."""

    def __init__(self, analysis: Analysis, block_size: int, scheduler: str | None) -> None:
        self._analysis = analysis
        self._network = analysis.network
        self._block_size = block_size
        self._scheduler = scheduler
        self._series: dict[int, ChannelSeries] = {}
        self._equations: dict[EquationKey, Equation | None] = {}

    def __contains__(self, key: EquationKey) -> bool:
        return key in self._equations

    def get_key(self, target: int, is_source: Bools) -> EquationKey:
        sources = np.flatnonzero(is_source)
        return target, tuple(sources[np.argsort(-self._network.weights[sources, target], kind="stable")].tolist())

    def get_link_key(self, source: int, target: int) -> EquationKey:
        """An undirected neighbour may be an effect of the target, so it is not held fixed for the gain of an arrow."""
        is_source = self._network.adjacency[:, target]
        return self.get_key(target, is_source if is_source[source] else is_source | self._network.undirected[:, target])

    def list_link_keys(self, target: int) -> list[EquationKey]:
        """Return the keys of the links into `target`: that of its arrows, then that of its undirected links."""
        source_groups = (
            np.flatnonzero(links[:, target]) for links in (self._network.adjacency, self._network.undirected)
        )
        return [self.get_link_key(sources[0], target) for sources in source_groups if len(sources)]

    def fit_equation(self, key: EquationKey) -> Equation | None:
        self.fit_equations([key])
        return self._equations[key]

    def fit_equations(self, keys: Iterable[EquationKey]) -> None:
        """Fit the equations of `keys` that are not cached, in parallel."""
        if missing := [key for key in dict.fromkeys(keys) if key not in self._equations]:
            problems = [(self.get_series(target), self._build_drivers(target, sources)) for target, sources in missing]
            with use_scheduler(self._scheduler):
                equations = map_parallel(partial(_fit_problem, self.axis), problems, "Fitting gains")
            self._equations.update(zip(missing, equations, strict=True))

    def get_series(self, channel: int) -> ChannelSeries:
        if channel not in self._series:
            self._series[channel] = ChannelSeries.from_runs(self._compute_block_means(channel))
        return self._series[channel]

    def find_descendants(self, channel: int) -> set[int]:
        return nx.descendants(self._arrow_graph, channel)

    @cached_property
    def axis(self) -> TimeAxis:
        return TimeAxis.from_runs(self._compute_block_means(0))

    def _build_drivers(self, target: int, sources: Iterable[int]) -> dict[int, Driver]:
        # Where the target feeds back into a source, a term at lag 0 could fit the controller.
        descendants = self.find_descendants(target)
        return {
            source: Driver(
                self.get_series(source),
                int(self._network.lags[source, target]) // self._block_size,
                int(source in descendants),
            )
            for source in sources
        }

    def _compute_block_means(self, channel: int) -> list[Floats]:
        runs = (self._analysis.get_values(channel, index) for index in range(len(self._analysis.data.runs)))
        return [
            compute_block_means(run[:, None], self._block_size)[:, 0] for run in runs if len(run) >= self._block_size
        ]

    @cached_property
    def _arrow_graph(self) -> nx.DiGraph:
        return nx.from_numpy_array(self._network.adjacency, create_using=nx.DiGraph)


def _fit_problem(axis: TimeAxis, problem: tuple[ChannelSeries, Mapping[int, Driver]]) -> Equation | None:
    return fit_equation(axis, *problem)
