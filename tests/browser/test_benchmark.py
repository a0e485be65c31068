import json
import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import lagscope
from tests.browser.actions import navigate_to_page, open_tab, select_option, set_number, upload_files, wait_until_idle
from tests.browser.conftest import TIMEOUT_MS
from tests.browser.layout_defects import find_layout_defects

GET_TRACE_NAMES = "id => document.querySelector(`#${id} .js-plotly-plot`)?.data?.map(trace => trace.name ?? '')"


def wait_for_traces(page, graph_id, names):
    page.wait_for_function(f"{json.dumps(names)}.every(name => ({GET_TRACE_NAMES})('{graph_id}')?.includes(name))")


def download_file(page, button):
    with page.expect_download() as download_info:
        page.get_by_role("button", name=button).click()
    return download_info.value.path()


@pytest.fixture
def dream_files(tmp_path):
    """Two files of runs and a gold standard, laid out as DREAM publishes them."""
    data = lagscope.simulate("gene-network", nodes=8, degree=2, runs=12, samples=6, noise=0.3)
    for name, runs in ("first.tsv", data.runs[:6]), ("second.tsv", data.runs[6:]):
        blocks = ["\n".join("\t".join(map(str, [10 * t, *row])) for t, row in enumerate(run)) for run in runs]
        (tmp_path / name).write_text("\t".join(['"Time"', *data.names]) + "\n\n" + "\n\n".join(blocks) + "\n")
    pairs = [f"G{i + 1}\tG{j + 1}\t{int(edge)}" for (i, j), edge in np.ndenumerate(data.truth.adjacency) if i != j]
    (tmp_path / "gold.txt").write_text("\n".join(pairs))
    return tmp_path


def test_published_experiment_and_uploaded_runs_are_benchmarked(page, dream_files, monkeypatch):
    page.goto("/benchmark")
    wait_for_traces(page, "bench-graph", ["Recommended", "SSSTES", "GLasso-NCGC", "CGC"])
    expect(page.locator("#bench-graph")).to_contain_text("False positive rate")
    select_option(page, "#experiment", "Linear system (table 1)")
    expect(page.locator("tr.published")).to_contain_text("0.920.740.98")
    expect(page.locator("#experiment")).to_contain_text("Linear system")
    expect(page.locator("#bench-table")).to_contain_text(compute_paper_precision())

    upload_files(page, dream_files / "first.tsv", dream_files / "second.tsv")
    expect(page.locator("#bench-subject")).to_contain_text("in 12 runs")
    expect(page.locator("#bench-waiting")).to_contain_text("needs the true network")
    for method in "Recommended", "SSSTES":
        page.locator("#methods label", has_text=method).click()
    page.get_by_text("Settings of the methods").click()
    expect(page.locator("[data-setting=surrogates]")).to_have_count(0)
    set_number(page, "max_lag", 1)
    expect(page).to_have_url(re.compile("max_lag=1"))
    upload_files(page, dream_files / "gold.txt", button="#bench-truth")
    expect(page.locator("#bench-subject")).to_contain_text("The truth has 16 edges")
    wait_for_traces(page, "bench-graph", ["GLasso-NCGC", "CGC"])
    expect(page.locator("tr.published")).to_have_count(0)
    assert "True positive rate" in download_file(page, "Export SVG").read_text()
    exported = pl.read_csv(download_file(page, "Export CSV"))
    assert exported["method"].to_list() == ["glasso-ncgc", "cgc"]

    navigate_to_page(page, "Data")
    page.get_by_role("checkbox", name="G3").click()
    navigate_to_page(page, "Benchmark")
    expect(page.locator("#bench-subject")).to_contain_text("7 channels")
    open_tab(page, "Python")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#bench-copy")
    expect(page.locator("#bench-copy")).to_contain_text("Copied")
    monkeypatch.chdir(dream_files)
    exec(page.evaluate("navigator.clipboard.readText()"), script := {})
    narrowed = pl.read_csv(download_file(page, "Export CSV"))
    for measure in "aupr", "precision", "false_rate":
        assert script["result"].table()[measure].to_list() == pytest.approx(narrowed[measure].to_list())
    assert "G3" not in script["result"].names[None]

    page.reload()
    expect(page.locator("#bench-python")).to_contain_text("max_lag=1")


def compute_paper_precision():
    return lagscope.bench("linear", "ssstes", guard=False).at()["ssstes"].format_measure("precision")


