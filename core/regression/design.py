"""A recording laid out for regression: every channel's standardized features on one time axis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from lagscope import parallel
from lagscope.arrays import Bools, Floats, Ints, forward_fill
from lagscope.preprocessing.outliers import detect_outliers, remove_run_means
from lagscope.regression.basis import CONVEX, FEATURE_COUNT, LINEAR, BasisExpansion
from lagscope.regression.kernels import gather_columns

INTERACTION_CLIP = 3.0
"""Factors of an interaction are clipped at this many standard deviations, so that two outliers make no term."""
MAX_AR_ORDER = 16
SCREENING_FEATURES = slice(LINEAR, CONVEX + 1)


class Factor(NamedTuple):
    channel: int
    feature: int
    lag: int


class LagWindow(NamedTuple):
    """`LaggedDesign.max_lag` consecutive lags of a channel."""

    channel: int
    first_lag: int


type Column = tuple[Factor, ...]
"""A product of zero (the intercept), one or two factors."""


@dataclass(frozen=True, eq=False)
class LaggedDesign:
    """Runs are concatenated, each after `padding` missing rows, so that a lag is a shift along the last axis."""

    features: Floats
    """[channel, feature, time]. Missing values are forward filled, which leaks nothing from the future."""
    is_observed: Bools
    """[channel, time]."""
    index_in_run: Ints
    """Negative in the padding."""
    bases: tuple[BasisExpansion, ...]
    max_lag: int
    long_windows: Mapping[int, Sequence[LagWindow]]
    """By target, the windows that are searched in addition to lags 1 to `max_lag`."""
    padding: int
    has_run_offsets: Bools
    outlier_counts: Ints

    @classmethod
    def from_runs(
        cls, runs: Sequence[Floats], max_lag: int, long_windows: Mapping[int, Sequence[LagWindow]] | None = None
    ) -> Self:
        """Build the design of `runs`, each of shape (sample, channel). Runs of at most `max_lag` rows are dropped."""
        long_windows = long_windows or {}
        runs, has_run_offsets = remove_run_means([run for run in runs if len(run) > max_lag])
        window_ends = [window.first_lag + max_lag for windows in long_windows.values() for window in windows]
        padding = max(max_lag, min(MAX_AR_ORDER, get_median_run_length(runs) // 12), *window_ends)
        index_in_run = np.concatenate([np.arange(-padding, len(run)) for run in runs])
        values = np.full((runs[0].shape[1], len(index_in_run)), np.nan)
        values[:, index_in_run >= 0] = np.concatenate(runs).T
        features = np.empty((len(values), FEATURE_COUNT, len(index_in_run)), np.float32)
        is_observed = np.empty(values.shape, bool)
        bases = []
        expansions = parallel.imap_parallel(partial(_expand_channel, index_in_run == 0), values, "Preparing channels")
        for channel, (basis, features[channel], is_observed[channel]) in enumerate(expansions):  # noqa: B007
            bases.append(basis)
        outlier_counts = (~np.isnan(values)).sum(1) - is_observed.sum(1)
        return cls(
            features,
            is_observed,
            index_in_run,
            tuple(bases),
            max_lag,
            long_windows,
            padding,
            has_run_offsets,
            outlier_counts,
        )

    @property
    def channel_count(self) -> int:
        return len(self.features)

    @property
    def time_count(self) -> int:
        return len(self.index_in_run)

    @cached_property
    def run_ends(self) -> Ints:
        """For each time index, the last one of its run."""
        ends = np.flatnonzero(np.diff(self.index_in_run, append=-1) < 0)
        return np.repeat(ends, np.diff(ends, prepend=-1))

    @cached_property
    def step_variances(self) -> Floats:
        """[channel, screening feature, 1]: the variance of first differences, over the start of the recording."""
        return np.diff(self.features[:, SCREENING_FEATURES, self.padding :][..., :4_000]).var(2, keepdims=True) + 1e-9

    def get_columns(self, columns: Iterable[Column], rows: Ints, *, time_reversed: bool = False) -> Floats:
        """Return the values of `columns` at the ascending time indices `rows`, shape (column, row)."""
        origins = self.run_ends[rows] - self.index_in_run[rows] if time_reversed else rows - self.padding
        factors: list[int] = []
        for column in columns:
            for channel, feature, lag in column:
                factors += (channel, feature, lag if time_reversed else self.padding - lag)
            factors += [-1] * (6 - 3 * len(column))
        values = np.empty((len(factors) // 6, len(rows)))
        gather_columns(self.features, np.array(factors, int).reshape(-1, 2, 3), origins, INTERACTION_CLIP, values)
        return values

    def get_first_row(self, target: int) -> int:
        """Return the first index in a run at which every lag searched for `target` lies inside the run."""
        return max((window.first_lag for window in self.long_windows.get(target, ())), default=1) + self.max_lag - 1

    def get_complete_rows(self, target: int, columns: Iterable[Column] = ()) -> Ints:
        """Return the time indices where `target` is observed, and each of `columns` too unless too few would remain."""
        is_complete = self.is_observed[target] & (self.index_in_run >= self.get_first_row(target))
        min_row_count = max(is_complete.sum() // 4, 30)
        for channel, lag in dict.fromkeys((factor.channel, factor.lag) for column in columns for factor in column):
            remaining = is_complete[lag:] & self.is_observed[channel, : len(is_complete) - lag]
            if np.count_nonzero(remaining) >= min_row_count:
                is_complete[lag:] = remaining
        return np.flatnonzero(is_complete)


def get_median_run_length(runs: Sequence[Floats]) -> int:
    """Return the length of the run that holds the median sample."""
    lengths = np.sort([len(run) for run in runs])
    return int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])


def build_linear_columns(channel: int, lags: Iterable[int]) -> list[Column]:
    return [(Factor(channel, LINEAR, lag),) for lag in lags]


def _expand_channel(is_run_start: Bools, values: Floats) -> tuple[BasisExpansion, Floats, Bools]:
    is_observed = ~(np.isnan(values) | detect_outliers(values))
    basis = BasisExpansion.fit(values[is_observed] if is_observed.any() else np.zeros(1))
    filled = forward_fill(values, is_observed | is_run_start)
    return basis, basis.transform(np.where(np.isnan(filled), basis.mean, filled)).astype(np.float32), is_observed
