"""Puts a query and a target on one scale of time, by their tempo ratio at an anchor.

The query's median note is `MEDIAN_LENGTH` long. Each length is rounded alone, so that equal notes
stay equal wherever they stand.
"""

from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.problems import Pairs, Sequences
from gpualign.methods.sequence.anchors import Anchors, side_of
from gpualign.methods.sequence.encoding import HALF, EncodedMelodies
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.jit import jit

MEDIAN_LENGTH = 12
LONGEST_LENGTH = 2**13
"""The cap where the model has none, which keeps a target's total within 32 bits."""
NOTES_FOR_TEMPO = 9
PITCHES_FOR_ORNAMENTS = 4
NOTES_FOR_ROUNDING = 6
"""A run of this many notes whose onsets agree to within a tick has the same rhythm."""


class Queries(NamedTuple):
    notes: Sequences
    scales: Floats
    """From ticks to encoded lengths, per query."""
    caps: Ints


def scaled_queries(written: Sequences, longest: float) -> Queries:
    """A note counts as at most `longest` mean notes."""
    lengths, scales = np.empty_like(written.lengths), np.empty(len(written))
    totals, caps = np.empty((2, len(written)), np.int64)
    _scale_queries(written.starts, written.lengths, longest, (lengths, totals, scales, caps))
    return Queries(Sequences(written.starts, written.codes, lengths, totals), scales, caps)


def tempos_at(
    queries: EncodedMelodies,
    targets: EncodedMelodies,
    pairs: Pairs,
    anchors: Anchors,
    pitched: bool,
) -> tuple[Floats, Ints]:
    """For each anchor, the target's ticks over the query's, and the notes that agree exactly."""
    ratios, exact = np.empty(len(anchors.owners)), np.empty(len(anchors.owners), np.int64)
    _fit_tempos(side_of(queries), side_of(targets), (*pairs, *anchors[1:]), pitched, ratios, exact)
    return ratios, exact


def at_tempos(
    queries: Queries, targets: EncodedMelodies, pairs: Pairs, ratios: Floats, unmarked: Ints
) -> Sequences:
    """The target of each pair, on the scale of its query, and with `unmarked` codes."""
    starts = starts_of(targets.sizes[pairs.targets])
    scaled = (
        np.empty(starts[-1], np.int16),
        np.empty(starts[-1], np.int32),
        np.empty_like(starts[1:]),
    )
    source = targets.notes.starts[pairs.targets], targets.notes.codes, unmarked, targets.ticks
    scaling = queries.scales[pairs.queries] / ratios, queries.caps[pairs.queries]
    _scale_targets(source, scaling, (starts, *scaled))
    return Sequences(starts, *scaled)


def forgive(
    sides: tuple[EncodedMelodies, EncodedMelodies],
    scaled: tuple[Sequences, Sequences],
    places: tuple[Ints, ...],
    pitched: bool,
) -> None:
    """Give the query's own lengths to the notes that agree exactly, and to the one that answers
    its last note, which may be of any length and have a rest after it.

    `places` holds the pairs, their anchors' two notes, and the sizes of the exact runs.
    """
    queries, targets = scaled
    lengths = queries.lengths, targets.starts, targets.lengths, targets.totals
    _forgive(side_of(sides[0]), side_of(sides[1]), lengths, places, pitched)


@jit
def _rescale(
    ticks: Ints, first: int, count: int, scale: float, cap: int, lengths: Ints, at: int
) -> int:
    """Return the total."""
    total = 0
    for note in range(count):
        length = np.int32(max(min(ticks[np.uint64(first + note)] * scale + HALF, float(cap)), 1.0))
        lengths[np.uint64(at + note)] = length
        total += int(length)
    return total


@jit
def _median(values: Floats, count: int) -> float:
    """The lower median, by Hoare's selection. It reorders the values."""
    low, high, middle = 0, count - 1, (count - 1) // 2
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
    return float(values[middle])


@jit
def _scale_queries(starts: Ints, ticks: Ints, longest: float, scaled: Any) -> None:
    lengths, totals, scales, caps = scaled
    room = np.empty(len(ticks))
    for query in range(len(totals)):
        first, stop = starts[query], starts[query + 1]
        known = max(stop - first - 1, 1)  # The last note's length is a guess.
        for note in range(known):
            room[note] = ticks[first + note]
        scales[query], cap = MEDIAN_LENGTH / _median(room, known), LONGEST_LENGTH
        # A long pause inflates the mean that caps it, so the cap is applied until it settles.
        while True:
            total = _rescale(ticks, first, stop - first, scales[query], cap, lengths, first)
            totals[query], caps[query] = total, cap
            cap = int(min(max(longest * totals[query] / (stop - first), MEDIAN_LENGTH), cap))
            if cap > 0.95 * caps[query]:
                break


