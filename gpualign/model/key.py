"""Finds keys by Krumhansl's method, and believes a key signature where the notes bear it out."""

import numpy as np

from gpualign.arrays import Ints
from gpualign.jit import jit
from gpualign.melody import Melody
from gpualign.notation import REST, Key
from gpualign.packed import NO_KEY, Packed, key_of_code

# Krumhansl & Kessler (1982): how well each semitone above the tonic fits a major or a minor key.
_RATINGS = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
PROFILES = (_RATINGS - _RATINGS.mean(axis=1, keepdims=True)) / _RATINGS.std(axis=1, keepdims=True)

# Evidence besides the correlation, which runs from -1 to 1.
ENDS_ON_TONIC = 0.2
IS_SIGNATURE = 0.25
SHARES_SIGNATURE = 0.1  # many programs write the relative major for a minor key


def keys_of(melodies: Packed) -> Ints:
    """The code of each melody's key."""
    pitches, keys = melodies["pitches"], np.empty(len(melodies), np.int8)
    _find_keys(
        pitches.starts, pitches.values, melodies["lengths"].values, melodies["keys"].used, keys
    )
    return keys


def key_of(melody: Melody) -> Key:
    key = key_of_code(int(keys_of(Packed.of([melody]))[0]))
    assert key is not None
    return key


@jit
def _find_keys(starts: Ints, pitches: Ints, lengths: Ints, stated: Ints, keys: Ints) -> None:
    time = np.empty(12, np.float64)
    for melody in range(len(keys)):
        keys[melody], signature = stated[2 * melody], int(stated[2 * melody + 1])
        if keys[melody] != NO_KEY:
            continue
        for pitch_class in range(12):
            time[pitch_class] = 0
        total = last = 0
        for note in range(starts[melody], starts[melody + 1]):
            if pitches[note] != REST:
                last = int(pitches[note]) % 12
                time[last] += lengths[note]
                total += int(lengths[note])
        spread = 1e-9
        for pitch_class in range(12):
            spread += 12 * (time[(last + pitch_class) % 12] - total / 12) ** 2
        relative = (signature + 9) % 12 + 12 if signature < 12 else (signature + 3) % 12

        best = -np.inf
        # Counting from the last note breaks ties the same way in every transposition.
        for candidate in range(24):
            minor, tonic = candidate // 12, (last + candidate) % 12
            key, fit = 12 * minor + tonic, 0.0
            for step in range(12):
                fit += time[(tonic + step) % 12] * PROFILES[minor, step]
            fit = fit / spread**0.5 + ENDS_ON_TONIC * (tonic == last)
            if signature != NO_KEY:
                fit += IS_SIGNATURE * (key == signature) + SHARES_SIGNATURE * (key == relative)
            if fit > best:
                best, keys[melody] = fit, key
