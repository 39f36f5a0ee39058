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
    if model.pitch == "overlay":
        pitches, codes = melodies["pitches"], np.empty(starts[count], np.int16)
        _code(
            pitches.starts,
            pitches.values,
            model.rest == "join",
            LEAP_PLACE * bool(model.leap),
            codes,
        )
    for_each_note = (each[: starts[count]] for each in (codes, ticks, *encoded.steps[2:]))
    return sizes[:count], totals[:count], encoded.summaries.mean_pitches[:count], *for_each_note


@jit
def _code(starts: Ints, pitches: Ints, join_rests: bool, place: int, codes: Ints) -> None:
    at = 0
    for melody in range(len(starts) - 1):
        before = REST
        for note in range(np.uint64(starts[melody]), np.uint64(starts[melody + 1])):
            pitch = int(pitches[note])
            if pitch != REST:
                kind = 0 if before == REST else _KINDS[np.uint64(pitch - before + 128)]
                codes[np.uint64(at)], before = np.uint8(pitch) % np.uint8(12) + place * kind, pitch
                at += 1
            elif not join_rests:
                codes[np.uint64(at)] = 12
                at += 1
