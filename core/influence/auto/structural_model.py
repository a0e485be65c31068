"""Fitting and testing every target's equation: the reduced form first, then the links at lag 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.influence.auto.calculated_channels import find_controller_inputs, find_formula_inputs, find_lookup_curves
from lagscope.influence.auto.equations import build_equations
from lagscope.influence.auto.impulse_response import EdgeSummary, summarize_edge
from lagscope.influence.auto.order_search import OrderSearch
from lagscope.influence.auto.scores import compute_contemporaneous_r2
from lagscope.influence.auto.source_tests import SourceTests, fit_reduced_form, run_source_tests
from lagscope.influence.auto.sparse_ode import SparseOdeModel
from lagscope.influence.auto.static_curves import (
    StaticCurve,
    compute_curve_asymmetry,
    find_proxy_sources,
    fit_static_curve,
)
from lagscope.memoization import Memo
from lagscope.regression.basis import FEATURE_COUNT, LINEAR
from lagscope.regression.design import Column, LaggedDesign
from lagscope.regression.narx import NarxModel, Term
from lagscope.regression.nuisance import add_nuisance_regressors
from lagscope.regression.stepwise import get_entry_threshold

RESIDUAL_CLIP = 3.0
CANDIDATE_ALPHA = 0.01
MIN_CANDIDATE_R2 = 0.003
"""Lower than a link's gain, since a common load can mask a link until the other parents are in the equation."""
MIN_REPORTED_R2 = 0.01
MAX_CANDIDATE_COUNT = 10
UPSTREAM_PENALTY = 0.1
"""For a link at lag 0 against the stronger lagged direction or the tighter curve. It breaks ties between orders."""
MAX_TRANSIENT_GAIN = 0.15
MAX_TRANSIENT_PEAK_FRACTION = 1.0


@dataclass(frozen=True, eq=False)
class ReducedForm:
    """One target on lagged terms only."""

    terms: tuple[Term, ...]
    ma_coefficient: float
    neg_log_p: Floats
    """By channel, of its best further term."""
    gains: Floats
    residuals: Floats
    """On the time axis, winsorized, with unit norm."""
    ode_sources: dict[int, tuple[float, EdgeSummary]] | None = None


@dataclass(frozen=True, eq=False)
class TargetResult:
    """One target's final equation. Arrays are by source."""

    terms: tuple[Term, ...]
    tests: SourceTests
    gains: Floats
    """The increase of the residual sum of squares without each source, as a multiple of that sum."""
    instantaneous_gains: Floats
    """The same for each source's terms at lag 0."""
    steady_state_gains: Floats
    """In standard deviations of the target for one of the source."""
    is_transient: Bools
    summaries: dict[int, EdgeSummary]


@dataclass(frozen=True, eq=False)
class StructuralModel:
    design: LaggedDesign
    reduced_forms: list[ReducedForm]
    targets: list[TargetResult]
    contemporaneous: Bools
    """The pairs whose reduced-form residuals are correlated."""
    order_margins: Floats
    """[source, target], for links at lag 0: the loss of penalized log-likelihood per row if the link is reversed."""
    curve_asymmetry: Floats
    formula_inputs: Bools

    @cached_property
    def gains(self) -> Floats:
        return np.transpose([target.gains for target in self.targets])

    @cached_property
    def weights(self) -> Floats:
        """Partial R²."""
        return self.gains / (1 + self.gains)

    @cached_property
    def instantaneous_gains(self) -> Floats:
        return np.transpose([target.instantaneous_gains for target in self.targets])

    def gather_tests(self) -> Floats:
        """Return −log p as [test, source, target], for the F test and the time- and frequency-domain Wald tests."""
        tests = [target.tests for target in self.targets]
        return np.transpose([[t.f_test, t.time_domain_wald, t.frequency_domain_wald] for t in tests], (1, 2, 0))

    def get_covariates(self, source: int, target: int) -> list[Column]:
        """Return the columns of a link's two equations that involve neither of its ends."""
        excluded = {source, target}
        terms = [*self.targets[source].terms, *self.targets[target].terms]
        return list(dict.fromkeys(column for term in terms if not term.channels & excluded for column in term.columns))


