"""The split of a target's change between two periods into its drivers' contributions."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

import numpy as np

from lagscope.arrays import Bools, Floats
from lagscope.effects.equations import Link
from lagscope.effects.quantities import format_interval, format_quantity
from lagscope.effects.replicates import compute_interval
from lagscope.errors import InputError
from lagscope.influence.analysis import Analysis

CHUNK_SIZE = 20_000


@dataclass(frozen=True)
class Contribution:
    source: str
    source_change: float
    """Of the source's mean, in `source_unit`."""
    source_unit: str
    change: float
    """In the target's unit."""
    change_interval: tuple[float, float]
    is_association: bool


@dataclass(frozen=True, repr=False)
class Attribution:
    """The change of a target's mean between two periods: the sum of `contributions` and `unexplained`."""

    target: str
    unit: str
    before_mean: float
    after_mean: float
    contributions: tuple[Contribution, ...]
    """Largest first."""

    @property
    def change(self) -> float:
        return self.after_mean - self.before_mean

    @property
    def unexplained(self) -> float:
        return self.change - sum(contribution.change for contribution in self.contributions)

    @property
    def sentence(self) -> str:
        before, after = (format_quantity(mean, self.unit, 4) for mean in (self.before_mean, self.after_mean))
        headline = (
            f"The mean of {self.target} went from {before} to {after}, a change of {self._format_change(self.change)}."
        )
        if not self.contributions:
            return f"{headline} No recorded driver accounts for it."
        relations = {True: "associated with", False: "due to"}
        parts = ", ".join(
            f"{self._format_change(item.change)} is {relations[item.is_association]} {item.source}"
            for item in self.contributions
        )
        return f"{headline} Of that, {parts}, and {self._format_change(self.unexplained)} is unexplained."

    def _format_change(self, change: float) -> str:
        return format_quantity(change, self.unit, signed=True)

    def __repr__(self) -> str:
        lines = [
            f"  {item.source} changed by {format_quantity(item.source_change, item.source_unit, signed=True)}: "
            f"{self._format_change(item.change)} ({format_interval(item.change, item.change_interval)})"
            for item in self.contributions
        ]
        return "\n".join([self.sentence, *lines])


def compute_attribution(
    analysis: Analysis,
    target: int,
    links: Mapping[int, Link],
    associations: Container[int],
    periods: Mapping[str, tuple[int, int]],
) -> Attribution:
    """Compare each link's mean steady-state contribution in the two `periods`, (start, end) by parameter name."""
    network = analysis.network
    target_values = _get_delayed_values(analysis, target, 0)
    sources = {source: _get_delayed_values(analysis, source, int(network.lags[source, target])) for source in links}
    is_complete = np.isfinite([target_values, *sources.values()]).all(0)
    before, after = (_select_period(is_complete, name, period) for name, period in periods.items())
    contributions = []
    for source, values in sources.items():
        changes = _compute_mean_contribution(links[source], values[after])
        changes -= _compute_mean_contribution(links[source], values[before])
        source_change = float(values[after].mean() - values[before].mean())
        contributions.append(
            Contribution(
                network.names[source],
                source_change,
                network.units[source],
                float(changes[0]),
                compute_interval(changes),
                source in associations,
            )
        )
    return Attribution(
        network.names[target],
        network.units[target],
        float(target_values[before].mean()),
        float(target_values[after].mean()),
        tuple(sorted(contributions, key=lambda contribution: -abs(contribution.change))),
    )


def _compute_mean_contribution(link: Link, values: Floats) -> Floats:
    chunks = np.array_split(values, len(values) // CHUNK_SIZE + 1)
    return np.sum([link.evaluate_curves(chunk).sum(1) for chunk in chunks], axis=0) / len(values)


def _get_delayed_values(analysis: Analysis, channel: int, lag: int) -> Floats:
    runs = (analysis.get_values(channel, index) for index in range(len(analysis.data.runs)))
    return np.concatenate([np.append(np.full(lag, np.nan), run)[: len(run)] for run in runs])


def _select_period(is_complete: Bools, name: str, period: tuple[int, int]) -> Bools:
    start, end = period
    if not 0 <= start < end <= len(is_complete):
        raise InputError(f"{name} must be (start, end) with 0 ≤ start < end ≤ {len(is_complete)}; got {period}.", name)
    indices = np.arange(len(is_complete))
    is_selected = is_complete & (indices >= start) & (indices < end)
    if not is_selected.any():
        raise InputError(f"The period {name} has no sample in which the target and all its drivers are known.", name)
    return is_selected
