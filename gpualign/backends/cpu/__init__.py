"""SIMD kernels, compiled by Numba for the processor at hand."""

from importlib import import_module

from gpualign.backends import BackendError
from gpualign.backends.base import Backend, TileSize
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.support.arrays import Ints
from gpualign.support.jit import NUMBA_PROBLEM


def open_backend(*_: object) -> Backend:
    if NUMBA_PROBLEM:
        raise BackendError("cpu", NUMBA_PROBLEM)
    return CpuBackend()


class CpuBackend(Backend):
    """The kernels' modules need Numba, so they are imported on first use."""

    name = "cpu"
    tile_size = TileSize(segments=1, cells=2 * 10**8, pairs=1 << 16)
    remote_tile_size = TileSize(segments=1, cells=4 * 10**9, pairs=1 << 18)

    def describe(self) -> str:
        return str(import_module(f"{__name__}.simd").INSTRUCTION_SET)

    def sequence_scores(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
    ) -> Ints:
        from gpualign.backends.cpu.sequence import scores

        return scores(queries, targets, pairs, shifts, costs)

    def tree_distances(
        self, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts
    ) -> Ints:
        from gpualign.backends.cpu.tree import distances

        return distances(queries, targets, pairs, costs)
