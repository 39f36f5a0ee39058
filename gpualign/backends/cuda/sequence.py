"""Mongeau–Sankoff scores on a GPU, with no work on the host for any one trial.

Each query's trials are sorted on the device: those whose scores fit 16 bits first, and then by
size. Both kinds run with their rings in shared memory. The kernel lists the few that it rejects,
for a long group or a long query, and one more launch runs those with rings in global memory.
"""

from typing import NamedTuple

import numpy as np

from gpualign.backends import MODES, Mode
from gpualign.backends.cuda.device import Device
from gpualign.backends.portable import along, each_row, fetch_add, portable, raise_to
from gpualign.backends.problems import LinkCosts, Sequences
from gpualign.backends.trials import Records
from gpualign.support.arrays import Ints, runs_within, starts_of

SOURCE = "sequence.cu"
NO_LIMIT = 2**31 - 1
NARROW_LIMIT = 2**16 - 1
PROFILE_WEIGHTS = 1 << 24
"""The most for one launch, unless a single query has more."""

# These are the constants of sequence.cu.
ROWS = WINDOW = 8
LANES = 128
RECORD_WORDS, POST_WORDS = ROWS + 1, ROWS + 4
SHARED_BYTES = 4 * LANES * (WINDOW * RECORD_WORDS + 2 * POST_WORDS)
SIZE_CLASSES = 128
REJECTED = 2 * SIZE_CLASSES
COUNTERS = REJECTED + 1
DEEP_BLOCKS_ON_A_PROCESSOR = 3

MOST_REJECTED, FRAGMENTS, CONSOLIDATED, COLUMNS, EXTREMES = range(5)


class _Order(NamedTuple):
    """Slots of trials, in lists that lie as the trials themselves do."""

    counters: Ints
    """For each row, where each size class ends, packed and then not, and how many were rejected."""
    by_size: Ints
    rejected: Ints


class _Packing(NamedTuple):
    whole: bool
    k1: int
    dearest: int
    limit: int


def kernel_name(mode: Mode, *, packed: bool, shared: bool) -> str:
    return f"align<{MODES.index(mode)}, {packed}, {shared}>".lower()


