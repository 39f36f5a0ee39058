"""Mongeau–Sankoff for one query against a vector of targets, one column of the table at a time.

The table holds gains, G = k1·(A + B) − d for prefixes of total lengths A and B. Insertion and
deletion then add nothing, and a link adds 2·k1·min(note, group) less its interval costs. A group
is "open" while it is shorter than its note: it carries the gain that it started from, less its
interval costs so far, and grows by one note at each step. All lanes keep a group open while any
lane needs it. No mask is required, because an overlong group is valid and is never the best.
"""

from typing import Any

import numpy as np

from gpualign.backends.cpu.simd import (
    VECTOR_BYTES,
    block_lanes,
    fill_word,
    lanes,
    load,
    maximum,
    minimum,
    pointer_to,
    reduce_max,
    reduce_min,
    saturating_subtract,
    splat,
    splat_word,
    store,
    transpose,
    unlikely,
    vectors,
    word,
)
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

WORDS = VECTOR_BYTES // 4
NEVER = 2**31 - 1

# A row of the table is four vectors, so that one pointer serves the inner loop: its latest gain,
# its open groups of one and of two target notes, and eight int32 parameters of its query note.
LATEST, OPEN_ONE, OPEN_TWO, PARAMS, ROW = range(5)
# Four words to broadcast: the note's length, and the maximum gain (span, 2·k1·length) of the last
# one, two and three notes. Then four scalars: the spans of one and of three notes, the note's slot
# in the query profile, and the offset of its open groups of three or more notes.
LENGTH, GAIN, GAIN_OF_TWO, GAIN_OF_THREE, SPAN, SPAN_OF_THREE, SLOT, GROUPS = range(8)


