"""Plans Zhang–Shasha for the fast back ends, as docs/tree-kernels.md describes.

Both maximise the gain over deleting one tree and inserting the other. The query supplies the rows
of every forest table and the target its columns. Equal subtrees share an id (hash consing).
Hot loops cast indices to `np.uint64`, which removes Numba's check for a negative index.
"""

from typing import NamedTuple

import numpy as np

from gpualign.backends.problems import EditCosts, Trees
from gpualign.support.arrays import Bools, Ints, starts_of
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

MOST_BYTES = 2 << 30
SHAPE_BITS = 28


class Nodes(NamedTuple):
    """Forests end to end, in postorder."""

    starts: Ints
    ids: Ints
    """The id of the node's subtree."""
    spans: Ints
    reaches: Ints
    """For a leaf, the span of the highest node that starts with it; 0 for other nodes."""


class Subtrees(NamedTuple):
    """The distinct subtrees of each group of forests. In each group, id 0 means no subtree."""

    starts: Ints
    examples: Ints
    """The index of one node whose subtree has this id."""
    labels: Ints
    sizes: Ints
    bare: Ints
    """The id of a leaf with the same label."""
    levels: Ints
    """0 for a leaf. A keyroot's table depends only on the tables of lower levels."""
    shapes: Ints
    """One bit for each of the last `SHAPE_BITS` nodes, set for a leaf."""
    has_table: Bools
    """Whether it is an inner node and, somewhere, a keyroot."""


class Rows(NamedTuple):
    """The rows of all forest tables, in sheets that each number their rows from 0. For query `q`,
    sheet `2 * q` stacks the tables of its keyroots, and sheet `2 * q + 1` is its whole forest."""

    starts: Ints
    empties: Ints
    """For each sheet, how many rows at its top stand for the tables' empty forests."""
    ids: Ints
    """The last subtree of the row's forest."""
    lefts: Ints
    """The row of the forest to the left of that subtree."""
    floors: Ints
    """The number of nodes in earlier tables. A table's gains are offset by the most that those
    could gain, so that one running maximum serves the whole sheet."""
    below: Ints
    """For each subtree, the row of the first sheet that holds its children."""


class TooLargeError(GpualignError):
    """The trees exceed the memory limit. This is an input error, not a failure of the device."""