def align(
    gpu: Device,
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    costs: LinkCosts,
) -> None:
    members = -(-queries.sizes[rows["query"]] // ROWS)
    for start, stop in runs_within(members * ROWS * costs.weights.shape[1], PROFILE_WEIGHTS):
        _align(gpu, rows[start:stop], members[start:stop], trials, queries, targets, costs)


def _align(
    gpu: Device,
    rows: Records,
    members: Ints,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    costs: LinkCosts,
) -> None:
    slots, codes = rows["first"][-1] + rows["count"][-1] - rows["first"][0], costs.weights.shape[1]
    order = _Order(
        gpu.zeros(len(rows) * COUNTERS, np.int32),
        gpu.empty(slots, np.int32),
        gpu.empty(slots, np.int32),
    )
    dearest = max(costs.heaviest, 2 * costs.k1)
    packs = gpu.has_dpx and dearest * queries.totals[rows["query"]].min() <= NARROW_LIMIT
    packing = _Packing(costs.mode == "global", costs.k1, dearest, NARROW_LIMIT if packs else 0)
    starts = starts_of(members * ROWS * codes)
    profiles = gpu.empty(starts[-1], np.int32)
    gpu.run(_fill_profiles, rows, queries, costs.weights, codes, starts, profiles)
    for placing in (False, True):
        gpu.run(_sort, rows, trials, queries, targets, packing, order, placing)
        if not placing:
            gpu.run(_accumulate, rows, order.counters)

    max_group = min(costs.max_group or NO_LIMIT, NO_LIMIT)
    slope, tallest = costs.k1 - costs.k2 * (costs.mode == "local"), int(members.max())
    problem = rows, len(rows), trials, order, queries, starts, profiles, targets, costs.shifted
    settings = costs.shifted.shape[1], 2 * costs.k1, slope, max_group

    def blocks_for(count: int) -> int:
        return gpu.shares(len(rows), -(-count // max(LANES // tallest, 1)))

    shares = blocks_for(int(rows["count"].max()))
    for packed in (True, False)[not packs :]:
        name, no_rings = (
            kernel_name(costs.mode, packed=packed, shared=True),
            (profiles, 0, 0, 0, 0, 0),
        )
        work = len(rows) * shares, LANES, shares
        gpu.launch(SOURCE, name, *work, *problem, *settings, no_rings, shared=SHARED_BYTES)

    extremes = gpu.zeros(EXTREMES, np.int32)
    gpu.run(_measure, rows, trials, queries, targets, max_group, order, extremes)
    count, *sizes = gpu.download(extremes).tolist()
    if count:
        *rings, words = _rings(*sizes, tallest)  # type: ignore[call-arg]
        shares, room = blocks_for(count), max(gpu.free_memory() // (4 * words), 1)
        blocks = min(len(rows) * shares, room, DEEP_BLOCKS_ON_A_PROCESSOR * gpu.processors)
        scratch = gpu.empty(blocks * words, np.int32), words, *rings
        name = kernel_name(costs.mode, packed=False, shared=False)
        gpu.launch(SOURCE, name, blocks, LANES, shares, *problem, *settings, scratch)


def _rings(fragments: int, consolidated: int, columns: int, members: int) -> tuple[int, ...]:
    """The kernel's `records`, `posts`, `depth` and `columns`, and the words that a block needs."""
    depth = -(-consolidated // ROWS)
    records, posts = (1 << (size - 1).bit_length() for size in (fragments, min(depth, LANES) + 1))
    border = min(depth, LANES) * (-(-depth // LANES) + 1) * columns * (members > LANES)
    words = LANES * (records * RECORD_WORDS + posts * POST_WORDS) + border * POST_WORDS
    return records, posts, depth, columns, words


@portable
def _fill_profiles(
    rows: Records, queries: Sequences, weights: Ints, codes: int, starts: Ints, profiles: Ints
) -> None:
    """For each target code, its weights against the query's notes, which a lane reads at once."""
    for number in each_row(rows):
        query, size = rows[number]["query"], starts[number + 1] - starts[number]
        own, height = queries.codes[queries.starts[query] :], size // codes
        for place in along(size):
            note = place % height
            weight = weights[own[note]][place // height] if note < queries.sizes[query] else 0
            profiles[starts[number] + place] = weight


@portable
def _sort(
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    packing: _Packing,
    order: _Order,
    placing: bool,
) -> None:
    """The two passes of a counting sort, with eight size classes to a doubling, largest first."""
    for number in each_row(rows):
        row = rows[number]
        for place in along(row["count"]):
            target = trials[row["first"] + place]["target"]
            a, b = queries.totals[row["query"]], targets.totals[target]
            gain = packing.k1 * (2 * min(a, b) if packing.whole else a + b)
            kind = SIZE_CLASSES * (1 + (gain + packing.dearest * max(a, b) > packing.limit)) - 1
            size = int(targets.sizes[target])
            while size >= 16:
                size, kind = size // 2, kind - 8
            at = fetch_add(order.counters, number * COUNTERS + kind - size, 1)
            if placing:
                order.by_size[row["first"] - rows[0]["first"] + at] = row["first"] + place


@portable
def _accumulate(rows: Records, counters: Ints) -> None:
    for number in each_row(rows):
        for _ in along(1):
            own, total = counters[number * COUNTERS :], 0
            for kind in range(REJECTED):
                own[kind], total = total, total + own[kind]


@portable
def _extreme_lengths(batch: Sequences, item: int) -> tuple[int, int]:
    lengths, shortest, longest = batch.lengths[batch.starts[item] :], NO_LIMIT, 0
    for note in range(batch.sizes[item]):
        shortest, longest = min(shortest, lengths[note]), max(longest, lengths[note])
    return shortest, longest


@portable
def _measure(
    rows: Records,
    trials: Records,
    queries: Sequences,
    targets: Sequences,
    max_group: int,
    order: _Order,
    extremes: Ints,
) -> None:
    """The longest groups that the rejected trials can have: the paper's F and C."""
    for number in each_row(rows):
        row, count = (
            rows[number]["first"] - rows[0]["first"],
            order.counters[number * COUNTERS + REJECTED],
        )
        for place in along(count):
            query, target = rows[number]["query"], trials[order.rejected[row + place]]["target"]
            shortest_a, longest_a = _extreme_lengths(queries, query)
            shortest_b, longest_b = _extreme_lengths(targets, target)
            m, n = queries.sizes[query], targets.sizes[target]
            raise_to(extremes, MOST_REJECTED, count)
            raise_to(extremes, FRAGMENTS, min(-(-longest_a // shortest_b), n, max_group))
            raise_to(extremes, CONSOLIDATED, min(-(-longest_b // shortest_a), m, max_group))
            raise_to(extremes, COLUMNS, n)
