"""The selection of a channel's model by blocked cross-validation, robust to short stops in the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from lagscope.arrays import Bools, Floats
from lagscope.diagnosis.curves import CurveKind
from lagscope.diagnosis.models import (
    STARTUP_LENGTH,
    TIME_CONSTANTS,
    ChannelModel,
    Parent,
    apply_first_order_lag,
    delay_values,
)
from lagscope.diagnosis.segmentation import find_exceedances
from lagscope.regression.least_squares import compute_gram

FOLD_COUNT = 5
MIN_ROWS_PER_COLUMN = 8
MAX_SPLINE_COLUMN_COUNT = 130
MIN_ERROR_RATIO = 0.95
"""A larger model is selected only if it reduces the held-out squared error to this fraction."""
SPLINE_RIDGE = 0.01
"""In samples. It keeps a segment without data flat."""
MIN_DRIVEN_FRACTION = 0.5
"""A channel follows its parents if they explain this fraction of its variance."""
TRIMMING_THRESHOLDS = (4.0, 2.0, 2.0, 2.0, 3.0, 6.0)
"""In robust standard deviations of the residual, for each refit. The low ones uncover stops that bent the fit."""
MIN_STOP_DEPTH = 0.5
"""A stop loses this fraction of the expected value, and of the channel's standard deviation."""
MIN_TRIMMED_FIT = 0.9
"""The R² without the stops. Below it, the parents do not say when the channel should run."""
MIN_LEVEL_COUNT = 20
"""A channel with fewer distinct values is a status, whose zero is a state like any other."""
RESTING_TOLERANCE = 0.01
"""A channel saturates if this fraction of its samples repeat a value within this fraction of an end of its range."""


@dataclass(frozen=True, eq=False)
class Fit:
    model: ChannelModel
    residuals: Floats
    """Held out, and NaN in the rows that were not used."""
    trimmed_count: int = 0


