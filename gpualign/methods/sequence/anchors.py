"""Locates a query in a target, in any key and tempo, before the two are aligned.

Intervals and ratios of lengths know neither key nor tempo. A local alignment of those ends at a
pair of notes, the anchor, whose pitches give a transposition and whose neighbours give a tempo.
A verbatim quotation has the highest score that there is, so it is always among the anchors.
"""

from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.problems import Pairs
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.support.arrays import Bools, Ints
from gpualign.support.jit import jit

ANCHORS = 3
"""The most for one pair. Each is the best in a transposition of its own."""
RUNNER_UP = 0.5
"""The share of the best anchor's score that another needs."""
SAME_INTERVAL, SAME_RATIO, STEP, GAP = 6, 2, -5, -5
"""A step scores `STEP`, plus the first two where they hold. Skipping a note scores `GAP`,
unless it is a repeated note of the query."""
FILLED = 1
"""A step that spans two of the target's, as over a passing or repeated note."""
RHYTHM_ONLY = 8
"""What an equal ratio scores under a model that ignores pitch."""
RATIO_TOLERANCE = 4
NOTES_AT_ONCE = 2048
NGRAM, HASH_BITS = 5, 16
SHARE_OF_NGRAMS = 1 / 3

_LOG = np.rint(16 * np.log2(np.arange(1 << 14).clip(1))).astype(np.int16)
"""Of a length in ticks, in sixteenths of a doubling."""
_WALL = -(2**14)
_NOTES = 2**20


class Anchors(NamedTuple):
    owners: Ints
    query_notes: Ints
    target_notes: Ints


def side_of(melodies: EncodedMelodies) -> tuple[Ints, Ints, Ints]:
    """What the compiled loops see of a batch: where its forms start, pitch classes and ticks."""
    return melodies.notes.starts, melodies.classes, melodies.ticks


def anchors_of(
    queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs, pitched: bool, needed: Ints
) -> Anchors:
    """In the order of the pairs. A pair has none only if it misses its `needed` score."""
    found = np.empty((3, ANCHORS * len(pairs.queries)), np.int32)
    room = np.zeros((6, int(targets.sizes[pairs.targets].max()) + NOTES_AT_ONCE + 8), np.int16)
    weights = (SAME_INTERVAL, SAME_RATIO) if pitched else (0, RHYTHM_ONLY)
    own, other = map(side_of, (queries, targets))
    count = _locate(own, other, (*pairs, needed), weights, room, found)
    return Anchors(*found[:, :count])


