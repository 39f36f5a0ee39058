"""Encodes melodies as the pitch codes and integer lengths that a model compares.

A melody with repeats is encoded twice, as played and as folded. Each is a form.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpualign.backends.anchors import WIDEST_RATIO, Steps
from gpualign.backends.problems import Sequences
from gpualign.core.line import MAX_TICKS, Line
from gpualign.core.loops import SILENCE, fill_histogram, separate
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.methods.sequence.costs import HEIGHTS, LOWEST, place_values, rest_code
from gpualign.methods.sequence.marks import LONG, marked_codes, metric_accents
from gpualign.methods.sequence.repeats import room_for, unrepeated
from gpualign.model.key import keys_of
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

if TYPE_CHECKING:
    from gpualign.methods.sequence.lines import Lines

MEAN_LENGTH = 12
"""What a typical note is scaled to: fine enough for rhythm, and small enough for 16 bits."""

EQUAL_TOTAL = 2**10 * 3**3 * 5 * 7
"""What a whole melody is scaled to for equal time. Most real totals divide it."""

ORNAMENT_TOTAL = EQUAL_TOTAL // 48
"""The most that keeps the scores of an ornamented pair within 16 bits."""

OUTLINE_POINTS = 64

PROFILE_NORM = 180
"""The Euclidean norm of a pitch-class profile. The dot product of two fits 15 bits."""

_SETTLED = 0.9501  # Not a round number, so that no real melody lies exactly on it.
HALF = 0.500001
_NOISE = 1e-9  # Keeps rounding errors from deciding a comparison differently in another key.

_LOG = np.rint(16 * np.log2(np.arange(1 << 14).clip(1))).astype(np.uint8)
"""Of a length in ticks, in sixteenths of a doubling."""
_NO_KEYS, _NO_METERS = np.empty(0, np.int8), Packed.of([])["meters"]


class Scaling(IntEnum):
    NONE = 0
    MEAN = 1
    """To a mean length of `MEAN_LENGTH`."""
    TOTAL = 2
    """To a total of `EQUAL_TOTAL`."""


class Timing(NamedTuple):
    """The forms on one scale of time."""

    lengths: Ints
    totals: Ints
    class_times: Ints
    """Rows of the length spent on each pitch class, counted from any tonic, and in rests."""


class Summaries(NamedTuple):
    """What placement knows of each form."""

    folded: Ints
    """For each melody, its folded form, which is its played one if it has no repeats."""
    sizes: Ints
    time_scales: Floats
    """Scale factor from ticks to encoded length units."""
    pitch_profiles: Ints
    """Rows of the square root of each pitch class's share of the time, times `PROFILE_NORM`."""
    mean_pitches: Floats
    """The mean pitch, or mean height above the tonic, weighted by time."""
    outlines: Ints
    """Rows of the pitch class at `OUTLINE_POINTS` even times, for a model with `ornaments`."""


@dataclass(frozen=True, eq=False)
class EncodedMelodies:
    """Form `i` is melody `i` as played. The folded forms follow those."""

    written: Sequences
    """With lengths in ticks."""
    steps: Steps
    """A rest takes the pitch class of its neighbour."""
    scaled: Timing
    stretched: Timing
    """To `ORNAMENT_TOTAL`, for a model with `ornaments`."""
    summaries: Summaries
    lines: "Lines | None" = None
    """Where excerpts are sought."""

    @property
    def sizes(self) -> Ints:
        return self.written.sizes[: len(self.summaries.folded)]

    @property
    def has_repeats(self) -> bool:
        return len(self.written.sizes) > len(self.summaries.folded)

    def notes(self, timing: Timing) -> Sequences:
        return self.written._replace(lengths=timing.lengths, totals=timing.totals)


