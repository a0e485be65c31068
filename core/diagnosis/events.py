"""The events of monitored data: their intervals, kinds, departures and descriptions."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.diagnosis.control_limits import WINDOWS
from lagscope.diagnosis.gaps import fill_short_gaps
from lagscope.diagnosis.monitoring import Monitoring
from lagscope.diagnosis.quantities import (
    convert_rate,
    format_length,
    format_quantity,
    format_time,
    integrate_deviation,
    is_rate_unit,
    measure_fluctuation,
)
from lagscope.diagnosis.results import Departure, Event, EventKind
from lagscope.diagnosis.root_causes import find_unmoved_children, rank_causes, trace_followers
from lagscope.diagnosis.segmentation import delimit_events, find_alarms
from lagscope.diagnosis.signals import Signals
from lagscope.diagnosis.trends import fit_ramp
from lagscope.formatting import format_list

MIN_SHUTDOWN_FRACTION = 0.75
"""Of an event. With less, the deviation that led to the stop is described."""
MAX_GAIN_ERROR_RATIO = 0.75
MIN_GAIN_SLOPE = -0.8
"""A channel that loses more of its response has stopped, which its mean deviation and total describe."""


def list_events(monitoring: Monitoring, adjacency: Bools) -> list[Event]:
    """Return the events in order of time. `adjacency` holds the network's arrows, [source, target]."""
    signals = monitoring.signals
    is_stopped = monitoring.is_outside_range & monitoring.is_shutdown & signals.is_varying[:, None]
    is_certain = is_stopped | monitoring.is_dead
    run_starts = np.flatnonzero(signals.is_run_start)
    alarms = [
        alarm
        for channel, scores in enumerate(monitoring.scores)
        for start, end in pairwise([*run_starts.tolist(), len(scores)])
        for alarm in find_alarms(channel, scores[start:end], is_certain[channel, start:end], start)
    ]
    is_alarm = np.zeros_like(is_stopped)
    for alarm in alarms:
        is_alarm[alarm.channel, alarm.start : alarm.end] = True
    events: list[Event] = []
    for start, end in delimit_events(alarms, signals.is_run_start, signals.baseline.shape[1]):
        earliest = max(run_starts[run_starts <= start][-1], events[-1].end if events else 0, 2 * start - end)
        events.append(_build_event(monitoring, is_alarm, adjacency, slice(start, end), int(earliest)))
    return events


def _build_event(monitoring: Monitoring, is_alarm: Bools, adjacency: Bools, rows: slice, earliest: int) -> Event:
    """Diagnose the event in `rows`. A trend may have begun as early as the sample index `earliest`."""
    is_dead = monitoring.is_dead[:, rows]
    is_departed = is_alarm[:, rows]
    channels = np.flatnonzero(is_departed.any(1)).tolist()
    attribution = rank_causes(monitoring, channels, rows)
    # A channel that is dead for most of the event is its cause, whatever the scores of the channels that it misleads.
    dead = [channel for channel in attribution.causes if is_dead[channel].mean() > 0.5]
    causes = dead + [channel for channel in attribution.causes if channel not in dead]
    cause = causes[0]
    misled = attribution.misled[cause]
    departures = {
        channel: _build_departure(
            monitoring, channel, rows, monitoring.get_residuals(channel, rows), is_departed[channel], channel in misled
        )
        for channel in causes
    }
    followers = trace_followers(monitoring, cause, rows, adjacency)
    unmoved = find_unmoved_children(monitoring, cause, misled, followers, adjacency, rows)
    followers = {} if unmoved else {channel: effect for channel, effect in followers.items() if channel not in misled}
    for channel, effect in followers.items():
        if channel not in departures:
            is_large = np.abs(effect) > min(monitoring.limits[channel].level.values())
            departure = _build_departure(monitoring, channel, rows, effect, is_large, True)
            departures[channel] = replace(departure, onset=max(departure.onset, departures[cause].onset))

    names = monitoring.signals.names
    interval = monitoring.signals.interval
    kind: EventKind = "sensor fault" if unmoved else "process change"
    span = _describe_span(monitoring.signals, departures[cause].onset, rows.stop)
    onset = rate = None
    rate_unit = ""
    is_shutdown = monitoring.is_shutdown[rows]
    if is_shutdown.mean() > MIN_SHUTDOWN_FRACTION:
        kind = "process change"
        followers = {}
        description = f"Most channels stood still {span} outside the baseline's range, as in a shutdown"
        if cause in monitoring.models and not is_departed[monitoring.input_indices, 0].any():
            description += f"; it most likely began in {names[cause]}"
    elif dead == channels == [cause] and _is_stopped(monitoring, cause, rows):
        description = f"{names[cause]} stood at {format_quantity(0, departures[cause].unit)} {span}"
    elif dead and (len(dead) > 1 or unmoved or not followers):
        kind, description = _describe_dead_channels(monitoring, dead, rows, span)
    elif ramp := fit_ramp(monitoring.get_residuals(cause, slice(earliest, rows.stop))):
        kind = "sensor fault" if unmoved else "slow degradation"
        onset = earliest + ramp.onset
        rate, rate_unit = convert_rate(ramp.slope, departures[cause].unit, interval, rows.stop - onset)
        direction = "upward" if rate > 0 else "downward"
        description = f"{names[cause]} drifted {direction} by {format_quantity(abs(rate), rate_unit)}"
        description += f" {_describe_span(monitoring.signals, onset, rows.stop)}"
    else:
        description = _describe_deviation(monitoring, cause, departures[cause], rows, span)
    if kind == "sensor fault":
        description += f", but {format_list((names[child] for child in unmoved), 3)} did not respond"
    elif followed := [names[channel] for channel in followers if departures[channel].is_explained]:
        description += f", and {format_list(followed, 3)} followed"
    largest = channels[int(np.argmax(monitoring.scores[channels, rows].sum(1)))]
    if 0 < is_shutdown.mean() <= MIN_SHUTDOWN_FRACTION:
        description += "; most channels stood still for a part of that time"
    elif (
        largest != cause and kind == "process change" and not departures[largest].is_explained and not is_shutdown.any()
    ):
        description += f"; {names[largest]} deviated most"
    return Event(
        start=rows.start,
        end=rows.stop,
        kind=kind,
        causes=tuple(names[channel] for channel in causes),
        departures=tuple(sorted(departures.values(), key=lambda departure: departure.onset)),
        severity=float(np.maximum(monitoring.scores[channels, rows].max(0), is_departed.any(0)).sum()),
        description=f"{description}.",
        onset=onset,
        rate=rate,
        rate_unit=rate_unit,
    )


