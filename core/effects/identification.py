"""The selection of a Box-Jenkins model with Hammerstein inputs, by the prediction error method.

    target = Σ dynamics(curve(source)) + autoregressive disturbance

Minimizing the innovations of the disturbance, and not the disturbance itself, is what keeps the estimate consistent
when a controller feeds the target back into a source (Ljung, System Identification, 1999, section 13.4).
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from lagscope.arrays import Floats, Ints, find_true_intervals
from lagscope.effects.filters import MAX_NOISE_ORDER, Dynamics, whiten_columns
from lagscope.effects.partial_regression import PartialRegression
from lagscope.effects.replicates import BLOCK_COUNT
from lagscope.effects.series import ChannelSeries, TimeAxis
from lagscope.regression.least_squares import compute_gram, solve_normal_equations

MAX_SWEEP_COUNT = 5
GLOBAL_SWEEP_COUNT = 2
MAX_ORDER = 8
TIME_CONSTANT_RATIO = 4
MIN_TIME_CONSTANT = 1
MAX_STEP_COUNT = 8
DEVIANCE_TOLERANCE = 0.5
MAX_POLE_STEP_COUNT = 3
MIN_TAIL_RATIO = 3
"""Of a tail's time constant to the mean delay of the other stages."""
MAX_TAIL_DRIFT_FRACTION = 0.75
"""Of the variance of a tail's output, which may lie between the blocks of the jackknife."""
KNOT_COUNTS = (2, 4, 7, 13)
MIN_ROWS_PER_KNOT = 25
HINGE_RIDGE = 1e-6
"""Relative to a hinge's sum of squares. It keeps a knot with few samples from making the fit singular."""
NO_FEEDBACK = (0.0, 0.0)


@dataclass(eq=False)
class Input:
    """One source of an equation, with the current estimate of its curve and dynamics."""

    series: ChannelSeries
    lag: int
    min_onset: int
    dynamics: Dynamics
    knots: Floats
    """In the source's unit. The curve has a hinge at each inner knot."""
    curve_weights: Floats
    stage_weights: Floats

    @classmethod
    def from_series(cls, series: ChannelSeries, lag: int, min_onset: int) -> Input:
        dynamics = Dynamics(lag, NO_FEEDBACK, 1)
        return cls(series, lag, min(min_onset, lag), dynamics, np.array(series.data_range), np.ones(1), np.zeros(1))

    def compute_curve(self) -> Floats:
        if len(self.knots) == 2:
            return expand_features(self.series.values, self.knots)[0]
        return np.interp(self.series.values, self.knots, self.curve_weights @ expand_features(self.knots, self.knots))


def expand_features(values: Floats, knots: Floats) -> Floats:
    """Return a linear function and a hinge at each inner knot, shape (len(knots) - 1, len(values))."""
    span = knots[-1] - knots[0]
    if len(knots) == 2:
        return (values[None] - knots.mean()) / span
    features = values.clip(knots[0], knots[-1]) / span - np.append(knots.mean(), knots[1:-1])[:, None] / span
    np.maximum(features[1:], 0, out=features[1:])
    return features


