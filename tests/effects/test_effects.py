"""Gains, step responses, what-if and attribution against systems whose equations are known."""

import json
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import lagscope
from lagscope.__main__ import main
from lagscope.effects.filters import Dynamics
from lagscope.effects.partial_regression import PartialRegression
from lagscope.effects.quantities import format_bounds, format_number
from lagscope.influence.results import HiddenDrivers
from lagscope.plotting.effects import plot_attribution, plot_effect_curve, plot_step_response
from lagscope.writers.serializers import serialize_report, serialize_table

SAMPLE_COUNT = 4_000


def apply_lag(values, time_constant, dead_time=0):
    pole = np.exp(-1 / time_constant)
    return lfilter([0] * dead_time + [1 - pole], [1, -pole], values)


def draw_noise(seed, count):
    return np.random.default_rng(seed).normal(size=(count, SAMPLE_COUNT))


def build_case(columns, arrows, undirected=(), time_scale=1, **fields):
    """Return a recording of `columns` and a network with `arrows`, given as (source, target, lag) indices."""
    data = lagscope.Recording(runs=(np.column_stack(list(columns.values())),), names=tuple(columns), **fields)
    truth = lagscope.Truth.from_edges(len(columns), arrows)
    lines = lagscope.Truth.from_edges(len(columns), [(*pair, 0) for pair in undirected]).adjacency
    weights = 1.0 * (truth.adjacency | lines | lines.T)
    network = lagscope.Network(
        adjacency=truth.adjacency, undirected=lines | lines.T, lags=truth.lags, weights=weights, scores=weights,
        p_values=1 - weights, names=data.names, units=data.units, interval=data.interval, method="auto",
        settings={"targets": None}, allowed=~np.eye(len(columns), dtype=bool), set_aside={},
        chosen={"time_scale": time_scale},
    )  # fmt: skip
    return data, network


@pytest.fixture(scope="module")
def plant():
    noise = draw_noise(0, 3)
    fuel = 50 + 10 * apply_lag(noise[0], 10)
    steam = 2 * apply_lag(fuel - 50, 6, 3) + 3 * apply_lag(noise[1], 3)
    power = 100 + 1.5 * apply_lag(steam, 4, 2) - apply_lag(fuel - 50, 2, 1) + 0.5 * apply_lag(noise[2], 3)
    columns = {"fuel": fuel, "steam": steam, "power": power}
    return build_case(columns, [(0, 1, 3), (1, 2, 2), (0, 2, 1)], units=("t/h", "bar", "MW"), interval=60.0)


@pytest.fixture(scope="module")
def model(plant):
    return lagscope.fit_effect_model(*plant)


def test_direct_gains_and_time_constants_match_the_equations(model):
    gains = {(gain.source, gain.target): gain for gain in model.estimate_gains()}
    assert {pair: gain.gain for pair, gain in gains.items()} == pytest.approx(
        {("fuel", "steam"): 2, ("steam", "power"): 1.5, ("fuel", "power"): -1}, rel=0.04
    )
    gain = gains["fuel", "steam"]
    assert gain.time_constant == pytest.approx(6, rel=0.1)
    assert gain.gain_interval[0] < 2 < gain.gain_interval[1]
    assert gain.unit == "bar per t/h"
    assert "bar for each t/h of fuel" in gain.sentence
    assert "after a dead time of 3 min" in gain.sentence


def test_total_effect_and_step_response_sum_both_paths(model):
    effect = pickle.loads(pickle.dumps(model.estimate_effect("fuel", "power")))
    step = np.ones(len(effect.step_response.lags))
    expected = 3 * apply_lag(apply_lag(step, 6, 3), 4, 2) - apply_lag(step, 2, 1)
    assert effect.gain == pytest.approx(2, rel=0.03)
    assert effect.step_response.values == pytest.approx(expected, abs=0.08)
    assert effect.paths == (("fuel", "power"), ("fuel", "steam", "power"))
    assert effect.held_out_r2 > 0.98
    assert not effect.is_association
    assert plot_step_response(effect).layout.xaxis.title.text == "Time after +1 t/h in fuel (min)"
    assert plot_effect_curve(effect).layout.yaxis.title.text == "power (MW)"


