"""A FIFO job queue served by a bounded pool of worker processes."""

import time
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from weakref import WeakValueDictionary

from lagscope.dashboard.errors import WORKER_KILLED, JobFailure
from lagscope.dashboard.jobs.worker import Task, Worker

CANCEL_GRACE_SECONDS = 0.5
"""The worker of a cancelled job is killed unless the job finishes within this time."""
POLL_TIMEOUT_SECONDS = 180
"""A job that is not polled for this long is cancelled. Background tabs poll once a minute."""
PRESTARTED_WORKER_COUNT = 2


@dataclass(eq=False)
class JobHandle:
    """The state of one submitted job."""

    key: str
    task: Task
    affinity_key: str
    """Jobs with equal affinity keys can reuse the memos in each other's worker."""
    finished_event: Event = field(default_factory=Event)
    failure: JobFailure | None = None
    is_cancelled: bool = False
    last_poll_time: float = field(default_factory=time.monotonic)

    @property
    def is_active(self) -> bool:
        """Whether the job is neither cancelled nor timed out."""
        return not self.is_cancelled and time.monotonic() - self.last_poll_time < POLL_TIMEOUT_SECONDS


class JobQueue:
    """Runs at most `max_worker_count` jobs at a time. Prestarted workers run `warm_up` first."""

    def __init__(self, max_worker_count: int, warm_up: Task) -> None:
        self._max_worker_count = max_worker_count
        self._warm_up = warm_up
        self._lock = Lock()
        self._pending_jobs: list[JobHandle] = []
        self._running_jobs: list[JobHandle] = []
        self._idle_workers: list[Worker] = []
        self._last_workers = WeakValueDictionary[str, Worker]()
        """The worker that last finished a job, by affinity key."""

    def start_worker(self) -> None:
        """Start an idle worker, unless PRESTARTED_WORKER_COUNT or `max_worker_count` is reached."""
        with self._lock:
            worker_count = len(self._idle_workers) + len(self._running_jobs)
            if worker_count < min(PRESTARTED_WORKER_COUNT, self._max_worker_count):
                self._idle_workers.insert(0, Worker(self._warm_up))

    def submit(self, key: str, task: Task, affinity_key: str) -> JobHandle:
        """Enqueue `task`. An active job with the same `key` is reused, so that a page reload does not restart it."""
        with self._lock:
            for handle in self._running_jobs + self._pending_jobs:
                if handle.key == key and handle.is_active:
                    return handle
            handle = JobHandle(key, task, affinity_key)
            self._pending_jobs.append(handle)
            self._dispatch_jobs()
            return handle

    def get_position(self, handle: JobHandle) -> int:
        """Return the 1-based position of `handle` among the pending jobs, or 0 if it is not pending."""
        with self._lock:
            active_jobs = [job for job in self._pending_jobs if job.is_active]
            return active_jobs.index(handle) + 1 if handle in active_jobs else 0

    def _dispatch_jobs(self) -> None:
        """Start pending jobs while there is capacity. The caller holds the lock."""
        self._idle_workers = [worker for worker in self._idle_workers if worker.is_alive]
        while self._pending_jobs and len(self._running_jobs) < self._max_worker_count:
            handle = self._pending_jobs.pop(0)
            if handle.is_active:
                self._running_jobs.append(handle)
                worker = self._take_idle_worker(handle.affinity_key)
                Thread(target=self._supervise_job, args=(handle, worker), daemon=True).start()
            else:
                handle.is_cancelled = True
                handle.finished_event.set()

    def _take_idle_worker(self, affinity_key: str) -> Worker | None:
        """Prefer the last worker of `affinity_key`, then the most recently used one. The caller holds the lock."""
        if (worker := self._last_workers.get(affinity_key)) in self._idle_workers:
            self._idle_workers.remove(worker)
            return worker
        return self._idle_workers.pop() if self._idle_workers else None

    def _supervise_job(self, handle: JobHandle, worker: Worker | None) -> None:
        try:
            worker = worker or Worker()
            worker.send_task(handle.task)
            while handle.is_active and not worker.poll_completion(0.05):
                pass
            handle.is_cancelled = not handle.is_active
            if not worker.poll_completion(CANCEL_GRACE_SECONDS):
                worker.kill()
            handle.failure = worker.receive_failure()
        except EOFError, OSError:
            handle.failure = WORKER_KILLED
            worker = None
        with self._lock:
            self._running_jobs.remove(handle)
            if worker:
                self._idle_workers.append(worker)
                self._last_workers[handle.affinity_key] = worker
            self._dispatch_jobs()
        handle.finished_event.set()
        if worker is None:
            self.start_worker()
