"""Lesson "What a shuffle keeps": small-shuffle, random-shuffle and time-shift surrogates of one series."""

import numpy as np

from lagscope.arrays import Floats
from lagscope.dashboard.pages.learn.data import run_analysis, simulate_sandbox
from lagscope.dashboard.pages.learn.model import Lesson, Slider, Step, StepView, build_range
from lagscope.dashboard.pages.learn.panels import build_plot_panel, build_row

SAMPLE_COUNT = 1_000
PLOTTED_SAMPLE_COUNT = 150
LAG_COUNT = 26
AMPLITUDE = Slider("amplitude", "Shuffle amplitude", (0.25, 0.35, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10, 15, 25, 50), 1, "A")
SMOOTHING = Slider("smoothing", "Smoothness", build_range(0, 6, 0.5), 3)
SHIFT = Slider("shift", "Shift", range(0, 105, 5), 50)


def _simulate_series(smoothing: float) -> Floats:
    return simulate_sandbox(links="", channels=2, smoothing=smoothing, samples=SAMPLE_COUNT).runs[0][:, 0]


def _shuffle_series(series: Floats, amplitude: float | None) -> Floats:
    """Return a small-shuffle surrogate, or a random permutation if `amplitude` is None."""
    from lagscope.influence.transfer_entropy.surrogates import generate_shuffled_surrogates

    return generate_shuffled_surrogates(series, np.zeros(len(series), int), amplitude, [0], range(1))[0]


def _render_comparison(original: Floats, surrogate: Floats, surrogate_name: str) -> StepView:
    from lagscope.plotting.lessons.series import plot_overlaid_series, plot_stacked_series
    from lagscope.similarity.embedding import compute_autocorrelation

    series = {"Original": original, surrogate_name: surrogate}
    acfs = {name: compute_autocorrelation(values, LAG_COUNT) for name, values in series.items()}
    original_acf, surrogate_acf = (acf[1] for acf in acfs.values())
    series_figure = plot_stacked_series(series, 0, PLOTTED_SAMPLE_COUNT)
    acf_figure = plot_overlaid_series(acfs, "Lag (samples)", "Autocorrelation", range=[-0.3, 1.05], zeroline=True)
    summary = f"Neighbouring values correlate {original_acf:z.2f} in the original and {surrogate_acf:z.2f} in the copy."
    return summary, [
        build_row(build_plot_panel("The same values, in another order", series_figure), flex=1.15),
        build_row(build_plot_panel("How much each resembles its own past", acf_figure)),
    ]


def render_small_shuffle(amplitude: float, smoothing: float) -> StepView:
    series = _simulate_series(smoothing)
    return _render_comparison(series, _shuffle_series(series, amplitude), "Small shuffle")


def render_full_shuffle(smoothing: float) -> StepView:
    series = _simulate_series(smoothing)
    return _render_comparison(series, _shuffle_series(series, None), "Full shuffle")


def render_time_shift(shift: int, smoothing: float) -> StepView:
    series = _simulate_series(smoothing)
    return _render_comparison(series, np.roll(series, shift), "Time shift")


def render_surrogate_test(amplitude: float) -> StepView:
    from lagscope.plotting.spectra import MILLIBITS_PER_BIT, plot_pair_spectra

    data = simulate_sandbox(links="A>B:4:1", channels=2, samples=SAMPLE_COUNT)
    spectra = run_analysis(data, "ssstes", amplitude=amplitude, guard=False).compute_spectra((0, 1))
    peak = MILLIBITS_PER_BIT * spectra.observed[0, 1].max()
    threshold = MILLIBITS_PER_BIT * spectra.level[0, 1]
    outcome = "the link stands out" if spectra.significant[0, 1] else "the link is missed"
    summary = f"The data peak at {peak:.0f} mbit and the surrogates reach {threshold:.0f}, so {outcome}."
    return summary, [build_row(build_plot_panel("X drives Y after 4 samples", plot_pair_spectra(spectra, "XY", None)))]


LESSON = Lesson(
    "shuffle",
    "What a shuffle keeps",
    "A surrogate should lose the link and keep all else. See how near three kinds come.",
    (
        Step(
            "Small shuffle", "A small shuffle",
            "Each value's time gets a random nudge of about A samples, and the values are sorted by their new times.\n"
            "The slow swings stay and the fine timing goes. A smooth series also comes out rougher than it was.",
            render_small_shuffle, (AMPLITUDE, SMOOTHING),
        ),
        Step(
            "Full shuffle", "A full shuffle",
            "Now any value may land anywhere. Only the histogram is left.\n"
            "That is a fair stand-in for a series without memory. The smoother the original, the less the copy "
            "is like it.",
            render_full_shuffle, (SMOOTHING,),
        ),
        Step(
            "Time shift", "A time shift",
            "Slide the whole series along, and wrap its end round to the start. Its shape and smoothness stay. "
            "Only its timing against other series is lost.\n"
            "The guard tests each edge against such shifts too.",
            render_time_shift, (SHIFT, SMOOTHING),
        ),
        Step(
            "The link", "Is the link gone?",
            "Below A = 0.5 few values change places, so the surrogates keep the link and the band "
            "climbs to the peak.\n"
            "From about A = 1 the link is gone from them. The default is 1.",
            render_surrogate_test, (AMPLITUDE,),
        ),
    ),
)  # fmt: skip
