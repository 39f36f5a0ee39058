"""Turns melodies into the codes and whole lengths that a model compares."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends.problems import Sequences
from gpualign.jit import jit
from gpualign.melody import MAX_TICKS
from gpualign.model.costs import HEIGHTS, LOWEST, rest_code
from gpualign.model.key import keys_of
from gpualign.model.weights import Model
from gpualign.notation import REST
from gpualign.packed import Packed

MEAN_LENGTH = 12
"""What a typical note is scaled to: fine enough for rhythm, and small enough for 16 bits."""

EQUAL_TOTAL = 2**10 * 3**3 * 5 * 7
"""What a whole melody is scaled to for equal time. Most real totals divide it."""

LENGTH_BINS = 96

LONG = 1.5
"""A note is long if it lasts more than this many mean notes."""

PROFILE_NORM = 180
"""The length of a pitch profile as a vector. The product of two fits 15 bits."""

_NOISE = 1e-9  # rounding, which must not tip a comparison in one key or tempo and not in another


class Scaling(IntEnum):
    NONE = 0
    MEAN = 1
    """To a mean length of `MEAN_LENGTH`."""
    DOUBLING = 2
    """Near that, by a power of two, so that an excerpt's lengths stay those of its source."""
    TOTAL = 3
    """To a total of `EQUAL_TOTAL`."""


@dataclass(frozen=True, eq=False)
class EncodedMelodies:
    notes: Sequences
    stretch: Floats
    """For each melody, its whole lengths to the tick."""
    pitch_profiles: Ints
    """Rows of the square root of each pitch class's share of the time, times `PROFILE_NORM`."""
    centres: Floats
    """Each melody's mean pitch, or mean height above its tonic, weighted by time."""
    recipe: tuple[Packed, Model, Scaling]
    _slowed: dict[float, "EncodedMelodies"] = field(default_factory=dict)

    @property
    def sizes(self) -> Ints:
        return self.notes.sizes

    @cached_property
    def length_profiles(self) -> Ints:
        """Rows that count the notes of each length, in bins of a twelfth of a doubling."""
        counts = np.zeros((len(self.notes), LENGTH_BINS), np.int16)
        _count_lengths(self.notes.starts, self.notes.lengths, BIN_OF_LENGTH, counts)
        return counts

    def slowed(self, ratio: float) -> "EncodedMelodies":
        """The same melodies with all lengths multiplied by `ratio`."""
        if ratio != 1 and ratio not in self._slowed:
            self._slowed[ratio] = encode(*self.recipe, ratio)
        return self._slowed.get(ratio, self)


BIN_OF_LENGTH = np.rint(12 * np.log2(np.arange(240).clip(1))).astype(np.uint8)
_CLASS_OF = np.arange(128, dtype=np.uint8) % 12


def encode(melodies: Packed, model: Model, scaling: Scaling, ratio: float = 1.0) -> EncodedMelodies:
    pitches, count = melodies["pitches"], len(melodies)
    room = int(pitches.starts[-1] - pitches.starts[0])
    starts, totals = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    codes, lengths = np.empty(room, np.int16), np.empty(room, np.int32)
    stretch, centres, profiles = np.empty(count), np.empty(count), np.empty((count, 12), np.uint8)
    tonal, marked = model.pitch == "tonic", bool(model.mark_weights)
    used = _encode(
        (pitches.starts, pitches.values, melodies["lengths"].values),
        keys_of(melodies) if tonal else np.empty(0, np.int8),
        (model.rest == "join", rest_code(model), marked),
        (int(scaling), float(ratio), float(model.longest)),
        (starts, codes, lengths, totals, stretch, profiles, centres),
    )
    notes = Sequences(starts, codes[:used], lengths[:used], totals)
    return EncodedMelodies(notes, stretch, profiles, centres, (melodies, model, scaling))


def note_edges(pitches: Ints, model: Model) -> Ints:
    """The index in a melody at which each encoded note starts, followed by its length."""
    kept = np.flatnonzero(pitches != REST) if model.rest == "join" else np.arange(len(pitches))
    return np.append(kept, len(pitches))


