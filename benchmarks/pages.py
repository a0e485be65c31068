"""Time in the page, against a budget: the time in Python plus three empty background callbacks."""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import cache, partial
from statistics import median
from urllib.parse import urlencode

import lagscope
from benchmarks.features import FEATURES, WARM_UP_SAMPLE_COUNT, Input, get_input, time_in_python
from benchmarks.measurement import (
    format_comparison,
    format_seconds,
    measure_fresh_seconds,
    measure_seconds,
    time_python_command,
)
from lagscope.influence.registry import METHODS
from lagscope.similarity.registry import METRICS
from tests.browser.actions import open_menu, open_tab, upload_files, wait_until_idle
from tests.browser.chromium import launch_chromium
from tests.support.servers import run_dashboard, run_server

BUDGET_CALLBACK_COUNT = 3
NETWORK_SELECTOR = "#spectrum .main-svg"
DISTANCES_SELECTOR = "#similarity-heatmap .hm"
LIBRARIES = "dash, dash_cytoscape, diskcache, networkx, numba, plotly.graph_objects, polars, scipy.signal, sklearn"
TIME_PROPERTY_CHANGE = """([script, selector, property]) => new Promise((resolve, reject) => {
    const getValue = () => document.querySelector(selector)?.[property];
    const before = getValue();
    const start = performance.now();
    const check = () => {
        if (getValue() && getValue() !== before) resolve((performance.now() - start) / 1000);
        else requestAnimationFrame(check);
    };
    setTimeout(() => reject(new Error(`${property} of ${selector} did not change within 60 s.`)), 60_000);
    eval(script);
    check();
})"""


@contextmanager
def open_dashboard():
    """Yield a browser page on a new server, after its workers have warmed up."""
    with tempfile.TemporaryDirectory() as home, run_dashboard(home) as server, launch_chromium() as browser:
        page = create_page(browser, server.url)
        page.goto("/")
        page.wait_for_selector(NETWORK_SELECTOR)
        page.wait_for_timeout(10_000)
        yield page


