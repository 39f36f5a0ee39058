"""Voice separation by pitch proximity and temporal continuity.

Each group of simultaneous notes is matched to the voices that are free, at the least total cost and
without crossing. A written voice is only a hint, so a line survives a change of voice or staff.
"""

import numpy as np

from gpualign.core.score import Part
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.skyline import columns_of, layers_of

MAX_VOICES = 8
NO_VOICE = -1

# Costs are in semitones of leap, and times in quarter notes.
_NEW_VOICE = 30.0
_OTHER_WRITTEN_VOICE = 3.0
_CROSSING = 6.0
_REST, _HALF_REST, _LONGEST_REST = 8.0, 0.25, 4.0
"""A rest costs up to `_REST`, half of it at `_HALF_REST`, and 1 more for each quarter it lasts."""
_LEGATO = 0.35
"""The share of a note that may still be to come when the next one of its voice starts."""


def separated(part: Part, engraved: bool) -> Ints:
    """The voice of each note, from 0, or `NO_VOICE` where too many sound at once."""
    groups = layers_of(part, engraved).groups
    onsets, ends, pitches = columns_of(part)
    written = np.zeros_like(pitches) if part.voices is None else part.voices.astype(np.int64)
    order = np.lexsort((-pitches, groups))
    starts = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
    voices = np.empty_like(pitches)
    voices[order] = _assign(starts, onsets[order], ends[order], pitches[order], written[order])
    return voices


@jit
def _assign(starts: Ints, onsets: Floats, ends: Floats, pitches: Ints, written: Ints) -> Ints:
    """The notes of each group run from the top."""
    voices = np.full(len(onsets), NO_VOICE)
    latest, count = np.empty(MAX_VOICES, np.int64), 0  # Each voice's last note, from the top.
    costs = np.zeros((2 * MAX_VOICES + 1, MAX_VOICES + 1))
    for group in range(len(starts) - 1):
        first = starts[group]
        size = min(starts[group + 1] - first, 2 * MAX_VOICES)
        for i in range(1, size + 1):
            costs[i, 0] = costs[i - 1, 0] + _NEW_VOICE
            for j in range(1, count + 1):
                link = _link(first + i - 1, j - 1, latest[:count], onsets, ends, pitches, written)
                costs[i, j] = min(
                    costs[i - 1, j - 1] + link, costs[i, j - 1], costs[i - 1, j] + _NEW_VOICE
                )
        i, j = size, count
        while i and j:
            if costs[i, j] == costs[i, j - 1]:
                j -= 1
            elif costs[i, j] == costs[i - 1, j] + _NEW_VOICE:
                i -= 1
            else:
                i, j = i - 1, j - 1
                voices[first + i], latest[j] = voices[latest[j]], first + i
        for note in range(first, first + size):
            if voices[note] == NO_VOICE:
                count = _enter(note, first, latest, count, onsets, ends, voices)
        _sort_from_top(latest[:count], pitches)
    return voices


@jit
def _is_held(note: int, time: float, onsets: Floats, ends: Floats) -> bool:
    return bool(ends[note] - time > _LEGATO * (ends[note] - onsets[note]))


@jit
def _link(
    note: int, voice: int, latest: Ints, onsets: Floats, ends: Floats, pitches: Ints, written: Ints
) -> float:
    """The cost of continuing a voice with a note."""
    last, time = latest[voice], onsets[note]
    if _is_held(last, time, onsets, ends):
        return np.inf
    gap = abs(time - ends[last])
    cost = _REST * gap / (gap + _HALF_REST) + min(gap, _LONGEST_REST)
    cost += abs(pitches[note] - pitches[last])
    cost += _OTHER_WRITTEN_VOICE * (written[note] != written[last])
    for other in latest:
        if (pitches[other] - pitches[last]) * (pitches[other] - pitches[note]) < 0:
            cost += _CROSSING * _is_held(other, time, onsets, ends)
    return float(cost)


@jit
def _enter(
    note: int, first: int, latest: Ints, count: int, onsets: Floats, ends: Floats, voices: Ints
) -> int:
    """Start a new voice or, failing that, take over the one silent longest. Return the count."""
    if count < MAX_VOICES:
        voices[note], latest[count] = count, note
        return count + 1
    idle = 0
    for voice in range(count):
        if ends[latest[voice]] < ends[latest[idle]]:
            idle = voice
    if latest[idle] < first and not _is_held(latest[idle], onsets[note], onsets, ends):
        voices[note], latest[idle] = voices[latest[idle]], note
    return count


@jit
def _sort_from_top(notes: Ints, pitches: Ints) -> None:
    """An insertion sort, since the few notes are nearly in order."""
    for place in range(1, len(notes)):
        while place and pitches[notes[place]] > pitches[notes[place - 1]]:
            notes[place], notes[place - 1] = notes[place - 1], notes[place]
            place -= 1
