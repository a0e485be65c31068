"""Control limits from held-out residuals, and the scores of new residuals against them. A score of 1 is the limit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import stdtrit

from lagscope.arrays import Floats, build_lag_windows
from lagscope.diagnosis.gaps import fill_short_gaps
from lagscope.jit import compile_kernel
from lagscope.regression.least_squares import compute_gram, solve_normal_equations

WINDOWS = (1, 4, 16, 64, 256)
"""The lengths of the moving averages. Short ones find large deviations, and long ones small persistent ones."""
MIN_WINDOWS_PER_BASELINE = 6
AR_ORDER = 3
PEAK_MARGIN = 1.25
"""A limit is at least this multiple of the largest held-out value, which protects against heavy tails."""
DF_BIAS = 8.0
"""A random walk has one degree of freedom, but its sample autocorrelation suggests about this many more."""
DRIFT_BLOCK_COUNT = 3
"""A level that drifted in the baseline may go on drifting, so limits widen by the range of these blocks' means."""
MIN_SHIFT = 1.0
"""The smallest reported shift of level, in residual standard deviations."""
MIN_NOISE_INCREASE = 0.75
"""The smallest reported increase of the mean absolute innovation, as a fraction of its baseline value."""
MAX_INFLUENCE = 2.0
"""Averages clip residuals at this multiple of a single sample's limit, so that spikes do not spread over a window."""
GAIN_WINDOW_FACTOR = 4
"""A changed gain shows only over several swings of the load, so it is also averaged over a longer window."""
MIN_GAIN_CHANGE = 0.1
MIN_GAIN_EFFECT = 0.5
"""The smallest reported change of gain, as a fraction, and its effect, in residual standard deviations."""


@dataclass(frozen=True, eq=False)
class GainLimits:
    """Limits, by window length, on the residual times the clipped standard score of the expected value."""

    limits: dict[int, float]
    mean: float
    std: float

    @classmethod
    def fit(cls, residuals: Floats, expected: Floats, alpha: float) -> Self | None:
        """Return None if the baseline is too short for the longest window, or its expected values are constant."""
        is_observed = ~np.isnan(residuals)
        window = WINDOWS[-1]
        if is_observed.sum() < MIN_WINDOWS_PER_BASELINE * window or np.ptp(expected[is_observed]) == 0:
            return None
        gain = cls({}, float(expected[is_observed].mean()), float(expected[is_observed].std()))
        weights = gain.compute_weights(expected[is_observed])
        min_change = max(MIN_GAIN_CHANGE, MIN_GAIN_EFFECT * float(residuals[is_observed].std()) / gain.std)
        minimum = float(min_change * np.mean(weights * (expected[is_observed] - gain.mean)))
        limit = _compute_limits(weights * residuals[is_observed], [window], alpha, 0)[window]
        limits = {factor * window: max(limit / factor**0.5, minimum) for factor in (1, GAIN_WINDOW_FACTOR)}
        return replace(gain, limits=limits)

    def compute_weights(self, expected: Floats) -> Floats:
        return ((expected - self.mean) / self.std).clip(-1, 1)


@dataclass(frozen=True, eq=False)
class ControlLimits:
    """Limits, by window length, on the residual's level and on the magnitude of its one-step innovations."""

    level: dict[int, float]
    noise: dict[int, float]
    ar_coefficients: Floats
    mean_innovation: float
    gain: GainLimits | None = None

    @classmethod
    def fit(cls, residuals: Floats, resolution: float, alpha: float) -> Self:
        """Set each limit so that data as long as `residuals` exceed it with probability `alpha`.

        No single sample's limit is below `resolution`.
        """
        observed = residuals[~np.isnan(residuals)]
        windows = [window for window in WINDOWS if window * MIN_WINDOWS_PER_BASELINE <= len(observed)]
        min_shift = max(MIN_SHIFT * float(np.sqrt(np.mean(observed**2))), resolution / 2)
        level = _compute_limits(residuals, windows, alpha, min_shift)
        blocks = np.array_split(observed, DRIFT_BLOCK_COUNT)
        drift = float(np.ptp([block.mean() for block in blocks]))
        level = {window: limit + drift for window, limit in level.items()}
        level[1] = max(level.get(1, np.inf), resolution)
        past, present = build_lag_windows([residuals[:, None]], AR_ORDER)
        columns = np.concatenate([past[:, 0], present], axis=1)
        gram = compute_gram(columns[np.isfinite(columns).all(1)].T / min_shift)
        ar_coefficients = solve_normal_equations(gram[:-1, :-1], gram[:-1, -1])
        magnitudes = _compute_innovation_magnitudes(residuals, ar_coefficients)
        if np.isnan(magnitudes).all():
            return cls(level, {}, ar_coefficients, 0.0)
        mean = float(np.nanmean(magnitudes))
        noise = _compute_limits(magnitudes - mean, windows[1:], alpha, max(MIN_NOISE_INCREASE * mean, resolution / 2))
        return cls(level, noise, ar_coefficients, mean)

    def compute_scores(self, residuals: Floats, expected: Floats) -> Floats:
        """Return the largest ratio of a statistic to its limit for each sample of one run, or 0 in long gaps.

        The windows that end and that start at a sample must both deviate, so an event does not spread beyond its ends.
        """
        scores = np.zeros(len(residuals))
        magnitudes = _compute_innovation_magnitudes(residuals, self.ar_coefficients)
        magnitudes = magnitudes.clip(max=MAX_INFLUENCE * self.level[1])
        clipped = residuals.clip(-MAX_INFLUENCE * self.level[1], MAX_INFLUENCE * self.level[1])
        for window, limit in self.level.items():
            _raise_scores(scores, _compute_window_means(clipped if window > 1 else residuals, window), limit, True)
        for window, limit in self.noise.items():
            _raise_scores(scores, _compute_window_means(magnitudes - self.mean_innovation, window), limit, False)
        if self.gain:
            # Large deviations are events already, and the long windows would join them.
            products = np.where(scores > MAX_INFLUENCE, np.nan, residuals * self.gain.compute_weights(expected))
            for window, limit in self.gain.limits.items():
                _raise_scores(scores, _compute_window_means(products, window), limit, True)
        return np.nan_to_num(fill_short_gaps(np.where(np.isnan(residuals), np.nan, scores)))


