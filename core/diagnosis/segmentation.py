"""From scores to the intervals of events. A score of 1 is a channel's control limit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lagscope.arrays import Bools, Floats, Ints, find_true_intervals

RELEASE_SCORE = 0.5
"""An alarm that exceeds its limit extends in both directions while the score stays above this (hysteresis)."""
SETTLED_FRACTION = 0.2
"""An alarm's ends are where its score crosses this fraction of its level, so a small remainder does not prolong it."""
MINOR_FRACTION = 0.5
"""An alarm under this fraction of an event's main level does not move the event's ends."""
MAJOR_SCORE = 3.0
"""Higher scores always count, however large the rest of the event is."""
CONFIRMING_SCORE = 2.0
CONFIRMING_LENGTH = 128
"""An event must reach that score or last this long, since real noise has heavier tails than a baseline shows."""
MAX_BRIDGED_LENGTH = 5
MAX_BRIDGED_FRACTION = 0.5
"""Two intervals are one event if the gap between them is under this fraction of the shorter one."""


class Alarm(NamedTuple):
    """An interval in which one channel deviates. `level` is the upper quartile of its scores."""

    start: int
    end: int
    channel: int
    level: float
    peak: float


def find_exceedances(scores: Floats) -> Ints:
    """Return the (start, exclusive end) of the intervals above `RELEASE_SCORE` in which the score exceeds 1."""
    intervals = find_true_intervals(scores > RELEASE_SCORE)
    return intervals[np.maximum.reduceat(scores, intervals[:, 0]) > 1] if len(intervals) else intervals


def find_alarms(channel: int, scores: Floats, is_certain: Bools, offset: int) -> Iterator[Alarm]:
    """Yield a channel's alarms in the run that starts at `offset`. Those in `is_certain` are major."""
    for start, end in find_true_intervals(is_certain).tolist():
        yield Alarm(offset + start, offset + end, channel, MAJOR_SCORE, MAJOR_SCORE)
    for start, end in find_exceedances(scores).tolist():
        ordered = np.sort(scores[start:end])
        level = float(ordered[3 * len(ordered) // 4])
        threshold = min(SETTLED_FRACTION * level, MAJOR_SCORE)
        first, stop = _locate_change_points(scores[start:end], threshold)
        yield Alarm(offset + start + first, offset + start + stop, channel, level, float(ordered[-1]))


def delimit_events(alarms: list[Alarm], is_run_start: Bools, baseline_length: int) -> list[tuple[int, int]]:
    """Return the (start, exclusive end) of each confirmed event, in order of time."""
    is_alarm = np.zeros(len(is_run_start), bool)
    for alarm in alarms:
        is_alarm[alarm.start : alarm.end] = True
    spans = merge_alarms(is_alarm, is_run_start)
    groups: list[list[Alarm]] = [[] for _ in spans]
    ends = np.array([end for _, end in spans])
    for alarm in alarms:
        groups[ends.searchsorted(alarm.end)].append(alarm)
    min_length = min(CONFIRMING_LENGTH, baseline_length // 3)
    return [
        (start, end)
        for group in groups
        for start, end in [_delimit_event(group)]
        if end - start >= min_length or max(alarm.peak for alarm in group) > CONFIRMING_SCORE
    ]


def merge_alarms(is_alarm: Bools, is_run_start: Bools) -> list[tuple[int, int]]:
    """Return the (start, exclusive end) of each group of nearby alarms. None spans two runs."""
    run_starts = np.flatnonzero(is_run_start).tolist()
    events = []
    for offset, run in zip(run_starts, np.split(is_alarm, run_starts[1:]), strict=True):
        merged: list[tuple[int, int]] = []
        for start, end in (find_true_intervals(run) + offset).tolist():
            while merged and _is_same_event(merged[-1], (start, end)):
                start = merged.pop()[0]
            merged.append((start, end))
        events += merged
    return events


def _locate_change_points(scores: Floats, threshold: float) -> tuple[int, int]:
    """Return the interval that maximizes the sum of log(score / threshold), as in a CUSUM.

    A flank that is longer than that interval is a deviation in its own right, and stays.
    """
    sums = np.append(0, np.log((scores / threshold).clip(0.5, 2)).cumsum())
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = int(np.argmin(sums[: end + 1]))
    return (start if start <= end - start else 0), (end if len(scores) - end <= end - start else len(scores))


def _delimit_event(alarms: list[Alarm]) -> tuple[int, int]:
    """Return the extent of the major alarms, and of the minor ones where they outlast those."""
    main = max(alarms, key=lambda alarm: (alarm.end - alarm.start) * np.log1p(alarm.level**2))
    min_level = min(MINOR_FRACTION * main.level, MAJOR_SCORE)
    major = [alarm for alarm in alarms if alarm.level >= min_level]
    start, end = min(alarm.start for alarm in major), max(alarm.end for alarm in major)
    first, last = min(alarm.start for alarm in alarms), max(alarm.end for alarm in alarms)
    return (start if start - first <= end - start else first), (end if last - end <= end - start else last)


def _is_same_event(first: tuple[int, int], second: tuple[int, int]) -> bool:
    shorter_length = min(first[1] - first[0], second[1] - second[0])
    return second[0] - first[1] <= max(MAX_BRIDGED_LENGTH, MAX_BRIDGED_FRACTION * shorter_length)
