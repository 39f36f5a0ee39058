"""Tree edit distances on a GPU: one launch, over plans that are made once for each batch."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends.cuda.device import Device
from gpualign.backends.portable import along, each_row, portable, raise_to
from gpualign.backends.problems import EditCosts, Trees
from gpualign.backends.subtrees import (
    MOST_BYTES,
    Rows,
    distinct_subtrees,
    require_room,
    roots_are_linked,
    table_rows,
)
from gpualign.backends.trials import Records
from gpualign.support.arrays import Ints, runs_within, starts_of
from gpualign.support.parallel import thread_count, threaded_map

SOURCE, KERNEL = "tree.cu", "edit"
WARP = 32
MOST_WARPS_IN_A_BLOCK = 8
WARPS_ON_A_PROCESSOR = 24  # As in the kernel's launch bounds.
NODES_AT_ONCE = 1 << 20
TOO_MANY = 2**31 - 1


class _Queries(NamedTuple):
    rows: Rows
    id_starts: Ints
    labels: Ints


class _Targets(NamedTuple):
    """Forests are listed by tree, then by level. A tree's last level is its whole forest."""

    nodes: Ints
    forests: Ints
    forest_starts: Ints
    level_starts: Ints
    ids: Ints


Plan = TypeVar("Plan", _Queries, _Targets)
_plans: WeakKeyDictionary[Trees, tuple[Any, dict[object, Any]]] = WeakKeyDictionary()


def edit(
    gpu: Device, rows: Records, trials: Records, queries: Trees, targets: Trees, costs: EditCosts
) -> None:
    rootless = roots_are_linked(queries, targets, costs)
    own, other = (
        _planned(_plan_queries, queries, rootless),
        _planned(_plan_targets, targets, rootless),
    )
    rooms = gpu.zeros(2, np.int32)
    gpu.run(_measure, rows, trials, own, other, rooms)
    linked_room, column_room = gpu.download(rooms).tolist()
    require_room(4 * (linked_room + column_room))

    # A warp is enough for a pair, unless the pairs are too few to fill the GPU.
    pairs, full = int(rows["count"].sum()), WARPS_ON_A_PROCESSOR * gpu.processors
    ints = min(gpu.free_memory(), 2 * MOST_BYTES) // 4
    warps = full // max(min(pairs, ints // (linked_room + column_room)), 1)
    warps = max(min(warps, MOST_WARPS_IN_A_BLOCK, (ints - linked_room) // column_room), 1)
    room, shares = (
        linked_room + warps * column_room,
        gpu.shares(len(rows), int(rows["count"].max())),
    )
    blocks = max(min(len(rows) * shares, full // warps, ints // room), 1)
    work = blocks, WARP * warps, shares, rows, len(rows), trials
    prices = costs.relabel, costs.relabel.shape[1], costs.indel
    scratch = gpu.empty(blocks * room, np.int32), linked_room, column_room
    gpu.launch(SOURCE, KERNEL, *work, own, other[:-1], prices, scratch)


@portable
def _measure(
    rows: Records, trials: Records, queries: _Queries, targets: _Targets, rooms: Ints
) -> None:
    """A warp holds the current column, and one for each keyroot that a leaf can be inside."""
    for number in each_row(rows):
        query, sheets = rows[number]["query"], queries.rows.starts[2 * rows[number]["query"] :]
        ids = queries.id_starts[query + 1] - queries.id_starts[query]
        height = max(sheets[1] - sheets[0], sheets[2] - sheets[1])
        for place in along(rows[number]["count"]):
            target = trials[rows[number]["first"] + place]["target"]
            levels = targets.level_starts[target + 1] - targets.level_starts[target]
            raise_to(rooms, 0, min(ids * targets.ids[target], TOO_MANY))
            raise_to(rooms, 1, min((levels + 2) * height, TOO_MANY))


def _planned(make: Callable[[Trees, bool], Plan], trees: Trees, rootless: bool) -> Plan:
    """Its copy on a device lives as long as the batch. Batches do not wait for each other."""
    lock, plans = _plans.setdefault(trees, (Lock(), {}))
    with lock:
        if (make, rootless) not in plans:
            plans[make, rootless] = make(trees, rootless)
        plan: Plan = plans[make, rootless]
    return plan


def _plan_queries(trees: Trees, rootless: bool) -> _Queries:
    everyone, labels = np.arange(len(trees)), int(trees.labels.max()) + 1
    nodes, subtrees = distinct_subtrees(trees, everyone, labels, rootless=rootless, together=False)
    return _Queries(table_rows(nodes, subtrees), subtrees.starts, subtrees.labels.copy())


def _plan_targets(trees: Trees, rootless: bool) -> _Targets:
    """Runs of trees are planned in parallel."""
    plan = partial(_plan_run, trees, rootless, int(trees.labels.max()) + 1)
    runs = threaded_map(plan, runs_within(trees.sizes, NODES_AT_ONCE), thread_count(None))
    nodes, forests, per_level, levels, ids = map(np.concatenate, zip(*runs, strict=True))
    return _Targets(nodes, forests, starts_of(per_level), starts_of(levels), ids)


def _plan_run(trees: Trees, rootless: bool, labels: int, run: tuple[int, int]) -> tuple[Ints, ...]:
    nodes, subtrees = distinct_subtrees(
        trees, np.arange(*run), labels, rootless=rootless, together=False
    )
    sizes, ids = np.diff(nodes.starts), np.diff(subtrees.starts)
    node_labels = subtrees.labels[np.repeat(subtrees.starts[:-1], sizes) + nodes.ids]
    is_keyroot = nodes.reaches[np.arange(1, len(node_labels) + 1) - nodes.spans] == nodes.spans

    levels = np.maximum.reduceat(subtrees.levels, subtrees.starts[:-1]) + 1
    level_starts, roots = starts_of(levels), np.flatnonzero(subtrees.has_table)
    keys = (
        np.append(
            level_starts[1:], np.repeat(level_starts[:-1], ids)[roots] + subtrees.levels[roots]
        )
        - 1
    )
    firsts = np.append(nodes.starts[:-1], subtrees.examples[roots] + 1 - subtrees.sizes[roots])
    firsts += trees.starts[run[0]] - rootless * run[0]
    forests = np.stack([firsts, np.append(sizes, subtrees.sizes[roots])], 1, dtype=np.int32)
    return (
        np.stack([nodes.ids, nodes.spans, node_labels, is_keyroot], 1, dtype=np.int32),
        forests[np.argsort(keys, kind="stable")],
        np.bincount(keys),
        levels,
        ids,
    )
