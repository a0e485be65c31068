"""Effects in the channels' units: gains, step responses, what-if predictions and the attribution of a change."""

from lagscope.effects.api import EffectModel, estimate_effect, fit_effect_model
from lagscope.effects.attribution import Attribution, Contribution
from lagscope.effects.results import Curve, Effect, Gain, Slope, StepResponse
from lagscope.effects.what_if import Prediction, WhatIf, WhatIfDriver

__all__ = [
    "Attribution",
    "Contribution",
    "Curve",
    "Effect",
    "EffectModel",
    "Gain",
    "Prediction",
    "Slope",
    "StepResponse",
    "WhatIf",
    "WhatIfDriver",
    "estimate_effect",
    "fit_effect_model",
]
