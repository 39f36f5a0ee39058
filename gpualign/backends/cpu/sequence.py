"""Mongeau–Sankoff for one query against a vector of targets, one column of the table at a time.

The table holds gains, G = k1·(A + B) − d for prefixes of total lengths A and B. Insertion and
deletion then add nothing, and a link adds 2·k1·min(note, group) less its interval costs. A group
is "open" while it is shorter than its note: it carries the gain that it started from, less its
interval costs so far, and takes in one more note at each step. All lanes keep a group open as long
as one lane needs it, with no mask, because a group that is too long is valid and never wins.
"""

from typing import Any

import numpy as np

from gpualign.arrays import Ints
from gpualign.backends.cpu.simd import (
    lanes,
    largest,
    less,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    transpose,
    vectors,
)
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.jit import jit

PENDING = -1
NEVER = 2**31 - 1
GLOBAL, WITHIN, LOCAL = range(3)
MODES = {"global": GLOBAL, "within": WITHIN, "local": LOCAL}

# An empty array stands for its lane type, with the largest value that the type holds.
LANE_TYPES: list[tuple[Ints, int]] = [
    (np.empty(0, np.uint16), 2**16 - 1),
    (np.empty(0, np.int32), NEVER),
]

# What each row of the table keeps: its note's slot in the weight profile, its length, the most
# that a link with it can gain, the same for the last two and three notes, and its open groups.
SLOT, LENGTH, GAIN, GAIN_OF_TWO, GAIN_OF_THREE, GROUPS, FIELDS = range(7)


def scores(
    queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
) -> Ints:
    result = np.full(len(shifts), PENDING, np.int32)
    for lane_type, limit in LANE_TYPES:
        if not _score_pending(
            (queries.starts, queries.codes, queries.lengths, queries.totals),
            (targets.starts, targets.codes, targets.lengths, targets.totals),
            (*pairs, shifts),
            costs.weights,
            costs.shifted,
            (costs.k1, costs.k2, MODES[costs.mode], costs.max_group or NEVER, costs.heaviest),
            lane_type,
            limit,
            result,
        ):
            break
    return result


@jit
def _score_pending(
    queries: Any,
    targets: Any,
    pairs: Any,
    weights: Ints,
    shifted: Ints,
    settings: Any,
    lane_type: Ints,
    limit: int,
    result: Ints,
) -> int:
    """Score each pending pair whose values provably fit the lane type. Return how many are left."""
    query_starts, query_codes, query_lengths, query_totals = queries
    target_starts, target_codes, target_lengths, target_totals = targets
    pair_queries, pair_targets, pair_shifts = pairs
    k1, _, mode, _, heaviest = settings
    width = lanes(lane_type)
    members = np.empty(width, np.int64)
    slots = profile = np.empty(0, np.int32)
    table = lane_type
    tabled, cursor, left = -1, 0, 0
    while cursor < len(result):
        query = pair_queries[cursor]
        count = columns = highest = 0
        while cursor < len(result) and pair_queries[cursor] == query and count < width:
            target = pair_targets[cursor]
            if result[cursor] == PENDING:
                a, b = query_totals[query], target_totals[target]
                gain = 2 * k1 * min(a, b) if mode == GLOBAL else k1 * (a + b)
                if gain <= limit:
                    members[count] = cursor
                    count += 1
                    columns = max(columns, target_starts[target + 1] - target_starts[target])
                    highest = max(highest, gain)
                else:
                    left += 1
            cursor += 1
        if not count:
            continue

        first, stop = query_starts[query], query_starts[query + 1]
        if query != tabled:
            slots, table = _weight_table(query_codes[first:stop], weights, lane_type)
            tabled = query
        stride = len(table) // len(weights)
        lengths = vectors(columns, lane_type)
        profile = np.empty(columns * width, np.int32)
        for index in range(columns * width):
            lengths[index] = profile[index] = 0
        shortest, longest = NEVER, 0
        for lane in range(count):
            target = pair_targets[members[lane]]
            start, shift = np.uint64(target_starts[target]), pair_shifts[members[lane]]
            for j in range(np.uint64(target_starts[target + 1]) - start):
                place, length = np.uint64(j * width + lane), target_lengths[start + j]
                lengths[place] = length
                profile[place] = shifted[shift, np.uint16(target_codes[start + j])] * stride
                shortest, longest = min(shortest, length), max(longest, length)
        for i in range(first, stop):
            longest = max(longest, query_lengths[i])

        # Unsigned lanes start from `zero`, so that a group that has sunk to 0 can no longer win.
        zero = 2 * k1 * longest if limit < NEVER else 0
        if zero and max(highest + zero, 2 * zero, heaviest * longest) > limit:
            left += count
            continue
        query_notes = query_lengths[first:stop], slots, table, stride
        best = _align(query_notes, lengths, profile, shortest, longest, zero, settings)
        for lane in range(count):
            a, b = query_totals[query], target_totals[pair_targets[members[lane]]]
            base = k1 * (a + b) if mode == GLOBAL else k1 * a
            result[members[lane]] = best[lane] if mode == LOCAL else base - best[lane]
    return left


