"""From each pair's tests and gains to links. Matrices are [source, target]."""

import numpy as np

from lagscope.arrays import Bools, Floats, Texts
from lagscope.influence.auto.structural_model import StructuralModel
from lagscope.regression.basis import LINEAR
from lagscope.regression.multiple_testing import control_false_discoveries, scale_alpha

MIN_WEIGHT = 0.008
"""The partial R² of a link, where some act within a sample. Model error then gives about half of this."""
MIN_WEIGHT_IN_BLOCK_MEANS = 0.015
MIN_WEIGHT_WITH_HIDDEN_DRIVER = 0.015
MAX_PATH_LENGTH = 4
MAX_PROXY_WEIGHT = 0.12
MAX_PROXY_PATH_FRACTION = 0.3
"""A proxy link has at most this fraction of the weight of its strongest indirect path."""
DIRECT_GAIN_RANGE = 0.5, 2.0
"""Of the standardized steady-state gain. Leakage gives less, and more reflects a target that is near a unit root."""
MIN_DIRECT_GAIN_WEIGHT = 0.03
"""A lagged, one-way link of this weight with a gain in DIRECT_GAIN_RANGE is no proxy."""
MAX_MEDIATED_WEIGHT_FRACTION = 0.4
MEDIATED_LAG_TOLERANCE = 2
MAX_SLOW_STEP_VARIANCE = 0.8
"""Of a standardized channel's first differences: a lag-1 autocorrelation above 0.6."""
MAX_ALIASING_WEIGHT = 0.5
MAX_PERSISTENT_ALIASING_WEIGHT = 0.3
MAX_ALIASING_PATH_FRACTION = 0.65
"""Beside links within one sample, aliasing leaks more, but through lags or with no steady-state effect."""


def select_links(
    model: StructuralModel, allowed: Bools, alpha: float, sample_count: int, is_averaged: bool, has_hidden_driver: Bools
) -> tuple[Bools, Texts]:
    """Return the links, and for each other significant pair the reason for its rejection.

    `has_hidden_driver` has one entry for each recorded channel. The channels after those are latent factors.
    """
    f_tests, time_domain, frequency_domain = model.gather_tests()
    is_significant = (model.gains > 0) & control_false_discoveries(f_tests, allowed, scale_alpha(alpha, sample_count))
    rejections = {
        "frequencies": frequency_domain < -np.log(alpha),
        "moments": time_domain < -np.log(alpha),
    }
    weights = model.weights * (is_significant & ~np.any(list(rejections.values()), 0))
    rejections["echo"] = _find_proxy_edges(model, weights, len(has_hidden_driver)) | _find_mediated_edges(
        model, weights
    )
    is_driven = np.pad(has_hidden_driver, (0, len(allowed) - len(has_hidden_driver)))
    rejections["hidden"] = is_driven & is_driven[:, None] & (weights < MIN_WEIGHT_WITH_HIDDEN_DRIVER)
    min_weight = MIN_WEIGHT_IN_BLOCK_MEANS if is_averaged else MIN_WEIGHT * model.instantaneous_gains.any()
    rejections["weak"] = weights < min_weight
    reasons = np.select([is_significant & failed for failed in rejections.values()], list(rejections), "")
    return is_significant & (reasons == ""), reasons


def _find_proxy_edges(model: StructuralModel, weights: Floats, recorded_count: int) -> Bools:
    """Find the weak links beside strong paths, as in ARACNE's data processing inequality (Margolin and others 2006).

    A channel that is averaged or measured with noise is not fully known, so its neighbors fill in part of it. That
    also holds for a target's own past, which its effects fill in.
    """
    path_weights = weights.copy()
    path_weights[recorded_count:] = 0  # A latent factor is imputed without bias, so it leaks nothing.
    is_instantaneous = model.instantaneous_gains > 0
    is_proxy = np.zeros(weights.shape, bool)
    for source, target in np.argwhere((path_weights > 0) & (weights < MAX_ALIASING_WEIGHT)).tolist():
        weight = weights[source, target]
        products = _compute_path_weights(path_weights, source, target, np.multiply)
        path_weight = (products * np.maximum(path_weights[:, target], path_weights[target])).max()
        if (reverse := weights[target, source]) > weight:
            path_weight = max(path_weight, reverse if is_instantaneous[target, source] else reverse**2 / 3)
        limit = min(MAX_PROXY_PATH_FRACTION * path_weight, MAX_PROXY_WEIGHT)
        is_aliased = is_instantaneous[[source, target]].any() or is_instantaneous[:, [source, target]].any()
        if is_aliased:
            parent_path_weight = (products * path_weights[:, target]).max()
            if 2 * model.instantaneous_gains[source, target] < model.gains[source, target]:
                limit = max(limit, min(MAX_ALIASING_PATH_FRACTION * parent_path_weight, MAX_PERSISTENT_ALIASING_WEIGHT))
            if model.targets[target].is_transient[source]:
                limit = max(MAX_ALIASING_PATH_FRACTION * path_weight, parent_path_weight)
        if is_instantaneous[source, target]:
            bottlenecks = _compute_path_weights(path_weights, source, target, np.minimum)
            bottleneck = np.minimum(bottlenecks, np.maximum(path_weights[:, target], path_weights[target])).max()
            limit = max(limit, min(MAX_PROXY_PATH_FRACTION * bottleneck, MAX_PROXY_WEIGHT))
        is_one_way_lagged = not (is_instantaneous[source, target] or weights[target, source])
        gain = model.targets[target].steady_state_gains[source]
        if is_one_way_lagged and DIRECT_GAIN_RANGE[0] < gain < DIRECT_GAIN_RANGE[1]:
            limit = min(limit, MIN_DIRECT_GAIN_WEIGHT)
        is_proxy[source, target] = weight < limit
    return is_proxy


def _find_mediated_edges(model: StructuralModel, weights: Floats) -> Bools:
    """Find the weak links whose delay is that of a path through a slow channel, which sensor noise lets them skip."""
    lags = np.full(weights.shape, np.nan)
    for target, result in enumerate(model.targets):
        lags[list(result.summaries), target] = [summary.lag for summary in result.summaries.values()]
    lags[weights == 0] = np.nan
    is_slow = model.design.step_variances[:, LINEAR, 0] < MAX_SLOW_STEP_VARIANCE
    is_mediated = np.zeros(weights.shape, bool)
    for source, target in np.argwhere((weights > 0) & (weights < MAX_PROXY_WEIGHT) & (lags > 0)).tolist():
        has_equal_delay = np.abs(lags[source] + lags[:, target] - lags[source, target]) <= MEDIATED_LAG_TOLERANCE
        is_stronger = MAX_MEDIATED_WEIGHT_FRACTION * weights[source] > weights[source, target]
        is_mediated[source, target] = (has_equal_delay & is_stronger & is_slow & (lags[source] > 0)).any()
    return is_mediated


def _compute_path_weights(weights: Floats, start: int, excluded: int, combine: np.ufunc) -> Floats:
    """Return each channel's largest combined weight over the short undirected paths from `start`."""
    products = np.zeros(len(weights))
    products[start] = 1
    for _ in range(MAX_PATH_LENGTH - 1):
        reached = np.flatnonzero(products)
        steps = np.maximum(weights[reached], weights.T[reached])
        products = np.maximum(products, combine(products[reached, None], steps).max(0))
        products[excluded] = 0
    products[start] = 0
    return products
