"""Detection of clipped, covered and overprinted text."""

from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

DETECTOR_JS = Path(__file__).with_suffix(".js").read_text()
SETTLE_TIMEOUT_MS = 10_000


def find_layout_defects(page, timeout=SETTLE_TIMEOUT_MS):
    """Return the defects that remain after `timeout` milliseconds. Plotly adjusts its margins after it first draws."""
    page.evaluate("document.fonts.ready")
    if not (defects := page.evaluate(DETECTOR_JS)) or not timeout:
        return defects
    try:
        page.wait_for_function(f"() => !({DETECTOR_JS})().length", polling=200, timeout=timeout)
    except PlaywrightTimeoutError:
        return page.evaluate(DETECTOR_JS)
    return []
