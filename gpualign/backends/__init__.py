"""The three places where the recurrences run, and which of them work on this machine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple, get_args

from gpualign.arrays import Ints
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.errors import GpualignError

BackendName = Literal["cuda", "cpu", "reference"]
BACKEND_NAMES: tuple[BackendName, ...] = get_args(BackendName)

# Starting CUDA takes about a second, in which the CPU does this many cells.
CELLS_WORTH_A_GPU = 5 * 10**9


class Status(NamedTuple):
    """`detail` describes the hardware or, where a back end does not work, says how to get it."""

    works: bool
    detail: str


@dataclass(frozen=True)
class Backend:
    """A back end by name. Its code is imported on first use, so that a choice costs nothing."""

    name: BackendName

    def sequence_scores(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
    ) -> Ints:
        return _kernel(self.name, "sequence", "scores")(queries, targets, pairs, shifts, costs)

    def tree_distances(
        self, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts
    ) -> Ints:
        return _kernel(self.name, "tree", "distances")(queries, targets, pairs, costs)


@cache
def _kernel(backend: str, module: str, function: str) -> Callable[..., Ints]:
    kernel: Callable[..., Ints] = getattr(import_module(f"{__name__}.{backend}.{module}"), function)
    return kernel


@cache
def status_of(name: BackendName) -> Status:
    status: Status = import_module(f"{__name__}.{name}").status()
    return status


def choose_backend(name: str, cells: float) -> Backend:
    """The back end asked for or, for `"auto"`, the fastest one for a job of this many cells."""
    if name == "auto":
        candidates = BACKEND_NAMES if cells >= CELLS_WORTH_A_GPU else ("cpu", "cuda", "reference")
        return next(Backend(each) for each in candidates if status_of(each).works)
    if name not in BACKEND_NAMES:
        raise GpualignError(f"unknown back end {name!r}; use auto, {', '.join(BACKEND_NAMES)}")
    if not status_of(name).works:
        raise GpualignError(f"the {name} back end does not work here: {status_of(name).detail}")
    return Backend(name)
