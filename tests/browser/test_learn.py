"""Each lesson shows the result that its text describes."""

import re

from playwright.sync_api import expect

from tests.browser.actions import navigate_to_page, open_tab, set_number
from tests.browser.layout_defects import find_layout_defects

GET_CYTOSCAPE = "figure => figure.querySelector('.canvas > div')._cyreg.cy"


def open_lesson(page, path):
    page.goto(f"/learn/{path}")
    expect(page.locator(".view-rows")).to_be_visible()
    return page.locator("#view-summary")


def press_slider_keys(page, control_name, *keys):
    for key in keys:
        page.locator(f"[data-control={control_name}]").get_by_role("slider").press(key)


def parse_numbers(summary):
    return [float(token) for token in re.findall(r"\d+(?:\.\d+)?", summary.inner_text())]


def locate_figure(page, title):
    return page.locator("figure", has=page.locator("figcaption", has_text=title))


def expect_arrows(page, title, pattern):
    expect(locate_figure(page, title).get_by_role("img")).to_have_attribute("aria-label", re.compile(pattern))


def click_nodes(page, title, *nodes):
    figure = locate_figure(page, title)
    expect(figure.locator("canvas").first).to_be_visible()
    for node, opacity in zip(nodes, (0.45, 0), strict=True):
        cy = figure.evaluate_handle(GET_CYTOSCAPE)
        figure.locator(".canvas").click(position=cy.evaluate(f"cy => cy.$('#{node}').renderedPosition()"))
        page.wait_for_function(f"cy => cy.$('#{nodes[0]}').numericStyle('underlay-opacity') === {opacity}", arg=cy)


def test_guess_is_compared_with_truth_and_inferred_network(page):
    page.goto("/learn")
    page.get_by_role("link", name="Guess the network").click()
    summary = page.locator("#view-summary")
    expect(summary).to_contain_text("hides 2 arrows")
    page.click("#next")
    click_nodes(page, "Your guess", 2, 0)
    expect(summary).to_have_text("Your guess: C → A.")
    page.get_by_role("checkbox", name="C → D").press("Space")
    page.click("#next")
    expect(summary).to_have_text("You have 1 right, 1 wrong, 1 missed.")
    page.click("#next")
    expect(page).to_have_url(re.compile("step=4"))
    page.reload()
    expect(summary).to_contain_text("The method has 2 right, 0 wrong, 0 missed. You have 1 right, 1 wrong, 1 missed.")


def test_peak_lag_equals_delay_and_more_samples_detect_weak_edge(page):
    summary = open_lesson(page, "values-to-edge?about=max_lag")
    expect(summary).to_contain_text("peaks at lag 4")
    press_slider_keys(page, "after", "ArrowRight", "ArrowRight")
    expect(summary).to_contain_text("peaks at lag 6")
    peak = parse_numbers(summary)[1]
    open_tab(page, "Entropy")
    press_slider_keys(page, "lag", "ArrowRight", "ArrowRight")
    expect(summary).to_contain_text(f"At lag 6, X removes {peak:.0f} mbit")
    open_tab(page, "Edge")
    expect(summary).to_contain_text("An edge: X → Y at lag 6")
    expect(page.locator("#inherited-values")).to_contain_text("True delay 6")
    press_slider_keys(page, "coupling", "Home", "ArrowRight", "ArrowRight")
    expect(page).to_have_url(re.compile("coupling=0.2"))
    expect(summary).to_contain_text("No edge")
    press_slider_keys(page, "samples", "End")
    expect(summary).to_contain_text("An edge: X → Y at lag 6")
    expect(page).to_have_url(re.compile("samples=5000"))
    page.go_back()
    expect(summary).to_contain_text("No edge")


def test_shuffle_lowers_autocorrelation_during_drag_and_time_shift_preserves_it(page):
    summary = open_lesson(page, "shuffle?data=another-browsers-upload")
    expect(summary).to_contain_text("0.98 in the original and 0.92 in the copy")
    track = page.locator("[data-control=amplitude] .dash-slider-root")
    track.get_by_role("slider").hover()
    page.mouse.down()
    box = track.bounding_box()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=5)
    expect(page.locator("[data-control=amplitude] .caption")).to_contain_text("50")
    assert parse_numbers(summary)[1] < 0.3
    assert "amplitude" not in page.url
    page.mouse.up()
    expect(page).to_have_url(re.compile("amplitude=50"))
    open_tab(page, "Time shift")
    expect(summary).to_contain_text("0.98 in the original and 0.97 in the copy")


