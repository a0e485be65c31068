"""Summaries of a steady-state curve, given as replicates on a grid of the source's values."""

import numpy as np

from lagscope.arrays import Floats
from lagscope.effects.replicates import compute_bounds, interpolate_replicates
from lagscope.effects.results import Slope

GRID_POINT_COUNT = 41
SLOPE_STEP_COUNT = 8
"""The width, in grid steps, of the stretch over which the steepest slope is measured."""
MIN_SLOPE_RATIO = 1.5


def find_steepest_slope(grid: Floats, curves: Floats, gain: float) -> Slope | None:
    """Return the stretch of `grid` whose slope is most surely steep, if it is MIN_SLOPE_RATIO times `gain`."""
    points = np.linspace(grid[0], grid[-1], GRID_POINT_COUNT)
    values = interpolate_replicates(points[None], grid, curves)
    slopes = (values[:, SLOPE_STEP_COUNT:] - values[:, :-SLOPE_STEP_COUNT]) / (points[SLOPE_STEP_COUNT] - points[0])
    lower, upper = compute_bounds(slopes)
    sure_magnitudes = np.maximum(lower, -upper)
    index = int(sure_magnitudes.argmax())
    if sure_magnitudes[index] < MIN_SLOPE_RATIO * abs(gain):
        return None
    return Slope((float(points[index]), float(points[index + SLOPE_STEP_COUNT])), float(slopes[0, index]))


def compute_interpolation_weights(values: Floats, grid: Floats) -> Floats:
    """Return the weights whose product with a curve on `grid` is its mean at `values`."""
    positions = np.interp(values, grid, np.arange(len(grid)))
    indices = positions.astype(int).clip(max=len(grid) - 2)
    fractions = positions - indices
    return (np.bincount(indices, 1 - fractions, len(grid)) + np.bincount(indices + 1, fractions, len(grid))) / len(
        values
    )
