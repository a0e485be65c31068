"""The lagged design of a Granger regression, and its bases: the lags themselves, or radial functions of them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from lagscope.arrays import Bools, Floats, Ints, build_lag_windows, concatenate_runs, forward_fill
from lagscope.preprocessing.outliers import remove_run_means
from lagscope.recording import Recording

MIN_COMPLETE_FRACTION = 0.3
"""A target is fitted on the complete cases if they are at least this fraction of its own complete rows."""
MAX_KMEANS_ROWS = 1_000
BANDWIDTH_FACTOR = 2.0
"""σ as a multiple of the mean distance from a centre to its nearest neighbour."""
WHITENING_RIDGE = 0.01
"""Relative to the largest eigenvalue. It keeps low-variance, high-frequency combinations costly under the penalty."""


@dataclass(frozen=True, eq=False)
class GrangerDesign:
    """Standardized values, [sample, channel], with missing values forward-filled."""

    values: Floats
    names: tuple[str, ...]
    max_lag: int
    is_complete: Bools
    """[row, channel]: the channel's current value and all its lags were observed, within one run."""
    means: Floats
    stds: Floats

    @classmethod
    def from_recording(cls, data: Recording, max_lag: int) -> Self:
        means = np.nanmean(np.concatenate(data.runs), axis=0)
        values = concatenate_runs(remove_run_means([run - means for run in data.runs])[0], 1)
        stds = np.nanstd(values, axis=0)
        stds[stds == 0] = 1
        is_missing = np.isnan(values)
        is_complete = ~np.lib.stride_tricks.sliding_window_view(is_missing, max_lag + 1, axis=0).any(-1)
        if is_missing.any():
            values = np.nan_to_num(forward_fill(values, axis=0))
        return cls(values / stds, data.names, max_lag, is_complete, means, stds)

    @property
    def channel_count(self) -> int:
        return self.values.shape[1]

    @property
    def lagged_values(self) -> Floats:
        """[row, channel, lag - 1]."""
        return build_lag_windows([self.values], self.max_lag)[0]

    @property
    def current_values(self) -> Floats:
        """[row, channel]."""
        return self.values[self.max_lag :]

    def subsample_lags(self, channel: int, max_row_count: int) -> Floats:
        """Return [row, lag - 1] for at most `max_row_count` evenly spaced complete rows of `channel`."""
        is_complete = self.is_complete[:, channel]
        rows = np.flatnonzero(is_complete) if is_complete.any() else np.arange(len(is_complete))
        step = -(-len(rows) // max_row_count)
        return self.lagged_values[rows[::step], channel]

    @cached_property
    def row_groups(self) -> list[tuple[Ints, list[int]]]:
        """(row indices, the targets that are fitted on them).

        A target's own lags are never imputed: a channel that it drives would predict it better than the imputed
        values do, which gives a reversed edge.
        """
        is_complete_case = self.is_complete.all(1)
        groups: dict[bytes, tuple[Ints, list[int]]] = {}
        for target, target_mask in enumerate(self.is_complete.T):
            has_enough_cases = is_complete_case.sum() >= MIN_COMPLETE_FRACTION * target_mask.sum()
            row_mask = is_complete_case if has_enough_cases else target_mask
            groups.setdefault(row_mask.tobytes(), (np.flatnonzero(row_mask), []))[1].append(target)
        return list(groups.values())


@dataclass(frozen=True)
class LinearBasis:
    width: int
    """Columns per channel."""

    def expand_lags(self, channel: int, lagged_values: Floats) -> Floats:
        return lagged_values


@dataclass(frozen=True, eq=False)
class GaussianFeatures:
    """Equation 4 for one channel: exp(-‖lags - centre‖² / 2σ²), with centres from k-means.

    The Gaussians overlap, so they are whitened, which preserves their span. Otherwise the penalty would favour the
    channel whose features have the largest variance.
    """

    centres: Floats
    sigma: float
    means: Floats
    whitening: Floats
    """[centre, column]. A channel with fewer distinct points than centres gets columns of 0."""

    @classmethod
    def fit(cls, points: Floats, centre_count: int, seed: int) -> Self:
        centres = _select_centres(points, centre_count, seed)
        if len(centres) == 1:
            return cls(centres, 1.0, np.zeros(1), np.zeros((1, centre_count)))
        sigma = BANDWIDTH_FACTOR * float(np.sort(cdist(centres, centres))[:, 1].mean())
        features = _compute_gaussian_kernel(points, centres, sigma)
        eigenvalues, eigenvectors = np.linalg.eigh(np.cov(features.T))
        whitening = eigenvectors / np.sqrt(eigenvalues + WHITENING_RIDGE * eigenvalues.max())
        return cls(centres, sigma, features.mean(0), whitening @ np.eye(len(centres), centre_count))

    def transform(self, points: Floats) -> Floats:
        return (_compute_gaussian_kernel(points, self.centres, self.sigma) - self.means) @ self.whitening


@dataclass(frozen=True, eq=False)
class RadialBasis:
    width: int
    """Columns per channel."""
    channel_features: tuple[GaussianFeatures, ...]

    @classmethod
    def fit(cls, design: GrangerDesign, centre_count: int, seed: int) -> Self:
        samples = (design.subsample_lags(channel, MAX_KMEANS_ROWS) for channel in range(design.channel_count))
        return cls(centre_count, tuple(GaussianFeatures.fit(points, centre_count, seed) for points in samples))

    def expand_lags(self, channel: int, lagged_values: Floats) -> Floats:
        """Map [row, lag - 1] to [row, column]."""
        return self.channel_features[channel].transform(lagged_values)


type Basis = LinearBasis | RadialBasis


def _compute_gaussian_kernel(points: Floats, centres: Floats, sigma: float) -> Floats:
    return np.exp(cdist(points, centres, "sqeuclidean") / (-2 * sigma**2))


def _select_centres(points: Floats, centre_count: int, seed: int) -> Floats:
    distinct_points = np.unique(points, axis=0)
    if len(distinct_points) <= centre_count:
        return distinct_points
    with warnings.catch_warnings(action="ignore"):  # An empty cluster keeps its centre, which remains usable.
        return kmeans2(points, centre_count, minit="++", rng=seed)[0]
