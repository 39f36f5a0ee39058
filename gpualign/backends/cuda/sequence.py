"""Mongeau–Sankoff scores on a GPU.

Every pair first runs in the shared-memory kernel. The few that it rejects, because of a long
group or a long query, run again with ring buffers in global memory.
"""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from numpy.typing import DTypeLike

from gpualign.backends import Mode
from gpualign.backends.cuda import plan
from gpualign.backends.cuda.device import Device
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.support.arrays import Ints

SOURCE = "sequence.cu"
TOO_DEEP = -1
NO_LIMIT = 2**31 - 1
BYTES_PER_PAIR = 32  # its target, shift and score and, at worst, a run of its own
WARPS_PER_PROCESSOR = 8  # as in the kernel's launch bounds


def kernel_name(rows: int, mode: Mode, *, shared: bool) -> str:
    return f"align<{rows}, {get_args(Mode).index(mode)}, {str(shared).lower()}>"


def scores(
    gpu: Device,
    queries: Sequences,
    targets: Sequences,
    pairs: Pairs,
    shifts: Ints,
    costs: LinkCosts,
    shapes: tuple[int, ...] | None = None,
) -> Ints:
    """`shapes` are the rows per lane that the first pass may choose from; all by default."""
    result = np.empty(len(shifts), np.int32)
    aligner = _Aligner(gpu, queries, targets, costs, shapes or plan.SHARED_ROWS)
    size = max(1, gpu.free_memory() // BYTES_PER_PAIR)
    for start in range(0, len(result), size):
        tile = slice(start, start + size)
        result[tile] = aligner.scores(pairs.take(tile), shifts[tile])
    return result


def _as(dtype: DTypeLike, array: Ints) -> Ints:
    """Cast to the dtype that the kernel declares, since it would silently misread any other."""
    return np.asarray(array, dtype)


def _arrays_of(batch: Sequences) -> Iterator[Ints]:
    types = np.int64, np.int16, np.int32, np.int64
    return map(_as, types, (batch.starts, batch.codes, batch.lengths, batch.totals))


class _Aligner:
    """Two batches and their costs, resident on one GPU."""

    def __init__(
        self,
        gpu: Device,
        queries: Sequences,
        targets: Sequences,
        costs: LinkCosts,
        shapes: tuple[int, ...],
    ):
        self.shapes = shapes
        self.gpu, self.queries, self.targets, self.mode = gpu, queries, targets, costs.mode
        self.max_group = min(costs.max_group or NO_LIMIT, NO_LIMIT)
        slope = costs.k1 - costs.k2 * (costs.mode == "local")
        self.problem = (
            *gpu.resident(queries, *_arrays_of(queries)),
            *gpu.resident(targets, *_arrays_of(targets)),
            *gpu.resident(costs, _as(np.int32, costs.weights), _as(np.int16, costs.shifted)),
            *map(np.int32, (len(costs.weights), 2 * costs.k1, slope, self.max_group)),
        )

    def scores(self, pairs: Pairs, shifts: Ints) -> Ints:
        result = self._run(pairs, shifts, None)
        left = np.flatnonzero(result == TOO_DEEP)
        if len(left):
            buckets = plan.by_rings(self.queries, self.targets, pairs.take(left), self.max_group)
            for bucket, rings in buckets:
                chosen = left[bucket]
                result[chosen] = self._run(pairs.take(chosen), shifts[chosen], rings)
        return result

    def _run(self, pairs: Pairs, shifts: Ints, rings: plan.Rings | None) -> Ints:
        """Launch the kernels, with the ring buffers in shared memory if `rings` is None."""
        gpu, shared = self.gpu, rings is None
        result = gpu.allocate(len(shifts), np.int32)
        tile = gpu.upload(_as(np.int32, pairs.targets)), gpu.upload(_as(np.uint8, shifts)), result
        shapes = self.shapes if shared else (plan.SCRATCH_ROWS,)
        for launch in plan.launches(self.queries, self.targets, pairs, shapes):
            warps, scratch = launch.tasks, result  # any array will do where there are no rings
            if rings:
                room = max(1, gpu.free_memory() // (4 * rings.ints))
                warps = min(warps, room, WARPS_PER_PROCESSOR * gpu.processors)
                scratch = gpu.allocate(warps * rings.ints, np.int32)
            memory = scratch, *map(np.int32, rings or (0, 0))
            work = gpu.upload(launch.runs), np.int32(len(launch.runs)), np.int32(launch.tasks)
            kernel = kernel_name(launch.rows, self.mode, shared=shared)
            gpu.launch(SOURCE, kernel, warps, plan.WARP, *self.problem, *tile, *work, *memory)
        return gpu.download(result)
