"""Compiles the loops that read and encode melodies.

Where Numba does not load, the same functions run as plain Python, so that the `reference` back
end still serves. They must therefore widen small NumPy integers with `int()` before arithmetic.
"""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from gpualign.support import parallel

_BLAS = "scipy.linalg.cython_blas"

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
    from numba.core import event
    from numba.core.caching import FunctionCache
except ImportError as error:
    NUMBA_PROBLEM = f"Numba does not load ({error}); run `pip install -U numba`"
else:
    NUMBA_PROBLEM = "Numba is switched off; unset NUMBA_DISABLE_JIT" * bool(
        numba.config.DISABLE_JIT
    )

    class _CompileNotice(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            dispatcher = started.data["dispatcher"]
            function = dispatcher.py_func
            # An overload is a nested function, which is cached as part of its caller.
            if function.__module__.startswith("gpualign.") and "<" not in function.__qualname__:
                cached = isinstance(dispatcher._cache, _OptionalCache)
                remedy = "set NUMBA_CACHE_DIR to a writable folder, so that " * (not cached)
                log.info("Compiling for this processor; %slater runs skip this.", remedy)

        def on_end(self, ended: Any) -> None:
            pass

    class _OptionalCache(FunctionCache):  # type: ignore[misc]
        """A full or unreadable cache folder costs a compilation, not the job."""

        def _guard_against_spurious_io_errors(self) -> suppress:
            return suppress(OSError, EOFError, UnpicklingError)

    event.register("numba:compile", _CompileNotice())

    if parallel.owns_process and _BLAS not in sys.modules:
        # Numba would import SciPy to look for BLAS, which no loop here uses: a seventh of start-up.
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        import_module("numba.np.arraymath")
        del sys.modules[_BLAS]


def jit(function: Function, **options: bool) -> Function:
    """Compile on first call, cache on disk where possible, and release the GIL while running."""
    if NUMBA_PROBLEM:
        return function
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # Numba found no writable folder.
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)
