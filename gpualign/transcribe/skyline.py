"""Melody extraction from one part, by a weighted skyline algorithm.

The plain skyline, the highest note at each onset, drops into the accompaniment wherever the melody
holds or rests. Here each top note is penalised by how often nearby notes of similar pitch lie under
others, and by how plainly it continues the bass. A Viterbi search, with costs for leaps and rests,
then selects the melody among them.
"""

from typing import NamedTuple

import numpy as np

from gpualign.core.score import Part
from gpualign.support.arrays import Bools, Floats, Ints, starts_of
from gpualign.support.jit import jit
from gpualign.transcribe.bass import bass_under
from gpualign.transcribe.pedal import without_pedal
from gpualign.transcribe.voice import Voice, selected

# In quarter notes. A player's chord may be spread over just less than a 32nd note.
_PLAYED_SPREAD, _WRITTEN_SPREAD, _TOGETHER = 0.11, 1e-6, 0.04
_LONGEST_HOLD = 8.0

_STRAY_SHARE = 0.08
"""A part counts as one voice if at most this share of its notes lie under other notes."""
_LONE_SHARE = 0.98
"""A part counts as free of chords if it has at least this many onset groups per note."""
_FIFTH = 7
_PASSAGE = 256
"""The accompaniment's register is learnt from this many notes, and as many on either side."""

# The path's rewards and costs, where taking a note from under a held one costs 1.
_NOTE_GAIN, _CARRIED_GAIN, _REST_COST, _SEMITONE_COST = 0.6, 0.35, 0.4, 0.05
_FREE_LEAP, _WIDEST_LEAP = 4, 28
_LOOK_BACK = 24


class Layers(NamedTuple):
    """A part's notes in onset groups. Each group is a chord or a single note."""

    tops: Ints
    """The index of each group's highest note."""
    groups: Ints
    """The index of each note's group."""
    depths: Ints
    """For each group, how many semitones its top lies below a note still held, or 0."""


def columns_of(part: Part) -> tuple[Floats, Floats, Ints]:
    """Onsets, ends and pitches in fixed dtypes, so that each loop is compiled only once."""
    return part.onsets.astype(float), part.ends.astype(float), part.pitches.astype(np.int64)


def layers_of(part: Part, engraved: bool) -> Layers:
    table = np.zeros((3, len(part.onsets)), np.int64)
    spread = _WRITTEN_SPREAD if engraved else _PLAYED_SPREAD
    count = _layer(*columns_of(part), spread, np.full(128, -np.inf), table)
    return Layers(table[0, :count], table[1], table[2, :count])


def skyline(part: Part, engraved: bool, origin: str) -> Voice:
    """The melody of a part. A single voice keeps all its notes, however they overlap."""
    if not _overlaps(np.ascontiguousarray(part.onsets), np.ascontiguousarray(part.ends)):
        return Voice.of(part, origin)
    part = part if engraved else without_pedal(part)
    tops, groups, depths = layers = layers_of(part, engraved)
    pitches = part.pitches.astype(np.int64)
    below = pitches < pitches[tops[groups]]
    kept = np.ones(len(tops), np.bool_)
    pulls, carries = bass_under(*columns_of(part), tops, groups, depths == 0)
    # Legato overlaps also cover notes, but seldom by more than a fifth.
    strays = np.count_nonzero(below) + np.count_nonzero(depths > _FIFTH)
    if below.any():
        # Where the hands alternate, few notes lie under others, but many continue the bass.
        strays += np.count_nonzero(pulls > _FIFTH)
    if strays > _STRAY_SHARE * len(pitches) and not _lets_ring(part, layers):
        gains = _NOTE_GAIN - _covered_shares(part, below, layers) - (depths > 0)
        gains += _CARRIED_GAIN * carries - _SEMITONE_COST * pulls
        kept[:] = False
        _best_path(pitches[tops], gains, starts_of(depths == 0), np.empty_like(tops), kept)
    top = selected(part, tops[kept])
    if len(top.pitches) == len(pitches):
        return Voice.of(top, origin)
    codes = 128 * (kept.cumsum() - 1)[groups] + pitches
    chords = np.column_stack(np.divmod(np.unique(codes[below & kept[groups]]), 128))
    origin += f"; its top line, {len(top.pitches):,} of {len(pitches):,} notes"
    return Voice.of(top, origin, chords.astype(np.int32))


@jit
def _overlaps(onsets: Floats, ends: Floats) -> bool:
    for note in range(1, len(onsets)):
        if ends[note - 1] > onsets[note] or onsets[note - 1] == onsets[note]:
            return True
    return False


def _lets_ring(part: Part, layers: Layers) -> bool:
    """Whether the part is one voice whose notes are left to ring, as on a harp."""
    tops, _, depths = layers
    if len(tops) < _LONE_SHARE * len(part.onsets):
        return False
    covered = np.flatnonzero(depths[:-1])
    held_over = part.ends[tops[covered]] > part.onsets[tops[covered + 1]] + _PLAYED_SPREAD
    return bool(2 * np.count_nonzero(held_over) > len(covered))


def _covered_shares(part: Part, below: Bools, layers: Layers) -> Floats:
    """For each group, the share of nearby notes within a tone of its top that lie under others."""
    tops, groups, depths = layers
    top, hidden = tops[groups], depths[groups] > 0
    # Notes that double the top note belong to the melody more than to the accompaniment.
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
    """Fill the rows of `table` as `Layers` has them, and return the number of groups."""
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
    """Set `kept` for the groups on the best path. `scores` holds their gains, and is overwritten.

    `exposed` is a running count of the groups under no held note. Skipping one starts a rest.
    """
    best = last = 0
    far_cost, best_total = _REST_COST + _SEMITONE_COST * (_WIDEST_LEAP - _FREE_LEAP), -np.inf
    for group in range(len(pitches)):
        score, link = -_REST_COST * (exposed[group] > 0), -1
        if group and scores[best] - far_cost > score:
            score, link = scores[best] - far_cost, best
        for earlier in range(max(group - _LOOK_BACK, 0), group):
            leap = min(abs(pitches[group] - pitches[earlier]), _WIDEST_LEAP)
            linked = scores[earlier] - _SEMITONE_COST * max(leap - _FREE_LEAP, 0)
            linked -= _REST_COST * (exposed[group] > exposed[earlier + 1])
            if linked >= score:
                score, link = linked, earlier
        scores[group] += score
        previous[group] = link
        if scores[group] > scores[best]:
            best = group
        total = scores[group] - _REST_COST * (exposed[-1] > exposed[group + 1])
        if total >= best_total:
            last, best_total = group, total
    while last >= 0:
        kept[last] = True
        last = previous[last]
