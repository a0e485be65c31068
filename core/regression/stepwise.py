"""Stepwise selection of one target's lagged terms: its autoregression, then forward, backward and swap steps."""

from dataclasses import replace

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.regression.basis import FEATURE_COUNT
from lagscope.regression.candidates import AdditiveCandidates, InteractionCandidates
from lagscope.regression.design import MAX_AR_ORDER, SCREENING_FEATURES, LaggedDesign, build_linear_columns
from lagscope.regression.kernels import compute_lagged_products
from lagscope.regression.least_squares import compute_chi2_neg_log_p
from lagscope.regression.narx import ENTRY_NEG_LOG_P, NarxModel, Term

MAX_COLUMN_COUNT = 80
MIN_PARTIAL_R2 = 4e-3
"""For a term to enter. In real data every channel is significant at some smaller size, through model error."""
MAX_UNSCREENED_CANDIDATE_COUNT = 240
"""Of (channel, lag) pairs. With more, sure independence screening shortlists the channels."""
MAX_ROUND_COUNT = 4
MIN_SWAP_SCORE_FRACTION = 0.25
"""A source is swapped for a channel whose best single term recovers this fraction of the source's score."""
MIN_SWAP_IMPROVEMENT = 3.0
MA_COEFFICIENTS = (0.0, 0.3, 0.5, 0.7, 0.85)
MAX_MA_RUN_LENGTH = 120
"""Runs up to this length have too few rows for a high autoregressive order, so they get MA(1) errors."""
MAX_DENSE_DESIGN_SIZE = 200_000
"""The maximum of rows × lags for MA(1) errors, which need every candidate in memory."""


