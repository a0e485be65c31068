"""Formatting of estimates with their units and intervals."""

import math

MAX_SIGNIFICANT_DIGITS = 4
MAX_BOUND_DIGITS = 6


def format_number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """Format `value` to `digits` significant digits, with an exponent only if it is very small or very large."""
    sign = "+" if signed else ""
    if not value:
        return "0"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:{sign}.{digits - 1}e}".replace("-", "−")
    decimals = digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}"))))
    return f"{round(value, decimals):{sign},.{max(decimals, 0)}f}".replace("-", "−")


def count_decimals(low: float, high: float) -> int:
    """Return the decimals that divide a range into 30 steps or more, or into 10 if that takes too many digits."""
    fine, coarse = (-math.floor(math.log10((high - low) / step_count)) for step_count in (30, 10))
    return fine if max(-low, high) * 10.0**fine < 10**MAX_SIGNIFICANT_DIGITS else coarse


def format_fixed(value: float, decimal_count: int) -> str:
    return f"{round(value, decimal_count):z,.{max(decimal_count, 0)}f}".replace("-", "−")


def format_quantity(value: float, unit: str, digits: int = 3, *, signed: bool = False) -> str:
    return f"{format_number(value, digits, signed=signed)} {unit}".rstrip()


def count_significant_digits(value: float, interval: tuple[float, float]) -> int:
    """Return the number of digits at which the bounds of `interval` differ from `value`, at least 2."""
    margin = (interval[1] - interval[0]) / 2
    if not value or not margin:
        return 3
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(margin)) + 1
    return min(max(digits, 2), MAX_SIGNIFICANT_DIGITS)


def format_bounds(value: float, interval: tuple[float, float]) -> str:
    digits = count_significant_digits(value, interval)
    # Bounds that are rounded to the same number would claim an exact estimate.
    while digits < MAX_BOUND_DIGITS and len({format_number(bound, digits) for bound in interval}) < len(set(interval)):
        digits += 1
    return " to ".join(format_number(bound, digits) for bound in interval)


def format_interval(value: float, interval: tuple[float, float], *, as_magnitude: bool = False) -> str:
    """Format the 95% `interval` of `value`. With `as_magnitude`, a negative estimate's bounds are negated."""
    bounds = (-interval[1], -interval[0]) if as_magnitude and value < 0 else interval
    return f"95% interval {format_bounds(value, bounds)}"


def describe_change(name: str, change: float, interval: tuple[float, float], unit: str) -> str:
    """Return a clause such as "NOX falls 1.2 mg/m³"."""
    magnitude = format_quantity(abs(change), unit, count_significant_digits(change, interval))
    return f"{name} {'falls' if change < 0 else 'rises'} {'' if unit else 'by '}{magnitude}"
