"""`find_oscillations`: narrow spectral peaks that channels share, and the control loops where they start.

A sticking valve makes a non-sinusoidal cycle, and each unit downstream filters its harmonics out. Reference:
Thornhill and Horch 2007, "Advances and new directions in plant-wide disturbance detection and diagnosis".
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # SciPy imports its submodules on first use, and scipy.signal is slow to import.
from scipy.fft import fft, ifft, next_fast_len, rfft, rfftfreq
from scipy.special import fdtri

from lagscope.arrays import Bools, Floats, interpolate_gaps
from lagscope.errors import InputError
from lagscope.formatting import format_list, select_time_unit
from lagscope.influence.api import infer
from lagscope.influence.network import Network
from lagscope.preprocessing.pipeline import preprocess
from lagscope.readers.dataframes import convert_to_recording
from lagscope.recording import Recording

MIN_CYCLE_COUNT = 8
MIN_PERIOD = 2.2
MIN_SAMPLE_COUNT = 64
PEAK_BAND = 1.1
SIDE_BAND = (1.25, 1.7)
"""As ratios to a peak's frequency, on both sides."""
MIN_PROMINENCE = 6.0
"""Of a peak's power density over that of its stronger side band. A well-damped loop's resonance stays below it."""
MIN_SHARED_PROMINENCE = 3.0
PEAK_ALPHA = 1e-5
SHARED_ALPHA = 1e-2
MIN_POWER_FRACTION = 0.05
"""Of a channel's power above a quarter of the peak's frequency, so that slow trends do not count."""
HARMONICS = np.arange(2, 8)
HARMONIC_TOLERANCE = 0.06
DRIVEN_LOG_PENALTY = 1.5
"""Subtracted from a loop's log harmonic distortion if another oscillating loop drives it."""
INDICATOR_LOG_PENALTY = 1.0
"""Likewise for a tag that belongs to no loop, since it takes a loop to sustain a limit cycle."""
LOOP_TAG = re.compile(r"(.+?)(?:[\s._:/-]+|(?<=\d))(?:pv|sp|op|mv|sv|out)|(?:pv|sp|op|mv|sv)[\s._:/-]*(\d.*)", re.I)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Oscillation:
    period: float
    """In samples."""
    period_seconds: float | None
    channels: tuple[str, ...]
    """The channels that share it, strongest first."""
    sources: tuple[str, ...]
    """Their control loops, with the likeliest source first. A channel that belongs to no loop stands for itself."""
    power_fractions: Floats
    """[channel]: the fraction of each channel's power that lies in the peak."""
    frequencies: Floats
    """In cycles per sample."""
    spectra: Floats
    """[channel, frequency], each with a sum of 1."""

    @property
    def period_text(self) -> str:
        if not self.period_seconds:
            return f"{float(f'{self.period:.3g}'):g} samples"
        unit, unit_seconds = select_time_unit(self.period_seconds)
        return f"{self.period_seconds / unit_seconds:.3g} {unit}"

    @property
    def source_channels(self) -> tuple[str, ...]:
        """The channels of the likeliest source."""
        return tuple(name for name in self.channels if get_loop_name(name) == self.sources[0])

    @property
    def description(self) -> str:
        verb = "oscillates" if len(self.channels) == 1 else "oscillate"
        source = f" It most likely starts in {self.sources[0]}." if len(self.sources) > 1 else ""
        return f"{format_list(self.channels, 4)} {verb} every {self.period_text}.{source}"

    def __repr__(self) -> str:
        return self.description


