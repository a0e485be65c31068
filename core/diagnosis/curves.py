"""The features from which the static curve of a parent's effect is built, from the stiffest to the most flexible."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from lagscope.arrays import Floats
from lagscope.regression.basis import BasisExpansion

type CurveKind = Literal["linear", "smooth", "spline"]

SEGMENT_COUNT = 12
RANGE_MARGIN = 0.05
"""The fraction of the baseline's range by which a value may exceed it without counting as extrapolation."""


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """A channel's features as a predictor. `bounds` is its range in the baseline."""

    expansion: BasisExpansion
    knots: Floats
    bounds: tuple[float, float]

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Place the knots halfway between equal counts and equal widths, so that rare high loads are resolved too."""
        observed = values[~np.isnan(values)]
        quantiles = np.sort(observed)[(np.linspace(0.005, 0.995, SEGMENT_COUNT + 1) * len(observed)).astype(int)]
        knots = np.unique((quantiles + np.linspace(quantiles[0], quantiles[-1], len(quantiles))) / 2)
        bounds = compute_bounds(observed)
        return cls(BasisExpansion.fit(observed), knots if len(knots) > 1 else np.array(bounds), bounds)

    def transform(self, values: Floats, kind: CurveKind) -> Floats:
        """Return the features, shape (feature, sample).

        Each feature of a spline rises from 0 to 1 over one segment, so the curve is flat beyond the outer knots.
        """
        if kind == "smooth":
            return self.expansion.transform(values)
        if kind == "spline":
            return ((values - self.knots[:-1, None]) / np.diff(self.knots)[:, None]).clip(0, 1)
        return (values[None] - self.expansion.mean) / self.expansion.std


def compute_bounds(values: Floats) -> tuple[float, float]:
    """Return the range of `values`, widened by `RANGE_MARGIN`."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)
