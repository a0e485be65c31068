import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from lagscope import InputError, bench, infer, simulate
from lagscope.__main__ import main
from lagscope.evaluation.experiments import EXPERIMENTS, find_experiment
from lagscope.evaluation.plan import Plan, render_python_script
from lagscope.plotting.benchmarks import plot_discovery_rates, plot_score_distributions, plot_sweep
from lagscope.plotting.penalties import plot_cross_validation, plot_entry_penalties


def test_outcome_matches_individually_run_repeats():
    outcome = bench("nonlinear-var", "cgc", repeats=4, seed=7, samples=80, alpha=0.1).at()["cgc"]
    networks = [
        infer(simulate("nonlinear-var", samples=80, seed=seed), "cgc", max_lag=1, alpha=0.1) for seed in range(7, 11)
    ]
    off_diagonal = ~np.eye(10, dtype=bool)
    is_true = simulate("nonlinear-var").truth.adjacency[off_diagonal]
    aupr, auroc = (
        [compute_area(is_true, network.scores[off_diagonal]) for network in networks]
        for compute_area in (average_precision_score, roc_auc_score)
    )
    assert (outcome.means["aupr"], outcome.deviations["aupr"]) == pytest.approx((np.mean(aupr), np.std(aupr, ddof=1)))
    assert (outcome.discovery == np.mean([network.adjacency for network in networks], 0)).all()
    assert outcome.means["false_rate"] == pytest.approx(outcome.discovery[off_diagonal][~is_true].mean())
    assert outcome.curves.precision.mean() == pytest.approx(np.mean(aupr), abs=0.005)
    assert np.trapezoid(outcome.curves.true_positive_rate, outcome.curves.false_positive_rate) == pytest.approx(
        np.mean(auroc), abs=0.005
    )
    assert len(outcome.true_scores) == 4 * 11


def test_sweep_applies_to_system_or_methods_and_an_error_drops_only_its_cell():
    result = bench("nonlinear-var", ["cgc", "gc"], repeats=2, sweep={"samples": [12, 300]})
    assert list(result.outcomes) == [(12, "gc"), (300, "cgc"), (300, "gc")]
    assert result.notes[0].startswith("cgc refused at samples = 12.")
    alpha_sweep = bench("uncoupled", "cgc", kind="white", samples=300, max_lag=1, sweep={"alpha": "0.05, 0.5"})
    assert alpha_sweep.table()["false_rate"].to_list() == pytest.approx([0.05, 0.5], abs=0.07)


def test_auto_chooses_its_own_longest_lag_unless_one_is_set():
    def get_longest_lags(**settings):
        plan = Plan.from_arguments("kuramoto", ["auto", "cgc"], 1, **settings)
        return [plan.get_method_settings(method, None)["max_lag"] for method in plan.methods]

    assert get_longest_lags() == get_longest_lags(max_lag=None) == [None, 3]
    assert get_longest_lags(max_lag=5) == [5, 5]


def test_default_longest_lag_covers_the_true_lags():
    options = {"links": "A>B:9:2,B>C:8:2", "hidden": "B", "channels": 3, "repeats": 1}
    default, limited = bench("sandbox", "cgc", sweep={"max_lag": ["auto", 10]}, **options).outcomes.values()
    assert (default.means["lag_precision"], limited.means["sensitivity"]) == (1, 0)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("linaer", {}, "Did you mean 'linear'"),
        ("lorenz", {}, "no single true network"),
        ("linear", {"methods": []}, "at least one method"),
        ("linear", {"methods": "cgc", "penalty": 1}, "Unknown setting.*'penalty'"),
        ("linear", {"repeats": 0}, "Repeats"),
        ("linear", {"sweep": {"samples": []}}, "from 1 to 30 values"),
        ("linear", {"sweep": {"samples": [9], "noise": [1]}}, "one setting"),
        ("linear", {"methods": "cgc", "samples": 30}, "coefficients"),
        (np.random.default_rng(0).normal(size=(99, 2)), {}, "needs the true network"),
    ],
)
def test_invalid_arguments_raise(data, options, message):
    with pytest.raises(InputError, match=message):
        bench(data, **options)


def test_experiment_matches_only_the_published_settings():
    assert all(find_experiment(experiment.plan) is experiment for experiment in EXPERIMENTS.values())
    assert find_experiment(Plan.from_arguments("linear", ["auto", "ssstes"], 3, guard=False)).name == "entropy-linear"
    for overrides in {"guard": True}, {"samples": 500}, {"dimension": 3}:
        assert find_experiment(Plan.from_arguments("linear", "ssstes", 10, **{"guard": False} | overrides)) is None


def test_the_script_gives_the_same_numbers():
    result = bench("biochemical", "lasso-cgc", repeats=2, seed=3, noise=0.2, sweep={"penalty": ["auto", 0.1]})
    exec(render_python_script(result.plan), script := {})
    assert script["result"].table().drop("seconds").equals(result.table().drop("seconds"))


def test_the_command_runs_an_experiment_and_a_file_with_its_truth(tmp_path, capsys):
    series, truth, out = (str(tmp_path / name) for name in ("x.csv", "truth.csv", "out.csv"))
    assert main(["bench", "entropy-turbine", "--methods", "gc", "--repeats", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["precision_published"] == 0.17
    main(["simulate", "linear", "--out", series, "--truth", truth])
    assert main(["bench", series, "--truth", truth, "--methods", "cgc", "--out", out]) == 0
    assert pl.read_csv(out).select("aupr", "lag_precision").row(0) == (1, 1)
    assert main(["bench", series]) == 2
    assert "--truth" in capsys.readouterr().err


def test_figures_contain_the_results_and_escape_names():
    result = bench("biochemical", "cgc", repeats=2, sweep={"samples": [60, 30]})
    assert list(plot_sweep(result).data[0]["y"]) == [result.at(value)["cgc"].means["aupr"] for value in (30, 60)]
    assert "<i>" not in plot_discovery_rates(result.at(30), ["<i>", *"bcdef"]).data[1]["x"][0]
    assert list(plot_score_distributions(result.at(30)).data[1]["customdata"]) == list(result.at(30)["cgc"].true_scores)
    network = infer(simulate("nonlinear-var"), "glasso-ncgc", max_lag=1, centres=4)
    curve = plot_cross_validation(network, 6).data[0]
    assert curve["x"][np.argmin(curve["y"])] == network.penalties.chosen[6]
    assert plot_entry_penalties(network, 6).layout["yaxis"]["ticktext"][0] == "x2"
