"""The top line of one part: the tune that a listener hears above its chords and figures.

The highest note at every onset falls into the accompaniment wherever the tune holds a note or
rests. So each is first weighed by how often notes near its pitch lie under other notes, and the
melody is the best path through them, which also shuns leaps and needless rests.
"""

from typing import NamedTuple

import numpy as np

from gpualign.core.score import Part
from gpualign.support.arrays import Bools, Floats, Ints, starts_of
from gpualign.support.jit import jit
from gpualign.transcribe.voice import Voice

_NO_CHORDS = np.empty((0, 2), np.int32)

# In quarter notes. A player's chord may be spread over just less than a 32nd note.
_PLAYED_SPREAD, _WRITTEN_SPREAD, _TOGETHER = 0.11, 1e-6, 0.04
_LONGEST_HOLD = 8.0

_STRAY_SHARE = 0.08
"""The share of its notes that may lie under others in a part that is still one voice."""
_LONE_SHARE = 0.98
"""The share of notes that are struck alone in a part with no chords."""
_FIFTH = 7
_PASSAGE = 256
"""The accompaniment's register is learnt from this many notes, and as many on either side."""

# What a path gains and pays, in units of the cost of taking a note from under a held one.
_NOTE_GAIN, _REST_COST, _SEMITONE_COST = 0.6, 0.4, 0.05
_FREE_LEAP, _WIDEST_LEAP = 4, 28
_LOOK_BACK = 24


class Layers(NamedTuple):
    """How the notes of a part lie on each other. A strike is a chord or a lone note."""

    tops: Ints
    """The highest note of each strike."""
    strikes: Ints
    """The strike of each note."""
    depths: Ints
    """For each strike, its semitones below a note that is held over it, or 0."""


def columns_of(part: Part) -> tuple[Floats, Floats, Ints]:
    """Copies of the one type that the compiled loops take, whichever reader made the part."""
    return part.onsets.astype(float), part.ends.astype(float), part.pitches.astype(np.int64)


def layers_of(part: Part, engraved: bool) -> Layers:
    table = np.zeros((3, len(part.onsets)), np.int64)
    spread = _WRITTEN_SPREAD if engraved else _PLAYED_SPREAD
    count = _layer(*columns_of(part), spread, np.full(128, -np.inf), table)
    return Layers(table[0, :count], table[1], table[2, :count])


def skyline(part: Part, engraved: bool, origin: str) -> Voice:
    """The melody of a part. A single voice keeps all its notes, however they overlap."""
    following = part.onsets[1:]
    if not np.count_nonzero((part.ends[:-1] > following) | (part.onsets[:-1] == following)):
        return Voice(part.onsets, part.ends, part.pitches, _NO_CHORDS, origin)
    tops, strikes, depths = layers = layers_of(part, engraved)
    pitches = part.pitches.astype(np.int64)
    below = pitches < pitches[tops[strikes]]
    kept = np.ones(len(tops), np.bool_)
    # Legato can hide a note too, but seldom one far down.
    strays = np.count_nonzero(below) + np.count_nonzero(depths > _FIFTH)
    if strays > _STRAY_SHARE * len(pitches) and not _rings_on(part, layers):
        gains = _NOTE_GAIN - _shares_under(part, below, layers) - (depths > 0)
        kept[:] = False
        _best_path(pitches[tops], gains, starts_of(depths == 0), np.empty_like(tops), kept)
    notes, chords = tops[kept], _NO_CHORDS
    if len(notes) < len(pitches):
        origin += f"; its top line, {len(notes):,} of {len(pitches):,} notes"
        codes = 128 * (kept.cumsum() - 1)[strikes] + pitches
        chords = np.column_stack(np.divmod(np.unique(codes[below & kept[strikes]]), 128))
    return Voice(
        part.onsets[notes], part.ends[notes], part.pitches[notes], chords.astype(np.int32), origin
    )


def _rings_on(part: Part, layers: Layers) -> bool:
    """Whether lone notes are all left to sound, as on a harp, so that low ones are covered too."""
    tops, _, depths = layers
    if len(tops) < _LONE_SHARE * len(part.onsets):
        return False
    covered = np.flatnonzero(depths[:-1])
    held_over = part.ends[tops[covered]] > part.onsets[tops[covered + 1]] + _PLAYED_SPREAD
    return bool(2 * np.count_nonzero(held_over) > len(covered))


