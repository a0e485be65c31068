"""The steps shared by the metrics that compare distributions in phase space."""

from lagscope.arrays import Floats
from lagscope.similarity.collection import Collection
from lagscope.similarity.mixtures import Mixtures, fit_series_mixtures, get_min_point_count
from lagscope.similarity.model_selection import MmdHyperparameters
from lagscope.similarity.results import DistanceResult


def fit_collection(collection: Collection, model: MmdHyperparameters, seed: int) -> tuple[dict[str, str], Mixtures]:
    """Return the reason for each series that is too short for `model`, and a mixture for each remaining one."""
    embedding = model.embedding
    min_count = get_min_point_count(embedding, model.component_count)
    reason = f"fewer than {min_count} complete points at dimension {embedding.dimension} and delay {embedding.delay}"
    short_names = [name for name, runs in collection.series.items() if embedding.count_points(runs) < min_count]
    reasons = dict.fromkeys(short_names, reason)
    series = list(collection.drop_series(reasons).series.values())
    return reasons, fit_series_mixtures(series, embedding, model.component_count, seed)


def build_distance_result(
    distances: Floats, collection: Collection, model: MmdHyperparameters, mixtures: Mixtures
) -> DistanceResult:
    embedding = model.embedding
    notes: tuple[str, ...] = ()
    chosen = {"components": model.component_count, "gamma": model.kernel.gamma}
    if collection.channel_count == 1:
        chosen |= {"dimension": embedding.dimension, "delay": embedding.delay}
    else:
        is_reduced = embedding.axis_count < collection.channel_count
        reduction = f", reduced to {embedding.axis_count} principal components," if is_reduced else ""
        notes = (f"The {collection.channel_count} channels{reduction} are the axes, so m and τ do not apply.",)
    return DistanceResult(
        distances=distances,
        set_aside=collection.set_aside,
        chosen=chosen,
        notes=notes,
        embedding=embedding,
        mixtures=mixtures,
    )
