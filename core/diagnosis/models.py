"""The expected value of a channel as a function of its parents alone, without its own past."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # SciPy imports its submodules on first use, and scipy.signal is slow to import.

from lagscope.arrays import Bools, Floats, forward_fill
from lagscope.diagnosis.curves import CurveBasis, CurveKind

TIME_CONSTANTS = (2, 6, 18, 54)
"""In samples. Weighted sums of these first-order lags approximate any smooth impulse response."""
STARTUP_LENGTH = 3 * TIME_CONSTANTS[-1]


@dataclass(frozen=True, eq=False)
class Parent:
    """A predictor of a channel. `lag` is its dead time."""

    channel: int
    lag: int
    basis: CurveBasis

    def build_features(self, values: Floats, curve: CurveKind, order: int) -> tuple[Floats, Floats]:
        """Return the curve's features at the dead time, and the linear feature at the adjacent lags if `order` > 0."""
        if np.isnan(values).any():
            values = np.nan_to_num(forward_fill(values), nan=self.basis.expansion.mean)
        linear = self.basis.transform(values, "linear")[0]
        adjacent = [delay_values(linear, lag) for lag in (self.lag - 1, self.lag + 1) if order and lag >= 0]
        return self.basis.transform(delay_values(values, self.lag), curve), np.reshape(adjacent, (-1, len(values)))


@dataclass(frozen=True, eq=False)
class ChannelModel:
    """A Hammerstein model: a static curve of each parent, followed by a dead time and `order` first-order lags."""

    intercept: float
    parents: tuple[Parent, ...] = ()
    coefficients: tuple[Floats, ...] = ()
    """For each parent, those of its features, of its adjacent lags, and of its features after each first-order lag."""
    order: int = 0
    curve: CurveKind = "linear"
    explained_fraction: float = 0.0
    """The held-out R²."""
    saturation: tuple[float, float] = (-np.inf, np.inf)
    """The limits at which the channel rests, such as zero power or a fully open valve."""
    startup_error: Floats | None = None
    """The RMS error that an unknown initial state causes, by the number of samples since a run's start or a gap."""

    def compute_contribution(self, index: int, values: Floats) -> Floats:
        """Return the term of the parent at `index` in `parents`, given that parent's `values`."""
        if self.curve != "linear":  # The data say nothing about the curve's shape beyond their range.
            values = values.clip(*self.parents[index].basis.bounds)
        return self._compute_response(index, values)

    def compute_expected(self, parent_values: Sequence[Floats], sample_count: int) -> Floats:
        """Return the expected values, NaN where a parent is missing."""
        expected = np.full(sample_count, self.intercept)
        for index, (parent, values) in enumerate(zip(self.parents, parent_values, strict=True)):
            expected += self.compute_contribution(index, values)
            expected[delay_values(np.isnan(values), parent.lag)] = np.nan
        return expected.clip(*self.saturation)

    def compute_uncertainty(self, parent_values: Sequence[Floats], is_run_start: Bools) -> Floats:
        """Return the uncertainty of the expected values through extrapolation and unknown initial states."""
        uncertainty = np.zeros(len(is_run_start))
        is_restart = is_run_start.copy()
        for index, (parent, values) in enumerate(zip(self.parents, parent_values, strict=True)):
            is_missing = np.isnan(values)
            is_restart |= is_missing & delay_values(is_missing, 1)
            clipped = values.clip(*parent.basis.bounds)
            if (np.abs(values - clipped) > 0).any():
                uncertainty += np.abs(self._extrapolate_response(index, values, clipped))
        if self.startup_error is not None:
            indices = np.arange(len(is_restart))
            age = indices - np.maximum.accumulate(np.where(is_restart, indices, 0))
            uncertainty += 3 * np.append(self.startup_error, 0).take(age, mode="clip")
        return uncertainty

    def _extrapolate_response(self, index: int, values: Floats, clipped: Floats) -> Floats:
        """Return the change of a parent's term from `clipped` to `values`, if the curve went on at its end's slope."""
        if self.curve == "spline":  # It is flat beyond its knots, so it is reflected at the outer ones.
            ends = values.clip(*self.parents[index].basis.knots[[0, -1]])
            values, clipped = ends - (values - clipped), ends
        return self._compute_response(index, values) - self._compute_response(index, clipped)

    def _compute_response(self, index: int, values: Floats) -> Floats:
        features, adjacent = self.parents[index].build_features(values, self.curve, self.order)
        coefficients = self.coefficients[index]
        split = len(features) + len(adjacent)
        response = coefficients[: len(features)] @ features + coefficients[len(features) : split] @ adjacent
        for weights, time_constant in zip(
            coefficients[split:].reshape(-1, len(features)), TIME_CONSTANTS, strict=False
        ):
            response += apply_first_order_lag(weights @ features, time_constant)
        return response


def apply_first_order_lag(values: Floats, time_constant: float) -> Floats:
    """Filter along the last axis with unit gain, starting in the steady state of the first sample."""
    pole = np.exp(-1 / time_constant)
    return scipy.signal.lfilter([1 - pole], [1, -pole], values, zi=pole * values[..., :1])[0]


def delay_values[T: np.ndarray](values: T, lag: int) -> T:
    """Shift `values` by `lag` samples, repeating the first sample."""
    if not lag:
        return values
    return np.concatenate([values[:1].repeat(min(lag, len(values))), values[:-lag]])  # type: ignore[return-value]