def fit_structural_model(design: LaggedDesign, allowed: Bools, memo: Memo) -> StructuralModel:
    """Fit every channel's equation. `allowed[source, target]` marks the pairs that may be linked.

    `memo` belongs to `design`.
    """
    channels = range(design.channel_count)
    ode_model = memo.get_or_compute("ode", partial(SparseOdeModel.from_design, design))

    def fit_targets(allowed: Bools, targets: Iterable[int]) -> list[ReducedForm]:
        items = {(target, allowed[:, target].tobytes()): target for target in targets}
        fit = partial(_fit_reduced_form, design, ode_model, allowed)
        return memo.map_parallel(fit, items, "Finding each channel's causes")

    def fit_curve(source: int, target: int) -> StaticCurve:
        return memo.get_or_compute(("curve", source, target), partial(fit_static_curve, design, source, target))

    reduced_forms = fit_targets(allowed, channels)
    r2 = compute_contemporaneous_r2(np.array([form.residuals for form in reduced_forms]), CANDIDATE_ALPHA)
    lookup_inputs = find_lookup_curves(design, r2)
    formula_inputs = np.where(lookup_inputs.any(0), lookup_inputs, find_formula_inputs(design, r2)) & allowed
    # A calculated channel holds nothing that its inputs do not, so those are its only links.
    is_calculated = formula_inputs.any(0)
    allowed = np.where(is_calculated | is_calculated[:, None], formula_inputs, allowed)
    stale = [target for target in channels if reduced_forms[target].gains[~allowed[:, target]].any()]
    for target, form in zip(stale, fit_targets(allowed, stale), strict=True):
        reduced_forms[target] = form

    is_strongest = r2 >= np.sort(r2, 0)[-min(MAX_CANDIDATE_COUNT, len(r2))]
    shortlisted_r2 = r2 * is_strongest * is_strongest.T
    curve_asymmetry = compute_curve_asymmetry(fit_curve, shortlisted_r2)
    is_input = formula_inputs | (find_controller_inputs(design, r2) & allowed)
    candidates = allowed & (shortlisted_r2 > MIN_CANDIDATE_R2) & ~is_input.T
    candidates &= ~find_proxy_sources(fit_curve, shortlisted_r2)
    terms, margins = _select_instantaneous_terms(design, reduced_forms, candidates, curve_asymmetry, memo)
    margins[is_input] = np.inf

    items = {}
    order = sorted(channels, key=lambda target: -len(terms[target]))  # Largest first, so threads finish together.
    for target in order:
        key = reduced_forms[target], allowed[:, target].sum(), *(term.key for term in terms[target])
        items[key] = target, reduced_forms[target], terms[target]
    results = memo.map_parallel(partial(_test_target, design, allowed), items, "Checking each link")
    targets = [results[index] for index in np.argsort(order)]
    return StructuralModel(
        design, reduced_forms, targets, r2 > MIN_REPORTED_R2, margins, curve_asymmetry, formula_inputs
    )


def _select_instantaneous_terms(
    design: LaggedDesign, reduced_forms: list[ReducedForm], candidates: Bools, curve_asymmetry: Floats, memo: Memo
) -> tuple[dict[int, tuple[Term, ...]], Floats]:
    """Return each target's terms under the best causal order, and the margins of the links at lag 0."""
    terms = {target: form.terms for target, form in enumerate(reduced_forms)}
    gains = np.transpose([form.gains for form in reduced_forms])
    penalties = UPSTREAM_PENALTY * np.tanh(np.maximum(gains.T - gains, curve_asymmetry.T))
    search = OrderSearch.from_equations(build_equations(design, terms, candidates, penalties, memo), candidates)
    net_outflow = np.log1p(gains).sum(1) - np.log1p(gains).sum(0)
    ranks, link_margins = search.find_best_order(np.argsort(-net_outflow).tolist())
    margins = np.zeros(candidates.shape)
    for link, margin in link_margins.items():
        margins[link] = margin
    for target in {target for _, target in search.get_links(ranks)}:
        terms[target] = tuple(search.equations[target].select_terms(search.get_predecessors(target, ranks)))
    return terms, margins


