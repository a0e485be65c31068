"""The Effect and Spectrum views, and the sliders of the settings."""

import re

from playwright.sync_api import expect

from tests.browser.actions import open_tab, select_option, set_number, wait_until_idle
from tests.browser.test_influence import open_influence_page, record_job_requests


def test_gain_curve_and_what_if_of_an_emission_need_no_job(page, tmp_path):
    open_influence_page(page, "/?data=gas-turbine")
    page.get_by_role("button", name="Mark as exogenous").click()
    expect(page).to_have_url(re.compile("exogenous="))
    expect(page.locator("#network-legend .exogenous")).to_be_visible()
    expect(page.locator("#network-legend")).to_contain_text("Labels: gain")
    open_tab(page, "Table")
    row = page.locator("#edge-table tr", has_text="Ambient temperature→NOx")
    expect(row).to_contain_text(re.compile(r"−1\.\d+ mg/m³ per °C−1\.\d+ to −[01]\.\d+"))
    assert page.locator("#edge-table").evaluate("table => table.scrollWidth <= table.clientWidth")
    open_tab(page, "Drivers")
    select_option(page, "#drivers-of", re.compile("NOx", re.IGNORECASE))
    expect(page.locator("#direct .gain").first).to_contain_text(re.compile("NOx .* mg/m³ for each", re.IGNORECASE))
    page.screenshot(path=tmp_path / "drivers.png")
    open_tab(page, "Effect")
    expect(page.locator("#effect-curve .main-svg").first).to_be_visible()
    expect(page.locator("#held-out")).to_contain_text("did not see")
    expect(page.locator("#attribution .main-svg").first).to_be_attached()
    page.screenshot(path=tmp_path / "effect.png")
    job_requests = record_job_requests(page)
    ambient = page.get_by_role("group", name="Ambient temperature")
    field = ambient.locator("input")
    field.fill(str(round(float(field.input_value()) + 10, 1)))
    field.press("Enter")
    expect(page.locator("#prediction")).to_contain_text(re.compile(r"NOx falls 1\d(\.\d)? mg/m³ \(95% interval"))
    page.screenshot(path=tmp_path / "what-if.png")
    ambient.get_by_role("slider").press("End")
    expect(page.locator("#prediction")).to_contain_text("outside the data")
    expect(page.locator("#attribution")).to_contain_text("unexplained")
    page.locator("#period-before [role=slider]").last.press("End")
    expect(page.locator("#attribution")).to_contain_text(re.compile(r"Before: .* to (.+)\. After: .* to \1\."))
    assert not job_requests


def test_slider_changes_the_spectrum_beside_a_pinned_curve(page, tmp_path):
    open_influence_page(page)
    expect(page.locator("[data-setting=max_lag] input")).to_have_attribute("placeholder", re.compile(r"auto: \d"))
    page.screenshot(path=tmp_path / "network.png")
    open_tab(page, "Spectrum")
    page.get_by_role("button", name="Pin this curve").click()
    expect(page.locator("#large-spectrum .legend")).to_contain_text("Pinned")
    slider = page.locator("[data-setting=amplitude] [role=slider]")
    slider.press("ArrowRight")
    expect(page.locator("[data-setting=amplitude] input")).to_have_value("1.2")
    expect(page).to_have_url(re.compile(r"amplitude=1\.2"))
    set_number(page, "amplitude", 0.26)
    expect(slider).to_have_attribute("aria-valuenow", "0")
    expect(page).to_have_url(re.compile(r"amplitude=0\.26"))
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "spectrum.png")
    assert page.locator("#view").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")
    with page.expect_download() as download:
        page.click("[data-format=png]")
    assert download.value.suggested_filename.endswith(".png")
    page.hover("#large-spectrum")
    page.click("#enlarge")
    expect(page.locator("#large-spectrum")).to_have_css("width", "1366px")
    page.keyboard.press("Escape")
    expect(page.locator("[data-enlarged]")).to_have_count(0)
