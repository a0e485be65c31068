"""One target's fitted equation: each driver's steady-state curve and step response, with jackknife replicates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.effects.identification import HINGE_RIDGE, Identification, Input, expand_features
from lagscope.effects.outliers import detect_outlying_episodes
from lagscope.effects.replicates import (
    BLOCK_COUNT,
    add_bias_variance,
    compute_replicate_grams,
    interpolate_replicates,
    solve_replicates,
)
from lagscope.effects.series import ChannelSeries, TimeAxis
from lagscope.regression.least_squares import RIDGE

MIN_ROW_COUNT = 2 * BLOCK_COUNT
MIN_ROWS_PER_INPUT = 6
MAX_REFIT_COUNT = 2
MIN_REFIT_FRACTION = 0.01
"""After the first refit, another needs this fraction of the samples to have changed sides."""


@dataclass(frozen=True, eq=False)
class Link:
    """One driver's term. Arrays have the replicates along their first axis."""

    knots: Floats
    curves: Floats
    """The steady-state contribution to the target at each knot."""
    gains: Floats
    step_responses: Floats
    """Per unit of the source, at the curve's mean slope. They end at `gains`."""

    @property
    def is_linear(self) -> bool:
        return len(self.knots) == 2

    def evaluate_curves(self, points: Floats) -> Floats:
        """Return the contribution at `points`, shape (point,) or (replicate, point)."""
        return interpolate_replicates(np.atleast_2d(points), self.knots, self.curves)


@dataclass(frozen=True, eq=False)
class Equation:
    links: dict[int, Link]
    """By the driver's channel index."""
    is_complete: Bools
    """The times at which the target and its drivers are known."""
    is_outlier: Bools
    """Which complete times were left out of the fit, because the target did not follow its drivers."""
    residuals: Floats
    """At the complete times: the target minus its prediction from the drivers alone."""
    held_out_r2: float

    @property
    def fitted_times(self) -> Ints:
        return np.flatnonzero(self.is_complete)[~self.is_outlier]


@dataclass(frozen=True, eq=False)
class Driver:
    series: ChannelSeries
    lag: int
    min_onset: int


def fit_equation(axis: TimeAxis, target: ChannelSeries, drivers: Mapping[int, Driver]) -> Equation | None:
    """Fit `target` on `drivers`, given by channel index. Return None if too few complete samples vary."""
    is_complete = axis.find_complete_times(target, [(driver.series, driver.lag) for driver in drivers.values()])
    times = np.flatnonzero(is_complete)
    min_row_count = MIN_ROW_COUNT + MIN_ROWS_PER_INPUT * len(drivers)
    if not drivers or len(times) < min_row_count:
        return None
    if not all(np.ptp(series.observed_values) for series in (target, *(item.series for item in drivers.values()))):
        return None
    is_outlier = np.zeros(len(times), bool)
    inputs = [Input.from_series(driver.series, driver.lag, driver.min_onset) for driver in drivers.values()]
    for refit_count in range(MAX_REFIT_COUNT + 1):
        identification = Identification(axis, target, inputs, times[~is_outlier])
        identification.run_search()
        model = _LinearizedModel(identification)
        if refit_count == MAX_REFIT_COUNT:
            break
        detected = detect_outlying_episodes(target.values[times], _take_times(model.columns, times))
        is_settled = (detected != is_outlier).mean() <= MIN_REFIT_FRACTION * refit_count
        if is_settled or (~detected).sum() < min_row_count or not np.ptp(target.values[times[~detected]]):
            break
        is_outlier = detected
    coefficients = model.fit_replicates()
    residuals = (target.values - coefficients[0] @ model.columns)[times]
    rows = identification.times[identification.rows]
    return Equation(
        dict(zip(drivers, model.build_links(coefficients), strict=True)),
        is_complete,
        is_outlier,
        (residuals - residuals[~is_outlier].mean()).astype(np.float32),
        _compute_held_out_r2(target.values, model.columns, coefficients[1:], rows),
    )


