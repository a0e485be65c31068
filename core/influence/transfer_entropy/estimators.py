"""The SSSTES and RSSTE estimators: a spectrum's peak must exceed every surrogate at every lag (equations 6, 7)."""

from dataclasses import dataclass
from functools import partial
from math import factorial
from typing import Any, Self
from zlib import crc32

import numpy as np

from lagscope.arrays import Bools, Floats, Ints, concatenate_runs
from lagscope.errors import InputError
from lagscope.formatting import format_count
from lagscope.influence.results import MethodResult, Spectra
from lagscope.influence.transfer_entropy.counting import compute_transfer_entropy
from lagscope.influence.transfer_entropy.surrogates import draw_time_shifts, generate_shuffled_surrogates
from lagscope.influence.transfer_entropy.symbols import Symbols, compute_ordinal_symbols
from lagscope.limits import require_memory
from lagscope.parallel import get_thread_count, imap_parallel
from lagscope.recording import Recording

MAX_BATCH_SYMBOLS = 2 * 10**7
MAX_BATCH_SURROGATES = 25
MARGINAL_PEAK_RATIO = 1.7
"""A peak is marginal below this multiple of the shift threshold, with both measured from the shifts' median."""
RETEST_SHIFT_FACTOR = 10
"""A marginal peak is retested with this many times as many shifts."""


