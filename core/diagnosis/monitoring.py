"""Fit every channel on the baseline, and score every sample of the data."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.diagnosis.control_limits import ControlLimits, GainLimits, compute_prediction_limit
from lagscope.diagnosis.curves import CurveBasis, compute_bounds
from lagscope.diagnosis.fitting import MIN_DRIVEN_FRACTION, fit_model
from lagscope.diagnosis.gaps import fill_short_gaps, find_dead_samples
from lagscope.diagnosis.models import ChannelModel, Parent
from lagscope.diagnosis.quantities import is_rate_unit
from lagscope.diagnosis.signals import Signals
from lagscope.errors import InputError
from lagscope.formatting import format_list
from lagscope.influence.network import Network
from lagscope.parallel import imap_parallel, map_parallel
from lagscope.preprocessing.angles import wrap_angle
from lagscope.preprocessing.shutdowns import find_shutdowns

FALSE_EVENT_PROBABILITY = 0.1
"""For one statistic of all channels together, over the whole of healthy data."""
MAX_PARENT_COUNT = 8
MIN_RELATIVE_RESOLUTION = 0.02
"""In standard deviations of the channel. Smaller residuals are the approximation error of an exact formula."""


@dataclass(frozen=True, eq=False)
class Links:
    """A network's matrices, [source, target], in the order of the data's channels."""

    adjacency: Bools
    undirected: Bools
    lags: Ints
    scores: Floats

    @classmethod
    def from_network(cls, network: Network, names: tuple[str, ...]) -> Self:
        if missing := [name for name in names if name not in network.names]:
            raise InputError(f"The network lacks {format_list(missing)}. Infer it from the baseline.", "network")
        indices = [network.names.index(name) for name in names]
        pairs = np.ix_(indices, indices)
        return cls(network.adjacency[pairs], network.undirected[pairs], network.lags[pairs], network.scores[pairs])


@dataclass(frozen=True, eq=False)
class Monitoring:
    """Arrays are (channel, sample). `models` and `limits` hold only the channels that have an expected value."""

    signals: Signals
    models: dict[int, ChannelModel]
    limits: dict[int, ControlLimits]
    expected: Floats
    band: Floats
    scores: Floats
    is_dead: Bools
    is_outside_range: Bools
    """True only for inputs."""
    input_indices: list[int]
    plausible_ranges: dict[int, tuple[float, float]]
    """The prediction interval of each channel's own values, whatever its parents do."""
    is_shutdown: Bools
    """For each sample, whether the plant stood still, inputs included."""
    trimmed_counts: dict[int, int]
    """The number of baseline samples that were left out of a channel's fit as stops, where there are any."""

    @cached_property
    def children(self) -> dict[int, dict[int, int]]:
        """For each channel, the channels whose models use it, each with its index among that model's parents."""
        children: dict[int, dict[int, int]] = {channel: {} for channel in range(len(self.scores))}
        for child, model in self.models.items():
            for index, parent in enumerate(model.parents):
                children[parent.channel][child] = index
        return children

    def get_residuals(self, channel: int, rows: slice) -> Floats:
        """Return actual minus expected. An input is expected to be at its baseline mean, but only in a shutdown."""
        expected = self.expected[channel, rows]
        if channel not in self.models:
            expected = np.where(self.is_shutdown[rows], np.mean(self.plausible_ranges[channel]), np.nan)
        return self.signals.values[channel, rows] - expected


def monitor_channels(signals: Signals, links: Links, is_exogenous: Bools) -> Monitoring:
    """Compare each channel with what its parents in `links` predict."""
    baseline, values = signals.baseline, signals.values
    varying = np.flatnonzero(signals.is_varying).tolist()
    alpha = FALSE_EVENT_PROBABILITY / max(len(varying), 1) / max(values.shape[1] / baseline.shape[1], 1)
    summaries = map_parallel(
        partial(_summarize_channel, alpha), [baseline[index] for index in varying], "Reading ranges"
    )
    bases = {channel: basis for channel, (basis, _) in zip(varying, summaries, strict=True)}
    plausible_ranges = {channel: bounds for channel, (_, bounds) in zip(varying, summaries, strict=True)}

    parents = {
        target: [Parent(source, lag, bases[source]) for source, lag in _list_parents(signals, links, target)]
        for target in varying
        if not is_exogenous[target]
    }
    fit_tasks = [
        (baseline[target], sources, [baseline[parent.channel] for parent in sources], signals.periods.get(target))
        for target, sources in parents.items()
    ]
    fits = map_parallel(partial(_fit_channel, signals.is_baseline_run_start, alpha), fit_tasks, "Fitting the baseline")
    models = {target: model for target, (model, _, _) in zip(parents, fits, strict=True)}
    is_input = is_exogenous | signals.is_constant | _find_inputs(models, signals)
    limits = {target: limit for target, (_, limit, _) in zip(parents, fits, strict=True) if not is_input[target]}
    trimmed_counts = {target: count for target, (_, _, count) in zip(parents, fits, strict=True) if count}
    models = {target: models[target] for target in limits}

    is_dead = np.zeros(values.shape, bool)
    has_data = ~np.isnan(values).all(0)
    has_baseline_data = ~np.isnan(baseline).all(0)
    for channel in varying:
        is_dead[channel] = find_dead_samples(values[channel], has_data, baseline[channel], has_baseline_data)
        low, high = compute_bounds(baseline[channel])
        can_stop = is_rate_unit(signals.units[channel]) or 2 * low - high < 0 < 2 * high - low
        if channel in models and can_stop:  # Zero is then a stop, which the residual measures.
            is_dead[channel] &= values[channel] != 0

    # Only an input can justify an extreme value. Otherwise linked channels that fail together would excuse each other.
    is_driven = _find_driven_channels(models, is_input)
    predictors = {
        channel: fill_short_gaps(
            values[channel] if is_driven[channel] else values[channel].clip(*plausible_ranges[channel])
        )
        for channel in varying
    }
    tasks = [
        (values[target], model, [predictors[parent.channel] for parent in model.parents], limits[target], period)
        for target, model in models.items()
        for period in [signals.periods.get(target)]
    ]
    expected = np.full(values.shape, np.nan)
    band = np.full(values.shape, np.nan, np.float32)
    scores = np.zeros(values.shape, np.float32)
    results = imap_parallel(partial(_score_channel, signals.is_run_start), tasks, "Comparing with the baseline")
    for target, result in zip(models, results, strict=True):
        expected[target], band[target], scores[target] = result

    input_indices = np.flatnonzero(is_input & (signals.is_varying | signals.is_constant)).tolist()
    is_outside_range = np.zeros(values.shape, bool)
    for channel in input_indices:
        low, high = compute_bounds(baseline[channel])
        is_outside_range[channel] = (values[channel] < low) | (values[channel] > high)
    is_shutdown = _find_unusual_shutdowns(signals, is_outside_range.any(0))
    return Monitoring(
        signals,
        models,
        limits,
        expected,
        band,
        scores,
        is_dead,
        is_outside_range,
        input_indices,
        plausible_ranges,
        is_shutdown,
        trimmed_counts,
    )


