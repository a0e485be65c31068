"""The comparison of like units, such as the turbines of a wind farm, which are recognized by their channels' names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtrit

from lagscope.arrays import Bools, Floats
from lagscope.diagnosis.control_limits import estimate_degrees_of_freedom
from lagscope.diagnosis.oscillations import get_loop_name
from lagscope.diagnosis.quantities import format_length, format_quantity, integrate_deviation, is_rate_unit
from lagscope.diagnosis.results import UnitDifference
from lagscope.diagnosis.signals import MIN_VALUE_COUNT, Signals

NAME_PATTERNS = (
    re.compile(r"(?P<name>(?P<stem>\D*)\d+)[\s._:/-]+(?P<quantity>.*[^\W\d_].*)"),  # T3 Power
    re.compile(r"(?P<name>(?P<stem>[^\W_]+[ _])[A-Z])[\s._:/-]+(?P<quantity>.+)"),  # Pump B flow
    re.compile(r"(?P<quantity>.+?)[\s._:/-]+(?P<name>(?P<stem>[^\W\d_]+ ?)\d+)"),  # Power T3
)
OUTLIER_ALPHA = 0.05
MIN_RELATIVE_DIFFERENCE = 0.01
STOPPED_FRACTION = 0.01
RUNNING_FRACTION = 0.1
"""Of the full power or flow. A unit is stopped if it is below the first while another is above the second."""
MIN_EXTRA_DOWNTIME = 0.1
"""A unit is an outlier if it is stopped for this fraction of the time more than the most available unit."""


def group_like_units(names: Sequence[str], units: Sequence[str]) -> list[tuple[str, dict[str, int]]]:
    """Return each quantity that several like units have, with the channel index for each like unit's name."""
    groups: defaultdict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
    for channel, name in enumerate(names):
        match = next(filter(None, (pattern.fullmatch(name) for pattern in NAME_PATTERNS)), None)
        if match and get_loop_name(name) == name:  # FC101.PV and FC102.PV measure different things.
            groups[match["stem"], match["quantity"], units[channel]][match["name"]] = channel
    return [(quantity, channels) for (_, quantity, _), channels in groups.items() if len(channels) > 1]


def compare_like_units(signals: Signals) -> list[UnitDifference]:
    """Compare each quantity across the like units that have it. Outliers come first, the largest first."""
    differences: list[UnitDifference] = []
    for quantity, group in group_like_units(signals.names, signals.units):
        channels = {
            name: channel
            for name, channel in group.items()
            if channel not in signals.periods and np.isfinite(signals.values[channel]).sum() >= MIN_VALUE_COUNT
        }
        if len(channels) > 1:
            differences += _compare_quantity(signals, quantity, channels)
    return sorted(differences, key=lambda difference: (not difference.is_outlier, -abs(difference.relative_difference)))


def _compare_quantity(signals: Signals, quantity: str, channels: dict[str, int]) -> Iterator[UnitDifference]:
    """Yield one difference for each unit: its stops if they stand out, else its level while it runs."""
    values = signals.values[list(channels.values())]
    unit = signals.units[next(iter(channels.values()))]
    is_stopped = _find_stops(values) & is_rate_unit(unit)
    running = np.where(is_stopped, np.nan, values)
    counts = np.isfinite(running).sum(0)
    medians = np.full(len(counts), np.nan)
    medians[counts > 0] = np.nanmedian(running[:, counts > 0], axis=0)
    is_compared = counts > len(values) / 2
    # The median of two would halve their difference.
    deviations = (running - (running[::-1] if len(values) == 2 else medians))[:, is_compared]
    is_known = np.isfinite(deviations).sum(1) >= MIN_VALUE_COUNT
    means = np.nansum(deviations, axis=1) / np.maximum(np.isfinite(deviations).sum(1), 1)
    downtimes = is_stopped.mean(1)
    for index, (name, channel) in enumerate(channels.items()):
        if downtimes[index] - downtimes.min() >= MIN_EXTRA_DOWNTIME:
            total = float(np.sum((values[index] - medians)[is_stopped[index]]))
            difference = total / len(counts)
            relative = difference / float(np.nanmean(medians))
            description = _describe_stops(signals, f"{name}'s {quantity}", unit, int(is_stopped[index].sum()), total)
            is_outlier = len(values) > 2
        elif is_known[index] and deviations[is_known].any(where=np.isfinite(deviations[is_known])):
            difference = float(means[index])
            relative = difference / (float(np.abs(medians[is_compared]).mean()) or 1)
            reference = (
                f"{list(channels)[1 - index]}'s" if len(values) == 2 else f"the median of the {len(values)} like units"
            )
            description = (
                f"{name}'s {quantity} is {format_quantity(abs(difference), unit)} ({abs(relative):.1%}) "
                f"{'above' if difference > 0 else 'below'} {reference}{', while running' if is_stopped.any() else ''}."
            )
            other_means = means[is_known & (np.arange(len(values)) != index)]
            is_outlier = abs(relative) >= MIN_RELATIVE_DIFFERENCE and _is_outlier(deviations[index], other_means)
        else:
            continue
        yield UnitDifference(
            name, quantity, signals.names[channel], difference, relative, unit, is_outlier, description
        )


def _find_stops(values: Floats) -> Bools:
    full = np.nanmax(values)
    return (np.abs(values) < STOPPED_FRACTION * full) & (values > RUNNING_FRACTION * full).any(0)


def _describe_stops(signals: Signals, subject: str, unit: str, sample_count: int, total: float) -> str:
    text = f"{subject} stood at zero for {format_length(sample_count, signals.interval)} while like units ran"
    amount, amount_unit = integrate_deviation(total, unit, signals.interval)
    return f"{text}." if amount is None else f"{text}, a shortfall of {format_quantity(abs(amount), amount_unit)}."


def _is_outlier(deviations: Floats, other_means: Floats) -> bool:
    """Test the mean of `deviations` against its own standard error and the other units' prediction interval."""
    count = len(other_means)
    if count < 2:
        return False
    spread = -stdtrit(count - 1, OUTLIER_ALPHA / (2 * (count + 1))) * other_means.std(ddof=1) * np.sqrt(1 + 1 / count)
    standard_error = np.nanstd(deviations) / np.sqrt(estimate_degrees_of_freedom(deviations))
    return bool(abs(np.nanmean(deviations) - other_means.mean()) > max(spread, 3 * standard_error))