def test_sweep_shows_each_value_and_reports_method_errors(page):
    page.goto("/benchmark?data=nonlinear-var&methods=cgc,lasso-cgc&repeats=2")
    wait_for_traces(page, "bench-graph", ["CGC", "Lasso-CGC"])
    select_option(page, "#sweep", "Samples")
    expect(page.locator("#values")).to_have_value("50, 100, 200")
    page.fill("#values", "12, many")
    expect(page.locator("#bench-waiting")).to_contain_text("must be a whole number")
    page.fill("#values", "12, 200")
    expect(page.locator("#bench-waiting")).to_contain_text("earlier settings")
    page.click("#bench-run")
    expect(page.locator("#bench-table")).to_contain_text("cgc refused at samples = 12")
    expect(page.locator("#bench-graph")).to_contain_text("Run time")
    expect(page.locator("#bench-table tbody tr")).to_have_count(1)
    assert find_layout_defects(page) == []
    select_option(page, "#bench-at", "samples = 200")
    expect(page.locator("#bench-table tbody tr")).to_have_count(2)
    open_tab(page, "Scores")
    wait_for_traces(page, "bench-graph", ["True", "Absent"])
    open_tab(page, "Discovery rates")
    expect(page.locator("#bench-graph .hm")).to_have_count(3)
    set_number(page, "repeats", 3)
    expect(page.locator("#bench-waiting")).to_contain_text("earlier settings")
    expect(page).to_have_url(re.compile("repeats=3"))
    navigate_to_page(page, "Saved")
    expect(page.locator("#bench-run")).to_have_count(0)
    navigate_to_page(page, "Benchmark")
    expect(page.locator("[data-setting=repeats] input")).to_have_value("3")
    expect(page.locator("#values")).to_have_value("12,200")


def test_displayed_guard_and_a_value_typed_just_before_run_apply_to_every_method(page):
    page.goto("/benchmark?data=uncoupled&kind=smooth&samples=400&methods=ssstes,gc,cgc,lasso-cgc&repeats=1")
    page.locator("#methods label", has_text="RSSTE").click()
    page.get_by_text("Settings of the methods").click()
    wait_until_idle(page)
    expect(page.locator("[data-setting=guard] input")).to_be_checked()
    set_number(page, "repeats", 2)
    page.click("#bench-run")
    expect(page.locator("#bench-title")).to_contain_text("2 repeats")
    guarded, unguarded = (
        lagscope.bench("uncoupled", "rsste", kind="smooth", samples=400, repeats=2, guard=guard).at()["rsste"]
        for guard in (True, False)
    )
    assert unguarded.means["false_rate"] > 3 * guarded.means["false_rate"]
    expect(page.locator("#bench-table tr", has_text="RSSTE")).to_contain_text(guarded.format_measure("false_rate"))
    open_tab(page, "Discovery rates")
    expect(page.locator("#bench-graph .hm")).to_have_count(6)
    assert find_layout_defects(page) == []


def test_progress_survives_dropped_requests_and_covers_no_control(browser, server):
    # The shared page fixture fails on the console errors that dropped requests cause.
    with browser.new_context(base_url=server.url, viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto("/benchmark?data=linear&methods=gc&repeats=1")
        expect(page.locator("#bench-title")).to_contain_text("1 repeat")
        polls = []
        page.route("**/_dash-update-component?*cacheKey*", lambda route: polls.append(route), times=1)
        set_number(page, "repeats", 2)
        page.click("#bench-run")
        expect(page.locator("#benchmark-running")).to_have_css("opacity", "1")
        expect(page.locator("#benchmark-running")).to_be_visible()
        assert find_layout_defects(page) == []
        while not polls:
            page.wait_for_timeout(50)
        polls[0].abort()
        expect(page.locator("#bench-title")).to_contain_text("2 repeats")
        expect(page.locator("#benchmark-running")).to_be_hidden()


def test_the_penalty_view_follows_the_slider(page):
    page.goto("/?data=nonlinear-var&method=glasso-ncgc&max_lag=1&view=penalty&pair=1,6")
    expect(page.locator("#other-view")).to_contain_text("Cross-validation for x7, with λ at the lowest error")
    expect(page.locator("#entries .ytick").first).to_have_text("x2")
    expect(page.locator("#effect .main-svg").first).to_be_visible()
    page.locator("[data-setting=penalty] [role=slider]").press("End")
    expect(page.locator("#cross-validation")).to_contain_text("λ = 10")
    expect(page.locator("#summary")).to_contain_text("0 right · 0 wrong · 11 missed")
