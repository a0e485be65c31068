"""The result of ``detect_events``. Each time is a sample index into the runs of the data, concatenated."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.influence.network import Network

EventKind = Literal["process change", "sensor fault", "slow degradation", "dead sensor"]

PRINTED_EVENT_COUNT = 10


@dataclass(frozen=True)
class Departure:
    """One channel's deviation from its expected value during an event.

    Attributes:
        channel: The channel's name.
        onset: The sample index at which the deviation began.
        size: The mean of actual minus expected from ``onset`` to the event's end, in ``unit``.
        unit: The channel's unit, or "".
        accumulated: The time integral of the deviation. None unless ``unit`` is a rate and the interval is known.
        accumulated_unit: The unit of ``accumulated``, such as MWh for a channel in kW, or "".
        is_explained: Whether the channel only followed its parents in the network.
    """

    channel: str
    onset: int
    size: float
    unit: str = ""
    accumulated: float | None = None
    accumulated_unit: str = ""
    is_explained: bool = False


@dataclass(frozen=True)
class Event:
    """A period in which the data did not behave as in the baseline.

    Attributes:
        start: The index of the first sample.
        end: The index after the last sample.
        kind: What kind of event it is.
        causes: Channel names, likeliest root cause first. Never empty.
        departures: The channels that deviated, in order of onset. Every cause has one.
        severity: The sum over the event's samples of the deviation divided by its limit. It ranks events by size.
        description: One sentence, with the dates if the data have them.
        onset: For slow degradation or a drifting sensor, the sample index at which the trend began. Otherwise None.
        rate: With ``onset``, the trend of the first cause, in ``rate_unit``. Otherwise None.
        rate_unit: Such as "°C per day" or "per sample".
    """

    start: int
    end: int
    kind: EventKind
    causes: tuple[str, ...]
    departures: tuple[Departure, ...]
    severity: float
    description: str
    onset: int | None = None
    rate: float | None = None
    rate_unit: str = ""

    def get_departure(self, channel: str) -> Departure:
        """Return the departure of the channel with this name."""
        return {departure.channel: departure for departure in self.departures}[channel]

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.description}"


@dataclass(frozen=True)
class UnitDifference:
    """How one of several like units, such as a turbine of a wind farm, differs from the others in one quantity.

    Attributes:
        name: The like unit's name, such as "T3".
        quantity: What is compared, such as "power".
        channel: The name of that unit's channel for the quantity.
        difference: The channel's mean difference from the median of the running like units, or from the other of
            two, in ``unit``. For a unit with long stops, it is the difference that those make.
        relative_difference: ``difference`` as a fraction of the mean absolute value of that median.
        unit: The channel's unit of measurement, or "".
        is_outlier: Whether the difference is far outside those of the other like units.
        description: One sentence.
    """

    name: str
    quantity: str
    channel: str
    difference: float
    relative_difference: float
    unit: str
    is_outlier: bool
    description: str


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Actual against expected values, and the events in which they differ.

    Attributes:
        names: The monitored channels, in the order of the arrays' columns.
        units: One unit for each channel, "" where it is unknown.
        interval: The seconds between samples, or None.
        network: The baseline's network. It may lack channels that were constant in the baseline.
        actual: The data, as (sample, channel), NaN in gaps.
        expected: What each channel should read given its parents, as (sample, channel). NaN where there is no
            expectation, as for an input that moves freely.
        band: The half-width of the normal range around ``expected``, as (sample, channel).
        alarms: For each sample, whether it is in an event.
        is_extrapolated: For each sample, whether an input was outside the baseline's range. This is no fault.
        events: In order of time.
        unit_differences: One entry for each like unit and quantity, outliers first. Empty without like units.
        run_lengths: The number of samples in each run of the data.
        baseline_period: The (start, end) sample indices of the baseline if it is a period of the data, else None.
        notes: Sentences on what limits the result.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    interval: float | None
    network: Network
    actual: Floats
    expected: Floats
    band: Floats
    alarms: Bools
    is_extrapolated: Bools
    events: tuple[Event, ...]
    unit_differences: tuple[UnitDifference, ...] = ()
    run_lengths: tuple[int, ...] = ()
    baseline_period: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()

    @property
    def largest_events(self) -> tuple[Event, ...]:
        """The events in descending order of severity."""
        return tuple(sorted(self.events, key=lambda event: -event.severity))

    def __repr__(self) -> str:
        count = len(self.events)
        heading = (
            f"{count or 'No'} event{'' if count == 1 else 's'} in {len(self.alarms):,} samples of "
            f"{len(self.names)} channels"
        )
        if count:
            heading += f" ({np.mean(self.alarms):.1%} of the samples), largest first:"
        lines = [heading, *(f"  {event}" for event in self.largest_events[:PRINTED_EVENT_COUNT])]
        if count > PRINTED_EVENT_COUNT:
            lines.append(f"  and {count - PRINTED_EVENT_COUNT} smaller events")
        lines += [difference.description for difference in self.unit_differences if difference.is_outlier]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])
