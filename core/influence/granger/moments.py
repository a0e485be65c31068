"""First and second moments of blocks of rows: the sufficient statistics of every fit, test and cross-validation."""

from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Self

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.influence.granger.design import Basis, GrangerDesign
from lagscope.parallel import imap_parallel

FOLD_COUNT = 5
BLOCK_ROW_COUNT = 4_096


@dataclass(frozen=True, eq=False)
class Moments:
    """Means and covariances of the basis columns Φ and of each channel's current values y."""

    row_count: int
    means: Floats
    gram: Floats
    """Φ'Φ / row_count."""
    cross_covariance: Floats
    """[target, column]: y'Φ / row_count."""
    variances: Floats

    @property
    def width(self) -> int:
        """Columns per channel."""
        return len(self.gram) // len(self.cross_covariance)

    @classmethod
    def from_cross_products(cls, cross_products: Floats, channel_count: int) -> Self:
        """`cross_products` is Z'Z, where Z is [1, Φ, y]."""
        row_count = cross_products[0, 0]
        means = cross_products[0, 1:] / row_count
        covariance = cross_products[1:, 1:] / row_count - np.outer(means, means)
        return cls(
            round(row_count),
            means,
            covariance[:-channel_count, :-channel_count].copy(),
            covariance[-channel_count:, :-channel_count].copy(),
            covariance.diagonal()[-channel_count:].copy(),
        )


@dataclass(frozen=True, eq=False)
class Fold:
    """One contiguous block of held-out rows, and its complement."""

    training: Moments
    held_out: Moments

    def compute_held_out_rss(self, target: int, coefficients: Floats) -> Floats:
        """Return the held-out residual sum of squares for each row of `coefficients`, [model, column]."""
        held_out = self.held_out
        active = np.flatnonzero(coefficients.any(0))
        coefficients = coefficients[:, active]
        mean_shift = held_out.means - self.training.means
        bias = mean_shift[len(held_out.gram) + target] - coefficients @ mean_shift[active]
        linear_terms = coefficients @ held_out.gram[active][:, active] - 2 * held_out.cross_covariance[target, active]
        variance = (linear_terms * coefficients).sum(1) + held_out.variances[target]
        return held_out.row_count * np.maximum(variance + bias**2, 0)


@dataclass(frozen=True, eq=False)
class FoldSums:
    """Z'Z of each cross-validation fold, where Z is [1, Φ, y]."""

    cross_products: list[Floats]
    channel_count: int

    @classmethod
    def from_rows(cls, design: GrangerDesign, basis: Basis, rows: Ints) -> Self:
        # An odd number of tasks would leave one of two cores idle, so each fold is summed in halves.
        halves = [half for fold in np.array_split(rows, FOLD_COUNT) for half in np.array_split(fold, 2)]
        half_sums = imap_parallel(partial(_sum_cross_products, design, basis), halves, "Summing products")
        return cls([first + second for first, second in batched(half_sums, 2, strict=True)], design.channel_count)

    def compute_moments(self) -> Moments:
        """Return the moments of all rows."""
        return Moments.from_cross_products(self._sum_folds(), self.channel_count)

    def compute_folds(self) -> list[Fold]:
        total = self._sum_folds()
        build_moments = partial(Moments.from_cross_products, channel_count=self.channel_count)
        return [Fold(build_moments(total - fold_sum), build_moments(fold_sum)) for fold_sum in self.cross_products]

    def _sum_folds(self) -> Floats:
        return sum(self.cross_products[1:], self.cross_products[0])


def _sum_cross_products(design: GrangerDesign, basis: Basis, rows: Ints) -> Floats:
    total = np.zeros((1 + design.channel_count * (basis.width + 1),) * 2)
    lagged_values = design.lagged_values
    for start in range(0, len(rows), BLOCK_ROW_COUNT):
        block = rows[start : start + BLOCK_ROW_COUNT]
        columns = [basis.expand_lags(channel, lagged_values[block, channel]) for channel in range(design.channel_count)]
        augmented = np.hstack([np.ones((len(block), 1)), *columns, design.current_values[block]])
        total += augmented.T @ augmented
    return total


def get_column_indices(groups: Ints, width: int) -> Ints:
    """Map group indices, […, group], to the indices of their `width` adjacent columns, […, column]."""
    return (groups[..., None] * width + np.arange(width)).reshape(*groups.shape[:-1], -1)


def get_diagonal_blocks(matrix: Floats, width: int) -> Floats:
    """Return the diagonal blocks of `matrix`, […, group, column, column]."""
    group_count = matrix.shape[-1] // width
    return np.einsum("...gigj->...gij", matrix.reshape(*matrix.shape[:-2], group_count, width, group_count, width))
