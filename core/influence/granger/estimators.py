"""The five Granger estimators. Each combines a basis, a model and an F test.

All take a preprocessed recording and `allowed[source, target]`, and give an edge where p < `alpha`. A `penalty` or
`centres` of None is cross-validated. Reference: Yang, Wang and Wang (2017), whose equation numbers this package uses.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.errors import InputError
from lagscope.formatting import format_count
from lagscope.influence.auto.source_tests import fit_reduced_form, run_source_tests
from lagscope.influence.granger.design import GrangerDesign, LinearBasis, RadialBasis
from lagscope.influence.granger.models import (
    TargetFit,
    compute_mean_log_cv_error,
    fit_conditional_models,
    fit_lasso_models,
    fit_pairwise_models,
)
from lagscope.influence.granger.problem import GrangerProblem
from lagscope.influence.granger.results import build_result, build_test_matrix
from lagscope.influence.results import MethodResult
from lagscope.memoization import Memo, get_memo
from lagscope.recording import Recording
from lagscope.regression.design import LaggedDesign

type ModelFitter = Callable[[GrangerProblem], list[TargetFit]]
MIN_LOG_ERROR_DECREASE = 0.01
"""More centres are accepted if they lower the mean log cross-validated error by this much."""
MAX_TUNING_TARGET_COUNT = 16
"""The number of centres is selected on at most this many targets, evenly spaced in order of roughness."""


def infer_pairwise_granger(data: Recording, allowed: Bools, *, seed: int, max_lag: int, alpha: float) -> MethodResult:
    """GC: test each source's lags given the target's own."""
    return _infer_linear(fit_pairwise_models, _build_problem("gc", data, allowed, max_lag, seed), alpha)


def infer_conditional_granger(
    data: Recording, allowed: Bools, *, seed: int, max_lag: int, alpha: float
) -> MethodResult:
    """CGC: test each source's lags given those of all other channels."""
    return _infer_linear(fit_conditional_models, _build_problem("cgc", data, allowed, max_lag, seed), alpha)


def infer_lasso_granger(
    data: Recording, allowed: Bools, *, seed: int, max_lag: int, alpha: float, penalty: float | None
) -> MethodResult:
    """Lasso-CGC: CGC among the sources that a lasso selects."""
    problem = _build_problem("lasso-cgc", data, allowed, max_lag, seed)
    return _infer_linear(partial(fit_lasso_models, penalty=penalty), problem, alpha)


def infer_nonlinear_granger(
    data: Recording, allowed: Bools, *, seed: int, max_lag: int, alpha: float, centres: int | None
) -> MethodResult:
    """NCGC: CGC on radial basis functions of each channel's lags."""
    fit_models = partial(fit_conditional_models, cross_validate=centres is None)
    problem = _build_problem("ncgc", data, allowed, max_lag, seed)
    return _infer_radial(fit_models, problem, data, alpha, centres, seed, guard=False)


def infer_group_lasso_granger(
    data: Recording, allowed: Bools, *, seed: int, max_lag: int, alpha: float, penalty: float | None,
    centres: int | None, guard: bool,
) -> MethodResult:  # fmt: skip
    """GLasso-NCGC: NCGC among the sources that a group lasso selects. `guard` adds the robust source tests."""
    fit_models = partial(fit_lasso_models, penalty=penalty)
    problem = _build_problem("glasso-ncgc", data, allowed, max_lag, seed)
    return _infer_radial(fit_models, problem, data, alpha, centres, seed, guard=guard)


def _build_problem(method: str, data: Recording, allowed: Bools, max_lag: int, seed: int) -> GrangerProblem:
    """Return the problem in the linear basis. Each target that may have a source also gets its own lags."""
    memo = get_memo(data.runs, method, data.names, max_lag, seed)
    design = memo.get_or_compute("design", partial(GrangerDesign.from_recording, data, max_lag))
    return GrangerProblem(design, LinearBasis(max_lag), allowed | np.diag(allowed.any(0)), memo)


def _use_radial_basis(problem: GrangerProblem, centre_count: int, seed: int) -> GrangerProblem:
    fit_basis = partial(RadialBasis.fit, problem.design, centre_count, seed)
    return replace(problem, basis=problem.memo.get_or_compute(("basis", centre_count), fit_basis))


