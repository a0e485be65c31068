import numpy as np

from lagscope import compare
from tests.support.families import simulate_pitch
from tests.support.reuse import assert_reused_results_equal_fresh_ones, count_tasks


def simulate_series():
    rng = np.random.default_rng(0)
    return np.transpose([simulate_pitch(rng, index % 3, 200) for index in range(6)])


def test_reused_results_equal_fresh_ones():
    values = simulate_series()
    values[::3, 5] = np.nan  # Too short for a dimension above 2.
    changes = [{"gamma": 3}, {}, {"gamma": 0.1}, {"ignore_sign": True}, {"window": 50}, {"window": 40}]
    changes += [{"dimension": 3, "components": 2, "gamma": gamma} for gamma in (1, None, 5)]
    assert_reused_results_equal_fresh_ones(compare, values, changes)


def test_a_new_gamma_only_measures_distances():
    assert count_tasks(compare, simulate_series())["Fitting mixtures"]
    assert set(count_tasks(compare, simulate_series(), gamma=7)) == {"Measuring distances"}
