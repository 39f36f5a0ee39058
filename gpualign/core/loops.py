"""Compiled loops over notes that several layers need."""

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

SILENCE = 12
"""The bin for rests in a pitch-class histogram."""
_BINS = np.append(SILENCE, np.arange(128) % 12).astype(np.uint8)  # Indexed by pitch + 1.


@jit
def separate(ticks: Ints | Floats) -> None:
    """Delay rounded onsets just enough that each is later than the one before."""
    for note in range(1, len(ticks)):
        ticks[note] = max(ticks[note], ticks[note - 1] + 1)


@jit
def fill_histogram(
    pitches: Ints, lengths: Ints | Floats, first: int, stop: int, histogram: Floats
) -> None:
    """Write the time that these notes spend on each pitch class, and then in `SILENCE`."""
    for pitch_class in range(SILENCE + 1):
        histogram[pitch_class] = 0
    for note in range(np.uint64(first), np.uint64(stop)):
        histogram[_BINS[np.uint8(int(pitches[note]) + 1)]] += lengths[note]


@jit
def histograms(starts: Ints, pitches: Ints, lengths: Ints) -> Floats:
    """A pitch-class histogram for each melody of a batch."""
    rows = np.empty((len(starts) - 1, SILENCE + 1))
    for melody in range(len(rows)):
        fill_histogram(pitches, lengths, starts[melody], starts[melody + 1], rows[melody])
    return rows
