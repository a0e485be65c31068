"""The three Granger models of a target: pairwise, conditional on all candidates, or selected by a lasso."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from lagscope.arrays import Bools, Ints
from lagscope.influence.granger.design import LinearBasis
from lagscope.influence.granger.f_test import MIN_VARIANCE, BlockRegression, FTestResult
from lagscope.influence.granger.moments import Fold, FoldSums, Moments
from lagscope.influence.granger.problem import GrangerProblem
from lagscope.influence.granger.selection import LassoSelection, LassoSelector
from lagscope.parallel import map_parallel

MAX_COEFFICIENTS_PER_ROW = 0.7
"""After the lasso, the F test includes channels in order of entry up to this many coefficients per row."""


@dataclass(frozen=True, eq=False)
class TargetFit:
    target: int
    channels: Ints
    """The channels that `tests` covers."""
    tests: FTestResult
    cv_error: float = np.nan
    """The cross-validated mean squared error, as a fraction of the target's variance."""
    selection: LassoSelection | None = None


def fit_pairwise_models(problem: GrangerProblem) -> list[TargetFit]:
    """Test each source given only the target's own lags."""

    def fit_group(sums: FoldSums, targets: list[int]) -> list[TargetFit]:
        fit_target = partial(_fit_target_pairwise, sums.compute_moments(), problem.candidates)
        return map_parallel(fit_target, targets, "Testing pairs")

    return problem.map_targets(fit_group, 2)


def _fit_target_pairwise(moments: Moments, candidates: Bools, target: int) -> TargetFit:
    sources = np.setdiff1d(np.flatnonzero(candidates[:, target]), target)
    models = np.column_stack([np.full_like(sources, target), sources])
    tests = BlockRegression.from_moments(moments, models).run_f_tests(target)
    return TargetFit(target, sources, FTestResult(**{name: values[:, 1] for name, values in vars(tests).items()}))


def fit_conditional_models(problem: GrangerProblem, *, cross_validate: bool = False) -> list[TargetFit]:
    """Test each source given all other candidates. Targets with equal candidates share one factorization."""

    def fit_group(sums: FoldSums, targets: list[int]) -> list[TargetFit]:
        fit_model = partial(_fit_shared_model, sums.compute_moments(), sums.compute_folds() if cross_validate else [])
        masks, mask_indices = np.unique(problem.candidates[:, targets].T, axis=0, return_inverse=True)
        models = [(np.flatnonzero(mask), np.array(targets)[mask_indices == index]) for index, mask in enumerate(masks)]
        fits = {fit.target: fit for fit in chain(*map_parallel(fit_model, models, "Testing sources"))}
        return [fits[target] for target in targets]

    return problem.map_targets(fit_group, int(problem.candidates.sum(0).max()), cross_validate)


def _fit_shared_model(moments: Moments, folds: list[Fold], model: tuple[Ints, Ints]) -> list[TargetFit]:
    channels, targets = model
    cv_errors = np.zeros(len(targets))
    for fold in folds:
        regression = BlockRegression.from_moments(fold.training, channels)
        coefficients = np.zeros((1, len(moments.gram)))
        for index, target in enumerate(targets):
            coefficients[0, regression.columns] = regression.run_f_tests(target).coefficients.ravel()
            cv_errors[index] += fold.compute_held_out_rss(target, coefficients)[0] / moments.row_count
    regression = BlockRegression.from_moments(moments, channels)
    return [
        TargetFit(int(target), channels, regression.run_f_tests(target), cv_error)
        for target, cv_error in zip(targets, cv_errors, strict=True)
    ]


def fit_lasso_models(problem: GrangerProblem, penalty: float | None) -> list[TargetFit]:
    """Algorithm 1: select by the lasso, then test. A channel's radial columns are one group; linear lags are not."""
    group_width = 1 if isinstance(problem.basis, LinearBasis) else problem.basis.width

    def fit_group(sums: FoldSums, targets: list[int]) -> list[TargetFit]:
        keys = [problem.get_target_key(target, "selection") for target in targets]
        earlier = [problem.memo.values.get(key) for key in keys]
        folds = [] if all(earlier) else sums.compute_folds()
        selector = LassoSelector.from_moments(sums.compute_moments(), folds, group_width)
        fit_target = partial(_fit_target_lasso, selector, problem.candidates, penalty)
        stage = "Choosing sources" if folds else "Applying the penalty"
        fits = map_parallel(fit_target, zip(targets, earlier, strict=True), stage)
        problem.memo.values.update((key, fit.selection) for key, fit in zip(keys, fits, strict=True))
        return fits

    return problem.map_targets(fit_group, 2, penalty)


def _fit_target_lasso(
    selector: LassoSelector, candidates: Bools, penalty: float | None, task: tuple[int, LassoSelection | None]
) -> TargetFit:
    """`task` is the target, and its selection at another penalty if there is one."""
    target, earlier = task
    moments = selector.solver.moments
    channels = np.flatnonzero(candidates[:, target])
    selection = selector.select_sources(target, channels, penalty, earlier)
    entry_order = np.argsort(-selection.entry_penalties)
    sources = channels[entry_order[selection.is_selected[entry_order] & (channels[entry_order] != target)]]
    max_channel_count = max(int(MAX_COEFFICIENTS_PER_ROW * moments.row_count / moments.width), 2)
    tested_channels = np.r_[target, sources][:max_channel_count]
    tests = BlockRegression.from_moments(moments, tested_channels).run_f_tests(target)
    return TargetFit(target, tested_channels, tests, float(np.nanmin(selection.cv_errors)), selection)


def compute_mean_log_cv_error(fits: list[TargetFit]) -> float:
    return sum(np.log(fit.cv_error + MIN_VARIANCE) for fit in fits) / max(len(fits), 1)
