"""`estimate_effect`, and the model of a recording and its network from which every effect is computed."""

import math
from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from lagscope.arrays import Floats
from lagscope.effects.attribution import Attribution, compute_attribution
from lagscope.effects.curves import GRID_POINT_COUNT, compute_interpolation_weights, find_steepest_slope
from lagscope.effects.equation_cache import EquationCache
from lagscope.effects.equations import Equation
from lagscope.effects.paths import explain_missing_path, find_open_question, list_paths, select_paths
from lagscope.effects.propagation import PathModel
from lagscope.effects.replicates import compute_bounds, compute_interval, interpolate_replicates
from lagscope.effects.responses import build_step_response, compute_time_constant, match_final_value
from lagscope.effects.results import Curve, Effect, Gain
from lagscope.effects.what_if import Prediction, WhatIf, WhatIfDriver
from lagscope.errors import InputError
from lagscope.formatting import format_list
from lagscope.influence.analysis import Analysis
from lagscope.influence.api import Channel, infer
from lagscope.influence.network import Network
from lagscope.readers.dataframes import convert_to_recording
from lagscope.recording import Recording

OPERATING_POINT_COUNT = 32
MAX_SCATTER_POINT_COUNT = 2_000
MIN_FIT_COST = 3_000
"""The overhead of fitting one driver, in samples."""
MIN_CURVATURE = 0.05
"""An effect is called curved if it departs from a straight line by this fraction of its span."""
MIN_CONFOUNDING = 0.1
"""A gain is an association if holding a possible cause fixed changes it by this fraction."""
MAX_SETTLED_FRACTION = 0.9
"""Of the longest time constant that is searched. A slower response has no steady state that the data show."""
TOO_FEW_SAMPLES = "Too few samples hold {} and all of its drivers."
NO_STEADY_STATE = "{} does not settle within the recording, as when a tank integrates a flow."
UNSTABLE_LOOP = "A feedback loop on the path reinforces itself, so there is no steady state."


def estimate_effect(
    data: Any, source: Channel, target: Channel, *, network: Network | None = None, scheduler: str | None = None
) -> Effect:
    """Estimate how much `target` changes, over all paths, when `source` is set one unit higher from outside.

    Args:
        data: A Recording, an array, a frame, or a list of those, as for `infer`.
        source: The name or index of the channel that is set.
        target: The name or index of the channel that responds.
        network: The result of `infer` for `data`. By default it is inferred.
        scheduler: The address of a Dask scheduler whose workers do the fits. The result is the same.
    """
    recording = convert_to_recording(data)
    names = [recording.names[recording.get_channel_index(channel)] for channel in (source, target)]
    _validate_pair(*names)
    network = network or infer(recording, scheduler=scheduler)
    return fit_effect_model(recording, network, scheduler=scheduler).estimate_effect(*names)


def fit_effect_model(data: Any, network: Network, *, scheduler: str | None = None) -> EffectModel:
    """Return the model of `data` with the structure of `network`. Each equation is fitted on first use.

    Args:
        data: A Recording, an array, a frame, or a list of those, with the channels and the interval of `network`.
        network: A result of `infer`.
        scheduler: The address of a Dask scheduler whose workers fit the equations. The results are the same.
    """
    if not isinstance(network, Network):
        raise InputError(f"network must be a result of infer; got {type(network).__name__}.", "network")
    recording = convert_to_recording(data)
    if missing := [name for name in network.names if name not in recording.names]:
        raise InputError(f"data lacks channels of the network: {format_list(missing)}.", "data")
    if recording.interval and network.interval and not math.isclose(recording.interval, network.interval, rel_tol=1e-3):
        raise InputError(
            f"data is sampled every {recording.interval:g} s and the network every {network.interval:g} s.", "data"
        )
    channels = [recording.names.index(name) for name in network.names]
    return EffectModel(recording.select_channels(channels), network, scheduler)


def _validate_pair(source: str, target: str) -> None:
    if source == target:
        raise InputError(f"source and target must be different channels; both are {source}.", "target")


