"""The three places where the recurrences run. Each is imported only when it is chosen."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, get_args

from gpualign.support.errors import GpualignError

if TYPE_CHECKING:
    from gpualign.backends.base import Backend

BackendName = Literal["cuda", "cpu", "reference"]
BACKEND_NAMES: tuple[BackendName, ...] = get_args(BackendName)
Mode = Literal["global", "within", "local"]
MODES: tuple[Mode, ...] = get_args(Mode)
Kernel = Literal[Mode, "tree"]
KERNELS: tuple[Kernel, ...] = get_args(Kernel)

# Starting CUDA takes about a second, in which the CPU does this many cells.
CELLS_WORTH_A_GPU = 5 * 10**9


class BackendError(GpualignError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"the {self.name} back end does not work here: {self.cause}"


def choose_backend(name: str | None, kernels: Sequence[Kernel] = (), cells: float = 0) -> "Backend":
    """The back end for one job that needs these kernels. `auto` or None weighs its `cells`."""
    if name not in (None, "auto"):
        return _opened(str(name), kernels, None)
    try:
        host = _opened("cpu", kernels, None)
    except BackendError:
        host, cells = _opened("reference", kernels, None), CELLS_WORTH_A_GPU
    if cells >= CELLS_WORTH_A_GPU:
        with suppress(BackendError):
            return _opened("cuda", kernels, host)
    return host


_package = cache(import_module)


def _opened(name: str, kernels: Sequence[Kernel], fallback: "Backend | None") -> "Backend":
    backend: Backend = _package(f"{__name__}.{name}").open_backend(kernels, fallback)
    return backend