def encode(melodies: Packed, model: Model, scaling: Scaling, ratio: float = 1.0) -> EncodedMelodies:
    """The main lines alone. Lengths are scaled, and then multiplied by `ratio`."""
    pitches, count, tonal = melodies["pitches"], len(melodies), model.pitch == "tonic"
    # Pages that no folded form reaches are never touched, so the spare room costs nothing.
    forms, room = (n * (1 + model.fold_repeats) for n in (count, len(pitches.used)))
    starts, sizes, ornaments = (
        np.zeros(forms + 1, np.int64),
        np.empty(forms, np.int64),
        bool(model.ornaments),
    )
    written, scaled, stretched = (_timing(forms * used, room * used) for used in (1, 1, ornaments))
    codes, (classes, ratios) = np.empty(room, np.int16), np.empty((2, room), np.int8)
    summaries = Summaries(
        np.arange(count, dtype=np.int32),
        sizes,
        np.empty(forms),
        np.empty((forms, 12), np.uint8),
        np.empty(forms),
        np.empty((forms, OUTLINE_POINTS * ornaments), np.uint8),
    )
    accents = "accent" in model.marks
    meters = melodies["meters"] if accents else _NO_METERS
    forms = _encode(
        (pitches.starts, pitches.values, melodies["lengths"].values),
        (meters.starts, meters.values, keys_of(melodies) if tonal else _NO_KEYS),
        (model.rest == "join", model.fold_repeats, accents, rest_code(model), place_values(model)),
        (int(scaling), float(ratio), float(model.longest), model.tempo == "none"),
        (starts, codes, classes, ratios, written, scaled, stretched),
        summaries,
        _scratch(int(pitches.sizes.max(initial=0)), forms, room),
    )

    def trimmed(timing: Timing) -> Timing:
        return Timing(timing.lengths[:used], timing.totals[:forms], timing.class_times[:forms])

    used, starts = starts[forms], starts[: forms + 1]
    summaries = Summaries._make([summaries.folded, *(each[:forms] for each in summaries[1:])])
    notes = Sequences(starts, summaries.sizes, codes[:used], *trimmed(written)[:2])
    steps = Steps(starts, summaries.sizes, classes[:used], ratios[:used])
    return EncodedMelodies(notes, steps, trimmed(scaled), trimmed(stretched), summaries)


def _timing(forms: int, notes: int) -> Timing:
    class_times = np.empty((forms, SILENCE + 1), np.int32)
    return Timing(np.empty(notes, np.int32), np.empty(forms, np.int64), class_times)


def source_notes(melody: Line, model: Model, *, folded: bool) -> tuple[Ints, Ints]:
    """For each encoded note of one melody, the first of its notes and rests, and the one after."""
    pitches, lengths = melody.pitches, melody.lengths
    firsts = np.flatnonzero(pitches != REST) if model.rest == "join" else np.arange(len(pitches))
    stops, count = np.append(firsts[1:], len(pitches)), len(firsts)
    if folded:
        notes = pitches[firsts].astype(np.int16), np.add.reduceat(lengths, firsts, dtype=float)
        if model.tempo == "none":
            notes[1][:] = MEAN_LENGTH
        kept = np.empty(count, np.int32)
        if (size := unrepeated(*notes, count, room_for(count), kept)) < count:
            return firsts[kept[:size]], stops[kept[:size]]
    return firsts, stops


def _scratch(most: int, forms: int, notes: int) -> tuple[Any, ...]:
    """For one melody of up to `most` notes at a time, and for the queue of folded forms."""
    per_note = (np.empty(most + 1, dtype) for dtype in (np.int16, np.int16, float, float))
    per_melody = np.empty(SILENCE + 1), np.empty(2 * OUTLINE_POINTS + 1, np.uint8), room_for(most)
    queue = np.empty(forms, np.int64), np.zeros(forms + 1, np.int64), np.empty(notes, np.int32)
    return *per_note, *per_melody, *queue


