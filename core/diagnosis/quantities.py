"""Sizes, totals, rates and times with their units."""

import re

import numpy as np

from lagscope.arrays import Floats
from lagscope.formatting import SECONDS_BY_UNIT_NAME, format_count, select_time_unit

WATTS_BY_UNIT = {"W": 1.0, "kW": 1e3, "KW": 1e3, "kw": 1e3, "MW": 1e6, "GW": 1e9}
ENERGY_UNITS = (("GWh", 1e9), ("MWh", 1e6), ("kWh", 1e3), ("Wh", 1.0))
AMOUNT_RATE_PATTERN = re.compile(r"([mk]?g|t|lbs?|[mM]?[lL]|[NS]?m[3³]|ft[3³]|gal|bbl|k?mol|[kMG]?J)\s*/\s*(\w+)")
"""A mass, volume or energy per time. The integral of a speed, such as the wind's, is of no interest."""
RATE_PERIODS = (("second", 1.0), ("minute", 60.0), ("hour", 3_600.0), ("day", 86_400.0))


def integrate_deviation(total: float, unit: str, interval: float | None) -> tuple[float | None, str]:
    """Return the time integral of samples that sum to `total`, and its unit, or (None, "") if `unit` is no rate."""
    if interval and unit in WATTS_BY_UNIT:
        watt_hours = total * WATTS_BY_UNIT[unit] * interval / 3_600
        symbol, factor = next((entry for entry in ENERGY_UNITS if abs(watt_hours) >= entry[1]), ENERGY_UNITS[-1])
        return watt_hours / factor, symbol
    match = AMOUNT_RATE_PATTERN.fullmatch(unit)
    if interval and match and match[2] in SECONDS_BY_UNIT_NAME:
        return total * interval / SECONDS_BY_UNIT_NAME[match[2]], match[1]
    return None, ""


def is_rate_unit(unit: str) -> bool:
    """Return whether `unit` is that of a power or a flow."""
    return integrate_deviation(1, unit, 1)[0] is not None


def measure_fluctuation(residuals: Floats, mean: float) -> float | None:
    """Return the RMS of `residuals` if it is over twice the magnitude of their `mean`, and otherwise None."""
    rms = float(np.sqrt(np.nansum(residuals**2) / max(np.isfinite(residuals).sum(), 1)))
    return rms if abs(mean) < rms / 2 else None


def convert_rate(slope: float, unit: str, interval: float | None, sample_count: int) -> tuple[float, str]:
    """Express `slope`, which is per sample, per the longest period that fits into `sample_count` samples."""
    if not interval:
        return slope, f"{unit} per sample".strip()
    fitting = [period for period in RATE_PERIODS if period[1] <= interval * sample_count]
    name, seconds = fitting[-1] if fitting else RATE_PERIODS[0]
    return slope * seconds / interval, f"{unit} per {name}".strip()


def format_time(time: np.generic, interval: float | None) -> str:
    """Format a timestamp, to the minute if that is exact, or else seconds or a row index."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, "ms")).replace("T", " ").removesuffix(".000").removesuffix(":00")
    return f"{time:.10g} s" if interval else f"row {time}"


def format_length(sample_count: int, interval: float | None) -> str:
    """Format the duration of `sample_count` samples to at most one decimal, or else their number."""
    if not interval:
        return format_count(sample_count, "sample")
    symbol, unit_seconds = select_time_unit(sample_count * interval)
    count = sample_count * interval / unit_seconds
    return f"{round(count, 1 if count < 20 else None) or count:,g} {symbol}"


def format_quantity(value: float, unit: str) -> str:
    """Format `value` to three significant digits, without an exponent unless it is huge."""
    if abs(value) >= 1e12:
        return f"{value:.3g} {unit}".strip()
    digits = np.format_float_positional(value, precision=3, fractional=False, trim="-")
    return f"{f'{float(digits):,.0f}' if abs(value) >= 1_000 else digits} {unit}".strip()
