"""The linear filters of a transfer function model: a link's dynamics, and the whitening of the disturbance."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.jit import compile_vector_kernel

MAX_NOISE_ORDER = 8
MIN_POLE = 0.1
POLE_TOLERANCE = 0.1
"""A relative change of the time constant that the last stage represents well, so that the pole need not move."""
MAX_POLE_STEP = 2.0
"""The largest factor by which one Gauss-Newton step changes the mean delay of a stage."""


@dataclass(frozen=True)
class Dynamics:
    """A gamma filter bank: a delay of `onset` samples, then `order` equal stages with unit gain in series.

    One stage is a first-order lag with dead time. The weighted stages approximate any other stable response, and
    without `feedback` they are consecutive lags (de Vries and Principe, 1992). With it, the last stage spans the
    derivative of the others in the pole, so a linear fit of the weights is a Gauss-Newton step in the pole too.
    """

    onset: int
    feedback: tuple[float, float]
    """A stage is y[t] = feedback[0] · y[t − 1] + feedback[1] · y[t − 2] + (1 − sum(feedback)) · x[t]."""
    order: int
    tail_pole: float = 0.0
    """If not 0, the pole of a slower first-order lag in parallel, whose two stages come before the others."""

    @property
    def min_order(self) -> int:
        return 1 + any(self.feedback)

    @property
    def tail_count(self) -> int:
        return 2 * bool(self.tail_pole)

    @property
    def mean_delay(self) -> float:
        """Roughly, the samples that the stages take to respond after `onset`."""
        return (self.order - self.min_order + 1) / (1 - self._radius)

    @property
    def _radius(self) -> float:
        return math.sqrt(-self.feedback[1]) if self.feedback[1] else self.feedback[0]

    def apply_filter(self, values: Floats, run_bounds: Ints) -> Floats:
        """Return each stage's output, shape (stage, time). Each run starts from the steady state of its first value."""
        stages = np.empty((self.tail_count + self.order, len(values)))
        if self.tail_pole:
            _filter_stages(values, run_bounds, self.onset, self.tail_pole, 0.0, stages[:2])
        _filter_stages(values, run_bounds, self.onset, *self.feedback, stages[self.tail_count :])
        return stages

    def compute_step_responses(self) -> Floats:
        """Return each stage's response to a unit step at lag 0 until it settles, shape (stage, lag)."""
        branches = (self.order, self._radius), (self.tail_count, self.tail_pole)
        length = (
            self.onset + max(order + int((2 * order + 7) * radius / (1 - radius)) for order, radius in branches) + 1
        )
        return self.apply_filter(np.append(0, np.ones(length)), np.array([0, length + 1]))[:, 1:]

    def update_poles(self, weights: Floats, max_pole: float) -> Self:
        """Return the dynamics with the real poles at which each branch's last weight would be about 0."""
        pole, second = self.feedback
        feedback = self.feedback if second else (_update_pole(pole, weights[self.tail_count :], max_pole), 0.0)
        return replace(self, feedback=feedback, tail_pole=_update_pole(self.tail_pole, weights[:2], max_pole))


def _update_pole(pole: float, weights: Floats, max_pole: float) -> float:
    if not pole:
        return pole
    factor = 1 + weights[-1] / ((len(weights) - 1) * (weights[-2] + weights[-1]) or 1)
    updated = 1 - (1 - pole) / min(max(factor, 1 / MAX_POLE_STEP), MAX_POLE_STEP)
    updated = float(min(max(updated, MIN_POLE), max_pole))
    return pole if math.isclose(1 - updated, 1 - pole, rel_tol=POLE_TOLERANCE) else updated


@compile_vector_kernel
def _filter_stages(values: Floats, run_bounds: Ints, onset: int, first: float, second: float, stages: Floats) -> None:
    input_weight = 1 - first - second
    for run in range(len(run_bounds) - 1):
        start = run_bounds[run]
        stop = run_bounds[run + 1]
        for stage in range(len(stages)):
            inputs = stages[stage - 1, start:stop] if stage else values[start:stop]
            delay = min(1 if stage else onset, stop - start)
            stages[stage, start : start + delay] = values[start]
            outputs = stages[stage, start + delay : stop]
            previous = before_previous = values[start]
            if second:
                for index in range(len(outputs)):
                    outputs[index] = first * previous + second * before_previous + input_weight * inputs[index]
                    before_previous = previous
                    previous = outputs[index]
            elif first:
                # Two samples per iteration halve the chain of dependent multiplications, which limits the speed.
                squared = first * first
                for pair in range(len(outputs) // 2):
                    earlier = input_weight * inputs[2 * pair]
                    outputs[2 * pair] = first * previous + earlier
                    outputs[2 * pair + 1] = first * earlier + input_weight * inputs[2 * pair + 1]
                    previous = squared * previous + outputs[2 * pair + 1]
                    outputs[2 * pair + 1] = previous
                if len(outputs) % 2:
                    outputs[-1] = first * previous + input_weight * inputs[len(outputs) - 1]
            else:
                for index in range(len(outputs)):
                    outputs[index] = inputs[index]


@compile_vector_kernel
def whiten_columns(
    columns: Floats, time_intervals: Ints, row_intervals: Ints, group_bounds: Ints, taps: Floats, whitened: Floats
) -> Floats:
    """Filter `columns`, shape (column, time), with the MAX_NOISE_ORDER + 1 `taps`, and centre each group of rows.

    The times in `time_intervals` are concatenated first. `row_intervals` index that concatenation. The result is
    written to `whitened`, shape (column, row).
    """
    values = np.zeros(MAX_NOISE_ORDER + columns.shape[1])
    for column in range(len(columns)):
        offset = MAX_NOISE_ORDER
        for start, stop in time_intervals:
            source = columns[column, start:stop]
            destination = values[offset:]
            for index in range(len(source)):
                destination[index] = source[index]
            offset += stop - start
        offset = 0
        for start, stop in row_intervals:
            window = values[start:]
            outputs = whitened[column, offset : offset + stop - start]
            for index in range(len(outputs)):
                total = 0.0
                for tap in range(MAX_NOISE_ORDER + 1):
                    total += taps[MAX_NOISE_ORDER - tap] * window[index + tap]
                outputs[index] = total
            offset += stop - start
        for group in range(len(group_bounds) - 1):
            outputs = whitened[column, group_bounds[group] : group_bounds[group + 1]]
            total = 0.0
            for index in range(len(outputs)):
                total += outputs[index]
            mean = total / len(outputs)
            for index in range(len(outputs)):
                outputs[index] -= mean
    return whitened
