"""The compiled inner loops of the stepwise search."""

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.jit import compile_vector_kernel

CACHE_BLOCK_SIZE = 16_384
"""Samples of the vector that stay in the processor's cache while every feature is visited."""
TILE_LAG_COUNT = 5


@compile_vector_kernel
def compute_lagged_products(features: Floats, indices: Ints, vector: Floats, padding: int, max_lag: int) -> Floats:
    """Return Σ vector[t] · features[indices[k], t − lag] over t ≥ padding, as [k, lag − 1]."""
    sums = np.zeros((len(indices) + 1, max_lag + TILE_LAG_COUNT))
    padded = np.zeros(len(vector) + max_lag + TILE_LAG_COUNT, vector.dtype)
    for t in range(np.uint64(padding), np.uint64(len(vector))):
        padded[t] = vector[t]
    for start in range(0, len(vector), CACHE_BLOCK_SIZE):
        for k in range(0, len(indices), 2):
            first = features[indices[k], start : start + CACHE_BLOCK_SIZE]
            second = features[indices[min(k + 1, len(indices) - 1)], start : start + CACHE_BLOCK_SIZE]
            for lag in range(0, max_lag, TILE_LAG_COUNT):
                _accumulate_tile(first, second, padded[start + lag + 1 :], sums[k:, lag:])
    return sums[:-1, :max_lag].copy()


@compile_vector_kernel
def _accumulate_tile(first: Floats, second: Floats, future: Floats, sums: Floats) -> None:
    """Add the products of two features with five shifts of `future` to `sums`. The ten sums stay in registers."""
    a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = future.dtype.type(0)
    for t in range(len(first)):
        a0 += first[t] * future[t]
        b0 += second[t] * future[t]
        a1 += first[t] * future[t + 1]
        b1 += second[t] * future[t + 1]
        a2 += first[t] * future[t + 2]
        b2 += second[t] * future[t + 2]
        a3 += first[t] * future[t + 3]
        b3 += second[t] * future[t + 3]
        a4 += first[t] * future[t + 4]
        b4 += second[t] * future[t + 4]
    for shift, (first_sum, second_sum) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4))):
        sums[0, shift] += first_sum
        sums[1, shift] += second_sum


@compile_vector_kernel
def shift_lagged_products(
    previous: Floats, features: Floats, series: Floats, row_mask: Floats, padding: int, series_lag: int
) -> Floats:
    """Return `compute_lagged_products` of the masked `series` at `series_lag`, from the result for one lag less.

    A product equals the one with both lags lower by one, except where the mask changes, so only lag 1 needs a pass.
    """
    sums = np.empty_like(previous)
    vector = row_mask[padding:] * series[padding - series_lag : len(series) - series_lag]
    changes, steps = _find_mask_changes(row_mask)
    weights = steps * series[changes - series_lag]
    for k in range(len(features)):  # Iterating over rows would hide their contiguity from the vectorizer.
        feature = features[k]
        past = features[k, padding - 1 :]
        total = 0.0
        for t in range(len(vector)):
            total += vector[t] * past[t]
        sums[k, 0] = total
        for lag in range(2, sums.shape[1] + 1):
            total = previous[k, lag - 2]
            for index in range(len(changes)):
                total += weights[index] * feature[np.uint64(changes[index] - lag)]
            sums[k, lag - 1] = total
    return sums


@compile_vector_kernel
def _find_mask_changes(row_mask: Floats) -> tuple[Ints, Floats]:
    """Return the times at which `row_mask`, with a 0 at each end, differs from its previous value, and by how much."""
    changes = np.empty(len(row_mask) + 1, np.int64)
    count = 0
    previous = 0.0
    for t in range(len(changes)):
        value = row_mask[t] if t < len(row_mask) else 0.0
        if value != previous:
            changes[count] = t
            count += 1
            previous = value
    return changes[:count], 1.0 - 2 * (np.arange(count) % 2)


