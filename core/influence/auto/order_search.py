"""The causal order of the links at lag 0, by best-order score search (BOSS).

Reference: Andrews and others 2023, "Fast scalable and accurate discovery of DAGs using the best order score search
and grow-shrink trees".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lagscope.arrays import Bools
from lagscope.influence.auto.equations import Equation

MAX_PASS_COUNT = 10

type Ranks = dict[int, float]
"""Each channel's rank in a causal order."""


@dataclass(frozen=True, eq=False)
class OrderSearch:
    equations: dict[int, Equation]
    parents: dict[int, frozenset[int]]
    """The channels that may enter each target at lag 0."""
    neighbors: dict[int, frozenset[int]]

    @classmethod
    def from_equations(cls, equations: dict[int, Equation], candidates: Bools) -> Self:
        nodes = np.flatnonzero((candidates | candidates.T).any(0)).tolist()
        parents = {node: frozenset(np.flatnonzero(candidates[:, node]).tolist()) for node in nodes}
        neighbors = {node: parents[node] | frozenset(np.flatnonzero(candidates[node]).tolist()) for node in nodes}
        return cls(equations, parents, neighbors)

    def find_best_order(self, initial_order: list[int]) -> tuple[Ranks, dict[tuple[int, int], float]]:
        """Search from `initial_order` and from its reverse. Then reverse single links while that lowers the score.

        Returns the order and, for each link at lag 0 that may be reversed, the rise of the score if it is.
        """
        nodes = [node for node in initial_order if node in self.parents]
        starts = [{node: float(rank) for rank, node in enumerate(order)} for order in (nodes, nodes[::-1])]
        ranks = min((self._optimize_order(start, nodes) for start in starts), key=self.score_order)
        changes: dict[tuple[int, int], float] = {}  # Of the reversals that were tried on `ranks`.
        for _ in range(MAX_PASS_COUNT):
            previous_ranks = ranks
            for link in self.get_links(ranks):
                if ranks[link[0]] < ranks[link[1]] and link not in changes:
                    changes[link], reversed_ranks = self.reverse_link(ranks, *link)
                    if changes[link] < -1e-6:
                        ranks, changes = reversed_ranks, {}
            if ranks is previous_ranks:
                break
        reversible = [link for link in self.get_links(ranks) if link[1] in self.parents[link[0]]]
        changes |= {link: self.reverse_link(ranks, *link)[0] for link in reversible if link not in changes}
        return ranks, {link: changes[link] for link in reversible}

    def get_links(self, ranks: Ranks) -> list[tuple[int, int]]:
        """Return the (source, target) pairs whose selected block includes lag 0."""
        links = []
        for target, equation in self.equations.items():
            predecessors = self.get_predecessors(target, ranks)
            links += [(source, target) for source in equation.select_sources(predecessors) if source in predecessors]
        return links

    def reverse_link(self, ranks: Ranks, source: int, target: int) -> tuple[float, Ranks]:
        """Return the change of score and the best order found in which `target` precedes `source`."""
        nodes = sorted(self.neighbors[source] | self.neighbors[target], key=ranks.__getitem__)
        starts = ranks | {target: ranks[source] - 0.5}, ranks | {source: ranks[target] + 0.5}
        affected = {neighbor for node in nodes for neighbor in self.neighbors[node]}
        orders = [self._optimize_order(start, nodes, (target, source)) for start in starts]
        changes = [
            sum(self._score_node(node, order) - self._score_node(node, ranks) for node in affected) for order in orders
        ]
        return min(changes), orders[np.argmin(changes)]

    def get_predecessors(self, node: int, ranks: Ranks) -> frozenset[int]:
        rank = ranks[node]
        return frozenset([other for other in self.parents[node] if ranks[other] < rank])

    def score_order(self, ranks: Ranks) -> float:
        return sum(self._score_node(node, ranks) for node in ranks)

    def _score_node(self, node: int, ranks: Ranks) -> float:
        return self.equations[node].score(self.get_predecessors(node, ranks)) if node in self.equations else 0

    def _optimize_order(self, ranks: Ranks, nodes: list[int], constraint: tuple[int, int] | None = None) -> Ranks:
        """Move each of `nodes` to its best rank until none moves. The pair `constraint` keeps its order."""
        ranks = _renumber_ranks(ranks)
        for _ in range(MAX_PASS_COUNT):
            previous_ranks = ranks
            for node in nodes:
                ranks = self._move_node(node, ranks, constraint)
            if ranks is previous_ranks:
                break
        return ranks

    def _move_node(self, node: int, ranks: Ranks, constraint: tuple[int, int] | None) -> Ranks:
        """Return `ranks` itself unless a move lowers the score. Only the order among neighbors affects it."""
        neighbors = sorted(self.neighbors[node], key=ranks.__getitem__)
        predecessors: frozenset[int] = frozenset()
        equation = self.equations.get(node)
        scores = [equation.score(predecessors) if equation else 0.0]
        neighbor_change = 0.0
        for neighbor in neighbors:
            if node in self.parents[neighbor]:
                others = self.get_predecessors(neighbor, ranks) - {node}
                score = self.equations[neighbor].score
                neighbor_change += score(others) - score(others | {node})
            predecessors |= self.parents[node] & {neighbor}
            scores.append(neighbor_change + (equation.score(predecessors) if equation else 0.0))
        slots = range(len(scores))
        if constraint and node == constraint[0]:
            slots = slots[: neighbors.index(constraint[1]) + 1]
        elif constraint and node == constraint[1]:
            slots = slots[neighbors.index(constraint[0]) + 1 :]
        best_slot = min(slots, key=scores.__getitem__)
        current_slot = sum(ranks[neighbor] < ranks[node] for neighbor in neighbors)
        if scores[best_slot] > scores[current_slot] - 1e-6:
            return ranks
        return _renumber_ranks(
            ranks | {node: ranks[neighbors[best_slot - 1]] + 0.5 if best_slot else ranks[neighbors[0]] - 0.5}
        )


def _renumber_ranks(ranks: Ranks) -> Ranks:
    return {node: rank for rank, node in enumerate(sorted(ranks, key=ranks.__getitem__))}
