"""Gains on a real Dask scheduler with two worker processes on loopback."""

from contextlib import ExitStack

import distributed
import pytest

import lagscope
from tests.effects.test_effects import apply_lag, build_case, draw_noise
from tests.test_cluster import Cluster

pytestmark = pytest.mark.server


def test_gains_equal_the_local_ones(tmp_path):
    source, *noise = draw_noise(0, 3)
    mediator = apply_lag(source**2, 3, 1) + 0.1 * noise[0]
    columns = {"x": source, "m": mediator, "y": apply_lag(mediator, 5, 2) + 0.1 * noise[1]}
    data, network = build_case(columns, [(0, 1, 1), (1, 2, 2)])
    with ExitStack() as stack:
        cluster = Cluster(tmp_path, stack)
        cluster.start_workers()
        with distributed.Client(cluster.address) as client:
            remote = lagscope.estimate_effect(data, "x", "y", network=network, scheduler=cluster.address)
            assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    local = lagscope.estimate_effect(data, "x", "y", network=network)
    assert remote.gain_interval == pytest.approx(local.gain_interval, rel=1e-9)
    assert remote.curve.values == pytest.approx(local.curve.values, rel=1e-9)
