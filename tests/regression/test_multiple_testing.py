import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from lagscope.regression.multiple_testing import control_false_discoveries


@given(st.integers(0, 999), st.floats(0.5, 5))
def test_discoveries_are_those_of_scipy_within_the_level(seed, scale):
    neg_log_p = np.random.default_rng(seed).exponential(scale, (5, 5))
    allowed = ~np.eye(5, dtype=bool)
    p_values = np.exp(-neg_log_p[allowed])
    expected = (false_discovery_control(p_values) <= 0.05) & (p_values <= 0.01)
    np.testing.assert_array_equal(control_false_discoveries(neg_log_p, allowed, 0.01)[allowed], expected)
    assert not control_false_discoveries(neg_log_p, np.zeros_like(allowed), 0.01).any()
