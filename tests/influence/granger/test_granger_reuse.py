from functools import partial

import numpy as np
import pytest

from lagscope import infer
from lagscope.memoization import clear_memos
from tests.support.reuse import assert_reused_results_equal_fresh_ones, count_tasks

METHODS = ["gc", "cgc", "lasso-cgc", "ncgc", "glasso-ncgc"]
COMMON_CHANGES = [{}, {"alpha": 0.4}, {"forbid": [(0, 1)]}, {"exogenous": [1, 2]}, {"targets": 3}, {"max_lag": 1}, {}]
PENALTY_CHANGES = [{"penalty": 0.3}, {"penalty": 0.001, "forbid": [(1, 2)]}, {"penalty": 0.001}]
CENTRE_CHANGES = [{"centres": 4}, {"seed": 1}]


def simulate_chain():
    values = np.random.default_rng(0).normal(size=(300, 4))
    for target in (1, 2, 3):
        values[1:, target] += 0.8 * values[:-1, target - 1] + 0.2 * values[:-1, target - 1] ** 2
    return values


@pytest.mark.parametrize("method", METHODS)
def test_reused_results_equal_fresh_ones(method):
    changes = PENALTY_CHANGES * ("lasso" in method) + CENTRE_CHANGES * ("ncgc" in method) + COMMON_CHANGES
    assert_reused_results_equal_fresh_ones(partial(infer, method=method, max_lag=2), simulate_chain(), changes)


@pytest.mark.parametrize("max_sum_bytes", [0, 2**25])
def test_targets_with_their_own_rows_are_reused_correctly(max_sum_bytes, monkeypatch):
    monkeypatch.setattr("lagscope.influence.granger.problem.MAX_MEMOIZED_SUM_BYTES", max_sum_bytes)
    values = simulate_chain()
    for channel in range(4):
        values[60 * channel : 60 * channel + 55, channel] = np.nan
    run_method = partial(infer, method="lasso-cgc", max_lag=2)
    assert_reused_results_equal_fresh_ones(run_method, values, [{"targets": 3}, *PENALTY_CHANGES, {}])


def test_an_array_modified_in_place_is_analysed_again():
    values = simulate_chain()
    assert infer(values, "cgc", max_lag=2).adjacency[0, 1]
    values[:, 0] = np.random.default_rng(1).normal(size=len(values))
    assert not infer(values, "cgc", max_lag=2).adjacency[0, 1]


@pytest.mark.parametrize("method", METHODS)
def test_only_a_target_whose_candidates_change_is_fitted_again(method):
    count_method_tasks = partial(count_tasks, infer, simulate_chain(), method, max_lag=2)
    fresh_counts = count_method_tasks()
    assert fresh_counts["Summing products"]
    assert set(count_method_tasks(alpha=0.02)) <= {"Checking edges"}
    assert not count_method_tasks(exogenous=[0])["Summing products"]
    counts = count_method_tasks(forbid=[(3, 1)])
    del counts["Checking edges"]
    assert len(counts) == 1
    assert counts.total() == fresh_counts["Summing products"] // 10  # One task for each basis, which has ten sums.


@pytest.mark.parametrize("method", ["lasso-cgc", "glasso-ncgc"])
def test_a_new_penalty_is_not_cross_validated_again(method):
    count_method_tasks = partial(count_tasks, infer, simulate_chain(), method, max_lag=2)
    count_method_tasks()
    counts = count_method_tasks(penalty=0.02)
    del counts["Checking edges"]
    assert counts == {"Applying the penalty": 4}
    clear_memos()
    assert count_method_tasks(penalty=0.02)["Choosing sources"] >= 4
