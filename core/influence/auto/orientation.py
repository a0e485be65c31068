"""Which links get an arrow. A wrong arrow is worse than a line, so independent cues must agree."""

from functools import partial

import numpy as np

from lagscope.arrays import Bools
from lagscope.influence.auto.direction_tests import DirectionCues, compute_direction_cues
from lagscope.influence.auto.structural_model import StructuralModel
from lagscope.memoization import Memo
from lagscope.regression.design import Column, LaggedDesign

MIN_INSTANTANEOUS_GAIN = 0.02
MIN_INSTANTANEOUS_FRACTION = 0.25
"""Of a link's gain. Above it, a timing error of less than one sample can reverse the link."""
MIN_EVIDENCE = 4.0
"""The sum of the cues that an arrow needs, in units of about one standard error."""
MAX_CUE_EVIDENCE = 3.5
MARGIN_PER_EVIDENCE = 0.055
EVIDENCE_PER_ASYMMETRY = 3.0
LONE_PHASE_EVIDENCE = (0, 12, 22), (0, 1.2, MAX_CUE_EVIDENCE)
"""The phase lead's t, and its evidence without a Granger asymmetry. Slow sensors gave a t of up to 10."""
MIN_GRANGER_RATIO = 2.5
"""A one-way link makes the forward Granger gain this multiple of the reverse one."""
MIN_GRANGER_RATIO_WITH_FEEDBACK = 6.0
MIN_DECISIVE_GRANGER_RATIO = 12.0
MAX_DUPLICATE_ERROR = 0.03
"""Channels that fit each other this closely may be two sensors, of which the cleaner Granger-causes the other."""
MAX_SENSOR_NOISE_AUTOCORRELATION = 0.2
MIN_MEEK_MARGIN = 0.03
MIN_MEEK_GRANGER_T = 1.5
MIN_ARROW_WEIGHT = 0.02
"""Where links act within a sample, a weaker lagged effect is within the error of the model."""


def orient_links(
    model: StructuralModel, links: Bools, allowed: Bools, has_timing_error: Bools, memo: Memo
) -> tuple[Bools, Bools]:
    """Split `links` into arrows and undirected links. `has_timing_error` marks pairs that were not read at once."""
    has_direction = np.transpose([target.tests.has_direction for target in model.targets])
    is_forced = links & (~allowed.T | np.isinf(model.order_margins))
    is_instantaneous = links & (model.instantaneous_gains > MIN_INSTANTANEOUS_GAIN)
    arrows = links & has_direction & (model.weights >= MIN_ARROW_WEIGHT * is_instantaneous.any())
    arrows &= ~((links & ~has_direction).T & (model.gains < model.gains.T))
    is_plausible = np.zeros(links.shape, bool)
    is_probable = np.zeros(links.shape, bool)
    pairs = np.argwhere(is_instantaneous & ~is_forced).tolist()
    items = [(source, target, tuple(model.get_covariates(source, target))) for source, target in pairs]
    compute_cues = partial(_compute_cues, model.design)
    all_cues = memo.map_parallel(compute_cues, {item: item for item in items}, "Directing links")
    for (source, target), cues in zip(pairs, all_cues, strict=True):
        max_minor_gain = model.instantaneous_gains[source, target] / MIN_INSTANTANEOUS_FRACTION
        margin = model.order_margins[source, target]
        is_two_way = links[target, source]
        is_mistimed = has_timing_error[source, target]
        lagged_gain = cues.forward_gain if is_mistimed else model.reduced_forms[target].gains[source]
        if lagged_gain > max_minor_gain and (not is_two_way or model.gains[target, source] > max_minor_gain):
            continue
        evidence = min(EVIDENCE_PER_ASYMMETRY * model.curve_asymmetry[source, target], MAX_CUE_EVIDENCE)
        if not is_mistimed:
            # The cleaner reading of a tight curve Granger-causes the other, whichever is the cause.
            cues = cues._replace(granger_t=max(cues.granger_t, 0)) if evidence > 1 else cues
            evidence += _weigh_timing(cues, margin)
            is_plausible[source, target] = evidence >= 0 and margin >= MIN_MEEK_MARGIN and not is_two_way
            is_probable[source, target] = is_plausible[source, target] and cues.granger_t > MIN_MEEK_GRANGER_T
        is_one_way = not is_two_way or cues.forward_gain > MIN_GRANGER_RATIO_WITH_FEEDBACK * cues.reverse_gain
        arrows[source, target] = evidence >= MIN_EVIDENCE and is_one_way
        arrows[target, source] = False
    arrows = _apply_meek_rules(arrows | is_forced, links, is_probable) | _apply_meek_rules(
        is_forced, links, is_plausible
    )
    return arrows, (links | links.T) & ~(arrows | arrows.T)


def _compute_cues(design: LaggedDesign, item: tuple[int, int, tuple[Column, ...]]) -> DirectionCues:
    return compute_direction_cues(design, *item)


def _weigh_timing(cues: DirectionCues, order_margin: float) -> float:
    """Sum the evidence of the order's score, the phase lead and the Granger asymmetry.

    Sensor noise can reverse the Granger asymmetry and a slow sensor the phase, so each counts little on its own.
    """
    if cues.residual_autocorrelation < MAX_SENSOR_NOISE_AUTOCORRELATION and abs(cues.phase_t) < MIN_EVIDENCE:
        return 0
    evidence = min(order_margin / MARGIN_PER_EVIDENCE, MAX_CUE_EVIDENCE)
    is_duplicate = cues.linear_error < MAX_DUPLICATE_ERROR
    if cues.forward_gain <= MIN_GRANGER_RATIO * cues.reverse_gain or (is_duplicate and cues.phase_t < 2 * MIN_EVIDENCE):
        return (
            evidence
            + float(np.interp(cues.phase_t, *LONE_PHASE_EVIDENCE))
            + (cues.granger_t if cues.granger_t < -2 else 0)
        )
    evidence += min(cues.granger_t, MAX_CUE_EVIDENCE) + max(cues.granger_t - 2 * MAX_CUE_EVIDENCE, 0)
    is_decisive = cues.forward_gain > max(MIN_DECISIVE_GRANGER_RATIO * cues.reverse_gain, MIN_INSTANTANEOUS_GAIN)
    return evidence + max(float(np.clip(cues.phase_t / 2, -0.5, 2.5)), 1 if is_decisive else -np.inf)


def _apply_meek_rules(arrows: Bools, links: Bools, is_plausible: Bools) -> Bools:
    """Extend `arrows` with each plausible link whose reverse would make a new collider or a cycle (Meek 1995)."""
    is_adjacent = links | links.T | np.eye(len(links), dtype=bool)
    arrows = arrows.copy()
    while True:
        implied = [
            (source, target)
            for source, target in np.argwhere(is_plausible & ~arrows).tolist()
            if (arrows[:, source] & (~is_adjacent[:, target])).any() or (arrows[source] & arrows[:, target]).any()
        ]
        if not implied:
            return arrows
        arrows[*np.transpose(implied)] = True
