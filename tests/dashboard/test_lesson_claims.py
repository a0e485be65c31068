"""Over each step's slider ranges, no figure is blank and the sentence agrees with the data that the figures draw.

A check receives the sentence, the panels and the slider values. It recomputes the sentence from the panels alone.
"""

import re
from collections import Counter
from math import factorial

import numpy as np
import plotly.graph_objects as go
import pytest
from plotly.io.json import to_json_plotly
from scipy.stats import spearmanr

from tests.support.lessons import STEPS, extract_panels, get_series, list_slider_grid

NAMED_CASES = {
    "penalty/Centres": [{"samples": 40}, {"samples": 60}],
    "fooled/Hidden driver": [{"second": 3}],
    "chaos/Portraits": [{"rho": 28}],
    "chaos/Distances": [{"rho": rho} for rho in range(28, 46)],
    "values-to-edge/Edge": [{"after": after, "samples": 2_000} for after in (1, 2, 9)],
    "guess/Truth": [{"guess": ("CA", "AB")}],
    "guess/Draw": [{"guess": ("AB", "CA")}],
}


def assert_numbers(summary, *expected):
    """Assert that the numbers in `summary` are `expected`, to their printed precision. None matches any."""
    tokens = [token.replace(",", "") for token in re.findall(r"-?\d+(?:,\d{3})*(?:\.\d+)?", summary)]
    for token, value in zip(tokens, expected, strict=True):
        assert value is None or abs(float(token) - value) <= 0.501 * 10 ** -len(token.partition(".")[2]), value


def format_accuracy(arrows):
    counts = Counter(name for arrow in arrows for name in arrow.classes)
    return f"{counts['right']} right, {counts['wrong']} wrong, {counts['missed']} missed"


def select_found(arrows):
    return [arrow for arrow in arrows if not arrow.classes & {"missed", "hidden-driver"}]


def list_pairs(arrows):
    return sorted(arrow.source + arrow.target for arrow in arrows)


def assert_classified(arrows, true_pairs):
    for arrow in arrows:
        if "undirected" not in arrow.classes:
            assert (arrow.source + arrow.target in true_pairs) == bool(arrow.classes & {"right", "missed"})


def assert_pair_described(sentence, arrows, first, second):
    drawn = [arrow for arrow in select_found(arrows) if {arrow.source, arrow.target} == {first, second}]
    assert bool(drawn) != (f"leaves {first} and {second} apart" in sentence)
    for arrow in drawn:
        phrase = "no direction" if "undirected" in arrow.classes else f"{arrow.source} → {arrow.target}"
        assert phrase in sentence
        assert arrow.label in sentence or not arrow.label.startswith("lag")


def check_puzzle(summary, _panels, puzzle, **_):
    _, rows = STEPS["guess/Truth"].render(puzzle=puzzle, first=0, guess=())
    assert_numbers(summary, puzzle, len(extract_panels(rows)[1]), 12)


def check_guess(summary, panels, guess, **_):
    assert ["".join(pair) for pair in re.findall("(.) → (.)", summary)] == list_pairs(panels[1]) == list(guess)


def check_truth(summary, panels, **_):
    assert summary == f"You have {format_accuracy(panels[0])}."
    assert_classified(panels[0], list_pairs(panels[1]))


def check_method(summary, panels, **_):
    guess, truth, inferred = panels
    assert summary.startswith(f"The method has {format_accuracy(inferred)}")
    assert summary.endswith(f"You have {format_accuracy(guess)}.")
    assert_classified(inferred, list_pairs(truth))


def check_values(summary, panels, coupling, after, noise, **_):
    assert ("ignores" in summary) == (coupling == 0)
    if coupling >= 1 and not noise:
        x, y = get_series(panels[0], "customdata")
        assert_numbers(summary, 1 + np.argmax([np.corrcoef(x[:-lag], y[lag:])[0, 1] for lag in range(1, 11)]))


def check_symbols(summary, panels, dimension, delay, **_):
    assert_numbers(summary, dimension, factorial(dimension), factorial(dimension) ** 3)
    values = get_series(panels[0], "customdata")[0]
    span = delay * (dimension - 1)
    orders = [tuple(np.argsort(values[end - span : end + 1 : delay])) for end in range(span, len(values))]
    symbols = panels[0].data[2]["text"][span:]
    assert len(set(zip(orders, symbols, strict=True))) == len(set(orders)) == len(set(symbols))


def check_counts(summary, panels, lag, **_):
    totals = [np.sum([row[2:4] for row in panels[0] if move in row[1]], axis=0) for move in ("rises", "falls")]
    assert_numbers(summary, lag, *(100 * rises / (falls + rises) for falls, rises in totals))