def test_feedback_is_cut_at_the_source_and_closed_elsewhere():
    noise = draw_noise(1, 3)
    load = 6 * apply_lag(noise[0], 20)
    valve, temperature = np.zeros((2, SAMPLE_COUNT))
    for time in range(3, SAMPLE_COUNT):
        temperature[time] = 0.9 * temperature[time - 1] + 0.1 * (2 * load[time - 1] - valve[time - 3])
        temperature[time] += 0.02 * noise[1, time]
        valve[time] = 0.8 * temperature[time - 1] + 0.2 * noise[2, time]
    columns = {"load": load, "valve": valve, "temperature": temperature}
    model = lagscope.fit_effect_model(*build_case(columns, [(0, 2, 1), (1, 2, 3), (2, 1, 1)]))
    assert np.corrcoef(valve, temperature)[0, 1] > 0.5
    assert model.estimate_effect("valve", "temperature").gain == pytest.approx(-1, rel=0.06)
    assert model.estimate_effect("load", "temperature").gain == pytest.approx(2 / 1.8, rel=0.04)


def test_curve_follows_a_saturation_through_a_mediator():
    noise = draw_noise(2, 3)
    source = 2 * apply_lag(noise[0], 2)
    mediator = 2 * source + 0.05 * noise[1]
    columns = {"x": source, "m": mediator, "y": np.tanh(mediator) + 0.05 * noise[2]}
    data, network = build_case(columns, [(0, 1, 0), (1, 2, 0)])
    effect = lagscope.estimate_effect(data, "x", "y", network=network)
    bounds = np.quantile(source, [0.025, 0.975])
    assert effect.curve.values == pytest.approx(np.tanh(2 * effect.curve.grid), abs=0.08)
    assert effect.gain == pytest.approx(np.ptp(np.tanh(2 * bounds)) / np.ptp(bounds), rel=0.02)
    assert effect.step_response.values[-1] == pytest.approx(effect.gain, rel=0.02)
    assert "curved" in effect.sentence


def test_long_dead_time_with_gaps_and_runs():
    noise = draw_noise(3, 3)
    source = 8 * apply_lag(noise[0], 30)
    target = -3 * apply_lag(source, 20, 200) + apply_lag(noise[1], 5)
    target[noise[2] > 1.5] = np.nan
    source[900:960] = np.nan
    data, network = build_case({"x": source, "y": target}, [(0, 1, 200)], time_scale=4)
    effect = lagscope.estimate_effect(replace(data, runs=tuple(np.split(data.runs[0], 2))), 0, 1, network=network)
    assert effect.gain == pytest.approx(-3, rel=0.05)
    assert effect.dead_time == 200
    assert effect.time_constant == pytest.approx(20, rel=0.2)


def compute_power(wind_speed):
    return 3_000 * np.clip((wind_speed - 3) / 9, 0, 1) ** 2


def test_power_curve_leaves_out_outages_and_curtailment():
    noise = draw_noise(7, 2)
    wind_speed = np.abs(9 + 18 * apply_lag(noise[0], 10))
    power = compute_power(wind_speed + 0.2 * noise[1])
    power[500:900] = power[2_500:2_700] = 0
    power[3_200:3_500] = power[3_200:3_500].clip(max=1_000)
    model = lagscope.fit_effect_model(*build_case({"wind": wind_speed, "power": power}, [(0, 1, 0)]))
    effect = model.estimate_effect("wind", "power")
    is_flat = (effect.curve.grid < 3) | (effect.curve.grid > 14)
    assert effect.curve.values[is_flat] == pytest.approx(compute_power(effect.curve.grid[is_flat]), abs=60)
    assert effect.curve.values == pytest.approx(compute_power(effect.curve.grid), abs=200)
    assert 0.12 < effect.excluded_fraction < 900 / SAMPLE_COUNT
    assert effect.held_out_r2 > 0.98
    assert 7 < effect.steepest.source_range[0] < effect.steepest.source_range[1] < 13
    assert "normal operation" in effect.sentence
    assert [trace.name for trace in plot_effect_curve(effect).data[:2]] == ["Data", "Left out of the fit"]
    assert model.build_what_if("power").predict_change({"wind": 16}).value == pytest.approx(3_000, abs=60)
    attribution = model.attribute_change("power", (1_000, 2_000), (500, 900))
    assert attribution.unexplained == pytest.approx(-compute_power(wind_speed[500:900]).mean(), rel=0.05)


