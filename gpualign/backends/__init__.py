"""The three places where the recurrences run. Each is imported only when it is chosen."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from gpualign.support.errors import GpualignError

if TYPE_CHECKING:
    from gpualign.backends.base import Backend

BackendName = Literal["cuda", "cpu", "reference"]
BACKEND_NAMES: tuple[BackendName, ...] = get_args(BackendName)
Mode = Literal["global", "within", "local"]
MODES: tuple[Mode, ...] = get_args(Mode)
Kernel = Literal[Mode, "tree"]
KERNELS: tuple[Kernel, ...] = get_args(Kernel)

SECONDS_TO_START_A_GPU = 1.0
CELLS_A_SECOND = {"sequence": (2e9, 2e11), "tree": (1.5e9, 2e10)}
"""On one CPU thread, as measured, and on a full GPU, as a cautious share of its static ceiling."""
GPU_THREADS = 50_000
THREADS_TO_A_PAIR = 256


class Workload(NamedTuple):
    """What `auto` weighs."""

    cells: float = 0
    pairs: float = 1
    query_size: float = 1
    threads: int = 1

    def repays_a_gpu(self, kernels: Sequence[Kernel]) -> bool:
        """A few pairs cannot fill a GPU, however long they are."""
        on_a_thread, on_a_gpu = CELLS_A_SECOND["tree" if "tree" in kernels else "sequence"]
        busy = self.pairs * min(self.query_size / 8, THREADS_TO_A_PAIR) / GPU_THREADS
        seconds = SECONDS_TO_START_A_GPU + self.cells / (on_a_gpu * min(busy, 1))
        return seconds < self.cells / (on_a_thread * self.threads)


SMALL = Workload()


class BackendError(GpualignError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"the {self.name} back end does not work here: {self.cause}"


def choose_backend(
    name: str | None, kernels: Sequence[Kernel] = (), work: Workload = SMALL
) -> "Backend":
    """The back end for one job that needs these kernels. `auto` or None weighs its `work`."""
    if name not in (None, "auto"):
        return _opened(str(name), kernels, None)
    try:
        host = _opened("cpu", kernels, None)
    except BackendError:
        host = _opened("reference", kernels, None)
    if host.name == "reference" or (work.cells and work.repays_a_gpu(kernels)):
        with suppress(BackendError):
            return _opened("cuda", kernels, host)
    return host


_package = cache(import_module)


def _opened(name: str, kernels: Sequence[Kernel], fallback: "Backend | None") -> "Backend":
    backend: Backend = _package(f"{__name__}.{name}").open_backend(kernels, fallback)
    return backend
