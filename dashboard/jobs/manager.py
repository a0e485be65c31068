"""A Dash background callback manager that submits jobs to `JobQueue` instead of forking for each."""

import secrets
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from dash import DiskcacheManager, no_update

from lagscope import parallel
from lagscope.dashboard.errors import JobFailure
from lagscope.dashboard.jobs.execution import get_progress_key
from lagscope.dashboard.jobs.queue import JobHandle, JobQueue
from lagscope.dashboard.jobs.warm_up import warm_up_worker
from lagscope.dashboard.storage.cache import get_disk_cache
from lagscope.formatting import format_approximate_duration

LONG_POLL_TIMEOUT_SECONDS = 0.25
"""A poll blocks until its job finishes or this timeout expires."""


@cache
def get_job_queue() -> JobQueue:
    """Return the queue of this server process."""
    return JobQueue(parallel.get_thread_count(), warm_up_worker)


class JobManager(DiskcacheManager):
    """The manager of the callbacks that `Job` registers, each of which maps a request to a queue entry."""

    def __init__(self) -> None:
        super().__init__(get_disk_cache())
        self.queue = get_job_queue()
        self._submissions: dict[str, tuple[JobHandle, Any]] = {}
        """(handle, request) by the key with which a client polls."""

    def build_cache_key(self, *_: Any, **__: Any) -> str:
        return secrets.token_hex(16)

    def make_job_fn(self, fn: Callable[..., Any], progress: Any, key: Any = None) -> Callable[..., Any]:
        return partial(fn, None)

    def call_job_fn(self, key: str, job_fn: Callable[..., Any], args: Any, context: Any) -> str:
        (request,) = args
        for poll_key, (handle, _) in list(self._submissions.items()):
            if not handle.is_active:
                self._submissions.pop(poll_key, None)
        result_key, task, affinity_key = job_fn(request)
        if result_key in get_disk_cache():  # `Job.submit` started it early, and it has finished.
            handle = JobHandle(result_key, task, affinity_key)
            handle.finished_event.set()
        else:
            handle = self.queue.submit(result_key, task, affinity_key)
        self._submissions[key] = handle, request
        return key

    def terminate_job(self, job: str | None) -> None:
        if job and (submission := self._submissions.pop(job, None)):
            submission[0].is_cancelled = True

    def job_running(self, job: str) -> bool:
        return job in self._submissions

    def get_progress(self, key: str) -> list[Any] | None:
        """Return [completed fraction or None, status text], or None if the job is unknown or finished."""
        if (submission := self._submissions.get(key)) is None:
            return None
        handle = submission[0]
        handle.last_poll_time = time.monotonic()
        if handle.finished_event.wait(LONG_POLL_TIMEOUT_SECONDS):
            return None
        if position := self.queue.get_position(handle):
            return [None, f"Waiting for a free core: number {position} in the queue"]
        progress = get_disk_cache().get(get_progress_key(handle.key), ("Starting", 0, 0, 0))
        stage, completed_count, total_count, elapsed_seconds = progress
        if not completed_count or total_count < 2:
            return [None, f"{stage}…"]
        status = f"{stage}: {completed_count:,} of {total_count:,}"
        remaining_seconds = elapsed_seconds * (total_count - completed_count) / completed_count
        if remaining_seconds > 3:
            status += f", {format_approximate_duration(remaining_seconds)} left"
        return [str(completed_count / total_count), status]

    def get_result(self, key: str, job: str | None) -> Any:
        """Return [completed request, failure]. On failure, the previous completed request is left unchanged."""
        if (submission := self._submissions.get(key)) is None or not submission[0].finished_event.is_set():
            return self.UNDEFINED
        handle, request = self._submissions.pop(key, submission)
        failure = JobFailure("Cancelled.") if handle.is_cancelled else handle.failure
        return [no_update, vars(failure) | {"request": request}] if failure else [request, None]

    def get_updated_props(self, key: str) -> dict[str, Any]:
        return {}