def _fit_reduced_form(design: LaggedDesign, ode_model: SparseOdeModel, allowed: Bools, target: int) -> ReducedForm:
    sources = np.flatnonzero(allowed[:, target])
    if (ode_sources := ode_model.identify_sources(target, sources)) is not None:
        gains: Floats = np.zeros(design.channel_count)
        gains[list(ode_sources)] = [gain for gain, _ in ode_sources.values()]
        neg_log_p = ode_model.derivatives.shape[1] / 2 * np.log1p(gains)
        return ReducedForm((), 0, neg_log_p, gains, np.zeros(design.time_count, np.float32), ode_sources)
    model, neg_log_p = fit_reduced_form(design, target, sources)
    gains = _compute_gains(model, model.terms)
    return ReducedForm(model.terms, model.noise.ma_coefficient, neg_log_p, gains, _winsorize_residuals(model))


def _test_target(design: LaggedDesign, allowed: Bools, item: tuple[int, ReducedForm, tuple[Term, ...]]) -> TargetResult:
    target, reduced_form, terms = item
    neg_log_p = reduced_form.neg_log_p
    if reduced_form.ode_sources is not None:
        tests = SourceTests(neg_log_p, neg_log_p, neg_log_p, has_direction=reduced_form.gains > 0)
        summaries = {source: summary for source, (_, summary) in reduced_form.ode_sources.items()}
        zeros = np.zeros(len(allowed))
        return TargetResult((), tests, reduced_form.gains, zeros, zeros, zeros.astype(bool), summaries)
    model = NarxModel.fit(design, target, terms, reduced_form.ma_coefficient)
    if set(model.columns) != {column for term in reduced_form.terms for column in term.columns}:
        model = model.eliminate_backward(get_entry_threshold(model) / 2).eliminate_backward(0, robust=True)
        neg_log_p = neg_log_p.clip(max=0)
    adjusted = add_nuisance_regressors(model)
    tests = run_source_tests(model, neg_log_p, int(allowed[:, target].sum()), adjusted)
    significant = [source for source in model.sources if tests.neg_log_p[source] > 0]  # At some α.
    instantaneous_terms = [term for term in model.terms if not term.columns[0][0].lag]
    return TargetResult(
        model.terms,
        tests,
        _compute_gains(model, model.terms),
        _compute_gains(model, instantaneous_terms),
        *_measure_steady_state(model),
        {source: summarize_edge(model, source, adjusted) for source in significant},
    )


def _compute_gains(model: NarxModel, terms: Sequence[Term]) -> Floats:
    gains = np.zeros(model.design.channel_count)
    for source in model.sources:
        if source_terms := [term for term in terms if source in term.channels]:
            gains[source] = model.compute_extra_sum_of_squares(source_terms) / model.rss
    return gains


def _measure_steady_state(model: NarxModel) -> tuple[Floats, Bools]:
    """Return the standardized steady-state gains, and which are small, also beside their largest coefficient."""
    taps = np.zeros((model.design.channel_count, FEATURE_COUNT, 2))
    is_interacting = np.zeros(len(taps), bool)
    for column, coefficient in zip(model.columns, model.coefficients[1:], strict=True):
        if len(column) == 1:
            channel, feature, _ = column[0]
            taps[channel, feature, 0] += coefficient
            taps[channel, feature, 1] = max(taps[channel, feature, 1], abs(coefficient))
        else:
            is_interacting[[factor.channel for factor in column]] = True
    sums, peaks = np.linalg.norm(taps, axis=1).T
    steady_state_gains = sums / max(abs(1 - taps[model.target, LINEAR, 0]), 1e-6)
    is_small = steady_state_gains < np.minimum(MAX_TRANSIENT_GAIN, MAX_TRANSIENT_PEAK_FRACTION * peaks)
    return steady_state_gains, is_small & ~is_interacting


def _winsorize_residuals(model: NarxModel) -> Floats:
    bound = RESIDUAL_CLIP * np.sqrt(model.rss / max(model.row_count, 1))
    clipped = model.residuals.clip(-bound, bound)
    clipped -= clipped.sum() / max(len(clipped), 1)
    return model.noise.expand_to_time_axis((clipped / (np.linalg.norm(clipped) + 1e-300)).astype(np.float32))
