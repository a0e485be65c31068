"""A changed setting reuses earlier work, and gives the result of a fresh run."""

from collections import Counter

import numpy as np
import pytest

import lagscope
from lagscope import parallel
from lagscope.memoization import MAX_MEMO_COUNT, clear_memos, get_memo

FIT_STAGE = "Finding each channel's causes"
CHANGES = [{"alpha": 0.1}, {"exogenous": [0, 1]}, {"forbid": [(3, 4)]}, {"alpha": 0.001, "exogenous": [2]}, {}]


@pytest.fixture(scope="module")
def values():
    """Most links of the simulated gas turbine act within one sample, so the order search has work to reuse."""
    return lagscope.simulate("gas-turbine", samples=1200).runs[0]


def count_tasks(values, **settings):
    counts = Counter()

    def count_task(stage, completed_count, _):
        counts[stage] += completed_count > 0

    with parallel.progress_callback.set(count_task):
        lagscope.infer(values, **settings)
    return counts


def assert_networks_equal(actual, expected):
    for name in ("adjacency", "undirected", "lags"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
    for name in ("weights", "scores", "p_values"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-7)


def test_results_do_not_depend_on_earlier_calls(values):
    networks = [lagscope.infer(values, **settings) for settings in CHANGES]
    for settings, network in zip(CHANGES[1:], networks[1:], strict=True):
        clear_memos()
        assert_networks_equal(network, lagscope.infer(values, **settings))


def test_only_the_affected_targets_are_fitted_again(values):
    assert count_tasks(values)[FIT_STAGE] == values.shape[1]
    assert count_tasks(values.copy(), alpha=0.05)[FIT_STAGE] == 0
    assert count_tasks(values, forbid=[(3, 4)])[FIT_STAGE] == 1
    assert count_tasks(values, exogenous=[0, 1])[FIT_STAGE] == 2


def test_modified_inputs_and_results_do_not_affect_later_calls(values):
    expected = lagscope.infer(values)
    clear_memos()
    modified = values.copy()
    network = lagscope.infer(modified)
    modified[:] = modified[::-1].copy()
    for name in ("weights", "scores", "p_values", "adjacency", "lags"):
        getattr(network, name)[:] = 0
    assert count_tasks(modified)[FIT_STAGE] == values.shape[1]
    assert_networks_equal(lagscope.infer(values), expected)


def test_the_least_recently_used_memo_is_released():
    first, second = get_memo([np.zeros(1)]), get_memo([np.ones(1)])
    for index in range(MAX_MEMO_COUNT):
        get_memo([np.full(2, index)])
        assert get_memo([np.zeros(1)]) is first
    assert get_memo([np.ones(1)]) is not second