def _build_departure(
    monitoring: Monitoring, channel: int, rows: slice, deviation: Floats, is_departed: Bools, is_explained: bool
) -> Departure:
    signals = monitoring.signals
    offset = int(np.argmax(is_departed))
    filled = fill_short_gaps(deviation[offset:])
    observed = filled[~np.isnan(filled)]
    total = float(observed.sum())
    unit = signals.units[channel]
    accumulated = integrate_deviation(total, unit, signals.interval) if len(observed) else (None, "")
    size = total / max(len(observed), 1)
    return Departure(signals.names[channel], rows.start + offset, size, unit, *accumulated, is_explained)


def _is_stopped(monitoring: Monitoring, channel: int, rows: slice) -> bool:
    """Return whether a constant channel that departs alone is truly at zero: it is a rate, or its children agree."""
    values = monitoring.signals.values[channel, rows][monitoring.is_dead[channel, rows]]
    return bool(
        (values == 0).all() and (monitoring.children[channel] or is_rate_unit(monitoring.signals.units[channel]))
    )


def _describe_span(signals: Signals, start: int, end: int) -> str:
    """Return a phrase such as "for 3 h from 2026-03-02 10:00". Without dates, it names the run among several."""
    span = (
        f"for {format_length(end - start, signals.interval)} from {format_time(signals.times[start], signals.interval)}"
    )
    if signals.times.dtype.kind != "M" and signals.is_run_start[1:].any():
        return f"{span} in run {np.count_nonzero(signals.is_run_start[: start + 1])}"
    return span


def _estimate_gain_change(monitoring: Monitoring, channel: int, rows: slice) -> float | None:
    """Return the residual's slope on the expected value's swing, if that describes it far better than an offset."""
    residuals = monitoring.get_residuals(channel, rows)
    is_observed = ~np.isnan(residuals)
    gain = monitoring.limits[channel].gain if channel in monitoring.limits else None
    if gain is None or is_observed.sum() < WINDOWS[-1]:
        return None
    swings = monitoring.expected[channel, rows][is_observed] - gain.mean
    residuals = residuals[is_observed]
    slope = float(swings @ residuals / (swings @ swings or 1))
    is_better = np.mean((residuals - slope * swings) ** 2) < MAX_GAIN_ERROR_RATIO * residuals.var()
    return slope if is_better and slope > MIN_GAIN_SLOPE else None


def _describe_deviation(monitoring: Monitoring, channel: int, departure: Departure, rows: slice, span: str) -> str:
    if change := _estimate_gain_change(monitoring, channel, rows):
        names = monitoring.signals.names
        parents = format_list((names[parent.channel] for parent in monitoring.models[channel].parents), 3)
        return f"{departure.channel} responded {abs(change):.0%} {'more' if change > 0 else 'less'} to {parents} {span}"
    if rms := measure_fluctuation(monitoring.get_residuals(channel, slice(departure.onset, rows.stop)), departure.size):
        size = format_quantity(rms, departure.unit)
        return f"{departure.channel} fluctuated around its expected value by {size} (RMS) {span}"
    size = format_quantity(abs(departure.size), departure.unit)
    text = f"{departure.channel} was {size} {'above' if departure.size > 0 else 'below'} expected {span}"
    if departure.accumulated is None:
        return text
    total = format_quantity(abs(departure.accumulated), departure.accumulated_unit)
    return f"{text}, {'an excess' if departure.size > 0 else 'a shortfall'} of {total}"


def _describe_dead_channels(
    monitoring: Monitoring, channels: list[int], rows: slice, span: str
) -> tuple[EventKind, str]:
    signals = monitoring.signals
    names = format_list((signals.names[channel] for channel in channels), 3)
    values = signals.values[channels, rows][monitoring.is_dead[channels, rows]]
    if np.isnan(values).all():
        return "dead sensor", f"{names} had no values {span}"
    if len(channels) > 1:
        return "process change", f"{names} stood still {span}, as in a shutdown or a frozen feed"
    value = f"{np.nanmedian(values):g} {signals.units[channels[0]]}".strip()
    return "dead sensor", f"{names} was stuck at {value} {span}"
