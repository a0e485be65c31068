"""The rows of a regression and the covariance of its errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from lagscope.arrays import Floats, Ints
from lagscope.regression.design import Column, LaggedDesign
from lagscope.regression.kernels import scatter_columns


@dataclass(frozen=True, eq=False)
class MA1NoiseModel:
    """Errors e[t] − ma_coefficient · e[t − 1], which sensor noise on an autoregressive target produces.

    Generalized least squares whitens them without losing a row, whereas a higher autoregressive order loses the
    first rows of each run.
    """

    design: LaggedDesign
    row_indices: Ints
    ma_coefficient: float = 0.0

    def load_columns(self, columns: Iterable[Column]) -> Floats:
        """Return the whitened values of `columns`, shape (column, row)."""
        return self.whiten(self.design.get_columns(columns, self.row_indices))

    def whiten(self, values: Floats) -> Floats:
        return dtbtrs(self._cholesky_factor, values.T, uplo="L")[0].T if self.ma_coefficient and len(values) else values

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._cholesky_factor[0]).sum())

    def expand_to_time_axis(self, values: Floats) -> Floats:
        """Scatter the last axis of `values` from rows to time indices, with 0 elsewhere."""
        expanded = scatter_columns(np.atleast_2d(values), self.row_indices, self.design.time_count)
        return expanded.reshape(*values.shape[:-1], -1)

    @cached_property
    def _cholesky_factor(self) -> Floats:
        has_successor = np.diff(self.row_indices, append=0) == 1
        diagonal = np.full(len(self.row_indices), 1 + self.ma_coefficient**2)
        return cholesky_banded([diagonal, -self.ma_coefficient * has_successor], lower=True)
