"""Choice of the time scale and of long lags, from prewhitened cross-correlations (Box and Jenkins' identification)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, next_fast_len, rfft

from lagscope import parallel
from lagscope.arrays import Floats, Ints, concatenate_runs, forward_fill
from lagscope.regression.design import LagWindow, get_median_run_length
from lagscope.regression.least_squares import compute_gram, solve_normal_equations

DEFAULT_WINDOW_LENGTH = 10
MAX_EXHAUSTIVE_LAG = 50
"""A `max_lag` up to this is searched lag by lag, at the recording's own time scale."""
SCALE_FACTOR = 2
MIN_BLOCK_COUNT = 300
MAX_SCANNED_LAG = 1_000
MIN_SCANNED_BLOCK_COUNT = 50
MAX_SCAN_SIZE = 3 * 10**7
"""Of pairs × lags. A wide plant reaches long delays at its coarser scales."""
MAX_SCANNED_SAMPLE_COUNT = 30_000
PREWHITENING_ORDER = 8
INNOVATION_CLIP = 4.0
MIN_EVENT_COUNT = 8
"""No innovation counts for more than the one of this rank, so that a few shared steps make no peak."""
PEAK_WIDTH = 3
PEAK_ALPHA = 1e-3
MIN_PEAK_R2 = 0.004
MIN_INFORMATION_FRACTION = 0.87
"""The time scale is the finest that holds this fraction of the best scale's information."""
UNAVERAGED_PREFERENCE = 1.07
"""The recording's own time scale needs no refinement of dead times, so its information counts this much more."""
MAX_OVERSAMPLED_FRACTION = 0.25
"""With less at the recording's own scale, sensor noise hides weak links, so the coarsest adequate scale is taken."""
INFORMATION_FLOOR = 20.0
MAX_LONG_WINDOW_COUNT = 8
MAX_TILED_WINDOW_COUNT = 40
WINDOW_STRIDE = 6
TARGET_BATCH_SIZE = 32
STAGE = "Choosing the time scale"


@dataclass(frozen=True, eq=False)
class LagPlan:
    """How the lags are searched. `window_length` and `long_windows` count blocks of `block_size` samples."""

    block_size: int
    window_length: int
    long_windows: dict[int, list[LagWindow]]
    max_lag: int
    """The longest delay searched, in samples."""


@dataclass(frozen=True, eq=False)
class _Scan:
    information: Floats
    """[channel]: the log-likelihood ratio of its strongest significant cross-correlation peak, or 0."""
    peak_lags: Ints
    """[source, target]: the lag of the strongest significant peak beyond the default window, or 0."""
    peak_r2: Floats
    lag_count: int
    block_size: int


