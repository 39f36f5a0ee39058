"""Locates a query in a target by a local alignment of their steps, which know no key or tempo.

A note's step is its interval from the note before, and the ratio of their lengths. An alignment
ends at a pair of notes, the anchor. Each anchor of a trial is the best in a transposition of its
own, and among equals the earliest, so that no key is favoured.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpualign.backends.portable import along, each_row, local_ints, portable
from gpualign.backends.trials import Records
from gpualign.support.arrays import Ints, starts_of

if TYPE_CHECKING:
    from gpualign.backends.processor import Processor

ANCHORS = 3
BEST_STEP = 3
CLASSES = 12
WIDEST_RATIO = 60
"""The difference of two ratios then fits 8 bits."""
ANCHOR = np.dtype([("score", np.int32), ("query_note", np.int32), ("target_note", np.int32)])
"""Best first. One that scores 0 is the pair of first notes."""

_NOTES = 2**20


class Steps(NamedTuple):
    starts: Ints
    sizes: Ints
    classes: Ints
    """int8 for each note, below `CLASSES`."""
    ratios: Ints
    """int8 for each note: the logarithm of its length over that of the note before."""


class StepScores(NamedTuple):
    """Small whole numbers, with which no step scores more than `BEST_STEP`."""

    step: int
    """Any step against any other, before the scores for likeness are added."""
    same_interval: int
    """If 0, classes are ignored, and there is only one transposition."""
    near_interval: int
    """For intervals that differ by one class."""
    same_ratio: int
    tolerance: int
    """Within this, two ratios are the same. The ratio of the query's last note matches any."""
    filled: int
    """A step that spans two of the target's, as over a passing or repeated note."""
    gap: int
    """Skipping a note, unless it is a repeated note of the query."""
    reach: int = 0
    """If set, only so many notes of a target are searched for each of the query's."""
    same_parity: int = 0
    """For two ratios that agree in their lowest bit, which a method may use as a tie-breaker."""


def room_for(processor: "Processor", rows: Records) -> Records:
    slots = int(rows["first"][-1] + rows["count"][-1] - rows["first"][0])
    return processor.empty(ANCHORS * slots, ANCHOR)


def located(
    processor: "Processor",
    rows: Records,
    trials: Records,
    queries: Steps,
    targets: Steps,
    scores: StepScores,
) -> Records:
    """The recurrence as a portable loop, one trial to a thread."""
    starts = starts_of(queries.sizes[rows["query"]] * rows["count"])
    columns, found = processor.empty(starts[-1], np.int64), room_for(processor, rows)
    processor.run(_locate, rows, trials, queries, targets, scores, starts, columns, found)
    return found


@portable
def interval_at(classes: Ints, note: int) -> int:
    step = int(classes[note]) - int(classes[note - 1])
    return step + CLASSES * (step < 0)


@portable
def searched(scores: StepScores, m: int, n: int) -> int:
    return min(n, scores.reach * m) if scores.reach else n


@portable
def interval_score(scores: StepScores, own: int, other: int) -> int:
    is_near = abs(own - other) == 1 or abs(own - other) == CLASSES - 1
    return scores.same_interval * (own == other) + scores.near_interval * is_near


@portable
def _locate(
    rows: Records,
    trials: Records,
    queries: Steps,
    targets: Steps,
    scores: StepScores,
    starts: Ints,
    columns: Ints,
    found: Records,
) -> None:
    """A word of `columns` holds a cell of the last column, and above it one of the column before.

    The trials of a row are interleaved there, so that neighbouring threads read neighbouring words.
    """
    ranks = local_ints(CLASSES)
    for number in each_row(rows):
        row = rows[number]
        first, m, stride = queries.starts[row["query"]], queries.sizes[row["query"]], row["count"]
        own_classes, own_ratios = queries.classes[first:], queries.ratios[first:]
        for place in along(row["count"]):
            target, cells = (
                trials[row["first"] + place]["target"],
                columns[starts[number] + place :],
            )
            classes = targets.classes[targets.starts[target] :]
            ratios = targets.ratios[targets.starts[target] :]
            for i in range(m):
                cells[i * stride] = 0
            for shift in range(CLASSES):
                ranks[shift] = 0
            for j in range(1, searched(scores, m, targets.sizes[target])):
                interval = interval_at(classes, j)
                two_steps = (interval + interval_at(classes, j - 1)) % CLASSES if j > 1 else -1
                cell, earlier, best, best_row = 0, 0, 0, 0
                for i in range(1, m):
                    own, gain = interval_at(own_classes, i), scores.step
                    gain += interval_score(scores, own, interval)
                    apart = abs(int(ratios[j]) - int(own_ratios[i]))
                    gain += scores.same_ratio * (apart <= scores.tolerance or i == m - 1)
                    gain += scores.same_parity * (1 - apart % 2)
                    skipping = scores.filled if two_steps == own else gain + scores.gap
                    cell += scores.gap * (own > 0 or not scores.same_interval)
                    cell = max(cell, (earlier & 0xFFFFFFFF) + gain, (earlier >> 32) + skipping, 0)
                    earlier = int(cells[i * stride])
                    cells[i * stride] = (earlier & 0xFFFFFFFF) << 32 | cell
                    if cell > best:
                        best, best_row = cell, i
                shift = (int(own_classes[best_row]) - int(classes[j])) % CLASSES
                rank = (best * _NOTES + _NOTES - 1 - j) * _NOTES + best_row if best else 0
                shift *= scores.same_interval > 0
                ranks[shift] = max(ranks[shift], rank)
            _take_leaders(ranks, found[ANCHORS * (row["first"] + place - rows[0]["first"]) :])


@portable
def _take_leaders(ranks: Ints, found: Records) -> None:
    for each in range(ANCHORS):
        leader = 0
        for shift in range(CLASSES):
            if ranks[shift] > ranks[leader]:
                leader = shift
        rank, anchor = int(ranks[leader]), found[each]
        anchor["score"], anchor["query_note"] = rank // _NOTES // _NOTES, rank % _NOTES
        anchor["target_note"] = _NOTES - 1 - rank // _NOTES % _NOTES if rank else 0
        ranks[leader] = 0
