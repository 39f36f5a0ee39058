"""The recurrence of `backends/anchors.py` with one target in each lane, of 8 bits if scores fit."""

from typing import Any

import numpy as np

from gpualign.backends.anchors import (
    ANCHORS,
    BEST_STEP,
    CLASSES,
    Steps,
    StepScores,
    interval_at,
    interval_score,
    searched,
)
from gpualign.backends.cpu.simd import (
    equal,
    fill_table,
    greater,
    interleave,
    lanes,
    load,
    lookup,
    maximum,
    pointer_to,
    select,
    splat,
    store,
    vectors,
)
from gpualign.backends.trials import Records
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

LANE_TYPES = {np.iinfo(kind).max // BEST_STEP: np.empty(0, kind) for kind in ("i1", "i2", "i4")}
"""By the most notes of a query whose scores they hold."""

# A row of the table: its cells in the last two columns, and what its query note is compared by.
LATEST, EARLIER, INTERVAL, SCORES, LOW, HIGH, PARITY, SKIPPED, NOTE, CLASS, ROW = range(11)
# What is kept of a column: its best cell, that cell's row, and the transposition there.
SCORE, BEST_ROW, SHIFT, COLUMN = range(4)
DIGIT = 128
"""A column's number is held as two digits in this base, each of which fits any lane."""


def locate(
    rows: Records,
    trials: Records,
    queries: Steps,
    targets: Steps,
    scores: StepScores,
    found: Records,
) -> None:
    sizes, found_from, done = queries.sizes[rows["query"]], int(rows["first"][0]), 0
    too_long = targets.sizes.max() > DIGIT * (DIGIT - 1)
    for most, lane_type in list(LANE_TYPES.items())[int(too_long) :]:
        if len(chosen := rows[(done < sizes) & (sizes <= most)]):
            _locate(chosen, trials, queries, targets, scores, found, found_from, lane_type)
        done = most


@jit
def _locate(
    rows: Records,
    trials: Records,
    queries: Steps,
    targets: Steps,
    scores: StepScores,
    found: Records,
    found_from: int,
    lane_type: Ints,
) -> None:
    width, room = lanes(lane_type), 0
    starts, sizes = np.empty(width, np.int64), np.empty(width, np.int64)
    ends, leaders = vectors(2, lane_type), vectors(3, lane_type)
    classes = ratios = columns = lane_type
    for row in rows:
        table = _query_rows(queries, row["query"], scores, lane_type)
        for first in range(row["first"], row["first"] + row["count"], width):
            busy, n = min(width, row["first"] + row["count"] - first), 0
            for lane in range(width):
                target = trials[first + min(lane, busy - 1)]["target"]
                starts[lane] = targets.starts[target]
                sizes[lane] = searched(scores, queries.sizes[row["query"]], targets.sizes[target])
                ends[lane], ends[width + lane] = sizes[lane] % DIGIT, sizes[lane] // DIGIT
                n = max(n, sizes[lane])
            if n + width > room:
                room = 2 * (n + width)
                classes, ratios = vectors(room, lane_type), vectors(room, lane_type)
                columns = vectors(room * COLUMN, lane_type)
            interleave(targets.classes, starts, n, classes)
            interleave(targets.ratios, starts, n, ratios)
            _sweep(table, classes, ratios, ends, n, scores, columns)
            for each in range(ANCHORS):
                _take_leaders(columns, n, leaders)
                for lane in range(busy):
                    note = leaders[width + lane] + DIGIT * leaders[2 * width + lane]
                    anchor = found[ANCHORS * (first + lane - found_from) + each]
                    anchor["score"], anchor["target_note"] = leaders[lane], note
                    anchor["query_note"] = columns[(note * COLUMN + BEST_ROW) * width + lane]


@jit
def _query_rows(queries: Steps, query: int, scores: StepScores, lane_type: Ints) -> Ints:
    first, m = queries.starts[query], queries.sizes[query]
    table: Ints = vectors((m - 1) * ROW, lane_type)
    entries = np.empty(16, np.int8)
    for i in range(1, m):
        row, ratio = pointer_to(table, (i - 1) * ROW), queries.ratios[first + i]
        interval = interval_at(queries.classes, first + i)
        store(row, INTERVAL, splat(table, interval))
        for other in range(len(entries)):
            entries[other] = interval_score(scores, interval, other)
        fill_table(table, (i - 1) * ROW + SCORES, entries)
        store(row, LOW, splat(table, ratio - scores.tolerance - 1 if i < m - 1 else -127))
        store(row, HIGH, splat(table, ratio + scores.tolerance + 1 if i < m - 1 else 127))
        store(row, PARITY, splat(table, ratio & 1))
        store(row, SKIPPED, splat(table, scores.gap * (interval > 0 or not scores.same_interval)))
        store(row, NOTE, splat(table, i))
        store(row, CLASS, splat(table, queries.classes[first + i]))
    return table


@jit
def _wrapped(classes: Any, difference: Any) -> Any:
    """A difference of two classes, modulo `CLASSES`."""
    return difference + (greater(splat(classes, 0), difference) & splat(classes, CLASSES))


@jit
def _sweep(
    table: Ints, classes: Ints, ratios: Ints, ends: Ints, n: int, scores: StepScores, columns: Ints
) -> None:
    m, zero = len(table) // lanes(table) // ROW, splat(table, 0)
    step, gap, filled = (
        splat(table, scores.step),
        splat(table, scores.gap),
        splat(table, scores.filled),
    )
    for_ratio, pitched = (
        splat(table, scores.same_ratio),
        greater(splat(table, scores.same_interval), zero),
    )
    for_parity = splat(table, scores.same_parity)
    for i in range(m):
        store(table, i * ROW + LATEST, zero)
        store(table, i * ROW + EARLIER, zero)
    store(columns, BEST_ROW, zero)
    inside = greater(splat(table, 1), zero)
    for j in range(1, n):
        here, ratio = load(classes, j), load(ratios, j)
        interval = _wrapped(table, here - load(classes, j - 1))
        two_steps = _wrapped(table, here - load(classes, j - 2)) if j > 1 else splat(table, -1)
        parity = ratio & splat(table, 1)
        cell = diagonal = earlier = best = best_row = best_class = zero
        row = pointer_to(table, 0)
        for _ in range(m):
            own = load(row, INTERVAL)
            alike = greater(ratio, load(row, LOW)) & greater(load(row, HIGH), ratio)
            gain = step + lookup(load(row, SCORES), interval) + (alike & for_ratio)
            gain = gain + (equal(parity, load(row, PARITY)) & for_parity)
            skipping = earlier + select(equal(two_steps, own), filled, gain + gap)
            linked = maximum(maximum(diagonal + gain, skipping), zero)
            cell = maximum(cell + load(row, SKIPPED), linked)
            diagonal, earlier = load(row, LATEST), load(row, EARLIER)
            store(row, LATEST, cell)
            store(row, EARLIER, diagonal)
            better, best = greater(cell, best), maximum(cell, best)
            best_row = maximum(best_row, better & load(row, NOTE))
            best_class = select(better, load(row, CLASS), best_class)
            row = pointer_to(row, ROW)
        at_end = equal(splat(table, j % DIGIT), load(ends, 0))
        inside = select(at_end & equal(splat(table, j // DIGIT), load(ends, 1)), zero, inside)
        store(columns, j * COLUMN + SCORE, best & inside)
        store(columns, j * COLUMN + BEST_ROW, best_row)
        store(columns, j * COLUMN + SHIFT, _wrapped(table, best_class - here) & pitched)


@jit
def _take_leaders(columns: Ints, n: int, leaders: Ints) -> None:
    """Find each lane's best score and its column, and clear the scores in that transposition."""
    best = low = high = shift = zero = splat(columns, 0)
    for j in range(1, n):
        score = load(columns, j * COLUMN + SCORE)
        better, best = greater(score, best), maximum(score, best)
        low = select(better, splat(columns, j % DIGIT), low)
        high = select(better, splat(columns, j // DIGIT), high)
        shift = select(better, load(columns, j * COLUMN + SHIFT), shift)
    for j in range(1, n):
        taken = equal(load(columns, j * COLUMN + SHIFT), shift)
        store(columns, j * COLUMN + SCORE, select(taken, zero, load(columns, j * COLUMN + SCORE)))
    store(leaders, 0, best)
    store(leaders, 1, low)
    store(leaders, 2, high)