def create_page(browser, url):
    page = browser.new_page(base_url=url, viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    return page


def wait_for_element(page, selector):
    """Poll on every animation frame, because Playwright's own polling interval backs off to 500 ms."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)


def navigate_to_view(page, path, input, **query):
    url = f"{path}?{urlencode({'data': f'{input.system}?samples={input.sample_count}', **query})}"
    page.evaluate("data => dash_clientside.set_props('navigation', {data})", url)


def time_view(path, ready_selector, run_selector, page, input, **query):
    """Return the seconds from in-app navigation until `ready_selector` matches, without simulating the data.

    `run_selector` is clicked if the page does not start its job automatically.
    """
    navigate_to_view(page, "/diagnose", input, kind="file")  # Loads the data and starts no job.
    page.wait_for_selector("#diagnose-timeline .main-svg")
    wait_until_idle(page)
    page.evaluate("dash_clientside.set_props('navigation', {data: '/nowhere'})")
    page.wait_for_selector("text=no such page")

    def open_view():
        navigate_to_view(page, path, input, **query)
        wait_for_element(page, f"{ready_selector}, [id$=waiting]:not(:empty)")
        if not page.locator(ready_selector).count():
            page.click(run_selector)
            wait_for_element(page, ready_selector)

    elapsed = measure_seconds(open_view)
    wait_until_idle(page)
    return elapsed


time_network = partial(time_view, "/", NETWORK_SELECTOR, "#run")
time_distances = partial(time_view, "/similarity", DISTANCES_SELECTOR, "#similarity-run")


def time_tab(title, ready_selector, page, input):
    time_network(page, input)
    return measure_seconds(lambda: (open_tab(page, title), wait_for_element(page, ready_selector)))


def time_upload(page, input):
    time_view("/data", "#data-trends .scatterlayer", None, page, input)
    file = input.file
    ready_selector = "#data-raw :not(:empty), #data-guesses .setting"
    return measure_seconds(lambda: (upload_files(page, file), wait_for_element(page, ready_selector)))


def time_diagnosis(page, input):
    start, end = input.first_half
    return time_view("/diagnose", "#diagnose-detail .cause", "#diagnose-run", page, input, start=start, end=end)


def time_report(page, input):
    time_network(page, input)
    open_menu(page, "Export")

    def download_report():
        with page.expect_download():
            page.get_by_role("button", name="Report").click()

    return measure_seconds(download_report)


PAGE_TIMERS: dict[str, Callable] = {
    "read": time_upload,
    **{name: partial(time_network, method=name) for name in METHODS},
    **{name: partial(time_distances, metric=name) for name in METRICS},
    "modes": partial(time_view, "/similarity", "#similarity-band .trace", "#similarity-run", window="15min"),
    "changes": partial(time_view, "/changes", "#changes-reliability:not(:empty)", "#changes-run"),
    "effect": partial(time_tab, "Effect", "#effect-view .main-svg"),
    "diagnose": time_diagnosis,
    "sweep": partial(
        time_view, "/benchmark", "#bench-table td", None,
        methods="auto,ssstes", repeats=2, max_lag=10, sweep="noise", values="0.5,2", run="on",
    ),
    "figures": partial(time_tab, "All spectra", "#grid .hm"),
    "report": time_report,
}  # fmt: skip


@cache
def time_empty_callback():
    with (
        tempfile.TemporaryDirectory() as directory,
        run_server([sys.executable, "-m", "benchmarks.empty_app", directory], {}) as server,
        launch_chromium() as browser,
    ):
        page = create_page(browser, server.url)
        page.goto("/")
        page.wait_for_selector("#output:text('None')")
        click_script = "document.querySelector('#run').click()"
        return median(page.evaluate(TIME_PROPERTY_CHANGE, [click_script, "#output", "innerHTML"]) for _ in range(15))


def measure_pages(options):
    """Time opening each feature's page on data that it has not analysed yet."""
    allowance = BUDGET_CALLBACK_COUNT * time_empty_callback()
    yield "Feature", "Page", f"Python + {format_seconds(allowance)}", "Ratio", "Page × 10", "Budget × 10", "Ratio"
    with open_dashboard() as page:
        for name in filter(PAGE_TIMERS.__contains__, options.features):
            PAGE_TIMERS[name](page, Input(FEATURES[name].system, WARM_UP_SAMPLE_COUNT + 1))
            cells = []
            for factor in 1, 10:
                input = get_input(name, factor * options.scale)
                cells += format_comparison(PAGE_TIMERS[name](page, input), time_in_python(name, input) + allowance)
            yield name, *cells


def measure_response(options):
    """Time a changed setting in an open page, and the start of the server."""
    allowance = BUDGET_CALLBACK_COUNT * time_empty_callback()
    yield "Measure", "Measured", "Against", "Ratio"
    with open_dashboard() as page:
        for name, setting, values in (
            ("auto", "max_lag", (11, 12, 13, 14, 15)),
            ("auto", "alpha", (0.02, 0.03, 0.04, 0.05, 0.06)),
            ("glasso-ncgc", "penalty", (0.01, 0.015, 0.02, 0.025, 0.03)),
            ("mmd", "gamma", (2, 3, 4, 5, 6)),
        ):
            page_seconds, python_seconds = _time_setting(page, name, get_input(name, options.scale), setting, values)
            measure = f"A new `{setting}` for `{name}` to its picture; Python + {format_seconds(allowance)}"
            yield measure, *format_comparison(page_seconds, python_seconds + allowance)
    with launch_chromium() as browser:
        start_seconds = median(_time_first_render(browser) for _ in range(3))
    import_seconds = median(time_python_command("-c", f"import {LIBRARIES}") for _ in range(3))
    yield "`lagscope` to the first picture; importing its libraries", *format_comparison(start_seconds, import_seconds)


def _time_setting(page, name, input, setting, values):
    """Return the median seconds in the page over `values`, and those of one such change in Python."""
    function, group, selector = (
        (lagscope.infer, "method", "#spectrum")
        if name in METHODS
        else (lagscope.compare, "similarity", "#similarity-heatmap")
    )
    PAGE_TIMERS[name](page, input)
    times = []
    for value in values:
        script = f"dash_clientside.set_props({{group: '{group}', setting: '{setting}'}}, {{value: {value}}})"
        times.append(page.evaluate(TIME_PROPERTY_CHANGE, [script, f"{selector} .js-plotly-plot", "data"]))
        wait_until_idle(page)
    run = partial(function, input.data, name)
    return median(times), measure_fresh_seconds(partial(run, **{setting: median(values)}), set_up=run)


def _time_first_render(browser):
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        with run_dashboard(home) as server:
            page = create_page(browser, server.url)
            page.goto("/")
            wait_for_element(page, "#network-legend span")
            elapsed = time.perf_counter() - start
            page.close()
    return elapsed
