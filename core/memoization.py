"""Reuse of intermediate results between calls on equal data, so that changing one setting repeats little work.

A memo never changes a result: each key must hold everything that its value depends on, beyond the memo's own inputs.
A value must not share memory with the caller's data or with a returned result, since the caller may modify those.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from lagscope import parallel
from lagscope.arrays import Floats

MAX_MEMO_COUNT = 8
MAX_INPUT_BYTES = 2**24
"""The total for the inputs of all memos, unless only the most recent one is left."""


@dataclass(frozen=True, eq=False)
class Memo:
    """Intermediate results for one input, by key."""

    input_bytes: int = 0
    values: dict[Hashable, Any] = field(default_factory=dict)

    def get_or_compute[R](self, key: Hashable, compute: Callable[[], R]) -> R:
        if key not in self.values:
            self.values[key] = compute()
        return self.values[key]

    def map_parallel[T, R](self, function: Callable[[T], R], items: Mapping[Any, T], stage: str) -> list[R]:
        """Like `parallel.map_parallel` over the values of `items`, but only keys that are new to `stage` are run."""
        new_keys = [key for key in items if (stage, key) not in self.values]
        results = parallel.imap_parallel(function, [items[key] for key in new_keys], stage)
        for key, result in zip(new_keys, results, strict=True):
            self.values[stage, key] = result
        return [self.values[stage, key] for key in items]


_memos: dict[str, Memo] = {}
"""By the digest of their inputs, the least recently used first."""
_lock = Lock()


def get_memo(arrays: Sequence[Floats], *settings: Hashable) -> Memo:
    """Return the memo for the contents of `arrays` and for `settings`, which should name the computation."""
    import joblib

    digest = joblib.hash((list(arrays), repr(settings)), "sha1")
    with _lock:
        _memos[digest] = _memos.pop(digest, Memo(sum(array.nbytes for array in arrays)))
        while len(_memos) > MAX_MEMO_COUNT or (
            len(_memos) > 1 and sum(memo.input_bytes for memo in _memos.values()) > MAX_INPUT_BYTES
        ):
            del _memos[next(iter(_memos))]
        return _memos[digest]


def clear_memos() -> None:
    """Release all intermediate results, so that the next call computes everything."""
    with _lock:
        _memos.clear()
