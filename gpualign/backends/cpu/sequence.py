"""Inter-sequence SIMD: one target per lane, in 16-bit lanes where scores fit, else 32-bit."""

from typing import Any

import numpy as np

from gpualign.backends.cpu.sequence_table import NEVER, first_column, sweep
from gpualign.backends.cpu.simd import lanes, vectors
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

PENDING = -1

# Empty arrays pass a dtype to Numba. The narrow type, with twice the lanes, is tried first.
LANE_TYPES: list[Ints] = [np.empty(0, np.uint16), np.empty(0, np.int32)]
NARROW_LIMIT = 2**16 - 1


def scores(
    queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
) -> Ints:
    result = np.full(len(shifts), PENDING, np.int32)
    max_group = min(costs.max_group or NEVER, NEVER)
    problem = (
        (queries.starts, queries.codes, queries.lengths, queries.totals),
        (targets.starts, targets.codes, targets.lengths, targets.totals),
        (*pairs, shifts),
        (costs.weights, costs.shifted),
        (costs.k1, costs.mode == "within", max_group, costs.heaviest),
        costs.k1 - costs.k2 if costs.mode == "local" else None,
    )
    for lane_type in LANE_TYPES:
        if not _score_pending(*problem, lane_type, result):
            break
    return result


@jit
def _score_pending(
    queries: Any,
    targets: Any,
    pairs: Any,
    tables: Any,
    settings: Any,
    rise: int | None,
    lane_type: Ints,
    result: Ints,
) -> int:
    """Score each pending pair whose values provably fit the lane type. Return how many are left.

    `rise` is k1 − k2 in local mode. It is None in the others, which then compile without it.
    """
    query_starts, query_codes, query_lengths, query_totals = queries
    target_totals = targets[3]
    (pair_queries, pair_targets, _), (weights, shifted) = pairs, tables
    k1, within, max_group, heaviest = settings
    whole, narrow = rise is None and not within, lane_type.itemsize == 2
    members = np.empty(lanes(lane_type), np.int64)
    slots: Ints = np.empty(0, np.int32)
    table = lane_type
    profiled, pair, left = -1, 0, 0
    while pair < len(result):
        query = pair_queries[pair]
        a, count, highest = query_totals[query], 0, 0
        while pair < len(result) and pair_queries[pair] == query and count < len(members):
            b = target_totals[pair_targets[pair]]
            gain = 2 * k1 * min(a, b) if whole else k1 * (a + b)
            if narrow and gain > NARROW_LIMIT:
                left += 1
            elif result[pair] == PENDING:
                members[count], count, highest = pair, count + 1, max(highest, gain)
            pair += 1
        if not count:
            continue

        notes = slice(query_starts[query], query_starts[query + 1])
        if query != profiled:
            slots, table = _query_profile(query_codes[notes], weights, lane_type)
            profiled = query
        stride = len(table) // len(weights)
        lengths, offsets, longest = _interleave(
            targets, pairs, members[:count], shifted, stride, table
        )
        for length in query_lengths[notes]:
            longest = max(longest, length)

        # Unsigned lanes are biased, so that a group that has saturated at 0 can never win.
        most = 2 * k1 * longest
        bias = most if narrow else 0
        if narrow and max(highest + bias, 2 * most, heaviest * longest) > NARROW_LIMIT:
            left += count
            continue
        rows, room = first_column(
            query_lengths[notes], slots, lengths, k1, max_group, most, bias, rise
        )
        best = sweep(rows, room, (lengths, offsets, table, stride), settings, most, bias, rise)
        for lane in range(count):
            b = target_totals[pair_targets[members[lane]]] if whole else 0
            result[members[lane]] = k1 * (a + b) - best[lane] if rise is None else best[lane]
    return left


@jit
def _query_profile(codes: Ints, weights: Ints, lane_type: Ints) -> tuple[Ints, Ints]:
    """Build the query profile: weights by target code and slot, one slot per distinct code."""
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
    stride = per_code * lanes(lane_type)
    for slot in range(count):
        row = weights[distinct[slot]]
        for code in range(len(row)):
            table[np.uint64(code * stride + slot)] = row[code]
    return slots, table


@jit
def _interleave(
    targets: Any, pairs: Any, members: Ints, shifted: Ints, stride: int, lane_type: Ints
) -> tuple[Ints, Ints, int]:
    """Interleave the targets' note lengths and profile offsets, and find the longest note.

    Shorter targets are padded with notes of length 0, which do not change the score.
    """
    (starts, codes, target_lengths, _), (_, pair_targets, shifts) = targets, pairs
    width, columns, longest = lanes(lane_type), 0, np.int32(0)
    for pair in members:
        columns = max(columns, starts[pair_targets[pair] + 1] - starts[pair_targets[pair]])
    lengths, offsets = vectors(columns, lane_type), np.empty(columns * width, np.int32)
    for lane in range(width):
        at = lane
        if lane < len(members):
            target, recode = pair_targets[members[lane]], shifted[shifts[members[lane]]]
            for note in range(starts[target], starts[target + 1]):
                length, code = target_lengths[np.uint64(note)], codes[np.uint64(note)]
                lengths[np.uint64(at)] = length
                offsets[np.uint64(at)] = recode[np.uint64(code)] * stride
                longest = max(longest, length)
                at += width
        while at < len(offsets):
            lengths[np.uint64(at)] = offsets[np.uint64(at)] = 0
            at += width
    return lengths, offsets, int(longest)
