"""The regression engine's arithmetic, against SciPy, statsmodels and brute force."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lagscope.regression.block_selection import select_blocks
from lagscope.regression.candidates import AdditiveCandidates
from lagscope.regression.design import LaggedDesign, LagWindow, build_linear_columns
from lagscope.regression.kernels import compute_lagged_products
from lagscope.regression.least_squares import compute_chi2_neg_log_p
from lagscope.regression.narx import NarxModel, Term
from lagscope.regression.robust_tests import run_hc3_wald_tests
from lagscope.regression.stepwise import fit_autoregression, select_terms_stepwise


@pytest.fixture
def model():
    x = np.random.default_rng(0).normal(size=(300, 2))
    x[2:, 1] = x[2:, 1] * (1 + np.abs(x[:-2, 0])) + 0.4 * x[:-2, 0]
    terms = [Term(tuple(build_linear_columns(1, [1]))), Term(tuple(build_linear_columns(0, [2, 3])))]
    return NarxModel.fit(LaggedDesign.from_runs([x], 3), 1, terms)


@pytest.mark.parametrize("df", range(1, 9))
def test_neg_log_p_is_the_chi_square_tail(df):
    statistics = np.array([0.1, 3, 40, 1_200])
    expected = -stats.chi2.logsf(statistics, df)
    assert compute_chi2_neg_log_p(statistics, np.full(4, df)) == pytest.approx(expected, rel=1e-5, abs=1e-9)


def test_coefficients_and_f_test_equal_statsmodels(model):
    fit = sm.OLS(model.values[0], model.values[1:].T).fit()
    assert model.coefficients == pytest.approx(fit.params)
    expected = -np.log(fit.f_test(np.eye(4)[2:]).pvalue)
    assert model.compute_neg_log_p([model.get_terms(0)]) == pytest.approx(expected, rel=1e-3)


def test_restricted_residuals_equal_a_refit(model):
    expected = sm.OLS(model.values[0], model.values[1:3].T).fit().resid
    assert model.compute_restricted_residuals(model.get_terms(0)) == pytest.approx(expected, abs=1e-7)


def test_hc3_wald_test_equals_statsmodels(model):
    fit = sm.OLS(model.values[0], model.values[1:].T).fit(cov_type="HC3")
    neg_log_p, _ = run_hc3_wald_tests(model.values, model.gram, [np.array([2, 3])], model.row_count, 1e-12)
    assert neg_log_p == pytest.approx(-np.log(fit.wald_test(np.eye(4)[2:], scalar=True).pvalue), rel=1e-5)


@pytest.mark.parametrize("max_lag", [1, 5, 12])
def test_lagged_products(max_lag):
    *features, vector = np.random.default_rng(0).normal(size=(4, 20_000))
    expected = [[row[16 - lag : -lag] @ vector[16:] for lag in range(1, max_lag + 1)] for row in features]
    np.testing.assert_allclose(compute_lagged_products(np.array(features), np.arange(3), vector, 16, max_lag), expected)


@settings(max_examples=10)
@given(seed=st.integers(0, 1_000), missing_fraction=st.sampled_from([0, 0.02, 0.1]))
def test_candidate_products_equal_those_of_the_explicit_columns(seed, missing_fraction):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(400, 2)).cumsum(0)
    x[rng.random(x.shape) < missing_fraction] = np.nan
    design = LaggedDesign.from_runs([x[:150], x[150:]], 4, {1: [LagWindow(0, 20)]})
    model = NarxModel.fit(design, 1, [Term(tuple(build_linear_columns(channel, [1, 2, 3]))) for channel in (0, 1)])
    candidates = AdditiveCandidates(model, np.array([1, 0]), 1)
    values = model.noise.load_columns(map(candidates._get_column, range(candidates.groups.max() + 1)))
    np.testing.assert_allclose(candidates._get_cross_products(model), model.values @ values.T, atol=1e-9)
    for group, gram in zip(candidates.groups.reshape(-1, 5), candidates.grams, strict=True):
        members = values[group[group >= 0]]
        np.testing.assert_allclose(gram[: len(members), : len(members)], members @ members.T, atol=1e-9)


def test_time_reversal_reverses_each_run():
    runs = [np.random.default_rng(seed).normal(size=(length, 1)) for seed, length in enumerate((9, 14))]
    design = LaggedDesign.from_runs(runs, 2)
    columns = build_linear_columns(0, [0, 1, 2])
    rows = design.get_complete_rows(0)
    expected = LaggedDesign.from_runs([run[::-1] for run in runs], 2).get_columns(columns, rows)
    assert design.get_columns(columns, rows, time_reversed=True) == pytest.approx(expected, abs=1e-6)


def test_a_long_window_reaches_its_lags():
    x, y = np.random.default_rng(0).normal(size=(2, 1_500))
    design = LaggedDesign.from_runs([np.column_stack([x, y + np.roll(x, 83)])], 10, {1: [LagWindow(0, 80)]})
    model, _ = select_terms_stepwise(fit_autoregression(design, 1), np.array([0]))
    assert max(model.get_lags(0)) == 83


@settings(max_examples=20)
@given(seed=st.integers(0, 1_000))
def test_block_selection_equals_exhaustive_search_on_independent_blocks(seed):
    rng = np.random.default_rng(seed)
    regressors = rng.normal(size=(8, 500))
    target = np.repeat(rng.integers(0, 2, 4), 2) @ regressors + rng.normal(size=500)
    values = np.vstack([target, regressors])

    def compute_score(is_selected):
        columns = regressors[np.repeat(is_selected, 2)].T
        residuals = target - columns @ np.linalg.lstsq(columns, target)[0]
        return np.log(residuals @ residuals) + 0.05 * sum(is_selected)

    expected = min(product([False, True], repeat=4), key=compute_score)
    starts = np.arange(1, 9, 2)
    score, is_selected = select_blocks(values @ values.T, starts, starts + 2, np.full(4, 0.05))
    assert tuple(is_selected) == expected
    assert score == pytest.approx(compute_score(expected))
