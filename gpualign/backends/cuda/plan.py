"""Decides how pairs of sequences are laid out on warps. The terms are those of sequence.cu."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends.problems import Pairs, Sequences
from gpualign.support.arrays import Ints, starts_of

WARP = 32
WINDOW = 8
SHARED_ROWS = (4, 8, 12)
SCRATCH_ROWS = 8
STEP_OVERHEAD = 3  # The fixed cost of a wavefront step, in rows.

_note_ranges: WeakKeyDictionary[Sequences, tuple[Ints, Ints]] = WeakKeyDictionary()


class Runs(NamedTuple):
    """Runs of consecutive pairs with the same query. Planning time is per run, not per pair."""

    firsts: Ints
    counts: Ints
    queries: Ints

    @classmethod
    def of(cls, queries: Ints) -> "Runs":
        firsts = np.append(0, np.flatnonzero(queries[1:] != queries[:-1]) + 1)
        return cls(firsts, np.diff(firsts, append=len(queries)), queries[firsts])


class Rings(NamedTuple):
    """The sizes of a warp's two ring buffers, when they are in global memory."""

    records: int
    posts: int

    @property
    def ints(self) -> int:
        return WARP * (self.records * SCRATCH_ROWS + self.posts * (SCRATCH_ROWS + 2))


class Launch(NamedTuple):
    rows: int
    runs: Ints
    """int32, with the kernel's `Run` in each row."""
    tasks: int
    """A task is as many pairs as fill one warp."""


def launches(
    queries: Sequences, targets: Sequences, pairs: Pairs, shapes: tuple[int, ...]
) -> Iterator[Launch]:
    """Bucket the runs by the number of rows per lane that is estimated to be fastest."""
    runs = Runs.of(pairs.queries)
    rows = np.array(shapes)[:, None]
    members = -(-queries.sizes[runs.queries] // rows)
    team_sizes = np.minimum(members, WARP)
    tasks = -(-runs.counts // (WARP // team_sizes))
    steps = targets.sizes[pairs.targets[runs.firsts + runs.counts // 2]] + team_sizes - 1
    time = np.where(members > WARP, np.inf, tasks * steps * (rows + STEP_OVERHEAD))
    buckets = time.argmin(axis=0)
    for bucket in np.unique(buckets):
        chosen = buckets == bucket
        first_tasks = starts_of(tasks[bucket, chosen])
        columns = [first_tasks[:-1], *(column[chosen] for column in (*runs, team_sizes[bucket]))]
        table = np.stack(columns, axis=1).astype(np.int32)
        yield Launch(int(rows[bucket, 0]), table, int(first_tasks[-1]))


def by_rings(
    queries: Sequences, targets: Sequences, pairs: Pairs, max_group: int
) -> Iterator[tuple[Ints, Rings]]:
    """Bucket pairs by the ring buffer sizes that their longest possible groups need."""
    m, n = queries.sizes[pairs.queries], targets.sizes[pairs.targets]
    shortest_a, longest_a = (each[pairs.queries] for each in _note_range(queries))
    shortest_b, longest_b = (each[pairs.targets] for each in _note_range(targets))
    # The paper's F and C.
    fragments = np.minimum(-(-longest_a // shortest_b), n).clip(max=max_group)
    consolidated = np.minimum(-(-longest_b // shortest_a), m).clip(max=max_group)

    # A post is kept until the lowest member that needs it has read it, maybe strips later.
    members = -(-consolidated // SCRATCH_ROWS)
    strips = np.minimum(-(-members // WARP), (m - 1) // (WARP * SCRATCH_ROWS))
    lifetimes = members + strips * (n - 1) + 1

    keys = _bits(np.maximum(fragments, WINDOW)) * 64 + _bits(lifetimes)
    for key in np.unique(keys).tolist():
        yield np.flatnonzero(keys == key), Rings(1 << key // 64, 1 << key % 64)


def _bits(sizes: Ints) -> Ints:
    """The exponent of the least power of two that holds each size."""
    return np.asarray(np.frexp(sizes - 1)[1])


def _note_range(batch: Sequences) -> tuple[Ints, Ints]:
    """The length of each sequence's shortest note, and of its longest."""
    if batch not in _note_ranges:
        notes = batch.lengths[: batch.starts[-1]], batch.starts[:-1]
        _note_ranges[batch] = np.minimum.reduceat(*notes), np.maximum.reduceat(*notes)
    return _note_ranges[batch]