def require_room(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLargeError(
            f"two trees are too large to compare: they need {size / 2**30:.1f} GiB, and the limit "
            f"is {MOST_BYTES >> 30} GiB; prune them or compare excerpts"
        )


def roots_are_linked(queries: Trees, targets: Trees, costs: EditCosts) -> bool:
    """Whether all roots link for free. Then a best mapping links them, so they can be left out."""
    return not costs.relabel[queries.root_labels][:, targets.root_labels].any()


def distinct_subtrees(
    trees: Trees, chosen: Ints, labels: int, *, rootless: bool, together: bool
) -> tuple[Nodes, Subtrees]:
    """Number the subtrees of the chosen trees, `together` or per tree, without roots if asked."""
    sizes = trees.sizes[chosen] - rootless
    groups = np.array([0, len(chosen)]) if together else np.arange(len(chosen) + 1)
    starts = starts_of(sizes)
    nodes = Nodes(starts, *np.empty((3, starts[-1]), np.int32))
    room = 2 * int(starts[-1]) + len(groups)  # each node may add its own id and a `bare` one
    columns = [*np.empty((6, room), np.int32), np.zeros(room, bool)]
    found = Subtrees._make([np.empty_like(groups), *columns])
    slots = np.zeros(2 << int(starts[-1] if together else sizes.max()).bit_length(), np.int32)
    leaves = np.zeros(labels, np.int32)
    firsts = trees.starts[chosen]
    _number_subtrees(trees.labels, trees.spans, firsts, groups, leaves, slots, nodes, found)
    count = found.starts[-1]
    return nodes, Subtrees._make([found.starts, *(column[:count] for column in columns)])


def tree_ids(trees: Trees) -> Ints:
    """A number for each tree, which equal trees share."""
    everyone, labels = np.arange(len(trees)), int(trees.labels.max(initial=0)) + 1
    nodes, _ = distinct_subtrees(trees, everyone, labels, rootless=False, together=True)
    return np.asarray(nodes.ids[trees.starts[1:] - 1])


def table_rows(nodes: Nodes, subtrees: Subtrees) -> Rows:
    """Lay out the table rows of queries that `distinct_subtrees` numbered per tree."""
    empties, sizes = np.ones((2, 2 * len(nodes.starts) - 2), np.int64)
    empties[0::2] += np.add.reduceat(subtrees.has_table, subtrees.starts[:-1], dtype=np.int64)
    stacked = subtrees.sizes * subtrees.has_table
    sizes[0::2] += np.add.reduceat(stacked, subtrees.starts[:-1], dtype=np.int64)
    sizes[1::2] += nodes.starts[1:] - nodes.starts[:-1]
    require_room(256 * int(sizes.max()))  # room for a few columns; also keeps gains in 31 bits
    starts = starts_of(sizes)
    below = np.zeros(len(subtrees.labels), np.int32)
    rows = Rows._make([starts, empties, *np.zeros((3, starts[-1]), np.int32), below])
    _fill_rows(nodes, subtrees, rows)
    return rows


@jit
def _number_subtrees(
    labels: Ints,
    spans: Ints,
    firsts: Ints,
    groups: Ints,
    leaves: Ints,
    slots: Ints,
    nodes: Nodes,
    found: Subtrees,
) -> None:
    """Look up leaves by label in `leaves`, and inner nodes in the hash table `slots` by label and
    children's ids. In both, entries left by earlier groups count as free."""
    ids, own_spans, mask = nodes.ids, nodes.spans, len(slots) - 1

    def find(node: int, label: int, span: int, base: int) -> int:
        """The slot of this inner node's subtree, or else a free one."""
        digest, back = label, 1
        while back < span:
            digest = (digest + int(ids[np.uint64(node - back)])) * 0x5BD1E995 & 0xFFFFFFFF
            digest ^= digest >> 15
            back += int(own_spans[np.uint64(node - back)])
        slot = digest & mask
        while slots[np.uint64(slot)] > base:
            known = np.uint64(slots[np.uint64(slot)])
            if found.sizes[known] == span and found.labels[known] == label:
                other, back = int(found.examples[known]), 1
                while back < span and ids[np.uint64(node - back)] == ids[np.uint64(other - back)]:
                    back += int(own_spans[np.uint64(node - back)])
                if back == span:
                    break
            slot = (slot + 1) & mask
        return slot

    def add(index: int, node: int, label: int, size: int, leaf: int, base: int) -> None:
        level, shape, back = int(size > 1), int(size == 1), 1
        while back < size:
            child = np.uint64(base + int(ids[np.uint64(node - back)]))
            shape |= int(found.shapes[child]) << min(back, SHAPE_BITS)
            back += int(found.sizes[child])
            is_keyroot = back < size
            level = max(level, int(found.levels[child]) + is_keyroot)
            found.has_table[child] |= is_keyroot & (found.sizes[child] > 1)
        new = np.uint64(index)
        found.examples[new], found.labels[new], found.sizes[new] = node, label, size
        found.levels[new], found.shapes[new] = level, shape & ((1 << SHAPE_BITS) - 1)
        found.bare[new] = leaf - base

    count = 0
    for group in range(len(groups) - 1):
        base = found.starts[group] = count
        found.labels[base] = found.sizes[base] = found.levels[base] = found.bare[base] = 0
        count += 1
        for forest in range(groups[group], groups[group + 1]):
            first, end = int(nodes.starts[forest]), int(nodes.starts[forest + 1])
            offset = int(firsts[forest]) - first
            for node in range(first, end):
                source = np.uint64(offset + node)
                label, span = int(labels[source]), int(spans[source])
                own_spans[np.uint64(node)] = span
                nodes.reaches[np.uint64(node)] = 0
                nodes.reaches[np.uint64(node + 1 - span)] = span
                if leaves[np.uint64(label)] <= base:
                    add(count, node, label, 1, count, base)
                    leaves[label] = count
                    count += 1
                subtree = int(leaves[np.uint64(label)])
                if span > 1:
                    slot = np.uint64(find(node, label, span, base))
                    if slots[slot] <= base:
                        add(count, node, label, span, subtree, base)
                        slots[slot] = count
                        count += 1
                    subtree = int(slots[slot])
                ids[np.uint64(node)] = subtree - base
            while end > first:
                found.has_table[base + ids[end - 1]] = own_spans[end - 1] > 1
                end -= int(own_spans[end - 1])
    found.starts[len(groups) - 1] = count


@jit
def _fill_rows(nodes: Nodes, subtrees: Subtrees, rows: Rows) -> None:
    def add_table(sheet: int, table: int, floor: int, first: int, size: int) -> None:
        top, start = int(rows.starts[sheet]), int(rows.empties[sheet]) + floor
        rows.floors[top + table] = floor
        for i in range(size):
            left = i - int(nodes.spans[first + i])
            rows.ids[top + start + i] = nodes.ids[first + i]
            rows.lefts[top + start + i] = table if left < 0 else start + left
            rows.floors[top + start + i] = floor

    for query in range(len(nodes.starts) - 1):
        base, table, floor = int(subtrees.starts[query]), 1, 0
        for subtree in range(base, subtrees.starts[query + 1]):
            if subtrees.has_table[subtree]:
                size = int(subtrees.sizes[subtree]) - 1
                first = int(subtrees.examples[subtree]) - size
                add_table(2 * query, table, floor, first, size)
                for i in range(1, size + 1):
                    if nodes.spans[first + i] == i + 1:
                        last_child = rows.empties[2 * query] + floor + i - 1
                        rows.below[base + nodes.ids[first + i]] = last_child
                table, floor = table + 1, floor + size
        first = int(nodes.starts[query])
        add_table(2 * query + 1, 0, 0, first, int(nodes.starts[query + 1]) - first)
