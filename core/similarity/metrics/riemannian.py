"""The affine-invariant Riemannian distance between the covariances of the delay embeddings."""

from typing import Any

import numpy as np

from lagscope.arrays import Floats
from lagscope.similarity.collection import Collection
from lagscope.similarity.metrics.phase_space import build_distance_result, fit_collection
from lagscope.similarity.model_selection import select_model
from lagscope.similarity.pairwise import compute_pairwise_matrix
from lagscope.similarity.results import DistanceResult
from lagscope.similarity.runtime import estimate_geodesic_seconds


def compute_geodesic_distances(collection: Collection, **settings: Any) -> DistanceResult:
    """Return the (series, series) geodesic distances. `settings` are `dimension`, `delay` and `ignore_sign`.

    Covariance is invariant to negation, so this metric always ignores the sign.
    Reference: Förstner and Moonen (2003), "A metric for covariance matrices".
    """
    model = select_model(collection, **settings, components=1, balance=True, seed=0)
    reasons, mixtures = fit_collection(collection, model, 0)
    pair_seconds = estimate_geodesic_seconds(model.embedding.axis_count)
    distances = compute_pairwise_matrix(_compute_block, mixtures.covariances[:, 0], pair_seconds)
    return build_distance_result(distances, collection.drop_series(reasons), model, mixtures)


def _compute_block(rows: Floats, columns: Floats) -> Floats:
    """Return ‖log(A^-½ B A^-½)‖ for each covariance A in `rows` and B in `columns`."""
    whiteners = np.linalg.inv(np.linalg.cholesky(rows))
    eigenvalues = np.array([np.linalg.eigvalsh(whitener @ columns @ whitener.T) for whitener in whiteners])
    return np.linalg.norm(np.log(np.maximum(eigenvalues, 1e-16 * eigenvalues[..., -1:])), axis=-1)
