"""The baseline and the data as arrays that can be compared. Nothing is excluded from the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.diagnosis.gaps import find_isolated_freeze, find_isolated_stops
from lagscope.formatting import format_count, format_list
from lagscope.preprocessing.angles import find_angle_periods, wrap_angle
from lagscope.preprocessing.channels import (
    difference_cumulative_channels,
    find_duplicate_channels,
    find_unusable_channels,
)
from lagscope.preprocessing.dropouts import find_dropouts
from lagscope.preprocessing.outliers import detect_outliers
from lagscope.preprocessing.selection import build_time_axes
from lagscope.recording import Recording

MIN_VALUE_COUNT = 20
"""A channel with fewer values in the baseline is not monitored."""


@dataclass(frozen=True, eq=False)
class Signals:
    """`baseline` and `values` are (channel, sample), with the runs concatenated."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    interval: float | None
    times: np.ndarray
    """For each sample of the data, its timestamp, or else its seconds or row index."""
    baseline: Floats
    values: Floats
    is_baseline_run_start: Bools
    is_run_start: Bools
    is_varying: Bools
    """Whether each channel can be modelled."""
    is_constant: Bools
    """Whether each channel has one value throughout the baseline."""
    periods: dict[int, float]
    """The period of each angle."""
    originals: dict[int, int]
    """For each copy of a channel, the channel that it copies."""
    notes: tuple[str, ...]

    @classmethod
    def from_recordings(cls, data: Recording, healthy: Recording) -> Self:
        """Prepare two recordings with the same channels: difference totals, centre angles, clean the baseline."""
        baseline, baseline_starts = _concatenate_channels(healthy)
        values, starts = _concatenate_channels(data)
        periods = find_angle_periods(values, starts) | find_angle_periods(baseline, baseline_starts)
        is_dropout = find_dropouts(baseline, baseline_starts, periods)
        baseline[is_dropout] = np.nan
        unusable = find_unusable_channels(baseline, baseline_starts, keep_channels=False)
        totals = difference_cumulative_channels(baseline, baseline_starts, unusable)
        for channel in totals:
            steps = np.diff(values[channel], prepend=np.nan)
            steps[starts] = np.nan
            values[channel] = np.where(steps < -np.nanmax(baseline[channel]), np.nan, steps)  # A reset is no event.
        for channel, period in periods.items():
            centre = (
                np.angle(np.nansum(np.exp(2j * np.pi * baseline[channel] / period))) * period / (2 * np.pi) % period
            )
            for series in baseline, values:
                series[channel] = centre + wrap_angle(series[channel] - centre, period)
        for series in baseline:
            series[detect_outliers(series)] = np.nan
            series[find_isolated_freeze(series)] = np.nan
        is_stopped = find_isolated_stops(baseline) & (not healthy.keep_shutdowns)
        baseline[:, is_stopped] = np.nan

        is_constant = np.fmin.reduce(baseline, axis=1) == np.fmax.reduce(baseline, axis=1)
        is_varying = ~is_constant & (np.isfinite(baseline).sum(1) >= MIN_VALUE_COUNT)
        is_varying[list(unusable)] = False
        skipped = np.flatnonzero(~is_varying).tolist()
        notes = [
            f"{data.names[channel]} is not monitored: in the baseline {unusable.get(channel, 'it has too few values')}."
            for channel in skipped
            if not is_constant[channel]
        ]
        if totals:
            names = format_list(data.names[channel] for channel in totals)
            notes.append(f"{names}: only rising, so the rise in each sample is monitored.")
        if dropout_count := int(is_dropout.any(0).sum()):
            notes.append(f"Left out {format_count(dropout_count, 'sample')} of the baseline as a logger's dropouts.")
        if stopped_count := int(is_stopped.sum()):
            notes.append(f"Left out {format_count(stopped_count, 'sample')} of the baseline as a shutdown.")
        return cls(
            data.names,
            data.units,
            data.interval or healthy.interval,
            np.concatenate(build_time_axes(data)),
            baseline,
            values,
            np.isin(np.arange(baseline.shape[1]), [0, *baseline_starts]),
            np.isin(np.arange(values.shape[1]), [0, *starts]),
            is_varying,
            is_constant,
            periods,
            find_duplicate_channels(baseline, set(skipped)),
            tuple(notes),
        )


def _concatenate_channels(recording: Recording) -> tuple[Floats, Ints]:
    """Return a (channel, sample) copy of the runs, and the index at which each run after the first starts."""
    series = np.empty((len(recording.names), recording.sample_count))
    np.concatenate([run.T for run in recording.runs], axis=1, out=series)
    series[np.isinf(series)] = np.nan
    return series, np.cumsum([len(run) for run in recording.runs[:-1]], dtype=int)
