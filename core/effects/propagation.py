"""The response of a target when a source is set from outside, summed over all paths and feedback loops."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from lagscope.arrays import Floats
from lagscope.effects.equations import Link
from lagscope.effects.replicates import REPLICATE_COUNT

MAX_ITERATION_COUNT = 40
MAX_LAG_COUNT = 4_096
MAX_LOOP_LAG_COUNT = 512
LOOP_HORIZON_FACTOR = 4
WRAP_AROUND_ATTENUATION = 1e-4
"""Responses are damped exponentially by this factor over the length of the FFT, so that they do not wrap around."""


@dataclass(frozen=True, eq=False)
class PathModel:
    """The `links`, by (driver, driven) channel index, on the paths from `source` to `target`."""

    source: int
    target: int
    links: Mapping[tuple[int, int], Link]

    @cached_property
    def components(self) -> list[list[int]]:
        """The strongly connected components after the source, in topological order."""
        condensed = nx.condensation(nx.DiGraph(list(self.links)))
        return [sorted(condensed.nodes[index]["members"]) for index in nx.topological_sort(condensed)][1:]

    @property
    def has_steady_state(self) -> bool:
        """False if a feedback loop reinforces itself with a gain of 1 or more."""
        return all(np.linalg.det(self._build_loop_matrix(component)) > 0 for component in self.components)

    def compute_steady_state(self, settings: Floats, operating_points: Mapping[int, Floats]) -> Floats:
        """Return the target's mean change, shape (replicate, setting), with the source at each of `settings`.

        `operating_points` holds each channel's values at the same few times. A curved link acts differently at each.
        """
        baselines = {node: np.tile(values, len(settings)) for node, values in operating_points.items()}
        changes = {self.source: np.repeat(settings, len(operating_points[self.source])) - baselines[self.source]}
        offsets = {pair: link.evaluate_curves(baselines[pair[0]]) for pair, link in self.links.items()}
        for component in self.components:
            inverse = np.linalg.inv(self._build_loop_matrix(component))
            state = np.zeros((len(component), REPLICATE_COUNT, len(changes[self.source])))
            for _ in range(MAX_ITERATION_COUNT if len(component) > 1 else 1):  # Newton's method with a fixed Jacobian.
                changes.update(zip(component, state, strict=True))
                errors = -state
                for (driver, driven), link in self._get_incoming_links(component).items():
                    contribution = link.evaluate_curves(baselines[driver] + changes[driver]) - offsets[driver, driven]
                    errors[component.index(driven)] += contribution
                state += np.tensordot(inverse, errors, 1)
                if (np.abs(errors).max((1, 2)) <= 1e-4 * np.abs(state).max((1, 2))).all():
                    break
            changes.update(zip(component, state, strict=True))
        return changes[self.target].reshape(REPLICATE_COUNT, len(settings), -1).mean(2)

    def compute_step_responses(self) -> tuple[Floats, Floats]:
        """Return the lags and the linearized responses to a unit step, shape (replicate, lag)."""
        if len(self.links) == 1:
            responses = self.links[self.source, self.target].step_responses
            return np.arange(responses.shape[1], dtype=float), responses
        has_loop = any(len(component) > 1 for component in self.components)
        horizon = self._compute_horizon()
        stride = -(-horizon // (MAX_LOOP_LAG_COUNT if has_loop else MAX_LAG_COUNT))
        lag_count = -(-horizon // stride)
        damping = WRAP_AROUND_ATTENUATION ** (np.arange(lag_count) / (2 * lag_count))
        lags = stride * np.arange(lag_count) + (stride - 1) // 2
        spectra = {self.source: np.ones((REPLICATE_COUNT, lag_count + 1), complex)}
        for component in self.components:
            inflow = np.zeros((REPLICATE_COUNT, lag_count + 1, len(component), 1), complex)
            loop_links = {}
            for (driver, driven), link in self._get_incoming_links(component).items():
                impulse = np.diff(link.step_responses.take(lags, axis=1, mode="clip"), prepend=0)
                transfer = np.fft.rfft(impulse * damping, 2 * lag_count)
                if driver in component:
                    loop_links[component.index(driven), component.index(driver)] = transfer
                else:
                    inflow[:, :, component.index(driven), 0] += transfer * spectra[driver]
            for replicate in range(REPLICATE_COUNT) if loop_links else ():
                matrix = np.tile(np.eye(len(component), dtype=complex), (lag_count + 1, 1, 1))
                for (row, column), transfer in loop_links.items():
                    matrix[:, row, column] = -transfer[replicate]
                inflow[replicate] = np.linalg.solve(matrix, inflow[replicate])
            spectra.update(zip(component, np.moveaxis(inflow[..., 0], 2, 0), strict=True))
        return lags.astype(float), (np.fft.irfft(spectra[self.target])[:, :lag_count] / damping).cumsum(1)

    def _compute_horizon(self) -> int:
        """Return the number of lags after which the slowest path has settled."""
        horizons = {self.source: 0}
        for component in self.components:
            links = self._get_incoming_links(component)
            lengths = {pair: link.step_responses.shape[1] for pair, link in links.items()}
            entry = max(horizons[driver] + length for (driver, _), length in lengths.items() if driver in horizons)
            loop = max((length for (driver, _), length in lengths.items() if driver in component), default=0)
            horizons |= dict.fromkeys(component, entry + LOOP_HORIZON_FACTOR * min(len(component), 4) * loop)
        return horizons[self.target]

    def _get_incoming_links(self, component: list[int]) -> dict[tuple[int, int], Link]:
        return {pair: link for pair, link in self.links.items() if pair[1] in component}

    def _build_loop_matrix(self, component: list[int]) -> Floats:
        """Return I − G, where G[driven, driver] are the gains inside `component`."""
        matrix = np.eye(len(component))
        for (driver, driven), link in self._get_incoming_links(component).items():
            if driver in component:
                matrix[component.index(driven), component.index(driver)] = -link.gains[0]
        return matrix
