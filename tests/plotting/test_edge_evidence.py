from dataclasses import replace

import numpy as np
import pandas as pd

import lagscope
from lagscope.plotting.edge_evidence import plot_rolling_strength


def test_rolling_strength_omits_a_gap_of_weeks_from_its_time_axis():
    index = pd.date_range("2025-03-01", periods=600, freq="min")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), index, ["a", "b"])
    strength = lagscope.strength(table, "a", "b", window=100, max_lag=2)
    assert not plot_rolling_strength(strength).layout.xaxis.rangebreaks

    split_index = len(strength.times) // 2
    times = strength.times.copy()
    times[split_index:] += np.timedelta64(30, "D")
    (axis_break,) = plot_rolling_strength(replace(strength, times=times)).layout.xaxis.rangebreaks
    start, end = map(np.datetime64, axis_break.bounds)
    assert times[split_index - 1] < start < end < times[split_index]
    assert end - start > np.timedelta64(29, "D")
