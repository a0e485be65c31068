"""Lesson "From values to an edge": each stage of the symbolic transfer entropy spectrum, on one pair of channels."""

from dataclasses import replace
from functools import lru_cache
from math import factorial
from typing import TYPE_CHECKING, Any

from dash import html

from lagscope.arrays import Floats
from lagscope.dashboard.components.widgets import build_table
from lagscope.dashboard.pages.learn.data import MAX_LAG, get_series, run_analysis, simulate_sandbox
from lagscope.dashboard.pages.learn.model import Lesson, Slider, Step, StepView, build_range
from lagscope.dashboard.pages.learn.panels import build_plot_panel, build_result_panel, build_row, build_view_panel
from lagscope.formatting import format_count
from lagscope.recording import Recording

if TYPE_CHECKING:
    from lagscope.influence.analysis import Analysis

COUPLING = Slider("coupling", "Coupling", build_range(0, 2, 0.1), 1.2)
DELAY = Slider("after", "True delay", range(1, 10), 4)
NOISE = Slider("noise", "Sensor noise", build_range(0, 3, 0.2), 0, "σ")
SAMPLES = Slider("samples", "Samples", (40, 60, 80, 100, 150, 200, 300, 400, 600, 1_000, 2_000, 5_000), 400)
SYSTEM_CONTROLS = (COUPLING, DELAY, NOISE, SAMPLES)
LAG = Slider("lag", "Lag tried", range(1, MAX_LAG + 1), 4)
DIMENSION = Slider("dimension", "Pattern length", range(2, 6), 2, "m")
SPACING = Slider("delay", "Pattern spacing", range(1, 5), 1, "τ")
SURROGATES = Slider("surrogates", "Surrogates", (1, 2, 3, 4, 5, 7, 9, 14, 19, 29, 49, 69, 99), 5, "sm")
AMPLITUDE = Slider("amplitude", "Shuffle amplitude", (0.25, 0.35, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10), 1, "A")
SYMBOL_LABELS = ("▼ falls", "▲ rises")


@lru_cache(256)
def _simulate_pair(coupling: float, after: int, **options: Any) -> Recording:
    """The channels are named X and Y, because A denotes the shuffle amplitude."""
    return replace(simulate_sandbox(links=f"A>B:{after}:{coupling}", channels=2, **options), names=("X", "Y"))


def _run_surrogate_test(amplitude: float = 1, **options: Any) -> Analysis:
    return run_analysis(_simulate_pair(**options), "ssstes", amplitude=amplitude, guard=False)


def _get_observed_spectra(analysis: Analysis) -> Floats:
    return analysis.compute_spectra((0, 1)).observed


def _build_meter(fraction: float) -> html.Div:
    bar = html.Div(html.Div(style={"width": f"{fraction:.1%}"}))
    return html.Div([html.Span(f"{fraction:.0%}"), bar], className="meter")


def render_values(**options: Any) -> StepView:
    from lagscope.plotting.lessons.series import plot_stacked_series

    relation = f"Y follows X after {format_count(options['after'], 'sample')}" if options["coupling"] else "Y ignores X"
    figure = plot_stacked_series(get_series(_simulate_pair(**options)), 0, 60)
    return f"{relation}, and has shocks of its own.", [build_row(build_plot_panel("Values", figure))]


def render_ordinal_patterns(dimension: int, delay: int, **options: Any) -> StepView:
    from lagscope.plotting.lessons.series import plot_ordinal_patterns

    figure = plot_ordinal_patterns(get_series(_simulate_pair(**options)), dimension, delay)
    pattern_count = factorial(dimension)
    summary = (
        f"{dimension} values can stand in {pattern_count} orders, "
        f"so the table of counts has {pattern_count**3:,} cells."
    )
    title = "Values and their symbols. The marked values give the marked symbol."
    return summary, [build_row(build_plot_panel(title, figure))]


def render_contingency_table(lag: int, **options: Any) -> StepView:
    from lagscope.influence.transfer_entropy.diagnostics import TransitionCounts

    counts = TransitionCounts.from_pair(_simulate_pair(**options).runs[0], lag)
    rows = [
        [
            SYMBOL_LABELS[target_symbol],
            SYMBOL_LABELS[source_symbol],
            *counts.table[target_symbol, source_symbol].tolist(),
            _build_meter(counts.rise_probability[target_symbol, source_symbol]),
        ]
        for target_symbol in (0, 1)
        for source_symbol in (0, 1)
    ]
    header = "Y now", "X now", "Later, Y falls", "Later, Y rises", "Share that rises"
    after_fall, after_rise = counts.table[..., 1].sum(0) / counts.table.sum((0, 2))
    summary = f"At lag {lag}, Y rises {after_rise:.0%} of the time after X rose, and {after_fall:.0%} after X fell."
    title = f"What Y does {format_count(lag, 'sample')} later"
    return summary, [build_row(build_view_panel(title, build_table(header, rows, (2, 3))))]


def render_conditional_entropies(lag: int, **options: Any) -> StepView:
    from lagscope.influence.transfer_entropy.diagnostics import TransitionCounts
    from lagscope.plotting.lessons.series import plot_bars
    from lagscope.plotting.spectra import MILLIBITS_PER_BIT

    counts = TransitionCounts.from_pair(_simulate_pair(**options).runs[0], lag)
    entropies = {
        "Doubt, knowing Y now": counts.entropy_without_source,
        "Doubt, knowing X too": counts.entropy_with_source,
        "Transfer entropy": counts.transfer_entropy,
    }
    summary = f"At lag {lag}, X removes {MILLIBITS_PER_BIT * counts.transfer_entropy:.0f} mbit of the doubt about Y."
    title = f"Will Y rise or fall {format_count(lag, 'sample')} later?"
    return summary, [build_row(build_plot_panel(title, plot_bars(entropies, "Bits", 1)))]


