"""Run-time models of the methods: single-thread seconds on a recent laptop, from counts of the dominant operations."""

from typing import TYPE_CHECKING

from lagscope.parameters import Settings

if TYPE_CHECKING:
    from lagscope.recording import Recording

TYPICAL_MAX_LAG = 10
"""Assumed where `max_lag` is selected from the data."""
FULL_SHUFFLE_AMPLITUDE = 30
"""A full shuffle costs as much as a small shuffle of this amplitude."""


def estimate_structural_var_runtime(data: Recording, settings: Settings) -> float:
    channel_count = len(data.names)
    return channel_count * (0.03 + data.sample_count * (5e-6 + channel_count * _get_max_lag(settings) * 3e-10))


def estimate_transfer_entropy_runtime(data: Recording, settings: Settings) -> float:
    channel_count = len(data.names)
    shuffle_seconds = 3e-9 + 2e-9 * settings.get("amplitude", FULL_SHUFFLE_AMPLITUDE)
    count_seconds = {2: 2.5e-11, 3: 4e-10}.get(settings["dimension"], 4e-10 * settings["dimension"])
    symbol_count = settings["surrogates"] * data.sample_count * channel_count
    return symbol_count * (shuffle_seconds + channel_count * _get_max_lag(settings) * count_seconds)


def estimate_granger_runtime(data: Recording, settings: Settings, *, is_conditional: bool = True) -> float:
    """Sum the costs of the Gram matrix, its inversion if `is_conditional`, the lasso and the guard."""
    channel_count = len(data.names)
    target_count = len(settings.get("targets") or data.names)
    max_lag = _get_max_lag(settings)
    basis_width = (settings["centres"] or 3 * max_lag + 5) if "centres" in settings else max_lag
    column_count = channel_count * basis_width
    seconds = data.sample_count * column_count * (2e-8 + 5e-11 * column_count)
    if is_conditional:
        seconds += 3e-10 * column_count**3
    if "penalty" in settings:
        seconds += target_count * (0.01 + 1.5e-7 * column_count**2)
    if settings.get("guard"):
        seconds += data.sample_count * channel_count * target_count * max_lag * 1e-8
    return seconds


def _get_max_lag(settings: Settings) -> int:
    return settings["max_lag"] or TYPICAL_MAX_LAG
