"""The terms that could enter a model next, with the penalized −log p of each."""

from functools import lru_cache

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.regression.basis import CONVEX, FEATURE_COUNT, LINEAR
from lagscope.regression.design import INTERACTION_CLIP, Column, Factor, LagWindow, build_linear_columns
from lagscope.regression.kernels import (
    compute_lagged_products,
    compute_pair_products,
    compute_sequential_sums_of_squares,
    find_best_lags,
    shift_lagged_products,
)
from lagscope.regression.least_squares import RIDGE, compute_chi2_neg_log_p, compute_f_test_neg_log_p
from lagscope.regression.narx import NarxModel, Term

SIZE_PENALTIES = np.array([[0, 1, 1, 1.5, 1.5], [np.inf, 1, 1.5, 1.5, 2], [1, *[np.inf] * 4]])[:, None]
"""By kind (a curve, consecutive lags, the convex feature alone) and column count. One linear column is free."""
INTERACTION_PENALTY = 3.0
ROBUST_SCORE_MULTIPLIER = 2.0
"""The robust score test of a true product has about half the −log p of its F test."""
TESTED_INTERACTION_COUNT = 8
MAX_INTERACTION_FACTOR_COUNT = 240
MAX_INTERACTION_ROW_COUNT = 20_000


class AdditiveCandidates:
    """Additive terms from some channels, for models of one target on the same rows.

    A candidate is one feature of one channel at one lag, and a term is a prefix of a group of candidates. Each
    column of a model is multiplied with every candidate once, and all scores follow from those products.
    """

    def __init__(self, model: NarxModel, channels: Ints, source_count: int) -> None:
        design = model.design
        long_windows = [window for window in design.long_windows.get(model.target, ()) if window.channel in channels]
        self.noise = model.noise
        self.windows = [*(LagWindow(channel, 1) for channel in channels.tolist()), *long_windows]
        self.channels = np.array([window.channel for window in self.windows])
        self.penalties = np.log(design.max_lag * np.where(self.channels == model.target, 1, source_count))
        self.penalties += np.log([window.first_lag for window in self.windows])
        self.groups, pairs, predecessors, pair_indices = _build_groups(len(self.windows), design.max_lag)
        features = design.features[self.channels]
        for index, window in enumerate(long_windows, len(channels)):
            features[index] = np.roll(features[index], window.first_lag - 1, 1)
        if self.noise.ma_coefficient:  # Whitened candidates are not shifts of each other, so each is stored.
            lagged = features.take(model.row_indices - np.arange(1, design.max_lag + 1)[:, None], 2)
            candidates = self.noise.whiten(lagged.reshape(-1, model.row_count).astype(float))
            self.features = np.roll(self.noise.expand_to_time_axis(candidates), -1, 1)
            self.shift_count = 1
            predecessors = np.full_like(predecessors, -1)
        else:
            self.features = features.reshape(-1, design.time_count)
            self.shift_count = design.max_lag
        self.row_mask = self.noise.expand_to_time_axis(np.ones(model.row_count))
        products = compute_pair_products(
            self.features, self.row_mask, design.padding, self.shift_count, pairs, predecessors
        )
        self.grams = products[pair_indices]
        self.cross_products: dict[Column, Floats] = {}
        self.candidate_indices: dict[Column, int] = {}
        self.latest_products: tuple[NarxModel | None, Floats] = None, np.empty(0)

    def find_best_term(self, model: NarxModel, excluded_channel: int = -1) -> tuple[float, Term]:
        """Return the highest penalized −log p and its term."""
        neg_log_p, best_lags, is_independent = self._compute_neg_log_p(model)
        scores = neg_log_p - np.where(self.channels == excluded_channel, np.inf, self.penalties)[:, None]
        kind, window, last = np.unravel_index(scores.argmax(), scores.shape)
        lag = best_lags[kind, window, last]
        members = self.groups[kind, window, lag, : last + 1][is_independent[kind, window, lag, : last + 1]]
        indices = {self._get_column(candidate): candidate for candidate in members.tolist()}
        self.candidate_indices |= indices
        columns = tuple(column for column in indices if column not in model.columns)
        term = Term(columns, self.penalties[window] + SIZE_PENALTIES[kind, 0, last])
        return float(scores.max()) if columns else -np.inf, term

    def add_term(self, model: NarxModel, term: Term) -> NarxModel:
        """Return `model` with a `term` from `find_best_term`, whose products with the model's columns are known."""
        indices = [self.candidate_indices[column] for column in term.columns]
        return model.add_term(term, self._get_cross_products(model)[:, indices].T)

    def score_channels(self, model: NarxModel, channel_count: int) -> Floats:
        """Return −log p of the best term of each of the first channels, corrected for its size and lag."""
        best = self._compute_neg_log_p(model)[0].max((0, 2))[:channel_count]
        return best.clip(min=0) - np.log(model.design.max_lag)

    def _compute_neg_log_p(self, model: NarxModel) -> tuple[Floats, Ints, Bools]:
        """Return, as [kind, window, size], the best term's −log p less its size penalty and the index of its lag.

        The third array marks the group members that are linearly independent.
        """
        sums_of_squares = compute_sequential_sums_of_squares(
            self.grams,
            self.groups.reshape(-1, FEATURE_COUNT),
            np.linalg.cholesky(model.gram[1:, 1:]),
            self._get_cross_products(model),
            model.coefficients,
            RIDGE * model.row_count,
        ).reshape(self.groups.shape)
        extra_ss, df, best_lags = find_best_lags(sums_of_squares)
        neg_log_p = compute_f_test_neg_log_p(extra_ss, model.rss - extra_ss, df, model.df_resid - df)
        neg_log_p = np.where(df, neg_log_p, -np.inf).reshape(best_lags.shape)
        return neg_log_p - SIZE_PENALTIES, best_lags, sums_of_squares >= 0

    def _get_cross_products(self, model: NarxModel) -> Floats:
        """Return the products of `model.values` with every candidate, as [column, candidate]."""
        if model is self.latest_products[0]:
            return self.latest_products[1]
        columns = [*build_linear_columns(model.target, [0]), (), *model.columns]
        for column, values in zip(columns, model.column_values, strict=True):
            if column not in self.cross_products:
                self.cross_products[column] = self._compute_products(column, values).ravel()
        self.latest_products = model, np.array([self.cross_products[column] for column in columns])
        return self.latest_products[1]

    def _compute_products(self, column: Column, values: Floats) -> Floats:
        design = self.noise.design
        if len(column) == 1 and self.shift_count > 1:
            channel, feature, lag = column[0]
            if (previous := self.cross_products.get((Factor(channel, feature, lag - 1),))) is not None:
                previous = previous.reshape(-1, self.shift_count)
                series = design.features[channel, feature]
                return shift_lagged_products(previous, self.features, series, self.row_mask, design.padding, lag)
        vector = self.noise.expand_to_time_axis(values)
        indices = np.arange(len(self.features))
        return compute_lagged_products(self.features, indices, vector, design.padding, self.shift_count)

    def _get_column(self, candidate: int) -> Column:
        feature_index, offset = divmod(candidate, self.noise.design.max_lag)
        window_index, feature = divmod(feature_index, FEATURE_COUNT)
        channel, first_lag = self.windows[window_index]
        return (Factor(channel, feature, first_lag + offset),)


