"""Plans Zhang–Shasha for the fast back ends, as docs/tree-kernels.md describes.

Both maximise the gain over deleting one tree and inserting the other. The query supplies the rows
of every forest table and the target its columns; a subtree that recurs is worked on once.
"""

from typing import NamedTuple

import numpy as np

from gpualign.arrays import Bools, Ints, starts_of
from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.errors import GpualignError
from gpualign.jit import jit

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
    """The distinct subtrees of groups of forests. Ids count from 0, no subtree, in each group."""

    starts: Ints
    examples: Ints
    """A node that has the id."""
    labels: Ints
    sizes: Ints
    bare: Ints
    """The id of a leaf with the same label."""
    levels: Ints
    """0 for a leaf. The table of a keyroot needs only those of lower levels."""
    shapes: Ints
    """One bit for each of the last `SHAPE_BITS` nodes, set for a leaf."""
    has_table: Bools
    """Whether it is an inner node and, somewhere, a keyroot."""


class Rows(NamedTuple):
    """The rows of all forest tables. Query `q` has two sheets of them, numbered from 0 in each:
    sheet `2 * q` stacks the tables of its keyroots, and sheet `2 * q + 1` is its whole forest."""

    starts: Ints
    ids: Ints
    """The last subtree of the row's forest; 0 for the empty forest that starts each table."""
    lefts: Ints
    """The row of the forest to the left of that subtree."""
    floors: Ints
    """The first row of the row's table."""
    below: Ints
    """For each subtree, the row of the first sheet that holds its children."""


def require_room(size: int) -> None:
    if size > MOST_BYTES:
        raise GpualignError(
            f"two trees are too large to compare: they need {size / 2**30:.1f} GiB, and the limit "
            f"is {MOST_BYTES >> 30} GiB; prune them or compare excerpts"
        )


def roots_are_linked(queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts) -> bool:
    """Whether all roots link for free. Then a best mapping links them, so they can be left out."""
    query_roots = queries.labels[queries.starts[1:][pairs.queries] - 1]
    target_roots = targets.labels[targets.starts[1:][pairs.targets] - 1]
    return not costs.relabel[query_roots, target_roots].any()


def distinct_subtrees(
    trees: Trees, chosen: Ints, *, rootless: bool, together: bool
) -> tuple[Nodes, Subtrees]:
    """The chosen trees, or the forests below their roots, in one group or in a group each."""
    sizes = trees.sizes[chosen] - rootless
    groups = np.array([0, len(chosen)]) if together else np.arange(len(chosen) + 1)
    starts = starts_of(sizes)
    nodes = Nodes(starts, *np.empty((3, starts[-1]), np.int32))
    # An inner node brings at most two ids: its own and its bare one.
    room = 2 * int(starts[-1]) + len(groups)
    found = Subtrees(np.empty_like(groups), *np.empty((6, room), np.int32), np.zeros(room, bool))
    slots = np.zeros(2 << int(starts[-1] if together else sizes.max()).bit_length(), np.int32)
    _number_subtrees(trees.labels, trees.spans, trees.starts[chosen], groups, slots, nodes, found)
    count = found.starts[-1]
    return nodes, Subtrees._make([found.starts, *(column[:count] for column in found[1:])])


def table_rows(nodes: Nodes, subtrees: Subtrees) -> Rows:
    """The rows of queries that were numbered in a group each."""
    stacked = starts_of(subtrees.sizes * subtrees.has_table)[subtrees.starts]
    sizes = np.ones(2 * len(nodes.starts) - 2, np.int64)
    sizes[0::2] += stacked[1:] - stacked[:-1]
    sizes[1::2] += nodes.starts[1:] - nodes.starts[:-1]
    require_room(256 * int(sizes.max()))  # in a few columns; this also keeps gains within 31 bits
    starts = starts_of(sizes)
    rows = Rows(starts, *np.zeros((3, starts[-1]), np.int32), np.zeros_like(subtrees.labels))
    _fill_rows(nodes, subtrees, rows)
    return rows


