"""The equations of a structural VAR, prepared so that any causal order can be scored from Gram matrices.

Each source enters a target's equation as one block of lags and pays one penalty, so the best order is the one that
needs the fewest source-target relations.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lagscope import parallel
from lagscope.arrays import Bools, Floats
from lagscope.memoization import Memo
from lagscope.regression.basis import FEATURE_COUNT, LINEAR
from lagscope.regression.block_selection import select_blocks
from lagscope.regression.design import Column, Factor, LaggedDesign, build_linear_columns
from lagscope.regression.least_squares import compute_gram, compute_schur_complement
from lagscope.regression.narx import Term

LINEAR_LAG_COUNT = 4
BLOCK_PENALTY = 0.04
"""In log residual variance. Averaging and sensor noise give unlinked pairs gains of up to about this size."""
MAX_ROW_COUNT = 10_000
MIN_CURVED_ROW_COUNT = 300
MAX_SHARED_COLUMN_COUNT = 1_500
SWEEP_RIDGE = 1e-7

type RowKey = tuple[int, tuple[int, ...]]
"""What determines the rows of a batch: the target whose lags reach furthest back, and all channels."""


@dataclass(frozen=True, eq=False)
class Block:
    """One source's terms in one target's equation."""

    source: int
    reduced_form_terms: list[Term]
    lagged_terms: list[Term]
    instantaneous_terms: list[Term]
    instantaneous_penalty: float = 0.0


@dataclass(frozen=True, eq=False)
class EquationLayout:
    target: int
    own_terms: list[Term]
    blocks: list[Block]

    @property
    def key(self) -> Hashable:
        """Equal for layouts with equal contents."""
        term_lists = [self.own_terms]
        for block in self.blocks:
            term_lists += [block.reduced_form_terms, block.lagged_terms, block.instantaneous_terms]
        term_keys = tuple(tuple(term.key for term in terms) for terms in term_lists)
        return self.target, term_keys, tuple(block.instantaneous_penalty for block in self.blocks)

    @cached_property
    def columns(self) -> list[Column]:
        """The intercept, the own past, the target, then each block with its lag 0 last."""
        block_terms = [term for block in self.blocks for term in (*block.lagged_terms, *block.instantaneous_terms)]
        target_columns = build_linear_columns(self.target, [0])
        return [(), *_list_columns(self.own_terms), *target_columns, *_list_columns(block_terms)]


class Equation:
    """A target's candidate blocks, with their Gram matrix given the target's own past."""

    def __init__(self, layout: EquationLayout, gram: Floats, row_count: int) -> None:
        self.layout = layout
        self.gram = gram
        self.row_count = row_count
        self.lagged_sizes = np.array([len(_list_columns(block.lagged_terms)) for block in layout.blocks])
        self.sizes = self.lagged_sizes + [len(_list_columns(block.instantaneous_terms)) for block in layout.blocks]
        self.instantaneous_penalties = np.array([block.instantaneous_penalty for block in layout.blocks])
        self.starts = self.sizes.cumsum() - self.sizes + 1
        self.selections: dict[frozenset[int], tuple[float, Bools]] = {}

    def score(self, predecessors: frozenset[int]) -> float:
        """Return the penalized log residual variance if `predecessors` may enter at lag 0."""
        if predecessors not in self.selections:
            is_predecessor = [block.source in predecessors for block in self.layout.blocks]
            sizes = np.where(is_predecessor, self.sizes, self.lagged_sizes)
            penalties = BLOCK_PENALTY + (sizes + np.log(self.row_count)) / self.row_count
            penalties += self.instantaneous_penalties * is_predecessor
            self.selections[predecessors] = select_blocks(self.gram, self.starts, self.starts + sizes, penalties)
        return self.selections[predecessors][0]

    def select_sources(self, predecessors: frozenset[int]) -> list[int]:
        self.score(predecessors)
        return [self.layout.blocks[index].source for index in np.flatnonzero(self.selections[predecessors][1])]

    def select_terms(self, predecessors: frozenset[int]) -> list[Term]:
        """Return the terms of the selected blocks, and the reduced-form terms of the others."""
        selected = self.select_sources(predecessors)
        terms = list(self.layout.own_terms)
        for block in self.layout.blocks:
            terms += block.lagged_terms if block.source in selected else block.reduced_form_terms
            if block.source in selected and block.source in predecessors:
                terms += block.instantaneous_terms
        return terms


def build_equations(
    design: LaggedDesign,
    reduced_form_terms: Mapping[int, Sequence[Term]],
    candidates: Bools,
    penalties: Floats,
    memo: Memo,
) -> dict[int, Equation]:
    """Return an equation for each target that has lag-0 `candidates`. `penalties` apply to each pair's lag 0."""
    layouts = [
        _build_layout(design, target, reduced_form_terms[target], candidates[:, target], penalties[:, target])
        for target in np.flatnonzero(candidates.any(0)).tolist()
    ]
    column_count = len({column for layout in layouts for column in layout.columns})
    batches = [layouts] if 0 < column_count <= MAX_SHARED_COLUMN_COUNT else [[layout] for layout in layouts]
    keys: dict[int, Hashable] = {}
    items = []
    for batch in batches:
        row_key = _get_row_key(design, batch)
        keys |= {layout.target: ("equation", row_key, layout.key) for layout in batch}
        if new_layouts := [layout for layout in batch if keys[layout.target] not in memo.values]:
            items.append((row_key, new_layouts))
    results = parallel.map_parallel(partial(_build_batch, design), items, "Relating channels within a sample")
    memo.values.update({keys[equation.layout.target]: equation for batch in results for equation in batch})
    return {target: memo.values[key] for target, key in keys.items()}


