"""`diagnose`: the events and oscillations of a recording, with the baseline that makes the analysis repeatable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lagscope.change_detection.periods import between
from lagscope.diagnosis.api import detect_events
from lagscope.diagnosis.oscillations import Oscillation, find_oscillations
from lagscope.diagnosis.quantities import format_length, format_quantity, format_time, measure_fluctuation
from lagscope.diagnosis.results import Departure, Diagnosis, Event, UnitDifference
from lagscope.errors import InputError
from lagscope.formatting import format_count, format_list
from lagscope.influence.network import Network
from lagscope.markup import render_template
from lagscope.preprocessing.overview import format_time_range
from lagscope.preprocessing.selection import build_time_axes
from lagscope.readers.dataframes import convert_to_recording
from lagscope.recording import Recording

if TYPE_CHECKING:
    import networkx as nx

PRINTED_EVENT_COUNT = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """The result of `diagnose`.

    Attributes:
        diagnosis: The result of `detect_events`, or None if there was no baseline.
        oscillations: The result of `find_oscillations`.
        times: For each sample, its timestamp, or else its seconds or row index with the runs concatenated.
        interval: The seconds between samples, or None.
        baseline: The healthy data, or None.
        period: The first and last time of `baseline` if it is a period of the data. Otherwise empty.
        exogenous: The names of the channels that were declared exogenous.
        notes: Sentences on what limits the result.
    """

    diagnosis: Diagnosis | None
    oscillations: tuple[Oscillation, ...]
    times: np.ndarray
    interval: float | None
    baseline: Recording | None = None
    period: tuple[str, ...] = ()
    exogenous: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def events(self) -> tuple[Event, ...]:
        """The events in descending order of severity."""
        return self.diagnosis.largest_events if self.diagnosis else ()

    @property
    def unit_differences(self) -> tuple[UnitDifference, ...]:
        """Each like unit's difference in each quantity, outliers first."""
        return self.diagnosis.unit_differences if self.diagnosis else ()

    @property
    def outliers(self) -> tuple[UnitDifference, ...]:
        """The like units that differ from the others."""
        return tuple(item for item in self.unit_differences if item.is_outlier)

    @property
    def has_exceptions(self) -> bool:
        """Whether there is an event or an outlier. Oscillations do not count, since the baseline may have them too."""
        return bool(self.events or self.outliers)

    @property
    def network(self) -> Network:
        """The baseline's network. Raises InputError if there was no baseline."""
        if self.diagnosis is None:
            raise InputError("This diagnosis has no baseline, and so no network. Choose a healthy period or file.")
        return self.diagnosis.network

    @property
    def summary(self) -> str:
        counts = {"event": len(self.events)} if self.diagnosis else {}
        counts |= {"unusual unit": len({item.name for item in self.outliers})} if self.outliers else {}
        counts |= {"oscillation": len(self.oscillations)}
        text = format_list(format_count(count, noun) if count else f"no {noun}s" for noun, count in counts.items())
        return text.capitalize()

    @property
    def preamble(self) -> str:
        """The header of every view of the result: what the data were compared with."""
        if self.diagnosis is None:
            return "No healthy baseline was given, so only oscillations were looked for."
        return (
            f"Compared with the healthy baseline ({self.settings['baseline']}). "
            "A cause is the likeliest among the recorded channels."
        )

    @property
    def settings(self) -> dict[str, str]:
        """The settings as text."""
        settings = {"baseline": "other data" if self.diagnosis else "none"}
        if self.baseline:
            timestamps = [text.removesuffix(":00") for text in format_time_range(self.baseline) or ()]
            bounds = timestamps or [bound or end for bound, end in zip(self.period, ("start", "end"), strict=False)]
            time_range = " to ".join(bounds)
            parts = ["" if self.period else self.baseline.title, time_range]
            settings["baseline"] = ", ".join(filter(None, [*parts, format_count(self.baseline.sample_count, "sample")]))
        return settings | ({"exogenous": ", ".join(self.exogenous)} if self.exogenous else {})

    def require_baseline(self, purpose: str) -> None:
        """Raise an InputError whose message begins with `purpose` if the events' baseline is unknown."""
        if self.diagnosis and self.baseline is None:
            raise InputError(f"{purpose} requires the baseline. Use diagnose, whose result keeps it.", "baseline")

    def format_time(self, index: int) -> str:
        """Format the time of the sample `index`, to the minute if that is exact."""
        return format_time(self.times[index], self.interval)

    def format_span(self, event: Event) -> str:
        return f"{self.format_time(event.start)} to {self.format_time(event.end - 1)}"

    def format_length(self, event: Event) -> str:
        return format_length(event.end - event.start, self.interval)

    def format_delay(self, event: Event, departure: Departure) -> str:
        """Format the time from the first departure of `event` to `departure`."""
        lag = departure.onset - event.departures[0].onset
        if lag:
            return f"+{format_length(lag, self.interval)}"
        return "first" if departure is event.departures[0] else "at once"

    def format_deviation(self, event: Event, departure: Departure) -> str:
        """Format the mean deviation, or the RMS after "±" if the channel fluctuated around its expected value."""
        assert self.diagnosis, "An event belongs to a diagnosis."
        cells = slice(departure.onset, event.end), self.diagnosis.names.index(departure.channel)
        rms = measure_fluctuation(self.diagnosis.actual[cells] - self.diagnosis.expected[cells], departure.size)
        if rms is None or departure.is_explained:
            return format_signed(departure.size, departure.unit)
        return f"±{format_quantity(rms, departure.unit)}"

    def format_trend(self, event: Event) -> str:
        """Return a sentence with the onset of a slow degradation, or "" for any other event."""
        if event.onset is None:
            return ""
        return f"The trend began at {self.format_time(event.onset)}."

    def to_networkx(self) -> nx.DiGraph:
        return self.network.to_networkx()

    def _repr_html_(self) -> str:
        return render_template("diagnosis.html", result=self, max_row_count=PRINTED_EVENT_COUNT, **FORMATTERS)

    def __repr__(self) -> str:
        lines = [self.summary, self.preamble]
        lines += ["Events, largest first:"] if self.events else []
        for event in self.events[:PRINTED_EVENT_COUNT]:
            order = " → ".join(departure.channel for departure in event.departures[:PRINTED_EVENT_COUNT])
            lines += [f"  {self.format_span(event)}, {event.kind}"]
            lines += [f"    {event.description}"]
            lines += [f"    Order of departure: {order}"] if event.departures[1:] else []
        if hidden_count := len(self.events[PRINTED_EVENT_COUNT:]):
            lines.append(f"  and {format_count(hidden_count, 'smaller event')}")
        lines += [item.description for item in self.outliers]
        lines += ["Oscillations, strongest first:"] if self.oscillations else []
        return "\n".join(lines + [f"  {oscillation.description}" for oscillation in self.oscillations])