@jit
def _fit_tempos(
    query_side: Any, target_side: Any, anchors: Any, pitched: bool, ratios: Floats, exact: Ints
) -> None:
    """From the run of notes before each anchor that agree with it in transposition."""
    (query_starts, query_classes, query_ticks), (starts, classes, ticks) = query_side, target_side
    (queries, targets, query_notes, target_notes), nearby = anchors, np.empty(NOTES_FOR_TEMPO)
    for anchor in range(len(ratios)):
        i = query_starts[queries[anchor]] + query_notes[anchor]
        j = starts[targets[anchor]] + target_notes[anchor]
        shift, run, own, other = int(query_classes[i]) - int(classes[j]), 0, 0, 0
        while run < min(query_notes[anchor], target_notes[anchor]):
            if (
                pitched
                and (int(query_classes[i - run - 1]) - int(classes[j - run - 1]) - shift) % 12
            ):
                break
            run += 1
            own, other = own + int(query_ticks[i - run]), other + int(ticks[j - run])
        ratio, agrees = other / max(own, 1), run >= NOTES_FOR_ROUNDING
        tolerance, own, other = max(ratio, 1.0) + 1e-9, 0, 0
        for back in range(1, run * agrees + 1):
            own, other = own + int(query_ticks[i - back]), other + int(ticks[j - back])
            agrees &= abs(other - own * ratio) <= tolerance
        if not agrees:
            sides = (
                (query_classes, query_ticks, i - query_notes[anchor], i),
                (classes, ticks, j - target_notes[anchor], j),
            )
            count = _ornamented_ratios(*sides, nearby) if pitched else 0
            if count < max(PITCHES_FOR_ORNAMENTS, min(run + 1, NOTES_FOR_TEMPO)):
                count = max(min(run, NOTES_FOR_TEMPO), 1)
                for back in range(count):
                    nearby[back] = ticks[j - back - (run > 0)] / query_ticks[i - back - (run > 0)]
            ratio = _median(nearby, count)
        ratios[anchor], exact[anchor] = ratio, run * agrees


@jit
def _ornamented_ratios(query: Any, target: Any, ratios: Floats) -> int:
    """Walk back from an anchor while the pitches agree, and list the ratio of the times on each.

    Repeated notes count as one, and so does a target note with a passing note after it.
    """
    (query_classes, query_ticks, first_i, i), (classes, ticks, first_j, j) = query, target
    shift, count = int(query_classes[i]) - int(classes[j]), 0
    while count < len(ratios) and i > first_i and j > first_j:
        pitch_class, own, other = query_classes[i - 1], 0, 0
        is_anchor = pitch_class == query_classes[i]
        while i > first_i and query_classes[i - 1] == pitch_class:
            i, own = i - 1, own + int(query_ticks[i - 1])
        passing = agreeing = 0
        while j > first_j and passing < 2:
            if (int(pitch_class) - shift - int(classes[j - 1])) % 12 == 0:
                agreeing += 1
            elif agreeing:
                break
            elif classes[j - 1] != classes[j]:
                passing += 1
            j, other = j - 1, other + int(ticks[j - 1])
        if not agreeing:
            break
        ratios[count], count = other / own, count + (not is_anchor)
    return count


@jit
def _scale_targets(source: Any, scaling: Any, scaled: Any) -> None:
    (firsts, codes, unmarked, ticks), (scales, caps) = source, scaling
    starts, new_codes, lengths, totals = scaled
    for item in range(len(totals)):
        start, count = starts[item], starts[item + 1] - starts[item]
        totals[item] = _rescale(
            ticks, firsts[item], count, scales[item], caps[item], lengths, start
        )
        for note in range(count):
            new_codes[np.uint64(start + note)] = unmarked[
                np.uint64(codes[np.uint64(firsts[item] + note)])
            ]


@jit
def _forgive(query_side: Any, target_side: Any, scaled: Any, places: Any, pitched: bool) -> None:
    (query_starts, query_classes, _), (target_starts, classes, _) = query_side, target_side
    (own, starts, lengths, totals), (queries, targets, query_notes, notes, exact) = scaled, places
    for anchor in range(len(exact)):
        i, last = (
            query_starts[queries[anchor]] + query_notes[anchor],
            query_starts[queries[anchor] + 1] - 1,
        )
        j, at = target_starts[targets[anchor]] + notes[anchor], starts[anchor] + notes[anchor]
        for back in range(1, exact[anchor] + 1):
            totals[anchor] += int(own[i - back]) - int(lengths[at - back])
            lengths[at - back] = own[i - back]
        wanted = int(query_classes[last]) - int(query_classes[i]) + int(classes[j])
        # After the anchor, a missing or added note may move the last one off its diagonal.
        for aside in (0, 1, -1, 2, -2):
            ahead = last - i + aside
            inside = ahead >= int(i < last) and at + ahead < starts[anchor + 1]
            if inside and not (pitched and (int(classes[j + ahead]) - wanted) % 12):
                totals[anchor] += int(own[last]) - int(lengths[at + ahead])
                lengths[at + ahead] = own[last]
                break
