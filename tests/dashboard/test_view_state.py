import numpy as np
import pandas as pd
import pytest

import lagscope
from lagscope.evaluation.plan import Plan, render_python_script
from lagscope.plotting.distances import plot_distance_heatmap
from lagscope.plotting.modes import plot_modes
from lagscope.preprocessing.overview import build_overview
from lagscope.preprocessing.selection import select_subset
from lagscope.study import Origin, Study
from lagscope.writers.api import serialize_study
from lagscope.writers.tables import get_table_builders


@pytest.fixture
def table():
    index = pd.date_range("2025-03-01", periods=600, freq="min", name="Time")
    return pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), index, ["a", "b", "c"])


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "series.csv")
    return tmp_path / "series.csv"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("time >= 5 and time <= 9", None),
        ("a < 1 and b > 2 or time >= 5 and time <= 9", "a < 1 and b > 2"),
        ("time > 2025-03-01 10:00 and a < 0 or b > 2; c = 1", "b > 2; c = 1"),
    ],
)
def test_time_clauses_do_not_apply_to_other_files(rule, expected):
    assert Origin(options={"exclude": rule}).reusable_options.get("exclude") == expected


def test_a_study_applies_to_a_file_without_a_dropped_channel(path):
    study = Study(lagscope.infer(lagscope.read(path), "cgc"), origin=Origin(options={"drop": "c, absent"}))
    assert list(study.apply(path).data.names) == ["a", "b"]


def test_sample_counts_refer_to_the_selected_period(table, path):
    overview = build_overview(lagscope.read(path), {"exclude": "a > 1", "end": "2025-03-01 04:59"})
    excluded_count = (table.a[:300] > 1).sum()
    assert (overview.sample_count, overview.used_sample_count) == (300, 300 - excluded_count)
    assert f"Left out {excluded_count} samples where a > 1." in overview.notes


def test_benchmark_script_runs_when_the_truth_names_a_dropped_channel(path):
    (truth := path.with_name("truth.csv")).write_text("source,target\na,b\nc,a\n")
    exec(render_python_script(Plan("", ("cgc",), 1), [str(path)], {"drop": "c"}, str(truth)), script := {})
    assert [list(names) for names in script["result"].names.values()] == [["a", "b"]]


def test_windows_have_zone_free_dates_and_no_distances_without_data(path):
    data = lagscope.read(path, exclude="time >= 2025-03-01 01:00 and time < 2025-03-01 02:00")
    similarity = lagscope.compare(data, "correlation", window="1h")
    assert plot_modes(similarity, data, [0]).data[0].x[0] == "2025-03-01T00:00:00.000"
    distances = get_table_builders(similarity)["distances"]()
    assert set(distances.row(1)[1:]) == {None}
    assert distances.row(0)[3] == similarity.distances[0, 2]


def test_heatmap_ticks_select_numerically_named_series_by_name(table):
    similarity = lagscope.compare(table.set_axis(["1", "2", "3"], axis=1), "correlation")
    axis = plot_distance_heatmap(similarity).layout.yaxis
    assert axis.tickvals == axis.ticktext


def test_script_of_narrowed_saved_data_reproduces_the_result_after_a_round_trip(tmp_path):
    data = select_subset(lagscope.simulate("linear", start="100"), {"start": "50", "end": "400"})
    origin = Origin("linear", options={"start": "100"}).merge_options({"start": "50", "end": "400"})
    lagscope.export(Study(network := lagscope.infer(data, "cgc"), data, origin), tmp_path / "narrowed.lagscope")
    exec(serialize_study(lagscope.load(tmp_path / "narrowed.lagscope"), ".py"), script := {})
    assert np.array_equal(script["result"].p_values, network.p_values, equal_nan=True)


def test_display_settings_are_saved_and_applied_to_pictures(table, path, tmp_path):
    similarity = lagscope.compare(table, "correlation")
    study = Study(similarity, lagscope.read(path), view={"order": "given", "colour": "given"})
    lagscope.export(study, tmp_path / "similarity.lagscope")
    loaded = lagscope.load(tmp_path / "similarity.lagscope")
    assert loaded.view == study.view
    assert (
        serialize_study(loaded, ".svg") == serialize_study(study, ".svg") != serialize_study(Study(similarity), ".svg")
    )
    assert b"Mean distance to its nearest" in serialize_study(loaded, ".html")
