"""Every view passes axe, is operable by keyboard, and fits a 1366x768 viewport without clipped or covered text."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lagscope.dashboard.pages import PAGES
from lagscope.dashboard.pages.learn.lessons import LESSONS
from tests.browser.actions import wait_until_idle
from tests.browser.layout_defects import find_layout_defects

PATHS = [*(page.path for page in PAGES), *(f"/learn/{name}" for name in (*LESSONS, "sandbox"))]
FIND_VIOLATIONS_JS = """async () => (await axe.run({exclude: ".main-svg"}, {resultTypes: ["violations"]})).violations
    .filter(rule => ["serious", "critical"].includes(rule.impact))
    .flatMap(rule => rule.nodes.map(node => `${rule.id}: ${node.html} ${node.failureSummary}`))"""
FIND_LESSON_SCROLLING_JS = """() => [...document.querySelectorAll(
        "main:has(.lesson, .lessons), .lesson-sidebar, .view-panel, .editor .body")]
    .filter(element => element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth)
    .map(element => `${element.className || element.tagName} scrolls`)"""
# Unchecked radio buttons and number steppers are operated by the arrow keys, not by Tab.
FIND_UNFOCUSED_JS = """() => [...document.querySelectorAll(`a[href],
    button:not(.dash-input-stepper), input:not([type=radio]),
    :checked, summary, [role=slider], [data-store]:not(:has(button))`)]
    .filter(control => control.checkVisibility({visibilityProperty: true}) && !control.disabled)
    .filter(control => !control.wasFocused && !control.closest(".js-plotly-plot"))
    .map(control => control.cloneNode().outerHTML)"""


def find_keyboard_unreachable_controls(page):
    page.evaluate("addEventListener('focusin', event => event.target.wasFocused = true)")
    for _ in range(3):  # Tab also stops at scroll containers.
        for _ in page.evaluate(FIND_UNFOCUSED_JS) * 2:
            page.keyboard.press("Tab")
    return page.evaluate(FIND_UNFOCUSED_JS)


@pytest.mark.parametrize("path", PATHS)
def test_every_view_is_accessible_and_does_not_overflow(page, path):
    page.goto(path)
    wait_until_idle(page)
    page.evaluate(Axe().axe_script)
    violations = find_keyboard_unreachable_controls(page)
    tabs = page.locator(".tabs").first.get_by_role("radio")
    for tab_index in range(max(tabs.count(), 1)):
        if tab_index:
            tabs.nth(tab_index - 1).press("ArrowRight")
            expect(tabs.nth(tab_index)).to_be_checked()
            wait_until_idle(page)
        expect(page.locator("#toast")).to_be_hidden()
        violations += page.evaluate(FIND_VIOLATIONS_JS) + page.evaluate(FIND_LESSON_SCROLLING_JS)
        violations += [f"{page.url}: {defect}" for defect in find_layout_defects(page)]
    assert list(dict.fromkeys(violations)) == []


def test_keyboard_selects_method_shows_tooltip_and_opens_lesson(page):
    page.goto("/?data=linear")
    wait_until_idle(page)
    page.focus("#method")
    page.keyboard.press("Enter")
    expect(page.get_by_role("option").first.locator("input")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator("input[value=ssstes]")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("method=ssstes"))
    page.locator("[data-setting=surrogates] [role=slider]").focus()
    page.keyboard.press("Tab")
    expect(page.locator("[data-setting=surrogates] .help-tooltip")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#step-text h2")).to_have_text("What chance can do")
    page.go_back()
    expect(page.locator("#method")).to_contain_text("SSSTES")
