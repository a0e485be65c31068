"""Wald forms of blocks of columns, and their stepwise selection with the sweep operator (Goodnight 1979)."""

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.jit import compile_vector_kernel


@compile_vector_kernel
def select_blocks(gram: Floats, starts: Ints, stops: Ints, penalties: Floats) -> tuple[float, Bools]:
    """Minimize log(rss) plus the penalties of the selected blocks, by adding or dropping one block at a time.

    The target is column 0 of `gram`, and block k holds the columns from `starts[k]` to `stops[k]`, exclusive.
    Returns the minimum and which blocks are selected.
    """
    sizes = stops - starts
    columns = np.zeros(1 + sizes.sum(), np.uint64)
    stops = 1 + sizes.cumsum()
    for block in range(len(sizes)):
        columns[stops[block] - sizes[block] : stops[block]] = np.arange(starts[block], starts[block] + sizes[block])
    starts = stops - sizes
    swept = np.empty((len(columns), len(columns)))
    for i in range(len(columns)):
        for j in range(len(columns)):
            swept[i, j] = gram[columns[i], columns[j]]
    is_selected = np.zeros(len(starts), np.bool_)
    members = np.arange(1, len(columns))
    for _ in range(4 * len(starts)):
        best_change = -1e-9
        best_block = -1
        # The diagonal block of a selected block is negative definite, so its form is negative.
        forms = compute_wald_forms(swept, swept[0], members, sizes)
        for block in range(len(starts)):
            change = np.log(1 - forms[block] / swept[0, 0]) + (
                -penalties[block] if is_selected[block] else penalties[block]
            )
            if change < best_change:
                best_change = change
                best_block = block
        if best_block < 0:
            break
        _sweep_block(swept, starts[best_block], stops[best_block], -1.0 if is_selected[best_block] else 1.0)
        is_selected[best_block] = not is_selected[best_block]
    return np.log(swept[0, 0]) + penalties[is_selected].sum(), is_selected


@compile_vector_kernel
def compute_wald_forms(covariance: Floats, coefficients: Floats, indices: Ints, sizes: Ints) -> Floats:
    """Return b′ V⁻¹ b for each group of `sizes` consecutive entries of `indices`, by Gaussian elimination.

    Each V is positive or negative definite, so a pivot of the other sign is rounding error and is skipped.
    """
    forms = np.zeros(len(sizes))
    width = max(sizes) if len(sizes) else 0
    augmented = np.empty((width, width + 1))
    start = 0
    for group, size in enumerate(sizes):
        for i in range(size):
            augmented[i, size] = coefficients[indices[start + i]]
            for j in range(i, size):
                augmented[i, j] = covariance[indices[start + i], indices[start + j]]
        for i in range(size):
            if augmented[i, i] * augmented[0, 0] > 0:
                forms[group] += augmented[i, size] ** 2 / augmented[i, i]
                for j in range(i + 1, size):
                    factor = augmented[i, j] / augmented[i, i]
                    for k in range(np.uint64(j), np.uint64(size + 1)):
                        augmented[j, k] -= factor * augmented[i, k]
        start += size
    return forms


@compile_vector_kernel
def _sweep_block(matrix: Floats, start: int, stop: int, sign: float) -> None:
    """Sweep the pivots from `start` to `stop` with one matrix product, or undo that if `sign` is −1."""
    inverse = matrix[start:stop, start:stop].copy()
    for pivot in range(stop - start):
        _sweep_column(inverse, pivot)
    rows = matrix[start:stop].copy()
    coefficients = inverse @ rows
    update = rows.T @ coefficients
    for i in range(len(matrix)):
        output, change = matrix[i], update[i]
        for j in range(len(output)):
            output[j] += change[j]
    for i in range(stop - start):
        for j in range(len(matrix)):
            matrix[start + i, j] = matrix[j, start + i] = -sign * coefficients[i, j]
    for i in range(stop - start):
        for j in range(stop - start):
            matrix[start + i, start + j] = inverse[i, j]


@compile_vector_kernel
def _sweep_column(matrix: Floats, pivot: int) -> None:
    """Apply the symmetric sweep in place. Sweeping every pivot negates and inverts the matrix."""
    row = matrix[pivot].copy()
    for i in range(len(row)):
        factor = row[i] / row[pivot]
        output = matrix[i]
        for j in range(len(row)):
            output[j] -= factor * row[j]
    for i in range(len(row)):
        matrix[i, pivot] = matrix[pivot, i] = row[i] / row[pivot]
    matrix[pivot, pivot] = -1 / row[pivot]
