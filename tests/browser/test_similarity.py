import re

import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.browser.actions import open_tab, select_option, upload_files
from tests.support.families import simulate_family, simulate_pitch

CYTOSCAPE = "document.getElementById('similarity-network')?._cyreg?.cy"


def wait_for_edge_count(page, edge_count):
    page.wait_for_function(f"{CYTOSCAPE}?.edges().length === {edge_count}")


def test_detected_mode_opens_in_the_influence_page(page):
    page.goto("/similarity?data=turbine-regimes%3Fsamples%3D34560&window=1h")
    expect(page.locator("#similarity-unusual tbody tr").first).to_contain_text(
        re.compile("03-04 05:00.*RSPR varies more")
    )
    # The browser's time zone is not UTC, and the first bar must still start where the trends do.
    page.wait_for_function(
        """() => {
            const [bars, , trend] = document.querySelector("#similarity-band .js-plotly-plot")?.calcdata ?? [];
            return trend && bars[0].p === trend[0].x;
        }"""
    )
    single_pump_row = page.locator("#similarity-mode-table tr", has_text=re.compile("CV. higher"))
    single_pump_row.get_by_role("button").click()
    expect(page.locator("#source-picker")).to_contain_text("mode C")
    expect(page.locator("#summary")).to_contain_text(re.compile("8 right .* 0 missed"))
    mode_url = page.url
    page.go_back()
    expect(single_pump_row).to_be_visible()
    for window, expected_error in ("soon", "Invalid duration"), ("5d", "shorter window"):
        page.locator("[data-setting=window] input").fill(window)
        page.keyboard.press("Enter")
        expect(page.locator("#comparing-error")).to_contain_text(expected_error)
    expect(page.locator("#similarity-waiting")).to_contain_text("earlier settings")
    expect(single_pump_row).to_be_visible()

    page.goto(mode_url.replace("/?", "/data?"))
    summary = page.locator("#data-summary")
    expect(summary).to_contain_text("every 5 s")
    sample_count = int(re.search(r"([\d,]+) samples", summary.inner_text())[1].replace(",", ""))
    for name, value in ("start", "2026-03-02 07:00"), ("end", "2026-03-05"), ("interval", "10s"):
        page.locator(f"[data-setting={name}] input").fill(value)
    page.keyboard.press("Enter")
    expect(summary).to_contain_text(f"{sample_count // 2:,} samples")
    expect(page.locator("#data-notes")).to_contain_text("from 2026-03-02 07:00 to 2026-03-05")
    expect(page.locator("#source-picker")).to_contain_text("mode C")
    page.get_by_role("button", name="Use all times").click()
    expect(summary).to_contain_text("16,920 samples")


def test_heatmap_and_network_share_a_selection_and_keep_slider_submits_no_job(page, tmp_path):
    series, labels = simulate_family(simulate_pitch)
    names = [f"<i>{index}</i>" for index in range(36)]
    pl.DataFrame(series, names).write_csv(tmp_path / "series.csv")
    pl.DataFrame({"name": names, "Pitch": labels}).write_csv(tmp_path / "labels.csv")
    page.goto("/similarity")
    upload_files(page, tmp_path / "series.csv")
    wait_for_edge_count(page, 126)
    upload_files(page, tmp_path / "labels.csv", button="#similarity-labels")
    expect(page.locator("#similarity-legend")).to_contain_text("Pitch 2")
    wait_for_edge_count(page, 126)
    job_requests = []
    page.on("request", lambda request: "cacheKey" in request.url and job_requests.append(request))

    page.click("#similarity-network", position=page.evaluate(f"{CYTOSCAPE}.$id('35').renderedPosition()"))
    expect(page.locator("#similarity-detail h2")).to_contain_text("<i>35</i>")
    page.wait_for_function("document.querySelector('#similarity-adjacency .js-plotly-plot').layout.shapes[0].y0 === 35")
    cells = page.locator("#similarity-heatmap .nsewdrag").bounding_box()
    page.mouse.click(*(np.array([cells["x"], cells["y"]]) + cells["width"] * np.array([20.5, 3.5]) / 36))
    expect(page.locator("#similarity-detail h2")).to_contain_text(["<i>3</i>", "<i>20</i>"])
    page.wait_for_function(f"{CYTOSCAPE}.$id('20').numericStyle('border-width') === 2")

    page.locator("#similarity-keep [role=slider]").press("End")
    wait_for_edge_count(page, 630)
    select_option(page, "#similarity-order", "Cluster")
    expect(page).to_have_url(re.compile("order=cluster"))
    assert not job_requests
    page.reload()
    wait_for_edge_count(page, 630)
    expect(page.locator("#similarity-distance")).to_be_visible()


def test_numeric_names_label_their_own_rows_despite_invalid_query_values(page, tmp_path):
    names = ["3", "1", "2", "6", "5", "4"]
    pl.DataFrame(np.random.default_rng(0).normal(size=(50, 6)), names).write_parquet(tmp_path / "series.parquet")
    page.goto("/saved")
    upload_files(page, tmp_path / "series.parquet")
    page.wait_for_url(re.compile("data="))
    page.goto(page.url.replace("/?", "/similarity?metric=correlation&order=x&colour=x&keep=7&series=99&channels=-1&"))
    expect(page.locator("#similarity-heatmap .ytick")).to_have_text(names)
    expect(page.locator("#toast")).to_be_hidden()


def test_example_link_runs_the_lorenz_experiment(page):
    page.goto("/similarity")
    page.get_by_role("link", name="The paper's Lorenz experiment").click()
    scores = page.locator(".metric .hint")
    expect(scores).to_contain_text(
        [re.compile(rf"ρ {score}") for score in (r"0\.[5-8]", r"0\.9", r"0\.[1-4]", r"-?0\.0")]
    )
    open_tab(page, "Distances")
    page.get_by_text("Ignore sign", exact=True).click()
    expect(page.locator("#similarity-summary")).to_contain_text(re.compile(r"ρ 0\.9[89]"))
    expect(page.locator("#similarity-portrait .js-line")).to_have_count(3)
