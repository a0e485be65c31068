"""Which of the channels that deviate in an event is its cause, and how the deviation spread."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.diagnosis.fitting import MIN_DRIVEN_FRACTION
from lagscope.diagnosis.models import STARTUP_LENGTH
from lagscope.diagnosis.monitoring import Monitoring
from lagscope.diagnosis.segmentation import CONFIRMING_SCORE

MAX_CANDIDATE_COUNT = 20
"""The number of deviating channels, and of followers, whose effects are traced."""
EVIDENCE_DECAY = 2.0
"""The exponent with which the weight of a score falls with the time since the event's start."""
EXCURSION_WEIGHT = 2.0
ONSET_LENGTH = 10
MIN_REMOVED_FRACTION = 0.5
"""A deviation is explained by another channel if correcting that channel removes this fraction of its energy."""


@dataclass(frozen=True, eq=False)
class Attribution:
    causes: list[int]
    """Channel indices, likeliest first."""
    misled: dict[int, list[int]]
    """For each cause, the children that deviate only because they did not follow its reading."""


def rank_causes(monitoring: Monitoring, channels: list[int], rows: slice) -> Attribution:
    """Rank `channels` by how early and how far they deviate from what their parents predict.

    A wrong reading also makes its children's expected values wrong. Their evidence passes to the channel whose
    correction removes their deviation, as in reconstruction-based contributions (Alcala and Qin, 2009).
    """
    scores = monitoring.scores[channels, rows].astype(float)
    elapsed = np.cumsum(np.minimum(scores.max(0), 1) ** 2)
    weights = (1 + elapsed / 5) ** -EVIDENCE_DECAY
    # Of two channels whose relation broke, the one that also left its own range is the likelier cause.
    lows, highs = np.array([monitoring.plausible_ranges[channel] for channel in channels]).T[..., None]
    excursions = np.nan_to_num(np.abs(2 * monitoring.signals.values[channels, rows] - lows - highs) / (highs - lows))
    strengths = np.log1p(scores**2) + EXCURSION_WEIGHT * np.log1p(np.where(excursions > 0.5, excursions**2, 0))
    own_evidence = dict(zip(channels, (strengths @ weights).tolist(), strict=True))
    evidence = own_evidence.copy()
    misled: dict[int, list[int]] = {channel: [] for channel in channels}
    for channel in sorted(channels, key=lambda index: -own_evidence[index])[:MAX_CANDIDATE_COUNT]:
        effects = compute_effects(monitoring, channel, monitoring.get_residuals(channel, rows), rows, own_evidence)
        for child in sorted(effects):
            residuals = monitoring.get_residuals(child, rows)
            removed_fraction = 1 - np.nansum((residuals + effects[child]) ** 2) / (np.nansum(residuals**2) or 1)
            if removed_fraction >= MIN_REMOVED_FRACTION:
                evidence[channel] += removed_fraction * own_evidence[child]
                evidence[child] -= removed_fraction * own_evidence[child]
                misled[channel].append(child)
    return Attribution(sorted(channels, key=lambda index: -evidence[index]), misled)


def compute_effects(
    monitoring: Monitoring, channel: int, deviation: Floats, rows: slice, children: Container[int]
) -> dict[int, Floats]:
    """Return how much of the expected value in `rows` is due to the `deviation` of `channel`, for its `children`."""
    actual = monitoring.signals.values[channel, max(rows.start - STARTUP_LENGTH, 0) : rows.stop]
    corrected = actual.copy()
    corrected[-len(deviation) :] -= np.nan_to_num(deviation)
    effects: dict[int, Floats] = {}
    for child, index in monitoring.children[channel].items():
        if child in children:
            model = monitoring.models[child]
            effect = model.compute_contribution(index, actual) - model.compute_contribution(index, corrected)
            effects[child] = effect[-len(deviation) :]
    return effects


def find_unmoved_children(
    monitoring: Monitoring, cause: int, misled: list[int], followers: Container[int], adjacency: Bools, rows: slice
) -> list[int]:
    """Return the children that show the reading of `cause` to be wrong, or none if more of them followed it.

    Only a child that its parents explain well is evidence, since a weak link may not hold in a fault. Nor does
    a wrong reading upset unrelated channels at the same moment.
    """
    is_upset = monitoring.scores[:, rows][:, :ONSET_LENGTH].max(1) > CONFIRMING_SCORE
    if set(np.flatnonzero(is_upset).tolist()) - {cause, *monitoring.children[cause]}:
        return []
    children = [
        child
        for child in monitoring.children[cause]
        if adjacency[cause, child] and monitoring.models[child].explained_fraction >= MIN_DRIVEN_FRACTION
    ]
    unmoved = [child for child in children if child in misled]
    return unmoved if len(unmoved) >= sum(child in followers and child not in misled for child in children) else []


def trace_followers(monitoring: Monitoring, cause: int, rows: slice, adjacency: Bools) -> dict[int, Floats]:
    """Return the deviation that `cause` induces in each descendant, where it exceeds that channel's limit."""
    deviations = {cause: monitoring.get_residuals(cause, rows)}
    queue = [cause]
    while queue and len(deviations) <= MAX_CANDIDATE_COUNT:
        channel = queue.pop(0)
        children = set(np.flatnonzero(adjacency[channel]).tolist()) - deviations.keys()
        for child, effect in compute_effects(monitoring, channel, deviations[channel], rows, children).items():
            is_significant = np.sqrt(np.mean(effect**2)) > min(monitoring.limits[child].level.values())
            if is_significant:
                deviations[child] = effect
                queue.append(child)
    del deviations[cause]
    return deviations