def check_entropy(summary, panels, lag, **_):
    ((without_source, with_source, difference),) = get_series(panels[0], "x")
    assert difference == pytest.approx(without_source - with_source)
    assert_numbers(summary, lag, 1_000 * difference)


def check_spectrum(summary, panels, coupling, after, **_):
    forward, reverse = get_series(panels[0], name="Data")
    assert_numbers(summary, forward.argmax() + 1, forward.max(), reverse.max())
    assert ("by chance" in summary) == (not coupling or forward.argmax() + 1 != after)


def check_surrogates(summary, panels, surrogates, **_):
    lines = get_series(panels[0])[0]
    assert_numbers(summary, np.isnan(lines).sum(), np.nanmax(lines), 1, surrogates + 1)


def check_edge(summary, panels, coupling, **_):
    figure, arrows = panels
    curves = zip(get_series(figure, name="Data"), get_series(figure, name="Level to beat"), strict=True)
    for (spectrum, level), pair, phrase in zip(curves, ("XY", "YX"), ("An edge", "Y → X passes"), strict=True):
        assert (spectrum.max() > level[0] + 1e-6) == (phrase in summary) == (pair in list_pairs(select_found(arrows)))
    if "An edge" in summary:
        assert f"at lag {get_series(figure, name='Data')[0].argmax() + 1}," in summary
    assert_classified(arrows, ["XY"] if coupling else [])


def check_autocorrelation(summary, panels, amplitude=None, shift=None, **_):
    original, copy = (values[1] for values in get_series(panels[1]))
    assert_numbers(summary, original, copy)
    if shift is not None:
        assert copy == pytest.approx(original, abs=0.02)
    else:
        assert copy < original + 0.005 if amplitude else abs(copy) < 0.1


def check_link(summary, panels, amplitude):
    peak, level = (get_series(panels[0], name=name)[0].max() for name in ("Data", "Level to beat"))
    assert_numbers(summary, peak, level)
    assert ("stands out" in summary) == (peak > level) == (amplitude >= 0.5)


def check_correlation(summary, panels, **_):
    figure, truth, correlated, inferred = panels
    is_correlated = np.abs(np.corrcoef(get_series(figure, "customdata"))) > 0.5
    assert list_pairs(correlated) == ["ABCDE"[i] + "ABCDE"[j] for i, j in np.argwhere(np.triu(is_correlated, 1))]
    assert_numbers(summary, len(correlated), len(select_found(inferred)))
    assert truth == []


def check_indirect_pair(summary, panels, coupling, second=None, **_):
    _, truth, *results = panels
    for sentence, arrows in zip(summary.split(". "), results, strict=True):
        assert_pair_described(sentence, arrows, "B" if second else "A", "C")
        assert_classified(select_found(arrows), list_pairs(truth))
    assert len(truth) == (2 if coupling else 0)


def check_smooth_signals(summary, panels, **_):
    assert_numbers(summary, 20, len(panels[2]), len(panels[3]))
    assert set(list_pairs(panels[3])) <= set(list_pairs(panels[2]))


def check_chance(summary, panels, alpha, **_):
    assert_numbers(summary, 56, 56 * alpha, len(panels[0]))
    assert len(panels[1]) <= len(panels[0])


def check_averaging(summary, panels, **_):
    for sentence, arrows in zip(summary.split(". "), panels[2:], strict=True):
        assert format_accuracy(arrows) in sentence


def check_entering(summary, panels, penalty, **_):
    figure, arrows = panels
    entries = re.findall(
        r"(.) enters at λ = (\S+)", " ".join(text for bars in figure.data for text in bars["hovertext"])
    )
    held = re.findall(r"\b[A-E]\b", summary)
    assert held == [name for name, _ in entries[: len(held)]]
    assert sorted(held) == sorted(arrow.source for arrow in select_found(arrows))
    assert all(float(entry) >= penalty if name in held else float(entry) <= penalty for name, entry in entries)


def check_curves(summary, panels, **_):
    truth, arrows, figure = panels
    assert summary.startswith(format_accuracy(arrows))
    assert_classified(arrows, list_pairs(truth))
    if found := select_found(arrows):
        right_count = sum("right" in arrow.classes for arrow in found)
        rates = right_count / len(found), right_count / len(truth)
        assert_numbers(summary, None, None, None, *rates)
        assert (figure.data[-2]["y"][0], figure.data[-2]["x"][0]) == pytest.approx(rates)


def check_validation(summary, panels, **_):
    figure, arrows = panels
    assert f"λ = {get_series(figure, 'x')[0][get_series(figure)[0].argmin()]:.2g}." in summary
    assert format_accuracy(arrows) in summary


def check_centres(summary, panels, **_):
    has_curve = any("lines" in (trace["mode"] or "") for trace in panels[0].data)
    assert ("C → F is found" in summary) == has_curve