def _summarize_channel(alpha: float, values: Floats) -> tuple[CurveBasis, tuple[float, float]]:
    """Return the channel's basis, and the range that it plausibly keeps if nothing drives it."""
    basis = CurveBasis.fit(values)
    mean = basis.expansion.mean
    limit = compute_prediction_limit(values - mean, alpha)
    return basis, (mean - limit, mean + limit)


def _list_parents(signals: Signals, links: Links, target: int) -> list[tuple[int, int]]:
    """Return (source, lag) of the strongest links into `target`. An undirected link counts in both directions."""
    if target in signals.originals:
        return [(signals.originals[target], 0)]
    sources = np.flatnonzero((links.adjacency[:, target] | links.undirected[:, target]) & signals.is_varying)
    strongest = sources[np.argsort(-links.scores[sources, target], kind="stable")[:MAX_PARENT_COUNT]]
    return [(int(source), int(links.lags[source, target])) for source in strongest]


def _fit_channel(
    is_run_start: Bools, alpha: float, task: tuple[Floats, list[Parent], list[Floats], float | None]
) -> tuple[ChannelModel, ControlLimits, int]:
    target, parents, parent_values, period = task
    fit = fit_model(target, parents, parent_values, is_run_start)
    levels = np.unique(target[~np.isnan(target)])
    resolution = max(1.01 * np.diff(levels).min(), MIN_RELATIVE_RESOLUTION * np.nanstd(target))
    residuals = wrap_angle(fit.residuals, period) if period else fit.residuals
    limits = ControlLimits.fit(residuals, float(resolution), alpha)
    if fit.model.explained_fraction >= MIN_DRIVEN_FRACTION:
        limits = replace(limits, gain=GainLimits.fit(residuals, target - residuals, alpha))
    return fit.model, limits, fit.trimmed_count


def _score_channel(
    is_run_start: Bools, task: tuple[Floats, ChannelModel, list[Floats], ControlLimits, float | None]
) -> tuple[Floats, Floats, Floats]:
    """Return the expected values, the band's half-width and the scores."""
    actual, model, parent_values, limits, period = task
    expected = model.compute_expected(parent_values, len(actual))
    uncertainty = model.compute_uncertainty(parent_values, is_run_start)
    if period:
        expected = actual - wrap_angle(actual - expected, period)
    residuals = actual - expected
    excess = residuals - residuals.clip(-uncertainty, uncertainty)
    band = np.where(np.isnan(expected), np.nan, limits.level[1] + uncertainty)
    starts = np.flatnonzero(is_run_start)[1:]
    runs = zip(np.split(excess, starts), np.split(expected, starts), strict=True)
    return expected, band, np.concatenate([limits.compute_scores(*run) for run in runs])


def _find_unusual_shutdowns(signals: Signals, is_extrapolated: Bools) -> Bools:
    """Mark the stops that take an input out of its range. The other channels follow, so no residual shows them."""
    if not is_extrapolated.any() or signals.is_varying.sum() < 2:
        return np.zeros_like(is_extrapolated)
    series = np.concatenate([signals.baseline[signals.is_varying], signals.values[signals.is_varying]], axis=1)
    is_stopped, is_shutdown = np.split(find_shutdowns(series).mean(0) >= 0.5, [signals.baseline.shape[1]])
    return is_shutdown & is_extrapolated & ~is_stopped.any()


def _find_inputs(models: dict[int, ChannelModel], signals: Signals) -> Bools:
    """Mark the channels without parents that drive others, such as a load, or are directions, such as the wind's."""
    is_input = np.zeros(len(signals.values), bool)
    is_input[list(signals.periods)] = True
    for target, model in models.items():
        if model.explained_fraction >= MIN_DRIVEN_FRACTION and target not in signals.originals:
            is_input[[parent.channel for parent in model.parents]] = True
    is_input[[target for target, model in models.items() if model.parents]] = False
    return is_input


def _find_driven_channels(models: dict[int, ChannelModel], is_input: Bools) -> Bools:
    """Mark the inputs and their descendants."""
    is_driven = is_input.copy()
    while added := [
        target
        for target, model in models.items()
        if not is_driven[target] and any(is_driven[parent.channel] for parent in model.parents)
    ]:
        is_driven[added] = True
    return is_driven
