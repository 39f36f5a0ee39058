"""Compiles the loops that read and encode melodies.

Where Numba does not load, the same functions run as plain Python, so that the `reference` back
end still serves. They must therefore widen small NumPy integers with `int()` before arithmetic.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
except ImportError as error:
    NUMBA_PROBLEM: str | None = str(error)
else:
    NUMBA_PROBLEM = None


def jit(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL while running."""
    if NUMBA_PROBLEM:
        return function
    options = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
