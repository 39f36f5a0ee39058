"""A cheap, exact bound on `within` and `local` scores, which spares most trials their alignment.

It is the recurrence with no groups and no cost for unequal lengths, in which both sides may reuse
a note. For each tick, a note pays a toll: half its weight against the note that it meets, and at
most `k1`. Codes that agree in their low four bits share the least toll of any. Tolls are doubled,
to keep them whole.
"""

from functools import lru_cache

import numpy as np

from gpualign.backends.cpu.simd import (
    fill_table,
    greater,
    interleave,
    lanes,
    load,
    lookup,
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
KINDS = 16
LATEST, TOLLS, LENGTH, ROW = range(4)

_LANE_TYPE = np.empty(0, np.int16)


def screen(
    rows: Records, trials: Records, queries: Sequences, targets: Sequences, costs: LinkCosts
) -> None:
    """Give its bound as its score to each trial whose bound misses the floor."""
    if (tolls := _tolls_of(costs)) is not None:
        reward = 2 * costs.k2 if costs.mode == "local" else None
        _screen(rows, trials, queries, targets, tolls, 2 * costs.k1, reward, _LANE_TYPE)


@lru_cache(maxsize=64)
def _tolls_of(costs: LinkCosts) -> Ints | None:
    """By query code and kind of target code. None if targets are shifted, or the bound is weak."""
    codes = np.arange(costs.weights.shape[1])
    if 2 * costs.k1 > 127 or not np.array_equal(costs.shifted, [codes]):
        return None
    kinds = (
        costs.weights[:, kind::KINDS].min(axis=1, initial=2 * costs.k1) for kind in range(KINDS)
    )
    tolls: Ints = np.stack(list(kinds), axis=1)
    return tolls if np.median(tolls[:, codes[:KINDS]]) > 2 * costs.k2 else None


@jit
def _screen(
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    tolls: Ints,
    most: int,
    reward: int | None,
    lane_type: Ints,
) -> None:
    """`reward` is 2·k2 in local mode. It is None in `within`, which then compiles without it."""
    width, room = lanes(lane_type), 0
    starts, sizes = np.empty(width, np.int64), vectors(1, lane_type)
    codes = lengths = lane_type
    for row in rows:
        if not row["floor"]:
            continue
        note, m = queries.starts[row["query"]], queries.sizes[row["query"]]
        table = vectors(m * ROW, lane_type)
        for i in range(m):
            fill_table(table, i * ROW + TOLLS, tolls[queries.codes[note + i]])
            store(table, i * ROW + LENGTH, splat(table, queries.lengths[note + i]))
        for first in range(row["first"], row["first"] + row["count"], width):
            busy, n, longest = min(width, row["first"] + row["count"] - first), 0, 0
            for lane in range(width):
                target = trials[first + min(lane, busy - 1)]["target"]
                starts[lane], sizes[lane] = targets.starts[target], targets.sizes[target]
                n, longest = max(n, targets.sizes[target]), max(longest, targets.totals[target])
            if most * (queries.totals[row["query"]] + longest) > LIMIT:
                continue
            if n + width > room:
                room = 2 * (n + width)
                codes, lengths = vectors(room, lane_type), vectors(room, lane_type)
            interleave(targets.codes, starts, n, codes)
            interleave(targets.lengths, starts, n, lengths)
            _sweep(table, codes, lengths, sizes, n, most, reward)
            for lane in range(busy):
                trial = trials[first + lane]
                bound = (sizes[lane] + 1) // 2 if reward is None else -sizes[lane] // 2
                if similarity_of(bound, trial["zero"], trial["span"]) < row["floor"]:
                    trial["score"] = bound


@jit
def _sweep(
    table: Ints, codes: Ints, lengths: Ints, sizes: Ints, n: int, most: int, reward: int | None
) -> None:
    """Replace `sizes` with the least distance or, in local mode, with minus the best quality."""
    m, zero = len(table) // lanes(table) // ROW, splat(table, 0)
    best = zero
    for i in range(m):
        if reward is None:
            best = best + load(table, i * ROW + LENGTH) * splat(table, most)
        store(table, i * ROW + LATEST, best)
    for j in range(n):
        # Past a target's end, any code will do, since a further column only lowers the bound.
        inside = greater(load(sizes, 0), splat(table, j))
        code, length = select(inside, load(codes, j), splat(table, -1)), load(lengths, j) & inside
        diagonal = above = zero
        row = pointer_to(table, 0)
        for _ in range(m):
            left, toll = load(row, LATEST), lookup(load(row, TOLLS), code)
            if reward is not None:
                toll = toll - splat(table, reward)
            down = toll * load(row, LENGTH)
            across = minimum(diagonal + down, left) + toll * length
            if reward is not None:
                across = minimum(across, zero)
            above = minimum(across, above + down)
            if reward is not None:
                best = minimum(best, above)
            store(row, LATEST, above)
            diagonal, row = left, pointer_to(row, ROW)
        best = minimum(best, above)
    store(sizes, 0, best)