@dataclass(frozen=True)
class SurrogateTest:
    """The data and settings shared by all tasks. `series` is [channel, time], with the runs concatenated."""

    series: Floats
    run_indices: Ints
    seed_keys: list[list[int]]
    max_lag: int
    amplitude: float | None
    dimension: int
    delay: int
    surrogate_count: int

    @classmethod
    def from_recording(
        cls,
        data: Recording,
        seed: int,
        max_lag: int,
        amplitude: float | None,
        dimension: int,
        delay: int,
        surrogate_count: int,
    ) -> Self:
        padding = max_lag + (dimension - 1) * delay
        series = np.ascontiguousarray(concatenate_runs(data.runs, padding).T)
        run_indices = np.repeat(np.arange(len(data.runs)), [len(run) + padding for run in data.runs])
        # Seeding by name makes a pair's surrogates independent of the other channels in the recording.
        seed_keys = [[seed, crc32(name.encode())] for name in data.names]
        return cls(series, run_indices, seed_keys, max_lag, amplitude, dimension, delay, surrogate_count)

    def compute_symbols(self, series: Floats) -> Symbols:
        return compute_ordinal_symbols(series, self.dimension, self.delay)

    def generate_surrogate_symbols(self, batch: range) -> Symbols:
        """Return the symbols of the shuffled surrogates in `batch`, [surrogate, channel, time]."""
        symbols = np.empty((len(batch), *self.series.shape), np.uint8)
        for channel, (series, seed_key) in enumerate(zip(self.series, self.seed_keys, strict=True)):
            surrogates = generate_shuffled_surrogates(series, self.run_indices, self.amplitude, seed_key, batch)
            symbols[:, channel] = self.compute_symbols(surrogates)
        return symbols

    def compute_spectra(self, sources: Symbols, targets: Symbols, pair_mask: Bools) -> Floats:
        return compute_transfer_entropy(sources, targets, pair_mask, self.max_lag, factorial(self.dimension))

    def split_batches(self, count: int, symbols_per_surrogate: int) -> list[range]:
        batch_size = min(max(MAX_BATCH_SYMBOLS // symbols_per_surrogate, 1), MAX_BATCH_SURROGATES)
        return [range(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def infer_ssstes(
    data: Recording,
    allowed: Bools,
    *,
    seed: int,
    max_lag: int,
    amplitude: float | None,
    dimension: int,
    delay: int,
    surrogates: int,
    guard: bool,
) -> MethodResult:
    """Test the symbolic transfer entropy spectrum of each pair in `allowed[source, target]` against surrogates.

    Symbols have `dimension` values, `delay` apart. `surrogates` small shuffles of `amplitude` samples form the null
    distribution. With `guard`, an edge must also exceed as many circular time shifts of its source.
    Reference: Hu, Zhao and Ai (2016), Entropy 18, 328.
    """
    require_memory(
        allowed.size * max_lag * 24 * (2 + get_thread_count()), "Lower the longest lag or choose fewer channels."
    )
    test = SurrogateTest.from_recording(data, seed, max_lag, amplitude, dimension, delay, surrogates)
    symbols = test.compute_symbols(test.series)
    _validate_symbol_count(symbols, dimension)
    observed = test.compute_spectra(symbols, symbols, allowed)
    peaks = observed.max(-1)
    low, high, exceedances = _run_shuffle_test(test, allowed, peaks)
    p_values = (1 + exceedances) / (1 + surrogates)
    passes_shuffle_test = allowed & (exceedances == 0)
    shift_level = np.zeros_like(peaks)
    sources = np.flatnonzero(passes_shuffle_test.any(1) & guard)
    test_source = partial(_run_time_shift_test, test, symbols, passes_shuffle_test, peaks)
    shift_results = imap_parallel(test_source, sources, "Shifting sources in time")
    for source, (level, shift_p_values) in zip(sources, shift_results, strict=True):
        shift_level[source] = level
        p_values[source] = np.maximum(p_values[source], shift_p_values)
    adjacency = passes_shuffle_test & (peaks - Spectra.TIE_TOLERANCE > shift_level)

    spectra = Spectra(observed=observed, low=low, high=high, shift_level=shift_level)
    return MethodResult(
        adjacency=adjacency,
        weights=peaks * adjacency,
        lags=(observed.argmax(-1) + 1) * adjacency,
        scores=peaks / (spectra.level + Spectra.TIE_TOLERANCE),
        p_values=p_values,
        notes=_describe_guard_rejections(int((passes_shuffle_test & ~adjacency).sum())),
        spectra=spectra,
    )


def infer_rsste(data: Recording, allowed: Bools, **settings: Any) -> MethodResult:
    """RSSTE: `infer_ssstes` with random permutations as surrogates."""
    return infer_ssstes(data, allowed, amplitude=None, **settings)


def _validate_symbol_count(symbols: Symbols, dimension: int) -> None:
    alphabet_size = factorial(dimension)
    observed_count = int(np.sort((symbols < alphabet_size).sum(1))[-2])
    if observed_count < alphabet_size**2:
        raise InputError(
            f"dimension={dimension} requires at least {alphabet_size**2:,} samples without gaps; the data have "
            f"{observed_count:,}. Lower the pattern length m (dimension) or its spacing τ (delay), "
            "or provide more data.",
            "dimension",
        )


def _run_shuffle_test(test: SurrogateTest, allowed: Bools, peaks: Floats) -> tuple[Floats, Floats, Ints]:
    """Return the surrogates' minimum and maximum at each lag, and the number whose peak reaches `peaks`."""
    batches = test.split_batches(test.surrogate_count, test.series.size)
    results = imap_parallel(partial(_run_shuffle_batch, test, allowed, peaks), batches, "Testing surrogates")
    low, high, exceedances = next(results)
    for batch_low, batch_high, batch_exceedances in results:
        low = np.minimum(low, batch_low)
        high = np.maximum(high, batch_high)
        exceedances = exceedances + batch_exceedances
    return low, high, exceedances


def _run_shuffle_batch(test: SurrogateTest, allowed: Bools, peaks: Floats, batch: range) -> tuple[Floats, Floats, Ints]:
    shape = (*allowed.shape, test.max_lag)
    low = np.full(shape, np.inf)
    high = np.zeros(shape)
    exceedances = np.zeros(allowed.shape, int)
    for symbols in test.generate_surrogate_symbols(batch):
        spectra = test.compute_spectra(symbols, symbols, allowed)
        np.minimum(low, spectra, out=low)
        np.maximum(high, spectra, out=high)
        exceedances += spectra.max(-1) >= peaks - Spectra.TIE_TOLERANCE
    return low, high, exceedances


def _run_time_shift_test(
    test: SurrogateTest, symbols: Symbols, candidates: Bools, peaks: Floats, source: int
) -> tuple[Floats, Floats]:
    """Return the threshold and the p value for each target in `candidates[source]`.

    A marginal exceedance may be Monte Carlo error, so it must reach half that p value in a larger sample of shifts.
    """
    rng = np.random.default_rng([*test.seed_keys[source], 1])
    targets = candidates[source]
    peak = peaks[source] - Spectra.TIE_TOLERANCE
    level, p_values = np.zeros((2, len(symbols)))
    for shift_factor, p_value_factor in (1, 1), (RETEST_SHIFT_FACTOR, 2):
        shifts = draw_time_shifts(symbols.shape[1], test.max_lag, shift_factor * (1 + test.surrogate_count) - 1, rng)
        null_peaks = np.sort(_compute_shifted_peaks(test, symbols[source], symbols[targets], shifts), axis=0)
        rank = max((1 + len(null_peaks)) // (p_value_factor * (1 + test.surrogate_count)), 1)
        level[targets] = np.maximum(level[targets], null_peaks[-rank])
        stage_p_values = p_value_factor * (1 + (null_peaks >= peak[targets]).sum(0)) / (1 + len(null_peaks))
        p_values[targets] = np.clip(stage_p_values, p_values[targets], 1)
        median = np.zeros(len(symbols))
        median[targets] = null_peaks[len(null_peaks) // 2]
        targets = targets & (level < peak) & (peak - median < MARGINAL_PEAK_RATIO * (level - median))
        if not targets.any():
            break
    return level, p_values


def _compute_shifted_peaks(test: SurrogateTest, source: Symbols, targets: Symbols, shifts: Ints) -> Floats:
    """Return the peak of each spectrum, [shift, target]."""
    rotations = np.lib.stride_tricks.sliding_window_view(np.tile(source, 2), len(source))
    peaks = []
    for batch in test.split_batches(len(shifts), len(source)):
        all_pairs = np.ones((len(batch), len(targets)), bool)
        peaks.append(test.compute_spectra(rotations[shifts[batch]], targets, all_pairs).max(-1))
    return np.concatenate(peaks)


def _describe_guard_rejections(removed_count: int) -> tuple[str, ...]:
    if not removed_count:
        return ()
    return (f"The guard removed {format_count(removed_count, 'edge')} that beat the shuffles but not the time shifts.",)
