"""`bench`: score methods against a known network, over repeats and over the values of one setting."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, product
from os import PathLike
from typing import TYPE_CHECKING, Any

from lagscope import parallel
from lagscope.errors import InputError
from lagscope.evaluation.experiments import Experiment, find_experiment
from lagscope.evaluation.outcomes import MEASURES, Outcome, Trial
from lagscope.evaluation.plan import DEFAULT_METHODS, Plan, get_default_repeats
from lagscope.formatting import format_count, format_duration
from lagscope.influence.api import infer
from lagscope.parameters import SEED, Value
from lagscope.readers.dataframes import convert_to_recording
from lagscope.recording import Recording
from lagscope.simulators.registry import simulate

if TYPE_CHECKING:
    import polars as pl

type Cell = tuple[Value, str]
"""The swept value (None without a sweep) and the method name."""


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    plan: Plan
    title: str
    names: dict[Value, tuple[str, ...]]
    """The channel names at each swept value."""
    outcomes: dict[Cell, Outcome]
    """A cell is absent if the method raised InputError in every repeat. `notes` holds the message."""
    notes: tuple[str, ...]

    @property
    def experiment(self) -> Experiment | None:
        return find_experiment(self.plan)

    def at(self, value: Value = None) -> dict[str, Outcome]:
        """Return each method's outcome at `value` of the swept setting."""
        return {method: outcome for (swept_value, method), outcome in self.outcomes.items() if swept_value == value}

    def get_published_scores(self, method: str) -> dict[str, float]:
        return self.experiment.published.get(method, {}) if self.experiment else {}

    @property
    def measures(self) -> dict[str, str]:
        """Titles of the applicable measures. If the truth is empty, only the false positive rate is defined."""
        has_edges = any(outcome.truth.any() for outcome in self.outcomes.values())
        if not has_edges:
            return {"false_rate": MEASURES["false_rate"]}
        has_undirected = any(outcome.means["undirected_rate"] > 0 for outcome in self.outcomes.values())
        return {name: title for name, title in MEASURES.items() if has_undirected or name != "undirected_rate"}

    def to_rows(self) -> list[dict[str, Any]]:
        """Return a row for each method and swept value, with the published scores if `plan` matches an experiment."""
        rows = []
        for (value, method), outcome in self.outcomes.items():
            row = ({self.plan.swept: value} if self.plan.swept else {}) | {"method": method, "repeats": outcome.repeats}
            for name in MEASURES:
                row |= {name: outcome.means[name], f"{name}_sd": outcome.deviations[name]}
            published_scores = {f"{name}_published": score for name, score in self.get_published_scores(method).items()}
            rows.append(row | {"seconds": outcome.seconds} | published_scores)
        return rows

    def table(self) -> pl.DataFrame:
        """Return `to_rows()` as a data frame, with null for NaN."""
        import polars as pl

        return pl.DataFrame(self.to_rows(), infer_schema_length=None).fill_nan(None)

    def __repr__(self) -> str:
        plan = self.plan
        lines = [[plan.swept, "Method", *self.measures.values(), "Time"]]
        for (value, method), outcome in self.outcomes.items():
            value_text = format_swept_value(value) if plan.swept else ""
            lines.append(
                [value_text, method, *map(outcome.format_measure, self.measures), format_runtime(outcome.seconds)]
            )
            if published_scores := self.get_published_scores(method):
                lines.append(["", "  paper", *(str(published_scores.get(name, "")) for name in self.measures), ""])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
        claim = [f"{self.experiment.paper}: {self.experiment.claim}"] if self.experiment else []
        return "\n".join([f"{self.title}, {format_count(plan.repeats, 'repeat')}", *table, *claim])


def format_swept_value(value: Value) -> str:
    """Format `value` in command-line syntax."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return "auto" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def format_runtime(seconds: float) -> str:
    return format_duration(float(f"{seconds:.2g}"))


def bench(
    data: Any,
    methods: str | Iterable[str] = DEFAULT_METHODS,
    *,
    truth: str | PathLike[str] | None = None,
    repeats: int | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    **settings: Any,
) -> Benchmark:
    """Score methods against a known network.

    Args:
        data: The name of a simulated system, or anything that `infer` accepts.
        methods: One or more method names.
        truth: Path of the true network's file, for data that do not carry their own.
        repeats: Default: 10 for a simulated system, otherwise 1.
        sweep: One setting and its values, such as {"samples": [100, 200]}.
        seed: Repeat k uses the seed `seed + k`.
        scheduler: Address of a Dask scheduler. Default: local threads.
        **settings: Each is passed to the system, or to every method that accepts it.

    Returns:
        A `Benchmark` with one `Outcome` for each swept value and method.
    """
    system, recording = (data, None) if isinstance(data, str) and not truth else ("", _attach_truth(data, truth))
    plan = Plan.from_arguments(
        system, methods, get_default_repeats(system) if repeats is None else repeats, sweep, seed, **settings
    )
    examples = {value: _get_recording(plan, recording, value, plan.seed) for value in plan.values}
    cells = list(product(plan.values, plan.methods))
    outcomes: dict[Cell, Outcome] = {}
    notes = []
    with parallel.use_scheduler(scheduler):
        trials = parallel.imap_parallel(
            partial(_run_trial, plan, recording), product(cells, range(plan.repeats)), "Running methods"
        )
        for (value, method), results in zip(cells, batched(trials, plan.repeats, strict=True), strict=True):
            if completed := [result for result in results if isinstance(result, Trial)]:
                outcomes[value, method] = Outcome.from_trials(completed)
            if error_messages := [result for result in results if isinstance(result, str)]:
                value_text = f" at {plan.swept} = {format_swept_value(value)}" if plan.swept else ""
                count_text = f" {len(error_messages)} of {plan.repeats} repeats" if completed else ""
                notes.append(f"{method} refused{count_text}{value_text}. {error_messages[0]}")
    if not outcomes:
        raise InputError(notes[0])
    names = {value: example.names for value, example in examples.items()}
    return Benchmark(plan, examples[plan.values[0]].title or "Recording", names, outcomes, tuple(notes))


def _attach_truth(data: Any, truth: str | PathLike[str] | None) -> Recording:
    from lagscope.readers.annotations import read_truth

    if isinstance(data, str):
        raise InputError(
            "truth does not apply to a simulated system. For a file, pass lagscope.read(path) as data.", "truth"
        )
    recording = convert_to_recording(data)
    if truth:
        return replace(recording, truth=read_truth(str(truth), recording.names))
    if recording.truth is None:
        raise InputError("A benchmark needs the true network. Set truth to the path of its file.", "truth")
    return recording


def _get_recording(plan: Plan, recording: Recording | None, value: Value, seed: int) -> Recording:
    return recording or simulate(plan.system, seed=seed, **plan.get_system_settings(value))


def _run_trial(plan: Plan, recording: Recording | None, item: tuple[Cell, int]) -> Trial | str:
    """Return the trial, or the message if the method rejects the input (such as more coefficients than samples)."""
    (value, method), repeat = item
    seed = (plan.seed + repeat) % int(SEED.high + 1)
    data = _get_recording(plan, recording, value, seed)
    assert data.truth
    settings = plan.get_method_settings(method, value, int(data.truth.lags.max()))
    start = time.perf_counter()
    try:
        network = infer(data, method, seed=seed, **settings)
    except InputError as error:
        return str(error)
    return Trial.from_network(network, data.truth, time.perf_counter() - start)
