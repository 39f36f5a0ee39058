"""Krumhansl–Schmuckler key finding, with a bonus for a key signature that fits the notes."""

import numpy as np

from gpualign.core.line import Line
from gpualign.core.loops import SILENCE, fill_histogram
from gpualign.core.notation import REST, SCALES, Key
from gpualign.core.packed import NO_KEY, Packed, key_of_code
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

# Krumhansl & Kessler (1982): how well each semitone above the tonic fits a major or a minor key.
_RATINGS = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
_SCORES = (_RATINGS - _RATINGS.mean(axis=1, keepdims=True)) / _RATINGS.std(axis=1, keepdims=True)
_PROFILES = np.column_stack([np.roll(mode, tonic) for mode in _SCORES for tonic in range(12)])
"""The standardised key profiles, with a row per pitch class and a column per key."""

# Bonuses added to a key's correlation, which runs from -1 to 1.
ENDS_ON_TONIC = 0.2
IS_SIGNATURE = 0.5
SHARES_SIGNATURE = 0.35  # many programs write the relative major for a minor key

SIGNATURE_TOLERANCE = 0.03
"""A signature is ignored if another scale covers this much more of the sounding time."""
_OFF_SCALE = np.column_stack(
    [np.roll(~np.isin(range(12), SCALES[0]), tonic) for tonic in range(12)]
)


def keys_of(melodies: Packed) -> Ints:
    """The code of each melody's key."""
    pitches, keys = melodies["pitches"], np.empty(len(melodies), np.int8)
    _find_keys(
        pitches.starts, pitches.values, melodies["lengths"].values, melodies["keys"].used, keys
    )
    return keys


def key_of(melody: Line) -> Key:
    """The key given for a melody, or else the one that its notes and its signature suggest.

    Parameters
    ----------
    melody : Melody
    """
    if not isinstance(melody, Line):
        raise GpualignError("expected a Melody; `load` makes one")
    key = key_of_code(int(keys_of(Packed.of([melody]))[0]))
    assert key is not None
    return key


@jit
def _find_keys(starts: Ints, pitches: Ints, lengths: Ints, stated: Ints, keys: Ints) -> None:
    time, fits = np.empty(SILENCE + 1), np.empty(24)
    for melody in range(len(keys)):
        keys[melody], signature = stated[2 * melody], int(stated[2 * melody + 1])
        if keys[melody] != NO_KEY:
            continue
        fill_histogram(pitches, lengths, starts[melody], starts[melody + 1], time)
        total, final = 0.0, starts[melody + 1] - 1
        for pitch_class in range(12):
            total += time[pitch_class]
        while pitches[final] == REST:
            final -= 1
        last = int(pitches[final]) % 12

        # Counting from the last note breaks ties the same way in every transposition.
        spread = 1e-9
        for candidate in range(24):
            fits[candidate] = 0
        for step in range(12):
            here = time[np.uint8(last + step) % np.uint8(12)]
            spread += 12 * (here - total / 12) ** 2
            for candidate in range(24):
                fits[candidate] += here * _PROFILES[step, candidate]
        scale = np.sqrt(spread)
        fits[0] += ENDS_ON_TONIC * scale
        fits[12] += ENDS_ON_TONIC * scale
        if signature != NO_KEY:
            tonic, minor = signature - last, signature // 12
            if _fits_signature(time, total, (signature + 3 * minor) % 12):
                relative = (tonic + 3) % 12 if minor else 12 + (tonic + 9) % 12
                fits[12 * minor + tonic % 12] += IS_SIGNATURE * scale
                fits[relative] += SHARES_SIGNATURE * scale
        best = 0
        for candidate in range(24):
            best = candidate if fits[candidate] > fits[best] else best
        keys[melody] = best // 12 * 12 + (last + best) % 12


@jit
def _fits_signature(time: Floats, total: float, major: int) -> bool:
    claimed, least = 0.0, np.inf
    for tonic in range(12):
        off = 0.0
        for pitch_class in range(12):
            off += time[pitch_class] * _OFF_SCALE[pitch_class, tonic]
        claimed, least = off if tonic == major else claimed, min(least, off)
    return bool(claimed <= least + SIGNATURE_TOLERANCE * total)