class Identification:
    """Coordinate descent on the Bayesian information criterion, over each input's dynamics and curve in turn."""

    def __init__(self, axis: TimeAxis, target: ChannelSeries, inputs: Sequence[Input], times: Ints) -> None:
        self.axis = axis
        self.inputs = inputs
        self.times = times
        self.rows, self.noise_order = axis.select_rows(times)
        self._penalty = math.log(len(self.rows))
        self.target_scale = float(target.observed_values.std()) or 1.0
        self.target = (target.values - target.observed_values.mean()) / self.target_scale
        # The rows are centred in each run separately if the target's runs sit at different levels.
        run_starts = (times - axis.index_in_run[times])[self.rows] * target.has_run_offsets
        group_bounds = np.append(np.flatnonzero(np.diff(run_starts, prepend=-1)), len(self.rows))
        self._layout = _find_intervals(times), _find_intervals(self.rows), group_bounds
        step_count = int(math.log(axis.max_time_constant / MIN_TIME_CONSTANT, TIME_CONSTANT_RATIO)) + 2
        self._poles = np.exp(-1 / np.geomspace(MIN_TIME_CONSTANT, axis.max_time_constant, step_count)).tolist()
        self._stages = [self.filter_curve(item) for item in inputs]
        self._lagged = np.empty((self.noise_order + 1, len(self.rows)))
        self.lagged_disturbance = self._lagged[1:]
        self._update_noise_model(self._compute_disturbance())

    def run_search(self) -> None:
        """Sweep over the inputs until a sweep no longer improves the criterion."""
        is_warm_start = any(item.stage_weights.any() for item in self.inputs)
        for sweep in range(is_warm_start, GLOBAL_SWEEP_COUNT):
            self._sweep_inputs(sweep)
        for sweep in range(GLOBAL_SWEEP_COUNT, MAX_SWEEP_COUNT):
            parameter_count = self._count_parameters()
            if (
                not self._try_update(partial(self._sweep_inputs, sweep), 0)
                or parameter_count == self._count_parameters()
            ):
                break

    def _try_update(self, update: Callable[[], None], tolerance: float) -> bool:
        """Call `update`, and undo it if the criterion rises by more than `tolerance`. Return whether it was kept.

        An update rests on a linearization, which can promise more than the model gives.
        """
        states = [dict(vars(item)) for item in self.inputs]
        stages = list(self._stages)
        disturbance = self._disturbance
        criterion = self._compute_criterion()
        update()
        if self._compute_criterion() <= criterion + tolerance:
            return True
        for item, state in zip(self.inputs, states, strict=True):
            vars(item).update(state)
        self._stages = stages
        self._update_noise_model(disturbance)
        return False

    def _compute_criterion(self) -> float:
        return self._deviance + self._penalty * self._count_parameters()

    def _count_parameters(self) -> int:
        return sum(len(item.stage_weights) + len(item.knots) for item in self.inputs)

    def _sweep_inputs(self, sweep: int) -> None:
        for index, item in enumerate(self.inputs):
            others = [stages for other, stages in enumerate(self._whitened) if other != index]
            # The linearization in the noise model holds only near the optimum, so the first sweeps omit it.
            nuisance = self.lagged_disturbance[: self.noise_order * (sweep >= GLOBAL_SWEEP_COUNT)]
            regression = PartialRegression(np.vstack([nuisance, *others]), self.response)
            self._select_dynamics(item, regression, sweep)
            if sweep < GLOBAL_SWEEP_COUNT or len(item.knots) > 2:
                self._select_curve(item, regression)
            self._update_stages(index)
        self._refit_weights(is_joint=sweep >= 1)
        # One input's pole cannot move far while a correlated input's stays, so first-order inputs also move jointly.
        for _ in range(MAX_POLE_STEP_COUNT if sweep >= 1 else 0):
            moves = self._propose_poles()
            if not moves or not self._try_update(partial(self._move_poles, moves), self._penalty / 2):
                break

    def _propose_poles(self) -> dict[int, Dynamics]:
        return {
            index: updated
            for index, item in enumerate(self.inputs)
            if len(item.stage_weights) == 2
            and (updated := item.dynamics.update_poles(item.stage_weights, self._poles[-1])) != item.dynamics
        }

    def _move_poles(self, moves: Mapping[int, Dynamics]) -> None:
        for index, dynamics in moves.items():
            self.inputs[index].dynamics = dynamics
            self._update_stages(index)
        self._refit_weights(is_joint=True)

    def _update_stages(self, index: int) -> None:
        self._stages[index] = self.filter_curve(self.inputs[index])
        self._whitened[index] = self.whiten_regressors(self._stages[index])

    def filter_curve(self, item: Input) -> Floats:
        return item.dynamics.apply_filter(item.compute_curve(), self.axis.run_bounds)

    def filter_features(self, item: Input, knots: Floats) -> Floats:
        """Return the response of the input's current dynamics to each feature of a curve with `knots`."""
        features = expand_features(item.series.values, knots)
        weights = item.stage_weights / (np.linalg.norm(item.stage_weights) or 1)
        for feature in features:
            np.dot(weights, item.dynamics.apply_filter(feature, self.axis.run_bounds), out=feature)
        return features

    def whiten_regressors(self, columns: Floats, out: Floats | None = None) -> Floats:
        out = np.empty((len(columns), len(self.rows))) if out is None else out
        return whiten_columns(columns, *self._layout, self._taps, out)

    def _compute_disturbance(self) -> Floats:
        return self.target - sum(
            item.stage_weights @ stages for item, stages in zip(self.inputs, self._stages, strict=True)
        )

    def _update_noise_model(self, disturbance: Floats) -> None:
        """Fit the autoregression. With its lags as covariates, a regression is a Gauss-Newton step in both models."""
        self._disturbance = disturbance
        delays = np.eye(MAX_NOISE_ORDER + 1)
        for lag in range(len(self._lagged)):
            whiten_columns(disturbance[None], *self._layout, delays[lag], self._lagged[lag : lag + 1])
        gram = self._lagged_gram = compute_gram(self._lagged)
        self._taps = delays[0]
        if self.noise_order:
            self._taps[1 : len(gram)] = -solve_normal_equations(gram[1:, 1:], gram[1:, 0])
        self._deviance = len(self.rows) * math.log(self._compute_filtered_ss(self._taps) + 1e-300)
        self.response = self.whiten_regressors(self.target[None])[0]
        self._whitened = [self.whiten_regressors(stages) for stages in self._stages]

    def _compute_filtered_ss(self, taps: Floats) -> float:
        """Return the sum of squares of the disturbance after filtering it with `taps`."""
        taps = taps[: len(self._lagged)]
        return abs(float(taps @ self._lagged_gram @ taps))

    def _refit_weights(self, *, is_joint: bool) -> None:
        """Alternate between the stage weights and the noise model. With `is_joint`, by Gauss-Newton steps in both."""
        for _ in range(MAX_STEP_COUNT if is_joint else 2):
            columns = np.vstack([*self._whitened, self.lagged_disturbance[: self.noise_order * is_joint]])
            weights = solve_normal_equations(compute_gram(columns), columns @ self.response)
            for item, stages in zip(self.inputs, self._stages, strict=True):
                item.stage_weights, weights = np.split(weights, [len(stages)])
            previous_taps = self._taps
            self._update_noise_model(self._compute_disturbance())
            innovation_variance = self._compute_filtered_ss(self._taps) / len(self.rows)
            if self._compute_filtered_ss(self._taps - previous_taps) < DEVIANCE_TOLERANCE * innovation_variance:
                break

    def _select_dynamics(self, item: Input, regression: PartialRegression, sweep: int) -> None:
        curve = item.compute_curve()
        max_order = min(max(len(self.rows) // (20 * len(self.inputs)), 2), MAX_ORDER)

        @cache
        def evaluate_dynamics(candidate: Dynamics) -> _Fit:
            columns = self.whiten_regressors(candidate.apply_filter(curve, self.axis.run_bounds))
            criterion, weights = regression.select_prefix(columns, candidate.tail_count + candidate.min_order)
            criterion += regression.penalty * (bool(candidate.feedback[1]) + (candidate.onset != item.lag))
            return _Fit(criterion, replace(candidate, order=len(weights) - candidate.tail_count), weights)

        def choose_best_fit(candidates: Iterable[Dynamics]) -> _Fit:
            return min(map(evaluate_dynamics, candidates))

        def refine_poles(fit: _Fit) -> _Fit:
            for _ in range(MAX_POLE_STEP_COUNT):
                candidate = fit.dynamics.update_poles(fit.weights, self._poles[-1])
                # The criterion is flat near the optimum, where the last stage makes up for an error of the pole.
                if (
                    candidate == fit.dynamics
                    or evaluate_dynamics(candidate).criterion > fit.criterion + regression.penalty / 2
                ):
                    break
                fit = evaluate_dynamics(candidate)
            return fit

        def run_descent(start: Dynamics, extra_order: int) -> _Fit:
            start = replace(start, order=min(start.order + extra_order, max_order))
            for _ in range(item.lag + MAX_ORDER):
                onsets = range(max(start.onset - 1, item.min_onset), start.onset + 2)
                fit = refine_poles(choose_best_fit(replace(start, onset=onset) for onset in onsets))
                if fit.dynamics.onset == start.onset:
                    break
                start = replace(fit.dynamics, order=start.order)
            return fit

        # Many fast stages can imitate one slow stage but truncate its tail, so the lowest order is searched first.
        if sweep < GLOBAL_SWEEP_COUNT:
            feedbacks = [*((pole, 0.0) for pole in self._poles), *_find_resonances(self._taps)]
            best = refine_poles(choose_best_fit(Dynamics(item.lag, feedback, 2) for feedback in feedbacks))
            best = min(best, choose_best_fit([Dynamics(item.lag, NO_FEEDBACK, min(max_order, 4)), item.dynamics]))
            best = run_descent(best.dynamics, 0) if sweep else best
        else:
            best = run_descent(item.dynamics, 2)
            if sweep == GLOBAL_SWEEP_COUNT and max_order > 2:
                is_plausible = partial(self._is_plausible, curve)
                rivals = sorted(map(evaluate_dynamics, self._list_alternatives(item.dynamics)))
                rivals = [fit for fit in rivals if fit.criterion < best.criterion + regression.penalty]
                if rival := next(filter(is_plausible, rivals), None):
                    best = min(filter(is_plausible, [best, refine_poles(rival), rival]), default=best)
        item.dynamics = best.dynamics
        item.stage_weights = best.weights

    def _list_alternatives(self, dynamics: Dynamics) -> list[Dynamics]:
        """Return candidates that no local step reaches: two time constants, or more and faster stages."""
        delay = dynamics.mean_delay
        poles = [pole for pole in self._poles[:-2] if 1 / (1 - pole) > MIN_TAIL_RATIO * delay]
        candidates = [replace(dynamics, tail_pole=pole) for pole in poles]
        if delay > MIN_TAIL_RATIO:
            candidates.append(Dynamics(dynamics.onset, (self._poles[0], 0.0), 2, 1 - 0.5 / delay))
            candidates.append(Dynamics(dynamics.onset, (1 - 2 / delay, 0.0), 4))
        return candidates

    def _is_plausible(self, curve: Floats, fit: _Fit) -> bool:
        """Reject a tail that could be a drift or a shift which the target and the source merely share.

        Such a tail opposes the fast response, or is very slow, or its input changes only a few times.
        """
        pole = fit.dynamics.tail_pole
        if not pole:
            return True
        if fit.weights[:2].sum() * fit.weights[2:].sum() <= 0 or pole > self._poles[-2]:
            return False
        tail = Dynamics(0, (pole, 0.0), 1).apply_filter(curve, self.axis.run_bounds)[0]
        blocks = tail[: len(tail) // BLOCK_COUNT * BLOCK_COUNT].reshape(BLOCK_COUNT, -1)
        return bool(blocks.mean(1).var() < MAX_TAIL_DRIFT_FRACTION * tail.var())

    def _select_curve(self, item: Input, regression: PartialRegression) -> None:
        """Choose among nested sets of knots, up to twice as many as the curve has now, and at least 7."""
        max_count = min(max(2 * len(item.knots), 7), len(self.rows) // MIN_ROWS_PER_KNOT)
        counts = [count for count in KNOT_COUNTS if count <= max(max_count, 2)]
        all_knots = item.series.compute_knots(counts[-1])
        knots = np.unique(all_knots)
        gram, products = regression.compute_partial_gram(self.whiten_regressors(self.filter_features(item, knots)))
        hinge_indices = np.arange(1, len(gram))
        gram[hinge_indices, hinge_indices] *= 1 + HINGE_RIDGE
        fits = []
        for count in counts:
            knot_indices = np.unique(np.searchsorted(knots, all_knots[:: (len(all_knots) - 1) // (count - 1)]))
            kept = knot_indices[:-1]
            weights = solve_normal_equations(gram[kept][:, kept], products[kept])
            criterion = regression.compute_deviance(float(weights @ products[kept])) + regression.knot_penalty * len(
                kept
            )
            fits.append((criterion, knot_indices, weights))
        _, knot_indices, weights = min(fits, key=lambda fit: fit[0])
        item.knots = knots[knot_indices]
        item.curve_weights = weights / np.linalg.norm(weights) if len(weights) > 1 and weights.any() else np.ones(1)


@dataclass(frozen=True, order=True)
class _Fit:
    criterion: float
    dynamics: Dynamics = field(compare=False)
    weights: Floats = field(compare=False)


def _find_intervals(indices: Ints) -> Ints:
    """Return (start, exclusive stop) of each stretch of consecutive `indices`."""
    return find_true_intervals(np.bincount(indices) > 0)


def _find_resonances(taps: Floats) -> list[tuple[float, float]]:
    """Return the feedback of the disturbance's least damped oscillation, which the inputs may excite too."""
    poles = [pole for pole in np.roots(taps) if pole.imag > 0 and 0.6 < abs(pole) < 0.995]
    return [(round(2 * pole.real, 3), round(-(abs(pole) ** 2), 3)) for pole in sorted(poles, key=abs)[-1:]]
