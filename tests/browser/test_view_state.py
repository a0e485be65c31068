import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import lagscope
from tests.browser.actions import navigate_to_page, select_option, set_number, upload_files

POLL_URL = re.compile("cacheKey")


def test_uncommitted_data_edits_reach_influence_which_keeps_its_settings(page):
    page.goto("/?data=linear&method=cgc&max_lag=4&view=table&exogenous=3")
    expect(page.locator("#other-view table")).to_be_visible()
    navigate_to_page(page, "Data")
    page.get_by_role("checkbox", name="Use x1").click()
    page.get_by_role("checkbox", name="Use x2").click()
    page.locator("[data-setting=end] input").fill("299")
    page.get_by_role("link", name="Find what drives what").click()
    expect(page.locator("#other-view")).to_be_visible()
    for expected in "method=cgc", "max_lag=4", "view=table", "exogenous=1":
        expect(page).to_have_url(re.compile(expected))
    navigate_to_page(page, "Data")
    expect(page.locator("#data-summary")).to_contain_text("2 channels, 300 samples")


def test_similarity_keeps_the_settings_of_a_hidden_metric(page):
    page.goto("/similarity?data=linear&of=channels&dimension=7")
    metric_title = page.locator("#similarity-metric").inner_text().strip()
    select_option(page, "#similarity-metric", "Correlation")
    expect(page.locator("[data-setting=dimension]")).to_have_count(0)
    select_option(page, "#similarity-metric", metric_title)
    expect(page.locator("[data-setting=dimension] input").last).to_have_value("7")


def test_navigation_carries_modes_and_exogenous_channels_to_other_pages(page):
    page.goto("/?data=linear&method=cgc&exogenous=3")
    navigate_to_page(page, "Similarity")
    set_number(page, "modes", 3)
    expect(page).to_have_url(re.compile("modes=3"))
    navigate_to_page(page, "Changes")
    page.locator("#changes-kind label", has_text="Modes").click()
    expect(page.locator("#changes-mode_count")).to_have_value("3")
    navigate_to_page(page, "Diagnose")
    expect(page.locator("#diagnose-exogenous")).to_contain_text("x4")


def test_benchmark_form_survives_a_truth_upload_and_the_upload_can_be_removed(page, tmp_path):
    recording = lagscope.simulate("linear", samples=300)
    pd.DataFrame(recording.runs[0], columns=recording.names).to_csv(tmp_path / "series.csv", index=False)
    (tmp_path / "truth.csv").write_text("source,target\nx1,x2\n")
    page.goto("/benchmark?methods=cgc")
    upload_files(page, tmp_path / "series.csv")
    expect(page.locator("#bench-subject")).to_be_visible()
    set_number(page, "repeats", 3)
    expect(page.locator("#bench-truth")).to_be_visible()
    page.locator("#values").fill("2, 3")
    upload_files(page, tmp_path / "truth.csv", button="#bench-truth")
    expect(page.locator("#bench-subject")).to_contain_text("1 edge")
    expect(page.locator("#values")).to_have_value("2, 3")
    set_number(page, "repeats", 2)
    page.click("#bench-run")
    expect(page).to_have_url(re.compile("repeats=2"))
    navigate_to_page(page, "Data")
    page.get_by_text("Remove upload").click()
    page.click("#data-remove")
    expect(page.locator("#source-picker")).to_contain_text("simulated")
    page.click("#source-picker")
    expect(page.get_by_role("option").first).to_contain_text("simulated")


def test_the_picker_lists_accepted_uploads_only_and_tells_equal_names_apart(page, tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 14))
    values[2:, 1] += values[:-2, 0]
    names = [f"c{index}" for index in range(14)]
    pd.DataFrame(values, columns=names).to_csv(tmp_path / "series.csv", index=False)
    (tmp_path / "a.csv").write_text("source,target\nc0,c1\n")
    (tmp_path / "b.csv").write_text("".join(f"{name},group {index % 2}\n" for index, name in enumerate(names)))
    (tmp_path / "empty.csv").touch()
    page.goto("/data?data=linear")
    upload_files(page, tmp_path / "series.csv")
    expect(page.locator("#data-summary")).to_contain_text("14 channels")
    page.locator("[data-setting=exclude] input").fill("nothing < 1")
    page.keyboard.press("Enter")
    error = page.locator("#overview-error")
    expect(error).to_contain_text("nothing")
    upload_files(page, tmp_path / "empty.csv")
    toast = page.locator("#toast")
    expect(toast).to_contain_text("empty.csv")
    for upper, lower in (error, page.locator("#data-use")), (page.locator(".panel").first, toast):
        assert upper.bounding_box()["y"] + upper.bounding_box()["height"] <= lower.bounding_box()["y"]

    upload_files(page, *(tmp_path / name for name in ("a.csv", "series.csv", "b.csv")))
    expect(page.locator("#source-picker")).to_have_text("series.csv (upload 2)")
    second_url = page.url
    page.click("#source-picker")
    expect(page.get_by_role("option", name=".csv")).to_have_count(2)
    page.get_by_role("option", name="series.csv (upload 1)").click()
    expect(page.locator("#source-picker")).to_have_text("series.csv (upload 1)")
    expect(page.locator("[data-setting=exclude] input")).to_have_value("")

    page.goto(second_url.replace("/data?", "/?method=cgc&max_lag=2&surrogates=9&view=spectra&"))
    expect(page.locator("#summary")).to_contain_text(re.compile("1 right .* 0 missed"))
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#other-view")).to_contain_text("Page 2 of 2")
    expect(page.locator("#grid .ytick")).to_have_count(4)
    last_name = page.locator("#grid .ytick").last.text_content()
    cells = page.locator("#grid .nsewdrag").bounding_box()
    position = cells["x"] + cells["width"] / 8, cells["y"] + cells["height"] * 7 / 8
    page.mouse.move(*position, steps=5)
    page.mouse.click(*position, delay=150)
    expect(page.locator("#large-spectrum")).to_contain_text(f"{last_name} → c0")


def test_a_first_result_is_flagged_if_settings_changed_and_a_restart_is_reported(page):
    held_routes = []
    page.route(POLL_URL, lambda route: route.continue_() if held_routes else held_routes.append(route))
    page.goto("/?data=steam-turbine%3Fsamples%3D20000&method=ssstes&surrogates=9&seed=15")
    while not held_routes:
        page.wait_for_timeout(50)
    # Both change at once, so that no quick run replaces the held one.
    page.evaluate(
        """Object.entries({dimension: 4, surrogates: 9999, max_lag: 100}).forEach(
            ([setting, value]) => dash_clientside.set_props({group: "method", setting}, {value}))"""
    )
    notice = page.locator("#waiting")
    expect(notice).to_contain_text("will take")
    held_routes[0].continue_()
    expect(page.locator("#verdict")).to_be_visible()
    expect(notice).to_contain_text("The result on show is for earlier settings.")

    def respond_as_restarted_server(route):
        if "inferring-done" in route.request.post_data_json["output"]:
            route.fulfill(status=204, headers={"X-Lagscope-Instance": "restarted"})
        else:
            route.continue_()

    page.route("**/_dash-update-component*", respond_as_restarted_server)
    page.click("#run")
    expect(page.locator("#toast")).to_contain_text("server restarted. That stopped the run in progress")
    expect(page.locator("[data-setting=surrogates] input")).to_have_value("9999")
