"""Pages continue by themselves after requests that get no response."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("failure_count", [1, 4])
def test_a_lesson_recovers_from_dropped_requests(browser, server, failure_count):
    # The shared page fixture fails on the console errors that dropped requests cause.
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.goto("/learn/values-to-edge")
        expect(page.locator("#view-summary")).to_contain_text("Y follows X")
        dropped = []

        def drop_view_requests(route):
            if len(dropped) < failure_count and "view-summary" in route.request.post_data_json["output"]:
                dropped.append(route.request)
                route.abort()
            else:
                route.continue_()

        page.route("**/_dash-update-component*", drop_view_requests)
        page.locator("#next").click()
        expect(page.locator("#view-summary")).to_contain_text("orders")
        assert len(dropped) == failure_count
        expect(page.locator("#toast")).not_to_contain_text("does not answer")