def find_oscillations(data: Any, *, network: Network | None = None) -> list[Oscillation]:
    """Find the sustained oscillations of a plant, strongest first.

    Args:
        data: Anything that `infer` takes. Of several runs, the longest is used.
        network: The data's network. Without it, one is inferred among the channels of each oscillation.
    """
    recording = preprocess(convert_to_recording(data)).data
    values = max(recording.runs, key=len)
    if len(values) < MIN_SAMPLE_COUNT:
        raise InputError(f"Oscillations need a run of {MIN_SAMPLE_COUNT} samples, not {len(values)}.")
    detrended = [scipy.signal.detrend(interpolate_gaps(channel)) for channel in values.T]
    series = np.reshape(detrended, (-1, len(values)))
    power = np.abs(rfft(series * scipy.signal.windows.tukey(len(values), 0.2))) ** 2
    cumulative = np.pad(power.cumsum(1), ((0, 0), (1, 0)))
    centers = np.geomspace(MIN_CYCLE_COUNT, len(values) / MIN_PERIOD, int(50 * np.log(len(values))))
    peak_power, peak_counts = _sum_band(cumulative, centers / PEAK_BAND, centers * PEAK_BAND)
    below, below_counts = _sum_band(cumulative, centers / SIDE_BAND[1], centers / SIDE_BAND[0])
    above, above_counts = _sum_band(cumulative, centers * SIDE_BAND[0], centers * SIDE_BAND[1])
    is_cut_off = centers * SIDE_BAND[1] > len(values) / 2  # By the Nyquist frequency, so the lower side band stands in.
    above, above_counts = np.where(is_cut_off, below, above), np.where(is_cut_off, below_counts, above_counts)
    prominence = peak_power / peak_counts / (np.maximum(below / below_counts, above / above_counts) + 1e-300)
    fractions = peak_power / (_sum_band(cumulative, centers / 4, np.full(len(centers), np.inf))[0] + 1e-300)
    # A cycle takes two changes of value. Faster peaks are the side lobes of a held value, such as an analyser's.
    change_counts = np.count_nonzero(np.diff(values, axis=0), axis=0)
    fractions *= 2 * centers < SIDE_BAND[0] * change_counts[:, None]
    # Periodogram ordinates are exponential, so a ratio of band means has an F distribution.
    threshold = np.maximum(fdtri(2 * peak_counts, 2 * above_counts, 1 - PEAK_ALPHA), MIN_PROMINENCE)
    is_peak = (prominence > threshold) & (fractions > MIN_POWER_FRACTION)
    shared_threshold = np.maximum(fdtri(2 * peak_counts, 2 * below_counts, 1 - SHARED_ALPHA), MIN_SHARED_PROMINENCE)
    is_shared = (prominence > np.minimum(shared_threshold, threshold)) & (fractions > MIN_POWER_FRACTION)
    strengths = (fractions * is_peak).sum(0)
    oscillations = []
    while strengths.any():
        index = strengths.argmax()
        channels = np.flatnonzero(is_shared[:, index])
        channels = channels[np.argsort(-fractions[channels, index])]
        bins = np.arange(round(centers[index] / PEAK_BAND), min(round(centers[index] * PEAK_BAND) + 1, power.shape[1]))
        spectra = power[channels] / power[channels].sum(1, keepdims=True)
        peak_bin = np.average(bins, weights=spectra[:, bins].sum(0))
        period = float(len(values) / peak_bin)
        oscillation = Oscillation(
            period=period,
            period_seconds=recording.interval and period * recording.interval,
            channels=tuple(recording.names[channel] for channel in channels),
            sources=_rank_sources(recording.select_channels(channels.tolist()), series[channels], period, network),
            power_fractions=fractions[channels, index],
            frequencies=rfftfreq(len(values)),
            spectra=spectra,
        )
        oscillations.append(oscillation)
        is_peak[:, np.abs(np.log(centers / peak_bin)) < np.log(SIDE_BAND[0])] = False
        for harmonic in HARMONICS:
            is_harmonic = np.abs(np.log(centers / peak_bin / harmonic)) < np.log(PEAK_BAND) + HARMONIC_TOLERANCE
            is_peak[np.ix_(channels, is_harmonic)] = False
        strengths = (fractions * is_peak).sum(0)
    return oscillations


def get_loop_name(channel: str) -> str:
    """Return "FC101" for "FC101.PV", "FC101_SP" or "FC101OP", "loop 3" for "PV3", and any other name unchanged."""
    match = LOOP_TAG.fullmatch(channel)
    return (match[1] or f"loop {match[2]}") if match else channel


def _sum_band(cumulative: Floats, low_bins: Floats, high_bins: Floats) -> tuple[Floats, Floats]:
    """Return the power in each band, [channel, band], and the number of its bins. Both ends are included."""
    starts = np.rint(low_bins.clip(max=cumulative.shape[1] - 2)).astype(int)
    stops = np.rint(high_bins.clip(max=cumulative.shape[1] - 2)).astype(int) + 1
    return cumulative[:, stops] - cumulative[:, starts], stops - starts


def _rank_sources(recording: Recording, series: Floats, period: float, network: Network | None) -> tuple[str, ...]:
    """Rank the loops by the harmonic distortion of their most distorted channel, with driven loops lower."""
    loops = np.array([get_loop_name(name) for name in recording.names])
    if len(set(loops)) == 1:
        return (str(loops[0]),)
    scores = np.log(_compute_harmonic_distortion(series, period))
    scores -= INDICATOR_LOG_PENALTY * (loops == np.array(recording.names))
    scores -= DRIVEN_LOG_PENALTY * _find_driven_channels(network or infer(recording), recording.names, loops)
    return tuple(dict.fromkeys(loops[np.argsort(-scores, kind="stable")].tolist()))


def _compute_harmonic_distortion(series: Floats, period: float) -> Floats:
    """Return each channel's power in harmonics that are locked to the cycle's phase, over its fundamental's.

    The phase comes from the first channel's analytic signal, so a wandering period does not smear the harmonics.
    """
    length = next_fast_len(series.shape[1])
    frequencies = np.arange(length) / length * period
    phases = np.angle(ifft(fft(series[0], length) * (np.abs(frequencies - 1) < 0.5) * (frequencies < period / 2)))[
        : series.shape[1]
    ]
    orders = np.r_[1, HARMONICS[period > 2 * HARMONICS]]
    power = np.abs(series @ np.exp(-1j * np.outer(phases, orders))) ** 2
    return power[:, 1:] @ orders[1:] / power[:, 0] + 0.01


def _find_driven_channels(network: Network, names: tuple[str, ...], loops: np.ndarray) -> Bools:
    """Mark the channels of each loop that has more incoming than outgoing weight with some other loop."""
    indices = [network.get_channel_index(name) for name in names]
    is_member = np.unique(loops)[:, None] == loops
    weights = is_member @ (network.weights * network.adjacency)[np.ix_(indices, indices)] @ is_member.T
    return (weights > weights.T).any(0) @ is_member
