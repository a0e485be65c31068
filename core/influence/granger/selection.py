"""Lasso source selection for one target: two-stage cross-validation of λ, and each source's entry penalty."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.influence.granger.lasso import GroupLasso
from lagscope.influence.granger.moments import Fold, Moments, get_column_indices

COARSE_PENALTIES = 10.0 ** -np.arange(5)
FINE_PENALTY_FACTORS = np.linspace(1.5, 0.5, 11)
PATH_STEP_RATIO = 0.8
MIN_PATH_RATIO = 0.5
"""The regularization path is computed down to this fraction of the selected λ, and extrapolated below it."""


@dataclass(frozen=True, eq=False)
class LassoSelection:
    penalty_grid: Floats
    cv_errors: Floats
    """The held-out mean squared error at each penalty of the grid, as a fraction of the target's variance."""
    penalty: float
    is_selected: Bools
    """Like `entry_penalties`, one value for each candidate channel."""
    entry_penalties: Floats


@dataclass(frozen=True, eq=False)
class LassoSelector:
    solver: GroupLasso
    """The solver on all rows."""
    folds: list[tuple[GroupLasso, Fold]]
    groups_per_channel: int

    @classmethod
    def from_moments(cls, moments: Moments, folds: list[Fold], group_width: int) -> Self:
        fold_solvers = [(GroupLasso.from_moments(fold.training, group_width), fold) for fold in folds]
        return cls(GroupLasso.from_moments(moments, group_width), fold_solvers, moments.width // group_width)

    def select_sources(
        self, target: int, channels: Ints, penalty: float | None, earlier: LassoSelection | None = None
    ) -> LassoSelection:
        """Select among `channels`. Cross-validation also runs if `penalty` is given, because its curve is reported.

        `earlier`, a selection among the same `channels` at any penalty, supplies that curve instead.
        """
        groups = get_column_indices(channels, self.groups_per_channel)
        penalty_grid, cv_errors = (
            (earlier.penalty_grid, earlier.cv_errors) if earlier else self._search_penalty_grid(target, groups)
        )
        penalty = penalty or float(penalty_grid[np.nanargmin(cv_errors)])
        is_active, entry_penalties = self._compute_entry_penalties(target, groups, penalty)
        channel_groups = groups.reshape(len(channels), -1)
        return LassoSelection(
            penalty_grid, cv_errors, penalty, is_active[channel_groups].any(1), entry_penalties[channel_groups].max(1)
        )

    def _search_penalty_grid(self, target: int, groups: Ints) -> tuple[Floats, Floats]:
        """Return (penalties, errors). The coarse stage stops when the error rises, since smaller penalties overfit."""
        errors = np.full(len(COARSE_PENALTIES), np.nan)
        best_index = 0
        warm_starts: Floats = np.zeros((len(self.folds), len(self.solver.moments.gram)))
        for index in range(len(COARSE_PENALTIES)):
            penalties = COARSE_PENALTIES[index : index + 1]
            (errors[index],), solutions = self._cross_validate(target, groups, penalties, warm_starts)
            if errors[index] > errors[best_index] and warm_starts.any():
                break
            if errors[index] <= errors[best_index]:
                best_index = index
                warm_starts = solutions
        fine_penalties = COARSE_PENALTIES[best_index] * FINE_PENALTY_FACTORS
        fine_errors, _ = self._cross_validate(target, groups, fine_penalties, warm_starts)
        return np.r_[COARSE_PENALTIES, fine_penalties], np.r_[errors, fine_errors]

    def _cross_validate(
        self, target: int, groups: Ints, penalties: Floats, warm_starts: Floats
    ) -> tuple[Floats, Floats]:
        """Return (the mean squared error at each penalty, each fold's coefficients at the last penalty)."""
        rss = np.zeros(len(penalties))
        solutions = np.empty_like(warm_starts)
        for index, (solver, fold) in enumerate(self.folds):
            path, _ = solver.compute_path(target, groups, penalties, warm_starts[index])
            rss += fold.compute_held_out_rss(target, path)
            solutions[index] = path[-1]
        return rss / self.solver.moments.row_count, solutions

    def _compute_entry_penalties(self, target: int, groups: Ints, penalty: float) -> tuple[Bools, Floats]:
        """Return, for each group, whether it is active at `penalty` and the λ at which it first becomes active."""
        cross_covariance = self.solver.moments.cross_covariance[target]
        max_penalty = np.linalg.norm(cross_covariance.reshape(-1, self.solver.width), axis=1).max()
        step_count = np.ceil(np.log(penalty / max(max_penalty, penalty)) / np.log(PATH_STEP_RATIO))
        upper_penalties = penalty * PATH_STEP_RATIO ** np.arange(-step_count - 1, 1)
        penalties = np.r_[upper_penalties, penalty * np.geomspace(PATH_STEP_RATIO, MIN_PATH_RATIO, 3)]
        path, gradient_norms = self.solver.compute_path(target, groups, penalties)
        is_active = path.reshape(*gradient_norms.shape, -1).any(2)
        last_inactive = np.maximum((~np.logical_or.accumulate(is_active)).sum(0) - 1, 0)
        last_norms = gradient_norms[last_inactive, np.arange(gradient_norms.shape[1])]
        return is_active[len(upper_penalties) - 1], np.maximum(last_norms, np.r_[penalties[1:], 0][last_inactive])
