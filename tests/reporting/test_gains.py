"""Gains in the report and on arrow labels, for a linear system with known coefficients."""

import re

import numpy as np
import pytest
from markupsafe import Markup

import lagscope
from lagscope.plotting.gain_labels import add_gain_labels
from lagscope.plotting.graph_elements import build_network_arrows
from lagscope.reporting import report
from lagscope.study import Study
from tests.support.networks import build_network

TARGET_COUNT = 12


@pytest.fixture(scope="module")
def study():
    """Flow k is k times Valve, at lag 0."""
    rng = np.random.default_rng(0)
    valve = rng.normal(size=(300, 1))
    flows = valve * np.arange(1, TARGET_COUNT + 1) + rng.normal(0, 0.002, (300, TARGET_COUNT))
    names = ("Valve", *(f"Flow {index}" for index in range(1, TARGET_COUNT + 1)))
    data = lagscope.Recording(runs=(np.hstack([valve, flows]),), names=names, units=("%", *["t/h"] * TARGET_COUNT))
    arrows = [(0, index, 0) for index in range(1, TARGET_COUNT + 1)]
    network = build_network(names, arrows, units=data.units, interval=None, chosen={"max_lag": 4})
    return Study(network, data, target="Flow 3")


@pytest.fixture(autouse=True)
def limit_evidence(monkeypatch):
    monkeypatch.setattr(report, "MAX_EVIDENCE_COUNT", 1)


def read_edge_rows(page):
    table = page.partition('<table id="edges">')[2].partition("</table>")[0]
    return [[Markup(cell).striptags() for cell in re.findall("<td.*</td>", row)] for row in table.split("<tr>")[2:]]


def test_report_has_every_gain_in_its_table_and_drawing_and_the_curve_of_the_target(study):
    page = report.render_report(study).partition("</main>")[0]
    rows = read_edge_rows(page)
    assert len(rows) == TARGET_COUNT
    for link, gain, dead_time, time_constant, *_ in rows:
        expected = int(re.search(r"Flow (\d+)", link)[1])
        assert list(map(float, re.findall(r"[\d.]+", gain))) == pytest.approx([expected] * 3, abs=0.01)
        assert dead_time == time_constant == "< 1 sample"
        assert f">+{expected:#.3g} t/h per %</text>" in page
    assert "Over all paths: Flow 3 rises 3.00" in page
    assert "too large" not in page


def test_report_states_which_gains_exceed_the_cost_limit(study, monkeypatch):
    monkeypatch.setattr(report, "MAX_FIT_COST", 0)
    page = report.render_report(study).partition("</main>")[0]
    assert [row[1] == "not computed" for row in read_edge_rows(page)] == [False] + [True] * (TARGET_COUNT - 1)
    assert "too large" in page


def test_gain_label_is_omitted_where_it_would_overlap_a_node(study):
    gain = lagscope.fit_effect_model(study.data, study.result).estimate_gains("Flow 1")[0]
    arrows = [arrow for arrow in build_network_arrows(study.result, None) if arrow.target == 1]
    labels = []
    for spacing in 300, 30:
        # The other nodes form a column between the ends of the arrow.
        positions = np.array([(-spacing, 0), (spacing, 0), *((0, 30 * row) for row in range(-5, 6))], dtype=float)
        (arrow,), _ = add_gain_labels(study.result, arrows, positions, {("Valve", "Flow 1"): gain})
        labels.append(arrow.label)
    assert labels == ["+1.00 t/h per %\n< 1 sample", "< 1 sample"]