def check_biggest_move(summary, panels, fault, **_):
    shifts = [values[120:200].mean() for values in get_series(panels[0])]
    assert [float(token) for token in re.findall(r"\d+\.\d", summary)] == pytest.approx(shifts[1::2], rel=0.2)
    assert np.argmax(shifts) == 3


def check_diagnosis(summary, panels, fault, **_):
    actual, expected = (np.array(get_series(panels[0], name=name)) for name in ("Actual", "Expected"))
    rows = get_series(panels[0], "x", name="Actual")[0]
    is_faulty = (rows >= 726) & (rows < 800)
    assert float(re.match(r"Valve was (\S+) above expected", summary)[1]) == pytest.approx(fault, rel=0.1)
    assert (actual - expected)[0, is_faulty].mean() == pytest.approx(fault, rel=0.1)
    has_followed = actual[1, is_faulty].mean() - actual[1, rows < 720].mean() > fault
    assert has_followed == ("followed" in summary) != ("did not respond" in summary)


def check_parting(summary, panels, **_):
    run, twin = get_series(panels[0])
    gap = np.abs(run - twin)
    assert gap.max() > 10
    assert_numbers(summary, None, np.flatnonzero(gap > 5)[0])


def check_portraits(summary, panels, **_):
    assert_numbers(summary, *(np.abs([*get_series(figure), *get_series(figure, "x")]).max() for figure in panels[1:]))


def check_mixtures(summary, _panels, rho, **_):
    twin, stranger = map(float, re.findall(r"\d\.\d+", summary))
    assert stranger > twin or rho < 34


def check_distances(summary, panels, rho):
    by_mmd, *others = (stranger / twin for figure in panels for twin, stranger in get_series(figure, "x"))
    assert_numbers(summary, by_mmd, *others)
    assert by_mmd > 1.5 or rho < 34
    assert others == pytest.approx([1, 1], abs=0.4)


def check_many_runs(summary, panels, **_):
    by_mmd, *others = (spearmanr(get_series(figure, "x")[0], get_series(figure)[0]).statistic for figure in panels[3:])
    assert_numbers(summary, by_mmd, *others)
    assert by_mmd > 0.7 > 0.4 > max(others)


def check_network(summary, panels, keep):
    by_mmd, *others = map(float, re.findall(r"\d+\.\d", summary))
    assert by_mmd < 0.6 * min(others)
    assert [np.isnan(get_series(figure)[0]).sum() for figure in panels] == pytest.approx([keep * 435] * 3, abs=1)


CHECKS = {
    "guess": (check_puzzle, check_guess, check_truth, check_method),
    "values-to-edge": (
        check_values, check_symbols, check_counts, check_entropy, check_spectrum, check_surrogates, check_edge,
    ),
    "shuffle": (check_autocorrelation, check_autocorrelation, check_autocorrelation, check_link),
    "fooled": (
        check_correlation, check_indirect_pair, check_indirect_pair, check_smooth_signals, check_chance,
        check_indirect_pair, check_averaging,
    ),
    "penalty": (check_entering, check_curves, check_validation, check_centres),
    "root-cause": (check_biggest_move, check_diagnosis, check_diagnosis),
    "chaos": (check_parting, check_portraits, check_mixtures, check_distances, check_many_runs, check_network),
}  # fmt: skip
STEP_CHECKS = dict(zip(STEPS, (check for checks in CHECKS.values() for check in checks), strict=True))


def check_view(name, values):
    summary, rows = STEPS[name].render(**values)
    panels = extract_panels(rows)
    try:
        assert summary.endswith(".")
        assert not re.search(r"\b(nan|inf|None)\b|\de-\d", summary)
        for figure in (panel for panel in panels if not isinstance(panel, list)):
            assert isinstance(figure, go.Figure)
            key = {"heatmap": "z", "bar": "x"}.get(figure.data[0]["type"], "y")
            assert any(np.isfinite(series).any() for series in get_series(figure, key))
        STEP_CHECKS[name](summary, panels, **values)
    except AssertionError as error:
        error.add_note(f"{values}: {summary}")
        raise
    return summary, rows


@pytest.mark.statistical
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", STEPS)
def test_sentence_agrees_with_figures_over_slider_ranges(name):
    step = STEPS[name]
    defaults, *others = list_slider_grid(step)
    others += [defaults | case for case in NAMED_CASES.get(name, [])]
    default_view = to_json_plotly(check_view(name, defaults))
    effective_names = set()
    for values in others:
        view = check_view(name, values)
        changed_names = {key for key, value in values.items() if value != defaults[key]}
        if len(changed_names) == 1 and changed_names - effective_names and to_json_plotly(view) != default_view:
            effective_names |= changed_names
    assert {control.name for control in step.controls} <= effective_names
