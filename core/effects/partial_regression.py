"""Regressions on a few candidate columns, given other columns, scored by the Bayesian information criterion."""

import math

import numpy as np

from lagscope.arrays import Floats
from lagscope.jit import compile_vector_kernel
from lagscope.regression.least_squares import RIDGE

MAX_PENALTY_FACTOR = 10
RELATIVE_RIDGE = 1e-9
CHUNK_SIZE = 512
"""The rows of a chunk of all columns fit the processor's cache."""


class PartialRegression:
    """Regressions of `response` on candidate columns, given the columns `given`. Shapes are (column, row)."""

    def __init__(self, given: Floats, response: Floats) -> None:
        self._given = given
        self._inverse_factor = np.linalg.inv(np.linalg.cholesky(_compute_ridged_gram(given)))
        self._residuals = response - (self._inverse_factor @ (given @ response)) @ self._inverse_factor @ given
        squares = self._residuals**2
        self._total_ss = float(squares.sum()) + 1e-300
        # In the bursts of variance behind heavy tails, spurious dynamics seem significant, and they bias the gain.
        kurtosis = len(response) * float(squares @ squares) / self._total_ss / self._total_ss
        self.knot_penalty = math.log(len(response))
        self.penalty = self.knot_penalty * min(max(kurtosis / 3, 1), MAX_PENALTY_FACTOR)

    def compute_partial_gram(self, columns: Floats) -> tuple[Floats, Floats]:
        """Return the Gram matrix of `columns`, and their products with the response."""
        projections = _compute_products(columns, self._given) @ self._inverse_factor.T
        return _compute_ridged_gram(columns) - projections @ projections.T, columns @ self._residuals

    def compute_deviance(self, explained_ss: float) -> float:
        return len(self._residuals) * math.log(max(1 - explained_ss / self._total_ss, 1e-12))

    def select_prefix(self, columns: Floats, min_count: int) -> tuple[float, Floats]:
        """Return the criterion and the coefficients of the best number of leading `columns`."""
        explained_ss, coefficients = _solve_prefixes(*self.compute_partial_gram(columns))
        criterion, count = min(
            (self.compute_deviance(explained_ss[count - 1]) + self.penalty * count, count)
            for count in range(min_count, len(columns) + 1)
        )
        return criterion, coefficients[count - 1, :count]


@compile_vector_kernel
def _compute_products(first: Floats, second: Floats) -> Floats:
    """Return `first @ second.T`. BLAS is several times slower for so few columns, since it copies them first."""
    products = np.zeros((len(first), len(second) + 3))
    last = len(second) - 1
    for start in range(0, first.shape[1], CHUNK_SIZE):
        stop = start + CHUNK_SIZE
        for column in range(0, len(second), 4):
            a = second[column, start:stop]
            b = second[min(column + 1, last), start:stop]
            c = second[min(column + 2, last), start:stop]
            d = second[min(column + 3, last), start:stop]
            for row in range(len(first)):
                values = first[row, start:stop]
                sum_a = sum_b = sum_c = sum_d = 0.0
                for index in range(len(values)):
                    sum_a += values[index] * a[index]
                    sum_b += values[index] * b[index]
                    sum_c += values[index] * c[index]
                    sum_d += values[index] * d[index]
                products[row, column] += sum_a
                products[row, column + 1] += sum_b
                products[row, column + 2] += sum_c
                products[row, column + 3] += sum_d
    return products[:, : len(second)]


@compile_vector_kernel
def _compute_ridged_gram(columns: Floats) -> Floats:
    gram = _compute_products(columns, columns).copy()
    for index in range(len(gram)):
        gram[index, index] += RELATIVE_RIDGE * gram[index, index] + RIDGE * columns.shape[1]
    return gram


@compile_vector_kernel
def _solve_prefixes(gram: Floats, products: Floats) -> tuple[Floats, Floats]:
    """Return the explained sum of squares and, in rows, the coefficients of the first 1, 2, ... columns.

    This is Gram-Schmidt orthogonalization in the inner product `gram`.
    """
    count = len(products)
    directions = np.eye(count)
    norms = np.empty(count)
    explained_ss = np.zeros(count)
    coefficients = np.zeros((count, count))
    for column in range(count):
        for earlier in range(column):
            overlap = 0.0
            for index in range(earlier + 1):
                overlap += directions[earlier, index] * gram[column, index]
            for index in range(earlier + 1):
                directions[column, index] -= overlap / norms[earlier] * directions[earlier, index]
        norm = product = 0.0
        for index in range(column + 1):
            norm += directions[column, index] * gram[column, index]
            product += directions[column, index] * products[index]
        norms[column] = norm if norm > 0 else np.inf
        previous = max(column - 1, 0)
        explained_ss[column] = explained_ss[previous] + product**2 / norms[column]
        for index in range(column + 1):
            coefficients[column, index] = (
                coefficients[previous, index] + product / norms[column] * directions[column, index]
            )
    return explained_ss, coefficients
