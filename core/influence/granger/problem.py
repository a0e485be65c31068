"""A Granger problem: the design, the basis and each target's candidates, with the reuse of earlier work on them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lagscope.arrays import Bools, Ints
from lagscope.errors import InputError
from lagscope.influence.granger.design import Basis, GrangerDesign, LinearBasis
from lagscope.influence.granger.moments import FOLD_COUNT, FoldSums
from lagscope.limits import require_memory
from lagscope.memoization import Memo

MAX_MEMOIZED_SUM_BYTES = 2**25
"""The fold sums of one basis are kept in the memo up to this total. Larger ones are summed again when needed."""


@dataclass(frozen=True, eq=False)
class GrangerProblem:
    """`candidates[channel, target]` marks the regressors of each target, including its own lags."""

    design: GrangerDesign
    basis: Basis
    candidates: Bools
    memo: Memo
    """Specific to the design, the method and the seed, so that `basis.width` identifies the basis."""

    def get_target_key(self, target: int, *settings: Hashable) -> Hashable:
        """Return the memo key of a value that depends on the basis, the candidates of `target` and `settings`."""
        return self.basis.width, target, self.candidates[:, target].tobytes(), *settings

    def map_targets[R](
        self, fit_group: Callable[[FoldSums, list[int]], list[R]], model_channel_count: int, *settings: Hashable
    ) -> list[R]:
        """Return a fit for each target that has candidates, computing only those that the memo lacks.

        `fit_group(sums, targets)` fits targets that share their rows, and depends on `settings`. Raises InputError
        if there are too few rows for a model of `model_channel_count` channels.
        """
        keys = {
            target: self.get_target_key(target, "fit", *settings)
            for target in np.flatnonzero(self.candidates.any(0)).tolist()
        }
        groups = [(rows, [target for target in group if target in keys]) for rows, group in self.design.row_groups]
        for rows, targets in groups:
            if targets and len(rows) <= max(model_channel_count * self.basis.width + 1, FOLD_COUNT):
                raise InputError(self._describe_row_shortage(len(rows), model_channel_count, targets[0]), "max_lag")
        for group_index, (rows, targets) in enumerate(groups):
            if new_targets := [target for target in targets if keys[target] not in self.memo.values]:
                fits = fit_group(self._get_fold_sums(group_index, rows), new_targets)
                self.memo.values.update(zip(map(keys.get, new_targets), fits, strict=True))
        return [self.memo.values[key] for key in keys.values()]

    def _get_fold_sums(self, group_index: int, rows: Ints) -> FoldSums:
        matrix_bytes = 8 * (self.design.channel_count * (self.basis.width + 1)) ** 2
        compute_sums = partial(FoldSums.from_rows, self.design, self.basis, rows)
        if len(self.design.row_groups) * FOLD_COUNT * matrix_bytes <= MAX_MEMOIZED_SUM_BYTES:
            return self.memo.get_or_compute(("sums", self.basis.width, group_index), compute_sums)
        require_memory((3 * FOLD_COUNT + 4) * matrix_bytes, "Lower the longest lag or use fewer channels.")
        return compute_sums()

    def _describe_row_shortage(self, row_count: int, model_channel_count: int, target: int) -> str:
        hints = ["Lower the longest lag (max_lag)"]
        if not isinstance(self.basis, LinearBasis):
            hints[0] += " or the number of centres"
        if model_channel_count > 2:
            hints.append("choose a lasso method")
        if row_count < self.design.is_complete.sum(0).max():
            hints.append("exclude channels with many gaps")
        coefficient_count = model_channel_count * self.basis.width + 1
        return (
            f"The model of {self.design.names[target]} has {coefficient_count:,} coefficients and only "
            f"{row_count:,} usable samples. {', '.join(hints)}, or provide more data."
        )
