"""Maximum mean discrepancy (MMD) between Gaussian mixture models of the delay embeddings."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lagscope.memoization import get_memo
from lagscope.similarity.collection import Collection
from lagscope.similarity.metrics.phase_space import build_distance_result, fit_collection
from lagscope.similarity.model_selection import select_gamma, select_model
from lagscope.similarity.results import DistanceResult


def compute_mmd_distances(collection: Collection, *, gamma: float | None, **settings: Any) -> DistanceResult:
    """Return the (series, series) MMD. `settings` are the keyword arguments of `select_model`.

    Reference: Gretton et al. (2012), "A kernel two-sample test".
    """
    seed = settings["seed"]
    run_lengths = tuple((name, *map(len, runs)) for name, runs in collection.series.items())
    values = np.concatenate(collection.concatenate_runs())  # Hashing thousands of small arrays is slow.
    memo = get_memo([values], "mmd", run_lengths, collection.shares_sensors, *settings.items())
    del values
    model = memo.get_or_compute("model", partial(select_model, collection, **settings))
    gamma = gamma or memo.get_or_compute("gamma", partial(select_gamma, collection, model, seed))
    reasons, mixtures = memo.get_or_compute("mixtures", partial(fit_collection, collection, model, seed))
    model = replace(model, kernel=replace(model.kernel, gamma=gamma))
    distances = model.kernel.compute_distances(mixtures)
    result = build_distance_result(distances, collection.drop_series(reasons), model, mixtures)
    return replace(result, kernel=model.kernel, embedding=deepcopy(model.embedding), mixtures=deepcopy(mixtures))
