"""Nuisance regressors: trends, cycles, level shifts and long memory that a source's effect must survive."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import next_fast_len, rfft

from lagscope.arrays import Floats, Ints
from lagscope.regression.basis import LINEAR
from lagscope.regression.design import MAX_AR_ORDER, build_linear_columns
from lagscope.regression.kernels import compute_clipped_means
from lagscope.regression.least_squares import compute_f_test_neg_log_p
from lagscope.regression.narx import NarxModel

MOVING_AVERAGE_WIDTHS = MAX_AR_ORDER * 2 ** np.arange(5)
LEAD_LAG_WIDTHS = np.array([10, 40, 160])
LEAD_LAG_NEG_LOG_P = -np.log(0.01)
MIN_LEAD_LAG_GAIN_RATIO = 0.2
"""Of the source's own gain. Beside a smooth cause, less is model error, yet the means would absorb its effect."""
MAX_COMPONENT_COUNT = 8
"""Of cycles, of polynomial trends and of level shifts."""
ROWS_PER_TREND = 250
ROWS_PER_CYCLE = 70
PERIODOGRAM_BAND_SIZE = 128
"""Points of the padded periodogram whose median is the local noise floor."""
MIN_SHIFT_SIZE = 6.0
"""A residual of this many standard deviations may be a level shift."""


def add_nuisance_regressors(model: NarxModel) -> NarxModel:
    """Return `model` with the nuisance regressors of its target as covariates. Without sources it needs none."""
    if not model.sources:
        return model
    times = model.row_indices
    index_in_run = model.design.index_in_run[times]
    scaled_times = (times - times[0]) / (times[-1] - times[0]) * 2 - 1
    trends = legvander(scaled_times, min(1 + len(times) // ROWS_PER_TREND, MAX_COMPONENT_COUNT)).T[1:]
    run_trend_degree = 2 if index_in_run.max() < len(times) / 4 else 0
    run_trends = legvander(index_in_run / index_in_run.max() * 2 - 1, run_trend_degree).T[1:]
    widths = MOVING_AVERAGE_WIDTHS[model.design.index_in_run.max() > 30 * MOVING_AVERAGE_WIDTHS]
    harmonics = _build_harmonics(model)
    regressors = [
        _build_unused_own_lags(model),
        _compute_window_means(model, model.target, -widths, 0),
        trends,
        run_trends,
        harmonics,
        harmonics * scaled_times,
        _build_level_shifts(model),
    ]
    return model.add_covariates(model.noise.whiten(np.vstack(regressors)))


def build_lead_lag_means(model: NarxModel, source: int) -> Floats:
    """Return the means of `source` before its lags and after the row's time, shape (column, row)."""
    last_lag = max(model.design.max_lag, *model.get_lags(source))
    widths = LEAD_LAG_WIDTHS[model.design.index_in_run.max() > 4 * LEAD_LAG_WIDTHS]
    before = _compute_window_means(model, source, -last_lag - widths, -last_lag)
    after = _compute_window_means(model, source, 1, 1 + widths)
    return model.noise.whiten(np.vstack([before, after]))


def select_lead_lag_means(model: NarxModel) -> Floats:
    """Return the significant lead and lag means. A channel that shares a slow driver is informative at all times."""
    selected = [model.values[:0]]
    for source in model.sources:
        if len(means := build_lead_lag_means(model, source)):
            rss = model.add_covariates(means).rss
            df = np.array([len(means)])
            neg_log_p = compute_f_test_neg_log_p(np.array([model.rss - rss]), rss, df, model.df_resid - df)
            min_extra_ss = MIN_LEAD_LAG_GAIN_RATIO * model.compute_extra_sum_of_squares(model.get_terms(source))
            if neg_log_p[0] > LEAD_LAG_NEG_LOG_P and model.rss - rss > min_extra_ss:
                selected.append(means)
    return np.vstack(selected)


def _build_unused_own_lags(model: NarxModel) -> Floats:
    used_lags = [lag for lag in model.get_lags(model.target) if lag <= max(MAX_AR_ORDER, model.design.max_lag)]
    order = max([*used_lags, min(model.design.max_lag, MAX_AR_ORDER, model.df_resid // 10)])
    columns = build_linear_columns(model.target, range(1, order + 1))
    return model.design.get_columns([column for column in columns if column not in model.columns], model.row_indices)


def _compute_window_means(model: NarxModel, channel: int, starts: Ints | int, stops: Ints | int) -> Floats:
    """Return the means of `channel` over the offsets [start, stop) from each row, clipped to the row's run."""
    design = model.design
    starts, stops = np.broadcast_arrays(np.atleast_1d(starts), stops)
    times = model.row_indices
    series = design.features[channel, LINEAR]
    return compute_clipped_means(
        series, times, times - design.index_in_run[times], design.run_ends[times], starts.copy(), stops.copy()
    )


def _build_harmonics(model: NarxModel) -> Floats:
    """Return a cosine and a sine for each spectral line in the periodogram of the target's first differences."""
    times = model.row_indices
    steps = np.diff(model.design.features[model.target, LINEAR, times[0] - 1 : times[-1] + 1])
    length = next_fast_len(4 * len(steps), real=True)
    power = np.abs(rfft(steps * np.hanning(len(steps)), length)) ** 2
    band_count = max(len(power) // PERIODOGRAM_BAND_SIZE, 1)
    width = len(power) // band_count
    medians = np.median(power[: band_count * width].reshape(band_count, width), 1)
    noise_floor = np.interp(np.arange(len(power)), (np.arange(band_count) + 0.5) * width, medians) / np.log(2)
    is_peak = (power[1:-1] > power[2:]) & (power[1:-1] >= power[:-2])
    ratios = (power / (noise_floor + 1e-300))[1:-1] * is_peak
    peaks = _find_largest(ratios, np.log(len(times)) + 4)[: len(times) // ROWS_PER_CYCLE] + 1
    phases = 2 * np.pi / length * peaks[:, None] * times
    return np.vstack([np.cos(phases), np.sin(phases)])


def _build_level_shifts(model: NarxModel) -> Floats:
    """Return a step and an impulse dummy at each of the largest outlying residuals."""
    shifts = _find_largest(np.abs(model.residuals), MIN_SHIFT_SIZE * np.sqrt(model.rss / model.row_count))
    offsets = np.arange(model.row_count) - shifts[:, None]
    return np.vstack([offsets > 0, offsets == 0])


def _find_largest(values: Floats, threshold: float) -> Ints:
    indices = np.flatnonzero(values > threshold)
    return indices[np.argsort(-values[indices])[:MAX_COMPONENT_COUNT]]
