from threading import Event

from lagscope.dashboard.jobs.queue import JobQueue


class InlineWorker:
    """Runs a task in the supervising thread, passing itself as the argument."""

    is_alive = True

    def send_task(self, task):
        task(self)

    def poll_completion(self, timeout):
        return True

    def receive_failure(self):
        return None


def test_a_job_goes_to_the_last_worker_of_its_affinity_key_unless_that_is_busy(monkeypatch):
    monkeypatch.setattr("lagscope.dashboard.jobs.queue.Worker", InlineWorker)
    queue = JobQueue(2, None)
    workers = {}

    def start_job(key, affinity_key):
        """Return a function that finishes the job."""
        release_event = Event()
        handle = queue.submit(key, lambda worker: (workers.update({key: worker}), release_event.wait(60)), affinity_key)

        def finish_job():
            release_event.set()
            assert handle.finished_event.wait(60)

        return finish_job

    for finish_job in [start_job("a1", "a"), start_job("b1", "b")]:
        finish_job()
    start_job("a2", "a")()
    for finish_job in [start_job("b2", "b"), start_job("b3", "b")]:
        finish_job()
    assert workers["a1"] is not workers["b1"]
    assert workers["a2"] is workers["a1"]
    assert workers["b2"] is workers["b1"]
    assert workers["b3"] is workers["a1"]
