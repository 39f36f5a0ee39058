"""What the bass tells of the top note of each onset group: whether it belongs to the tune."""

from typing import NamedTuple

import numpy as np

from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.support.jit import jit

# In quarter notes: how long a note must last into a group to be held, and the most that a note may
# overlap the next, or fall short of it, to be joined to it.
_HELD, _JOINED = 0.11, 0.02
_OCTAVE = 12
_NO_PITCH = 128


class Bass(NamedTuple):
    pulls: Ints
    """For a note that sounds alone, by how many semitones it is nearer the bass than the tune."""
    carries: Bools
    """Whether the note is joined to the one before, over a bass that is held."""


def bass_under(
    onsets: Floats, ends: Floats, pitches: Ints, tops: Ints, groups: Ints, exposed: Bools
) -> Bass:
    """`exposed` marks the groups that lie under no held note. Only they are judged.

    The tune and the bass are taken from the nearest group on either side in which both sound.
    """
    highest, times = pitches[tops], onsets[tops]
    struck, held = _lowest(times, ends, pitches, groups)
    lowest = np.minimum(struck, held)
    carries = exposed & (held < struck)
    carries[1:] &= abs(times[1:] - ends[tops[:-1]]) < _JOINED
    both = np.flatnonzero(exposed & (lowest < highest))
    # Notes that one hand could span are a tune with double stops, which has no bass.
    if (highest - lowest)[both].max(initial=0) <= _OCTAVE:
        return Bass(np.zeros_like(highest), carries)
    following = both.searchsorted(np.arange(len(tops)))
    beside = both.take([following - 1, following], mode="clip")
    to_tune, to_bass = (abs(line[beside] - highest).min(axis=0) for line in (highest, lowest))
    alone = exposed & (lowest == highest)
    return Bass(alone * (to_tune - to_bass).clip(0, _OCTAVE), carries)


@jit
def _lowest(times: Floats, ends: Floats, pitches: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """For each group, the lowest pitch that is struck in it, and the lowest held into it."""
    struck, held = np.full(len(times), _NO_PITCH), np.full(len(times), _NO_PITCH)
    held_until, floor = np.full(_NO_PITCH, -np.inf), _NO_PITCH
    for note in range(len(pitches)):
        group, pitch = groups[note], pitches[note]
        if not note or group != groups[note - 1]:
            while floor < _NO_PITCH and held_until[floor] <= times[group]:
                floor += 1
            held[group] = floor
        struck[group], floor = min(struck[group], pitch), min(floor, pitch)
        held_until[pitch] = max(held_until[pitch], ends[note] - _HELD)
    return struck, held