def share_ngrams(queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Bools:
    """Which targets hold a good share of their query's interval n-grams, as a quotation would."""
    shared = np.empty(len(pairs.queries), np.bool_)
    own, other = map(side_of, (queries, targets))
    _share_ngrams(
        own, other, pairs.queries, pairs.targets, np.zeros(2**HASH_BITS, np.uint16), shared
    )
    return shared


@jit
def _describe(side: Any, item: int, intervals: Ints, ratios: Ints, at: int) -> int:
    """Write each note's interval and ratio to the note before, from `at` on. Return the end."""
    starts, classes, ticks = side
    first, count, level = starts[item], starts[item + 1] - starts[item], 0
    for note in range(1, count):
        step = np.int16(classes[np.uint64(first + note)] - classes[np.uint64(first + note - 1)])
        intervals[np.uint64(at + note)] = step + 12 * (step < 0)
    for note in range(count):
        length = min(ticks[np.uint64(first + note)], len(_LOG) - 1)
        before, level = level, int(_LOG[np.uint64(length)])
        ratios[np.uint64(at + note)] = level - before
    return int(at + count)


@jit
def _locate(
    query_side: Any, target_side: Any, pairs: Any, weights: Any, room: Ints, found: Ints
) -> int:
    """Lays a query's targets end to end, so that each row of the table is one vectorised loop."""
    intervals, ratios, best, best_rows = room[0], room[1], room[2], room[3]
    above, here, ranks = room[4], room[5], np.empty(12, np.int64)
    (query_starts, query_classes), (target_starts, target_classes) = query_side[:2], target_side[:2]
    queries, targets, needed = pairs
    own_intervals = own_ratios = room[0]
    count = stop = 0
    while stop < len(queries):
        first, query, end = stop, queries[stop], 2
        own_classes = query_classes[query_starts[query] : query_starts[query + 1]]
        if not first or query != queries[first - 1]:
            own_intervals, own_ratios = (
                np.empty(len(own_classes), np.int16),
                np.empty(len(own_classes), np.int16),
            )
            _describe(query_side, query, own_intervals, own_ratios, 0)
        while stop < len(queries) and queries[stop] == query and end < NOTES_AT_ONCE:
            # Two walls part the targets. The second is a first note, which has no interval.
            start, end = end, _describe(target_side, targets[stop], intervals, ratios, end + 1)
            intervals[start] = intervals[start + 1] = _WALL
            stop += 1
        for column in range(end):
            above[column] = best[column] = best_rows[column] = 0
        for row in range(1, len(own_classes)):
            # Nobody knows how long a theme's last note is, so its ratio matches any.
            tolerance = np.int16(RATIO_TOLERANCE if row < len(own_classes) - 1 else 2**12)
            own = own_intervals[row], own_ratios[row], tolerance
            _fill_row(own, weights, intervals, ratios, above, here, end)
            _note_best(here, np.int16(row & 0x7FFF), best, best_rows, end)
            above, here = here, above

        end = 2
        for pair in range(first, stop):
            classes = target_classes[
                target_starts[targets[pair]] : target_starts[targets[pair] + 1]
            ]
            start, end = end + 1, end + 1 + len(classes)
            _rank_shifts(
                own_classes, classes, best[start:end], best_rows[start:end], weights[0] > 0, ranks
            )
            for _ in range(ANCHORS):
                leader = 0
                for shift in range(12):
                    if ranks[shift] > ranks[leader]:
                        leader = shift
                if ranks[leader] < needed[pair] * _NOTES:
                    break
                note = _NOTES - 1 - ranks[leader] % _NOTES
                found[0, count], found[1, count], found[2, count] = (
                    pair,
                    best_rows[start + note],
                    note,
                )
                ranks[leader], count = -1, count + 1
    return count


@jit
def _rank_shifts(
    own_classes: Ints, classes: Ints, best: Ints, best_rows: Ints, pitched: bool, ranks: Ints
) -> None:
    """For each transposition, its best score and its note as one number, or -1 if that is poor.

    Ties go to the earlier note, so that no key is favoured.
    """
    top = np.int16(0)
    for note in range(len(classes)):
        top = max(top, best[note])
    for shift in range(12):
        ranks[shift] = -1
    least = np.int16(np.ceil(RUNNER_UP * top))
    for note in range(len(classes) if top else 1):
        if best[note] >= least:
            apart = int(own_classes[np.uint64(best_rows[note])]) - int(classes[note])
            place = np.uint64(apart % 12 * pitched)
            ranks[place] = max(ranks[place], (int(best[note]) + 1) * _NOTES - 1 - note)


@jit
def _fill_row(
    own: Any, weights: Any, intervals: Ints, ratios: Ints, above: Ints, here: Ints, end: int
) -> None:
    """A cell depends on the row above alone, since a step may skip at most one target note."""
    own_interval, own_ratio, tolerance = own
    zero, gap, most = np.int16(0), np.int16(GAP), np.int16(0x7F00)
    for_interval, for_ratio = np.int16(weights[0]), np.int16(weights[1])
    for_filled = np.int16(FILLED if weights[0] else GAP)
    for_skipped = zero if weights[0] and not own_interval else gap
    for at in range(end - 2):
        skipped, diagonal, column = np.uint64(at), np.uint64(at + 1), np.uint64(at + 2)
        interval, apart = intervals[column], np.int16(ratios[column] - own_ratio)
        two_steps = np.int16(np.int16(interval + intervals[diagonal]) - own_interval)
        is_filled = (two_steps == zero) | (two_steps == np.int16(12))
        gain = np.int16(STEP + (for_interval if interval == own_interval else zero))
        gain = np.int16(gain + (for_ratio if max(apart, np.int16(-apart)) <= tolerance else zero))
        filling = np.int16(above[skipped] + (for_filled if is_filled else np.int16(gain + gap)))
        cell = max(np.int16(above[diagonal] + gain), filling, np.int16(above[column] + for_skipped))
        # A wall is negative, so it caps its cell at 0.
        here[column] = max(min(cell, np.int16(interval | most)), zero)


@jit
def _note_best(here: Ints, row: Any, best: Ints, best_rows: Ints, end: int) -> None:
    for column in range(end):
        score, so_far, earlier = here[column], best[column], best_rows[column]
        # A masked store of 16 bits would keep this loop from being vectorised.
        better = np.int16(np.int16(so_far - score) >> np.int16(15))
        best[column] = max(score, so_far)
        best_rows[column] = np.int16(earlier ^ (earlier ^ row) & better)


@jit
def _share_ngrams(
    query_side: Any, target_side: Any, queries: Ints, targets: Ints, stamps: Ints, shared: Bools
) -> None:
    """A hash has the stamp 0 if the query lacks it, or else that of the last pair to count it."""
    distinct = stamp = 0
    for pair in range(len(shared)):
        stamp += 1
        if not pair or queries[pair] != queries[pair - 1] or stamp == 2**16 - 1:
            if pair:
                _stamp(query_side, queries[pair - 1], stamps, 0, 0)
            distinct, stamp = _stamp(query_side, queries[pair], stamps, 1, 0), 2
        hits = _stamp(target_side, targets[pair], stamps, stamp, 1)
        shared[pair] = hits >= SHARE_OF_NGRAMS * distinct


@jit
def _stamp(side: Any, item: int, stamps: Ints, stamp: int, least: int) -> int:
    """Stamp the slots of a melody's n-grams that hold `least` or more. Count the changes."""
    (starts, classes, _), changed, ngram = side, 0, 0
    pitch_class = int(classes[starts[item]])
    for note in range(np.uint64(starts[item] + 1), np.uint64(starts[item + 1])):
        step, pitch_class = int(classes[note]) - pitch_class, int(classes[note])
        ngram = (ngram << 4 | step + 1 + 12 * (step < 0)) & 16**NGRAM - 1
        slot = np.uint64(ngram * 0x9E3779B1 >> 16 & 2**HASH_BITS - 1)
        if stamps[slot] >= least and stamps[slot] != stamp and ngram >> 4 * NGRAM - 4:
            stamps[slot], changed = stamp, changed + 1
    return changed
