"""The cached effect model of a result, and the gains of its links."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from lagscope.dashboard import sources
from lagscope.dashboard.pages.influence.state import Request, get_analysis

if TYPE_CHECKING:
    from lagscope.effects import EffectModel
    from lagscope.effects.budget import GainsByPair
    from lagscope.influence.network import Network

MAX_FIT_COST = 2_000_000
"""In samples times drivers. The fits run inside the HTTP request, and this many take a few seconds."""


def get_effect_model(request: Request) -> EffectModel:
    return _fit_model(get_analysis(request).network, request["data"])


@lru_cache(4)
def _fit_model(network: Network, source_name: str) -> EffectModel:
    from lagscope.effects import fit_effect_model

    return fit_effect_model(sources.load_recording(source_name), network)


def estimate_gains(request: Request, targets: Iterable[str]) -> GainsByPair:
    """Return the gains of the links into `targets`, which are in order of importance, up to MAX_FIT_COST."""
    from lagscope.effects.budget import estimate_gains_within_budget

    return estimate_gains_within_budget(get_effect_model(request), targets, MAX_FIT_COST)
