"""Assembly of the per-target fits into a `MethodResult`, with each edge's lag and partial dependence curve."""

from functools import partial

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.influence.granger.design import MIN_COMPLETE_FRACTION
from lagscope.influence.granger.models import TargetFit
from lagscope.influence.granger.problem import GrangerProblem
from lagscope.influence.granger.selection import COARSE_PENALTIES, FINE_PENALTY_FACTORS
from lagscope.influence.results import Effects, MethodResult, PenaltySearch

CURVE_POINT_COUNT = 21
CURVE_ROW_COUNT = 100
FINITE_DIFFERENCE_STEP = 0.01


def build_test_matrix(fits: list[TargetFit], channel_count: int, field: str, fill_value: float = 0.0) -> Floats:
    """Return one `field` of the F tests as [source, target], with `fill_value` for untested pairs."""
    matrix = np.full((channel_count, channel_count), fill_value)
    for fit in fits:
        matrix[fit.channels, fit.target] = getattr(fit.tests, field)
    np.fill_diagonal(matrix, fill_value)
    return matrix


def build_result(problem: GrangerProblem, fits: list[TargetFit], p_values: Floats, alpha: float) -> MethodResult:
    """Scores are √F or, after a lasso, √(1 + F) times the entry penalty, which also ranks untested pairs."""
    channel_count = problem.design.channel_count
    adjacency = p_values < alpha
    lags, effects = _compute_effects(problem, fits, adjacency)
    statistic = build_test_matrix(fits, channel_count, "statistic")
    has_selection = any(fit.selection for fit in fits)
    penalties, entry_penalties = _collect_penalties(problem, fits) if has_selection else (None, None)
    return MethodResult(
        adjacency=adjacency,
        weights=build_test_matrix(fits, channel_count, "granger_index") * adjacency,
        lags=lags,
        scores=np.sqrt(statistic) if entry_penalties is None else np.sqrt(1 + statistic) * entry_penalties,
        p_values=p_values,
        notes=problem.memo.get_or_compute("notes", partial(_describe_imputation, problem)),
        effects=effects,
        penalties=penalties,
        entry_penalties=entry_penalties,
    )


def _compute_effects(problem: GrangerProblem, fits: list[TargetFit], adjacency: Bools) -> tuple[Ints, Effects]:
    design = problem.design
    lags = np.zeros(adjacency.shape, int)
    source_values, target_change = np.full((2, *adjacency.shape, CURVE_POINT_COUNT), np.nan)
    for fit in fits:
        for source, coefficients in zip(fit.channels, fit.tests.coefficients, strict=True):
            if adjacency[pair := (source, fit.target)]:
                lags[pair], grid, curve = problem.memo.get_or_compute(
                    ("dependence", source, coefficients.tobytes()),
                    partial(_compute_partial_dependence, problem, source, coefficients),
                )
                source_values[pair] = design.means[source] + design.stds[source] * grid
                target_change[pair] = design.stds[fit.target] * curve
    return lags, Effects(source_values=source_values, target_change=target_change)


def _compute_partial_dependence(
    problem: GrangerProblem, source: int, coefficients: Floats
) -> tuple[int, Floats, Floats]:
    """Return (the lag with the largest mean squared derivative, a grid of its values, the curve), standardized."""
    max_lag = problem.design.max_lag
    subsample_lags = partial(problem.design.subsample_lags, source, CURVE_ROW_COUNT)
    lagged_values = problem.memo.get_or_compute(("lag sample", source), subsample_lags)
    steps = FINITE_DIFFERENCE_STEP * np.eye(max_lag + 1, max_lag)[:, None]  # The last step is 0.
    predictions = _expand_inputs(problem, source, lagged_values + steps) @ coefficients
    lag_index = int(((predictions[:-1] - predictions[-1]) ** 2).sum(1).argmax())
    grid, mean_columns = problem.memo.get_or_compute(
        ("curve", problem.basis.width, source, lag_index),
        partial(_compute_curve_columns, problem, source, lagged_values, lag_index),
    )
    return lag_index + 1, grid, mean_columns @ coefficients - predictions[-1].mean()


def _compute_curve_columns(
    problem: GrangerProblem, source: int, lagged_values: Floats, lag_index: int
) -> tuple[Floats, Floats]:
    """Return a grid of one lag's values, and the mean basis columns with that lag set to each, [point, column]."""
    design = problem.design
    low, high = np.quantile(design.subsample_lags(source, 20 * CURVE_ROW_COUNT)[:, lag_index], [0.01, 0.99])
    grid = np.linspace(low, high, CURVE_POINT_COUNT)
    inputs = np.where(np.arange(design.max_lag) == lag_index, grid[:, None, None], lagged_values)
    return grid, _expand_inputs(problem, source, inputs).mean(1)


def _expand_inputs(problem: GrangerProblem, source: int, inputs: Floats) -> Floats:
    """Map [variant, row, lag - 1] to [variant, row, column]."""
    return problem.basis.expand_lags(source, inputs.reshape(-1, inputs.shape[2])).reshape(*inputs.shape[:2], -1)


def _collect_penalties(problem: GrangerProblem, fits: list[TargetFit]) -> tuple[PenaltySearch, Floats]:
    channel_count = problem.design.channel_count
    penalty_grids, cv_errors = np.full((2, channel_count, len(COARSE_PENALTIES) + len(FINE_PENALTY_FACTORS)), np.nan)
    selected_penalties = np.full(channel_count, np.nan)
    entry_penalties = np.zeros((channel_count, channel_count))
    for fit in fits:
        if selection := fit.selection:
            penalty_grids[fit.target] = selection.penalty_grid
            cv_errors[fit.target] = selection.cv_errors
            selected_penalties[fit.target] = selection.penalty
            entry_penalties[problem.candidates[:, fit.target], fit.target] = selection.entry_penalties
    np.fill_diagonal(entry_penalties, 0)
    return PenaltySearch(tried=penalty_grids, errors=cv_errors, chosen=selected_penalties), entry_penalties


def _describe_imputation(problem: GrangerProblem) -> tuple[str, ...]:
    is_complete = problem.design.is_complete
    if is_complete.all(1).sum() >= MIN_COMPLETE_FRACTION * is_complete.sum(0).max():
        return ()
    return ("Few samples have no gap in any channel's past, so sources keep their last value across their gaps.",)
