"""Links that the recommended method must find, and what it must say of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import lagscope
from lagscope.evaluation.metrics import score_network
from tests.support import systems


def draw_noise(channel_count, sample_count=2_000, seed=0):
    return np.random.default_rng(seed).normal(size=(channel_count, sample_count))


def infer_edge_set(data, **options):
    network = lagscope.infer(np.column_stack(data) if isinstance(data, tuple) else data, **options)
    return {(source, target, int(network.lags[source, target])) for source, target in np.argwhere(network.adjacency)}


@pytest.mark.parametrize(
    ("effect", "shape"),
    [(np.tanh, "raises"), (np.negative, "lowers"), (np.square, "U-shaped"), (np.cos, "hump-shaped")],
)
def test_an_effect_gets_its_delay_and_shape(effect, shape):
    x, y = draw_noise(2)
    (edge,) = lagscope.infer(np.column_stack([x, y + effect(np.roll(x, 4))])).edges
    assert (edge.source, edge.lag, edge.lag_interval, edge.shape, edge.steadiness) == ("x1", 4, (4, 4), shape, 1)


def test_the_weight_is_the_partial_r2():
    a, b, y = draw_noise(3, 20_000)
    network = lagscope.infer(np.column_stack([a, b, y + 0.5 * np.roll(a, 1) + 2 * np.roll(b, 2)]))
    assert network.weights[:2, 2] == pytest.approx([0.25 / 1.25, 4 / 5], abs=0.015)


def test_the_curve_is_in_the_channels_own_units():
    x, y = draw_noise(2, 10_000)
    effects = lagscope.infer(np.column_stack([50 + 10 * x, 3 * (y + np.roll(x, 2))])).effects
    assert np.polyfit(effects.source_values[0, 1], effects.target_change[0, 1], 1)[0] == pytest.approx(0.3, abs=0.01)


def test_a_product_links_both_of_its_factors():
    a, b, y = draw_noise(3)
    network = lagscope.infer(np.column_stack([a, b, y + np.roll(a, 2) * np.roll(b, 5)]))
    assert {(e.source, e.lag, e.shape) for e in network.edges} == {("x1", 2, "joint effect"), ("x2", 5, "joint effect")}


def test_the_delay_is_where_a_slow_response_starts():
    x, y = draw_noise(2, 5_000)
    x = lfilter([1], [1, -0.7], x)
    assert infer_edge_set((x, lfilter([1], [1, -0.9], np.roll(x, 6) + y))) == {(0, 1, 6)}


def test_a_delay_beyond_the_default_window_is_found():
    x, y = draw_noise(2)
    assert infer_edge_set((x, y + np.roll(x, 47))) == {(0, 1, 47)}
    assert not infer_edge_set((x, y + np.roll(x, 47)), max_lag=10)


def test_a_link_that_acts_for_a_while_is_not_steady():
    x, y = draw_noise(2, 5_000)
    y[:2_000] += np.roll(x, 3)[:2_000]
    assert lagscope.infer(np.column_stack([x, y])).edge(0, 1).steadiness == pytest.approx(0.4)


def test_two_channels_may_drive_each_other_equally():
    x = draw_noise(2).T
    for t in range(1, len(x)):
        x[t] += 0.6 * x[t - 1, ::-1]
    assert infer_edge_set(x) == {(0, 1, 1), (1, 0, 1)}


@pytest.mark.statistical
def test_more_channels_than_samples():
    x = draw_noise(150, 80)
    x[1] += 2 * np.roll(x[0], 1)
    assert infer_edge_set(x.T, max_lag=2, alpha=1e-3) == {(0, 1, 1)}


def test_a_flow_gets_the_terms_of_its_equations():
    data = lagscope.simulate("rossler")
    np.testing.assert_array_equal(lagscope.infer(data).adjacency, data.truth.adjacency)


@pytest.mark.parametrize("system", ["control_loops", "swinging_masses", "chaotic_maps", "filtered_rig"])
@pytest.mark.statistical
def test_systems_of_other_kinds(system):
    runs, truth = getattr(systems, f"simulate_{system}")(np.random.default_rng(11))
    scores = score_network(lagscope.infer(runs), lagscope.Truth(truth, np.zeros(truth.shape, int)))
    assert scores.false_positives + scores.false_negatives <= 1


@settings(max_examples=15)
@given(
    seed=st.integers(0, 1_000),
    lag=st.integers(1, 10),
    scale=st.sampled_from([-1e6, 1e-6, 1.0]),
    missing=st.sampled_from([0, 0.1]),
    runs=st.sampled_from([1, 4, 40]),
    switch=st.booleans(),
)
@pytest.mark.statistical
def test_units_gaps_runs_and_switches_do_not_hide_a_link(seed, lag, scale, missing, runs, switch):
    rng = np.random.default_rng(seed)
    x, y = draw_noise(2, seed=seed)
    x = np.sign(x) if switch else x
    data = np.column_stack([x, scale * (y + np.roll(x, lag))])
    data[rng.random(data.shape) < missing] = np.nan
    parts = [part + np.array([0, scale]) * rng.normal(0, 20) for part in np.split(data, runs)]
    assert infer_edge_set(parts, max_lag=10, alpha=1e-4) == {(0, 1, lag)}


def test_a_link_with_a_large_gain_is_kept_beside_a_strong_common_cause():
    def smooth_series(values, pole):
        output = lfilter([1], [1, -pole], values)
        return output / output.std()

    load, first, second, *sensor_noise = draw_noise(6, 6_000)
    load = smooth_series(load, 0.98)
    middle = smooth_series(np.roll(load, 2) + 0.1 * smooth_series(first, 0.7), 0.6)
    last = smooth_series(2 * np.roll(load, 7) - np.roll(middle, 2) + 0.2 * smooth_series(second, 0.7), 0.6)
    values = np.array([load, middle, last]) + 0.02 * np.array(sensor_noise)
    assert np.argwhere(lagscope.infer(values.T[100:]).adjacency).tolist() == [[0, 1], [0, 2], [1, 2]]