def compute_moving_averages(values: Floats, window: int) -> Floats:
    """Return the mean of the `window` samples that end at each sample, NaN if most are missing."""
    return _compute_window_means(values, window)[: len(values)]


def estimate_degrees_of_freedom(values: Floats) -> float:
    """Return the effective sample count n / Σρ² of the variance of an autocorrelated series (Bartlett, 1935)."""
    observed = values[~np.isnan(values)]
    lag_count = len(observed) // 4 + 1
    length = next_fast_len(len(observed) + lag_count, real=True)
    spectrum = rfft(observed - observed.mean(), length)
    autocovariance = irfft(spectrum * spectrum.conj(), length)[:lag_count]
    if autocovariance[0] <= 0:
        return float(len(observed))
    autocorrelation = autocovariance / autocovariance[0]
    return float(len(observed) / (2 * autocorrelation @ autocorrelation - 1))


def compute_prediction_limit(values: Floats, alpha: float, df: float | None = None) -> float:
    """Return the magnitude that a series like the zero-mean `values` exceeds with probability `alpha`.

    A series that wanders has few degrees of freedom, so Student's t gives it a wide limit. `df` defaults to its own.
    """
    observed = values[~np.isnan(values)]
    df = max((df or estimate_degrees_of_freedom(observed)) - DF_BIAS, 1)
    quantile = -stdtrit(df, alpha / (2 * df))
    return float(max(quantile * np.sqrt(observed @ observed / len(observed)), PEAK_MARGIN * np.abs(observed).max()))


@compile_kernel
def _compute_window_means(values: Floats, window: int) -> Floats:
    """Return the mean of every window that overlaps `values`, by its last index. It is NaN if most are missing."""
    means = np.empty(len(values) + window - 1)
    total = 0.0
    count = 0
    for last in range(len(means)):
        if last >= window and not np.isnan(values[last - window]):
            count -= 1
            total = total - values[last - window] if count else 0.0
        if last < len(values) and not np.isnan(values[last]):
            count += 1
            total += values[last]
        means[last] = total / count if 2 * count > window else np.nan
    return means


@compile_kernel
def _raise_scores(scores: Floats, means: Floats, limit: float, is_two_sided: bool) -> None:
    """Raise `scores` in place to the smaller of the trailing and the leading mean over `limit`, if both have one sign.

    Beside a gap or an end of the data, the nearest complete window stands in.
    """
    trailing = np.empty(len(scores))
    mean = np.nan
    for index in range(len(scores) - 1, -1, -1):
        mean = mean if np.isnan(means[index]) else means[index]
        trailing[index] = mean
    offset = len(means) - len(scores)
    mean = np.nan
    for index in range(len(scores)):
        mean = mean if np.isnan(means[index + offset]) else means[index + offset]
        deviation = np.fmin(mean, trailing[index])
        if is_two_sided:
            deviation = np.fmax(deviation, -np.fmax(mean, trailing[index]))
        scores[index] = np.fmax(scores[index], deviation / limit)


def _compute_limits(values: Floats, windows: list[int], alpha: float, minimum: float) -> dict[int, float]:
    """Return each window's limit.

    An oscillation lowers the degrees of freedom as a drift does, but only in windows too short to average it out.
    So a window has at least those of any longer one.
    """
    limits = {}
    df = 0.0
    min_count = np.count_nonzero(np.isfinite(values)) / 2
    for window in reversed(windows):
        means = compute_moving_averages(values, window)
        if np.count_nonzero(np.isfinite(means)) > min_count:
            df = max(df, estimate_degrees_of_freedom(means[:: max(window // 8, 1)]))  # The means are smooth.
            limits[window] = max(compute_prediction_limit(means, alpha, df), minimum)
    return limits


def _compute_innovation_magnitudes(residuals: Floats, ar_coefficients: Floats) -> Floats:
    padded = np.concatenate([np.full(AR_ORDER, np.nan), residuals])
    return np.abs(np.convolve(padded, np.append(1, -ar_coefficients), "valid"))