def plan_lags(runs: Sequence[Floats], max_lag: int | None) -> LagPlan:
    """Choose the time scale, and for each target the windows of long lags, up to `max_lag` samples if given."""
    run_length = get_median_run_length(runs)
    if max_lag and max_lag <= MAX_EXHAUSTIVE_LAG:
        return LagPlan(1, max_lag, {}, max_lag)
    window_length = min(max(run_length // 12, 1), DEFAULT_WINDOW_LENGTH)
    if window_length < DEFAULT_WINDOW_LENGTH:
        return LagPlan(1, window_length, {}, window_length)
    block_sizes = [1]
    while (size := block_sizes[-1] * SCALE_FACTOR) <= min(run_length / MIN_BLOCK_COUNT, (max_lag or np.inf) / 10):
        block_sizes.append(size)
    scan_scale = partial(_scan_time_scale, runs, max_lag)
    if runs[0].shape[1] <= TARGET_BATCH_SIZE:
        scans = parallel.map_parallel(scan_scale, block_sizes, STAGE)
    else:  # Each scale is parallel by batches of targets, which needs less memory.
        scans = list(map(scan_scale, block_sizes))
    information = np.array([scan.information for scan in scans])
    # The geometric mean over the linked channels favours the scale at which the weakest of them is visible.
    log_means = np.log(information + INFORMATION_FLOOR).sum(1) / max(information.any(0).sum(), 1)
    log_means[0] += np.log(UNAVERAGED_PREFERENCE)
    fractions = np.exp(log_means - log_means.max())
    adequate_scales = np.flatnonzero(fractions >= MIN_INFORMATION_FRACTION)
    scale = adequate_scales[-1 if fractions[0] < MAX_OVERSAMPLED_FRACTION else 0]
    long_windows = _select_long_windows(scans[scale:], max_lag)
    longest_lag = max(scan.lag_count * size for scan, size in zip(scans[scale:], block_sizes[scale:], strict=True))
    return LagPlan(block_sizes[scale], window_length, long_windows, longest_lag)


def _select_long_windows(scans: list[_Scan], max_lag: int | None) -> dict[int, list[LagWindow]]:
    """Center a window on each pair's peak, taken from the finest of `scans` that shows one."""
    peak_lags = np.zeros(scans[0].peak_lags.shape, int)
    for scan in scans:
        lags = scan.peak_lags * scan.block_size // scans[0].block_size
        is_new = (peak_lags == 0) & (lags >= DEFAULT_WINDOW_LENGTH - 1)
        peak_lags[is_new] = lags[is_new]
    peak_r2 = np.max([scan.peak_r2 for scan in scans], 0)
    first_lags = peak_lags - DEFAULT_WINDOW_LENGTH // 2
    if max_lag:
        first_lags = first_lags.clip(max=max_lag // scans[0].block_size - DEFAULT_WINDOW_LENGTH + 1)
    long_windows = {}
    for target in np.flatnonzero(peak_lags.any(0)).tolist():
        sources = sorted(np.flatnonzero(peak_lags[:, target]).tolist(), key=lambda source: -peak_r2[source, target])
        windows = [LagWindow(source, int(first_lags[source, target])) for source in sources]
        windows = windows[:MAX_LONG_WINDOW_COUNT]
        # A slow pair's peak blends its direct and indirect paths, so the lags before and after it are searched too.
        last_start = max(window.first_lag for window in windows) + WINDOW_STRIDE * (not max_lag)
        starts = range(1 + WINDOW_STRIDE, last_start + 1, WINDOW_STRIDE)
        if scans[0].block_size > 1 and len(starts) * len(windows) <= MAX_TILED_WINDOW_COUNT:
            windows += [LagWindow(window.channel, start) for window in windows for start in starts]
        long_windows[target] = list(dict.fromkeys(windows))
    return long_windows


def compute_block_means(run: Floats, block_size: int) -> Floats:
    """Return the means of consecutive blocks of rows, NaN where at least half of a block is missing."""
    if block_size == 1:
        return run
    blocks = run[: len(run) // block_size * block_size].reshape(-1, block_size, run.shape[1])
    counts = np.count_nonzero(~np.isnan(blocks), 1)
    return np.nansum(blocks, 1) / np.where(2 * counts > block_size, counts, np.nan)


def _scan_time_scale(runs: Sequence[Floats], max_lag: int | None, block_size: int) -> _Scan:
    runs = [compute_block_means(run[: MAX_SCANNED_SAMPLE_COUNT * block_size], block_size) for run in runs]
    channel_count = runs[0].shape[1]
    lag_count = max(min(MAX_SCANNED_LAG // block_size, MAX_SCAN_SIZE // channel_count**2), MIN_SCANNED_BLOCK_COUNT)
    lag_count = min(max_lag // block_size if max_lag else lag_count, get_median_run_length(runs) // 5)
    lag_count = max(lag_count, DEFAULT_WINDOW_LENGTH)
    values = concatenate_runs(runs, lag_count)[:MAX_SCANNED_SAMPLE_COUNT]
    innovations = np.array([prewhiten(series) for series in values.T], np.float32)
    # Overlap-save: each target segment is correlated with the source segment that starts lag_count samples earlier.
    fft_length = next_fast_len(2 * lag_count, real=True)
    hop = fft_length - lag_count
    padded = np.pad(innovations, ((0, 0), (lag_count, -len(values) % hop)))
    source_spectra = rfft(sliding_window_view(padded, fft_length, 1)[:, ::hop]).transpose(2, 0, 1).copy()
    target_spectra = rfft(padded[:, lag_count:].reshape(channel_count, -1, hop), fft_length).transpose(2, 1, 0).conj()
    row_counts = np.count_nonzero(innovations, 1).clip(min=1)
    work = partial(_find_peaks, source_spectra, target_spectra, row_counts, fft_length, lag_count)
    results = parallel.map_parallel(work, batched(range(channel_count), TARGET_BATCH_SIZE, strict=False), STAGE)
    information, peak_lags, peak_r2 = (np.concatenate(parts, -1) for parts in zip(*results, strict=True))
    information = np.maximum(information.max(0), information.max(1))
    total_row_count = sum(map(len, runs))
    return _Scan(information * max(total_row_count / len(values), 1), peak_lags, peak_r2, lag_count, block_size)


def _find_peaks(
    source_spectra: np.ndarray,
    target_spectra: np.ndarray,
    row_counts: Ints,
    fft_length: int,
    lag_count: int,
    targets: tuple[int, ...],
) -> tuple[Floats, Ints, Floats]:
    cross_spectra = source_spectra @ np.ascontiguousarray(target_spectra[..., targets])
    r2 = irfft(cross_spectra, fft_length, axis=0)[lag_count::-1] ** 2  # [lag, source, target]
    own = targets, range(len(targets))
    r2[0, *own] = 0
    counts = row_counts[list(targets)]
    # A shared cycle raises a pair's correlations at all lags, so a peak is also measured against the other lags.
    null_r2 = np.maximum(1 / counts, np.median(r2[:: lag_count // 100 + 1], 0) / 0.455)
    threshold = 2 * np.log(len(row_counts) ** 2 * lag_count / PEAK_ALPHA) * null_r2
    peaks = sum(r2[offset : len(r2) - PEAK_WIDTH + 1 + offset] for offset in range(PEAK_WIDTH))
    strongest = np.max(peaks, 0)
    strongest[own] = 0
    strongest = np.where(strongest > threshold + PEAK_WIDTH * null_r2, strongest, 0)
    information = -counts / 2 * np.log1p(-strongest.clip(max=0.9))
    # A channel's own peak is a seasonal term. Another's must dominate, since a shared cycle has one peak per period.
    r2[: PREWHITENING_ORDER + 1, *own] = 0
    peak_lags = r2.argmax(0)
    peak_r2 = r2.max(0)
    is_peak = peak_r2 > np.maximum(threshold, MIN_PEAK_R2)
    return information, peak_lags * is_peak, peak_r2 * is_peak


def prewhiten(series: Floats) -> Floats:
    """Return the winsorized autoregressive residuals of `series`, with unit norm and 0 where they are missing."""
    innovations = np.zeros(len(series))
    is_observed = ~np.isnan(series)
    if is_observed.sum() <= 4 * PREWHITENING_ORDER:
        return innovations
    observed = series[is_observed]
    filled = (series - observed.mean()) / (observed.std() or 1)
    if not is_observed.all():
        filled = np.nan_to_num(forward_fill(filled), nan=filled[is_observed.argmax()])
    lagged = sliding_window_view(filled, len(series) - PREWHITENING_ORDER).copy()
    is_row = is_observed[PREWHITENING_ORDER:] & is_observed[PREWHITENING_ORDER - 1 : -1]
    lagged *= is_row
    gram = compute_gram(lagged)
    residuals = lagged[-1] - solve_normal_equations(gram[:-1, :-1], gram[:-1, -1]) @ lagged[:-1]
    bound = INNOVATION_CLIP * np.sqrt(residuals @ residuals / max(is_row.sum(), 1))
    bound = min(bound, np.partition(np.abs(residuals), -MIN_EVENT_COUNT)[-MIN_EVENT_COUNT] or np.inf)
    residuals = residuals.clip(-bound, bound)
    residuals -= is_row * residuals.sum() / max(is_row.sum(), 1)
    innovations[PREWHITENING_ORDER:] = residuals / (np.linalg.norm(residuals) + 1e-300)
    return innovations
