"""The recommended method: a sparse, nonlinear structural VAR with latent factors, at a time scale that it chooses."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from lagscope.arrays import Bools, Floats, concatenate_runs
from lagscope.formatting import format_count, format_list
from lagscope.influence.auto.dead_time import refine_dead_times
from lagscope.influence.auto.impulse_response import CURVE_POINT_COUNT, EdgeSummary
from lagscope.influence.auto.lag_order import LagPlan, compute_block_means, plan_lags
from lagscope.influence.auto.latent_factors import MAX_LAG as MAX_FACTOR_LAG
from lagscope.influence.auto.latent_factors import LatentFactors, fit_latent_factors
from lagscope.influence.auto.link_selection import select_links
from lagscope.influence.auto.orientation import orient_links
from lagscope.influence.auto.scores import compute_scores
from lagscope.influence.auto.structural_model import StructuralModel, fit_structural_model
from lagscope.influence.results import EdgeDiagnostics, Effects, HiddenDrivers, MethodResult
from lagscope.memoization import Memo, get_memo
from lagscope.preprocessing.interpolation import find_interpolated_channels
from lagscope.recording import Recording
from lagscope.regression.design import LaggedDesign, LagWindow

MIN_SCAN_OFFSET = 0.02
"""In samples."""


def infer_structural_var(
    data: Recording, allowed: Bools, *, max_lag: int | None, alpha: float, seed: int
) -> MethodResult:
    """Infer the network of `data` among the pairs `allowed[source, target]`. The result does not depend on `seed`."""
    channel_count = len(data.names)
    memo = get_memo(data.runs, "auto", max_lag)
    plan, factors, design = memo.get_or_compute("design", partial(_prepare_design, data.runs, max_lag))
    # A latent factor is one more channel, which may drive every recorded channel and which nothing drives.
    factor_count = design.channel_count - channel_count
    extended = np.pad(np.pad(allowed, ((0, factor_count), (0, 0)), constant_values=True), ((0, 0), (0, factor_count)))
    model = memo.get_or_compute(("model", extended.tobytes()), partial(fit_structural_model, design, extended, memo))
    is_driven = factors.variance_fractions.any(1) if factors else np.zeros(channel_count, bool)
    block_count = sum(len(run) // plan.block_size for run in data.runs)
    links, rejections = select_links(model, extended, alpha, block_count, plan.block_size > 1, is_driven)
    offsets = np.pad(data.scan_offsets or np.zeros(channel_count), (0, factor_count)) / plan.block_size
    has_timing_error = np.abs(offsets - offsets[:, None]) > MIN_SCAN_OFFSET
    arrows, undirected = orient_links(model, links, extended, has_timing_error, memo)

    components = connected_components(links, directed=False)[1][:channel_count]
    recorded = np.s_[:channel_count, :channel_count]
    tests = model.gather_tests()
    residuals = np.array([form.residuals for form in model.reduced_forms])
    scores = compute_scores(tests[0], (rejections != "") | undirected, arrows, residuals, extended)[recorded]
    p_values = np.where(extended, np.exp(-tests.min(0).clip(min=0)), 1)[recorded]
    links, arrows, undirected, weights = (
        links[recorded],
        arrows[recorded],
        undirected[recorded],
        model.weights[recorded],
    )
    # An undirected link is described, both ways, by its stronger regression.
    is_described = arrows | (undirected & links & (weights * links >= (weights * links).T))
    is_mirrored = undirected & ~is_described
    summaries = _collect_summaries(data, model, is_described, plan.block_size, memo)

    def mirror_table(table: np.ndarray) -> np.ndarray:
        return np.where(is_mirrored, table.T, table)

    def tabulate_summaries(name: str, absent: object, *shape: int) -> np.ndarray:
        table = np.full((*allowed.shape, *shape), absent, "U16" if absent == "" else None)
        for pair, summary in summaries.items():
            table[pair] = getattr(summary, name)
        return table

    return MethodResult(
        adjacency=arrows,
        undirected=undirected,
        weights=mirror_table(weights * is_described),
        lags=tabulate_summaries("lag", 0) * arrows,
        scores=scores,
        p_values=mirror_table(p_values),
        notes=tuple(_write_notes(data, model)),
        chosen={"max_lag": plan.max_lag, "time_scale": plan.block_size},
        effects=Effects(
            source_values=tabulate_summaries("source_values", np.nan, CURVE_POINT_COUNT),
            target_change=tabulate_summaries("target_change", np.nan, CURVE_POINT_COUNT),
        ),
        diagnosis=EdgeDiagnostics(
            earliest=tabulate_summaries("earliest", 0) * arrows,
            latest=tabulate_summaries("latest", 0) * arrows,
            shape=mirror_table(tabulate_summaries("shape", "")),
            steadiness=mirror_table(tabulate_summaries("steadiness", 0.0)),
            together=model.contemporaneous[recorded] & (components != components[:, None]),
            dismissed=np.where(undirected, "", np.where(links & ~arrows, "undirected", rejections[recorded])),
        ),
        hidden_drivers=HiddenDrivers(variance_fractions=factors.variance_fractions.copy()) if factors else None,
    )


def _prepare_design(runs: Sequence[Floats], max_lag: int | None) -> tuple[LagPlan, LatentFactors | None, LaggedDesign]:
    plan = plan_lags(runs, max_lag)
    block_means = [compute_block_means(run, plan.block_size) for run in runs]
    factors = fit_latent_factors(concatenate_runs(block_means, 1))
    return plan, factors, _build_design(block_means, plan, factors)


def _build_design(runs: list[Floats], plan: LagPlan, factors: LatentFactors | None) -> LaggedDesign:
    """Append each latent factor as a channel that leads by one sample, so that its lags start at 1."""
    if factors is None:
        return LaggedDesign.from_runs(runs, plan.window_length, plan.long_windows)
    channel_count = runs[0].shape[1]
    scores = np.roll(factors.imputed_scores.T, -1, 0)
    starts = np.cumsum([0, *(len(run) + 1 for run in runs[:-1])])
    extended_runs = [
        np.hstack([run, scores[start : start + len(run)]]) for run, start in zip(runs, starts, strict=True)
    ]
    if len(runs) > 1:  # The smoother's estimate is unreliable next to a run's boundary.
        extended_runs = [run[MAX_FACTOR_LAG // 2 : -MAX_FACTOR_LAG // 2] for run in extended_runs]
    first_lags = range(MAX_FACTOR_LAG + 2 - plan.window_length, 1, -plan.window_length)
    windows = [LagWindow(channel_count + index, lag) for index in range(scores.shape[1]) for lag in first_lags]
    long_windows = {target: [*plan.long_windows.get(target, ()), *windows] for target in range(channel_count)}
    return LaggedDesign.from_runs(extended_runs, plan.window_length, long_windows)


def _collect_summaries(
    data: Recording, model: StructuralModel, is_described: Bools, block_size: int, memo: Memo
) -> dict[tuple[int, int], EdgeSummary]:
    """Return each link's summary, with its lags in samples of `data`."""
    items = [
        (target, {source: model.targets[target].summaries[source] for source in np.flatnonzero(sources).tolist()})
        for target, sources in enumerate(is_described.T)
        if sources.any()
    ]
    values = concatenate_runs(data.runs, 1)
    is_interpolated = find_interpolated_channels(values.T)
    if block_size > 1 or is_interpolated.any():
        refine = partial(_refine_item, values, block_size, is_interpolated)
        items = memo.map_parallel(refine, {tuple(item[1].values()): item for item in items}, "Refining dead times")
    return {(source, target): summary for target, summaries in items for source, summary in summaries.items()}


