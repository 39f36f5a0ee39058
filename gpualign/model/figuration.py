"""Repeated notes, trills, broken chords and scales: music's low-complexity regions.

Unrelated pieces share long runs of these, so as in BLAST they are no evidence of a relation.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpualign.core.notation import REST
from gpualign.support.arrays import Bools, Ints

LONGEST_PERIOD = 4
LONG_RUN = 4
STEPS_REPEATED = 4
"""A note is figuration once so many steps in a row have kept to one period, or two to one pitch."""


def figuration_share(pitches: Ints) -> float:
    """The share of notes that only continue a short pattern of repeats, steps and leaps.

    >>> figuration_share(np.array([60, 67, 64, 67] * 6)), figuration_share(np.array([60, 62, 67]))
    (0.75, 0.0)
    """
    return float(_continuing(pitches[pitches != REST]).mean())


def without_figuration(pitches: Ints) -> Ints:
    """With rests in place of the long runs of such notes, so that the others keep their places."""
    places, masked = np.flatnonzero(pitches != REST), pitches.copy()
    edges = np.flatnonzero(np.diff(_continuing(pitches[places]), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        if stop - start >= LONG_RUN:
            masked[places[start:stop]] = REST
    return masked


def _continuing(pitches: Ints) -> Bools:
    intervals = np.diff(pitches.astype(int))
    steps, continues = np.digitize(intervals, [-2, 0, 1, 3]), np.zeros(len(pitches), bool)
    for period in range(1, min(LONGEST_PERIOD, len(steps) - STEPS_REPEATED) + 1):
        runs = sliding_window_view(steps[period:] == steps[:-period], STEPS_REPEATED)
        continues[period + STEPS_REPEATED :] |= runs.all(axis=1)
    continues[2:] |= (intervals[1:] == 0) & (intervals[:-1] == 0)
    return continues
