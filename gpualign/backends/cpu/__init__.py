"""SIMD kernels, compiled by Numba for the processor at hand."""

from importlib import import_module

from gpualign.backends import BackendError
from gpualign.backends.anchors import Steps, StepScores, room_for
from gpualign.backends.base import Backend, HostBackend, TileSize
from gpualign.backends.problems import EditCosts, LinkCosts, Sequences, Trees
from gpualign.backends.trials import Records, pairs_of
from gpualign.support.jit import NUMBA_PROBLEM


def open_backend(*_: object) -> Backend:
    if NUMBA_PROBLEM:
        raise BackendError("cpu", NUMBA_PROBLEM)
    return CpuBackend()


class CpuBackend(HostBackend):
    """The kernels' modules need Numba, so they are imported on first use."""

    name = "cpu"
    tile_size = TileSize(segments=1, cells=2 * 10**8, pairs=1 << 16)
    remote_tile_size = TileSize(segments=1, cells=4 * 10**9, pairs=1 << 18)

    def describe(self) -> str:
        return str(import_module(f"{__name__}.simd").INSTRUCTION_SET)

    def align(
        self,
        rows: Records,
        trials: Records,
        queries: Sequences,
        targets: Sequences,
        costs: LinkCosts,
    ) -> None:
        from gpualign.backends.cpu.sequence import align

        align(rows, trials, queries, targets, costs)

    def edit(
        self, rows: Records, trials: Records, queries: Trees, targets: Trees, costs: EditCosts
    ) -> None:
        from gpualign.backends.cpu.tree import distances

        pairs, slots = pairs_of(rows, trials)
        trials["score"][slots] = distances(queries, targets, pairs, costs)

    def locate(
        self, rows: Records, trials: Records, queries: Steps, targets: Steps, scores: StepScores
    ) -> Records:
        from gpualign.backends.cpu.anchors import locate

        locate(rows, trials, queries, targets, scores, found := room_for(self, rows))
        return found
