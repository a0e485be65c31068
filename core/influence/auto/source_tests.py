"""The tests that each source of a fitted model must pass."""

from dataclasses import dataclass

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.influence.auto.direction_tests import has_time_direction
from lagscope.regression.design import LaggedDesign
from lagscope.regression.narx import NarxModel, Term
from lagscope.regression.nuisance import add_nuisance_regressors, select_lead_lag_means
from lagscope.regression.robust_tests import run_robust_wald_tests
from lagscope.regression.stepwise import fit_autoregression, select_terms_stepwise

MIN_ROW_COUNT = 8
TERM_KIND_PENALTY = 0.7
"""A source is tried as a line, a curve and consecutive lags, which count as about two independent tests."""
MIN_CONFIDENT_NEG_LOG_P = 5.0
SPECTRAL_TEST_LOG_SLACK = np.log(5)
"""The frequency-domain test may miss the level by this much, since it only vetoes two other tests."""


@dataclass(frozen=True, eq=False)
class SourceTests:
    """−log p by channel, corrected for the selection of lags and shape. Unselected channels repeat the F test's."""

    f_test: Floats
    time_domain_wald: Floats
    frequency_domain_wald: Floats
    has_direction: Bools
    """By channel: its lagged effect is irreversible in time, unlike that of a second sensor of the same quantity."""

    @property
    def neg_log_p(self) -> Floats:
        return np.minimum(self.f_test, np.minimum(self.time_domain_wald, self.frequency_domain_wald))


def fit_reduced_form(design: LaggedDesign, target: int, sources: Ints) -> tuple[NarxModel, Floats]:
    """Select the lagged terms of `target`. Returns the model and, by channel, −log p of its best further term."""
    autoregression = fit_autoregression(design, target)
    if not len(sources) or autoregression.row_count < MIN_ROW_COUNT:
        return autoregression, np.zeros(design.channel_count)
    model, neg_log_p = select_terms_stepwise(autoregression, sources)
    return model, neg_log_p - TERM_KIND_PENALTY


def run_source_tests(
    model: NarxModel, unselected_neg_log_p: Floats, source_count: int, adjusted: NarxModel | None = None
) -> SourceTests:
    """Test each source of `model`, which was selected from `source_count` channels.

    `adjusted` is the result of `add_nuisance_regressors`, if the caller has it.
    """
    f_test, time_domain, frequency_domain = np.tile(unselected_neg_log_p, (3, 1))
    has_direction = np.zeros(len(f_test), bool)
    if sources := model.sources:
        groups = [model.get_terms(source) for source in sources]
        penalties = np.array([sum(term.log_multiplicity_penalty for term in terms) for terms in groups])
        penalties -= np.log(source_count)
        adjusted = (adjusted or add_nuisance_regressors(model)).add_covariates(select_lead_lag_means(model))
        wald_tests = run_robust_wald_tests(model, adjusted)
        f_test[sources] = _run_selective_f_tests(model, groups) - TERM_KIND_PENALTY - penalties
        time_domain[sources] = wald_tests[0] - penalties
        frequency_domain[sources] = wald_tests[1] + SPECTRAL_TEST_LOG_SLACK - penalties
        has_direction[sources] = [has_time_direction(model, source) for source in sources]
    return SourceTests(f_test, time_domain, frequency_domain, has_direction)


def _run_selective_f_tests(model: NarxModel, groups: list[list[Term]]) -> Floats:
    """Return −log p of each group's F test, corrected for selection bias.

    Marginal groups deflate the residual variance, so each group is retested without them and keeps the smaller value.
    """
    neg_log_p = model.compute_neg_log_p(groups)
    marginal_terms = [
        term
        for terms, value in zip(groups, neg_log_p, strict=True)
        if value < MIN_CONFIDENT_NEG_LOG_P + sum(term.log_multiplicity_penalty for term in terms)
        for term in terms
    ]
    for index, terms in enumerate(groups):
        if others := [term for term in marginal_terms if term not in terms]:
            neg_log_p[index] = min(neg_log_p[index], model.drop_terms(others).compute_neg_log_p([terms])[0])
    return neg_log_p
