"""Array type names, and the helpers that ragged integer arrays need."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def starts_of(sizes: ArrayLike) -> Ints:
    """Where each of a run of items with these sizes starts, followed by the total."""
    sizes = np.asarray(sizes, np.int64)
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def concatenated_ranges(firsts: Ints, sizes: Ints) -> Ints:
    """`range(first, first + size)` for each pair, end to end."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])