def render_spectra(**options: Any) -> StepView:
    from lagscope.plotting.lessons.diagnostics import plot_surrogate_spectra
    from lagscope.plotting.spectra import MILLIBITS_PER_BIT

    observed = _get_observed_spectra(_run_surrogate_test(**options))
    peak_lag = observed[0, 1].argmax() + 1
    caveat = "" if options["coupling"] and peak_lag == options["after"] else " by chance"
    summary = (
        f"X → Y peaks at lag {peak_lag}{caveat}, with {MILLIBITS_PER_BIT * observed[0, 1].max():.0f} mbit. "
        f"Y → X reaches {MILLIBITS_PER_BIT * observed[1, 0].max():.0f}."
    )
    figure = plot_surrogate_spectra(observed, observed[None][:0], "XY")
    return summary, [build_row(build_plot_panel("The two spectra", figure))]


def render_null_distribution(surrogates: int, **options: Any) -> StepView:
    from lagscope.influence.transfer_entropy.diagnostics import compute_surrogate_spectra
    from lagscope.plotting.lessons.diagnostics import plot_surrogate_spectra
    from lagscope.plotting.spectra import MILLIBITS_PER_BIT

    analysis = _run_surrogate_test(**options)
    null_spectra = compute_surrogate_spectra(analysis)[:surrogates]
    threshold = MILLIBITS_PER_BIT * null_spectra[:, 0, 1].max()
    summary = (
        f"With {format_count(surrogates, 'surrogate')}, X → Y has {threshold:.0f} mbit to beat. "
        f"Chance alone beats them all 1 time in {surrogates + 1}."
    )
    figure = plot_surrogate_spectra(_get_observed_spectra(analysis), null_spectra, "XY")
    return summary, [build_row(build_plot_panel("Each grey line is one surrogate", figure))]


def render_decision(**options: Any) -> StepView:
    from lagscope.plotting.spectra import plot_pair_spectra

    analysis = _run_surrogate_test(**options)
    edge = analysis.network.edge(0, 1)
    summary = (
        f"An edge: X → Y at lag {edge.lag}, with p = {edge.p_value:.2g}."
        if edge
        else f"No edge from X to Y: the peak does not beat the level (p = {analysis.network.p_values[0, 1]:.2g})."
    )
    if edge and not options["coupling"]:
        summary += " It is false, since Y ignores X."
    if analysis.network.edge(1, 0):
        shares_value = options["after"] == 1 and options["coupling"]
        reason = ": at a delay of 1 the symbols overlap" if shares_value else ""
        summary += f" Y → X passes{' too' if edge else ''}, falsely{reason}."
    figure = plot_pair_spectra(analysis.compute_spectra((0, 1)), "XY", None)
    spectra_panel = build_plot_panel("The spectra against 99 surrogates", figure, 2.6)
    return summary, [build_row(spectra_panel, build_result_panel("The network", analysis))]


LESSON = Lesson(
    "values-to-edge",
    "From values to an edge",
    "Follow one pair through the transfer entropy spectrum, from raw values to a decision.",
    (
        Step(
            "Values", "Two channels",
            "X drives Y after a delay. The coupling says how strongly.\n"
            "A method is told neither number. It has only these values, and must find the link, its direction "
            "and its delay.",
            render_values, (COUPLING, DELAY), SYSTEM_CONTROLS,
        ),
        Step(
            "Symbols", "Keep only the order",
            "Take m values, τ samples apart, and note only their order. Units, offsets and the size of a spike "
            "no longer matter.\n"
            "At m = 2 a symbol says ▲ rose or ▼ fell. The next steps use that.",
            render_ordinal_patterns, (DIMENSION, SPACING), SYSTEM_CONTROLS,
        ),
        Step(
            "Counts", "Count what follows",
            "At each moment, note the symbols of Y and X, and what Y does one lag later.\n"
            "If X is no help, rows that differ only in X have the same share. Move the lag off the true delay "
            "and watch them even out.",
            render_contingency_table, (LAG, SAMPLES), SYSTEM_CONTROLS,
        ),
        Step(
            "Entropy", "How much does X help?",
            "A fair coin leaves 1 bit of doubt. The table says how much is left about Y's later move, first "
            "without X and then with it.\n"
            "The difference is the transfer entropy. 1,000 mbit make a bit.",
            render_conditional_entropies, (COUPLING, LAG), SYSTEM_CONTROLS,
        ),
        Step(
            "Spectrum", "Try every lag",
            "Repeat the count at each lag up to the longest, tm = 10, and in both directions.\n"
            "The peak follows the true delay, until noise wears it down among the peaks that chance makes. How "
            "high is high enough?",
            render_spectra, (DELAY, NOISE), SYSTEM_CONTROLS, parameter_names=("max_lag",),
        ),
        Step(
            "Surrogates", "What chance can do",
            "Shuffle both series a little, so that their timing is blurred, and compute the spectrum again. "
            "That is one surrogate.\n"
            "Add more and they fill a band. Its highest point is the level to beat.",
            render_null_distribution, (SURROGATES, AMPLITUDE), SYSTEM_CONTROLS,
        ),
        Step(
            "Edge", "Decide",
            "There is an edge if the peak beats every surrogate at every lag. Its lag is where the peak stands.\n"
            "Weaken the coupling until the edge is lost. More samples lower the band, and bring back all but "
            "the weakest.",
            render_decision, (COUPLING, SAMPLES), (*SYSTEM_CONTROLS, AMPLITUDE), parameter_names=("runs",),
        ),
    ),
)  # fmt: skip
