"""Lesson "Comparing chaos": Lorenz trajectories diverge, their delay embeddings do not, and metrics are compared."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from lagscope.arrays import Floats
from lagscope.dashboard.pages.learn.data import get_series
from lagscope.dashboard.pages.learn.model import Lesson, Slider, Step, StepView, build_range, format_decimal
from lagscope.dashboard.pages.learn.panels import build_plot_panel, build_row
from lagscope.formatting import format_list
from lagscope.plotting.theme import PALETTE
from lagscope.recording import Recording
from lagscope.similarity.registry import METRICS
from lagscope.simulators.registry import simulate

if TYPE_CHECKING:
    from lagscope.similarity.results import Similarity

GAP = Slider("gap", "Gap at the start", tuple(10.0**power for power in range(-8, 1)), 1e-4)
RHO = Slider("rho", "The stranger's", range(28, 46), 40, "ρ")
DELAY = Slider("delay", "Delay", (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 30), 8, "τ")
COMPONENTS = Slider("components", "Components", range(1, 9), 3)
GAMMA = Slider("gamma", "Kernel sharpness", (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000), 0.1, "γ")
BAND = Slider("band", "DTW's warping band", (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4), 0.1)
KEEP = Slider("keep", "Share kept", build_range(0.04, 0.5, 0.02), 0.2)
DEFAULT_SETTINGS: dict[str, Any] = {
    "dimension": 3,
    "delay": DELAY.default,
    "components": COMPONENTS.default,
    "gamma": GAMMA.default,
    "thin": 10,
    "ignore_sign": True,
}
INITIAL_STATE = (-5.8, -6.4, 23.0)
"""A point on the attractor for ρ = 28."""
DECORRELATION_SAMPLE_COUNT = 3_000
"""Samples after which every perturbed trajectory has diverged from the reference."""
SAMPLE_COUNT = 8_000
DIVERGENCE_THRESHOLD = 5
AXIS_LIMIT = 27
METRIC_LABELS = {"mmd": "MMD", "dtw": "DTW", "correlation": "correlation"}


@cache
def _simulate_trajectories() -> Floats:
    """Return x, indexed [sample, trajectory]: the reference, one for each value of GAP, then one for each of RHO."""
    from lagscope.simulators.chaotic import integrate_lorenz

    perturbations = np.r_[0, GAP.values, np.full(len(RHO.values), 3)]
    initial_states = np.transpose([INITIAL_STATE]) + np.outer([1, 0, 0], perturbations)
    return integrate_lorenz(
        initial_states, np.r_[np.full(1 + len(GAP.values), RHO.values[0]), RHO.values], SAMPLE_COUNT
    )


def _get_perturbed_trajectory(gap: float) -> Floats:
    return _simulate_trajectories()[:, 1 + GAP.values.index(gap)]


@cache
def _build_family() -> Recording:
    """Return the reference, its twin, and a stranger for each value of RHO.

    All are compared at once, because a comparison scales its series together: the twin's distance would otherwise
    depend on the stranger.
    """
    trajectories = _simulate_trajectories()
    strangers = trajectories[:, -len(RHO.values) :]
    values = np.column_stack([trajectories[:, 0], _get_perturbed_trajectory(GAP.default), strangers])
    names = ("Run", "Twin", *(f"Stranger, ρ = {rho}" for rho in RHO.values))
    return Recording(runs=(values[DECORRELATION_SAMPLE_COUNT:],), names=names)


def _get_stranger_index(rho: int) -> int:
    return 2 + RHO.values.index(rho)


@cache
def _simulate_ensemble() -> Recording:
    return simulate("lorenz", series=30, samples=3_000)


@lru_cache(256)
def _run_comparison(data: Recording, metric: str, **settings: Any) -> Similarity:
    from lagscope.similarity.api import compare

    return compare(data, metric, **DEFAULT_SETTINGS | settings)


def _format_by_metric(values: Iterable[float], digits: int) -> str:
    return format_list(
        f"{value:z.{digits}f} by {label}" for value, label in zip(values, METRIC_LABELS.values(), strict=True)
    )


def render_divergence(gap: float) -> StepView:
    from lagscope.plotting.lessons.series import plot_overlaid_series

    reference = _simulate_trajectories()[:DECORRELATION_SAMPLE_COUNT, 0]
    perturbed = _get_perturbed_trajectory(gap)[:DECORRELATION_SAMPLE_COUNT]
    distance = np.abs(reference - perturbed)
    divergence_index = (distance > DIVERGENCE_THRESHOLD).argmax()
    trajectories = plot_overlaid_series({"Run": reference, "Twin": perturbed}, "Sample", "x")
    growth = plot_overlaid_series(
        {"Gap": distance}, "Sample", "Gap", type="log", range=[-9, 2], dtick=3, exponentformat="power"
    )
    return f"The runs start {format_decimal(gap)} apart, and go their own ways after {divergence_index:,} samples.", [
        build_row(build_plot_panel("Two runs of the Lorenz system", trajectories), flex=1.4),
        build_row(build_plot_panel("The gap between them, on a scale of powers of ten", growth)),
    ]


def render_embeddings(rho: int, delay: int) -> StepView:
    from lagscope.plotting.lessons.series import plot_delay_embedding, plot_stacked_series

    triplet = _build_family().select_channels([0, 1, _get_stranger_index(rho)])
    data = replace(triplet, names=("Run", "Twin", "Stranger"))
    amplitudes = format_list(f"±{amplitude:.0f}" for amplitude in np.abs(data.runs[0]).max(0))
    embeddings = [
        build_plot_panel(name, plot_delay_embedding(values, delay, AXIS_LIMIT, colour))
        for (name, values), colour in zip(get_series(data).items(), PALETTE, strict=False)
    ]
    return f"The three figures reach {amplitudes}.", [
        build_row(build_plot_panel("Long after the parting", plot_stacked_series(get_series(data), 0, 1_500))),
        build_row(*embeddings, flex=1.5),
    ]


def render_mixtures(rho: int, components: int, delay: int) -> StepView:
    from lagscope.plotting.phase_portraits import plot_phase_portrait

    data = _build_family()
    indices = [1, _get_stranger_index(rho)]
    result = _run_comparison(data, "mmd", delay=delay, components=components)
    same_system, other_system = result.distances[0, indices]
    panels = [
        build_plot_panel(f"The run, in blue, and the {name}", plot_phase_portrait(result, data, (0, index)))
        for name, index in zip(("twin", "stranger"), indices, strict=True)
    ]
    summary = f"MMD is {same_system:.3f} from the run to its twin, and {other_system:.3f} to the stranger."
    return summary, [build_row(*panels)]


def render_distances(rho: int) -> StepView:
    from lagscope.plotting.lessons.series import plot_bars

    indices = [1, _get_stranger_index(rho)]
    distances = {metric: _run_comparison(_build_family(), metric).distances[0, indices] for metric in METRIC_LABELS}
    ratios = _format_by_metric((other_system / same_system for same_system, other_system in distances.values()), 1)
    rows = []
    for metric, (same_system, other_system) in distances.items():
        x_max = float(_run_comparison(_build_family(), metric).distances[0].max())
        figure = plot_bars(
            {"To the twin": same_system, "To the stranger": other_system}, "Distance from the run", x_max
        )
        rows.append(build_row(build_plot_panel(METRICS[metric].title, figure)))
    return f"How many times as far is the stranger as the twin? {ratios}.", rows


def render_ensemble(gamma: float, band: float) -> StepView:
    from scipy.stats import spearmanr

    from lagscope.plotting.distances import plot_distance_heatmap
    from lagscope.plotting.lessons.diagnostics import plot_distance_scatter

    data = _simulate_ensemble()
    results = (
        _run_comparison(data, "mmd").with_gamma(gamma),
        _run_comparison(data, "dtw", band=band),
        _run_comparison(data, "correlation"),
    )
    pairs = np.triu_indices(len(data.names), 1)
    rho_differences = np.ptp(np.array(data.labels)[np.array(pairs)], axis=0)
    correlations = [spearmanr(result.distances[pairs], rho_differences).statistic for result in results]
    order = np.arange(len(data.names))
    heatmaps = [
        build_plot_panel(METRICS[result.metric].title, plot_distance_heatmap(result, order, compact=True))
        for result in results
    ]
    scatters = [
        build_plot_panel("Each pair", plot_distance_scatter(rho_differences, result.distances[pairs], "Gap in ρ"))
        for result in results
    ]
    summary = f"Rank correlation with the gap in ρ: {_format_by_metric(correlations, 2)}."
    return summary, [build_row(*heatmaps), build_row(*scatters, flex=0.8)]


def render_networks(keep: float) -> StepView:
    from lagscope.plotting.distances import plot_similarity_network

    data = _simulate_ensemble()
    results = [_run_comparison(data, metric).keeping(keep) for metric in METRIC_LABELS]
    rho = np.array(data.labels)
    mean_differences = _format_by_metric((np.ptp(rho[result.edges], axis=1).mean() for result in results), 1)
    panels = [build_plot_panel(METRICS[result.metric].title, plot_similarity_network(result)) for result in results]
    return f"The mean gap in ρ along an edge is {mean_differences}.", [build_row(*panels)]


LESSON = Lesson(
    "chaos",
    "Comparing chaos",
    "Two runs of one system soon differ at every moment. What do they still share?",
    (
        Step(
            "Parting", "Twins that part",
            "Two runs obey the same equations and start a hair apart. The gap grows tenfold again and again, until "
            "they have nothing in common, sample by sample.\n"
            "A closer start buys only a little time.",
            render_divergence, (GAP,),
        ),
        Step(
            "Portraits", "Forget the clock",
            "Plot each value against the one τ samples later. Long after they parted, the twins still trace "
            "the same figure.\n"
            "The further a stranger's ρ is from their 28, the more its figure differs. At 28 it is a third twin.",
            render_embeddings, (RHO, DELAY), parameter_names=("dimension",),
        ),
        Step(
            "Mixtures", "A few ellipses",
            "A mixture of Gaussians sums up each cloud of points, here with m = 3 values to a point.\n"
            "MMD measures how far two mixtures are from overlapping. We ignore the sign, since time spent on "
            "each wing is luck. So is the nearer of the two, below about ρ = 34.",
            render_mixtures, (RHO, COMPONENTS), (DELAY,), parameter_names=("ignore_sign", "balance"),
        ),
        Step(
            "Distances", "Twin or stranger?",
            "Correlation compares the runs sample by sample. DTW first stretches time to line them up. To both, "
            "the twin is about as far as the stranger.\n"
            "MMD compares the portraits. Bring ρ back towards 28 and the stranger draws near. Below about 34, "
            "luck decides which of the two is nearer.",
            render_distances, (RHO,), parameter_names=("metric", "thin"),
        ),
        Step(
            "Many runs", "Thirty runs",
            "Each cell is a pair of runs, in the order of their ρ. Dark means near, so a good metric gives a "
            "dark band along the diagonal.\n"
            "Too sharp a kernel sees the accidents of each fit. No band rescues DTW.",
            render_ensemble, (GAMMA, BAND), parameter_names=("series",),
        ),
        Step(
            "Network", "Link the nearest",
            "Keep a share of the nearest pairs as edges. Under MMD the runs line up by ρ, which is their colour.\n"
            "Cut one plant's recording into windows and do the same: the groups are its operating modes.",
            render_networks, (KEEP,), parameter_names=("threshold", "window", "modes"),
        ),
    ),
)  # fmt: skip
