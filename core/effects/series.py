"""The series that one target's equation is fitted to, and the rows of its regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lagscope.arrays import Bools, Floats, Ints, find_true_intervals
from lagscope.effects.filters import MAX_NOISE_ORDER
from lagscope.preprocessing.outliers import detect_outliers, remove_run_means
from lagscope.regression.design import get_median_run_length

MAX_INTERPOLATED_GAP = 3
RANGE_QUANTILES = (0.001, 0.999)
CENTRAL_QUANTILES = (0.025, 0.975)
"""A gain is the mean slope between these quantiles of the source."""
MIN_END_SEGMENT_FRACTION = 0.01
"""Of the samples. The slope of a shorter end segment would follow a few extreme points."""
MAX_KNOT_SAMPLE_SIZE = 5_000


def compute_knots(sorted_values: Floats, count: int) -> Floats:
    """Return `count` of `sorted_values`, at equal steps of the mean of the empirical and the uniform distribution.

    Quantiles alone leave a sparse tail without a knot, and a uniform grid does that to a dense cluster.
    """
    fractions = (sorted_values - sorted_values[0]) / (sorted_values[-1] - sorted_values[0] or 1)
    levels = (np.linspace(0, 1, len(sorted_values)) + fractions) / 2
    inner_indices = np.searchsorted(levels, np.linspace(0, 1, count)[1:-1])
    margin = int(MIN_END_SEGMENT_FRACTION * len(levels))
    return sorted_values[[0, *inner_indices.clip(margin, len(levels) - 1 - margin), -1]]


@dataclass(frozen=True, eq=False)
class ChannelSeries:
    """One channel with its runs concatenated."""

    values: Floats
    """Missing values and lone spikes are interpolated."""
    is_observed: Bools
    is_usable: Bools
    """Observed, or in a gap that is short enough for an interpolated input."""
    has_run_offsets: bool

    @classmethod
    def from_runs(cls, runs: Sequence[Floats]) -> Self:
        values = np.concatenate(runs)
        is_observed = np.isfinite(values) & ~detect_outliers(values)
        is_usable = np.ones(len(values), bool)
        for start, stop in find_true_intervals(~is_observed):
            is_usable[start:stop] = stop - start <= MAX_INTERPOLATED_GAP
        times = np.arange(len(values))
        filled = np.interp(times, times[is_observed], values[is_observed]) if is_observed.any() else 0.0 * times
        has_run_offsets = remove_run_means([run[:, None] for run in runs])[1][0]
        return cls(filled, is_observed, is_usable & is_observed.any(), bool(has_run_offsets))

    @cached_property
    def observed_values(self) -> Floats:
        return self.values[self.is_observed] if self.is_observed.any() else self.values

    @cached_property
    def median(self) -> float:
        return float(np.median(self.observed_values))

    @cached_property
    def data_range(self) -> tuple[float, float]:
        return self._compute_range(RANGE_QUANTILES)

    @cached_property
    def central_range(self) -> tuple[float, float]:
        return self._compute_range(CENTRAL_QUANTILES)

    def compute_knots(self, count: int) -> Floats:
        return compute_knots(self._sorted_sample, count)

    @cached_property
    def _sorted_sample(self) -> Floats:
        sample = np.sort(self.observed_values[:: len(self.observed_values) // MAX_KNOT_SAMPLE_SIZE + 1])
        low, high = self.data_range
        return np.concatenate([[low], sample.clip(low, high), [high]])

    def _compute_range(self, quantiles: tuple[float, float]) -> tuple[float, float]:
        low, high = np.quantile(self.observed_values, quantiles, method="nearest")
        if low == high:
            low, high = self.observed_values.min(), self.observed_values.max()
        return float(low), float(high)


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """The concatenated runs of a recording."""

    index_in_run: Ints
    median_run_length: int

    @classmethod
    def from_runs(cls, runs: Sequence[Floats]) -> Self:
        return cls(np.concatenate([np.arange(len(run)) for run in runs]), get_median_run_length(runs))

    @cached_property
    def run_bounds(self) -> Ints:
        """The start of each run, and the end of the last."""
        return np.append(np.flatnonzero(self.index_in_run == 0), len(self.index_in_run))

    @property
    def max_time_constant(self) -> float:
        """The longest time constant whose steady state the recording can show."""
        return max(min(len(self.index_in_run) / 20, self.median_run_length / 2), 2)

    def find_complete_times(self, target: ChannelSeries, sources: Sequence[tuple[ChannelSeries, int]]) -> Bools:
        """Mark the times at which `target` is observed and each (source, lag) is usable."""
        is_complete = target.is_observed.copy()
        for source, lag in sources:
            is_complete &= np.roll(source.is_usable, lag) & (self.index_in_run >= lag)
        return is_complete

    def select_rows(self, times: Ints) -> tuple[Ints, int]:
        """Return the indices of `times` whose predecessors lie in the same segment, and the number of predecessors.

        That number is the order of the noise model. It is reduced until two thirds of `times` remain.
        """
        indices = np.arange(len(times))
        is_break = np.diff(times, prepend=-np.inf) > MAX_INTERPOLATED_GAP + 1
        is_break |= np.diff(times - self.index_in_run[times], prepend=-1) != 0
        index_in_segment = indices - np.maximum.accumulate(indices * is_break)
        order = int(min(MAX_NOISE_ORDER, len(times) // 30, np.quantile(index_in_segment, 1 / 3)))
        return np.flatnonzero(index_in_segment >= order), order
