"""`detect_events` on simulated plants whose faults are known."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import lagscope
from lagscope.diagnosis.control_limits import ControlLimits, compute_moving_averages, estimate_degrees_of_freedom
from lagscope.diagnosis.like_units import group_like_units
from lagscope.diagnosis.quantities import integrate_deviation
from lagscope.diagnosis.segmentation import merge_alarms
from lagscope.diagnosis.trends import fit_ramp

LENGTH = 3_000
BASELINE = (0, 2_000)
TIMES = np.arange(LENGTH)
IS_FAULTY = (TIMES >= 2_400) & (TIMES < 2_700)


def apply_lag(values, pole, dead_time=0):
    return lfilter(np.r_[np.zeros(dead_time), 1 - pole], [1, -pole], values)


def simulate_chain(disturbance=0.0, load_shift=0.0):
    """load → power → temperature, with a sample every minute. `disturbance` enters the process at power."""
    noise = np.random.default_rng(0).normal(size=(3, LENGTH))
    load = 6 * apply_lag(noise[0], 0.95) + load_shift
    power = apply_lag(load, 0.5, 3) + disturbance + 0.1 * noise[1]
    temperature = 2 * apply_lag(power, 0.5, 5) + 0.1 * noise[2]
    return lagscope.Recording(
        runs=(np.column_stack([load, power, temperature]) + 100,),
        names=("load", "power", "temperature"),
        units=("%", "kW", "°C"),
        interval=60.0,
        starts=(np.datetime64("2026-01-01T00:00", "us"),),
    )


def select_rows(recording, rows):
    return replace(recording, runs=(recording.runs[0][rows],))


@pytest.fixture(scope="module")
def network():
    return lagscope.infer(select_rows(simulate_chain(), slice(*BASELINE)))


def test_healthy_data_stay_in_the_band(network):
    result = lagscope.detect_events(simulate_chain(), BASELINE, network=network)
    assert not result.events
    assert (np.abs(result.actual - result.expected)[2_000:, 1:] < result.band[2_000:, 1:]).all()
    assert np.std((result.actual - result.expected)[2_000:, 1]) == pytest.approx(0.1, rel=0.15)


def test_load_outside_the_baseline_is_extrapolation_and_no_event(network):
    result = lagscope.detect_events(simulate_chain(load_shift=10 * IS_FAULTY), BASELINE, network=network)
    assert not result.events
    assert result.is_extrapolated[IS_FAULTY].all()


def test_process_change_has_its_times_size_energy_and_followers(network):
    (event,) = lagscope.detect_events(simulate_chain(-1.0 * IS_FAULTY), BASELINE, network=network).events
    assert (event.kind, event.causes[0]) == ("process change", "power")
    assert (event.start, event.end) == pytest.approx((2_400, 2_700), abs=5)
    power, temperature = event.departures
    assert (power.size, power.accumulated) == pytest.approx((-1, -5), rel=0.05)
    assert power.accumulated_unit == "kWh"
    assert temperature.is_explained
    assert temperature.size == pytest.approx(-2, rel=0.05)
    assert temperature.onset - power.onset == pytest.approx(5, abs=2)


def test_bias_that_the_child_does_not_follow_is_a_sensor_fault(network):
    data = simulate_chain()
    data.runs[0][IS_FAULTY, 1] += 1
    (event,) = lagscope.detect_events(data, BASELINE, network=network).events
    assert (event.kind, event.causes[0]) == ("sensor fault", "power")


def test_drift_has_an_onset_and_a_rate(network):
    data = simulate_chain(0.002 * np.maximum(TIMES - 2_300, 0))
    event = lagscope.detect_events(data, BASELINE, network=network).largest_events[0]
    assert (event.kind, event.rate_unit) == ("slow degradation", "kW per hour")
    assert event.onset == pytest.approx(2_300, abs=25)
    assert event.rate == pytest.approx(0.12, rel=0.1)


@pytest.mark.parametrize("value", [100.5, np.nan])
@pytest.mark.parametrize("channel", range(3))
def test_stuck_or_missing_channel_is_a_dead_sensor(network, channel, value):
    data = simulate_chain()
    data.runs[0][IS_FAULTY, channel] = value
    (event,) = lagscope.detect_events(data, BASELINE, network=network).events
    assert (event.kind, event.causes[0]) == ("dead sensor", data.names[channel])


def test_shutdown_in_which_the_input_stops_too_is_an_event(network):
    data = simulate_chain()
    data.runs[0][IS_FAULTY] = np.random.default_rng(5).normal(0, 0.001, (IS_FAULTY.sum(), 3))
    event = lagscope.detect_events(data, BASELINE, network=network).largest_events[0]
    assert (event.start, event.end) == pytest.approx((2_400, 2_700), abs=20)
    assert "shutdown" in event.description


def test_gaps_and_run_boundaries_are_no_events(network):
    data = simulate_chain()
    values = data.runs[0]
    values[2_100:2_200] = np.nan
    runs = replace(data, runs=(values[2_600:], values[2_000:2_500]), starts=())
    result = lagscope.detect_events(runs, select_rows(data, slice(*BASELINE)), network=network)
    assert not result.events
    assert result.run_lengths == (400, 500)


def test_outage_under_a_power_curve_gives_the_lost_energy():
    noise = np.random.default_rng(1).normal(size=(2, LENGTH))
    wind = 9 + 12 * apply_lag(noise[0], 0.9)
    power = 2_000 / (1 + np.exp(8 - wind)) + 20 * noise[1]
    values = np.column_stack([wind, np.where(IS_FAULTY, 0, power)])
    data = lagscope.Recording(runs=(values,), names=("wind", "power"), units=("m/s", "kW"), interval=600.0)
    event = lagscope.detect_events(data, BASELINE, exogenous="wind").largest_events[0]
    assert event.kind == "process change"
    assert event.get_departure("power").accumulated == pytest.approx(-power[IS_FAULTY].sum() / 6_000, rel=0.03)


@pytest.mark.parametrize("stop_length", [20, 150])
def test_stops_in_the_baseline_neither_bend_a_saturating_curve_nor_widen_the_band(stop_length):
    noise = np.random.default_rng(1).normal(size=(2, LENGTH))
    wind = 9 + 14 * apply_lag(noise[0], 0.9)
    curve = 2_000 * ((wind - 3) / 8).clip(0, 1) ** 3
    power = np.where(IS_FAULTY, 0, curve * (1 + 0.01 * noise[1]))
    power[500 : 500 + stop_length] = 0
    data = lagscope.Recording(runs=(np.column_stack([wind, power]),), names=("wind", "power"), interval=600.0)
    result = lagscope.detect_events(data, (0, 1_200), exogenous="wind")
    assert np.abs(result.expected[:, 1] - curve).mean() < 20
    assert np.median(result.band[:, 1]) < 2_000 / 3  # With the stops, it would exceed the rated power.
    total = sum(event.departures[0].size * (event.end - event.start) for event in result.events if event.start > 1_200)
    assert total == pytest.approx(-curve[IS_FAULTY].sum(), rel=0.05)
    assert any("as stops" in note for note in result.notes)


def test_outage_at_zero_far_below_the_baseline_is_no_dead_sensor(network):
    data = simulate_chain(-100.0 * IS_FAULTY)
    data.runs[0][IS_FAULTY, 1] = 0
    (event,) = lagscope.detect_events(data, BASELINE, network=network).events
    assert event.kind == "process change"
    assert "from 2026-01-02 16:00" in str(event)
    assert event.get_departure("power").accumulated == pytest.approx(-500, rel=0.05)


def test_exogenous_power_at_zero_is_a_stop():
    values = 100 + np.random.default_rng(10).normal(size=(LENGTH, 3))
    values[IS_FAULTY, 0] = 0
    data = lagscope.Recording(runs=(values,), names=("power", "a", "b"), units=("kW", "", ""))
    (event,) = lagscope.detect_events(data, BASELINE, exogenous="power").events
    assert str(event) == "Process change: power stood at 0 kW for 300 samples from row 2400."


def test_small_remainder_does_not_prolong_a_large_event(network):
    data = simulate_chain(10.0 * IS_FAULTY + 0.2 * (TIMES >= 2_700) * (TIMES < 2_900))
    event = lagscope.detect_events(data, BASELINE, network=network).largest_events[0]
    assert (event.start, event.end) == pytest.approx((2_400, 2_700), abs=10)


def test_changed_gain_is_one_event_with_its_fraction(network):
    data = simulate_chain(-0.25 * apply_lag(simulate_chain().runs[0][:, 0] - 100, 0.5, 3) * (TIMES >= 2_200))
    (event,) = lagscope.detect_events(data, BASELINE, network=network).events
    assert re.match(r"power responded 2[3-7]% less to load", event.description)


def test_scattered_gaps_neither_split_an_event_nor_lower_its_total(network):
    data = simulate_chain(-1.0 * IS_FAULTY)
    data.runs[0][np.random.default_rng(6).random((LENGTH, 3)) < 0.1] = np.nan
    (event,) = lagscope.detect_events(data, BASELINE, network=network).events
    assert event.get_departure("power").accumulated == pytest.approx(-5, rel=0.06)


@pytest.mark.parametrize(("channels", "value"), [(slice(None), 0.0), (1, 100.3)])
def test_shutdown_or_frozen_sensor_in_the_baseline_hides_no_fault(network, channels, value):
    data = simulate_chain(-1.0 * IS_FAULTY)
    data.runs[0][800:950, channels] = value
    event = lagscope.detect_events(data, BASELINE, network=network).events[-1]
    assert (event.start, event.end) == pytest.approx((2_400, 2_700), abs=10)


def test_huge_values_are_separate_short_events(network):
    data = simulate_chain()
    data.runs[0][[2_300, 2_500], 2] = -9_999, 1e30
    events = lagscope.detect_events(data, BASELINE, network=network).events
    assert [event.start for event in events] == [2_300, 2_500]
    assert all(event.end - event.start < 6 for event in events)


@pytest.mark.parametrize("dead_time", [0, 150])
def test_fault_is_traced_over_an_undirected_link_and_a_long_dead_time(dead_time):
    noise = np.random.default_rng(7).normal(size=(3, LENGTH))
    common = 6 * apply_lag(noise[0], 0.9)
    values = np.column_stack([common + 0.2 * noise[1], np.roll(common, dead_time) + 0.2 * noise[2] + 2 * IS_FAULTY])
    (event,) = lagscope.detect_events(values, BASELINE).events
    assert event.causes[0] == "x2"
    assert (event.start, event.end) == pytest.approx((2_400, 2_700), abs=10)


def test_oscillating_residual_has_a_band_near_its_amplitude():
    residuals = np.sin(TIMES / 2) + 0.1 * np.random.default_rng(8).normal(size=LENGTH)
    assert 1 < ControlLimits.fit(residuals, 0, 0.01).level[1] < 5


def test_stopped_like_units_are_named_although_they_are_the_majority():
    values = 600 + 20 * np.random.default_rng(9).normal(size=(400, 4))
    values[220:340, :3] = 0
    names = tuple(f"T{number} power" for number in range(1, 5))
    data = lagscope.Recording(runs=(values,), names=names, units=("kW",) * 4, interval=600.0)
    outliers = [each for each in lagscope.detect_events(data, (0, 200)).unit_differences if each.is_outlier]
    assert {each.name for each in outliers} == {"T1", "T2", "T3"}
    assert "zero for 20 h while like units ran, a shortfall of 12" in outliers[0].description


def test_control_loops_are_no_like_units():
    assert group_like_units(["FC101.PV", "FC102.PV", "T1 power", "T2 power"], [""] * 4) == [
        ("power", {"T1": 2, "T2": 3})
    ]


@pytest.mark.server
def test_result_on_dask_equals_the_local_one(network):
    import distributed

    data = simulate_chain(-1.0 * IS_FAULTY)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        remote = lagscope.detect_events(data, BASELINE, network=network, scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count > 0
    local = lagscope.detect_events(data, BASELINE, network=network)
    assert remote.events == local.events
    np.testing.assert_array_equal([remote.expected, remote.band], [local.expected, local.band])


def test_like_unit_that_differs_is_named():
    noise = np.random.default_rng(2).normal(size=(6, 400))
    values = 100 + 10 * noise[0] + noise[1:] - np.array([[0], [0], [8], [0], [0]])
    data = lagscope.Recording(runs=(values.T,), names=tuple(f"T{number} power" for number in range(1, 6)))
    (outlier,) = [each for each in lagscope.detect_events(data, (0, 200)).unit_differences if each.is_outlier]
    assert outlier.name == "T3"
    assert outlier.difference == pytest.approx(-8, abs=0.5)


def test_dates_include_the_last_day(network):
    result = lagscope.detect_events(simulate_chain(), ("2026-01-01", "2026-01-01"), network=network)
    assert result.baseline_period == (0, 1_440)


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ((0, 20), "too short"),
        ((0, 9_000), "Invalid baseline period"),
        (("2025-01-01", "2025-01-07"), "No sample lies"),
        (simulate_chain().select_channels([0, 1]), "lacks 1 channel of the data: temperature"),
        (replace(simulate_chain(), interval=1.0), "same interval"),
    ],
)
def test_invalid_baseline_raises_input_error(baseline, message):
    with pytest.raises(lagscope.InputError, match=message):
        lagscope.detect_events(simulate_chain(), baseline)


def test_degrees_of_freedom_match_the_formula_for_ar1():
    values = apply_lag(np.random.default_rng(3).normal(size=20_000), 0.9)
    assert estimate_degrees_of_freedom(values) == pytest.approx(20_000 * (1 - 0.81) / (1 + 0.81), rel=0.4)


def test_moving_averages_match_convolution():
    values = np.random.default_rng(4).normal(size=50)
    expected = np.convolve(values, np.full(4, 0.25), "valid")
    np.testing.assert_allclose(compute_moving_averages(values, 4)[3:], expected)


def test_ramp_is_recovered_and_a_step_is_not_a_ramp():
    times = np.arange(200.0)
    assert fit_ramp(3 + 0.5 * np.maximum(times - 80, 0)) == pytest.approx((80, 0.5))
    assert fit_ramp(1.0 * (times > 80)) is None


def test_events_do_not_span_runs():
    assert merge_alarms(np.ones(10, bool), np.arange(10) % 5 == 0) == [(0, 5), (5, 10)]


@pytest.mark.parametrize(("unit", "expected"), [("MW", (6, "MWh")), ("t/h", (6, "t")), ("m/s", (None, ""))])
def test_only_rates_are_integrated(unit, expected):
    assert integrate_deviation(36, unit, 600) == expected