def test_each_false_positive_is_shown_beside_method_that_avoids_it(page):
    summary = open_lesson(page, "fooled")
    expect(summary).to_have_text(re.compile(r"joins [2-9] unrelated pairs. The method finds 0 edges"))
    for false_edge in "A to C", "B to C":
        page.keyboard.press("PageDown")
        expect_arrows(page, "Pairwise spectrum", f"{false_edge} wrong")
        expect_arrows(page, "Recommended method", r": . to . right, . to . right$")
    page.keyboard.press("PageDown")
    expect(summary).to_have_text(re.compile(r"the paper's test finds [3-9] edges. The guard leaves 0 edges"))
    open_tab(page, "Hidden driver")
    expect(summary).to_contain_text("leaves B and C apart. Without A, it links B → C")
    open_tab(page, "Averaging")
    expect_arrows(page, "Lagged Granger test", "A to C wrong")
    expect(summary).to_contain_text(re.compile(r"The recommended method has \d right, 0 wrong, 0 missed"))
    press_slider_keys(page, "window", "Home")
    expect(summary).to_contain_text("The lagged test has 2 right, 0 wrong, 0 missed.")


def test_true_sources_enter_first_and_operating_point_follows_penalty(page):
    summary = open_lesson(page, "penalty?penalty=0.25")
    expect(summary).to_contain_text("holds C and A.")
    press_slider_keys(page, "penalty", "End")
    expect(summary).to_have_text(re.compile("holds C, A, D, [BE] and [BE]"))
    open_tab(page, "Curves")
    expect(summary).to_contain_text("sensitivity 1.00")
    point_y_equals = "() => document.querySelector('#lesson-view .js-plotly-plot')?.data?.at(-1).y[0] === "
    page.wait_for_function(point_y_equals + "1")
    assert parse_numbers(summary)[3] < 0.4
    press_slider_keys(page, "penalty", "Home")
    page.wait_for_function(point_y_equals + "0")


def test_trajectories_diverge_and_only_mmd_separates_systems(page):
    summary = open_lesson(page, "chaos")
    assert 500 < int(re.search(r"after ([\d,]+)", summary.inner_text())[1].replace(",", "")) < 3_000
    open_tab(page, "Distances")
    expect(summary).to_contain_text("times as far")
    by_mmd, by_dtw, by_correlation = parse_numbers(summary)
    assert by_mmd > 3 > 1.6 > max(by_dtw, by_correlation)


def test_sandbox_network_is_edited_shared_by_url_and_opened_in_another_page(page, open_page, server):
    page.goto("/learn/sandbox?links=A>B:2:1.5&channels=3&samples=500")
    expect_arrows(page, "Recommended", ": A to B right$")
    click_nodes(page, "Your network", 0, 2)
    expect(page).to_have_url(re.compile("A%3EC"))
    page.get_by_role("slider", name="Delay").press("End")
    expect(page).to_have_url(re.compile("A%3EC%3A10"))
    expect_arrows(page, "Recommended", "A to C right")
    page.locator("#hide").get_by_role("checkbox", name="A").check()
    expect_arrows(page, "Recommended", ": B to C wrong$")

    other_page = open_page(server)
    other_page.goto(page.url)
    expect_arrows(other_page, "Recommended", ": B to C wrong$")
    other_page.locator("#page-links").get_by_role("link", name="Influence").click()
    expect(other_page.locator("#verdict")).to_have_text("B drives C after 8 samples.")

    set_number(page, "memory", 5)
    expect(page.locator("#sandbox-error")).to_contain_text("from 0 to 0.999")
    assert find_layout_defects(page) == []


def test_sandbox_help_keeps_the_drawing_and_a_long_lag_reaches_other_pages(page):
    page.goto("/learn/sandbox?links=A>B:9:2,B>C:8:2,B>D:2:-1:saturating&hidden=B&samples=500")
    expect_arrows(page, "Conditional Granger", "A to C right")
    assert find_layout_defects(page) == []
    page.locator("[data-setting=memory] .help").click()
    expect(page.locator("[data-setting=memory] .help-tooltip")).to_be_visible()
    expect_arrows(page, "Your network", "A to B.*B to C.*B to D")
    page.locator("#page-links").get_by_role("link", name="Influence").click()
    expect(page.locator("[data-setting=max_lag] input")).to_have_value("17")
    navigate_to_page(page, "Learn")
    page.get_by_role("link", name="Sandbox").click()
    expect_arrows(page, "Your network", "A to B.*B to C.*B to D")
    page.locator("#page-links").get_by_role("link", name="Benchmark").click()
    expect(page.locator("[data-setting=max_lag] input")).to_have_value("17")
    expect(page.locator("#bench-table tr", has_text="Conditional").locator("td").nth(4)).to_contain_text("1.000")