@jit
def _encode(
    source: Any, marks: Any, coding: Any, timing: Any, encoded: Any, summaries: Any, scratch: Any
) -> int:
    """Short passes over each melody, most of which the compiler vectorises. Return the forms."""
    (meter_starts, meters, keys), (join_rests, fold, weighs_accents, rest, places) = marks, coding
    starts, codes, classes, ratios, (ticks, total_ticks, _), scaled, stretched = encoded
    (folded, sizes, scales, profiles, means, outlines), (scaling, ratio, longest, untimed) = (
        summaries,
        timing,
    )
    # The notes of folded form `f` are `kept[listed[f] : listed[f + 1]]` of melody `sources[f]`.
    pitches, accents, times, ends, histogram, points, room, sources, listed, kept = scratch

    form, forms = 0, len(folded)
    while form < forms:
        melody = form if form < len(folded) else sources[form]
        count, zero = _gather(source, melody, join_rests, pitches, times)
        if untimed:
            times[:count] = MEAN_LENGTH
        _accumulate(times, count, ends)
        if weighs_accents:
            own = meters[meter_starts[melody] : meter_starts[melody + 1]]
            metric_accents(own, zero, ends, times, count, accents)
        if form != melody:
            count = listed[form + 1] - listed[form]
            for note in range(count):
                old = np.uint64(kept[np.uint64(listed[form] + note)])
                pitches[note], times[note], accents[note] = pitches[old], times[old], accents[old]
            _accumulate(times, count, ends)
        elif fold:
            size = unrepeated(pitches, times, count, room, kept[listed[forms] :])
            if size < count:
                folded[melody], sources[forms] = forms, melody
                listed[forms + 1], forms = listed[forms] + size, forms + 1

        start, longest_tick = starts[form], np.int32(0)
        for note in range(count):
            ticks[np.uint64(start + note)] = tick = np.int32(times[note])
            longest_tick = max(longest_tick, tick)
        total_ticks[form], key = ends[count], int(keys[melody]) if len(keys) else 0
        _pitch_classes(pitches, count, join_rests, classes, start)
        _length_ratios(ticks[start:], count, ratios[start:])
        notes = pitches, count, key, histogram
        if outlines.shape[1]:
            _outline(classes, start, ends, count, points, outlines, form)
            _retime(notes, ends, ORNAMENT_TOTAL / ends[count], stretched, form, start)
            _accumulate(times, count, ends)
        if longest_tick > longest * ends[count] / count:
            _cap(times, count, longest, ends)
        total = ends[count]

        fill_histogram(pitches, times, 0, count, histogram)
        sounding = total - histogram[SILENCE]
        for pitch_class in range(12):
            histogram[pitch_class] = np.sqrt(histogram[pitch_class] * (PROFILE_NORM**2 / sounding))
        for pitch_class in range(12):
            profiles[form, pitch_class] = int(histogram[pitch_class] + _NOISE)

        means[form] = _moment(pitches, times, count) / sounding - key % 12
        if len(keys):
            _tonal_codes(pitches, count, key, rest, codes, start)
        else:
            limits = LONG * total / count * (1 + _NOISE), np.int16(means[form] + _NOISE), rest
            marked_codes((pitches, times, accents), count, limits, places, codes, start)

        factor = 1.0
        if scaling == Scaling.MEAN.value:
            factor = MEAN_LENGTH * count / total
        elif scaling == Scaling.TOTAL.value:
            factor = EQUAL_TOTAL / total
        starts[form + 1], sizes[form], scales[form] = start + count, count, factor * ratio
        _retime(notes, ends, factor * ratio, scaled, form, start)
        form += 1
    return forms


# Below, unsigned indices spare each access the test for counting from the end.


@jit
def _gather(
    source: Any, melody: int, join_rests: bool, pitches: Ints, times: Floats
) -> tuple[int, int]:
    """Copy one melody's notes. Return their number, and the tick at which the first starts."""
    starts, all_pitches, ticks = source
    first, count = starts[melody], starts[melody + 1] - starts[melody]
    rests = 0
    for note in range(count):
        pitch = all_pitches[np.uint64(first + note)]
        pitches[note], times[note] = pitch, ticks[np.uint64(first + note)]
        rests |= int(pitch == REST)
    if not (rests and join_rests):
        return count, 0
    kept = zero = 0
    for note in range(count):
        if pitches[note] != REST:
            pitches[np.uint64(kept)], times[np.uint64(kept)] = pitches[note], times[note]
            kept += 1
        elif kept:
            times[np.uint64(kept - 1)] += times[note]
        else:
            zero += int(times[note])
    return kept, zero


