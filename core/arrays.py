"""Array type aliases, and operations on series with missing values and multiple runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]
type Texts = NDArray[np.str_]


def find_true_intervals(mask: Bools) -> Ints:
    """Return (start, exclusive stop) of each interval of consecutive True values. Shape: (intervals, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def forward_fill(values: Floats, is_valid: Bools | None = None, *, axis: int = -1) -> Floats:
    """Replace each invalid element by the last valid one along `axis`, or by the first element if there is none.

    `is_valid` has the shape of `values`, and by default marks the elements that are not NaN. To restart the fill
    at each run, mark the run's first element as valid.
    """
    if is_valid is None:
        is_valid = ~np.isnan(values)
    index_shape = [1] * values.ndim
    index_shape[axis] = values.shape[axis]
    indices = np.where(is_valid, np.arange(values.shape[axis]).reshape(index_shape), 0)
    return np.take_along_axis(values, np.maximum.accumulate(indices, axis=axis), axis=axis)


def interpolate_gaps(values: Floats) -> Floats:
    """Return a copy of one series with straight lines over its NaN, or zeros if all values are NaN."""
    observed = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), observed, values[observed]) if len(observed) else np.zeros(len(values))


def concatenate_runs(runs: Sequence[Floats], padding: int) -> Floats:
    """Concatenate runs shaped (rows, channels), with `padding` rows of NaN between them. One run is not copied."""
    if len(runs) == 1:
        return runs[0]
    separator = np.full((padding, runs[0].shape[1]), np.nan)
    return np.concatenate([part for run in runs for part in (separator, run)][1:])


def build_lag_windows(runs: Sequence[Floats], max_lag: int) -> tuple[Floats, Floats]:
    """Return (past[row, channel, lag - 1], present[row, channel]). No row spans two runs, and NaN is preserved."""
    views = [np.lib.stride_tricks.sliding_window_view(run, max_lag + 1, axis=0) for run in runs if len(run) > max_lag]
    windows = views[0] if len(views) == 1 else np.concatenate(views)
    return windows[:, :, -2::-1], windows[:, :, -1]