def format_signed(value: float | None, unit: str) -> str:
    """Format `value` with its sign and `unit`, to three significant digits or a whole number. None gives ""."""
    if value is None:
        return ""
    number = f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"
    return f"{number.replace('-', '−', 1) if value < 0 else number} {unit}".strip()


def describe_role(event: Event, departure: Departure) -> str:
    if departure.channel == event.causes[0]:
        return "likeliest cause"
    return "followed" if departure.is_explained else "unexplained"


FORMATTERS = {"format_signed": format_signed, "describe_role": describe_role}
"""The functions that the templates of a diagnosis call."""


def diagnose(
    data: Any, *, baseline: Any = None, exogenous: Sequence[str | int] = (), scheduler: str | None = None
) -> Findings:
    """Run `detect_events` and `find_oscillations`, and return a result that can be exported, saved and applied.

    Args:
        data: Anything that `infer` accepts.
        baseline: Healthy data, or a tuple (start, end) of inclusive times in `data`, as in `between`. With None,
            only oscillations are found.
        exogenous: Names or indices of channels that no other kind of channel drives.
        scheduler: The address of a Dask scheduler on which events are detected.
    """
    recording = convert_to_recording(data)
    names = tuple(recording.names[recording.get_channel_index(channel)] for channel in exogenous)
    period: tuple[str, ...] = ()
    healthy = None
    diagnosis = None
    if isinstance(baseline, tuple):
        period = tuple("" if bound is None else str(bound) for bound in baseline)
        healthy = between(recording, *(bound or None for bound in period))
        diagnosis = detect_events(
            recording, baseline=tuple(bound or None for bound in period), exogenous=names, scheduler=scheduler
        )
    elif baseline is not None:
        healthy = convert_to_recording(baseline)
        diagnosis = detect_events(recording, baseline=healthy, exogenous=names, scheduler=scheduler)
    return _collect_findings(recording, diagnosis, healthy, period, names)


def convert_to_findings(diagnosis: Diagnosis, data: Recording | None) -> Findings:
    """Complete a result of `detect_events` on `data`. Its baseline is known only if that is a period of `data`."""
    if data is None or data.sample_count != len(diagnosis.alarms):
        raise InputError("Exporting a diagnosis requires the recording that was diagnosed. Pass it as data.", "data")
    period: tuple[str, ...] = ()
    if diagnosis.baseline_period:
        start, end = diagnosis.baseline_period
        period = tuple(map(str, np.concatenate(build_time_axes(data))[[start, end - 1]].tolist()))
    healthy = between(data, *period) if period else None
    return _collect_findings(data, diagnosis, healthy, period, tuple(diagnosis.network.exogenous))


def _collect_findings(
    recording: Recording,
    diagnosis: Diagnosis | None,
    healthy: Recording | None,
    period: tuple[str, ...],
    exogenous: tuple[str, ...],
) -> Findings:
    notes = [*recording.notes, *(diagnosis.notes if diagnosis else ())]
    oscillations = []
    try:
        oscillations = find_oscillations(recording, network=diagnosis.network if diagnosis else None)
    except InputError as error:
        if diagnosis is None:
            raise
        notes.append(f"Oscillations were not looked for. {error}")
    return Findings(
        diagnosis=diagnosis,
        oscillations=tuple(oscillations),
        times=np.concatenate(build_time_axes(recording)),
        interval=recording.interval,
        baseline=healthy,
        period=period,
        exogenous=exogenous,
        notes=tuple(dict.fromkeys(notes)),
    )