def fit_autoregression(design: LaggedDesign, target: int) -> NarxModel:
    """Fit `target` on its own lags, with the order that minimizes the Bayesian information criterion."""
    longest_order = max(design.max_lag, int(design.index_in_run.max() + 1) // 12)
    max_order = min(design.padding, longest_order, MAX_AR_ORDER, len(design.get_complete_rows(target)) // 5)
    terms = [Term((column,), 1.0) for column in build_linear_columns(target, range(1, max_order + 1))]
    full_model = NarxModel.fit(design, target, terms)
    if not terms:
        return full_model
    target_last = np.roll(np.arange(len(full_model.gram)), -1)
    sequential_ss = np.linalg.cholesky(full_model.gram[target_last][:, target_last])[-1] ** 2
    rss = sequential_ss[::-1].cumsum()[-2::-1]
    bic = full_model.row_count * np.log(rss) + np.log(full_model.row_count) * np.arange(len(rss))
    return NarxModel.fit(design, target, terms[: bic.argmin()])


def select_terms_stepwise(base_model: NarxModel, sources: Ints) -> tuple[NarxModel, Floats]:
    """Extend `base_model` with lagged terms of `sources`.

    Returns the model, refitted on its complete rows, and for every channel −log p of its best further term.
    """
    design, target = base_model.design, base_model.target
    model, neg_log_p = _run_stepwise_search(base_model, sources)
    if ma_coefficient := _estimate_ma_coefficient(model):
        whitened_model = NarxModel.fit(design, target, base_model.terms, ma_coefficient)
        model, neg_log_p = _run_stepwise_search(whitened_model, sources)
    model = NarxModel.fit(design, target, model.terms, ma_coefficient)
    return model.eliminate_backward().eliminate_backward(0, robust=True), neg_log_p


def get_entry_threshold(model: NarxModel) -> float:
    """Return the penalized −log p that a term needs."""
    return max(ENTRY_NEG_LOG_P, MIN_PARTIAL_R2 * model.row_count / 2)


def _estimate_ma_coefficient(model: NarxModel) -> float:
    """Return the maximum likelihood coefficient on a grid, or 0 if the information criterion prefers white errors."""
    design = model.design
    has_short_runs = design.index_in_run.max() <= min(MAX_MA_RUN_LENGTH, design.time_count / 4)
    if not has_short_runs or model.row_count * design.max_lag > MAX_DENSE_DESIGN_SIZE:
        return 0.0
    criteria = []
    for ma_coefficient in MA_COEFFICIENTS:
        noise = replace(model.noise, ma_coefficient=ma_coefficient)
        deviance = model.row_count * np.log(model.refit(noise.whiten(model.values)).rss) + noise.log_determinant
        criteria.append(deviance + np.log(model.row_count) * bool(ma_coefficient))
    return MA_COEFFICIENTS[np.argmin(criteria)]


def _run_stepwise_search(model: NarxModel, sources: Ints) -> tuple[NarxModel, Floats]:
    design = model.design
    shortlist_size = max(MAX_UNSCREENED_CANDIDATE_COUNT // design.max_lag // 2, 8)
    is_screened = len(sources) > 2 * shortlist_size
    delayed = np.intersect1d(sources, [window.channel for window in design.long_windows.get(model.target, ())])
    neg_log_p = _screen_channels(model) if is_screened else np.zeros(design.channel_count)
    for _ in range(MAX_ROUND_COUNT):
        shortlist = np.setdiff1d(sources, model.sources)
        if is_screened:
            priorities = np.where(np.isin(shortlist, delayed), np.inf, neg_log_p[shortlist])
            shortlist = shortlist[np.argsort(-priorities)[: shortlist_size + len(delayed)]]
        channels = np.array([model.target, *model.sources, *shortlist])
        additive = AdditiveCandidates(model, channels, len(sources))
        interactions = InteractionCandidates(model, channels, additive.penalties[: len(channels)])
        previous_sources = model.sources
        model = _extend_model(model, additive, interactions)
        if is_screened and model.sources != previous_sources:
            neg_log_p = _screen_channels(model)
        neg_log_p[channels] = additive.score_channels(model, len(channels))
        best_unsearched = neg_log_p[np.setdiff1d(sources, channels)].max(initial=-np.inf)
        if best_unsearched < np.log(len(sources)) + get_entry_threshold(model):
            break
    return model, neg_log_p


def _extend_model(model: NarxModel, additive: AdditiveCandidates, interactions: InteractionCandidates) -> NarxModel:
    """Interactions are expensive to search, so they are tried when no additive term is left."""
    model = _run_swap_step(_run_forward_selection(model, additive), additive)
    for _ in range(2 * MAX_ROUND_COUNT):
        free_column_count = max(_compute_max_column_count(model) - len(model.columns), 0)
        if not (terms := interactions.find_terms(model, get_entry_threshold(model))[:free_column_count]):
            break
        for term in terms:
            model = model.add_term(term)
        model = _run_forward_selection(model.eliminate_backward(), additive)
    return model


def _run_forward_selection(model: NarxModel, candidates: AdditiveCandidates, excluded_channel: int = -1) -> NarxModel:
    max_column_count = _compute_max_column_count(model)
    while len(model.columns) < max_column_count:
        score, term = candidates.find_best_term(model, excluded_channel)
        if score <= get_entry_threshold(model):
            break
        model = candidates.add_term(model, term)
    return model.eliminate_backward()


def _run_swap_step(model: NarxModel, candidates: AdditiveCandidates) -> NarxModel:
    """Try replacing each source, since a proxy of a cause that entered first can keep the cause out."""
    for source in model.sources:
        if terms := model.get_terms(source):
            reduced = model.drop_terms(terms)
            score, term = candidates.find_best_term(reduced, source)
            lost_score = model.penalized_log_likelihood - reduced.penalized_log_likelihood
            if score > MIN_SWAP_SCORE_FRACTION * lost_score and not term.channels <= {model.target}:
                swapped = _run_forward_selection(candidates.add_term(reduced, term), candidates, source)
                swapped = _run_forward_selection(swapped, candidates)
                if swapped.penalized_log_likelihood > model.penalized_log_likelihood + MIN_SWAP_IMPROVEMENT:
                    model = swapped
    return model


def _compute_max_column_count(model: NarxModel) -> int:
    """Rows in which the target is constant, as in idle hours, do not count toward the effective sample size."""
    steps = np.abs(np.diff(model.column_values[0]))
    effective_sample_size = steps.sum() ** 2 / (steps @ steps + 1e-300) * np.pi / 2
    return min(MAX_COLUMN_COUNT, model.row_count // 4, max(int(effective_sample_size) // 4, 12))


def _screen_channels(model: NarxModel) -> Floats:
    """Return an approximate −log p for every channel, from the residuals' correlation with its levels and steps."""
    design = model.design
    residuals = model.noise.expand_to_time_axis((model.residuals * model.rss**-0.5).astype(np.float32))
    features = design.features.reshape(-1, design.time_count)
    indices = np.arange(len(features)).reshape(-1, FEATURE_COUNT)[:, SCREENING_FEATURES]
    products = compute_lagged_products(features, indices.ravel(), residuals, design.padding, design.max_lag)
    products = products.reshape(*indices.shape, -1)
    statistics = np.dstack([products**2, np.diff(products) ** 2 / design.step_variances]).max((1, 2))
    return compute_chi2_neg_log_p(statistics, np.ones(len(statistics), int)) - np.log(3 * design.max_lag)