@jit
def first_column(
    query_lengths: Ints,
    slots: Ints,
    lengths: Ints,
    k1: int,
    max_group: int,
    most: int,
    bias: int,
    rise: int | None,
) -> tuple[Ints, int]:
    """Return the table's first column, and the number of vectors that longer open groups need."""
    columns, one = len(lengths) // lanes(lengths), splat(lengths, 1)
    least = splat(lengths, most)
    for j in range(columns):
        b = load(lengths, j)
        least = minimum(least, b + (one - minimum(b, one)) * splat(lengths, most))
    shortest = np.uint32(reduce_min(least))

    rows = vectors(len(slots) * ROW, lengths)
    params = rows.view(np.int32).reshape(len(slots), ROW, WORDS)
    room = gain = two = 0
    edge = bias
    for i in range(len(slots)):
        length, param = query_lengths[np.uint64(i)], params[i, PARAMS]
        three, two, gain = two + 2 * k1 * length, gain + 2 * k1 * length, 2 * k1 * length
        param[LENGTH] = fill_word(rows, length)
        param[GAIN] = fill_word(rows, gain)
        param[GAIN_OF_TWO] = fill_word(rows, min(two, most) * (max_group >= 2))
        param[GAIN_OF_THREE] = fill_word(rows, min(three, most) * (max_group >= 3))
        param[SPAN] = gain
        param[SPAN_OF_THREE] = min(three, most) if min(i + 1, max_group) > 3 else NEVER
        param[SLOT], param[GROUPS] = slots[np.uint64(i)], room
        room += min(int(np.int64(np.uint32(length) // shortest)), columns, max_group)
        if rise is not None:
            edge += rise * length
        store(rows, i * ROW + LATEST, splat(rows, edge))
        store(rows, i * ROW + OPEN_ONE, splat(rows, 0))
    return rows, room


@jit
def sweep(
    rows: Ints, room: int, columns: Any, settings: Any, most: int, bias: int, rise: int | None
) -> Ints:
    """Fill the table. Return each lane's gain (global, within) or best quality (local)."""
    (lengths, offsets, table, stride), (k1, within, max_group, _) = columns, settings
    m, n = len(rows) // lanes(rows) // ROW, len(lengths) // lanes(rows)
    longest_span = 0
    for i in range(m):
        longest_span = max(longest_span, word(rows, i * ROW + PARAMS, SPAN))
    open_across, open_down = vectors(room, rows), vectors(m, rows)
    spans, reach = vectors(n + 2, rows), np.empty(n + 2, np.int64)
    column_weights = vectors(stride, rows)

    zero, twice_k1, cap = splat(rows, 0), splat(rows, 2 * k1), splat(rows, most)
    slope = splat(rows, k1 * within if rise is None else rise)
    corner, best = splat(rows, bias), zero
    for j in range(n):
        b = load(lengths, j)
        b_gain = b * twice_k1
        widest = np.int32(reduce_max(b_gain))
        for offset in range(0, stride, block_lanes(rows)):
            transpose(table, offsets, j * lanes(rows), offset, column_weights, offset)

        # spans[k] covers the last k + 2 target notes. A row needs it if its span exceeds reach[k].
        ended = cap - minimum(b, splat(rows, 1)) * cap
        two_span = b_gain + load(lengths, j - 1) * twice_k1 if j and max_group > 1 else zero
        span, k = two_span, 1
        reach[k] = NEVER
        while k + 1 < min(j + 1, max_group):
            reach[k] = reduce_min(maximum(span, ended))
            if reach[k] >= longest_span:
                break
            span = minimum(span, cap) + load(lengths, j - k - 1) * twice_k1
            store(spans, k, span)
            k += 1
            reach[k] = NEVER
        reach_of_two = np.int32(reach[1])

        diagonal = corner
        corner = above = floor = corner + b * slope
        down_one = down_two = down_three = zero
        row = pointer_to(rows, 0)
        for i in range(m):
            a = splat_word(rows, word(row, PARAMS, LENGTH))
            a_gain = splat_word(rows, word(row, PARAMS, GAIN))
            cost = load(column_weights, word(row, PARAMS, SLOT)) * minimum(a, b)
            one = saturating_subtract(diagonal, cost)
            diagonal = load(row, LATEST)
            cell = maximum(diagonal, one + minimum(a_gain, b_gain))

            # Fragmentation: this query note against the last two or more target notes.
            across_two = saturating_subtract(load(row, OPEN_ONE), cost)
            cell = maximum(cell, across_two + minimum(a_gain, two_span))
            if unlikely(reach_of_two < word(row, PARAMS, SPAN)):
                group, place, k = load(row, OPEN_TWO), word(row, PARAMS, GROUPS) - 1, 1
                span_needed = word(row, PARAMS, SPAN)
                while True:
                    grown = saturating_subtract(group, cost)
                    cell = maximum(cell, grown + minimum(a_gain, load(spans, k)))
                    group = load(open_across, place + k)
                    store(open_across, place + k, grown)
                    k += 1
                    if reach[np.uint64(k)] >= span_needed:
                        break
            store(row, OPEN_ONE, one)
            store(row, OPEN_TWO, across_two)

            # Consolidation: the last two or more query notes against this target note.
            if unlikely(word(row, PARAMS, SPAN_OF_THREE) < widest):
                group, covered, k = down_three, word(row, PARAMS, SPAN_OF_THREE), 3
                limit = min(i + 1, max_group)
                while True:
                    covered += word(row, PARAMS - k * ROW, SPAN)
                    grown = saturating_subtract(group, cost)
                    cell = maximum(cell, grown + minimum(b_gain, splat(rows, covered)))
                    group = load(open_down, k)
                    store(open_down, k, grown)
                    k += 1
                    if covered >= widest or k >= limit:
                        break
            down_three = saturating_subtract(down_two, cost)
            down_two, down_one = saturating_subtract(down_one, cost), one
            two = splat_word(rows, word(row, PARAMS, GAIN_OF_TWO))
            three = splat_word(rows, word(row, PARAMS, GAIN_OF_THREE))
            cell = maximum(cell, down_two + minimum(b_gain, two))
            cell = maximum(cell, down_three + minimum(b_gain, three))

            if rise is not None:
                floor = floor + a * slope
                cell = maximum(cell, floor)
                best = maximum(best, cell - floor)
            above = maximum(above, cell)
            store(row, LATEST, above)
            row = pointer_to(row, ROW)
        if rise is None:
            best = maximum(best, above - corner)
    store(rows, 0, best)
    return rows