class EffectModel:
    """The result of `fit_effect_model`. Channels are given by name or by their index in the network."""

    def __init__(self, data: Recording, network: Network, scheduler: str | None = None) -> None:
        self.network = network
        self.names = network.names
        self._analysis = Analysis(data, network)
        self._block_size = int(network.chosen.get("time_scale", 1))
        self._cache = EquationCache(self._analysis, self._block_size, scheduler)
        self._gains: dict[tuple[int, int], Gain] = {}
        self._effects: dict[tuple[int, int], Effect] = {}
        self._total_curves: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    def estimate_gains(self, *targets: Channel) -> tuple[Gain, ...]:
        """Return the direct gain of each of `network.links`, or of each link into `targets` with the arrows first."""
        pairs = self._link_pairs
        if targets:
            pairs = [
                (first + second - target, target)
                for target in dict.fromkeys(map(self.network.get_channel_index, targets))
                for first, second in self._link_pairs
                if second == target or (first == target and self.network.undirected[first, second])
            ]
            pairs.sort(key=lambda pair: bool(self.network.undirected[pair]))
        self._cache.fit_equations(self._cache.get_link_key(*pair) for pair in pairs)
        return tuple(self._estimate_gain(*pair) for pair in pairs)

    def is_fitted(self, target: Channel) -> bool:
        """Return whether the gains into `target` need no further fit."""
        return all(key in self._cache for key in self._cache.list_link_keys(self.network.get_channel_index(target)))

    def estimate_fit_cost(self, target: Channel) -> int:
        """Return the number of samples times the number of drivers, to which the time of a fit is proportional."""
        driver_count = sum(
            len(sources) for _, sources in self._cache.list_link_keys(self.network.get_channel_index(target))
        )
        return driver_count * max(self._analysis.data.sample_count // self._block_size, MIN_FIT_COST)

    def estimate_effect(self, source: Channel, target: Channel) -> Effect:
        """Return the total effect of `source` on `target`."""
        source, target = map(self.network.get_channel_index, (source, target))
        _validate_pair(self.names[source], self.names[target])
        if (source, target) not in self._effects:
            self._effects[source, target] = self._compute_effect(source, target)
        return self._effects[source, target]

    def predict_total_change(self, source: Channel, target: Channel, value: float) -> Prediction:
        """Predict `target` with `source` at `value` instead of its median, while the channels between them respond."""
        effect = self.estimate_effect(source, target)
        if effect.reason:
            raise InputError(effect.sentence)
        source, target = map(self.network.get_channel_index, (source, target))
        driver = self._build_what_if_driver(effect, source, *self._total_curves[source, target])
        return replace(self.build_what_if(target), drivers=(driver,)).predict_change({driver.name: value})

    def _compute_effect(self, source: int, target: int) -> Effect:
        network = self.network
        fields = self._describe_pair(source, target)
        for name in self.names[source], self.names[target]:
            if name in network.set_aside:
                return Effect(
                    **fields, **_describe_failure(f"{name} was set aside, because {network.set_aside[name]}.")
                )
        graph, question = select_paths(network, source, target)
        if not graph:
            reason = explain_missing_path(network, source, target)
            return Effect(**fields, gain=0.0, gain_interval=(0.0, 0.0), reason=reason)
        dead_time = nx.shortest_path_length(graph, source, target, weight="lag")
        fields |= {"paths": list_paths(network, graph, source, target), "dead_time": dead_time, "question": question}
        # A neighbour that is not on a path into a channel may be its effect, and must not be held fixed.
        keys = {
            node: self._cache.get_key(
                node, network.adjacency[:, node] | np.isin(np.arange(len(self.names)), [*graph.pred[node]])
            )
            for node in graph.nodes - {source}
        }
        self._cache.fit_equations(keys.values())
        equations = {}
        for node, key in keys.items():
            if (equation := self._cache.fit_equation(key)) is None:
                return Effect(**fields, **_describe_failure(TOO_FEW_SAMPLES.format(self.names[node])))
            equations[node] = equation
        model = PathModel(source, target, {pair: equations[pair[1]].links[pair[0]] for pair in graph.edges})
        fields |= self._describe_fit(equations[target], graph.nodes)
        if not question:
            arrows = [pair for pair in graph.edges if network.adjacency[pair]]
            questions = (self._find_confounder_question(driver, driven, source) for driver, driven in arrows)
            fields["question"] = next(filter(None, questions), None)
        if not model.has_steady_state:
            return Effect(**fields, **_describe_failure(UNSTABLE_LOOP))
        grid, curves = self._total_curves[source, target] = self._compute_curves(model)
        summary, lags, responses = self._summarize_effect(model, grid, curves, dead_time)
        curve = None if "reason" in summary else self._build_curve(model, grid, curves, equations[target], dead_time)
        return Effect(**fields, **summary, step_response=build_step_response(lags, responses), curve=curve)

    def build_what_if(self, target: Channel) -> WhatIf:
        """Return the steady state of `target` as a function of its direct drivers and its undirected neighbours."""
        target = self.network.get_channel_index(target)
        keys = self._cache.list_link_keys(target)
        self._cache.fit_equations(keys)
        equations = [equation for key in keys if (equation := self._cache.fit_equation(key))]
        target_series = self._cache.get_series(target)
        times = equations[0].fitted_times if equations else target_series.is_observed
        typical = float(target_series.values[times].mean())
        drivers = {}
        for equation in equations:
            for source, link in equation.links.items():
                if source in drivers or (gain := self._estimate_gain(source, target)).reason:
                    continue
                drivers[source] = driver = self._build_what_if_driver(gain, source, link.knots, link.curves)
                if equation is equations[0]:
                    values = self._cache.get_series(source).values[times]
                    typical -= float(np.interp(values, driver.grid, driver.replicates[0]).mean())
        ranked = sorted(drivers.values(), key=lambda driver: (driver.is_association, -np.ptp(driver.replicates[0])))
        held_out_r2 = equations[0].held_out_r2 if equations else None
        return WhatIf(self.names[target], self.network.units[target], typical, tuple(ranked), held_out_r2)

    def attribute_change(self, target: Channel, before: tuple[int, int], after: tuple[int, int]) -> Attribution:
        """Split the change of the mean of `target` between two periods among its direct drivers.

        A period is (start, exclusive end), in sample indices of the concatenated runs.
        """
        target = self.network.get_channel_index(target)
        equation = self._cache.fit_equation(self._cache.get_key(target, self.network.linked[:, target]))
        links = equation.links if equation else {}
        gains = {source: self._estimate_gain(source, target) for source in links}
        links = {source: link for source, link in links.items() if not gains[source].reason}
        associations = {source for source, gain in gains.items() if gain.is_association}
        return compute_attribution(self._analysis, target, links, associations, {"before": before, "after": after})

    def _build_what_if_driver(self, gain: Gain, source: int, grid: Floats, curves: Floats) -> WhatIfDriver:
        series = self._cache.get_series(source)
        changes = curves - interpolate_replicates(np.array([[series.median]]), grid, curves)
        return WhatIfDriver(
            gain.source, gain.source_unit, series.median, *series.data_range, gain.is_association, grid, changes
        )

    def _find_confounder_question(self, source: int, target: int, origin: int) -> str | None:
        """Return the question about an undirected neighbour of `target` on whose answer an arrow's gain depends.

        The gain does not hold such a neighbour fixed. That is wrong if it is a cause, unless `origin`, the channel
        that is set, moves it, so that it lies on a path.
        """
        network = self.network
        is_suspect = network.undirected[:, target].copy()
        is_suspect[[origin, *self._cache.find_descendants(origin)] if is_suspect.any() else []] = False
        if not is_suspect.any():
            return None
        equation = self._cache.fit_equation(self._cache.get_link_key(source, target))
        adjusted = self._cache.fit_equation(self._cache.get_key(target, network.adjacency[:, target] | is_suspect))
        if not equation or not adjusted:
            return None
        gains = equation.links[source].gains
        differences = adjusted.links[source].gains - gains
        lower, upper = compute_interval(differences)
        if lower < 0 < upper or abs(differences[0]) < MIN_CONFOUNDING * abs(gains[0]):
            return None
        neighbour = int((network.weights[:, target] * is_suspect).argmax())
        return find_open_question(network, [(neighbour, target)], neighbour)

    def _estimate_gain(self, source: int, target: int) -> Gain:
        if (source, target) not in self._gains:
            self._gains[source, target] = self._compute_gain(source, target)
        return self._gains[source, target]

    def _compute_gain(self, source: int, target: int) -> Gain:
        dead_time = int(self.network.lags[source, target])
        fields = self._describe_pair(source, target)
        fields |= {"dead_time": dead_time, "question": find_open_question(self.network, [(source, target)], source)}
        equation = self._cache.fit_equation(self._cache.get_link_key(source, target))
        if equation is None:
            return Gain(**fields, **_describe_failure(TOO_FEW_SAMPLES.format(self.names[target])))
        fields |= self._describe_fit(equation, [source])
        if not fields["question"]:
            fields["question"] = self._find_confounder_question(source, target, source)
        link = equation.links[source]
        model = PathModel(source, target, {(source, target): link})
        return Gain(**fields, **self._summarize_effect(model, link.knots, link.curves, dead_time)[0])

    def _describe_pair(self, source: int, target: int) -> dict[str, Any]:
        return {
            "source": self.names[source],
            "target": self.names[target],
            "source_unit": self.network.units[source],
            "target_unit": self.network.units[target],
            "sample_interval": self.network.interval,
            "time_scale": self._block_size,
        }

    def _describe_fit(self, equation: Equation, moved_channels: Container[int]) -> dict[str, Any]:
        return {
            "held_fixed": tuple(self.names[source] for source in equation.links if source not in moved_channels),
            "held_out_r2": equation.held_out_r2,
            "excluded_fraction": float(equation.is_outlier.mean()),
        }

    def _summarize_effect(
        self, model: PathModel, grid: Floats, curves: Floats, dead_time: int
    ) -> tuple[dict[str, Any], Floats, Floats]:
        """Return the numeric fields of a Gain, and the lags in samples and the replicates of its step response."""
        bounds = self._cache.get_series(model.source).central_range
        points = np.linspace(*bounds, GRID_POINT_COUNT)
        central = interpolate_replicates(points[None], grid, curves)
        gains = (central[:, -1] - central[:, 0]) / np.ptp(bounds)
        block_lags, responses = model.compute_step_responses()
        responses = match_final_value(responses, gains)
        lags = self._block_size * block_lags + (self._block_size - 1) / 2
        time_constant = compute_time_constant(lags, responses[0], dead_time, self._block_size)
        if time_constant > MAX_SETTLED_FRACTION * self._cache.axis.max_time_constant * self._block_size:
            return _describe_failure(NO_STEADY_STATE.format(self.names[model.target])), lags, responses
        interval = compute_interval(gains)
        departure = np.abs(central[0] - central[0, 0] - gains[0] * (points - points[0])).max()
        is_curved = departure > MIN_CURVATURE * np.ptp(central[0])
        summary = {
            "gain": float(gains[0]),
            "gain_interval": interval,
            "time_constant": None if interval[0] < 0 < interval[1] else time_constant,
            "curved_range": bounds if is_curved else None,
            "steepest": find_steepest_slope(grid, curves, gains[0]) if is_curved else None,
        }
        return summary, lags, responses

    def _compute_curves(self, model: PathModel) -> tuple[Floats, Floats]:
        """Return a grid over the source's range, and the replicates of the target's steady-state change on it."""
        series = self._cache.get_series(model.source)
        is_linear = all(link.is_linear for link in model.links.values())
        knots = [link.knots for (driver, _), link in model.links.items() if driver == model.source]
        grid = np.unique(np.concatenate([np.linspace(*series.data_range, GRID_POINT_COUNT), *knots[:1]]))
        times = _sample_indices(np.flatnonzero(series.is_observed), 1 if is_linear else OPERATING_POINT_COUNT)
        operating_points = {node: self._cache.get_series(node).values[times] for pair in model.links for node in pair}
        return grid, model.compute_steady_state(grid, operating_points)

    def _build_curve(self, model: PathModel, grid: Floats, curves: Floats, equation: Equation, dead_time: int) -> Curve:
        source = self._cache.get_series(model.source)
        times = np.flatnonzero(equation.is_complete)
        source_times = (times - dead_time // self._block_size).clip(min=0)
        values = source.values[source_times]
        is_shown = source.is_usable[source_times] & (values >= grid[0]) & (values <= grid[-1])
        means = curves @ compute_interpolation_weights(values[~equation.is_outlier], grid)
        curves = curves - means[:, None] + self._cache.get_series(model.target).values[equation.fitted_times].mean()
        shown = _sample_indices(np.flatnonzero(is_shown), MAX_SCATTER_POINT_COUNT)
        partial_residuals = np.interp(values[shown], grid, curves[0]) + equation.residuals[shown]
        return Curve(
            grid, curves[0], *compute_bounds(curves), values[shown], partial_residuals, equation.is_outlier[shown]
        )

    @cached_property
    def _link_pairs(self) -> list[tuple[int, int]]:
        indices = {name: index for index, name in enumerate(self.names)}
        return [(indices[edge.source], indices[edge.target]) for edge in self.network.links]


def _describe_failure(reason: str) -> dict[str, Any]:
    return {"gain": math.nan, "gain_interval": (math.nan, math.nan), "reason": reason}


def _sample_indices(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return a seeded random sample of `indices`, since a fixed stride would alias with a daily cycle."""
    return np.sort(np.random.default_rng(0).choice(indices, min(len(indices), max_count), replace=False))
