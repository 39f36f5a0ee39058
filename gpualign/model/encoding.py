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
    """Rows of the time on each of 12 pitch classes, then all sounding time, then time × height."""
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


def encode(melodies: Packed, model: Model, scaling: Scaling, ratio: float = 1.0) -> EncodedMelodies:
    pitches, count = melodies["pitches"], len(melodies)
    room = int(pitches.starts[-1] - pitches.starts[0])
    starts, totals = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    codes, lengths = np.empty(room, np.int16), np.empty(room, np.int32)
    stretch, profiles = np.empty(count), np.zeros((count, 14), np.int64)
    tonal = model.pitch == "tonic"
    used = _encode(
        (pitches.starts, pitches.values, melodies["lengths"].values),
        keys_of(melodies) if tonal else np.empty(0, np.int8),
        (model.rest == "join", rest_code(model), int(scaling), float(ratio)),
        (starts, codes, lengths, totals, stretch, profiles),
    )
    notes = Sequences(starts, codes[:used], lengths[:used], totals)
    return EncodedMelodies(notes, stretch, profiles, (melodies, model, scaling))


def note_edges(pitches: Ints, model: Model) -> Ints:
    """The index in a melody at which each encoded note starts, followed by its length."""
    kept = np.flatnonzero(pitches != REST) if model.rest == "join" else np.arange(len(pitches))
    return np.append(kept, len(pitches))


@jit
def _encode(source: Any, keys: Ints, settings: Any, encoded: Any) -> int:
    source_starts, pitches, ticks = source
    join_rests, rest, scaling, ratio = settings
    starts, codes, lengths, totals, stretch, profiles = encoded
    stop = 0
    for melody in range(len(totals)):
        start, total = stop, 0
        key = int(keys[melody]) if len(keys) else 0
        for note in range(source_starts[melody], source_starts[melody + 1]):
            pitch, length = int(pitches[note]), int(ticks[note])
            if pitch == REST and join_rests:
                if stop > start:
                    lengths[stop - 1] += length
                    total += length
                continue
            if pitch == REST:
                codes[stop] = rest
            elif len(keys):
                codes[stop] = key // 12 * HEIGHTS + pitch - key % 12 - LOWEST
            else:
                codes[stop] = pitch % 12
            lengths[stop] = length
            total += length
            stop += 1

        factor = 1.0
        if scaling == Scaling.MEAN.value:
            factor = MEAN_LENGTH * (stop - start) / total
        elif scaling == Scaling.TOTAL.value:
            factor = EQUAL_TOTAL / total
        elif scaling == Scaling.DOUBLING.value:
            factor = _doubling(lengths, start, stop)
        factor *= ratio

        # Ends are rounded, not lengths, so that errors do not add up.
        end = scaled_end = 0
        for note in range(start, stop):
            length, code = int(lengths[note]), int(codes[note])
            if code != rest and len(keys):
                profiles[melody, 12] += length
                profiles[melody, 13] += length * (code % HEIGHTS)
            elif code != rest:
                profiles[melody, code] += length
            end += length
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
