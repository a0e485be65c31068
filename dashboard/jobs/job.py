"""The interface through which a page submits a background job and reads its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html, no_update, set_props

from lagscope.dashboard.components.widgets import build_attributes, build_stale_notice
from lagscope.dashboard.jobs.execution import execute_job
from lagscope.dashboard.jobs.manager import get_job_queue
from lagscope.dashboard.jobs.warm_up import abort_on_compilation
from lagscope.dashboard.storage import cache
from lagscope.dashboard.storage.workspace import get_current_workspace
from lagscope.errors import InputError
from lagscope.formatting import format_approximate_duration

MAX_AUTO_RUN_SECONDS = 8
"""A job with a longer estimated run time starts only when the Run button is clicked."""


class Job[R]:
    """A background computation whose results are cached by workspace and request. Instantiate it at module level.

    `compute(request)` must be a module-level function, and its request JSON-serializable. A page renders
    `build_panel()` and calls `submit(request)` from a callback. On completion, `done_input` fires with the request,
    and `get_result(request)` returns the result. `compute` reports progress through `lagscope.parallel`.
    """

    def __init__(self, name: str, compute: Callable[[Any], R]) -> None:
        self.name = name
        self._compute = compute
        self.done_input = Input(f"{name}-done", "data")
        self.last_request_state = State(f"{name}-done", "data")
        self.failure_input = Input(f"{name}-failure", "data")
        """None, or {"message", "option", "request"}, where "option" is that of an InputError."""
        callback(
            Output(f"{name}-done", "data"),
            Output(f"{name}-failure", "data"),
            Input(f"{name}-request", "data"),
            background=True,
            interval=1,
            running=[(Output(f"{name}-running", "hidden"), False, True)],
            progress=[Output(f"{name}-bar", "value"), Output(f"{name}-stage", "children")],
            progress_default=[None, "Starting…"],
            cancel=[Input(f"{name}-cancel", "n_clicks"), Input(f"{name}-superseded", "data")],
            prevent_initial_call=True,
        )(self._build_task)
        clientside_callback(
            "failure => [failure?.message ?? '', !failure]",
            Output(f"{name}-error", "children"),
            Output(f"{name}-error", "hidden"),
            self.failure_input,
        )
        clientside_callback(
            "(_, request) => ({message: 'Cancelled.', option: null, request})",
            Output(f"{name}-failure", "data", allow_duplicate=True),
            Input(f"{name}-cancel", "n_clicks"),
            State(f"{name}-request", "data"),
            prevent_initial_call=True,
        )

    def build_panel(self) -> html.Div:
        """Return the job's stores, progress bar and error message. It has zero height while the job is idle."""
        name = self.name
        progress = [
            html.Progress(id=f"{name}-bar", max="1", **build_attributes(aria_label="Progress")),
            html.Span("Starting…", id=f"{name}-stage", role="status"),
            html.Button("Cancel", id=f"{name}-cancel", className="small"),
        ]
        return html.Div(
            [
                *(dcc.Store(f"{name}-{suffix}") for suffix in ("request", "done", "failure", "superseded", "deferred")),
                html.Div(progress, id=f"{name}-running", className="running", hidden=True),
                html.Div(id=f"{name}-error", className="notice error", role="alert", hidden=True),
            ],
            className="job",
        )

    def submit(self, request: Any) -> None:
        """Submit `request`, from inside a callback. A cached request completes at once and cancels a running job."""
        set_props(f"{self.name}-failure", {"data": None})
        set_props(f"{self.name}-deferred", {"data": None})
        is_cached = self.is_cached(request)
        for suffix in ("superseded", "done") if is_cached else ("request",):
            set_props(f"{self.name}-{suffix}", {"data": request})
        if not is_cached and ctx.triggered_id is None:
            # The browser is still mounting the page. The background callback, which it sends later, adopts the job.
            get_job_queue().submit(*self._build_task(None, request))

    def submit_or_defer(
        self, request: Any, estimated_seconds: float, is_run_clicked: bool, last_request: Any
    ) -> html.Div | None:
        """Submit `request` and return None, or, if it is slow and Run was not clicked, return a notice instead."""
        if is_run_clicked or estimated_seconds < MAX_AUTO_RUN_SECONDS or self.is_cached(request):
            self.submit(request)
            return None
        set_props(f"{self.name}-deferred", {"data": request})
        return build_stale_notice(last_request, f"This run will take {format_approximate_duration(estimated_seconds)}.")

    def run_inline(self, request: Any) -> None:
        """Compute and cache a cheap `request` in the server process, so that `submit` need not wait for a worker."""
        if not self.is_cached(request):
            with abort_on_compilation():
                cache.get_or_compute(self._compute_key(request), partial(self._compute, request))

    def show_error(self, error: InputError) -> None:
        """Show a validation error in the job's panel, from inside a callback."""
        set_props(f"{self.name}-failure", {"data": {"message": str(error), "option": error.option, "request": None}})
        set_props(f"{self.name}-deferred", {"data": {"error": str(error)}})

    def register_stale_notice(self, id: str) -> None:
        """Show a stale-result notice in the element `id` after a failure, or if the settings changed during a run.

        Call it at module level.
        """

        @callback(
            Output(id, "children", allow_duplicate=True),
            self.done_input,
            self.failure_input,
            State(f"{self.name}-deferred", "data"),
            prevent_initial_call=True,
        )
        def update_stale_notice(last_request: Any, failure: dict[str, Any] | None, deferred_request: Any) -> Any:
            has_failed = failure and failure["request"] != last_request
            is_outdated = str(self.done_input) in ctx.triggered_prop_ids and deferred_request not in (
                None,
                last_request,
            )
            return build_stale_notice(last_request) if has_failed or is_outdated else no_update

    def is_cached(self, request: Any) -> bool:
        return self._compute_key(request) in cache.get_disk_cache()

    def get_result(self, request: Any) -> R:
        """Return the cached result of `request`. Raises InputError if it was evicted."""
        try:
            return cache.load_value(self._compute_key(request))
        except KeyError:
            raise InputError("This result is no longer in memory. Refresh the page to compute it again.") from None

    def store_result(self, request: Any, result: R) -> None:
        """Cache a precomputed `result` for `request`, such as that of a saved analysis."""
        cache.get_disk_cache()[self._compute_key(request)] = result
        cache.load_value.cache_clear()

    def _compute_key(self, request: Any) -> str:
        return cache.compute_key(self.name, get_current_workspace().name, request)

    def _build_task(self, _set_progress: None, request: Any) -> tuple[str, Callable[[], None], str]:
        """Return the arguments of `JobQueue.submit`: the cache key, the picklable task and the affinity key."""
        key = self._compute_key(request)
        task = partial(execute_job, self._compute, request, get_current_workspace(), key)
        return key, task, cache.compute_key(self.name, request.get("data") if isinstance(request, dict) else None)
