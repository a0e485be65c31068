"""Lesson "Fooled": causes of false-positive edges, each shown beside the method that avoids it."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from dash import html

from lagscope.dashboard.components.network import build_unlabelled_arrows
from lagscope.dashboard.pages.learn.data import get_series, get_truth, run_analysis, simulate_sandbox
from lagscope.dashboard.pages.learn.model import Lesson, Slider, Step, StepView, build_range
from lagscope.dashboard.pages.learn.panels import (
    ARROW_WIDTH,
    build_diagram_panel,
    build_plot_panel,
    build_result_panel,
    build_row,
    build_truth_panel,
    describe_network_accuracy,
)
from lagscope.formatting import format_count
from lagscope.recording import Recording
from lagscope.simulators.registry import simulate

if TYPE_CHECKING:
    from lagscope.influence.analysis import Analysis

MEMORY = Slider("memory", "Memory", (0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999), 0.995)
SEED = Slider("seed", "Seed", range(20), 0)
COUPLING = Slider("coupling", "Coupling", build_range(0, 2, 0.1), 1.5)
SAMPLES = Slider("samples", "Samples", (100, 200, 300, 500, 700, 1_000, 2_000, 3_000, 5_000), 1_000)
SECOND_DELAY = Slider("second", "Delay from A to C", range(1, 10), 6)
SMOOTHING = Slider("smoothing", "Smoothness", build_range(0, 10, 0.5), 8)
ALPHA = Slider("alpha", "Significance level", (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3), 0.1, "α")
WINDOW = Slider("window", "Samples in each mean", (1, 2, 3, 5, 10, 20, 40), 10)
MEAN_COUNT = 1_000
CORRELATION_THRESHOLD = 0.5
PAIRWISE_TITLE = "Pairwise spectrum"
RECOMMENDED_TITLE = "Recommended method"


def _build_rows(data: Recording, *network_panels: html.Figure, sample_count: int = 100) -> list[html.Div]:
    """Return a row with the first `sample_count` samples of `data`, above a row of `network_panels`."""
    from lagscope.plotting.lessons.series import plot_stacked_series

    series_panel = build_plot_panel("Simulated trends", plot_stacked_series(get_series(data), 0, sample_count))
    return [build_row(series_panel), build_row(*network_panels, flex=1.25)]


def _format_edge_count(analysis: Analysis) -> str:
    return format_count(len(analysis.network.links), "edge")


def _describe_pair(analysis: Analysis, first: str, second: str) -> str:
    edge = analysis.network.edge(first, second) or analysis.network.edge(second, first)
    if edge is None:
        return f"leaves {first} and {second} apart"
    return f"links {edge.label} at lag {edge.lag}" if edge.is_directed else f"links {edge.label}, with no direction"


def _format_fork_links(coupling: float, second_delay: int) -> str:
    return f"A>B:3:{coupling},A>C:{second_delay}:{coupling}"


def _render_pairwise_comparison(links: str, first: str, second: str, **options: Any) -> StepView:
    data = simulate_sandbox(links=links, channels=3, **options)
    analyses = {PAIRWISE_TITLE: run_analysis(data, "ssstes"), RECOMMENDED_TITLE: run_analysis(data, "auto")}
    sentences = [
        f"The {title.lower()} {_describe_pair(analysis, first, second)}." for title, analysis in analyses.items()
    ]
    panels = [build_result_panel(title, analysis) for title, analysis in analyses.items()]
    return " ".join(sentences), _build_rows(data, build_truth_panel(data), *panels)


def render_spurious_correlation(memory: float, seed: int) -> StepView:
    from lagscope.similarity.api import compare

    data = simulate_sandbox(links="", channels=5, memory=memory, samples=300, seed=seed)
    correlation = compare(data, "correlation", ignore_sign=True, threshold=1 - CORRELATION_THRESHOLD)
    analysis = run_analysis(data, "auto")
    arrows = build_unlabelled_arrows(np.triu(correlation.adjacency), "wrong undirected", ARROW_WIDTH)
    panels = (
        build_truth_panel(data),
        build_diagram_panel(f"Correlation beyond ±{CORRELATION_THRESHOLD}", data.names, arrows),
        build_result_panel(RECOMMENDED_TITLE, analysis),
    )
    summary = (
        f"Correlation joins {format_count(len(correlation.edges), 'unrelated pair')}. "
        f"The method finds {_format_edge_count(analysis)}."
    )
    return summary, _build_rows(data, *panels, sample_count=300)


def render_chain(coupling: float, samples: int) -> StepView:
    return _render_pairwise_comparison(f"A>B:2:{coupling},B>C:3:{coupling}", "A", "C", samples=samples)


def render_common_driver(coupling: float, second: int) -> StepView:
    return _render_pairwise_comparison(_format_fork_links(coupling, second), "B", "C")


def render_smooth_signals(smoothing: float, seed: int) -> StepView:
    data = simulate_sandbox(links="", channels=5, smoothing=smoothing, seed=seed)
    unguarded = run_analysis(data, "ssstes", guard=False)
    guarded = run_analysis(data, "ssstes")
    panels = (
        build_truth_panel(data),
        build_result_panel("The paper's test", unguarded),
        build_result_panel("With the guard", guarded),
    )
    summary = (
        f"Among 20 unrelated pairs, the paper's test finds {_format_edge_count(unguarded)}. "
        f"The guard leaves {_format_edge_count(guarded)}."
    )
    return summary, _build_rows(data, *panels, sample_count=300)


def render_multiple_testing(alpha: float, seed: int) -> StepView:
    data = simulate_sandbox(links="", channels=8, samples=300, seed=seed)
    panels = []
    for test_alpha in alpha, ALPHA.values[0]:
        arrows = build_unlabelled_arrows(
            run_analysis(data, "gc", alpha=test_alpha).network.adjacency, "wrong", ARROW_WIDTH
        )
        panels.append(build_diagram_panel(f"Granger test at α = {test_alpha:g}", data.names, arrows))
    edge_count = _format_edge_count(run_analysis(data, "gc", alpha=alpha))
    summary = f"Of 56 unrelated pairs, about {56 * alpha:.2g} should pass by chance. This time it is {edge_count}."
    return summary, [build_row(*panels)]


def render_hidden_driver(coupling: float, second: int) -> StepView:
    options = {"links": _format_fork_links(coupling, second), "channels": 3}
    with_driver = run_analysis(simulate_sandbox(**options), "auto")
    without_driver = run_analysis(simulate_sandbox(**options, hidden="A"), "auto")
    panels = (
        build_truth_panel(with_driver.data),
        build_result_panel("With A recorded", with_driver),
        build_result_panel("Without A", without_driver, "ABC"),
    )
    summary = (
        f"With A recorded, the recommended method {_describe_pair(with_driver, 'B', 'C')}. "
        f"Without A, it {_describe_pair(without_driver, 'B', 'C')}."
    )
    return summary, _build_rows(with_driver.data, *panels)


@lru_cache(64)
def _simulate_averaged_chain(window: int, seed: int) -> Recording:
    """Return MEAN_COUNT means of `window` samples each. The truth keeps the lags of the original samples."""
    chain = simulate(
        "sandbox", links="A>B:2:1.5,B>C:3:1.5", channels=3, memory=0.5, samples=MEAN_COUNT * window, seed=seed
    )
    return replace(chain, runs=(chain.runs[0].reshape(MEAN_COUNT, window, -1).mean(axis=1),))


def render_averaging(window: int, seed: int) -> StepView:
    data = _simulate_averaged_chain(window, seed)
    analyses = {"Lagged Granger test": run_analysis(data, "cgc"), RECOMMENDED_TITLE: run_analysis(data, "auto")}
    lagged, recommended = (
        describe_network_accuracy(analysis.network, get_truth(data)) for analysis in analyses.values()
    )
    summary = f"The lagged test has {lagged}. The recommended method has {recommended}."
    panels = [build_result_panel(title, analysis) for title, analysis in analyses.items()]
    return summary, _build_rows(data, build_truth_panel(data, "The truth, before averaging"), *panels)


LESSON = Lesson(
    "fooled",
    "Fooled",
    "Seven ways to find an edge that is not there, and what avoids each, if anything does.",
    (
        Step(
            "Correlation", "Alike, but unrelated",
            "Nothing links these channels. With a long memory each just wanders, and two wanderers often drift "
            "the same way.\n"
            "Ask instead whether one's past helps once the other's own past is known. Each seed is a new recording.",
            render_spurious_correlation, (MEMORY, SEED),
        ),
        Step(
            "Chain", "A chain",
            "A drives B, and B drives C. With enough coupling and samples, A alone does predict C, after both "
            "delays together. The spectrum can only mark that edge as suspect.\n"
            "The recommended method sees that A adds nothing once B is known.",
            render_chain, (COUPLING, SAMPLES),
        ),
        Step(
            "Common driver", "A common driver",
            "A drives both B and C. If it does so strongly, whichever hears first seems to drive the other. Drag "
            "the delay below 3 and the false arrow turns round.\n"
            "Once A is known, neither helps to predict the other.",
            render_common_driver, (COUPLING, SECOND_DELAY),
        ),
        Step(
            "Smooth signals", "Smooth signals",
            "These filtered sensors are unrelated. A shuffle roughens them, so the surrogates set the level too "
            "low, and the paper's test invents edges.\n"
            "The guard also tries time shifts, which stay smooth. It is on by default, and lets about 1 pair in "
            "100 through.",
            render_smooth_signals, (SMOOTHING, SEED), parameter_names=("guard", "kind"),
        ),
        Step(
            "Chance", "Many pairs",
            "Even a fair test passes a share α of unrelated pairs. Eight channels make 56 pairs, and a plant "
            "makes thousands.\n"
            "A lower α is the cure, and its price is that weak links are missed.",
            render_multiple_testing, (ALPHA, SEED), parameter_names=("repeats",),
        ),
        Step(
            "Hidden driver", "What no method can see",
            "Leave the common driver out, and whichever of B and C hears first is the best clue to the other. "
            "With equal delays they move together. Either way, a clear coupling gives a false link.\n"
            "The cure is to record A, or to change B on purpose and watch C.",
            render_hidden_driver, (COUPLING, SECOND_DELAY),
        ),
        Step(
            "Averaging", "Averaged data",
            "Loggers often store means. The longer they are, the more often cause and effect fall in one "
            "sample. A test of the past alone can then invent links or miss them.\n"
            "The recommended method also looks within the sample. Where it sees no direction, it draws a line.",
            render_averaging, (WINDOW, SEED),
        ),
    ),
)  # fmt: skip
