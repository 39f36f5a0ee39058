"""Launches kernels/tree.cu once for each level of keyroots, over as many pairs as memory holds."""

from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends.cuda.device import Device
from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.backends.subtrees import (
    MOST_BYTES,
    Nodes,
    Subtrees,
    distinct_subtrees,
    require_room,
    roots_are_linked,
    table_rows,
)
from gpualign.support.arrays import Ints, starts_of

KERNELS = KEYROOTS, WHOLE_TREES = "fill_tables<true>", "fill_tables<false>"
WARPS_IN_BLOCK = 4
WARPS_ON_PROCESSOR = 32  # must match the kernel's launch bounds


def _subtrees_per_tree(trees: Trees, rootless: bool) -> tuple[Nodes, Subtrees]:
    everyone, labels = np.arange(len(trees)), int(trees.labels.max()) + 1
    return distinct_subtrees(trees, everyone, labels, rootless=rootless, together=False)


class _Queries:
    """`arrays` go to the device; the rest hold a value for each tree."""

    def __init__(self, trees: Trees, rootless: bool) -> None:
        nodes, subtrees = _subtrees_per_tree(trees, rootless)
        rows = table_rows(nodes, subtrees)
        self.arrays = (*rows, subtrees.starts, subtrees.labels.copy())
        self.ids = np.diff(subtrees.starts)
        self.rows = np.diff(rows.starts).reshape(-1, 2).max(axis=1)


class _Targets:
    """Forests are listed by level, then tree. Level 0, the leaves', holds the whole trees."""

    def __init__(self, trees: Trees, rootless: bool) -> None:
        everyone, (nodes, subtrees) = np.arange(len(trees)), _subtrees_per_tree(trees, rootless)
        self.ids = np.diff(subtrees.starts)
        self.levels = np.maximum.reduceat(subtrees.levels, subtrees.starts[:-1])

        sizes = np.diff(nodes.starts)
        labels = subtrees.labels[np.repeat(subtrees.starts[:-1], sizes) + nodes.ids]
        is_keyroot = nodes.reaches[np.arange(1, len(labels) + 1) - nodes.spans] == nodes.spans

        roots = np.flatnonzero(subtrees.has_table)
        owners = np.repeat(everyone, self.ids)[roots]
        keys = np.append(everyone, subtrees.levels[roots].astype(np.int64) * len(trees) + owners)
        firsts = np.append(nodes.starts[:-1], subtrees.examples[roots] + 1 - subtrees.sizes[roots])
        forests = np.stack([firsts, np.append(sizes, subtrees.sizes[roots])], 1, dtype=np.int32)
        self.arrays = (
            np.stack([nodes.ids, nodes.spans, labels, is_keyroot], 1, dtype=np.int32),
            forests[np.argsort(keys, kind="stable")],
            starts_of(np.bincount(keys, minlength=(self.levels.max() + 1) * len(trees))),
        )


Side = TypeVar("Side", _Queries, _Targets)
_PLANS: WeakKeyDictionary[Trees, dict[object, Any]] = WeakKeyDictionary()
_PLANNING = Lock()


def _planned(side: type[Side], trees: Trees, rootless: bool) -> Side:
    """Return a batch's cached plan. Its copy on the device lives as long as the plan does."""
    with _PLANNING:
        plans = _PLANS.setdefault(trees, {})
        if (side, rootless) not in plans:
            plans[side, rootless] = side(trees, rootless)
        plan: Side = plans[side, rootless]
    return plan


def distances(gpu: Device, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts) -> Ints:
    gains = np.empty(len(pairs.queries), np.int32)
    if not len(gains):
        return gains
    rootless = roots_are_linked(queries, targets, pairs, costs)
    rows, columns = _planned(_Queries, queries, rootless), _planned(_Targets, targets, rootless)
    sizes = rows.ids[pairs.queries] * columns.ids[pairs.targets]
    require_room(4 * int(sizes.max()))
    ends = sizes.cumsum()
    half = min(gpu.free_memory(), 2 * MOST_BYTES) // 8  # in ints: for `linked`, and for columns
    start = 0
    while start < len(gains):
        limit = ends[start] - sizes[start] + half
        part = slice(start, max(start + 1, int(np.searchsorted(ends, limit, "right"))))
        linked_starts = starts_of(sizes[part])
        gains[part] = _gains(gpu, rows, columns, pairs.take(part), linked_starts, costs, half)
        start = part.stop
    unlinked = queries.sizes[pairs.queries] + targets.sizes[pairs.targets] - 2 * rootless
    return np.asarray(costs.indel * unlinked - gains, np.int32)


def _gains(
    gpu: Device,
    queries: _Queries,
    targets: _Targets,
    pairs: Pairs,
    linked_starts: Ints,
    costs: EditCosts,
    most_scratch: int,
) -> Ints:
    count, levels = len(pairs.queries), int(targets.levels[pairs.targets].max())
    # The current column, and one for each keyroot that a leaf can be inside, itself included.
    room = (levels + 3) * int(queries.rows[pairs.queries].max())
    require_room(4 * room * WARPS_IN_BLOCK)
    tasks = count * int(targets.ids[pairs.targets].max())
    warps = min(gpu.processors * WARPS_ON_PROCESSOR, most_scratch // room, tasks)
    blocks = max(1, warps // WARPS_IN_BLOCK)
    gains = gpu.allocate(count, np.int32)
    arguments = (
        *gpu.resident(queries, *queries.arrays),
        *gpu.resident(targets, *targets.arrays),
        *(gpu.upload(np.asarray(indices, np.int32)) for indices in pairs),
        gpu.upload(linked_starts),
        np.int32(count),
        gpu.upload(costs.relabel),
        np.int32(costs.relabel.shape[1]),
        np.int32(costs.indel),
        gpu.allocate(int(linked_starts[-1]), np.int32),
        gpu.allocate(blocks * WARPS_IN_BLOCK * room, np.int32),
        np.int32(room),
        gains,
    )
    for level in [*range(1, levels + 1), 0]:
        kernel, shares = (KEYROOTS, warps // count + 1) if level else (WHOLE_TREES, 1)
        place = np.int64(level * len(targets.ids)), np.int32(shares)
        gpu.launch("tree.cu", kernel, blocks, 32 * WARPS_IN_BLOCK, *arguments, *place)
    return gpu.download(gains)