@compile_vector_kernel
def compute_pair_products(
    features: Floats, row_mask: Floats, padding: int, max_lag: int, pairs: Ints, predecessors: Ints
) -> Floats:
    """Return the masked inner product of each pair of candidates. A candidate's index is k · max_lag + lag − 1.

    `predecessors` holds the index of the earlier pair that has both lags lower by one, or −1. The two products
    differ only where the mask changes.
    """
    sums = np.zeros(len(pairs))
    mask = row_mask[padding:]
    changes, steps = _find_mask_changes(mask)
    for index in range(len(pairs)):
        first = features[pairs[index, 0] // max_lag, padding - pairs[index, 0] % max_lag - 1 :]
        second = features[pairs[index, 1] // max_lag, padding - pairs[index, 1] % max_lag - 1 :]
        total = 0.0
        if predecessors[index] < 0:
            for t in range(len(mask)):
                total += mask[t] * first[t] * second[t]
        else:
            total = sums[predecessors[index]]
            for t, step in zip(changes, steps):  # noqa: B905  numba has no strict zip.
                total += step * first[t] * second[t]
        sums[index] = total
    return sums


@compile_vector_kernel
def gather_columns(features: Floats, factors: Ints, origins: Ints, clip: float, values: Floats) -> None:
    """Fill `values`, [column, row], with products of up to two factors, which are clipped if there are two.

    `factors[column]` holds the channel, the feature and the time offset of each, or −1 for one that is absent.
    """
    is_contiguous = len(origins) > 0 and (np.diff(origins) == 1).all()
    other = np.empty(len(origins))
    for column in range(len(values)):
        output = values[column]
        first, second = factors[column]
        if first[0] < 0:
            output[:] = 1
        else:
            _gather_rows(features[first[0], first[1], first[2] :], origins, is_contiguous, output)
        if second[0] >= 0:
            _gather_rows(features[second[0], second[1], second[2] :], origins, is_contiguous, other)
            for row in range(len(output)):
                output[row] = min(max(output[row], -clip), clip) * min(max(other[row], -clip), clip)


@compile_vector_kernel
def _gather_rows(series: Floats, origins: Ints, is_contiguous: bool, output: Floats) -> None:
    """Copy `series[origins]` to `output`. An origin past the end of `series` gives its last value."""
    if is_contiguous and origins[-1] < len(series):
        window = series[origins[0] :]
        for row in range(len(output)):
            output[row] = window[row]
    else:
        for row in range(len(output)):
            output[row] = series[np.uint64(min(origins[row], len(series) - 1))]


@compile_vector_kernel
def scatter_columns(values: Floats, indices: Ints, length: int) -> Floats:
    """Return `length` columns: those of `values` at `indices`, and 0 elsewhere."""
    expanded = np.zeros((len(values), length), values.dtype)
    for row in range(len(values)):
        for column in range(len(indices)):
            expanded[row, np.uint64(indices[column])] = values[row, column]
    return expanded


@compile_vector_kernel
def compute_sequential_sums_of_squares(
    grams: Floats, groups: Ints, model_cholesky: Floats, cross_products: Floats, coefficients: Floats, ridge: float
) -> Floats:
    """Return the type I sum of squares of each member of each group, or −1 for a linearly dependent member.

    `cross_products` is [column, candidate], for the target and then the regressors, whose Gram matrix has the factor
    `model_cholesky`. `groups` is padded with −1.
    """
    projections = _solve_lower_triangular(model_cholesky, cross_products[1:])
    residual_products = cross_products[0] - coefficients @ cross_products[1:]
    width = groups.shape[1]
    sums_of_squares = np.full(groups.shape, -1.0)
    cholesky = np.zeros((width, width))
    effects = np.zeros(width)
    for group in range(len(groups)):
        for i in range(width):
            candidate = groups[group, i]
            if candidate < 0:
                break
            effect = residual_products[candidate]
            value = 0.0
            for j in range(i + 1):
                value = grams[group, i, j]
                for k in range(projections.shape[1]):
                    value -= projections[candidate, k] * projections[groups[group, j], k]
                for k in range(j):
                    value -= cholesky[i, k] * cholesky[j, k]
                if j < i:
                    cholesky[i, j] = value / cholesky[j, j]
                    effect -= cholesky[i, j] * effects[j]
            cholesky[i, i] = np.sqrt(value + ridge) if value > 4 * ridge else np.inf
            effects[i] = effect / cholesky[i, i]
            if value > 4 * ridge:
                sums_of_squares[group, i] = effects[i] ** 2
    return sums_of_squares


@compile_vector_kernel
def _solve_lower_triangular(lower: Floats, right_hand_sides: Floats) -> Floats:
    """Return the transposed solution. Unlike SciPy's solver, this releases the GIL."""
    solution = right_hand_sides.copy()
    transposed = np.empty(solution.shape[::-1])
    for i in range(len(lower)):
        row = solution[i]
        for j in range(i):
            factor, solved = lower[i, j], solution[j]
            for k in range(len(row)):
                row[k] -= factor * solved[k]
        scale = 1 / lower[i, i]
        for k in range(len(row)):
            row[k] *= scale
            transposed[k, i] = row[k]
    return transposed


@compile_vector_kernel
def find_best_lags(sums_of_squares: Floats) -> tuple[Floats, Ints, Ints]:
    """Maximize each prefix's total over the lags of `sums_of_squares`, which is [kind, window, lag, member].

    Returns the totals and their degrees of freedom, flattened, and the lag indices as [kind, window, last member].
    """
    kind_count, window_count, lag_count, width = sums_of_squares.shape
    totals = np.zeros((kind_count, window_count, width))
    df = np.zeros(totals.shape, np.int64)
    best_lags = np.zeros(totals.shape, np.int64)
    for kind, window, lag in np.ndindex(kind_count, window_count, lag_count):
        total = 0.0
        count = 0
        for member in range(width):
            if sums_of_squares[kind, window, lag, member] >= 0:
                total += sums_of_squares[kind, window, lag, member]
                count += 1
                if total >= totals[kind, window, member]:
                    totals[kind, window, member] = total
                    df[kind, window, member] = count
                    best_lags[kind, window, member] = lag
    return totals.ravel(), df.ravel(), best_lags


@compile_vector_kernel
def compute_clipped_means(series: Floats, times: Ints, firsts: Ints, lasts: Ints, starts: Ints, stops: Ints) -> Floats:
    """Return [window, row]: the mean of `series` over [time + start, time + stop), clipped to [first, last]."""
    sums = np.zeros(len(series) + 1)
    for t, value in enumerate(series):
        sums[t + 1] = sums[t] + value
    means = np.empty((len(starts), len(times)))
    for window in range(len(starts)):
        for row, time in enumerate(times):
            low = min(max(time + starts[window], firsts[row]), lasts[row])
            high = min(max(time + stops[window], low + 1), lasts[row] + 1)
            means[window, row] = (sums[high] - sums[low]) / (high - low)
    return means
