"""Puts a query and a target on one scale of time, by their tempo ratio at an anchor.

The query's median note is `MEDIAN_LENGTH` long. Each length is rounded alone, so that equal notes
stay equal wherever they stand. The portable functions see each melody's arrays from its first note.
"""

from typing import NamedTuple

import numpy as np

from gpualign.backends.portable import local_floats, portable
from gpualign.backends.problems import Sequences
from gpualign.methods.sequence.encoding import HALF
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

MEDIAN_LENGTH = 12
LONGEST_LENGTH = 2**13
"""The cap where the model has none."""
NOTES_FOR_TEMPO = 9
OVERSHOOT = 8
PITCHES_FOR_ORNAMENTS = 4
NOTES_FOR_ROUNDING = 6
"""A run of this many notes whose onsets agree to within a tick has the same rhythm."""


class Queries(NamedTuple):
    notes: Sequences
    scales: Floats
    """From ticks to encoded lengths, per query."""
    caps: Ints


def scaled_queries(written: Sequences, longest: float, caps: Ints) -> Queries:
    """A note counts as at most `longest` mean notes, and is no longer than its query's cap."""
    notes = written._replace(lengths=np.empty_like(written.lengths), totals=np.empty_like(caps))
    scaled = Queries(notes, np.empty(len(caps)), caps.clip(1, LONGEST_LENGTH))
    _scale_queries(written.lengths, float(longest), scaled)
    return scaled


@jit
def _scale_queries(all_ticks: Ints, longest: float, scaled: Queries) -> None:
    notes, scales, caps = scaled
    for query in range(len(caps)):
        count, cap = notes.sizes[query], int(caps[query])
        ticks, lengths = all_ticks[notes.starts[query] :], notes.lengths[notes.starts[query] :]
        known = max(count - 1, 1)  # The last note's length is a guess.
        scales[query] = MEDIAN_LENGTH / _median(ticks[:known].astype(np.float64), known)
        # A long pause inflates the mean that caps it, so the cap is applied until it settles.
        while True:
            total = rescale(ticks, count, scales[query], cap, lengths)
            notes.totals[query], caps[query] = total, cap
            cap = int(min(max(longest * total / count, MEDIAN_LENGTH), cap))
            if cap > 0.95 * caps[query]:
                break


@portable
def rescale(ticks: Ints, count: int, scale: float, cap: int, lengths: Ints) -> int:
    """Return the total."""
    total = 0
    for note in range(count):
        length = np.int32(max(min(ticks[note] * scale + HALF, float(cap)), 1.0))
        lengths[note] = length
        total += int(length)
    return total


@portable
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


@portable
def _agree(difference: int, slack: int) -> bool:
    """Whether two pitch classes are at most `slack` semitones apart."""
    return (difference + slack) % 12 <= 2 * slack


@portable
def _aside(tried: int) -> int:
    """The diagonals beside an anchor's own, nearest first: 0, 1, −1, 2, −2."""
    return (tried + 1) // 2 if tried % 2 else -(tried // 2)


@portable
def _run_before(own_classes: Ints, classes: Ints, i: int, j: int, shift: int, slack: int) -> int:
    run = 0
    while run < min(i, j):
        if not _agree(int(own_classes[i - run - 1]) - int(classes[j - run - 1]) - shift, slack):
            break
        run += 1
    return run


@portable
def steadied(own_classes: Ints, classes: Ints, i: int, j: int, slack: int) -> tuple[int, int]:
    """The anchor, or else the end of a long run just before it, which it overshot by chance."""
    shift = int(own_classes[i]) - int(classes[j])
    for back in range(min(OVERSHOOT, i, j)):
        for tried in range(5):
            other = max(min(j - back + _aside(tried), j), 0)
            agrees = _agree(int(own_classes[i - back]) - int(classes[other]) - shift, 0)
            needed = NOTES_FOR_TEMPO if back or other < j else NOTES_FOR_ROUNDING
            if (
                agrees
                and _run_before(own_classes, classes, i - back, other, shift, slack) >= needed
            ):
                return i - back, other
    return i, j


@portable
def tempo_at(
    own_classes: Ints, own_ticks: Ints, classes: Ints, ticks: Ints, i: int, j: int, slack: int
) -> tuple[float, int]:
    """The target's ticks over the query's, and how many notes before the anchor agree exactly.

    Both come from the run of notes before the anchor that agree with it in transposition.
    """
    shift, own, other = int(own_classes[i]) - int(classes[j]), 0, 0
    run = _run_before(own_classes, classes, i, j, shift, slack)
    for back in range(1, run + 1):
        own, other = own + int(own_ticks[i - back]), other + int(ticks[j - back])
    if run >= NOTES_FOR_ROUNDING:
        ratio, agrees = other / own, True
        own, other = 0, 0
        for back in range(1, run + 1):
            own, other = own + int(own_ticks[i - back]), other + int(ticks[j - back])
            agrees = agrees and abs(other - own * ratio) <= max(ratio, 1.0) + 1e-9
        if agrees:
            return ratio, run
    nearby = local_floats(NOTES_FOR_TEMPO)
    count = 0 if slack else _ornamented_ratios(own_classes, own_ticks, classes, ticks, i, j, nearby)
    if count < max(PITCHES_FOR_ORNAMENTS, min(run + 1, NOTES_FOR_TEMPO)):
        count = max(min(run, NOTES_FOR_TEMPO), 1)
        for back in range(count):
            nearby[back] = ticks[j - back - (run > 0)] / own_ticks[i - back - (run > 0)]
    return _median(nearby, count), 0


@portable
def _ornamented_ratios(
    own_classes: Ints, own_ticks: Ints, classes: Ints, ticks: Ints, i: int, j: int, ratios: Floats
) -> int:
    """Walk back from an anchor while the pitches agree, and list the ratio of the times on each.

    Repeated notes count as one, and so does a target note with a passing note after it.
    """
    shift, count = int(own_classes[i]) - int(classes[j]), 0
    while count < NOTES_FOR_TEMPO and i > 0 and j > 0:
        pitch_class, own, other = own_classes[i - 1], 0, 0
        is_anchor, wanted = pitch_class == own_classes[i], (int(pitch_class) - shift) % 12
        while i > 0 and own_classes[i - 1] == pitch_class:
            i, own = i - 1, own + int(own_ticks[i - 1])
        passing, agreeing = 0, 0
        while j > 0 and passing < 2:
            if classes[j - 1] == wanted:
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


@portable
def forgive(
    query: tuple[Ints, Ints, int, int],
    target: tuple[Ints, Ints, int, int],
    exact: int,
    slack: int,
) -> int:
    """Give the query's own lengths to the `exact` notes before the anchor, and to the one that
    answers its last note, which may be of any length and have a rest after it.

    Each side is its classes, lengths, size and anchor. Return the change in the target's total.
    """
    own_classes, own, m, i = query
    classes, lengths, n, j = target
    change, wanted = 0, (int(own_classes[m - 1]) - int(own_classes[i]) + int(classes[j])) % 12
    for back in range(1, exact + 1):
        change += int(own[i - back]) - int(lengths[j - back])
        lengths[j - back] = own[i - back]
    # After the anchor, a missing or added note may move the last one off its diagonal.
    for tried in range(5):
        ahead = m - 1 - i + _aside(tried)
        if (
            ahead >= int(i < m - 1)
            and j + ahead < n
            and _agree(int(classes[j + ahead]) - wanted, slack)
        ):
            change += int(own[m - 1]) - int(lengths[j + ahead])
            lengths[j + ahead] = own[m - 1]
            break
    return change