@jit
def _weight_table(codes: Ints, weights: Ints, lane_type: Ints) -> tuple[Ints, Ints]:
    """Give each distinct query code a slot, and tabulate the weights by target code and slot."""
    slots = np.empty(len(codes), np.int32)
    distinct = np.empty(len(codes), np.int32)
    count = 0
    for i in range(len(codes)):
        distinct[count] = codes[i]
        slot = 0
        while distinct[slot] != codes[i]:
            slot += 1
        slots[i] = slot
        count = max(count, slot + 1)
    per_code = -(-count // lanes(lane_type))
    table = vectors(len(weights) * per_code, lane_type)
    for slot in range(count):
        for code in range(len(weights)):
            table[code * per_code * lanes(lane_type) + slot] = weights[distinct[slot], code]
    return slots, table


@jit
def _align(
    query: Any, lengths: Ints, profile: Ints, shortest: int, longest: int, zero: int, settings: Any
) -> Ints:
    """For each lane: the last gain, the last row's best over its start, or the best quality."""
    query_lengths, slots, table, stride = query
    k1, k2, mode, max_group, _ = settings
    m, n = len(slots), len(lengths) // lanes(lengths)
    slope = k1 if mode == WITHIN else k1 - k2 if mode == LOCAL else 0
    most = 2 * k1 * longest

    rows = np.empty((m, FIELDS), np.int32)
    gains, open_one = vectors(m, lengths), vectors(m, lengths)
    nothing = splat(lengths, 0)
    total = room = longest_gain = 0
    for i in range(m):
        gain = 2 * k1 * query_lengths[i]
        rows[i, SLOT], rows[i, LENGTH], rows[i, GAIN] = slots[i], query_lengths[i], gain
        two = gain + (rows[i - 1, GAIN] if i else 0)
        three = two + (rows[i - 2, GAIN] if i > 1 else 0)
        rows[i, GAIN_OF_TWO] = min(two, most) if max_group >= 2 else 0
        rows[i, GAIN_OF_THREE] = min(three, most) if max_group >= 3 else 0
        rows[i, GROUPS] = room
        room += min(query_lengths[i] // shortest + 1, n, max_group)
        longest_gain = max(longest_gain, gain)
        total += query_lengths[i]
        store(gains, i, splat(lengths, zero + (slope * total if mode == LOCAL else 0)))
        store(open_one, i, nothing)
    open_across, open_down = vectors(room, lengths), vectors(m, lengths)
    spans, reach = vectors(n + 2, lengths), np.empty(n + 2, np.int64)
    column_weights = vectors(stride, lengths)

    twice_k1, slopes, cap = splat(lengths, 2 * k1), splat(lengths, slope), splat(lengths, most)
    corner = splat(lengths, zero)
    best = nothing
    for j in range(n):
        b = load(lengths, j)
        b_gain = b * twice_k1
        for offset in range(0, stride, lanes(lengths)):
            transpose(table, profile, j * lanes(lengths), offset, column_weights, offset)

        # A row needs the last k + 2 target notes, which offer spans[k], if reach[k] falls short.
        ended = cap - minimum(b, splat(lengths, 1)) * cap
        two_span = b_gain + load(lengths, j - 1) * twice_k1 if j and max_group > 1 else nothing
        span, k = two_span, 1
        reach[k] = NEVER
        while k + 1 < min(j + 1, max_group):
            reach[k] = smallest(maximum(span, ended))
            if reach[k] >= longest_gain:
                break
            span = minimum(span, cap) + load(lengths, j - k - 1) * twice_k1
            store(spans, k, span)
            k += 1
            reach[k] = NEVER
        reach_of_two = reach[1]
        widest = largest(b_gain) if max_group > 3 else 0

        diagonal = corner
        corner = corner + b * slopes
        above = floor = corner
        down_one = down_two = nothing
        for i in range(m):
            a, a_gain = splat(lengths, rows[i, LENGTH]), splat(lengths, rows[i, GAIN])
            cost = load(column_weights, rows[i, SLOT]) * minimum(a, b)
            one = less(diagonal, cost)
            diagonal = load(gains, i)
            cell = maximum(diagonal, one + minimum(a_gain, b_gain))

            # Fragmentation: this query note against the last two or more target notes.
            group = less(load(open_one, i), cost)
            store(open_one, i, one)
            cell = maximum(cell, group + minimum(a_gain, two_span))
            place, k = rows[i, GROUPS], 1
            if reach_of_two < rows[i, GAIN]:
                while True:
                    longer = less(load(open_across, place), cost)
                    store(open_across, place, group)
                    group = longer
                    cell = maximum(cell, group + minimum(a_gain, load(spans, k)))
                    place += 1
                    k += 1
                    if reach[np.uint64(k)] >= rows[i, GAIN]:
                        break
            store(open_across, place, group)

            # Consolidation: the last two or more query notes against this target note.
            group, down_two, down_one = less(down_two, cost), less(down_one, cost), one
            cell = maximum(cell, down_two + minimum(b_gain, splat(lengths, rows[i, GAIN_OF_TWO])))
            cell = maximum(cell, group + minimum(b_gain, splat(lengths, rows[i, GAIN_OF_THREE])))
            covered, k = rows[i, GAIN_OF_THREE], 0
            while covered < widest and k + 3 < min(i + 1, max_group):
                longer = less(load(open_down, k), cost)
                store(open_down, k, group)
                group = longer
                covered += rows[np.uint64(i - k - 3), GAIN]
                cell = maximum(cell, group + minimum(b_gain, splat(lengths, covered)))
                k += 1
            store(open_down, k, group)

            if mode == LOCAL:
                floor = floor + a * slopes
                cell = maximum(cell, floor)
                best = maximum(best, cell - floor)
            above = maximum(above, cell)
            store(gains, i, above)
        if mode != LOCAL:
            best = maximum(best, above - corner)
    store(gains, 0, best)
    return gains
