"""Encodes melodies as the pitch codes and integer lengths that a model compares."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from gpualign.backends.problems import Sequences
from gpualign.core.line import MAX_TICKS
from gpualign.core.loops import SILENCE, fill_histogram, separate
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.methods.sequence.costs import HEIGHTS, LOWEST, rest_code
from gpualign.model.key import keys_of
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

MEAN_LENGTH = 12
"""What a typical note is scaled to: fine enough for rhythm, and small enough for 16 bits."""

EQUAL_TOTAL = 2**10 * 3**3 * 5 * 7
"""What a whole melody is scaled to for equal time. Most real totals divide it."""

LENGTH_BINS = 96

LONG = 1.5
"""A note is long if it lasts more than this many mean notes."""

PROFILE_NORM = 180
"""The Euclidean norm of a pitch-class profile. The dot product of two fits 15 bits."""

_SETTLED = 0.9501  # Not a round number, so that no real melody lies exactly on it.
_HALF = 0.500001
_NOISE = 1e-9  # Keeps rounding errors from deciding a comparison differently in another key.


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
    time_scales: Floats
    """Scale factor from ticks to encoded length units, per melody."""
    pitch_profiles: Ints
    """Rows of the square root of each pitch class's share of the time, times `PROFILE_NORM`."""
    mean_pitches: Floats
    """Each melody's mean pitch, or mean height above its tonic, weighted by time."""
    recipe: tuple[Packed, Model, Scaling]
    _scaled: dict[float, "EncodedMelodies"] = field(default_factory=dict)

    @property
    def sizes(self) -> Ints:
        return self.notes.sizes

    @cached_property
    def length_profiles(self) -> Ints:
        """Rows that count the notes of each length, in bins of a twelfth of a doubling."""
        counts = np.zeros((len(self.notes), LENGTH_BINS), np.int16)
        _count_lengths(self.notes.starts, self.notes.lengths, BIN_OF_LENGTH, counts)
        return counts

    def scaled(self, ratio: float) -> "EncodedMelodies":
        """The same melodies with all lengths multiplied by `ratio`."""
        if ratio != 1 and ratio not in self._scaled:
            self._scaled[ratio] = encode(*self.recipe, ratio)
        return self._scaled.get(ratio, self)


BIN_OF_LENGTH = np.rint(12 * np.log2(np.arange(240).clip(1))).astype(np.uint8)


def encode(melodies: Packed, model: Model, scaling: Scaling, ratio: float = 1.0) -> EncodedMelodies:
    pitches, count = melodies["pitches"], len(melodies)
    room = int(pitches.starts[-1] - pitches.starts[0])
    most = int(pitches.sizes.max(initial=0))
    starts, totals = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    codes, lengths = np.empty(room, np.int16), np.empty(room, np.int32)
    time_scales, mean_pitches, profiles = (
        np.empty(count),
        np.empty(count),
        np.empty((count, 12), np.uint8),
    )
    tonal, marked = model.pitch == "tonic", bool(model.mark_weights)
    used = _encode(
        (pitches.starts, pitches.values, melodies["lengths"].values),
        keys_of(melodies) if tonal else np.empty(0, np.int8),
        (model.rest == "join", rest_code(model), marked),
        (int(scaling), float(ratio), float(model.longest)),
        (starts, codes, lengths, totals, time_scales, profiles, mean_pitches),
        (np.empty(most, np.int16), np.empty(most), np.zeros(most + 1), np.empty(SILENCE + 1)),
    )
    notes = Sequences(starts, codes[:used], lengths[:used], totals)
    return EncodedMelodies(notes, time_scales, profiles, mean_pitches, (melodies, model, scaling))


def note_edges(pitches: Ints, model: Model) -> Ints:
    """The index in a melody at which each encoded note starts, followed by its length."""
    kept = np.flatnonzero(pitches != REST) if model.rest == "join" else np.arange(len(pitches))
    return np.append(kept, len(pitches))