def _refine_item(
    values: Floats, block_size: int, is_interpolated: Bools, item: tuple[int, dict[int, EdgeSummary]]
) -> tuple[int, dict[int, EdgeSummary]]:
    return item[0], refine_dead_times(values, *item, block_size, is_interpolated)


def _write_notes(data: Recording, model: StructuralModel) -> Iterator[str]:
    names = np.array(data.names)
    outlier_counts = model.design.outlier_counts[: len(names)]
    if outlier_counts.any():
        spikes = format_count(int(outlier_counts.sum()), "lone spike")
        yield f"Treated {spikes} as missing, in {format_list(names[outlier_counts > 0])}."
    if len(offset_names := names[model.design.has_run_offsets[: len(names)]]):
        yield f"Runs sit at different levels in {format_list(offset_names)}, so only movement within runs counts."
    for name, is_input in zip(names, model.formula_inputs[: len(names), : len(names)].T, strict=True):
        if is_input.any():
            yield f"{name} is calculated from {format_list(names[is_input])}, so it has no links of its own."
    if len(exact_names := names[[bool(form.ode_sources) for form in model.reduced_forms[: len(names)]]]):
        yield (
            f"The rate of change follows an almost exact equation in {format_list(exact_names)}. "
            "The edges are its terms, and they act within one sample."
        )