class _LinearizedModel:
    """An identified model, linearized in the stage weights and the curve weights so that the replicates vary both."""

    def __init__(self, identification: Identification) -> None:
        self._identification = identification
        self._inputs = [_append_stage(item) for item in identification.inputs]
        self._tangents = [np.linalg.svd(item.curve_weights[None])[2][1:] for item in self._inputs]
        self._block_sizes = [size for item in self._inputs for size in (len(item.stage_weights), len(item.knots) - 2)]
        self.columns = np.empty((sum(self._block_sizes), len(identification.target)))
        blocks = np.split(self.columns, np.cumsum(self._block_sizes))
        for index, (item, tangent) in enumerate(zip(self._inputs, self._tangents, strict=True)):
            blocks[2 * index][:] = identification.filter_curve(item)
            if len(tangent):
                np.dot(tangent, identification.filter_features(item, item.knots), out=blocks[2 * index + 1])

    def fit_replicates(self) -> Floats:
        """Return the coefficients of `columns`, shape (replicate, column), in the target's unit."""
        identification = self._identification
        values = np.empty((len(self.columns) + identification.noise_order + 1, len(identification.rows)))
        identification.whiten_regressors(self.columns, values[: len(self.columns)])
        values[len(self.columns) : -1] = identification.lagged_disturbance
        values[-1] = identification.response
        is_hinge = np.repeat(
            [*[False, True] * len(self._inputs), False], [*self._block_sizes, identification.noise_order]
        )
        is_used = np.ones(len(is_hinge), bool)
        is_used[np.cumsum(self._block_sizes)[::2] - 1] = False

        def solve_coefficients(grams: Floats, is_used: Bools) -> Floats:
            ridge = (HINGE_RIDGE * is_hinge + RIDGE) * grams[0].diagonal()[:-1] + RIDGE * values.shape[1]
            return identification.target_scale * solve_replicates(grams, ridge, is_used)[:, : len(self.columns)]

        grams = compute_replicate_grams(values)
        coefficients = solve_coefficients(grams, is_used)
        # The jackknife takes the number of stages as given. What one more would change estimates the truncation bias.
        bias = solve_coefficients(grams[:1], np.ones_like(is_used)) - coefficients[0]
        return add_bias_variance(coefficients, bias)

    def build_links(self, coefficients: Floats) -> Sequence[Link]:
        parts = np.split(coefficients, np.cumsum(self._block_sizes), axis=1)
        return [
            _build_link(item, parts[2 * index], parts[2 * index + 1] @ self._tangents[index])
            for index, item in enumerate(self._inputs)
        ]


def _take_times(columns: Floats, times: Ints) -> Floats:
    """Return `columns[:, times]`, without a copy if `times` are consecutive."""
    is_consecutive = times[-1] - times[0] == len(times) - 1
    return columns[:, times[0] : times[-1] + 1] if is_consecutive else columns.take(times, axis=1)


def _append_stage(item: Input) -> Input:
    """Return `item` with one more stage, of weight 0."""
    dynamics = replace(item.dynamics, order=item.dynamics.order + 1)
    return replace(item, dynamics=dynamics, stage_weights=np.append(item.stage_weights, 0))


def _build_link(item: Input, stage_weights: Floats, curve_corrections: Floats) -> Link:
    features = expand_features(item.knots, item.knots)
    fixed_weights = item.stage_weights / (np.linalg.norm(item.stage_weights) or 1)
    terms = [(stage_weights, item.curve_weights[None] @ features), (fixed_weights[None], curve_corrections @ features)]
    bounds = np.array([item.series.central_range])
    stage_responses = item.dynamics.compute_step_responses()
    stage_responses[:, -1] = 1
    step_responses = sum(
        np.diff(interpolate_replicates(bounds, item.knots, curve)) / np.ptp(bounds) * (weights @ stage_responses)
        for weights, curve in terms
    )
    curves = sum(weights.sum(1, keepdims=True) * curve for weights, curve in terms)
    return Link(item.knots, np.asarray(curves), np.asarray(step_responses)[:, -1], np.asarray(step_responses))


def _compute_held_out_r2(target: Floats, columns: Floats, block_coefficients: Floats, times: Ints) -> float:
    """Return the R² of predicting each block of `times` with the coefficients and the intercept of the other blocks."""
    observed = target[times] - target[times].mean()
    columns = _take_times(columns, times)
    means = columns.mean(1)
    blocks = zip(np.array_split(observed, BLOCK_COUNT), np.array_split(columns, BLOCK_COUNT, 1), strict=True)
    squared_error = 0.0
    for coefficients, (block, block_columns) in zip(block_coefficients, blocks, strict=True):
        errors = block - coefficients @ block_columns + coefficients @ means
        squared_error += ((errors + errors.sum() / (len(times) - len(block))) ** 2).sum()
    return float(1 - squared_error / (observed @ observed or 1))