@jit
def _encode(source: Any, keys: Ints, coding: Any, timing: Any, encoded: Any) -> int:
    source_starts, pitches, ticks = source
    (join_rests, rest, marked), (scaling, ratio, longest) = coding, timing
    starts, codes, lengths, totals, stretch, profiles, centres = encoded
    times = np.empty(12, np.float64)
    stop = 0
    for melody in range(len(totals)):
        start, written = stop, 0
        # Unsigned indices spare each access a test for counting from the end.
        for note in range(np.uint64(source_starts[melody]), np.uint64(source_starts[melody + 1])):
            if pitches[note] != REST or not join_rests:
                codes[np.uint64(stop)], lengths[np.uint64(stop)] = pitches[note], ticks[note]
                stop += 1
            elif stop > start:
                lengths[stop - 1] += ticks[note]
            written += int(ticks[note]) * (stop > start)

        most = longest * written / (stop - start)
        total = sounding = moment = 0.0
        for pitch_class in range(12):
            times[pitch_class] = 0
        for note in range(np.uint64(start), np.uint64(stop)):
            pitch, time = int(codes[note]), min(float(lengths[note]), most)
            total += time
            if pitch != REST:
                times[_CLASS_OF[np.uint8(pitch)]] += time
                sounding += time
                moment += time * pitch
        for pitch_class in range(12):
            share = times[pitch_class] / sounding
            profiles[melody, pitch_class] = int(PROFILE_NORM * np.sqrt(share) + _NOISE)

        factor = 1.0
        if scaling == Scaling.MEAN.value:
            factor = MEAN_LENGTH * (stop - start) / total
        elif scaling == Scaling.TOTAL.value:
            factor = EQUAL_TOTAL / total
        elif scaling == Scaling.DOUBLING.value:
            factor = _doubling(lengths, start, stop)
        factor *= ratio

        key = int(keys[melody]) if len(keys) else 0
        centres[melody] = moment / sounding - key % 12
        long, high = LONG * total / (stop - start) * (1 + _NOISE), moment / sounding + _NOISE
        before, end, scaled_end = 127, 0.0, 0
        for note in range(np.uint64(start), np.uint64(stop)):
            pitch, time = int(codes[note]), min(float(lengths[note]), most)
            if pitch == REST:
                codes[note] = rest
            elif len(keys):
                codes[note] = key // 12 * HEIGHTS + pitch - key % 12 - LOWEST
            else:
                marks = int(pitch > before) + 2 * int(time > long) + 4 * int(pitch > high)
                codes[note], before = int(_CLASS_OF[np.uint8(pitch)]) + 12 * marks * marked, pitch
            # Ends are rounded, not lengths, so that errors do not add up.
            end += time
            length = max(int(end * factor + 0.500001) - scaled_end, 1)
            lengths[note] = min(length, MAX_TICKS)  # the total then shows the overflow
            scaled_end += length
        starts[melody + 1], totals[melody], stretch[melody] = stop, scaled_end, factor
    return stop


@jit
def _doubling(lengths: Ints, start: int, stop: int) -> float:
    """The power of two that brings the geometric mean length to 1–2 times `MEAN_LENGTH`."""
    # The product is kept as a float times a power of two, which doubling the notes leaves exact.
    product, doublings = 1.0, 0
    for note in range(start, stop):
        product *= float(lengths[note])
        if product > 2.0**512:
            product, doublings = product / 2.0**512, doublings + 512
    mean = (np.log2(product) + doublings) / (stop - start)
    return float(2.0 ** np.ceil(np.log2(MEAN_LENGTH) - mean - 1e-9))


@jit
def _count_lengths(starts: Ints, lengths: Ints, bin_of_length: Ints, counts: Ints) -> None:
    for melody in range(len(counts)):
        for note in range(starts[melody], starts[melody + 1]):
            which = bin_of_length[min(lengths[note], len(bin_of_length) - 1)]
            counts[melody, which] = min(int(counts[melody, which]) + 1, 2**15 - 1)