def _infer_linear(fit_models: ModelFitter, problem: GrangerProblem, alpha: float) -> MethodResult:
    fits = fit_models(problem)
    return build_result(problem, fits, build_test_matrix(fits, problem.design.channel_count, "p_values", 1.0), alpha)


def _infer_radial(
    fit_models: ModelFitter, problem: GrangerProblem, data: Recording, alpha: float, centres: int | None, seed: int,
    *, guard: bool,
) -> MethodResult:  # fmt: skip
    # The cross-validated errors, and so the number of centres, do not depend on the penalty.
    centre_count = centres or problem.memo.get_or_compute(
        ("centres", problem.candidates.tobytes()), partial(_select_centre_count, fit_models, problem, seed)
    )
    problem = _use_radial_basis(problem, centre_count, seed)
    fits = fit_models(problem)
    p_values = build_test_matrix(fits, problem.design.channel_count, "p_values", 1.0)
    notes = []
    if guard:
        is_proposed = p_values < alpha
        robust_p_values = _compute_robust_p_values(data, is_proposed, problem.design.max_lag, problem.memo)
        p_values = np.where(is_proposed, np.maximum(p_values, robust_p_values), p_values)
        if removed_count := int((is_proposed & (p_values >= alpha)).sum()):
            edges = format_count(removed_count, "edge")
            notes.append(f"The guard removed {edges} that the paper's F test alone would keep.")
    result = build_result(problem, fits, p_values, alpha)
    return replace(result, notes=(*result.notes, *notes), chosen={} if centres else {"centres": centre_count})


def _select_centre_count(fit_models: ModelFitter, problem: GrangerProblem, seed: int) -> int:
    """Add centres while the cross-validated error falls. max_lag + 1 span the linear terms; one more adds curvature."""
    design = problem.design
    targets = np.flatnonzero(problem.candidates.any(0))
    roughness = np.diff(design.values, axis=0).std(0)[targets]
    tuning_targets = targets[np.argsort(roughness)][:: len(targets) // MAX_TUNING_TARGET_COUNT + 1]
    is_tuning_target = np.isin(np.arange(design.channel_count), tuning_targets)
    tuning_problem = replace(problem, candidates=problem.candidates & is_tuning_target)

    def compute_error(centre_count: int) -> float:
        return compute_mean_log_cv_error(fit_models(_use_radial_basis(tuning_problem, centre_count, seed)))

    best_count = design.max_lag + 2
    best_error = compute_error(best_count)
    for centre_count in (2 * design.max_lag + 3, 3 * design.max_lag + 5):
        try:
            error = compute_error(centre_count)
        except InputError:  # Too few rows or too little memory for this many centres.
            break
        if error > best_error - MIN_LOG_ERROR_DECREASE:
            break
        best_count = centre_count
        best_error = error
    return best_count


def _compute_robust_p_values(data: Recording, is_proposed: Bools, max_lag: int, memo: Memo) -> Floats:
    """Test each proposed edge given the target's own lags and its other proposed sources. Other pairs get 1.

    These are the structural VAR's source tests, which stay valid on cycles, trends, outliers and smooth signals.
    """
    p_values = np.ones(is_proposed.shape)
    if targets := np.flatnonzero(is_proposed.any(0)).tolist():
        design = memo.get_or_compute("robust design", partial(LaggedDesign.from_runs, data.runs, max_lag))
        tasks = {
            (target, is_proposed[:, target].tobytes()): (target, np.flatnonzero(is_proposed[:, target]))
            for target in targets
        }
        columns = memo.map_parallel(partial(_run_robust_tests, design), tasks, "Checking edges")
        p_values[:, targets] = np.transpose(columns)
    return p_values


def _run_robust_tests(design: LaggedDesign, task: tuple[int, Ints]) -> Floats:
    target, sources = task
    tests = run_source_tests(*fit_reduced_form(design, target, sources), len(sources))
    return np.where(tests.has_direction, np.exp(-tests.neg_log_p.clip(min=0)), 1)
