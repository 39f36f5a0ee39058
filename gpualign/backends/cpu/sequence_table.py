"""Mongeau–Sankoff for one query against a vector of targets, one column of the table at a time.

The table holds gains, G = k1·(A + B) − d for prefixes of total lengths A and B. Insertion and
deletion then add nothing, and a link adds 2·k1·min(note, group) less its interval costs. A group
is "open" while it is shorter than its note: it carries the gain that it started from, less its
interval costs so far, and takes in one more note at each step. All lanes keep a group open as long
as one lane needs it, with no mask, because a group that is too long is valid and never wins.
"""

from typing import Any

import numpy as np

from gpualign.backends.cpu.simd import (
    VECTOR_BYTES,
    cursor,
    item,
    lanes,
    largest,
    less,
    load,
    maximum,
    minimum,
    seldom,
    smallest,
    splat,
    splat_word,
    store,
    transpose,
    vectors,
    word,
    word_of,
)
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

WORDS = VECTOR_BYTES // 4
NEVER = 2**31 - 1

# A row of the table is four vectors, so that one pointer serves the inner loop: its latest gain,
# its open groups of one and of two target notes, and eight int32 facts about its query note.
LATEST, OPEN_ONE, OPEN_TWO, FACTS, ROW = range(5)
# Words to spread over the lanes: the note's length, and the gain that it offers, alone and with
# the one or two notes before it. Then two of those as plain numbers, its slot in the column's
# weights, and where its longer open groups are kept.
LENGTH, GAIN, GAIN_OF_TWO, GAIN_OF_THREE, OFFER, OFFER_OF_THREE, SLOT, GROUPS = range(8)