def test_scatter_that_grows_with_the_level_is_not_left_out():
    source, noise = draw_noise(8, 2)
    columns = {"x": source, "y": np.exp(source) * (1 + 0.2 * noise)}
    effect = lagscope.fit_effect_model(*build_case(columns, [(0, 1, 0)])).estimate_effect("x", "y")
    bounds = np.quantile(source, [0.025, 0.975])
    assert effect.excluded_fraction < 0.002
    assert effect.gain == pytest.approx(np.ptp(np.exp(bounds)) / np.ptp(bounds), rel=0.06)


@pytest.mark.parametrize(
    "respond",
    [
        lambda values: apply_lag(apply_lag(values, 10, 3), 4),
        lambda values: 2 * apply_lag(values, 12, 3) - apply_lag(values, 2, 3),
        lambda values: (apply_lag(values, 25, 3) + apply_lag(values, 1, 3)) / 2,
    ],
    ids=["second order", "inverse response", "two time constants"],
)
def test_step_response_follows_higher_order_dynamics(respond):
    noise = draw_noise(9, 2)
    source = 4 * apply_lag(noise[0], 8)
    columns = {"x": source, "y": respond(source) + 0.3 * apply_lag(noise[1], 4)}
    response = lagscope.fit_effect_model(*build_case(columns, [(0, 1, 3)])).estimate_effect("x", "y").step_response
    assert response.values == pytest.approx(respond(np.ones(len(response.lags))), abs=0.05)


@pytest.mark.parametrize("feedback", [(0.0, 0.0), (0.8, 0.0), (1.2, -0.6)])
def test_filter_stages_equal_scipy(feedback):
    runs = [np.append(0, noise[:length]) for noise, length in zip(draw_noise(10, 3), (40, 1, 33), strict=True)]
    stages = Dynamics(2, feedback, 2).apply_filter(np.concatenate(runs), np.cumsum([0, *map(len, runs)]))
    denominator = [1, -feedback[0], -feedback[1]]
    first = [lfilter([0, 0, sum(denominator)], denominator, run) for run in runs]
    second = [lfilter([0, sum(denominator)], denominator, run) for run in first]
    np.testing.assert_allclose(stages, [np.concatenate(first), np.concatenate(second)], atol=1e-12)


def test_partial_regression_equals_least_squares():
    columns = draw_noise(11, 9)[:, :1_111].cumsum(0)
    response = columns[:7].sum(0) + columns[8] - columns[7]
    weights = PartialRegression(columns[:5], response).select_prefix(columns[5:8], 1)[1]
    assert weights == pytest.approx(np.linalg.lstsq(columns[:7].T, response)[0][5:], rel=1e-5)


def test_undirected_neighbour_is_not_held_fixed_and_is_named_if_it_may_confound():
    load, *noise = draw_noise(12, 4)
    firing = load + 0.5 * noise[0]
    pressure = load + 0.5 * noise[1]
    columns = {"load": load, "firing": firing, "pressure": pressure, "power": firing + pressure + 0.1 * noise[2]}
    model = lagscope.fit_effect_model(*build_case(columns, [(0, 1, 0), (0, 2, 0), (2, 3, 0)], undirected=[(1, 3)]))
    arrow = model.estimate_gains("firing")[0]
    assert (arrow.gain, arrow.is_association) == (pytest.approx(1, rel=0.03), False)
    assert model.estimate_gains("power")[0].question == "Does firing drive power, or the reverse?"
    assert model.estimate_effect("pressure", "power").is_association


def test_integrator_has_no_gain():
    flow, noise = draw_noise(4, 2)
    data, network = build_case({"flow": flow, "level": np.cumsum(flow + 0.1 * noise)}, [(0, 1, 0)])
    effect = lagscope.estimate_effect(data, "flow", "level", network=network)
    assert np.isnan(effect.gain)
    assert "does not settle" in effect.sentence


