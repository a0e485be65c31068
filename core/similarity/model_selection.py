"""Unsupervised selection of the dimension m, the delay τ, the component count and γ, by split-half retrieval.

Both halves of a series come from the same system. The loss is the rank of a series' second half among all second
halves, by distance from its first half, and vice versa.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lagscope import parallel
from lagscope.arrays import Floats, concatenate_runs
from lagscope.similarity.collection import Collection, select_evenly_spaced_indices
from lagscope.similarity.embedding import Embedding, select_embedding_delay
from lagscope.similarity.kernel import GaussianKernel
from lagscope.similarity.mixtures import MAX_EM_POINT_COUNT, Mixtures, fit_gaussian_mixtures, get_min_point_count

CANDIDATE_GRID = ((12, 1), (6, 1), (3, 1), (2, 1), (6, 3), (3, 4), (2, 4))
"""(dimension, component count) in order of preference: one Gaussian has the lowest variance, more axes less bias."""
MAX_VALIDATION_SERIES_COUNT = 32
MAX_VALIDATION_POINT_COUNT = 3_000
MIN_POINTS_PER_AXIS = 4
"""Required in each half, for each axis of each component."""
LOSS_TOLERANCE = 0.3
"""A smaller difference between losses is within their sampling error."""
SATURATION_DISTANCE = 1.35
"""Normalized distances are bounded by √2. Near that bound they no longer rank distant pairs."""


@dataclass(frozen=True, eq=False)
class MmdHyperparameters:
    embedding: Embedding
    component_count: int
    kernel: GaussianKernel
    halves: Mixtures | None = None
    """The result of `_fit_split_halves`, if the selection needed it."""


def select_model(
    collection: Collection,
    *,
    dimension: int | None,
    delay: int | None,
    components: int | None,
    balance: bool,
    ignore_sign: bool,
    seed: int,
) -> MmdHyperparameters:
    """Select each of `dimension`, `delay` and `components` that is None. The kernel's γ is left at 1."""
    embedding = Embedding.fit(collection)
    subset = _select_validation_series(collection)
    if collection.channel_count > 1:
        dimension = delay = 1
    default_delay = delay or select_embedding_delay([concatenate_runs(runs, 1) for runs in subset])
    median_length = int(np.median([max(map(len, runs)) for runs in subset]))
    shrinks = balance and not collection.shares_sensors
    candidates = [
        MmdHyperparameters(
            replace(embedding, dimension=m, delay=delay or max(1, min(default_delay, median_length // (4 * m)))),
            component_count,
            GaussianKernel(1.0, ignore_sign, normalise=balance, repeats=m if shrinks else 1),
        )
        for m, component_count in dict.fromkeys((dimension or m, components or count) for m, count in CANDIDATE_GRID)
    ]
    if len(candidates) == 1:
        return candidates[0]
    fits = parallel.map_parallel(partial(_fit_split_halves, subset, seed), candidates, "Trying settings")
    feasible = {candidate: halves for candidate, halves in zip(candidates, fits, strict=True) if halves}
    if not feasible:
        return min(candidates, key=lambda model: get_min_point_count(model.embedding, model.component_count))
    model = _select_preferred_model(feasible)
    return replace(model, halves=feasible[model])


def select_gamma(collection: Collection, model: MmdHyperparameters, seed: int) -> float:
    """Return the largest γ whose loss is within tolerance of the minimum, or 1 if the series are too short to split.

    A large γ also resolves the arbitrary component boundaries from EM, so with several components the tolerance is 0.
    """
    halves = model.halves or _fit_split_halves(_select_validation_series(collection), seed, model)
    if not halves:
        return model.kernel.gamma
    losses = _compute_losses_by_gamma(model.kernel, halves)
    max_loss = min(losses.values()) + (LOSS_TOLERANCE if model.component_count == 1 and model.kernel.normalise else 0)
    return max(gamma for gamma, loss in losses.items() if loss <= max_loss)


def _select_validation_series(collection: Collection) -> list[tuple[Floats, ...]]:
    series = list(collection.series.values())
    return [series[index] for index in select_evenly_spaced_indices(len(series), MAX_VALIDATION_SERIES_COUNT)]


def _fit_split_halves(series: Sequence[Sequence[Floats]], seed: int, model: MmdHyperparameters) -> Mixtures | None:
    """Return the mixtures of all first halves followed by all second halves, or None if the series are too short."""
    embedding = model.embedding
    is_mixture = model.component_count > 1
    axis_count = model.component_count * embedding.axis_count if is_mixture else embedding.dimension
    min_point_count = 2 * MIN_POINTS_PER_AXIS * axis_count
    max_point_count = max(2 * min_point_count, MAX_VALIDATION_POINT_COUNT if is_mixture else MAX_EM_POINT_COUNT)
    splits = [
        np.array_split(embedding.embed(runs, max_point_count, seed), 2)
        for runs in series
        if embedding.count_points(runs) >= min_point_count
    ]
    if len(splits) < max(2, 0.9 * len(series)):
        return None
    return fit_gaussian_mixtures([split[half] for half in (0, 1) for split in splits], model.component_count)


def _select_preferred_model(halves_by_model: dict[MmdHyperparameters, Mixtures]) -> MmdHyperparameters:
    """Return the first model within LOSS_TOLERANCE of the minimum loss."""
    if len(halves_by_model) == 1:
        return next(iter(halves_by_model))
    losses = parallel.map_parallel(_compute_shape_loss, halves_by_model.items(), "Choosing settings")
    max_loss = min(losses) + LOSS_TOLERANCE
    return next(model for model, loss in zip(halves_by_model, losses, strict=True) if loss <= max_loss)


def _compute_shape_loss(candidate: tuple[MmdHyperparameters, Mixtures]) -> float:
    """Return the minimum loss over γ with location and scale removed, since every model resolves those equally."""
    model, halves = candidate
    standardized = (halves.symmetrize() if model.kernel.ignore_sign else halves).shrink_location_and_scale(0, 0)
    return min(_compute_losses_by_gamma(GaussianKernel(1.0, normalise=True), standardized).values())


def _compute_losses_by_gamma(kernel: GaussianKernel, halves: Mixtures) -> dict[float, float]:
    """Evaluate ascending γ until the median distance exceeds SATURATION_DISTANCE."""
    losses: dict[float, float] = {}
    series_count = len(halves) // 2
    for gamma in _build_gamma_grid(halves):
        with parallel.progress_callback.set(None), parallel.task_runner.set(parallel.map_serial):
            distances = replace(kernel, gamma=gamma).compute_distances(halves)[:series_count, series_count:]
        if losses and np.median(distances[~np.eye(series_count, dtype=bool)]) > SATURATION_DISTANCE:
            break
        losses[gamma] = _compute_split_half_rank_loss(distances)
    return losses


def _build_gamma_grid(mixtures: Mixtures) -> list[float]:
    """Return powers of ten, from a bandwidth far above the pooled scale to one far below the median series' scale."""
    variance = np.median(mixtures.compute_moments()[1].diagonal(axis1=1, axis2=2).mean(1))
    return [10.0**exponent for exponent in range(-2, int(np.clip(3.5 - np.log10(variance), 3, 24)) + 1)]


def _compute_split_half_rank_loss(distances: Floats) -> float:
    """Return the mean log rank of each series' matching half. `distances` has shape (first half, second half).

    The rank is soft, so the loss reflects the margin even with few series.
    """
    powers = (distances / (distances.max() or 1) + 1e-12) ** 4
    matched = powers.diagonal()
    soft_ranks = (matched[:, None] / (matched[:, None] + powers)).sum(1) + (matched / (matched + powers)).sum(0) - 1
    return float(np.log1p(soft_ranks / 2).mean())
