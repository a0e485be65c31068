"""The block jackknife. Along the first axis of `replicates`, row 0 is the estimate and row b omits time block b."""

import numpy as np
from scipy.special import stdtrit

from lagscope.arrays import Bools, Floats

BLOCK_COUNT = 20
REPLICATE_COUNT = BLOCK_COUNT + 1
_T_QUANTILE = float(stdtrit(BLOCK_COUNT - 1, 0.975))


def compute_replicate_grams(columns: Floats) -> Floats:
    """Return each replicate's Gram matrix of `columns`, shape (column, row)."""
    omitted = np.array([block @ block.T for block in (columns[:, :0], *np.array_split(columns, BLOCK_COUNT, 1))])
    return omitted.sum(0) - omitted


def solve_replicates(grams: Floats, ridge: Floats, is_used: Bools) -> Floats:
    """Regress the last column of `grams` on the columns `is_used`.

    Return the coefficients, shape (replicate, column), with 0 for the other columns.
    """
    used = np.flatnonzero(is_used)
    grams = grams[:, used]
    coefficients = np.zeros((len(grams), len(is_used)))
    coefficients[:, used] = np.linalg.solve(grams[:, :, used] + np.diag(ridge[used]), grams[:, :, -1:])[..., 0]
    return coefficients


def add_bias_variance(replicates: Floats, bias: Floats) -> Floats:
    """Spread `replicates` so that their jackknife variance grows by `bias`², in expectation."""
    signs = np.append(0, (-1.0) ** np.arange(BLOCK_COUNT))
    return replicates + signs[:, None] * bias / np.sqrt(BLOCK_COUNT - 1)


def compute_bounds(replicates: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds of the 95% interval, without the first axis."""
    margin = _T_QUANTILE * np.sqrt((BLOCK_COUNT - 1) * replicates[1:].var(0))
    return replicates[0] - margin, replicates[0] + margin


def compute_interval(replicates: Floats) -> tuple[float, float]:
    """Return the 95% interval of a scalar."""
    lower, upper = compute_bounds(replicates)
    return float(lower), float(upper)


def interpolate_replicates(points: Floats, knots: Floats, replicates: Floats) -> Floats:
    """Evaluate piecewise linear curves, shape (replicate, knot), at `points`, shape (replicate or 1, point).

    Beyond the outer knots a curve continues with its mean slope.
    """
    clipped = points.clip(knots[0], knots[-1])
    indices = np.searchsorted(knots[1:-1], clipped)
    slopes = np.diff(replicates) / np.diff(knots)
    rows = np.arange(len(replicates))[:, None]
    mean_slopes = (replicates[:, -1:] - replicates[:, :1]) / (knots[-1] - knots[0])
    inside = replicates[rows, indices] + slopes[rows, indices] * (clipped - knots[indices])
    return inside + mean_slopes * (points - clipped)