def test_undirected_link_and_hidden_driver_give_associations():
    first, noise = draw_noise(5, 2)
    columns = {"a": first, "b": 3 * first + noise}
    data, network = build_case(columns, [], undirected=[(0, 1)])
    effect = lagscope.estimate_effect(data, "a", "b", network=network)
    assert effect.gain == pytest.approx(3, rel=0.03)
    assert effect.question == "Does a drive b, or the reverse?"
    hidden_drivers = HiddenDrivers(variance_fractions=np.full((2, 1), 0.5))
    network = replace(build_case(columns, [(0, 1, 0)])[1], hidden_drivers=hidden_drivers)
    assert "unrecorded" in lagscope.estimate_effect(data, "a", "b", network=network).question


def test_no_path_gives_zero_with_the_reason(model):
    effect = model.estimate_effect("power", "fuel")
    assert (effect.gain, effect.gain_interval, effect.curve) == (0, (0, 0), None)
    assert "It has one from fuel to power" in effect.reason


@pytest.mark.parametrize(("source", "message"), [("coal", "Unknown channel 'coal'"), ("power", "must be different")])
def test_invalid_channel_is_an_input_error(plant, source, message):
    with pytest.raises(lagscope.InputError, match=message):
        lagscope.estimate_effect(plant[0], source, "power")


def test_what_if_adds_the_drivers_and_refuses_to_extrapolate(model):
    what_if = model.build_what_if("power")
    steam, fuel = what_if.drivers
    prediction = what_if.predict_change({"steam": steam.typical + 2, "fuel": fuel.typical + 1})
    assert prediction.change == pytest.approx(2, rel=0.03)
    assert what_if.typical == pytest.approx(100 + 1.5 * steam.typical - (fuel.typical - 50), abs=0.1)
    outside = what_if.predict_change({"fuel": fuel.maximum + 1})
    assert (outside.change, outside.out_of_range) == (None, ("fuel",))
    assert model.build_what_if("fuel").drivers == ()
    assert model.predict_total_change("fuel", "power", fuel.typical + 1).change == pytest.approx(2, rel=0.03)


def test_attribution_separates_a_driver_from_an_unexplained_shift():
    noise = draw_noise(6, 2)
    is_after = np.arange(SAMPLE_COUNT) >= 2_000
    source = noise[0] + 3 * is_after
    columns = {"x": source, "y": 2 * source + is_after + 0.2 * noise[1]}
    model = lagscope.fit_effect_model(*build_case(columns, [(0, 1, 0)]))
    attribution = model.attribute_change("y", (0, 2_000), (2_000, 4_000))
    assert (attribution.contributions[0].change, attribution.unexplained) == pytest.approx((6, 1), abs=0.25)
    assert plot_attribution(attribution).data[0].x[-1] == attribution.change
    with pytest.raises(lagscope.InputError, match="after must be"):
        model.attribute_change("y", (0, 10), (50, 50))


def test_table_and_report_lead_with_gains(plant):
    data, network = plant
    study = lagscope.Study(replace(network, settings={"targets": None, "seed": 0}), data, target="steam")
    table = pl.read_csv(serialize_table(study))
    assert table.columns[:3] == ["source", "target", "gain"]
    assert sorted(table["gain"]) == pytest.approx([-1, 1.5, 2], rel=0.04)
    assert "bar for each t/h of fuel" in serialize_report(study).decode()


def test_commands_print_the_gain(plant, tmp_path, capsys):
    path = str(tmp_path / "plant.csv")
    pl.DataFrame(plant[0].runs[0], plant[0].names).write_csv(path)
    assert main(["effect", path, "--source", "fuel", "--target", "steam", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["gain"] == pytest.approx(2, rel=0.04)
    assert main(["infer", path, "--drivers", "steam"]) == 0
    assert "for each unit of fuel" in capsys.readouterr().out


@pytest.mark.parametrize(("value", "expected"), [(-1.234, "−1.23"), (9.996, "10.0"), (12_345, "12,300"), (0, "0")])
def test_format_number_rounds_to_significant_digits(value, expected):
    assert format_number(value) == expected


def test_bounds_of_a_narrow_interval_differ():
    assert format_bounds(189.69, (189.66, 189.72)) == "189.66 to 189.72"
