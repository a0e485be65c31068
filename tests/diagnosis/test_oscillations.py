"""Oscillations, against waveforms of known period and origin."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter, square

import lagscope
from lagscope.diagnosis.oscillations import get_loop_name

TIMES = np.arange(4_000)


def draw_red_noise(seed, channel_count):
    return lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=(channel_count, len(TIMES))))


def test_the_source_is_the_distorted_loop_and_not_the_largest():
    noise = draw_red_noise(0, 4)
    source = square(2 * np.pi * TIMES / 80) + 0.15 * noise[0]
    downstream = 5 * lfilter([0.05], [1, -0.95], np.roll(source, 6)) + 0.03 * noise[1]
    output = -0.05 * (source - source.mean()).cumsum() + 0.05 * noise[2]
    frame = pd.DataFrame({"TC2.PV": downstream, "FC1.PV": source, "FC1.OP": output, "Ambient": noise[3]})
    (oscillation,) = lagscope.find_oscillations(frame)
    assert oscillation.period == pytest.approx(80, rel=0.01)
    assert set(oscillation.channels) == {"TC2.PV", "FC1.PV", "FC1.OP"}
    assert oscillation.sources == ("FC1", "TC2")
    assert oscillation.spectra.sum(1) == pytest.approx(1)


def test_two_periods_are_separated_despite_a_trend_and_gaps():
    values = 0.1 * draw_red_noise(1, 2).T + 1e-5 * (TIMES[:, None] - 1_000) ** 2
    values += [2, 0.6] * np.sin(2 * np.pi * TIMES[:, None] / [53, 17])
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    results = sorted((result.channels, round(result.period)) for result in lagscope.find_oscillations(values))
    assert results == [(("x1",), 53), (("x2",), 17)]


@pytest.mark.parametrize("seed", range(3))
def test_red_noise_and_random_walks_do_not_oscillate(seed):
    noise = draw_red_noise(seed, 10)
    assert lagscope.find_oscillations(np.vstack([noise[:5], noise[5:].cumsum(1)]).T) == []


def test_a_period_near_the_nyquist_limit_is_found_and_a_held_value_has_none():
    noise = draw_red_noise(2, 1)
    held = np.repeat(np.random.default_rng(3).normal(size=len(TIMES) // 5), 5)
    values = np.column_stack([noise[0] + 3 * np.sin(2 * np.pi * TIMES / 2.5), held])
    (oscillation,) = lagscope.find_oscillations(values)
    assert (oscillation.channels, round(oscillation.period, 1)) == (("x1",), 2.5)


def test_a_short_run_is_refused():
    with pytest.raises(lagscope.InputError, match="64 samples"):
        lagscope.find_oscillations(draw_red_noise(0, 2).T[:40])


@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ("FC101.PV", "FC101"),
        ("FC101_sp", "FC101"),
        ("TC7OP", "TC7"),
        ("PV3", "loop 3"),
        ("Stop", "Stop"),
        ("GSP", "GSP"),
    ],
)
def test_loop_names(channel, expected):
    assert get_loop_name(channel) == expected
