"""Evidence on a link's direction, which is a separate claim from its existence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagscope.arrays import Floats
from lagscope.preprocessing import sample_and_hold
from lagscope.regression.basis import LINEAR
from lagscope.regression.design import Column, LaggedDesign, build_linear_columns
from lagscope.regression.least_squares import compute_gram, solve_normal_equations
from lagscope.regression.narx import NarxModel
from lagscope.regression.nuisance import build_lead_lag_means

MIN_EFFECT_RATIO_WITH_LEADS = 0.7
MIN_GAIN_RATIO_WITH_LEADS = 0.1
REVERSAL_TOLERANCE = 0.4
"""An effect that changes by less than this fraction under time reversal is reversible."""
BATCH_COUNT = 32
MIN_PHASE_LEAD_T = 3.5
GRANGER_LAG_COUNT = 4
MAX_CUE_ROW_COUNT = 10_000


class DirectionCues(NamedTuple):
    """Antisymmetric evidence on a link within one sample. Positive values favour source → target."""

    granger_t: float
    """The batch-means t of the forward Granger gain less the reverse one, given the other parents of both."""
    forward_gain: float
    reverse_gain: float
    phase_t: float
    """The batch-means t of the lag-1 asymmetry of the cross-covariance of first differences."""
    linear_error: float
    """The median absolute residual of the target as a straight line of the source, in standard deviations."""
    residual_autocorrelation: float
    """At lag 1. It is 0 if the target is the source plus white sensor noise."""


def has_time_direction(model: NarxModel, source: int) -> bool:
    """Test a lagged effect against the alternative that both channels are noisy readings of one signal."""
    tests = _has_phase_lead, _needs_own_lags, _is_time_irreversible, _leads_at_updates
    return any(test(model, source) for test in tests)


def compute_direction_cues(
    design: LaggedDesign, source: int, target: int, covariates: Sequence[Column]
) -> DirectionCues:
    """Compare the two directions of a link. `covariates` are the columns of both channels' other parents."""
    lags = range(min(GRANGER_LAG_COUNT, design.max_lag) + 1)
    recent = [*build_linear_columns(source, [0, 1]), *build_linear_columns(target, [1])]
    rows = design.get_complete_rows(target, recent)
    rows = rows[:: len(rows) // MAX_CUE_ROW_COUNT + 1]
    x = design.get_columns(build_linear_columns(source, lags), rows)
    y = design.get_columns(build_linear_columns(target, lags), rows)
    given = design.get_columns([(), *covariates], rows)
    pair = _compute_residuals(np.vstack([x, y]), given)
    forward = _compute_granger_gains(pair[: len(x)], pair[len(x) :])
    reverse = _compute_granger_gains(pair[len(x) :], pair[: len(x)])
    x_steps = -np.diff(x[:3], axis=0)
    y_steps = -np.diff(y[:3], axis=0)
    areas = x_steps[-1] * y_steps[0] - y_steps[-1] * x_steps[0]
    residuals = y[:2] - x[0] @ y[0] / (x[0] @ x[0]) * x[:2]
    return DirectionCues(
        granger_t=compute_batch_means_t(forward - reverse),
        forward_gain=float(forward.mean()),
        reverse_gain=float(reverse.mean()),
        phase_t=compute_batch_means_t(areas) * np.sign(x_steps[0] @ y_steps[0]),
        linear_error=float(np.median(np.abs(residuals[0]))),
        residual_autocorrelation=float(residuals[0] @ residuals[1] / (residuals[0] @ residuals[0] + 1e-300)),
    )


def compute_batch_means_t(values: Floats) -> float:
    """Return the t statistic of the mean of autocorrelated `values`, from the sums of consecutive batches."""
    sums = np.add.reduceat(values, np.arange(0, len(values), len(values) // BATCH_COUNT + 1))
    return float(sums.sum() / (sums.std() * len(sums) ** 0.5 + 1e-300))


def _compute_residuals(values: Floats, regressors: Floats) -> Floats:
    return values - solve_normal_equations(compute_gram(regressors), regressors @ values.T).T @ regressors


def _compute_granger_gains(source: Floats, target: Floats) -> Floats:
    """Return each row's reduction of the squared error, over the mean squared error. Both are (lag, row)."""
    restricted = _compute_residuals(target[0], target[1:]) ** 2
    full = _compute_residuals(target[0], np.vstack([target[1:], source[1:]])) ** 2
    return (restricted - full) / (full.mean() + 1e-300)


def _needs_own_lags(model: NarxModel, source: int) -> bool:
    """Test whether the lagged terms keep their effect beside the source's values at other times."""
    terms = model.get_terms(source)
    other_times = [model.noise.load_columns(build_linear_columns(source, [0])), build_lead_lag_means(model, source)]
    extended = model.add_covariates(np.vstack(other_times))
    extra_ss = extended.compute_extra_sum_of_squares(terms)
    is_dominated = extra_ss < model.rss - extended.rss
    is_shrunk = model.compute_effect_ratio(terms, extended.coefficients) < MIN_EFFECT_RATIO_WITH_LEADS
    is_retained = extra_ss > MIN_GAIN_RATIO_WITH_LEADS * model.compute_extra_sum_of_squares(terms)
    return is_retained and not (is_dominated and is_shrunk)


def _has_phase_lead(model: NarxModel, source: int) -> bool:
    """Test whether the lag-1 cross-covariance of `source` and the target is asymmetric (a non-zero Lévy area)."""
    columns = build_linear_columns(source, [0, 1]) + build_linear_columns(model.target, [0, 1])
    x, previous_x, y, previous_y = model.design.get_columns(columns, model.row_indices)
    return abs(compute_batch_means_t(previous_x * y - previous_y * x)) > MIN_PHASE_LEAD_T


def _is_time_irreversible(model: NarxModel, source: int) -> bool:
    columns = [*build_linear_columns(model.target, [0]), (), *model.columns]
    values = model.design.get_columns(columns, model.row_indices, time_reversed=True)
    coefficients = model.refit(model.noise.whiten(values)).coefficients
    return abs(model.compute_effect_ratio(model.get_terms(source), coefficients) - 1) > REVERSAL_TOLERANCE


def _leads_at_updates(model: NarxModel, source: int) -> bool:
    """Sample and hold delays a channel, which can cancel its lead. The rows where it is updated still show the lead."""
    design = model.design
    channels = [source, model.target]
    pair = np.where(design.is_observed[channels], design.features[channels, LINEAR], np.nan)
    max_shift = max(design.max_lag, min(design.padding, 16))
    return any(
        sample_and_hold.estimate_hold_length(a) > 1 and sample_and_hold.has_cross_correlation_lead(a, b, max_shift)
        for a, b in (pair, pair[::-1])
    )
