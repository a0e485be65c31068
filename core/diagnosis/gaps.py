"""Short gaps, which are bridged, and the parts of a baseline that are no healthy operation."""

import numpy as np

from lagscope.arrays import Bools, Floats, find_true_intervals, interpolate_gaps
from lagscope.preprocessing.shutdowns import find_shutdowns

MAX_SHORT_GAP_LENGTH = 3
MAX_STOP_COUNT = 2
"""More stops than this in a baseline, such as every night, are part of normal operation."""
MIN_DEAD_LENGTH = 20
DEAD_LENGTH_RATIO = 3
"""A sensor is dead if it is constant or missing for this multiple of the longest such interval in the baseline."""


def fill_short_gaps(values: Floats) -> Floats:
    """Return `values` with straight lines over the gaps of at most `MAX_SHORT_GAP_LENGTH` samples."""
    is_missing = np.isnan(values)
    if not is_missing.any() or is_missing.all():
        return values
    lengths = np.diff(find_true_intervals(is_missing))[:, 0]
    filled = interpolate_gaps(values)
    filled[np.flatnonzero(is_missing)[np.repeat(lengths > MAX_SHORT_GAP_LENGTH, lengths)]] = np.nan
    return filled


def find_isolated_stops(baseline: Floats) -> Bools:
    """Mark the samples of rare shutdowns that take most channels of `baseline`, (channel, sample), far out of range."""
    is_stopped = find_shutdowns(baseline).any(0)
    if not 0 < len(find_true_intervals(is_stopped)) <= MAX_STOP_COUNT or is_stopped.mean() > 0.5:
        return np.zeros_like(is_stopped)
    lows, highs = (extreme.reduce(baseline[:, ~is_stopped], axis=1)[:, None] for extreme in (np.fmin, np.fmax))
    is_far = np.abs(baseline[:, is_stopped] - (lows + highs) / 2) > 0.75 * (highs - lows)
    return is_stopped & (is_far.mean() > 0.25)


def find_isolated_freeze(values: Floats) -> slice:
    """Return the one constant interval inside the range that is far longer than any other, or an empty slice."""
    intervals = find_true_intervals(values[1:] == values[:-1])
    lengths = np.diff(intervals)[:, 0]
    if lengths.max(initial=0) < max(MIN_DEAD_LENGTH, DEAD_LENGTH_RATIO * np.sort(lengths)[:-1].max(initial=0)):
        return slice(0)
    start, end = intervals[lengths.argmax()]
    is_inside = np.nanmin(values) < values[start] < np.nanmax(values)
    return slice(start, end + 1) if is_inside and values[start] and lengths.sum() < len(values) / 2 else slice(0)


def find_dead_samples(values: Floats, has_data: Bools, baseline: Floats, has_baseline_data: Bools) -> Bools:
    """Mark where a channel is constant, or missing while others are not, for far longer than ever in the baseline.

    A value at which the channel also rests in the baseline, such as zero or its maximum, is not a dead sensor's.
    """
    is_dead = np.zeros(len(values), bool)
    repeats = np.diff(values, append=np.nan) == 0
    baseline_repeats = np.diff(baseline, append=np.nan) == 0
    resting_values = np.unique(
        baseline[baseline_repeats & np.isin(baseline, [np.nanmin(baseline), np.nanmax(baseline)])]
    )
    for mask, baseline_mask, extension in (
        (repeats & ~np.isin(values, resting_values), baseline_repeats, 1),
        (np.isnan(values) & has_data, np.isnan(baseline) & has_baseline_data, 0),
    ):
        if np.count_nonzero(mask) < MIN_DEAD_LENGTH:
            continue
        longest = np.diff(find_true_intervals(baseline_mask)).max(initial=0)
        intervals = find_true_intervals(mask)
        for start, stop in intervals[np.diff(intervals)[:, 0] >= max(MIN_DEAD_LENGTH, DEAD_LENGTH_RATIO * longest)]:
            is_dead[start : stop + extension] = True
    return is_dead
