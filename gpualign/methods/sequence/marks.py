"""The features of a note that a model may weigh besides its pitch. See `MARKS`."""

from typing import Any

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

LONG = 1.5
"""A note is long if it lasts more than this many mean notes."""


@jit
def metric_accents(
    meters: Ints, zero: int, onsets: Floats, times: Floats, count: int, accents: Ints
) -> None:
    """2 for a note on a downbeat, 1 on another beat and 0 between. `onsets` count from `zero`.

    With no meter, agogic accents stand in: 2 for a note that is longer than both its neighbours,
    and 1 for one that is no shorter than either.
    """
    if not len(meters):
        for note in range(count):
            before = times[np.uint64(note - 1)] if note else 0.0
            neighbour = max(before, times[np.uint64(note + 1)] if note + 1 < count else 0.0)
            accents[note] = int(times[note] >= neighbour) + int(times[note] > neighbour)
        return
    first = 0
    for meter in range(len(meters)):
        beats, unit, start = int(meters[meter, 0]), int(meters[meter, 1]), int(meters[meter, 2])
        stop = count if meter + 1 == len(meters) else first
        while stop < count and zero + onsets[stop] < meters[meter + 1, 2]:
            stop += 1
        bar = max(4 * TICKS * beats // unit, 1)
        beat = max(4 * TICKS * (3 if beats > 3 and beats % 3 == 0 else 1) // unit, 1)
        per_bar, per_beat = 1 / bar, 1 / beat
        for note in range(np.uint64(first), np.uint64(stop)):
            # Unlike an integer division, multiplying by a reciprocal can be vectorised.
            since = onsets[note] + (zero - start)
            on_bar = since == bar * np.rint(since * per_bar)
            accents[note] = int(on_bar) + int(since == beat * np.rint(since * per_beat))
        first = stop


@jit
def marked_codes(notes: Any, count: int, limits: Any, places: Any, codes: Ints, start: int) -> None:
    """`limits` are the length over which a note is long, the pitch over which it is high, and the
    code of a rest. `pitches` has room for one more note."""
    (pitches, times, accents), (long, high, rest) = notes, limits
    for_rising, for_contour, for_long, for_high, for_accent = places
    before = np.int16(127)
    pitches[count] = pitches[count - 1]
    for note in range(count):
        pitch, after = pitches[note], pitches[note + 1]
        code = int(np.uint8(pitch) % np.uint8(12)) + for_rising * int(pitch > before)
        code += for_contour * (int(after >= pitch) + int(after > pitch))
        code += for_long * int(times[note] > long) + for_high * int(pitch > high)
        code += for_accent * int(accents[note])
        codes[np.uint64(start + note)], before = rest if pitch == REST else code, pitch
