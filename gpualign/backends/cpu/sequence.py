"""Inter-sequence SIMD: one target per lane, in 16-bit lanes where scores fit, else 32-bit."""

from typing import Any

import numpy as np

from gpualign.backends.cpu.screen import screen
from gpualign.backends.cpu.sequence_table import NEVER, first_column, sweep
from gpualign.backends.cpu.simd import block_lanes, lanes, vectors
from gpualign.backends.problems import LinkCosts, Sequences
from gpualign.backends.trials import Records
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

PENDING = -1

# Empty arrays pass a dtype to Numba. The narrow type, with twice the lanes, is tried first.
LANE_TYPES: list[Ints] = [np.empty(0, np.uint16), np.empty(0, np.int32)]
NARROW_LIMIT = 2**16 - 1


def align(
    rows: Records, trials: Records, queries: Sequences, targets: Sequences, costs: LinkCosts
) -> None:
    _mark_pending(rows, trials)
    if costs.mode != "global" and rows["floor"].any():
        screen(rows, trials, queries, targets, costs)
    max_group = min(costs.max_group or NEVER, NEVER)
    settings = costs.k1, costs.mode == "within", max_group, costs.heaviest
    rise = costs.k1 - costs.k2 if costs.mode == "local" else None
    problem = rows, trials, queries, targets, (costs.weights, costs.shifted), settings, rise
    for lane_type in LANE_TYPES:
        if not _score_pending(*problem, lane_type):
            break


@jit
def _mark_pending(rows: Records, trials: Records) -> None:
    for row in rows:
        for trial in trials[row["first"] : row["first"] + row["count"]]:
            trial["score"] = PENDING


@jit
def _score_pending(
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    tables: Any,
    settings: Any,
    rise: int | None,
    lane_type: Ints,
) -> int:
    """Score each pending trial whose values provably fit the lane type. Return how many are left.

    `rise` is k1 − k2 in local mode. It is None in the others, which then compile without it.
    """
    (weights, shifted), (k1, within, max_group, heaviest) = tables, settings
    whole, narrow = rise is None and not within, lane_type.itemsize == 2
    members, left = np.empty(lanes(lane_type), np.int64), 0
    for row in rows:
        start, a = queries.starts[row["query"]], queries.totals[row["query"]]
        notes = slice(start, start + queries.sizes[row["query"]])
        slot, stop = row["first"], row["first"] + row["count"]
        slots: Ints = np.empty(0, np.int32)
        table = lane_type
        while slot < stop:
            count = highest = 0
            while slot < stop and count < len(members):
                if trials[slot]["score"] == PENDING:
                    b = targets.totals[trials[slot]["target"]]
                    gain = 2 * k1 * min(a, b) if whole else k1 * (a + b)
                    if narrow and gain > NARROW_LIMIT:
                        left += 1
                    else:
                        members[count], count, highest = slot, count + 1, max(highest, gain)
                slot += 1
            if not count:
                continue

            if not len(slots):
                slots, table = _query_profile(queries.codes[notes], weights, lane_type)
            stride = len(table) // weights.shape[1]
            lengths, offsets, longest = _interleave(
                targets, trials, members[:count], shifted, stride, table
            )
            for length in queries.lengths[notes]:
                longest = max(longest, length)

            # Unsigned lanes are biased, so that a group that has saturated at 0 can never win.
            most = 2 * k1 * longest
            bias = most if narrow else 0
            if narrow and max(highest + bias, 2 * most, heaviest * longest) > NARROW_LIMIT:
                left += count
                continue
            column, room = first_column(
                queries.lengths[notes], slots, lengths, k1, max_group, most, bias, rise
            )
            best = sweep(
                column, room, (lengths, offsets, table, stride), settings, most, bias, rise
            )
            for lane in range(count):
                trial = trials[members[lane]]
                b = targets.totals[trial["target"]] if whole else 0
                trial["score"] = k1 * (a + b) - best[lane] if rise is None else best[lane]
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
    stride = -(-count // block_lanes(lane_type)) * block_lanes(lane_type)
    size = weights.shape[1] * stride
    table = vectors(size // lanes(lane_type) + 1, lane_type)[:size]
    for slot in range(count):
        row = weights[distinct[slot]]
        for code in range(len(row)):
            table[np.uint64(code * stride + slot)] = row[code]
    return slots, table


@jit
def _interleave(
    targets: Sequences, trials: Records, members: Ints, shifted: Ints, stride: int, lane_type: Ints
) -> tuple[Ints, Ints, int]:
    """Interleave the targets' note lengths and profile offsets, and find the longest note.

    Shorter targets are padded with notes of length 0, which do not change the score.
    """
    width, columns, longest = lanes(lane_type), 0, np.int32(0)
    for slot in members:
        columns = max(columns, targets.sizes[trials[slot]["target"]])
    lengths, offsets = vectors(columns, lane_type), np.empty(columns * width, np.int32)
    for lane in range(width):
        at = lane
        if lane < len(members):
            trial = trials[members[lane]]
            start, recode = targets.starts[trial["target"]], shifted[trial["shift"]]
            for note in range(start, start + targets.sizes[trial["target"]]):
                length, code = targets.lengths[np.uint64(note)], targets.codes[np.uint64(note)]
                lengths[np.uint64(at)] = length
                offsets[np.uint64(at)] = recode[np.uint64(code)] * stride
                longest = max(longest, length)
                at += width
        while at < len(offsets):
            lengths[np.uint64(at)] = offsets[np.uint64(at)] = 0
            at += width
    return lengths, offsets, int(longest)
