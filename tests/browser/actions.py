"""Playwright actions on the shared controls."""

from playwright.sync_api import expect


def upload_files(page, *files, button="#upload"):
    with page.expect_file_chooser() as chooser:
        page.click(button)
    chooser.value.set_files(files)


def select_option(page, dropdown, option):
    page.click(dropdown)
    page.get_by_role("option", name=option).first.click()


def set_number(page, setting, value):
    page.locator(f"[data-setting={setting}] input").fill(str(value))


def drag_slider(page, setting, fraction):
    """Drag the slider of `setting` to `fraction` of its range, and keep the mouse button down."""
    track = page.locator(f"[data-setting={setting}] .dash-slider-root").bounding_box()
    page.locator(f"[data-setting={setting}] [role=slider]").hover()
    page.mouse.down()
    page.mouse.move(track["x"] + fraction * track["width"], track["y"] + track["height"] / 2, steps=3)


def save_and_reopen(page, name):
    """Save the result of the page whose export menus are called `name`, and open it from the Saved page."""
    open_menu(page, "Save")
    page.click(f"#{name}-save")
    expect(page.locator("#toast")).to_contain_text("Saved as")
    navigate_to_page(page, "Saved")
    page.click("button:text-is('Open')")


def open_tab(page, title):
    page.locator(".tabs label", has_text=title).click()


def navigate_to_page(page, title):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=title).click()


def open_menu(page, title):
    page.locator(".menu > summary", has_text=title).click()


def download_export(page, title, output_directory):
    """Click the Export option `title`, and return the path of the downloaded file."""
    open_menu(page, "Export")
    with page.expect_download() as download:
        page.locator(".export-options button", has_text=title).click()
    download.value.save_as(path := output_directory / download.value.suggested_filename)
    return path


def wait_until_idle(page):
    """Wait until no callback or job has been running for more than 10 consecutive frames."""
    page.evaluate("window.idleFrameCount = 0")
    busy_selector = "._dash-loading, ._dash-loading-callback, [data-dash-is-loading], .running:not([hidden])"
    page.wait_for_function(
        "selector => (idleFrameCount = document.querySelector(selector) ? 0 : idleFrameCount + 1) > 10",
        arg=busy_selector,
    )
    expect(page.locator("h1")).to_be_attached()