@jit
def _encode(source: Any, keys: Ints, coding: Any, timing: Any, encoded: Any, scratch: Any) -> int:
    """Short passes over each melody, most of which the compiler turns into vector code."""
    (join_rests, rest, marked), (scaling, ratio, longest) = coding, timing
    starts, codes, lengths, totals, time_scales, profiles, mean_pitches = encoded
    pitches, times, ends, class_times = scratch
    for melody in range(len(totals)):
        count, written = _gather(source, melody, join_rests, pitches, times)
        start, total = starts[melody], float(written)
        while True:
            before, total, moment = total, 0.0, 0.0
            most = longest * before / count
            for note in range(count):
                time = min(times[note], most)
                total += time
                moment += time * max(pitches[note], 0)
                times[note], ends[note + 1] = time, total
            # A long pause inflates the mean that caps it, so the cap is applied until it settles.
            if total > _SETTLED * before:
                break
        fill_histogram(pitches, times, 0, count, class_times)
        sounding = total - class_times[SILENCE]
        per_time = PROFILE_NORM**2 / sounding
        for pitch_class in range(12):
            class_times[pitch_class] = np.sqrt(class_times[pitch_class] * per_time) + _NOISE
        for pitch_class in range(12):
            profiles[melody, pitch_class] = int(class_times[pitch_class])

        key = int(keys[melody]) if len(keys) else 0
        mean_pitches[melody] = moment / sounding - key % 12
        if len(keys):
            _tonal_codes(pitches, count, key, rest, codes, start)
        else:
            long, high = LONG * total / count * (1 + _NOISE), moment / sounding + _NOISE
            _chromatic_codes(
                pitches, times, count, (marked, long, np.int16(high), np.int16(rest)), codes, start
            )

        factor = 1.0
        if scaling == Scaling.MEAN.value:
            factor = MEAN_LENGTH * count / total
        elif scaling == Scaling.TOTAL.value:
            factor = EQUAL_TOTAL / total
        elif scaling == Scaling.DOUBLING.value:
            factor = _doubling(times, count)
        starts[melody + 1], time_scales[melody] = start + count, factor * ratio
        totals[melody] = _whole_lengths(ends, count, factor * ratio, lengths, start)
    return int(starts[len(totals)])


# Below, unsigned indices spare each access the test for counting from the end.


@jit
def _gather(
    source: Any, melody: int, join_rests: bool, pitches: Ints, times: Floats
) -> tuple[int, int]:
    """Copy one melody's notes. Return their number and their total length."""
    starts, all_pitches, ticks = source
    first, count = starts[melody], starts[melody + 1] - starts[melody]
    written = rests = 0
    for note in range(count):
        pitch, length = all_pitches[np.uint64(first + note)], ticks[np.uint64(first + note)]
        pitches[note], times[note] = pitch, length
        written, rests = written + int(length), rests | int(pitch == REST)
    if not (rests and join_rests):
        return count, written
    kept = 0
    for note in range(count):
        if pitches[note] != REST:
            pitches[np.uint64(kept)], times[np.uint64(kept)] = pitches[note], times[note]
            kept += 1
        elif kept:
            times[np.uint64(kept - 1)] += times[note]
        else:
            written -= int(times[note])
    return kept, written


@jit
def _tonal_codes(pitches: Ints, count: int, key: int, rest: int, codes: Ints, start: int) -> None:
    tonic = key // 12 * HEIGHTS - key % 12 - LOWEST
    for note in range(count):
        codes[np.uint64(start + note)] = rest if pitches[note] == REST else pitches[note] + tonic


@jit
def _chromatic_codes(
    pitches: Ints, times: Floats, count: int, rules: Any, codes: Ints, start: int
) -> None:
    marked, long, high, rest = rules
    before = np.int16(127)
    for note in range(count):
        pitch = pitches[note]
        marks = int(pitch > before) + 2 * int(times[note] > long) + 4 * int(pitch > high)
        code = np.int16(np.uint8(pitch) % np.uint8(12) + (12 * marks if marked else 0))
        codes[np.uint64(start + note)], before = rest if pitch == REST else code, pitch


@jit
def _whole_lengths(ends: Floats, count: int, factor: float, lengths: Ints, start: int) -> int:
    """Round the ends, not the lengths, so that errors do not add up. Return the total."""
    total, vanished = int(ends[count] * factor + _HALF), 0
    if total > MAX_TICKS:  # The caller refuses it, by its total.
        factor = 0.0
    for note in range(count):
        length = np.int32(ends[note + 1] * factor + _HALF) - np.int32(ends[note] * factor + _HALF)
        lengths[np.uint64(start + note)] = length
        vanished |= int(length < 1)
    if vanished and factor:
        onsets = np.empty(count + 1, np.int64)
        for note in range(count + 1):
            onsets[note] = ends[note] * factor + _HALF
        separate(onsets)
        for note in range(count):
            lengths[start + note] = onsets[note + 1] - onsets[note]
        return int(onsets[count])
    return total


@jit
def _doubling(times: Floats, count: int) -> float:
    """The power of two that brings the geometric mean length to 1–2 times `MEAN_LENGTH`."""
    # The product is kept as a float times a power of two, which doubling the notes leaves exact.
    product, doublings = 1.0, 0
    for note in range(count):
        product *= times[note]
        if product > 2.0**512:
            product, doublings = product / 2.0**512, doublings + 512
    mean = (np.log2(product) + doublings) / count
    return float(2.0 ** np.ceil(np.log2(MEAN_LENGTH) - mean - _NOISE))


@jit
def _count_lengths(starts: Ints, lengths: Ints, bin_of_length: Ints, counts: Ints) -> None:
    for melody in range(len(counts)):
        for note in range(starts[melody], starts[melody + 1]):
            which = bin_of_length[min(lengths[note], len(bin_of_length) - 1)]
            counts[melody, which] = min(int(counts[melody, which]) + 1, 2**15 - 1)
