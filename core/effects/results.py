"""The gain of a link and the total effect of one channel on another."""

from dataclasses import dataclass
from math import isfinite

from lagscope.arrays import Bools, Floats
from lagscope.effects.quantities import (
    count_decimals,
    count_significant_digits,
    describe_change,
    format_bounds,
    format_fixed,
    format_interval,
    format_number,
    format_quantity,
)
from lagscope.formatting import format_duration, format_lag, select_time_unit

MIN_MENTIONED_FRACTION = 0.02
"""A gain's sentence mentions the excluded samples from this fraction on."""


@dataclass(frozen=True, eq=False)
class StepResponse:
    """The target's change after a step of one source unit at lag 0, with its 95% band. `lags` count samples."""

    lags: Floats
    values: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """The target's steady state at each source value of `grid`, with the 95% band of its change from the mean."""

    grid: Floats
    values: Floats
    lower: Floats
    upper: Floats
    source_values: Floats
    partial_residuals: Floats
    """At `source_values`, a sample of the data: the curve plus what no driver of the target explains."""
    is_excluded: Bools
    """Which of those points were left out of the fit."""


@dataclass(frozen=True)
class Slope:
    """A curve's mean slope over `source_range`."""

    source_range: tuple[float, float]
    gain: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gain:
    """The steady-state change of `target` for one unit of `source`, with the target's other drivers held fixed."""

    source: str
    target: str
    source_unit: str
    target_unit: str
    sample_interval: float | None
    """In seconds."""
    gain: float
    """0 if there is no path, and NaN if the data do not determine it. `reason` says why."""
    gain_interval: tuple[float, float]
    """The 95% confidence interval."""
    dead_time: float | None = None
    """In samples."""
    time_constant: float | None = None
    """The samples from the end of the dead time to 63% of the gain. 0 is faster than `time_scale` samples."""
    time_scale: int = 1
    """The number of samples that were averaged into one."""
    curved_range: tuple[float, float] | None = None
    """If the effect is curved, the range of the source over which `gain` is the mean slope."""
    steepest: Slope | None = None
    """Where a curved effect is much steeper than `gain`."""
    held_fixed: tuple[str, ...] = ()
    """The target's other drivers. For a total effect, those of them that are on no path."""
    question: str | None = None
    """What would have to be known for an association to be an effect."""
    reason: str | None = None
    held_out_r2: float | None = None
    """Of the target's prediction from its drivers alone, on time blocks that the coefficients were not fitted to."""
    excluded_fraction: float = 0.0
    """The samples that were left out of the fit and of `held_out_r2`, because the target did not follow its drivers."""

    @property
    def is_association(self) -> bool:
        return self.question is not None

    @property
    def unit(self) -> str:
        if not self.source_unit:
            return f"{self.target_unit} per unit" if self.target_unit else ""
        return f"{self.target_unit} per {self.source_unit}".lstrip()

    @property
    def label(self) -> str:
        """The signed gain with its unit, or an empty string if there is none."""
        if not isfinite(self.gain):
            return ""
        digits = min(count_significant_digits(self.gain, self.gain_interval), 3)
        return format_quantity(self.gain, self.unit, digits, signed=True)

    @property
    def interval_text(self) -> str:
        return format_bounds(self.gain, self.gain_interval) if isfinite(self.gain) else ""

    @property
    def dead_time_text(self) -> str:
        return "" if self.dead_time is None else format_lag(round(self.dead_time), self.sample_interval)

    @property
    def time_constant_text(self) -> str:
        if self.time_constant is None:
            return ""
        if not self.time_constant:
            return f"< {format_lag(self.time_scale, self.sample_interval)}"
        if not self.sample_interval:
            return f"{format_number(self.time_constant, 2)} samples"
        seconds = self.time_constant * self.sample_interval
        unit_seconds = select_time_unit(seconds)[1]
        return format_duration(float(f"{seconds / unit_seconds:.2g}") * unit_seconds)

    @property
    def sentence(self) -> str:
        """The `headline` and the `remarks`, in a form that can be quoted on its own."""
        return " ".join([self.headline, *self.remarks])

    @property
    def headline(self) -> str:
        if self.reason:
            noun, outcome = ("effect", "was found") if self.gain == 0 else ("gain", "can be given")
            return f"No {noun} of {self.source} on {self.target} {outcome}."
        return f"{self._describe_gain()}{self._describe_timing()}."

    @property
    def remarks(self) -> list[str]:
        if self.reason:
            return [self.reason]
        remarks = []
        if self.curved_range:
            remarks.append(
                f"The relation is curved, and this is its mean slope {self._format_range(self.curved_range)}."
            )
        if self.steepest:
            slope = format_quantity(self.steepest.gain, self.unit, 2, signed=True)
            remarks.append(f"It is steepest {self._format_range(self.steepest.source_range)}, at {slope}.")
        if self.excluded_fraction >= MIN_MENTIONED_FRACTION:
            remarks.append(f"It holds in normal operation, {1 - self.excluded_fraction:.0%} of the time.")
        if self.question:
            remarks.append(f"This is an association, not a proven effect. To settle it: {self.question}")
        return remarks

    def _format_range(self, bounds: tuple[float, float]) -> str:
        decimal_count = count_decimals(*bounds)
        low, high = (format_fixed(bound, decimal_count) for bound in bounds)
        return f"from {low} to {high} {self.source_unit}".rstrip()

    @property
    def fit_sentence(self) -> str:
        """How well the target is predicted on held-out data, or an empty string if nothing was fitted."""
        if self.held_out_r2 is None:
            return ""
        if self.held_out_r2 <= 0:
            outcome = "it no better than its mean does"
        else:
            outcome = f"{min(self.held_out_r2, 0.999):.{int(self.held_out_r2 > 0.99)}%} of its variance"
        sentence = f"On data that the fit did not see, the drivers of {self.target} predict {outcome}."
        if self.excluded_fraction:
            sentence += (
                f" That leaves out the {_format_fraction(self.excluded_fraction)} of the samples in which "
                "it was far from what they predict, as in an outage."
            )
        return sentence

    def _describe_gain(self) -> str:
        per_unit = f"for each {self.source_unit or 'unit'} of {self.source}"
        if self.gain_interval[0] < 0 < self.gain_interval[1]:
            estimate = format_quantity(self.gain, self.target_unit, 2, signed=True)
            interval = format_interval(self.gain, self.gain_interval)
            return f"{self.target} shows no clear net change with {self.source}: {estimate} {per_unit} ({interval})"
        change = describe_change(self.target, self.gain, self.gain_interval, self.target_unit)
        return f"{change} {per_unit} ({format_interval(self.gain, self.gain_interval, as_magnitude=True)})"

    def _describe_timing(self) -> str:
        dead_time = f", after a dead time of {self.dead_time_text}" if self.dead_time else ""
        if self.time_constant:
            return f"{dead_time}{' and' if dead_time else ','} with a time constant of {self.time_constant_text}"
        if dead_time or self.time_constant is None:
            return dead_time
        return f", within {format_lag(self.time_scale, self.sample_interval)}"

    def __repr__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Effect(Gain):
    """The result of `estimate_effect`: the gain over all paths, with the source set from outside."""

    paths: tuple[tuple[str, ...], ...] = ()
    """The few shortest, each from the source to the target."""
    step_response: StepResponse | None = None
    curve: Curve | None = None

    def __repr__(self) -> str:
        lines = [self.sentence, *(f"  {' → '.join(path)}" for path in self.paths), self.fit_sentence]
        return "\n".join(filter(None, lines))


def _format_fraction(fraction: float) -> str:
    return f"{format_number(100 * fraction, 1 + (fraction >= 0.01))}%"
