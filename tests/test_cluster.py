"""Against a real scheduler with two worker processes on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import numpy as np
import pytest

import lagscope
from lagscope import parallel
from lagscope.memoization import clear_memos

pytestmark = pytest.mark.server

STARTUP_TIMEOUT_SECONDS = 120


class Cluster:
    def __init__(self, directory, stack):
        self.directory, self.stack = directory, stack
        scheduler_file = directory / "scheduler.json"
        self.start_process(
            "scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", scheduler_file
        )
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
            assert time.monotonic() < deadline, "The scheduler did not start."
            time.sleep(0.1)
        self.address = json.loads(scheduler_file.read_text())["address"]

    def start_process(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        process = self.stack.enter_context(subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL))
        self.stack.callback(process.kill)
        return process

    def start_workers(self):
        options = "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"
        self.workers = [self.start_process("worker", self.address, *options) for _ in range(2)]
        with distributed.Client(self.address) as client:
            client.wait_for_workers(2, timeout=STARTUP_TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A cluster shared by the tests that do not modify it."""
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("dask"), stack)
        cluster.start_workers()
        yield cluster


@pytest.fixture
def empty_cluster(tmp_path):
    """A scheduler for one test, without workers."""
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def assert_networks_equal(remote, local):
    for name in ("adjacency", "lags"):
        np.testing.assert_array_equal(getattr(remote, name), getattr(local, name))
    for name in ("weights", "scores", "p_values"):
        np.testing.assert_allclose(getattr(remote, name), getattr(local, name), rtol=1e-9)


@pytest.mark.parametrize("method", ["auto", "ssstes", "glasso-ncgc"])
def test_networks_equal_the_local_ones(cluster, method):
    data = lagscope.simulate("linear")
    remote = lagscope.infer(data, method, scheduler=cluster.address)
    clear_memos()
    assert_networks_equal(remote, lagscope.infer(data, method))


def test_distances_equal_the_local_ones(cluster):
    series = np.random.default_rng(0).normal(size=(400, 30)).cumsum(0)
    remote = lagscope.compare(series, scheduler=cluster.address)
    clear_memos()
    np.testing.assert_array_equal(remote.distances, lagscope.compare(series).distances)


def test_worker_killed_midway_changes_nothing(empty_cluster):
    empty_cluster.start_workers()
    data = lagscope.simulate("steam-turbine")

    def kill_first_worker(stage, completed_count, total_count):
        if completed_count == 2:
            empty_cluster.workers[0].kill()

    with parallel.progress_callback.set(kill_first_worker):
        remote = lagscope.infer(data, "ssstes", surrogates=999, scheduler=empty_cluster.address)
    assert empty_cluster.workers[0].poll() is not None
    assert_networks_equal(remote, lagscope.infer(data, "ssstes", surrogates=999))


def test_scheduler_without_workers_raises(empty_cluster, monkeypatch):
    monkeypatch.setattr("lagscope.cluster.TIMEOUT_SECONDS", 2)
    with pytest.raises(lagscope.InputError, match="no workers"):
        lagscope.infer(lagscope.simulate("linear"), "ssstes", scheduler=empty_cluster.address)


def test_unreachable_scheduler_error_names_the_address(monkeypatch):
    monkeypatch.setattr("lagscope.cluster.TIMEOUT_SECONDS", 0.5)
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        with pytest.raises(lagscope.InputError, match=f"Cannot connect to a Dask scheduler at {address}"):
            lagscope.infer(lagscope.simulate("linear"), scheduler=address)


@pytest.mark.parametrize(("node", "method"), [("scheduler", "run_on_scheduler"), ("worker", "run")])
def test_node_without_lagscope_is_named(cluster, node, method):
    with distributed.Client(cluster.address) as client:
        run_remotely = getattr(client, method)
        run_remotely(lambda: sys.modules.update(hidden_package=sys.modules.get("lagscope"), lagscope=None))
        try:
            with pytest.raises(lagscope.InputError, match=f"not installed on the Dask {node} at tcp://127.0.0.1"):
                lagscope.infer(lagscope.simulate("linear"), scheduler=cluster.address)
        finally:
            run_remotely(lambda: sys.modules.update(lagscope=sys.modules.pop("hidden_package")))
            run_remotely(lambda: bool(sys.modules["lagscope"] or sys.modules.pop("lagscope")))