@lru_cache(32)
def _build_groups(window_count: int, lag_count: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the groups as [kind, window, first lag, member] padded with −1, the distinct pairs of candidates that
    share a group, their predecessors for `compute_pair_products`, and the index of the pair behind each entry of each
    group's Gram matrix."""
    candidates = np.arange(window_count * FEATURE_COUNT * lag_count).reshape(window_count, FEATURE_COUNT, lag_count)
    groups = np.full((3, window_count, lag_count, FEATURE_COUNT), -1)
    groups[0] = candidates.transpose(0, 2, 1)
    for step in range(min(FEATURE_COUNT, lag_count)):
        groups[1, :, : lag_count - step, step] = candidates[:, LINEAR, step:]
    groups[2, :, :, 0] = candidates[:, CONVEX]
    first = groups.reshape(-1, FEATURE_COUNT, 1)
    second = groups.reshape(-1, 1, FEATURE_COUNT)
    codes = np.minimum(first, second) * candidates.size + np.maximum(first, second)
    unique_codes, pair_indices = np.unique_inverse(codes.clip(min=0))
    pairs = np.column_stack(np.divmod(unique_codes, candidates.size))
    predecessors = np.searchsorted(unique_codes, unique_codes - candidates.size - 1)
    return groups, pairs, np.where((pairs % lag_count).all(1), predecessors, -1), pair_indices


class InteractionCandidates:
    """Products of two lagged channels, for models of one target on the same rows."""

    def __init__(self, model: NarxModel, channels: Ints, penalties: Floats) -> None:
        """`penalties` holds the log multiplicity penalty of one lag of each of `channels`."""
        design = model.design
        lags = range(1, min(design.max_lag, max(MAX_INTERACTION_FACTOR_COUNT // len(channels), 1)) + 1)
        self.factors = [Factor(channel, LINEAR, lag) for channel in channels.tolist() for lag in lags]
        self.penalties: dict[int, float] = dict(zip(channels.tolist(), penalties, strict=True))
        self.subsample = slice(None, None, model.row_count // MAX_INTERACTION_ROW_COUNT + 1)
        clipped = design.features[channels, LINEAR].clip(-INTERACTION_CLIP, INTERACTION_CLIP)
        lagged = clipped.take(model.row_indices[self.subsample] - np.array(lags)[:, None], 1)
        self.values = lagged.reshape(len(self.factors), -1)
        squares = self.values[:, :: self.values.shape[1] // 1_000 + 1] ** 2
        self.squared_norms = squares @ squares.T + 1e-3

    def find_terms(self, model: NarxModel, min_neg_log_p: float) -> list[Term]:
        """Test the products most correlated with the residuals, and return those that pass, best first."""
        weighted = self.values * (model.residuals[self.subsample] * model.rss**-0.5).astype(np.float32)
        correlations = np.triu((weighted @ self.values.T) ** 2 / self.squared_norms, 1)
        count = min(TESTED_INTERACTION_COUNT, correlations.size - 1)
        best_indices = np.argpartition(-correlations, count, None)[:count].tolist()
        pairs = [divmod(index, len(correlations)) for index in best_indices]
        columns = [(self.factors[i], self.factors[j]) for i, j in pairs if i < j]
        in_model = [model.target, *model.sources]
        penalties = self.penalties | dict.fromkeys(in_model, float(np.log(model.design.max_lag * len(in_model))))
        terms = [
            Term((column,), sum(penalties[factor.channel] for factor in column) + INTERACTION_PENALTY)
            for column in columns
            if column not in model.columns
        ]
        values = model.noise.load_columns(term.columns[0] for term in terms)
        cross_products = model.values[1:] @ values.T
        partial_norms = (values * values).sum(1) - (cross_products * (model.inverse_gram @ cross_products)).sum(0)
        extra_ss = (values @ model.residuals) ** 2 / np.maximum(partial_norms, 1e-6 * model.row_count)
        scores = compute_f_test_neg_log_p(extra_ss, model.rss - extra_ss, np.ones(len(terms), int), model.df_resid - 1)
        # A product of sparse signals can fit a few coincidences, which the robust score test does not count as many.
        contributions = (values - values.mean(1, keepdims=True)) * model.residuals
        statistics = contributions.sum(1) ** 2 / ((contributions**2).sum(1) + 1e-300)
        scores = np.minimum(
            scores, ROBUST_SCORE_MULTIPLIER * compute_chi2_neg_log_p(statistics, np.ones(len(terms), int))
        )
        scores -= [term.log_multiplicity_penalty for term in terms]
        return [terms[index] for index in np.argsort(-scores) if scores[index] > min_neg_log_p]
