"""Sliders, the Spectrum view, and the display settings in exports and saves."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import lagscope
from tests.browser.actions import (
    download_export,
    drag_slider,
    open_tab,
    save_and_reopen,
    select_option,
    set_number,
    wait_until_idle,
)

SPECTRUM_PLOT = "document.querySelector('#large-spectrum .js-plotly-plot')"


def get_number_box(page, setting):
    return page.locator(f"[data-setting={setting}] input[type=number]")


def test_spectrum_view_is_tuned_inspected_and_saved(page, tmp_path):
    page.goto("/?view=spectrum&pair=2,3")
    spectrum = page.locator("#large-spectrum")
    page.get_by_role("button", name="Pin this curve").click()
    expect(page.locator("#spectrum-hint")).to_contain_text("Pinned: GSP → RSPL, A = 1, m = 2")
    page.get_by_role("button", name="Single surrogates").click()
    expect(spectrum.locator(".legend")).to_contain_text("20 single surrogates")
    wait_until_idle(page)
    area = spectrum.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(area["x"] + 0.25 * area["width"], area["y"] + 50, steps=5)
    expect(spectrum.locator(".hoverlayer")).to_contain_text("mbit at 15 s")
    page.mouse.down()
    page.mouse.move(area["x"] + 0.7 * area["width"], area["y"] + 200, steps=5)
    page.mouse.up()
    is_zoomed = f"{SPECTRUM_PLOT}._fullLayout.xaxis.range[0] > 10"
    page.wait_for_function(is_zoomed)

    drag_slider(page, "amplitude", 0.6)
    get_level = f"(name => {SPECTRUM_PLOT}._fullData.find(trace => trace.name === name).y[0])"
    page.wait_for_function(f"{get_level}('Level to beat') < {get_level}('Pinned level')")
    page.mouse.up()
    assert page.evaluate(is_zoomed)
    for image_format, signature in ("SVG", b"<svg"), ("PNG", b"\x89PNG"):
        with page.expect_download() as download:
            page.locator("#other-view").get_by_role("button", name=image_format).click()
        assert download.value.path().read_bytes().startswith(signature)
    spectrum.press("Enter")
    page.wait_for_function(f"{SPECTRUM_PLOT}._fullLayout.width > 1300")
    page.keyboard.press("Escape")
    page.wait_for_function(f"{SPECTRUM_PLOT}._fullLayout.width < 700")

    set_number(page, "amplitude", 2.5)
    page.locator("[data-setting=dimension] label", has_text="3").click()
    expect(page).to_have_url(re.compile(r"(?=.*amplitude=2\.5).*dimension=3"))
    wait_until_idle(page)
    curve = page.evaluate(f"{SPECTRUM_PLOT}.data.find(trace => trace.name === 'Level to beat').y.bdata")
    report = download_export(page, "Report", tmp_path).read_text(encoding="utf-8")
    assert curve in report.replace("\\u002f", "/")
    save_and_reopen(page, "influence")
    expect(get_number_box(page, "amplitude")).to_have_value("2.5")
    expect(page.locator("[data-setting=dimension] :checked")).to_have_value("3")


def test_penalty_is_shown_dragged_and_typed_and_survives_another_method(page):
    page.goto("/?data=linear&method=lasso-cgc&max_lag=3&view=table")
    penalty = get_number_box(page, "penalty")
    summary = page.locator("#summary")
    expect(penalty).to_have_attribute("placeholder", re.compile(r"auto: \d"))
    drag_slider(page, "penalty", 1)
    expect(summary).to_contain_text("0 right")
    page.mouse.up()
    expect(penalty).to_have_value("10")
    penalty.fill("0.0123")
    expect(summary).not_to_contain_text("0 right")
    select_option(page, "#method", "Conditional Granger")
    expect(penalty).to_have_count(0)
    select_option(page, "#method", "Lasso Granger")
    expect(penalty).to_have_value("0.0123")


def test_similarity_settings_reach_the_picture_exports_saves_and_changes(page, tmp_path):
    page.goto("/similarity?data=linear&window=50&view=distances&modes=3&channels=0,1")
    expect(get_number_box(page, "gamma")).to_have_attribute("placeholder", re.compile(r"auto: \d"))
    expect(get_number_box(page, "components")).to_have_attribute("placeholder", re.compile(r"auto: \d"))
    threshold = page.locator("#similarity-threshold")
    expect(threshold).to_contain_text("≤")
    for setting, fraction in ("components", 0.2), ("gamma", 0.2):
        previous_text = threshold.inner_text()
        drag_slider(page, setting, fraction)
        expect(threshold).not_to_have_text(previous_text)
        page.mouse.up()
        wait_until_idle(page)
    set_number(page, "components", 1)
    set_number(page, "gamma", 0.7)
    recording = lagscope.simulate("linear")
    expected = lagscope.compare(recording, window=50, modes=3, channels=[0, 1], components=1, gamma=0.7)
    expect(threshold).to_have_text(f"Edges: distance ≤ {expected.threshold:.3g}")

    default_picture = download_export(page, "Picture, scalable", tmp_path).read_text(encoding="utf-8")
    select_option(page, "#similarity-order", "Cluster")
    select_option(page, "#similarity-colour", "Time")
    picture = download_export(page, "Picture, scalable", tmp_path).read_text(encoding="utf-8")
    assert "mode A" in default_picture
    assert "mode A" not in picture
    report = download_export(page, "Report", tmp_path).read_text(encoding="utf-8")
    assert picture in report
    kept_distance = np.sort(expected.distances[np.triu_indices(20, 1)])[round(0.2 * 190) - 1]
    assert f"A line joins two at a distance of {kept_distance:.3g} or less.</figcaption>" in report
    largest_mean = np.sort(expected.distances)[:, 1:4].mean(1).max()
    assert float(re.search(r'(?s)its nearest.*?<td class="number">([^<]+)', report)[1]) == pytest.approx(
        largest_mean, 0.01
    )
    save_and_reopen(page, "similarity")
    expect(page.locator("#similarity-order")).to_have_text("Cluster")
    expect(page.locator("#similarity-colour")).to_have_text("Time")

    open_tab(page, "Modes")
    page.get_by_role("link", name="What changed between two modes?").click()
    expect(page.locator("#changes-mode_count")).to_have_value("3")
    expect(page.locator("#changes-list .period")).to_contain_text(
        [f"{50 * len(expected.members(mode))} samples" for mode in (0, 1)]
    )
