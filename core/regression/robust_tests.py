"""Heteroskedasticity-consistent Wald tests in the time domain and in the frequency domain.

Outliers and shutdowns concentrate the evidence in a few rows, and a sandwich variance discounts it. Cycles, trends
and smooth signals concentrate it in a few frequencies, and the same variance after a cosine transform discounts that.
"""

import numpy as np
from scipy.fft import dct, next_fast_len

from lagscope.arrays import Floats, Ints
from lagscope.regression.kernels import scatter_columns
from lagscope.regression.least_squares import (
    RIDGE,
    compute_chi2_neg_log_p,
    compute_f_test_neg_log_p,
    compute_gram,
    solve_normal_equations,
)
from lagscope.regression.narx import NarxModel

DROPPED_FREQUENCY_COUNT = 3
"""The cosines with up to one cycle in the recording, where any two slow signals are correlated."""
NULL_RESIDUAL_WEIGHT = 0.1
"""The weight of the restricted model's residuals in the variance. It bounds the evidence of a few coincidences."""
MIN_DETRENDED_RUN_LENGTH = 100
MIN_EFFECT_RATIO_WITH_NUISANCE = 0.4


def run_robust_wald_tests(model: NarxModel, adjusted: NarxModel) -> tuple[Floats, Floats]:
    """Return −log p of each of the model's sources in the time domain and in the frequency domain.

    The second is 0 for a source whose effect mostly vanishes beside the nuisance covariates that `adjusted` adds.
    """
    times = model.row_indices
    run_ids = times - model.design.index_in_run[times]
    values, gram = adjusted.values, adjusted.gram
    has_offsets = model.design.has_run_offsets[model.target]
    if has_offsets or run_ids[0] != run_ids[-1]:
        values = _detrend_runs(values, run_ids, has_offsets)
        gram = compute_gram(values)
    groups = [model.get_terms(source) for source in model.sources]
    tested = [model.get_column_indices(terms) - 1 for terms in groups]
    series = scatter_columns(values, times - times[0], next_fast_len(times[-1] - times[0] + 1, real=True))
    dropped, spectra = np.hsplit(dct(series, norm="ortho", overwrite_x=True), [DROPPED_FREQUENCY_COUNT])
    time_domain, coefficients = run_hc3_wald_tests(values, gram, tested, len(times), NULL_RESIDUAL_WEIGHT)
    # The transform is orthonormal, so it preserves the Gram matrix.
    frequency_domain, _ = run_hc3_wald_tests(spectra, gram - dropped @ dropped.T, tested, len(times), 0)
    effect_ratios = np.array([model.compute_effect_ratio(terms, coefficients) for terms in groups])
    return time_domain, frequency_domain * (effect_ratios > MIN_EFFECT_RATIO_WITH_NUISANCE)


def _detrend_runs(values: Floats, run_ids: Ints, has_offsets: bool) -> Floats:
    """With several runs, remove a cubic trend from each long run and, if `has_offsets`, the mean from every run."""
    _, starts, lengths = np.unique(run_ids, return_index=True, return_counts=True)
    values = values.copy()
    if has_offsets:
        values -= np.repeat(np.add.reduceat(values, starts, 1) / lengths, lengths, 1)
    for start, length in zip(starts, lengths, strict=True):
        if MIN_DETRENDED_RUN_LENGTH <= length < len(run_ids):
            trends = np.linalg.qr(np.vander(np.linspace(-1, 1, length), 4))[0]
            run = values[:, start : start + length]
            run -= run @ trends @ trends.T
    return values


def run_hc3_wald_tests(
    values: Floats, gram: Floats, tested: list[Ints], row_count: int, null_residual_weight: float
) -> tuple[Floats, Floats]:
    """Return −log p of each group of coefficient indices in `tested`, and the coefficients.

    `values` is (column, point) with the target first, and `gram` its Gram matrix. It may have more points than the
    `row_count` it came from. The variance is HC3 (MacKinnon and White 1985, Journal of Econometrics 29).
    """
    inverse = solve_normal_equations(gram[1:, 1:], np.eye(len(gram) - 1))
    coefficients = solve_normal_equations(gram[1:, 1:], gram[1:, 0])
    pseudoinverse = inverse @ values[1:]
    residuals = values[0] - coefficients @ values[1:]
    leverages = np.einsum("kn,kn->n", pseudoinverse, values[1:])
    squared_errors = (residuals / np.maximum(1 - leverages, 1e-6)) ** 2
    variance_floor = RIDGE * (1 + coefficients @ coefficients)
    statistics = np.empty(len(tested))
    for group, indices in enumerate(tested):
        estimates = coefficients[indices]
        unscaled_covariance = inverse[indices][:, indices]
        rows = pseudoinverse[indices]
        weights = squared_errors
        if null_residual_weight:
            null_residuals = residuals + solve_normal_equations(unscaled_covariance, estimates) @ rows
            weights = (1 - null_residual_weight) * squared_errors + null_residual_weight * null_residuals**2
        covariance = (rows * weights) @ rows.T * max(len(residuals) / row_count, 1)
        covariance += variance_floor * unscaled_covariance
        statistics[group] = estimates @ solve_normal_equations(covariance, estimates)
    df = np.array([len(indices) for indices in tested])
    if null_residual_weight:  # The variance already grows with the effect, as in the F test's small-sample form.
        return compute_chi2_neg_log_p(statistics, df), coefficients
    df_resid = max(row_count - len(coefficients), 1)
    return compute_f_test_neg_log_p(statistics, df_resid, df, df_resid), coefficients