def fit_model(target: Floats, parents: Sequence[Parent], parent_values: Sequence[Floats], is_run_start: Bools) -> Fit:
    """Fit `target` on the rows in which it and its parents are known, except those of its stops."""
    is_usable = ~np.isnan(target)
    for parent, values in zip(parents, parent_values, strict=True):
        is_usable &= ~delay_values(np.isnan(values), parent.lag)
        for start in np.flatnonzero(is_run_start):
            is_usable[start : start + parent.lag] = False
    if parents and is_usable.sum() < max(np.count_nonzero(~np.isnan(target)) // 4, 2 * MIN_ROWS_PER_COLUMN):
        return fit_model(target, parents[:-1], parent_values[:-1], is_run_start)
    fit = _select_model(target, parents, parent_values, is_usable)
    if fit.model.parents:
        fit = _trim_stops(fit, target, parent_values, is_usable)
        saturation = _find_saturation(target)
        expected = (target - fit.residuals).clip(*saturation)
        fit = replace(fit, model=replace(fit.model, saturation=saturation), residuals=target - expected)
    if fit.model.order or any(parent.lag for parent in fit.model.parents):
        fit = replace(fit, model=replace(fit.model, startup_error=_measure_startup_error(fit.model, parent_values)))
    return fit


def _trim_stops(fit: Fit, target: Floats, parent_values: Sequence[Floats], is_usable: Bools) -> Fit:
    """Refit without the intervals in which `target` fell toward zero against its parents.

    Other large residuals stay and widen the limits, since the baseline is declared healthy.
    """
    min_depth = MIN_STOP_DEPTH * target[is_usable].std()

    def find_stops(residuals: Floats, threshold: float) -> Bools:
        limit = max(threshold * 1.48 * np.median(np.abs(residuals[is_usable])), min_depth)
        shortfalls = np.where(is_usable, -residuals, 0)
        is_deep = (shortfalls > limit) & (shortfalls > MIN_STOP_DEPTH * (target - residuals))
        is_stopped = np.zeros(len(target), bool)
        for start, end in find_exceedances(shortfalls / limit):
            is_stopped[start:end] = is_deep[start:end].any()
        return is_stopped

    if target[is_usable].min() < -min_depth:  # Zero is not the stop of a signed channel.
        return fit
    # Long stops bend the fit so far that no residual stands out. They show as rests at the minimum.
    is_resting = (target == _find_saturation(target)[0]) & (fit.residuals < -min_depth)
    if not (is_resting | find_stops(fit.residuals, TRIMMING_THRESHOLDS[0])).any():
        return fit
    if len(np.unique(target[is_usable])) < MIN_LEVEL_COUNT:
        return fit
    trimmed = fit
    is_trimmed = np.zeros(len(target), bool)
    for threshold in TRIMMING_THRESHOLDS:
        # Held-out residuals would also mark a load that only one fold covers.
        is_stopped = find_stops(target - trimmed.model.compute_expected(parent_values, len(target)), threshold)
        is_stopped |= is_resting & (trimmed is fit)
        if not is_stopped.any() or not trimmed.model.parents:
            return fit
        if np.count_nonzero(is_stopped != is_trimmed) > is_trimmed.sum() // 10:
            is_trimmed = is_stopped
            trimmed = _select_model(target, fit.model.parents, parent_values, is_usable & ~is_trimmed)
    is_driven = trimmed.model.explained_fraction >= MIN_TRIMMED_FIT
    return replace(trimmed, trimmed_count=int(is_trimmed.sum())) if is_driven else fit


def _find_saturation(target: Floats) -> tuple[float, float]:
    """Return the values at the ends of the range that `target` often repeats, or infinity where it has none."""
    repeated = target[1:][target[1:] == target[:-1]]
    limits = []
    low, high = np.fmin.reduce(target), np.fmax.reduce(target)
    for end, default in (low, -np.inf), (high, np.inf):
        resting = repeated[np.abs(repeated - end) <= RESTING_TOLERANCE * (high - low)]
        is_saturated = len(resting) >= max(RESTING_TOLERANCE * len(target), 3)
        limits.append(float(np.sort(resting)[len(resting) // 2]) if is_saturated else default)
    return limits[0], limits[1]


def _select_model(target: Floats, parents: Sequence[Parent], parent_values: Sequence[Floats], is_used: Bools) -> Fit:
    """Return the simplest model that no larger one clearly beats. A spline requires signs of a curve."""
    mean = float(target[is_used].mean())
    centered = target[is_used] - mean
    folds = np.array_split(centered, FOLD_COUNT)
    residuals = np.concatenate([fold + fold.sum() / (len(centered) - len(fold)) for fold in folds])
    error = constant_error = float(residuals @ residuals)
    model = ChannelModel(mean)
    curves: tuple[CurveKind, ...] = ("linear", "smooth", "spline") if parents else ()
    for curve in curves:
        if curve == "spline" and model.curve != "smooth" and np.isinf(_find_saturation(target)).all():
            break
        max_order = model.order if curve == "spline" else len(TIME_CONSTANTS)
        for candidate, held_out in _fit_orders(centered, parents, parent_values, is_used, curve, max_order):
            if (candidate_error := float(held_out @ held_out)) < MIN_ERROR_RATIO * error:
                model = replace(candidate, intercept=mean + candidate.intercept)
                residuals = held_out
                error = candidate_error
    all_residuals = np.full(len(target), np.nan)
    all_residuals[is_used] = residuals
    return Fit(replace(model, explained_fraction=1 - error / (constant_error or 1)), all_residuals)


def _fit_orders(
    target: Floats,
    parents: Sequence[Parent],
    parent_values: Sequence[Floats],
    is_used: Bools,
    curve: CurveKind,
    max_order: int,
) -> Iterator[tuple[ChannelModel, Floats]]:
    """Yield the model of each order that the row count supports, and its held-out residuals."""
    max_column_count = len(target) // MIN_ROWS_PER_COLUMN
    if curve == "spline":
        max_column_count = min(max_column_count, MAX_SPLINE_COLUMN_COUNT)
    features = [parent.build_features(values, curve, 1) for parent, values in zip(parents, parent_values, strict=True)]
    blocks: list[Floats] = [np.ones((1, len(is_used)))]
    owners = [-1]
    column_counts = []
    for order, time_constant in enumerate((0, *TIME_CONSTANTS[:max_order])):
        added = [len(static) + len(adjacent) * (order == 1) for static, adjacent in features]
        if max(len(owners) + sum(added), time_constant) > max_column_count:
            break
        for index, (static, adjacent) in enumerate(features):
            blocks += [adjacent] * (order == 1) + [apply_first_order_lag(static, time_constant) if order else static]
            owners += [index] * added[index]
        column_counts.append(len(owners))
    if not column_counts:
        return
    design = np.concatenate(blocks)
    design = design if is_used.all() else design.compress(is_used, axis=1)
    solutions, held_out = _cross_validate(design, target, column_counts, SPLINE_RIDGE * (curve == "spline"))
    for order, count in enumerate(column_counts):
        solution = solutions[:count, order]
        coefficients = tuple(solution[np.equal(owners[:count], index)] for index in range(len(parents)))
        yield ChannelModel(float(solution[0]), tuple(parents), coefficients, order, curve), held_out[order]


def _cross_validate(design: Floats, target: Floats, column_counts: list[int], ridge: float) -> tuple[Floats, Floats]:
    """Fit the nested models on the first `column_counts` columns of `design`, shape (column, row).

    Returns the coefficients, [column, model], and the held-out residuals, [model, row]. The leading block of a
    Cholesky factor is the factor of the leading block, so one decomposition for each fold serves all models.
    """
    is_included = np.arange(len(design))[:, None] < column_counts

    def solve_models(gram: Floats, products: Floats) -> Floats:
        factor = dpotrf(gram + ridge * np.eye(len(gram)), lower=True)[0]
        projections = dtrtrs(factor, products, lower=True)[0]
        return dtrtrs(factor, projections[:, None] * is_included, lower=True, trans=1)[0]

    folds = list(zip(np.array_split(design, FOLD_COUNT, axis=1), np.array_split(target, FOLD_COUNT), strict=True))
    grams = [compute_gram(columns) for columns, _ in folds]
    products = [columns @ values for columns, values in folds]
    total_gram = np.sum(grams, axis=0)
    total_products = np.sum(products, axis=0)
    held_out = [
        values - solve_models(total_gram - gram, total_products - product).T @ columns
        for (columns, values), gram, product in zip(folds, grams, products, strict=True)
    ]
    return solve_models(total_gram, total_products), np.concatenate(held_out, axis=1)


def _measure_startup_error(model: ChannelModel, parent_values: Sequence[Floats]) -> Floats:
    """Compare the predictions for blocks of the baseline in their true order and in reverse order."""
    sample_count = len(parent_values[0])
    length = min(STARTUP_LENGTH + max(parent.lag for parent in model.parents), sample_count // 3)
    rows = np.arange(min(sample_count // length, 30) * length).reshape(-1, length)[::-1].ravel()
    difference = np.zeros(len(rows))
    for index, values in enumerate(parent_values):
        difference += model.compute_contribution(index, values[rows])
        difference -= model.compute_contribution(index, values[: len(rows)])[rows]
    return np.sqrt(np.mean(difference.reshape(-1, length) ** 2, axis=0))
