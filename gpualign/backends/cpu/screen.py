"""A cheap, exact bound on `within` and `local` scores, which spares most trials their alignment.

It is the recurrence with no groups and no cost for unequal lengths. A note is free if it meets its
match, which both sides may reuse. Any other note costs at least `toll` for each tick: `k1` if it
is left out, and half the cheapest wrong weight if it is linked.
"""

from functools import lru_cache

import numpy as np

from gpualign.backends.cpu.simd import (
    equal,
    greater,
    interleave,
    lanes,
    load,
    minimum,
    pointer_to,
    select,
    splat,
    store,
    vectors,
)
from gpualign.backends.problems import LinkCosts, Sequences
from gpualign.backends.trials import Records, similarity_of
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

LIMIT = 2**15 - 1
LATEST, MATCH, LOSS, REWARD, ROW = range(5)

_LANE_TYPE = np.empty(0, np.int16)


def screen(
    rows: Records, trials: Records, queries: Sequences, targets: Sequences, costs: LinkCosts
) -> None:
    """Give its bound as its score to each trial whose bound misses the floor."""
    matches, toll = _matches_and_toll(costs)
    if toll > costs.k2:
        reward = costs.k2 if costs.mode == "local" else None
        _screen(rows, trials, queries, targets, matches, toll - costs.k2, reward, _LANE_TYPE)


@lru_cache(maxsize=64)
def _matches_and_toll(costs: LinkCosts) -> tuple[Ints, int]:
    """The target code that is cheapest for each query code. Targets must need no shift."""
    if not np.array_equal(costs.shifted, [np.arange(costs.weights.shape[1])]):
        return costs.shifted[0], 0
    second_cheapest = int(np.sort(costs.weights)[:, 1].min())
    return costs.weights.argmin(axis=1), min(costs.k1, second_cheapest // 2)


@jit
def _screen(
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    matches: Ints,
    toll: int,
    reward: int | None,
    lane_type: Ints,
) -> None:
    """`reward` is k2 in local mode. It is None in `within`, which then compiles without it."""
    width, room, rate = lanes(lane_type), 0, toll if reward is None else max(toll, reward)
    starts, sizes = np.empty(width, np.int64), vectors(1, lane_type)
    codes = lengths = lane_type
    for row in rows:
        if not row["floor"]:
            continue
        note, m = queries.starts[row["query"]], queries.sizes[row["query"]]
        table = vectors(m * ROW, lane_type)
        for i in range(m):
            length = queries.lengths[note + i]
            store(table, i * ROW + MATCH, splat(table, matches[queries.codes[note + i]]))
            store(table, i * ROW + LOSS, splat(table, toll * length))
            store(table, i * ROW + REWARD, splat(table, 0 if reward is None else reward * length))
        for first in range(row["first"], row["first"] + row["count"], width):
            busy, n, longest = min(width, row["first"] + row["count"] - first), 0, 0
            for lane in range(width):
                target = trials[first + min(lane, busy - 1)]["target"]
                starts[lane], sizes[lane] = targets.starts[target], targets.sizes[target]
                n, longest = max(n, targets.sizes[target]), max(longest, targets.totals[target])
            if rate * (queries.totals[row["query"]] + longest) > LIMIT:
                continue
            if n + width > room:
                room = 2 * (n + width)
                codes, lengths = vectors(room, lane_type), vectors(room, lane_type)
            interleave(targets.codes, starts, n, codes)
            interleave(targets.lengths, starts, n, lengths)
            _sweep(table, codes, lengths, sizes, n, toll, reward)
            for lane in range(busy):
                trial, bound = trials[first + lane], abs(sizes[lane])
                if similarity_of(bound, trial["zero"], trial["span"]) < row["floor"]:
                    trial["score"] = bound


@jit
def _sweep(
    table: Ints, codes: Ints, lengths: Ints, sizes: Ints, n: int, toll: int, reward: int | None
) -> None:
    """Replace `sizes` with the least distance or, in local mode, with minus the best quality."""
    m, zero = len(table) // lanes(table) // ROW, splat(table, 0)
    best = zero
    for i in range(m):
        if reward is None:
            best = best + load(table, i * ROW + LOSS)
        store(table, i * ROW + LATEST, best)
    for j in range(n):
        inside = greater(load(sizes, 0), splat(table, j))
        code, length = select(inside, load(codes, j), splat(table, -1)), load(lengths, j) & inside
        loss, earned = length * splat(table, toll), zero
        if reward is not None:
            earned = length * splat(table, reward)
        diagonal = above = zero
        row = pointer_to(table, 0)
        for _ in range(m):
            left, matching = load(row, LATEST), equal(code, load(row, MATCH))
            if reward is None:
                across = select(matching, minimum(diagonal, left), left + loss)
                above = minimum(across, above + select(matching, zero, load(row, LOSS)))
            else:
                linked = minimum(diagonal - load(row, REWARD), left) - earned
                across = select(matching, linked, minimum(left + loss, zero))
                down = select(matching, zero - load(row, REWARD), load(row, LOSS))
                above = minimum(across, above + down)
                best = minimum(best, above)
            store(row, LATEST, above)
            diagonal, row = left, pointer_to(row, ROW)
        best = minimum(best, above)
    store(sizes, 0, best)