def _list_columns(terms: Iterable[Term]) -> list[Column]:
    return [column for term in terms for column in term.columns]


def _build_layout(
    design: LaggedDesign, target: int, terms: Sequence[Term], is_candidate: Bools, penalties: Floats
) -> EquationLayout:
    neighbors = np.flatnonzero(is_candidate)
    is_curved = design.is_observed[target].sum() >= MIN_CURVED_ROW_COUNT
    penalty = float(np.log(design.channel_count))

    def build_terms(source: int, linear_lags: Iterable[int], curve_lag: int) -> list[Term]:
        linear = [
            Term((column,), 1.0 if curve_lag else penalty) for column in build_linear_columns(source, linear_lags)
        ]
        curve = tuple((Factor(source, feature, curve_lag),) for feature in range(LINEAR + 1, FEATURE_COUNT))
        return [*linear, Term(curve, 1.0 if curve_lag else penalty)] if is_curved else linear

    blocks = {}
    for source in sorted({target, *neighbors.tolist(), *(channel for term in terms for channel in term.channels)}):
        reduced = [term for term in terms if max(term.channels - {target}, default=target) == source]
        if source == target or source in neighbors:
            lagged = build_terms(source, range(1, min(LINEAR_LAG_COUNT, design.max_lag) + 1), 1)
            standard_columns = set(_list_columns(lagged))
            for term in reduced:
                if columns := tuple(column for column in term.columns if column not in standard_columns):
                    lagged.append(replace(term, columns=columns))
            blocks[source] = Block(source, reduced, lagged, build_terms(source, [0], 0), penalties[source])
        else:
            blocks[source] = Block(source, reduced, reduced, [])
    return EquationLayout(target, blocks.pop(target).lagged_terms, list(blocks.values()))


def _get_row_key(design: LaggedDesign, layouts: list[EquationLayout]) -> RowKey:
    """The equations of a batch share their rows, so that the two directions of a link are fitted to the same data."""
    channels = {factor.channel for layout in layouts for column in layout.columns for factor in column}
    return max((layout.target for layout in layouts), key=design.get_first_row), tuple(sorted(channels))


def _build_batch(design: LaggedDesign, item: tuple[RowKey, list[EquationLayout]]) -> list[Equation]:
    (latest_target, channels), layouts = item
    columns = list(dict.fromkeys(column for layout in layouts for column in layout.columns))
    recent_columns = [
        column for lag in (0, 1) for channel in channels for column in build_linear_columns(channel, [lag])
    ]
    rows = design.get_complete_rows(latest_target, recent_columns)
    rows = rows[:: len(rows) // MAX_ROW_COUNT + 1]
    gram = compute_gram(design.get_columns(columns, rows)) / len(rows) + SWEEP_RIDGE * np.eye(len(columns))
    column_indices = {column: index for index, column in enumerate(columns)}
    equations = []
    for layout in layouts:
        indices = [column_indices[column] for column in layout.columns]
        own_count = 1 + len(_list_columns(layout.own_terms))
        partial_gram = compute_schur_complement(gram, indices[:own_count], indices[own_count:])
        equations.append(Equation(layout, partial_gram, len(rows)))
    return equations
