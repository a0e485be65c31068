"""Modes under edits of the data, the roles of uploaded files, and the states of pages under arbitrary queries."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import lagscope
from lagscope.dashboard.page_history import restore_query
from lagscope.dashboard.pages import changes, data, diagnose, influence, similarity
from lagscope.dashboard.pages.changes.state import ChangesState
from lagscope.dashboard.pages.data.state import DataState, get_overview
from lagscope.dashboard.pages.diagnose.state import DiagnoseState
from lagscope.dashboard.pages.influence.filters import EdgeFilters
from lagscope.dashboard.pages.influence.spectrum import compute_surrogate_spectra
from lagscope.dashboard.pages.influence.state import InfluenceState, ViewContext
from lagscope.dashboard.pages.similarity.state import SimilarityState
from lagscope.dashboard.query_fields import serialize_query
from lagscope.dashboard.routing import PageRequest
from lagscope.dashboard.sources import Source, list_uploaded_sources
from lagscope.dashboard.storage import cache, uploads
from lagscope.dashboard.storage.workspace import Workspace, job_workspace
from lagscope.dashboard.upload_roles import assign_upload_roles
from lagscope.errors import InputError
from lagscope.influence.analysis import Analysis
from lagscope.writers.api import serialize_study

ROW_COUNT = 600
TIME_COLUMNS = {
    "dates": {"Time": pd.date_range("2025-03-01", periods=ROW_COUNT, freq="min")},
    "seconds": {"Time (s)": np.arange(ROW_COUNT) / 10},
    "rows": {},
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("LAGSCOPE_HOME", str(tmp_path))
    monkeypatch.setenv("LAGSCOPE_SERVER_PID", "0")
    with job_workspace.set(Workspace("test")):
        yield
    cache.get_disk_cache().close()
    cache.get_disk_cache.cache_clear()
    cache.load_value.cache_clear()


def upload_text(name, text):
    token, path = uploads.allocate_upload(name)
    path.write_text(text)
    return token


def build_table(time_kind, names=("a", "b", "c")):
    values = np.random.default_rng(0).normal(size=(len(names), ROW_COUNT)).round(6)
    return pd.DataFrame(TIME_COLUMNS[time_kind] | dict(zip(names, values, strict=True)))


@pytest.mark.parametrize(
    ("time_kind", "row_100", "row_349", "five_rows"),
    [
        ("dates", "2025-03-01 01:40", "2025-03-01 05:49", "5min"),
        ("seconds", "9.95", "34.95", "0.5s"),
        ("rows", "100", "349", "5"),
    ],
)
def test_a_mode_keeps_its_times_under_any_option(time_kind, row_100, row_349, five_rows, monkeypatch):
    table = build_table(time_kind)
    token = upload_text("series.csv", table.to_csv(index=False))
    narrowed = Source(files=[token], options={"start": row_100, "drop": "c"})
    mode = narrowed.select_spans([[0, 0, 100], [0, 200, 400]], "mode B")

    def load_runs(source, **options):
        return [run[:, 0].tolist() for run in replace(source, options=options).load_recording().runs]

    values = table.a.tolist()
    assert load_runs(mode) == [values[100:200], values[300:500]]
    assert load_runs(mode, end=row_349) == [values[100:200], values[300:350]]
    assert list(map(len, load_runs(mode, interval=five_rows))) == [20, 40]
    coarse_mode = Source(files=[token], options={"interval": five_rows}).select_spans([[0, 20, 40]], "mode A")
    assert load_runs(coarse_mode) == [values[100:200]]
    nested = mode.select_spans([[1, 10, 20]], "mode A")
    assert (nested.title, load_runs(nested)) == ("series.csv, mode B, mode A", [values[310:320]])
    with pytest.raises(InputError, match="no sample of mode B, mode A"):
        load_runs(nested, end=row_100)

    edited = replace(mode, options={"end": row_349, "exclude": "b > 1", "drop": "c"})
    overview = get_overview(edited)
    excluded_count = (table.b[np.r_[100:200, 300:350]] > 1).sum()
    assert (overview.sample_count, overview.used_sample_count) == (150, 150 - excluded_count)
    assert [mask.sum() for mask in overview.exclusion_masks.values()] == [450, excluded_count, 0]
    monkeypatch.chdir(uploads.get_upload_path(token).parent)
    network = lagscope.infer(edited.load_recording(), "cgc", max_lag=2)
    exec(serialize_study(edited.build_study(network), ".py"), script := {})
    assert np.array_equal(script["result"].p_values, network.p_values, equal_nan=True)


@pytest.mark.parametrize("names", [("a", "b", "c"), ("10LAB1", "10LAB2", "Flow")])
@pytest.mark.parametrize("truth_format", ["source,target\n{0},{1}\n", "{0}\t{1}\t1\n{1}\t{2}\t0\n"])
def test_truth_and_labels_are_separated_from_the_series(names, truth_format):
    table = build_table("dates", names)
    table["Time"] = table["Time"].dt.strftime("%d/%m/%Y %H:%M")  # The date order is ambiguous.
    truth = upload_text("1.csv", truth_format.format(*names))
    labels = upload_text("2.csv", "name,kind\n{},x\n{},y\n{},x\n".format(*names))
    series = [upload_text("3.csv", part.to_csv(index=False)) for part in (table[:500], table[500:])]
    source = assign_upload_roles(Source(files=[truth, series[0], labels, series[1]]))
    assert source == Source(files=series, truth=truth, labels=labels)
    recording = replace(source, options={"date_order": "day-first"}).load_recording()
    assert (np.argwhere(recording.truth.adjacency).tolist(), recording.labels) == ([[0, 1]], ("x", "y", "x"))


def test_long_format_exports_are_not_taken_for_labels():
    table = build_table("dates").melt("Time", var_name="Tag", value_name="Value").sort_values("Time")
    parts = table[:1500], table[1500:]
    source = Source(files=[upload_text("a.csv", part[["Tag", "Time", "Value"]].to_csv(index=False)) for part in parts])
    assert assign_upload_roles(source) == source


@pytest.mark.parametrize(
    ("values", "unknown_keys"),
    [
        ({"part": {"title": "mode B", "spans": [[[0, 0, 9]]], "options": {}}}, "options, spans, title"),
        ({"rows": 9}, "rows"),
    ],
)
def test_a_source_with_an_unknown_key_is_refused_and_not_listed(values, unknown_keys):
    source = Source(files=[upload_text("series.csv", "a,b\n1,2\n")])
    name = replace(source, options={"drop": "b"}).name
    uploads.get_upload_path(name).write_text(json.dumps({"files": source.files} | values))
    with pytest.raises(InputError, match=f"unknown keys: {unknown_keys}"):
        Source.from_name(name)
    assert list_uploaded_sources() == {}


def test_changes_inherits_only_the_settings_that_changed_since_its_last_visit():
    urls = {"/similarity": "/similarity?data=linear&modes=3&window=50", "/": "/?data=linear&exogenous=2"}
    assert restore_query("/changes", "linear", urls, {}) == {"mode_count": "3", "mode_window": "50", "exogenous": "2"}
    seen_urls = urls.copy()
    urls["/changes"] = "/changes?data=linear&mode_count=4&mode_window=50&exogenous=1"
    urls["/similarity"] = "/similarity?data=linear&modes=3&metric=correlation"
    expected = {"mode_count": "4", "metric": "correlation", "exogenous": "1"}
    assert restore_query("/changes", "linear", urls, seen_urls) == expected


def test_diagnose_inherits_exogenous_channels_by_name_and_only_for_the_same_data():
    urls = {"/": "/?data=linear&exogenous=0,2", "/diagnose": "/diagnose?start=2026-01-01"}
    assert restore_query("/diagnose", Source("linear", options={"drop": "x1"}).name, urls, urls) == {"exogenous": "1"}
    assert restore_query("/diagnose", None, urls, {}) == {"start": "2026-01-01"}
    assert restore_query("/diagnose", None, {"/": "/?exogenous=0"}, {}) == {}


def test_the_example_has_a_default_baseline_that_can_be_cleared():
    assert all(DiagnoseState({}).request["baseline"])
    assert DiagnoseState({}).with_values(start=None, end=None).request["baseline"] is None


QUERY_TEXTS = st.sampled_from(
    ["-1", "0", "2", "4", "1e999", "nan", "9" * 5000, "1,1", "0,1", "0,1,2", "1-0,*-*", "²", "٣", "on", "auto", "<b>"]
)


@pytest.mark.parametrize(
    ("page", "state_class"),
    [
        (data, DataState),
        (influence, InfluenceState),
        (similarity, SimilarityState),
        (changes, ChangesState),
        (diagnose, DiagnoseState),
    ],
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(draws=st.data())
def test_any_query_gives_a_page_and_a_state_that_round_trips(page, state_class, draws):
    base_query = {"data": "linear?samples=200", "method": draws.draw(st.sampled_from(["ssstes", "glasso-ncgc"]))}
    names = state_class(base_query).fields
    query = base_query | draws.draw(st.fixed_dictionaries({}, optional=dict.fromkeys(names, QUERY_TEXTS)))
    state = state_class(query)
    assert page.build_layout(PageRequest("/", query, state.source)).children
    values = state.get_values(state.fields.values())
    restored = state_class(base_query | serialize_query(values))
    assert restored.get_values(restored.fields.values()) == values


def test_invalid_values_give_the_defaults():
    default = InfluenceState({"data": "linear", "method": "ssstes"})
    invalid = default.with_values(guard="no", max_lag=501, amplitude="nan", pair="1,1", targets="4", around=4)
    assert invalid.request == default.request
    assert (invalid["guard"], invalid["pair"], invalid["around"]) == (True, [], None)


@pytest.mark.parametrize(("method", "settings"), [("cgc", {}), ("rsste", {"surrogates": 9})])
def test_single_surrogates_are_those_of_the_band(method, settings):
    recording = lagscope.simulate("linear", samples=300)
    analysis = Analysis(recording, lagscope.infer(recording, method, **settings))
    context = ViewContext({}, analysis, (2, 0), EdgeFilters(), {"surrogates": 9, "amplitude": 2})
    band = analysis.compute_spectra(context.pair, **context.spectrum)
    spectra = compute_surrogate_spectra(context, band.observed.shape[-1])
    np.testing.assert_allclose([spectra.min(0), spectra.max(0)], [band.low, band.high], atol=1e-12)
