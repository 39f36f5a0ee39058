"""Array type names, and the helpers that ragged integer arrays need."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def starts_of(sizes: ArrayLike) -> Ints:
    """The exclusive prefix sum of `sizes`: each item's start offset, followed by the total."""
    sizes = np.asarray(sizes, np.int64)
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def remaining_from(sizes: Ints) -> Ints:
    """The total size of the items from each one on, followed by 0."""
    return starts_of(sizes[::-1])[::-1]


def concatenated_ranges(firsts: Ints, sizes: Ints) -> Ints:
    """`range(first, first + size)` for each pair, end to end."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def ranks_of(names: list[bytes]) -> Ints:
    """The place of each name in sorted order. Equal names keep their order."""
    ranks = np.empty(len(names), np.int32)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks


def runs_within(sizes: Ints, budget: int) -> list[tuple[int, int]]:
    """Split items into (start, stop) runs whose sizes add up to about `budget` each."""
    if not len(sizes):
        return []
    edges = np.flatnonzero(np.diff(starts_of(sizes)[:-1] // budget)) + 1
    return list(pairwise([0, *edges.tolist(), len(sizes)]))
