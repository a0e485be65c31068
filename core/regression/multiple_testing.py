"""Significance levels for many pairs and long recordings."""

import numpy as np

from lagscope.arrays import Bools, Floats

FDR_ALPHA_MULTIPLIER = 5.0
"""In multiples of α: the expected number of false sources per target, and the false discovery rate."""
MAX_UNSCALED_SAMPLE_COUNT = 500


def scale_alpha(alpha: float, sample_count: int) -> float:
    """Lower α with the sample count: in a long recording a marginal p value favours the null (Lindley's paradox)."""
    return alpha * min(1, MAX_UNSCALED_SAMPLE_COUNT / sample_count)


def control_false_discoveries(neg_log_p: Floats, allowed: Bools, alpha: float) -> Bools:
    """Return the pairs, [source, target], that pass α, a per-target Bonferroni bound and Benjamini-Hochberg."""
    p_values = np.exp(-neg_log_p.clip(min=0))
    # Benjamini-Hochberg is written out because importing scipy.stats takes longer than a small analysis.
    ascending = np.sort(p_values[allowed])
    is_below = ascending * len(ascending) <= FDR_ALPHA_MULTIPLIER * alpha * np.arange(1, len(ascending) + 1)
    is_discovery = allowed & (p_values <= ascending[is_below].max(initial=-1))
    levels = np.minimum(alpha, FDR_ALPHA_MULTIPLIER * alpha / np.maximum(allowed.sum(0), 1))
    return is_discovery & (p_values <= levels)
