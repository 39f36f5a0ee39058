"""Loops that are written once and run on every back end.

On the host, Numba compiles them. For a GPU, `cuda/translate.py` turns the same source into CUDA
C++. So they keep to the part of Python that the two share:

- Arithmetic is 64 bits wide, and a name keeps the type and the block of its first assignment.
- Arguments are numbers, arrays, record arrays and named tuples of those. `array[start:]` is a
  pointer, and a record is a reference unless a tuple holds it.
- There is no `len`, no negative index and no allocation but `local_ints` and `local_floats`.
- A loop that a processor runs takes `rows` first, and has the form below. On a GPU the iterations
  of both loops run at once, so they may share memory only through `fetch_add` and `raise_to`.

    for number in each_row(rows):
        for place in along(rows[number]["count"]):
"""

from typing import Any

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import NUMBA_PROBLEM, Function, jit

along = range


def portable(function: Function) -> Function:
    """With no reference counts and no calls, a helper costs no more than its body."""
    return jit(function, _nrt=False, forceinline=True)


@portable
def each_row(rows: Any) -> range:
    return range(len(rows))


@portable
def fetch_add(counters: Ints, index: int, amount: int) -> int:
    """Add to an int32 atomically, and return what it held."""
    before = int(counters[index])
    counters[index] = before + amount
    return before


@portable
def raise_to(maxima: Ints, index: int, value: int) -> None:
    """Keep the greater of an int32 and `value`, atomically."""
    maxima[index] = max(maxima[index], value)


@portable
def bit_count(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@portable
def lowest_bit(mask: int) -> int:
    return bit_count((mask & -mask) - 1)


def local_ints(size: int) -> Ints:
    """A constant number of undefined values, private to the calling function and thread.

    The call stands alone in its assignment.
    """
    return np.empty(size, np.int64)


def local_floats(size: int) -> Floats:
    return np.empty(size)


def _on_the_stack(element: Any) -> Any:
    @intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
    def allocate(_: Any, size: Any) -> Any:
        def generate(context: Any, builder: Any, *_: Any) -> Any:
            return cgutils.alloca_once(builder, context.get_data_type(element), size.literal_value)

        return types.CPointer(element)(size), generate

    return allocate


if not NUMBA_PROBLEM:
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic

    local_ints, local_floats = _on_the_stack(types.int64), _on_the_stack(types.float64)
