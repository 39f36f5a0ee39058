"""Zhang–Shasha's forest tables, with the query's rows in a loop and a target forest in each lane.

docs/tree-kernels.md explains the method. Gains are unsigned, of 16 or 32 bits.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from gpualign.backends.cpu.simd import (
    VECTOR_BYTES,
    aligned_vectors,
    block_lanes,
    lanes,
    load,
    maximum,
    minimum,
    saturating_subtract,
    splat,
    store,
    transpose,
)
from gpualign.backends.subtrees import Nodes, Rows, Subtrees, require_room
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

FLOOR, BLENDED, FIRST_FREE = range(3)  # slots in `Work.columns`


class Work(NamedTuple):
    """Scratch memory for `tree_gains`. The first four arrays hold vectors."""

    linked: Ints
    """The best gain with the two roots linked, indexed by target subtree and query subtree."""
    profile: Ints
    """The rows of `linked` for the lanes' current nodes, as one vector per query subtree."""
    columns: Ints
    """The columns that some lane still needs, each a vector for each row."""
    square: Ints
    forests: Ints
    """First nodes and sizes of the forests that wait for a lane, and afterwards their gains."""
    anchors: Ints
    """The rows that occur in `Rows.lefts`, apart from those of empty forests."""
    lists: Ints
    """The per-column and per-lane bookkeeping of `_fill_tables`."""
    seen_by: Ints
    """For each target subtree, the last query that was paired with a tree that holds it."""
    gains: Ints

    @classmethod
    def of(
        cls, targets: Subtrees, columns: int, pairs: int, rows: int, ids: int, *, narrow: bool
    ) -> Self:
        lane_type = np.empty(0, np.uint16 if narrow else np.uint32)
        width = VECTOR_BYTES // lane_type.itemsize
        blocks, count, levels = -(-ids // width), len(targets.labels), int(targets.levels.max()) + 1
        # A lane holds a column for each keyroot that it is inside.
        slots = FIRST_FREE + min(columns, width * (levels + 1)) + 1
        vectors = [(count + 1) * blocks, blocks * width, slots * rows, width]
        require_room(sum(vectors) * VECTOR_BYTES)
        room = aligned_vectors(sum(vectors), lane_type)
        linked, profile, live_columns, square = (
            room[start * width : stop * width]
            for start, stop in pairwise([0, *accumulate(vectors)])
        )
        return cls(
            linked,
            profile,
            live_columns,
            square,
            np.empty((3, max(count, pairs) + (levels + 1) * width), np.int32),
            np.empty(rows, np.int32),
            np.empty((9, max(columns + 2, width)), np.int64),
            np.full(count, -1, np.int32),
            np.empty(pairs, np.int32),
        )


@jit
def tree_gains(
    id_starts: Ints,
    query_labels: Ints,
    rows: Rows,
    nodes: Nodes,
    subtrees: Subtrees,
    keyroots: Ints,
    query_of: Ints,
    target_of: Ints,
    relabel: Ints,
    indel: int,
    work: Work,
) -> None:
    """Fill `work.gains` for pairs sorted by query. Two labels sum to an index into `relabel`."""
    linked, forests, seen_by, width = work.linked, work.forests, work.seen_by, lanes(work.linked)
    stop = 0
    while stop < len(query_of):
        start, query = stop, query_of[stop]
        while stop < len(query_of) and query_of[stop] == query:
            stop += 1
        base, ids = id_starts[query], id_starts[query + 1] - id_starts[query]
        stride = (ids + width - 1) // width * width

        sees_all = 2 * (stop - start) >= len(nodes.starts)  # or too many for filtering to pay
        for pair in range(start, start if sees_all else stop):
            for node in range(nodes.starts[target_of[pair]], nodes.starts[target_of[pair] + 1]):
                seen_by[nodes.ids[node]] = seen_by[subtrees.bare[nodes.ids[node]]] = query
        for other in range(ids):
            linked[other] = 0
        for leaf in range(1, len(seen_by)):
            if (sees_all or seen_by[leaf] == query) and subtrees.sizes[leaf] == 1:
                for other in range(ids):
                    both = query_labels[np.uint64(base + other)] + subtrees.labels[leaf]
                    linked[np.uint64(leaf * stride + other)] = 2 * indel - relabel[np.uint64(both)]

        count = level = 0 * stop  # a literal 0 would compile `_fill_tables` a second time
        for root in keyroots:
            if sees_all or seen_by[root] == query:
                while subtrees.levels[root] != level and count % width:
                    forests[1, count] = 0
                    count += 1
                level = subtrees.levels[root]
                forests[0, count] = subtrees.examples[root] + 1 - subtrees.sizes[root]
                forests[1, count] = subtrees.sizes[root]
                count += 1
        _fill_tables(rows, 2 * query, base, ids, nodes, subtrees.bare, count, indel, work)

        for pair in range(start, stop):
            first = forests[0, pair - start] = nodes.starts[target_of[pair]]
            forests[1, pair - start] = nodes.starts[target_of[pair] + 1] - first
        count = stop - start
        _fill_tables(rows, 2 * query + 1, base, ids, nodes, subtrees.bare, count, indel, work)
        for pair in range(start, stop):
            work.gains[pair] = forests[2, pair - start]


@jit
def _fill_tables(
    rows: Rows,
    sheet: int,
    base: int,
    ids: int,
    nodes: Nodes,
    bare: Ints,
    count: int,
    indel: int,
    work: Work,
) -> None:
    """Fill one sheet of the query's rows against the first `count` of `work.forests`.

    For a keyroot sheet, the forests are target keyroots, and this fills their rows of `linked`.
    """
    linked, profile, columns, square, forests, anchors, lists, _, _ = work
    slots, last_use, latest_use = lists[0], lists[1], lists[2]  # for each column
    live, free, sources = lists[3], lists[4], lists[5]  # lists of columns and slots
    offsets, diagonal, results = lists[6], lists[7], lists[8]  # for each lane
    width, in_keyroots = lanes(linked), sheet % 2 == 0
    blocks, step = (ids + width - 1) // width, block_lanes(linked)
    top, height = rows.starts[sheet], rows.starts[sheet + 1] - rows.starts[sheet]
    empties, below = rows.empties[sheet], rows.below[base:]
    row_ids, row_lefts = rows.ids[top + empties :], rows.lefts[top + empties :]
    zero, one = splat(linked, 0), splat(linked, 1)

    def load_profile() -> None:
        for first in range(0, ids, step):
            transpose(linked, offsets, 0, first, profile, first)

    def link_leftmost_paths(group: int, busy: int, j: int, lefts: Any) -> None:
        """Store `linked` for nodes on a leftmost path: the label's gain plus the children's."""
        for lane in range(busy):
            results[lane] = len(bare) * blocks  # a spare row
            if square[lane] == 0 and j < forests[1, group + lane]:
                subtree = nodes.ids[np.uint64(forests[0, group + lane] + j)]
                results[lane] = subtree * blocks
                offsets[lane] = bare[np.uint64(subtree)] * blocks * width
        load_profile()
        previous, off_path = slots[j] * height, zero - minimum(lefts, one)
        for other in range(ids):
            children = load(columns, previous + below[other]) - load(columns, below[other])
            store(profile, other, load(profile, other) + saturating_subtract(children, off_path))
        for block in range(blocks):
            for first in range(0, busy, step):
                transpose(profile, diagonal, 0, block * width * width + first, square, first)
            for lane in range(busy):
                store(linked, results[lane] + block, load(square, lane))

    def blend_lefts(source_count: int, anchor_count: int, lefts: Any) -> Any:
        """Blend each lane's left column, one of `sources`, into one column; return its offset."""
        # Gains grow from column to column, so a lane's own is the maximum with later ones masked.
        source, last = slots[sources[0]] * height, source_count - 1
        for index in range(1, source_count, 3):
            a, b, c = sources[index], sources[min(index + 1, last)], sources[min(index + 2, last)]
            mask_a = zero - minimum(saturating_subtract(splat(linked, a), lefts), one)
            mask_b = zero - minimum(saturating_subtract(splat(linked, b), lefts), one)
            mask_c = zero - minimum(saturating_subtract(splat(linked, c), lefts), one)
            a, b, c = slots[a] * height, slots[b] * height, slots[c] * height
            for anchor in range(anchor_count):
                row = anchors[anchor]
                own = load(columns, source + row)
                own = maximum(own, saturating_subtract(load(columns, a + row), mask_a))
                own = maximum(own, saturating_subtract(load(columns, b + row), mask_b))
                own = maximum(own, saturating_subtract(load(columns, c + row), mask_c))
                store(columns, BLENDED * height + row, own)
            source = BLENDED * height
        return source

    def fill_column(j: int, left: int) -> None:
        best, previous, new = zero, slots[j] * height + empties, slots[j + 1] * height + empties
        for row in range(height - empties):
            link = load(columns, left + row_lefts[row]) + load(profile, row_ids[row])
            best = maximum(best, maximum(link, load(columns, previous + row)))
            store(columns, new + row, best)

    for row in range(height):
        store(columns, row, splat(linked, 2 * indel * rows.floors[top + row]))
    anchor_count, highest = 0, empties - 1
    for row in range(height - empties):
        if row_lefts[row] > highest:
            highest = anchors[anchor_count] = row_lefts[row]
            anchor_count += 1
    for lane in range(width):
        diagonal[lane] = lane * width
    prepared = BLENDED

    for group in range(0, count, width):
        firsts, sizes = forests[0, group:], forests[1, group:]
        busy, longest = min(width, count - group), 0
        for lane in range(width):
            offsets[lane] = 0
            longest = max(longest, sizes[lane] if lane < busy else 0)
        slots[0], live_count, free_count, unused = FLOOR, 0, 0, FIRST_FREE
        for j in range(longest):
            latest_use[0] = latest_use[j] = -1
            reach = 1
            for lane in range(busy):
                subtree = left = 0
                if j < sizes[lane]:
                    node = np.uint64(firsts[lane] + j)
                    subtree, left = nodes.ids[node], j + 1 - nodes.spans[node]
                    reach = max(reach, nodes.reaches[node])
                    latest_use[np.uint64(left)] = j
                square[lane], offsets[lane] = left, subtree * blocks * width
            lefts = load(square, 0)
            if in_keyroots and j > 0 and latest_use[0] == j:
                link_leftmost_paths(group, busy, j, lefts)
                if j + 1 == longest:
                    break
            else:
                load_profile()

            # Allocate a slot for column j + 1, and free those of columns that are not read again.
            if free_count:
                free_count -= 1
                slots[j + 1] = free[free_count]
            else:
                slots[j + 1] = unused
                unused += 1
            while prepared < unused:
                for row in range(empties):
                    store(columns, prepared * height + row, load(columns, row))
                prepared += 1
            last_use[j], live[live_count] = j + reach - 1, j
            kept = source_count = 0
            for index in range(live_count + 1):
                column = sources[source_count] = live[kept] = live[index]
                source_count += latest_use[column] == j
                free[free_count] = slots[column]
                is_done = last_use[column] <= j and column > 0
                free_count, kept = free_count + is_done, kept + (not is_done)
            live_count = kept
            fill_column(j, blend_lefts(source_count, anchor_count, lefts))

        last_row = (slots[0 if in_keyroots else longest] + 1) * height - 1
        for lane in range(busy):
            forests[2, group + lane] = columns[last_row * width + lane]
