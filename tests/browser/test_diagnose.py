"""End-to-end workflow: a wind turbine's export, a dragged healthy period, lost energy, and the weekly check."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import lagscope
from lagscope.__main__ import main
from lagscope.simulators.tables import build_series_table
from tests.browser.actions import navigate_to_page, open_menu, open_tab, upload_files, wait_until_idle

SAMPLES_PER_DAY = 144


def write_turbine_export(path, seed, day_count, first_outage_day):
    """Write an export in which power is 0 on the windiest day from `first_outage_day` on. Return the lost MWh."""
    recording = lagscope.simulate("wind-turbine", samples=day_count * SAMPLES_PER_DAY, seed=seed)
    names = ("Wind speed", "Ambient temperature", "Power")
    recording = recording.select_channels(list(map(recording.get_channel_index, names)))
    values = recording.runs[0].copy()
    daily_power = values[:, 2].reshape(day_count, SAMPLES_PER_DAY)
    day = first_outage_day + daily_power[first_outage_day:].sum(1).argmax()
    lost_energy = daily_power[day].sum() / 6 / 1_000
    values[day * SAMPLES_PER_DAY : (day + 1) * SAMPLES_PER_DAY, 2] = 0
    build_series_table(replace(recording, runs=(values,))).write_csv(path)
    return lost_energy


def drag_period(page, start_fraction, end_fraction):
    box = page.locator("#diagnose-timeline .nsewdrag").first.bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start_fraction * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + end_fraction * box["width"], y, steps=5)
    page.mouse.up()


def get_lost_energy(page):
    size = page.locator("#diagnose-list .selected .after")
    expect(size).to_contain_text("MWh")
    return float(re.fullmatch(r"−([\d.]+) MWh", size.inner_text())[1])


def test_example_opens_with_its_faults_and_its_oscillation(page, tmp_path):
    page.goto("/diagnose")
    expect(page.locator("#diagnose-detail .cause")).to_contain_text("1. Water flow")
    expect(page.locator("#source-picker")).to_contain_text("simulated")
    assert page.locator(".app-bar").bounding_box()["height"] < 60
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "event.png")
    page.locator("#diagnose-list .link", has_text="Sensor fault").click()
    expect(page.locator("#diagnose-detail .cause")).to_contain_text("Oil outlet")
    open_tab(page, "Oscillations")
    expect(page.locator("#diagnose-verdict")).to_contain_text(re.compile(r"every (49|50)\S* min"))
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "oscillation.png")
    page.evaluate("dash_clientside.set_props('diagnose-timeline', {clickData: {points: [{customdata: 0}]}})")
    expect(page.locator("#diagnose-detail .cause")).to_contain_text("1. Water flow")


def test_healthy_file_singles_out_a_like_unit(page, tmp_path):
    noise = np.random.default_rng(0).normal(size=(600, 6))
    values = 900 + 100 * noise[:, :1] + 10 * noise[:, 1:]
    values[300:, 2] -= 120
    header = ",".join(f"T{number} power (kW)" for number in range(1, 6))
    for name, rows in ("healthy", values[:300]), ("farm", values[300:]):
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header=header, comments="")
    page.goto("/diagnose?data=linear")
    upload_files(page, tmp_path / "farm.csv")
    expect(page.locator("#diagnose-timeline")).to_contain_text("T1 power")
    page.locator("#diagnose-kind label", has_text="A file").click()
    upload_files(page, tmp_path / "healthy.csv", button="text=Upload a healthy file")
    expect(page.locator("#diagnose-list .notice")).to_contain_text("Unusual: T3.")
    open_tab(page, "Like units")
    expect(page.locator("#diagnose-verdict")).to_contain_text(re.compile(r"T3's power is 1[12]\d kW .* below"))
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "like units.png")


def test_dragged_baseline_gives_lost_energy_and_applies_to_a_new_export(page, tmp_path):
    lost_energy = write_turbine_export(tmp_path / "march.csv", seed=0, day_count=28, first_outage_day=16)
    page.goto("/diagnose?data=linear")
    upload_files(page, tmp_path / "march.csv")
    expect(page.locator("#diagnose-timeline")).to_contain_text("Wind speed")
    expect(page.locator("#diagnose-detail")).to_contain_text("Drag across a healthy period")
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "1 empty.png")

    page.get_by_role("button", name="Use Wind speed and Ambient temperature").click()
    expect(page.locator("#diagnose-suggest")).to_be_hidden()
    page.fill("#diagnose-end", "2026-03-01 01:00")
    page.keyboard.press("Enter")
    expect(page.locator("#diagnosis-error")).to_contain_text("baseline")
    page.screenshot(path=tmp_path / "2 too short.png")
    drag_period(page, 0.01, 0.5)
    expect(page.locator("#diagnose-detail .cause")).to_contain_text("Power")
    assert get_lost_energy(page) == pytest.approx(lost_energy, rel=0.2)
    end = np.datetime64(page.input_value("#diagnose-end"))
    assert abs(end - np.datetime64("2026-03-15")) < np.timedelta64(3, "h")
    wait_until_idle(page)
    page.screenshot(path=tmp_path / "3 outage.png")

    open_menu(page, "Save")
    page.click("#diagnosis-save")
    expect(page.locator("#toast")).to_contain_text("Saved as")
    navigate_to_page(page, "Saved")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(saved := tmp_path / "turbine.lagscope")
    page.get_by_role("button", name="Open", exact=True).click()
    assert get_lost_energy(page) == pytest.approx(lost_energy, rel=0.2)

    lost_energy = write_turbine_export(new_export := tmp_path / "week.csv", seed=0, day_count=7, first_outage_day=0)
    navigate_to_page(page, "Saved")
    upload_files(page, new_export, button="text=Apply to a new export")
    expect(page.locator("#diagnose-baseline")).to_contain_text("Saved baseline")
    assert get_lost_energy(page) == pytest.approx(lost_energy, rel=0.2)

    report = tmp_path / "week.html"
    assert main(["apply", str(saved), str(new_export), "--report", str(report)]) == 1
    page.goto(report.as_uri())
    expect(page.locator(".plot .main-svg").first).to_be_visible()
    expect(page.locator("table")).to_contain_text("MWh")
    page.screenshot(path=tmp_path / "4 exceptions.png", full_page=True)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
