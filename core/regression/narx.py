"""One target's nonlinear autoregression with exogenous inputs (NARX), fitted by least squares."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lagscope.arrays import Floats, Ints
from lagscope.regression.block_selection import compute_wald_forms
from lagscope.regression.design import Column, LaggedDesign, build_linear_columns
from lagscope.regression.least_squares import compute_f_test_neg_log_p, compute_gram, solve_normal_equations
from lagscope.regression.noise import MA1NoiseModel

ENTRY_NEG_LOG_P = 1.6
"""The −log p, beyond its multiplicity penalty, at which a term enters: a family-wise level of 0.2."""


@dataclass(frozen=True, eq=False)
class Term:
    """Columns that enter and leave a model together."""

    columns: tuple[Column, ...]
    log_multiplicity_penalty: float = 0.0
    """The logarithm of the number of candidates that the term was selected from."""

    @cached_property
    def channels(self) -> frozenset[int]:
        return frozenset(factor.channel for column in self.columns for factor in column)

    @property
    def key(self) -> Hashable:
        """Equal for terms with equal contents. Terms themselves compare by identity, which is faster."""
        return self.columns, self.log_multiplicity_penalty

    @property
    def is_interaction(self) -> bool:
        return len(self.columns[0]) > 1


@dataclass(frozen=True, eq=False)
class NarxModel:
    """`values` is [column, row] and `gram` its Gram matrix: the target, the intercept, then each term's columns."""

    target: int
    noise: MA1NoiseModel
    terms: tuple[Term, ...]
    column_values: tuple[Floats, ...]
    """One array for each column, so that adding or dropping a term copies no other column."""
    gram: Floats

    @classmethod
    def fit(cls, design: LaggedDesign, target: int, terms: Iterable[Term], ma_coefficient: float = 0.0) -> Self:
        """Fit `target` on the rows where `terms` have no missing value."""
        terms = tuple(terms)
        columns = [column for term in terms for column in term.columns]
        noise = MA1NoiseModel(design, design.get_complete_rows(target, columns), ma_coefficient)
        values = noise.load_columns([*build_linear_columns(target, [0]), (), *columns])
        return cls.from_values(target, noise, terms, values)

    @classmethod
    def from_values(cls, target: int, noise: MA1NoiseModel, terms: tuple[Term, ...], values: Floats) -> Self:
        model = cls(target, noise, terms, tuple(values), compute_gram(values))
        vars(model)["values"] = values  # Fills the cached property, which would otherwise copy the columns.
        return model

    @cached_property
    def values(self) -> Floats:
        return np.array(self.column_values)

    @property
    def design(self) -> LaggedDesign:
        return self.noise.design

    @property
    def row_indices(self) -> Ints:
        return self.noise.row_indices

    @property
    def row_count(self) -> int:
        return len(self.noise.row_indices)

    @cached_property
    def columns(self) -> list[Column]:
        return [column for term in self.terms for column in term.columns]

    @cached_property
    def sources(self) -> list[int]:
        return sorted({channel for term in self.terms for channel in term.channels} - {self.target})

    @property
    def df_resid(self) -> int:
        return self.row_count - len(self.gram) + 1

    @cached_property
    def inverse_gram(self) -> Floats:
        return solve_normal_equations(self.gram[1:, 1:], np.eye(len(self.gram) - 1))

    @cached_property
    def coefficients(self) -> Floats:
        return solve_normal_equations(self.gram[1:, 1:], self.gram[1:, 0])

    @cached_property
    def rss(self) -> float:
        """The residual sum of squares."""
        return max(float(self.gram[0, 0] - self.gram[0, 1:] @ self.coefficients), 1e-300)

    @cached_property
    def residuals(self) -> Floats:
        return self.values[0] - self.coefficients @ self.values[1:]

    @property
    def penalized_log_likelihood(self) -> float:
        """Comparable between models on the same rows."""
        penalty = sum(term.log_multiplicity_penalty + ENTRY_NEG_LOG_P + len(term.columns) / 2 for term in self.terms)
        return -self.row_count / 2 * float(np.log(self.rss)) - penalty

    def get_column_indices(self, terms: Iterable[Term]) -> Ints:
        """Return the indices in `values` of the columns of `terms`."""
        return np.array([index for term in terms for index in self._column_indices[term]], int)

    @cached_property
    def _column_indices(self) -> dict[Term, list[int]]:
        indices = iter(range(2, len(self.gram)))
        return {term: [next(indices) for _ in term.columns] for term in self.terms}

    def get_terms(self, channel: int) -> list[Term]:
        return [term for term in self.terms if channel in term.channels]

    def get_lags(self, channel: int) -> list[int]:
        """Return the distinct lags at which `channel` enters, ascending."""
        return sorted({factor.lag for column in self.columns for factor in column if factor.channel == channel})

    def _solve_restricted(self, terms: Iterable[Term]) -> tuple[Ints, Floats]:
        """Return the coefficient indices of `terms`, and the Lagrange multipliers of setting those to 0."""
        indices = self.get_column_indices(terms) - 1
        covariance = self.inverse_gram[indices[:, None], indices]
        return indices, solve_normal_equations(covariance, self.coefficients[indices])

    def compute_extra_sum_of_squares(self, terms: Iterable[Term]) -> float:
        """Return the increase of `rss` if `terms` were dropped."""
        indices = self.get_column_indices(terms) - 1
        return float(compute_wald_forms(self.inverse_gram, self.coefficients, indices, np.array([len(indices)]))[0])

    def compute_restricted_residuals(self, terms: Iterable[Term]) -> Floats:
        """Return the residuals of the model refitted without `terms`."""
        indices, multipliers = self._solve_restricted(terms)
        return self.residuals + self.inverse_gram[:, indices] @ multipliers @ self.values[1:]

    def compute_effect_ratio(self, terms: Iterable[Term], coefficients: Floats) -> float:
        """Return the effect of `terms` under other `coefficients`, projected on their effect here and divided by it."""
        indices, multipliers = self._solve_restricted(terms)
        return float(multipliers @ coefficients[indices] / (multipliers @ self.coefficients[indices]))

    def compute_neg_log_p(self, groups: list[list[Term]]) -> Floats:
        """Return −log p of the F test of each group of terms, shape (len(groups),)."""
        df = np.array([sum(len(term.columns) for term in terms) for terms in groups])
        indices = self.get_column_indices(term for terms in groups for term in terms) - 1
        return self._test_columns(indices, df, 1.0)

    def _test_columns(self, indices: Ints, df: Ints, variance_inflation: Floats | float) -> Floats:
        extra_ss = compute_wald_forms(self.inverse_gram, self.coefficients, indices, df)
        return compute_f_test_neg_log_p(extra_ss / variance_inflation, self.rss, df, self.df_resid)

    def refit(self, values: Floats) -> Self:
        """Fit the same terms to other `values`."""
        return self.from_values(self.target, self.noise, self.terms, values)

    def add_covariates(self, added: Floats, cross_products: Floats | None = None) -> Self:
        """Fit again with the trailing columns `added`, shape (column, row), which belong to no term.

        `cross_products` is `added @ values.T`, if the caller has it.
        """
        if not len(added):
            return self
        size = len(self.gram)
        gram = np.empty((size + len(added),) * 2)
        gram[:size, :size] = self.gram
        gram[size:, size:] = compute_gram(added)
        gram[size:, :size] = added @ self.values.T if cross_products is None else cross_products
        gram[:size, size:] = gram[size:, :size].T
        return type(self)(self.target, self.noise, self.terms, (*self.column_values, *added), gram)

    def add_term(self, term: Term, cross_products: Floats | None = None) -> Self:
        extended = self.add_covariates(self.noise.load_columns(term.columns), cross_products)
        return type(self)(self.target, self.noise, (*self.terms, term), extended.column_values, extended.gram)

    def drop_terms(self, terms: list[Term]) -> Self:
        kept = tuple(term for term in self.terms if term not in terms)
        indices = np.array([0, 1, *self.get_column_indices(kept)])
        column_values = tuple(self.column_values[index] for index in indices)
        return type(self)(self.target, self.noise, kept, column_values, self.gram[indices[:, None], indices])

    def eliminate_backward(self, min_neg_log_p: float = ENTRY_NEG_LOG_P, *, robust: bool = False) -> Self:
        """Drop the least significant term until each exceeds its penalty by `min_neg_log_p`.

        If `robust`, each term's variance is corrected for heteroskedasticity.
        """
        model = self
        while model.terms:
            sizes = np.array([len(term.columns) for term in model.terms])
            inflation = model._compute_variance_inflation(sizes) if robust else 1.0
            neg_log_p = model._test_columns(np.arange(1, len(model.gram) - 1), sizes, inflation)
            neg_log_p -= [term.log_multiplicity_penalty for term in model.terms]
            if neg_log_p.min() >= min_neg_log_p:
                break
            model = model.drop_terms([model.terms[neg_log_p.argmin()]])
        return model

    def _compute_variance_inflation(self, sizes: Ints) -> Floats:
        """Return each term's ratio of White's variance to the ordinary one, at least 1."""
        weights = self.inverse_gram @ self.values[1:]
        weights *= weights
        ratios = weights @ self.residuals**2 / (weights.sum(1) + 1e-300) / (self.rss / self.row_count)
        return np.fmax(np.add.reduceat(ratios[1:], sizes.cumsum() - sizes) / sizes, 1)
