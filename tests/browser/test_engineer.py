"""End-to-end workflow: historian export, report, server restart, and reuse of the saved analysis."""

import runpy
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
from playwright.sync_api import expect

import lagscope
from tests.browser.actions import download_export, navigate_to_page, open_menu, open_tab, select_option, upload_files
from tests.support.servers import run_dashboard

MARCH_SAMPLE_COUNT = 31 * 144
TAGS = ["Steam left", "Steam right", "Governing stage", "<script>", "=SUM(A1)", "Exhaust temperature", "Вакуум", "CVB"]


def write_historian_export(path, seed, omitted_channels=()):
    """March and April at ten minutes, with an overhaul between them, two flat sensors and a shutdown."""
    recording = lagscope.simulate("turbine-overhaul", samples=2 * MARCH_SAMPLE_COUNT, seed=seed)
    recording = replace(recording, interval=600.0, starts=(np.datetime64("2026-03-01", "us"),))
    power = 300 + np.random.default_rng(seed).normal(size=recording.sample_count).round(2)
    power[1_000:1_300] -= 280
    columns = dict(zip(TAGS, recording.runs[0].T, strict=True)) | {"Power": power, "Spare 1": 4.0, "Spare 2": 0.0}
    table = pl.DataFrame({"Time": recording.get_time_axis()} | columns).drop(omitted_channels)[:-144]
    text = table.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M")
    path.write_text(f"Simulated export of unit 1\n\n{text}", encoding="utf-8")
    return path


def test_export_to_report_workflow_persists_across_a_server_restart(open_page, tmp_path, monkeypatch):
    def save_screenshot(name):
        page.screenshot(path=tmp_path / f"{name}.png")

    home = tmp_path / "home"
    with run_dashboard(home) as server:
        page = open_page(server)
        page.goto("/data")
        upload_files(page, write_historian_export(tmp_path / "unit 1.csv", seed=0))
        expect(page.locator("#data-notes")).to_contain_text("Set aside Spare 1 and Spare 2")
        page.fill("[data-setting=exclude] input", "Power < 50 or time >= 2026-03-08 and time <= 2026-03-09")
        page.get_by_role("checkbox", name="Use Spare 2").click()
        expect(page.locator("#data-summary")).to_contain_text("10 channels, 8,784 samples8,484 used, 300 left out")
        expect(page.locator("#data-notes")).to_contain_text("Left out 300 samples where Power < 50")
        save_screenshot("1 read")

        navigate_to_page(page, "Influence")
        expect(page.locator("#verdict")).to_be_visible()
        open_tab(page, "Drivers")
        select_option(page, "#drivers-of", "Exhaust temperature")
        expect(page.locator("#direct strong")).to_have_text(
            ["<script> drives Exhaust temperature after 20 min.", "=SUM(A1) drives Exhaust temperature after 30 min."]
        )
        expect(page.locator(".link", has_text="Steam left → Governing stage → <script>").first).to_contain_text(
            "70 min"
        )
        page.click("#direct li:nth-child(2)")
        expect(page.locator("#verdict")).to_contain_text("=SUM(A1) drives")
        page.reload()
        expect(page.locator("#direct .selected")).to_contain_text("=SUM(A1) drives")
        expect(page.locator("#spectrum .main-svg").first).to_be_visible()
        save_screenshot("2 drivers")

        report = download_export(page, "Report", tmp_path)
        script = download_export(page, "Python script", tmp_path)
        edges = pl.read_csv(download_export(page, "Edges", tmp_path))
        monkeypatch.chdir(tmp_path)
        assert [edge.weight for edge in runpy.run_path(script)["result"].edges] == edges["weight"].to_list()
        open_menu(page, "Save")
        page.fill("#influence-name", 'Exhaust "<b>"')
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text('Saved as “Exhaust "<b>"”')

        navigate_to_page(page, "Changes")
        select_option(page, "#changes-preset", "The last two months")
        expect(page.locator("#changes-list")).to_contain_text("2026-04-01 00:00:00 to 2026-04-30 23:50:00")
        expect(page.locator("#changes-summary")).to_contain_text("4 of ")
        expect(page.locator("#changes-list")).to_contain_text("changed its delay from 40 min to 70 min")
        page.click(".link:has-text('vanished')")
        expect(page.locator("#changes-edge")).to_have_text("Exhaust temperature → CVB over time")
        expect(page.locator("#changes-strength .scatterlayer .trace").first).to_be_attached()
        save_screenshot("3 changes")
        page.fill("#changes-window", "30h")
        page.keyboard.press("Enter")
        expect(page.locator("#changes-strength")).to_contain_text("window of 30 h")
        changes_report = download_export(page, "Report", tmp_path).read_text(encoding="utf-8")
        assert "CVB vanished" in changes_report
        assert "window of 30 h" in changes_report
        last_url = page.url.removeprefix(server.url)

        offline_page = open_page(server)
        offline_page.context.set_offline(True)
        offline_page.goto(report.as_uri())
        expect(offline_page.locator("h2").first).to_have_text("What drives Exhaust temperature")
        expect(offline_page.locator("main")).to_contain_text("Left out 300 samples where Power < 50")
        expect(offline_page.locator(".plot:not(:has(.main-svg))")).to_have_count(0)
        assert offline_page.locator(".plot").count() >= 20
        offline_page.screenshot(path=tmp_path / "4 report.png")
        page.goto("about:blank")

    shutil.rmtree(next(home.glob("workspaces/*/uploads")))
    with run_dashboard(home) as server:
        page.goto(server.url + last_url)
        expect(page.locator("main")).to_contain_text("That file is not here")
        navigate_to_page(page, "Saved")
        expect(page.locator(".saved h2")).to_have_text('Exhaust "<b>"')
        save_screenshot("5 saved")
        request_bodies = []
        page.on("request", lambda request: request_bodies.append(request.post_data_buffer or b""))
        page.click("button:text-is('Open')")
        expect(page.locator("#answer")).to_have_text("Exhaust temperature is driven by <script> and =SUM(A1).")
        assert not any(b"inferring-request" in body for body in request_bodies)

        navigate_to_page(page, "Saved")
        later_export = write_historian_export(tmp_path / "unit 1, later.csv", seed=1, omitted_channels=["Spare 2"])
        upload_files(page, later_export, button="text=Apply to a new export")
        expect(page.locator("#source-picker")).to_contain_text("unit 1, later.csv")
        expect(page.locator("#answer")).to_contain_text("Exhaust temperature is driven by")
        expect(page.locator("#notes")).to_contain_text("Left out 300 samples where Power < 50.")
        save_screenshot("6 applied")
