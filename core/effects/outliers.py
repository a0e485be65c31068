"""The episodes in which a target does not follow its drivers, such as outages, curtailment and a stuck sensor.

Least squares would average them with normal operation: a turbine that is off for a fifth of the time would get a power
curve that is a fifth too low. They persist, so their innovations are small, and only their levels show them.
"""

import numpy as np
from scipy.special import ndtri

from lagscope.arrays import Bools, Floats, find_true_intervals
from lagscope.effects.series import compute_knots
from lagscope.regression.least_squares import solve_normal_equations

MAX_FITTED_ROW_COUNT = 2_000
LOSS_SCALES = (1.0, 0.7, 0.5, 0.35, 0.25, 0.2, 0.2, 0.2)
"""In standard deviations of the target: the scale of the Cauchy loss in each iteration of the initial fit."""
CLIPPING_ITERATION_COUNT = 4
BIN_COUNT = 8
MIN_BIN_SIZE = 50
SPREAD_QUANTILE = 0.3
"""Of the absolute residuals. It is below the median, since episodes can hold half of the samples in one bin."""
CORE_THRESHOLD = 5.0
EDGE_THRESHOLD = 2.5
"""An episode reaches CORE_THRESHOLD robust standard deviations, and lasts while it exceeds this many."""
MIN_RELATIVE_DEPARTURE = 0.5
"""In standard deviations of the target. Smaller departures barely move the fit, however precise it is elsewhere."""
MIN_SQUARED_ERROR_FRACTION = 0.5
"""Episodes are left out only if they hold this fraction of the squared error, so that they would dominate the fit."""
RELATIVE_RIDGE = 1e-6


def detect_outlying_episodes(observed: Floats, columns: Floats) -> Bools:
    """Mark the episodes in which `observed` departs from its robust regression on `columns`, shape (column, row)."""
    is_outlier = np.zeros(len(observed), bool)
    scale = float(observed.std())
    if not scale:
        return is_outlier
    sample = slice(None, None, len(observed) // MAX_FITTED_ROW_COUNT + 1)
    means = columns[:, sample].mean(1)
    design = np.vstack([columns[:, sample] - means[:, None], np.ones(len(observed[sample]))])

    def fit_sample(weights: Floats) -> Floats:
        weighted = design * weights
        gram = weighted @ design.T
        gram.flat[:: len(gram) + 1] *= 1 + RELATIVE_RIDGE
        return solve_normal_equations(gram, weighted @ observed[sample])

    # A loss that turns gradually from least squares to a redescending one follows the larger group of samples.
    coefficients = fit_sample(np.ones(design.shape[1]))
    for loss_scale in LOSS_SCALES:
        relative_residuals = (observed[sample] - coefficients @ design) / (loss_scale * scale)
        coefficients = fit_sample(1 / (1 + relative_residuals**2))
    for _ in range(CLIPPING_ITERATION_COUNT):
        predicted = coefficients[:-1] @ columns + coefficients[-1] - coefficients[:-1] @ means
        residuals = observed - predicted
        is_kept = ~is_outlier[sample]
        spread = _estimate_local_spread(predicted[sample][is_kept], residuals[sample][is_kept], predicted)
        is_core = np.abs(residuals) > np.maximum(CORE_THRESHOLD * spread, MIN_RELATIVE_DEPARTURE * scale)
        if not is_core.any():
            return is_core
        is_outlier = _extend_episodes(is_core, np.abs(residuals) > EDGE_THRESHOLD * spread)
        coefficients = fit_sample(1.0 * ~is_outlier[sample])
    is_dominant = residuals[is_outlier] @ residuals[is_outlier] > MIN_SQUARED_ERROR_FRACTION * (residuals @ residuals)
    return is_outlier & (is_dominant and is_outlier.mean() < 0.5)


def _estimate_local_spread(predicted: Floats, residuals: Floats, points: Floats) -> Floats:
    """Return the robust standard deviation of `residuals` near each of the predicted values `points`.

    The scatter often grows with the level or with a curve's slope, and that is normal operation.
    """
    order = np.argsort(predicted)
    predicted = predicted[order]
    magnitudes = np.abs(residuals[order])
    bounds = np.searchsorted(predicted, compute_knots(predicted, BIN_COUNT + 1))
    bounds[-1] = len(predicted)
    starts = np.maximum(np.minimum(bounds[:-1], bounds[1:] - MIN_BIN_SIZE), 0)
    stops = np.minimum(np.maximum(bounds[1:], starts + MIN_BIN_SIZE), len(predicted))
    deviations = [
        np.sort(magnitudes[start:stop])[int(SPREAD_QUANTILE * (stop - start))]
        for start, stop in zip(starts, stops, strict=True)
    ]
    return np.interp(points, predicted[(starts + stops) // 2], deviations) / ndtri((1 + SPREAD_QUANTILE) / 2)


def _extend_episodes(is_core: Bools, is_departed: Bools) -> Bools:
    """Return the intervals of `is_departed` that contain a sample of `is_core`."""
    starts = find_true_intervals(is_departed)[:, 0]
    interval_indices = np.bincount(starts, minlength=len(is_core)).cumsum()
    return is_departed & (np.bincount(interval_indices, is_core) > 0)[interval_indices]
