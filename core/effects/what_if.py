"""The predicted change of a target when its drivers are set to other values."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, isfinite, log10

import numpy as np

from lagscope.arrays import Floats
from lagscope.effects.quantities import describe_change, format_fixed, format_interval, format_quantity
from lagscope.effects.replicates import REPLICATE_COUNT, compute_interval, interpolate_replicates
from lagscope.errors import InputError
from lagscope.formatting import format_list
from lagscope.parameters import get_entry_or_raise


@dataclass(frozen=True, eq=False)
class WhatIfDriver:
    name: str
    unit: str
    typical: float
    """The median."""
    minimum: float
    """With `maximum`, the range of the data without its extreme 0.1% at each end."""
    maximum: float
    is_association: bool
    grid: Floats
    replicates: Floats
    """The target's change from `typical`, shape (replicate, len(grid)). Row 0 is the estimate."""

    @property
    def decimal_count(self) -> int:
        """The number of decimals that gives the range 100 to 1,000 steps."""
        return 2 - floor(log10(self.maximum - self.minimum))

    def is_in_range(self, value: float) -> bool:
        """Return whether `value` lies within the data. The limits as they are printed count as inside."""
        return (
            min(self.minimum, round(self.minimum, self.decimal_count))
            <= value
            <= max(self.maximum, round(self.maximum, self.decimal_count))
        )

    def format_value(self, value: float) -> str:
        return f"{format_fixed(value, self.decimal_count)} {self.unit}".rstrip()


@dataclass(frozen=True)
class Prediction:
    """The numbers are None if a setting lies outside the data."""

    change: float | None
    change_interval: tuple[float, float] | None
    value: float | None
    out_of_range: tuple[str, ...]
    sentence: str
    outcome: str = ""
    """The clause of `sentence` that gives the change."""


@dataclass(frozen=True, eq=False)
class WhatIf:
    """A target's steady state as a function of its direct drivers, each of which is held where it is set."""

    target: str
    unit: str
    typical: float
    """The predicted target with every driver at its typical value."""
    drivers: tuple[WhatIfDriver, ...]
    """Largest effect first."""
    held_out_r2: float | None

    def predict_change(self, settings: Mapping[str, float]) -> Prediction:
        """Predict the target with the drivers named in `settings` at those values, and the others at `typical`."""
        drivers = {driver.name: driver for driver in self.drivers}
        changes = np.zeros(REPLICATE_COUNT)
        moved = []
        for name, value in settings.items():
            driver = get_entry_or_raise(drivers, name, "driver")
            if not isfinite(value):
                raise InputError(f"The setting of {name} must be a finite number; got {value}.", "settings")
            if value != driver.typical:
                moved.append(driver)
                changes += interpolate_replicates(np.array([[value]]), driver.grid, driver.replicates)[:, 0]
        if outside := [driver for driver in moved if not driver.is_in_range(settings[driver.name])]:
            ranges = format_list(
                f"{driver.name} from {format_fixed(driver.minimum, driver.decimal_count)} "
                f"to {driver.format_value(driver.maximum)}"
                for driver in outside
            )
            sentence = f"This setting lies outside the data, which cover {ranges}, so there is no prediction."
            return Prediction(None, None, None, tuple(driver.name for driver in outside), sentence)
        change = float(changes[0])
        interval = compute_interval(changes)
        outcome = self._describe_outcome(change, interval) if moved else ""
        sentence = self._describe_prediction(settings, moved, outcome)
        return Prediction(change, interval, self.typical + change, (), sentence, outcome)

    def _describe_outcome(self, change: float, interval: tuple[float, float]) -> str:
        if interval[0] < 0 < interval[1]:
            estimate = format_quantity(change, self.unit, 2, signed=True)
            return f"{self.target} shows no clear change: {estimate} ({format_interval(change, interval)})"
        return (
            f"{describe_change(self.target, change, interval, self.unit)} "
            f"({format_interval(change, interval, as_magnitude=True)}), "
            f"to {format_quantity(self.typical + change, self.unit, 4)}"
        )

    def _describe_prediction(self, settings: Mapping[str, float], moved: list[WhatIfDriver], outcome: str) -> str:
        if not moved:
            typical = format_quantity(self.typical, self.unit, 4)
            return f"With every driver at its typical value, {self.target} is {typical}."
        conditions = format_list(
            f"{item.name} at {item.format_value(settings[item.name])} instead of {item.format_value(item.typical)}"
            for item in moved
        )
        sentence = f"With {conditions}, {outcome}."
        if associated := [driver.name for driver in moved if driver.is_association]:
            sentence += f" For {format_list(associated)} this is an association, not a proven effect."
        return sentence