def _shares_under(part: Part, below: Bools, layers: Layers) -> Floats:
    """For each strike, the share of nearby notes within a tone of its top that lie under others."""
    tops, strikes, depths = layers
    top, hidden = tops[strikes], depths[strikes] > 0
    # Notes that move with the top note thicken the tune, and say little about the accompaniment.
    doubling = abs(part.ends - part.ends[top]) < 0.1 * (part.ends - part.onsets)[top]
    doubling &= part.pitches[top] - part.pitches <= 12
    under = np.where(hidden, 1.0, below * np.where(doubling, 0.1, 1.0))
    width = 128 + 4
    cells = (1 + np.arange(len(top)) // _PASSAGE) * width + part.pitches + 2

    def nearby(weights: Floats) -> Floats:
        sums = np.convolve(np.bincount(cells, weights, cells[-1] + 3 * width), np.ones(5), "same")
        return np.asarray(sums[cells[tops] - width] + sums[cells[tops]] + sums[cells[tops] + width])

    return nearby(under) / (nearby(under + ~(below | hidden)) + 1)


@jit
def _layer(
    onsets: Floats, ends: Floats, pitches: Ints, spread: float, held_until: Floats, table: Ints
) -> int:
    """Fill the rows of `table` as `Layers` has them, and return the number of strikes."""
    count = first = 0
    silent_from = -np.inf
    while first < len(onsets):
        top, stop = first, first + 1
        while stop < len(onsets) and onsets[stop] - onsets[first] <= spread:
            # Quick notes in legato overlap too, but by less than the notes of a chord.
            late, overlap = onsets[stop] - onsets[first], ends[top] - onsets[stop]
            brief = late > _TOGETHER and 2 * overlap < ends[stop] - onsets[stop]
            if onsets[stop] > onsets[stop - 1] and (brief or overlap < 2 * late):
                break
            rise = pitches[stop] - pitches[top]
            if rise > 0 or (rise == 0 and ends[stop] > ends[top]):
                top = stop
            stop += 1
        heard_until = min(ends[top], onsets[stop]) if stop < len(onsets) else ends[top]
        for pitch in range(pitches[top] + 1, 128 if silent_from > onsets[top] else 0):
            if held_until[pitch] > 0.25 * onsets[top] + 0.75 * heard_until:
                table[2, count] = pitch - pitches[top]
        for note in range(first, stop):
            table[1, note] = count
            held_until[pitches[note]] = min(ends[note], onsets[note] + _LONGEST_HOLD)
            silent_from = max(silent_from, ends[note])
        table[0, count] = top
        count, first = count + 1, stop
    return count


@jit
def _best_path(pitches: Ints, scores: Floats, exposed: Ints, previous: Ints, kept: Bools) -> None:
    """Mark the strikes of the best path. `scores` comes as each strike's gain and is overwritten.

    `exposed` counts the earlier strikes that no held note hides: to pass over one is to rest.
    """
    best = last = 0
    far_cost, best_total = _REST_COST + _SEMITONE_COST * (_WIDEST_LEAP - _FREE_LEAP), -np.inf
    for strike in range(len(pitches)):
        score, link = -_REST_COST * (exposed[strike] > 0), -1
        if strike and scores[best] - far_cost > score:
            score, link = scores[best] - far_cost, best
        for earlier in range(max(strike - _LOOK_BACK, 0), strike):
            leap = min(abs(pitches[strike] - pitches[earlier]), _WIDEST_LEAP)
            linked = scores[earlier] - _SEMITONE_COST * max(leap - _FREE_LEAP, 0)
            linked -= _REST_COST * (exposed[strike] > exposed[earlier + 1])
            if linked >= score:
                score, link = linked, earlier
        scores[strike] += score
        previous[strike] = link
        if scores[strike] > scores[best]:
            best = strike
        total = scores[strike] - _REST_COST * (exposed[-1] > exposed[strike + 1])
        if total >= best_total:
            last, best_total = strike, total
    while last >= 0:
        kept[last] = True
        last = previous[last]