@jit
def _pitch_classes(pitches: Ints, count: int, no_rests: bool, classes: Ints, start: int) -> None:
    for note in range(count):
        classes[np.uint64(start + note)] = np.uint8(pitches[note]) % np.uint8(12)
    held = 0
    while pitches[held] == REST:
        held += 1
    for note in range(0 if no_rests else count):
        held = held if pitches[note] == REST else note
        classes[start + note] = classes[start + held]


@jit
def _length_ratios(ticks: Ints, count: int, ratios: Ints) -> None:
    level = 0
    for note in range(count):
        before, level = level, int(_LOG[np.uint64(min(ticks[note], len(_LOG) - 1))])
        ratios[note] = max(min(level - before, WIDEST_RATIO), -WIDEST_RATIO)


@jit
def _accumulate(times: Floats, count: int, ends: Floats) -> None:
    ends[0] = total = 0.0
    for note in range(count):
        ends[note + 1] = total = total + times[note]


@jit
def _cap(times: Floats, count: int, longest: float, ends: Floats) -> None:
    """Cap `times` at `longest` mean notes."""
    before = np.inf
    # A long pause inflates the mean that caps it, so the cap is applied until it settles.
    while ends[count] <= _SETTLED * before:
        before = ends[count]
        for note in range(count):
            times[note] = min(times[note], longest * before / count)
        _accumulate(times, count, ends)


@jit
def _moment(pitches: Ints, times: Floats, count: int) -> float:
    """The sum of pitch × time."""
    moment = 0.0
    for note in range(count):
        moment += times[note] * max(pitches[note], 0)
    return moment


@jit
def _outline(
    classes: Ints, start: int, onsets: Floats, count: int, points: Ints, outlines: Ints, form: int
) -> None:
    """Each point lies a quarter of the way into its share of the time, where onsets seldom do."""
    per_tick = OUTLINE_POINTS / onsets[count]
    for note in range(count):
        first = int(onsets[note] * per_tick + (0.75 - _NOISE))
        pitch_class = classes[np.uint64(start + note)]
        # A fill of constant size is a vector store or two, and later notes overwrite the excess.
        for point in range(OUTLINE_POINTS):
            points[np.uint64(first + point)] = pitch_class
    for point in range(OUTLINE_POINTS):
        outlines[np.uint64(form), point] = points[point]


@jit
def _tonal_codes(pitches: Ints, count: int, key: int, rest: int, codes: Ints, start: int) -> None:
    tonic = key // 12 * HEIGHTS - key % 12 - LOWEST
    for note in range(count):
        codes[np.uint64(start + note)] = rest if pitches[note] == REST else pitches[note] + tonic


@jit
def _retime(notes: Any, ends: Floats, factor: float, timing: Timing, form: int, start: int) -> None:
    pitches, count, key, histogram = notes
    timing.totals[form] = _round_lengths(ends, count, factor, timing.lengths, start)
    fill_histogram(pitches, timing.lengths[start:], 0, count, histogram)
    for degree in range(12):
        timing.class_times[form, degree] = histogram[(degree + key) % 12]
    timing.class_times[form, SILENCE] = histogram[SILENCE]


@jit
def _round_lengths(ends: Floats, count: int, factor: float, lengths: Ints, start: int) -> int:
    """Round the ends, not the lengths, so that errors do not add up. Return the total."""
    total, vanished = int(ends[count] * factor + HALF), 0
    if total > MAX_TICKS:  # The caller refuses it, by its total.
        factor = 0.0
    for note in range(count):
        length = np.int32(ends[note + 1] * factor + HALF) - np.int32(ends[note] * factor + HALF)
        lengths[np.uint64(start + note)] = length
        vanished |= int(length < 1)
    if vanished and factor:
        for note in range(count + 1):
            ends[note] = int(ends[note] * factor + HALF)
        separate(ends[: count + 1])
        for note in range(count):
            lengths[start + note] = ends[note + 1] - ends[note]
        return int(ends[count])
    return total
