"""Transfer entropy at m = 3, with SIMD lanes that count the one-hot symbols of many sources at once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lagscope.arrays import Bools, Floats, Ints
from lagscope.influence.transfer_entropy.symbols import Symbols
from lagscope.jit import compile_vector_kernel

LANE_ALPHABET_SIZE = 6
SYMBOL_COUNT = LANE_ALPHABET_SIZE + 1
"""The last symbol is a missing value."""
LANE_COUNT = 96
"""8-bit counters in three 256-bit vectors. A lane's index is symbol · GROUP_SIZE + source."""
GROUP_SIZE = LANE_COUNT // LANE_ALPHABET_SIZE
LOWEST_BITS = 0x0101_0101_0101_0101
MAX_LANE_VALUE = 2**8 - 1


def _generate_row_addition(_: Any, totals: Any, total_row: Any, values: Any, value_row: Any) -> Any:
    """`totals[total_row] += values[value_row]` as vector instructions, which numba omits in so short a loop."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(8), LANE_COUNT)
        pointers = []
        for index in 0, 2:
            data = context.make_array(signature.args[index])(context, builder, arguments[index]).data
            offset = builder.mul(arguments[index + 1], ir.Constant(ir.IntType(64), LANE_COUNT))
            pointers.append(builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()))
        builder.store(builder.add(*(builder.load(pointer, align=1) for pointer in pointers)), pointers[0], align=1)

    return types.void(totals, types.int64, values, types.int64), generate_code


_add_row: Any = intrinsic(_generate_row_addition)


@compile_vector_kernel
def compute_lane_spectra(
    sources: Symbols, targets: Symbols, pair_mask: Bools, n_log_n: Floats, spectra: Floats
) -> None:
    """Fill `spectra`, [source, target, lag - 1], where `pair_mask` is set."""
    time_count = sources.shape[1]
    max_lag = spectra.shape[2]
    one_hot = np.empty((time_count, LANE_COUNT), np.uint8)
    padded = np.full(time_count + max_lag + 1, LANE_ALPHABET_SIZE, np.uint8)
    for first in range(0, len(sources), GROUP_SIZE):
        _encode_one_hot(sources[first : first + GROUP_SIZE], one_hot)
        for target in range(len(targets)):
            members = np.flatnonzero(pair_mask[first : first + GROUP_SIZE, target])
            if not len(members):
                continue
            padded[:time_count] = targets[target]
            for lag in range(1, max_lag + 1, 2):
                counts = _count_two_lags(one_hot, padded, lag)
                for step in range(min(2, max_lag + 1 - lag)):
                    for member in members:
                        spectra[first + member, target, lag + step - 1] = _compute_entropy(
                            counts[step], member, n_log_n
                        )


@compile_vector_kernel
def _encode_one_hot(sources: Symbols, one_hot: Ints) -> None:
    """Fill `one_hot`, [time, lane], for up to GROUP_SIZE `sources`. Each 64-bit operation serves eight of them."""
    words = one_hot.reshape(-1).view(np.uint64)
    bits = np.zeros((2, sources.shape[1]), np.uint64)
    for source in range(len(sources)):
        symbols = sources[source]
        row = bits[source // 8]
        for t in range(len(symbols)):
            row[t] |= np.uint64(1) << np.uint64(symbols[t] + source % 8 * 8)
    for t in range(sources.shape[1]):
        low, high = bits[0, t], bits[1, t]
        for symbol in range(LANE_ALPHABET_SIZE):
            index = np.uint64(2 * (t * LANE_ALPHABET_SIZE + symbol))
            words[index] = low >> np.uint64(symbol) & np.uint64(LOWEST_BITS)
            words[index + np.uint64(1)] = high >> np.uint64(symbol) & np.uint64(LOWEST_BITS)


@compile_vector_kernel
def _count_two_lags(one_hot: Ints, target: Symbols, lag: int) -> Ints:
    """Return the sums of `one_hot` as [step, past and future, lane], with the future at `lag` + step.

    One pass counts by the past and both futures, which halves the additions.
    """
    cells = np.empty(len(one_hot), np.uint16)
    future = target[lag:]
    for t in range(len(cells)):
        cells[t] = (target[t] * SYMBOL_COUNT + future[t]) * SYMBOL_COUNT + future[t + 1]
    counts = np.zeros((2, SYMBOL_COUNT**2, LANE_COUNT), np.uint32)
    lanes = np.zeros((SYMBOL_COUNT**3, LANE_COUNT), np.uint8)
    cell_counts = np.zeros(len(lanes), np.uint8)
    t = 0
    while t < len(cells):
        cell = cells[t]
        while t < len(cells) and cell_counts[cell] < MAX_LANE_VALUE:
            cell = cells[np.uint64(t)]
            _add_row(lanes, cell, one_hot, t)
            cell_counts[cell] += 1
            t += 1
        _flush_lanes(lanes, cell_counts, cell, cell + 1, counts)
    _flush_lanes(lanes, cell_counts, 0, len(lanes), counts)
    return counts


@compile_vector_kernel
def _flush_lanes(lanes: Ints, cell_counts: Ints, start: int, stop: int, counts: Ints) -> None:
    """Move the rows of `lanes` from `start` to `stop` into the table of each of the two lags."""
    for cell in range(start, stop):
        if cell_counts[cell]:
            cell_counts[cell] = 0
            row = lanes[cell]
            earlier = counts[0, cell // SYMBOL_COUNT]
            later = counts[1, cell // SYMBOL_COUNT**2 * SYMBOL_COUNT + cell % SYMBOL_COUNT]
            for lane in range(len(row)):
                earlier[lane] += row[lane]
                later[lane] += row[lane]
                row[lane] = 0


@compile_vector_kernel
def _compute_entropy(counts: Ints, source: int, n_log_n: Floats) -> float:
    """Return the conditional mutual information of one source's lanes in `counts`, [past and future, lane]."""
    size = LANE_ALPHABET_SIZE
    flat = counts.reshape(-1)
    information = 0.0
    total = np.uint64(0)
    for past in range(size):
        table = flat[past * SYMBOL_COUNT * LANE_COUNT + source :]
        past_count = np.uint64(0)
        for i in range(size):
            future_count = source_count = np.uint64(0)
            for j in range(size):
                information += n_log_n[table[i * LANE_COUNT + j * GROUP_SIZE]]
                future_count += table[i * LANE_COUNT + j * GROUP_SIZE]
                source_count += table[j * LANE_COUNT + i * GROUP_SIZE]
            information -= n_log_n[future_count] + n_log_n[source_count]
            past_count += future_count
        information += n_log_n[past_count]
        total += past_count
    return max(information, 0.0) / max(total, np.uint64(1))