@jit
def first_column(
    query_lengths: Ints,
    slots: Ints,
    lengths: Ints,
    k1: int,
    max_group: int,
    most: int,
    zero: int,
    rise: int | None,
) -> tuple[Ints, int]:
    """The table's first column, and how many vectors the rows' longer open groups may take."""
    columns, one = len(lengths) // lanes(lengths), splat(lengths, 1)
    least = splat(lengths, most)
    for j in range(columns):
        b = load(lengths, j)
        least = minimum(least, b + (one - minimum(b, one)) * splat(lengths, most))
    shortest = np.uint32(smallest(least))

    rows = vectors(len(slots) * ROW, lengths)
    facts = rows.view(np.int32).reshape(len(slots), ROW, WORDS)
    room = gain = two = 0
    edge = zero
    for i in range(len(slots)):
        length, fact = item(query_lengths, i), facts[i, FACTS]
        three, two, gain = two + 2 * k1 * length, gain + 2 * k1 * length, 2 * k1 * length
        fact[LENGTH] = word_of(rows, length)
        fact[GAIN] = word_of(rows, gain)
        fact[GAIN_OF_TWO] = word_of(rows, min(two, most) * (max_group >= 2))
        fact[GAIN_OF_THREE] = word_of(rows, min(three, most) * (max_group >= 3))
        fact[OFFER] = gain
        fact[OFFER_OF_THREE] = min(three, most) if min(i + 1, max_group) > 3 else NEVER
        fact[SLOT], fact[GROUPS] = item(slots, i), room
        room += min(int(np.int64(np.uint32(length) // shortest)), columns, max_group)
        if rise is not None:
            edge += rise * length
        store(rows, i * ROW + LATEST, splat(rows, edge))
        store(rows, i * ROW + OPEN_ONE, splat(rows, 0))
    return rows, room


@jit
def sweep(
    rows: Ints, room: int, columns: Any, settings: Any, most: int, zero: int, rise: int | None
) -> Ints:
    """For each lane: the last gain, the last row's best over its start, or the best quality."""
    (lengths, places, table, stride), (k1, within, max_group, _) = columns, settings
    m, n = len(rows) // lanes(rows) // ROW, len(lengths) // lanes(rows)
    longest_offer = 0
    for i in range(m):
        longest_offer = max(longest_offer, word(rows, i * ROW + FACTS, OFFER))
    open_across, open_down = vectors(room, rows), vectors(m, rows)
    spans, reach = vectors(n + 2, rows), np.empty(n + 2, np.int64)
    column_weights = vectors(stride, rows)

    nothing, twice_k1, cap = splat(rows, 0), splat(rows, 2 * k1), splat(rows, most)
    slope = splat(rows, k1 * within if rise is None else rise)
    corner, best = splat(rows, zero), nothing
    for j in range(n):
        b = load(lengths, j)
        b_gain = b * twice_k1
        widest = np.int32(largest(b_gain))
        for offset in range(0, stride, lanes(rows)):
            transpose(table, places, j * lanes(rows), offset, column_weights, offset)

        # A row needs the last k + 2 target notes, which offer spans[k], if reach[k] falls short.
        ended = cap - minimum(b, splat(rows, 1)) * cap
        two_span = b_gain + load(lengths, j - 1) * twice_k1 if j and max_group > 1 else nothing
        span, k = two_span, 1
        reach[k] = NEVER
        while k + 1 < min(j + 1, max_group):
            reach[k] = smallest(maximum(span, ended))
            if reach[k] >= longest_offer:
                break
            span = minimum(span, cap) + load(lengths, j - k - 1) * twice_k1
            store(spans, k, span)
            k += 1
            reach[k] = NEVER
        reach_of_two = np.int32(reach[1])

        diagonal = corner
        corner = above = floor = corner + b * slope
        down_one = down_two = down_three = nothing
        row = cursor(rows, 0)
        for i in range(m):
            a = splat_word(rows, word(row, FACTS, LENGTH))
            a_gain = splat_word(rows, word(row, FACTS, GAIN))
            cost = load(column_weights, word(row, FACTS, SLOT)) * minimum(a, b)
            one = less(diagonal, cost)
            diagonal = load(row, LATEST)
            cell = maximum(diagonal, one + minimum(a_gain, b_gain))

            # Fragmentation: this query note against the last two or more target notes.
            across_two = less(load(row, OPEN_ONE), cost)
            cell = maximum(cell, across_two + minimum(a_gain, two_span))
            if seldom(reach_of_two < word(row, FACTS, OFFER)):
                group, place, k = load(row, OPEN_TWO), word(row, FACTS, GROUPS) - 1, 1
                offer = word(row, FACTS, OFFER)
                while True:
                    grown = less(group, cost)
                    cell = maximum(cell, grown + minimum(a_gain, load(spans, k)))
                    group = load(open_across, place + k)
                    store(open_across, place + k, grown)
                    k += 1
                    if item(reach, k) >= offer:
                        break
            store(row, OPEN_ONE, one)
            store(row, OPEN_TWO, across_two)

            # Consolidation: the last two or more query notes against this target note.
            if seldom(word(row, FACTS, OFFER_OF_THREE) < widest):
                group, covered, k = down_three, word(row, FACTS, OFFER_OF_THREE), 3
                limit = min(i + 1, max_group)
                while True:
                    covered += word(row, FACTS - k * ROW, OFFER)
                    grown = less(group, cost)
                    cell = maximum(cell, grown + minimum(b_gain, splat(rows, covered)))
                    group = load(open_down, k)
                    store(open_down, k, grown)
                    k += 1
                    if covered >= widest or k >= limit:
                        break
            down_three, down_two, down_one = less(down_two, cost), less(down_one, cost), one
            two = splat_word(rows, word(row, FACTS, GAIN_OF_TWO))
            three = splat_word(rows, word(row, FACTS, GAIN_OF_THREE))
            cell = maximum(cell, down_two + minimum(b_gain, two))
            cell = maximum(cell, down_three + minimum(b_gain, three))

            if rise is not None:
                floor = floor + a * slope
                cell = maximum(cell, floor)
                best = maximum(best, cell - floor)
            above = maximum(above, cell)
            store(row, LATEST, above)
            row = cursor(row, ROW)
        if rise is None:
            best = maximum(best, above - corner)
    store(rows, 0, best)
    return rows
