"""Takes the sustain pedal out of note lengths.

Transcriptions of recordings, and many data sets, hold each note until the pedal is lifted. One high
note would then hide a whole phrase from the skyline.
"""

from dataclasses import replace

import numpy as np

from gpualign.core.score import Part

_TOGETHER, _CHORD = 0.04, 0.11
"""In quarter notes: the ends of one release, and the onsets of one chord."""
_BY_HAND = 3
"""Fingers seldom let go at once of notes that were struck at more times than this."""
_PEDALLED_SHARE = 0.03
_GRID, _WRITTEN_SHARE = 24, 0.8
"""A part with this share of its onsets on the grid is written, and its voices do end together."""


def without_pedal(part: Part) -> Part:
    """If many notes end with the pedal, each of those lasts only until the next chord."""
    onsets, ends = part.onsets, part.ends
    if np.mean(abs(onsets * _GRID - np.rint(onsets * _GRID)) < 0.01) > _WRITTEN_SHARE:
        return part
    is_first = np.diff(onsets, prepend=-np.inf) > _CHORD
    chords, order = is_first.cumsum() - 1, ends.argsort()
    releases = np.empty_like(chords)
    releases[order] = (np.diff(ends[order], prepend=-np.inf) > _TOGETHER).cumsum()
    strikes = np.bincount(np.unique(releases * len(chords) + chords) // len(chords))[releases]
    if np.mean(strikes > _BY_HAND) < _PEDALLED_SHARE:
        return part
    # A key that is struck again under the pedal ends its own note.
    keys = np.lexsort((onsets, part.pitches))
    restruck = np.zeros(len(keys), np.bool_)
    restruck[keys[:-1]] = abs(ends[keys[:-1]] - onsets[keys[1:]]) < _TOGETHER
    restruck[keys[:-1]] &= np.diff(part.pitches[keys]) == 0
    next_chords = np.append(onsets[is_first][1:], np.inf)[chords]
    pedalled = restruck | (strikes >= _BY_HAND)
    return replace(part, ends=np.where(pedalled, np.minimum(ends, next_chords), ends))