@jit
def _number_subtrees(
    labels: Ints,
    spans: Ints,
    firsts: Ints,
    groups: Ints,
    slots: Ints,
    nodes: Nodes,
    found: Subtrees,
) -> None:
    """Hashes each node by its label and its children's ids, into `slots`."""
    ids, mask = nodes.ids, len(slots) - 1

    def look_up(node: int, label: int, size: int, base: int, new: int) -> int:
        """Where this subtree is in `found`, or else `new`. Older groups' slots count as free."""
        digest, back = label * 0x9E3779B1 & 0xFFFFFFFF, 1
        while back < size:
            digest = ((digest ^ digest >> 15) + int(ids[node - back])) * 0x5BD1E995 & 0xFFFFFFFF
            back += int(nodes.spans[node - back])
        slot = (digest ^ digest >> 15) & mask
        while slots[slot] > base:
            known = int(slots[slot])
            if found.sizes[known] == size and found.labels[known] == label:
                other, back = int(found.examples[known]), 1
                while back < size and ids[node - back] == ids[other - back]:
                    back += int(nodes.spans[node - back])
                if back == size:
                    return known
            slot = (slot + 1) & mask
        slots[slot] = new
        level, shape, back = int(size > 1), int(size == 1), 1
        while back < size:
            child = base + int(ids[node - back])
            shape |= int(found.shapes[child]) << min(back, SHAPE_BITS)
            back += int(found.sizes[child])
            level = max(level, int(found.levels[child]) + (back < size))
        found.examples[new], found.labels[new], found.sizes[new] = node, label, size
        found.levels[new], found.shapes[new] = level, shape & ((1 << SHAPE_BITS) - 1)
        found.bare[new] = new - base
        return new

    count = 0
    for group in range(len(groups) - 1):
        base = found.starts[group] = count
        found.labels[base] = found.sizes[base] = found.levels[base] = found.bare[base] = 0
        count += 1
        for forest in range(groups[group], groups[group + 1]):
            first, end = int(nodes.starts[forest]), int(nodes.starts[forest + 1])
            offset = int(firsts[forest]) - first
            for node in range(first, end):
                label, span = int(labels[offset + node]), int(spans[offset + node])
                nodes.spans[node] = span
                nodes.reaches[node] = 0
                nodes.reaches[node + 1 - span] = span
                subtree = look_up(node, label, span, base, count)
                ids[node] = subtree - base
                if subtree == count:
                    leaf = look_up(node, label, 1, base, count + 1)
                    found.bare[subtree] = leaf - base
                    count = max(subtree, leaf) + 1
            for node in range(first, end):
                span = int(nodes.spans[node])
                is_keyroot = nodes.reaches[node + 1 - span] == span
                found.has_table[base + ids[node]] |= is_keyroot & (span > 1)
    found.starts[len(groups) - 1] = count


@jit
def _fill_rows(nodes: Nodes, subtrees: Subtrees, rows: Rows) -> None:
    def add_table(sheet: int, floor: int, first: int, size: int) -> None:
        start = int(rows.starts[sheet]) + floor
        rows.lefts[start] = rows.floors[start] = floor
        for i in range(1, size + 1):
            rows.ids[start + i] = nodes.ids[first + i - 1]
            rows.lefts[start + i] = floor + i - nodes.spans[first + i - 1]
            rows.floors[start + i] = floor

    for query in range(len(nodes.starts) - 1):
        base, floor = int(subtrees.starts[query]), 1
        for subtree in range(base, subtrees.starts[query + 1]):
            if subtrees.has_table[subtree]:
                size = int(subtrees.sizes[subtree])
                first = int(subtrees.examples[subtree]) + 1 - size
                add_table(2 * query, floor, first, size - 1)
                for i in range(1, size):
                    if nodes.spans[first + i] == i + 1:
                        rows.below[base + nodes.ids[first + i]] = floor + i
                floor += size
        first = int(nodes.starts[query])
        add_table(2 * query + 1, 0, first, int(nodes.starts[query + 1]) - first)
