"""Encodes every line of each piece, for the search for an excerpt."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.anchors import Steps
from gpualign.backends.problems import Sequences
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.methods.sequence.costs import LEAP_PLACE
from gpualign.methods.sequence.encoding import EncodedMelodies, Scaling, encode
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.jit import jit

_KINDS = 1 + np.digitize(np.arange(-128, 128), [-14, -9, -2, 3, 10, 15]).astype(np.int16)
"""Of each interval: a step, or a small, a seventh-to-ninth or a larger leap, up or down. Two
intervals an octave apart differ by two. Kind 0 is that of a first note, which is like any."""
_OCTAVES = ((np.arange(-128, 129) + 5) // 12 % 2).astype(np.int8)


class Lines(NamedTuple):
    """Line `i` is the main line of melody `i`, and the other lines follow those."""

    written: Sequences
    steps: Steps
    mean_pitches: Floats
    others: Ints
    """The other lines of melody `i` are those from `others[i]` to `others[i + 1]`."""
    largest: int


def lines_of(melodies: Packed, encoded: EncodedMelodies, model: Model) -> Lines:
    """`encoded` holds the main lines, and `model` is one `for_passages`."""
    columns = _columns(melodies, encoded, model)
    if melodies.other_starts[-1]:
        others = encode(melodies.others, replace(model, leap=0), Scaling.NONE)
        pairs = zip(columns, _columns(melodies.others, others, model), strict=True)
        columns = tuple(map(np.concatenate, pairs))
    sizes, totals, means, codes, ticks, classes, ratios = columns
    starts, others_from = starts_of(sizes), len(melodies) + melodies.other_starts
    written, steps = (
        Sequences(starts, sizes, codes, ticks, totals),
        Steps(starts, sizes, classes, ratios),
    )
    return Lines(written, steps, means, others_from, int(sizes.max(initial=0)))


def _columns(melodies: Packed, encoded: EncodedMelodies, model: Model) -> tuple[Any, ...]:
    """Of the played forms: three values for each, and four for each note."""
    (starts, sizes, codes, ticks, totals), count = encoded.written, len(melodies)
    classes, ratios = encoded.steps.classes, encoded.steps.ratios
    if model.pitch == "overlay":
        pitches, place = melodies["pitches"], LEAP_PLACE * bool(model.leap)
        codes, ratios = np.empty(starts[count], np.int16), ratios[: starts[count]].copy()
        _code(pitches.starts, pitches.values, model.rest == "join", place, codes, ratios)
    for_each_note = (each[: starts[count]] for each in (codes, ticks, classes, ratios))
    return sizes[:count], totals[:count], encoded.summaries.mean_pitches[:count], *for_each_note


@jit
def _code(
    starts: Ints, pitches: Ints, join_rests: bool, place: int, codes: Ints, ratios: Ints
) -> None:
    """With leaps, the lowest bit of a ratio tells intervals an octave apart from each other."""
    at = 0
    for melody in range(len(starts) - 1):
        before = REST
        for note in range(np.uint64(starts[melody]), np.uint64(starts[melody + 1])):
            pitch = int(pitches[note])
            if pitch != REST:
                kind = 0 if before == REST else _KINDS[np.uint64(pitch - before + 128)]
                if place:
                    ratios[np.uint64(at)] = (
                        int(ratios[np.uint64(at)]) & ~1 | _OCTAVES[np.uint64(pitch - before + 128)]
                    )
                codes[np.uint64(at)], before = np.uint8(pitch) % np.uint8(12) + place * kind, pitch
                at += 1
            elif not join_rests:
                codes[np.uint64(at)] = 12
                at += 1
