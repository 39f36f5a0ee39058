"""Compiles the loops that read and encode melodies.

Where Numba does not load, the same functions run as plain Python, so that the `reference` back
end still serves. They must therefore widen small NumPy integers with `int()` before arithmetic.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
    from numba.core import event
except ImportError as error:
    NUMBA_PROBLEM: str | None = str(error)
else:
    NUMBA_PROBLEM = None

    class _CompileNotice(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__module__.startswith("gpualign."):
                logging.getLogger(__name__).info(
                    "Compiling for this processor; later runs skip this."
                )

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", _CompileNotice())


def jit(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL while running."""
    if NUMBA_PROBLEM:
        return function
    options = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
