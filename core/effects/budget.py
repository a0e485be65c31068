"""The gains of as many links as a limit on the cost of the fits allows."""

from collections.abc import Iterable, Mapping
from itertools import accumulate

from lagscope.effects.api import EffectModel
from lagscope.effects.results import Gain

type GainsByPair = Mapping[tuple[str, str], Gain]
"""The keys are (source name, target name)."""


def estimate_gains_within_budget(model: EffectModel, targets: Iterable[str], max_cost: int) -> GainsByPair:
    """Return the gains of the links into `targets`, which are in order of importance.

    The first target is always fitted, and the next ones up to `max_cost`, in samples times drivers. The others are
    included if they are fitted already.
    """
    targets = list(dict.fromkeys(targets))
    total_costs = accumulate(map(model.estimate_fit_cost, targets))
    selected = [
        target
        for target, total_cost in zip(targets, total_costs, strict=True)
        if total_cost <= max_cost or target == targets[0] or model.is_fitted(target)
    ]
    return {(gain.source, gain.target): gain for gain in model.estimate_gains(*selected)} if selected else {}
