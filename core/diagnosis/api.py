"""`detect_events`: compare data with a healthy baseline, and diagnose each deviation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lagscope.diagnosis.baselines import resolve_baseline
from lagscope.diagnosis.events import list_events
from lagscope.diagnosis.like_units import compare_like_units
from lagscope.diagnosis.monitoring import Links, Monitoring, monitor_channels
from lagscope.diagnosis.quantities import is_rate_unit
from lagscope.diagnosis.results import Diagnosis
from lagscope.diagnosis.signals import Signals
from lagscope.formatting import format_count, format_list
from lagscope.influence.api import infer
from lagscope.influence.network import Network
from lagscope.parallel import use_scheduler
from lagscope.readers.dataframes import convert_to_recording


def detect_events(
    data: Any,
    baseline: Any,
    *,
    network: Network | None = None,
    exogenous: str | int | Iterable[str | int] = (),
    scheduler: str | None = None,
) -> Diagnosis:
    """Find when the data stopped behaving as in a healthy baseline, and where each event started.

    Args:
        data: A Recording, an array of shape (samples, channels), a pandas or polars frame, or a list of those as
            separate runs.
        baseline: Healthy data with the same channels, or a period of `data` as a (start, end) pair. Sample indices
            exclude `end`; dates include it.
        network: The baseline's network. By default it is inferred.
        exogenous: Channels, such as the weather or a set point, whose changes are never events.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        A Diagnosis with the expected values and the events.
    """
    recording = convert_to_recording(data)
    healthy, baseline_period = resolve_baseline(recording, baseline)
    declared: Any = [exogenous] if np.isscalar(exogenous) else exogenous
    exogenous_names = [recording.names[recording.get_channel_index(channel)] for channel in declared]
    if network is None:
        network = infer(healthy, exogenous=exogenous_names, scheduler=scheduler)
    links = Links.from_network(network, recording.names)
    with use_scheduler(scheduler):
        signals = Signals.from_recordings(recording, healthy)
        monitoring = monitor_channels(signals, links, np.isin(recording.names, [*exogenous_names, *network.exogenous]))
        events = list_events(monitoring, links.adjacency)
    alarms = np.zeros(recording.sample_count, bool)
    for event in events:
        alarms[event.start : event.end] = True
    return Diagnosis(
        names=recording.names,
        units=recording.units,
        interval=signals.interval,
        network=network,
        actual=signals.values.T,
        expected=monitoring.expected.T,
        band=monitoring.band.T,
        alarms=alarms,
        is_extrapolated=monitoring.is_outside_range.any(0),
        events=tuple(events),
        unit_differences=tuple(compare_like_units(signals)),
        run_lengths=tuple(map(len, recording.runs)),
        baseline_period=baseline_period,
        notes=(*_describe_coverage(monitoring), *signals.notes),
    )


def _describe_coverage(monitoring: Monitoring) -> list[str]:
    """Return notes on the inputs, on operation outside their range, and on gaps."""
    signals = monitoring.signals
    notes = []
    if inputs := [signals.names[channel] for channel in monitoring.input_indices if signals.is_varying[channel]]:
        notes.append(f"Treated as inputs, whose changes are not events: {format_list(inputs)}.")
    if outside := [signals.names[channel] for channel in np.flatnonzero(monitoring.is_outside_range.any(1))]:
        count = format_count(int(monitoring.is_outside_range.any(0).sum()), "sample")
        notes.append(
            f"{format_list(outside)} left the baseline's range in {count}. Expected values are less certain there."
        )
    if imprecise := [
        signals.names[channel]
        for channel, limits in monitoring.limits.items()
        if is_rate_unit(signals.units[channel]) and limits.level[1] > np.nanmax(np.abs(signals.baseline[channel]))
    ]:
        notes.append(
            f"The baseline predicts {format_list(imprecise)} too poorly to show a short stop. Check that it is healthy."
        )
    if counts := monitoring.trimmed_counts:
        channels = format_list(
            f"{signals.names[channel]} ({format_count(count, 'sample')})" for channel, count in counts.items()
        )
        notes.append(f"Left out of the baseline as stops, far below expected: {channels}.")
    if gap_count := int(np.isnan(signals.values).all(0).sum()):
        notes.append(f"No channel has a value in {format_count(gap_count, 'sample')}, which could not be checked.")
    return notes
