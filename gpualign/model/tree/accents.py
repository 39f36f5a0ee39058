"""Scores each meter and downbeat phase against a melody's durational (agogic) accents.

Long notes tend to start on strong beats, so a note's accent is its length, on a grid of pulses.
Each metrical level is a contrast between its own pulses and those of the level below. A meter's
fit is the accent variance that its contrasts explain: a sum of signed, squared z-scores.
"""

from math import prod

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.core.packed import Packed
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.jit import jit

# For each meter: its subdivisions down to the pulse, its numerator, and a penalty for rarity.
KINDS = (
    ((2, 2, 2), 4, 0),
    ((3, 2), 3, 2),
    ((2, 3), 6, 0),
    ((3, 3), 9, 6),
    ((3, 2, 2), 3, 6),
)
CYCLE = 72
"""The least common multiple of the bar lengths, in pulses."""
SHORTEST_PULSE, LONGEST_PULSE = TICKS // 8, 2 * TICKS
LONGEST_ACCENT = 3
"""The length, in pulses, at which a note's accent is clipped."""
PICKUP_COST = 7
"""The penalty for a pickup, which is scaled by its length as a share of the bar."""
MAX_EVIDENCE = 48
"""Evidence is capped at that of this many notes, since longer melodies mostly repeat."""

# A choice is a meter together with the pulse on which its first full bar starts.
_CHOICES = [(s, beats, penalty, phase) for s, beats, penalty in KINDS for phase in range(prod(s))]
PULSES, BEATS, _PENALTIES, PHASES = np.array([(prod(c[0]), *c[1:]) for c in _CHOICES]).T


def _levels(splits: tuple[int, ...], phase: int) -> list[tuple[int, int, int]]:
    """For each level: its period in pulses, that of the level below, and its phase."""
    periods = [prod(splits[level:]) for level in range(len(splits))]
    return [(p, p // split, phase % p) for p, split in zip(periods, splits, strict=True)]


def _contrast(period: int, below: int, phase: int) -> Floats:
    pulses = np.arange(CYCLE) - phase
    return np.asarray(period // below * (pulses % period == 0) - (pulses % below == 0), float)


_LEVELS_OF = [_levels(splits, phase) for splits, _, _, phase in _CHOICES]
_LEVELS = sorted({level for levels in _LEVELS_OF for level in levels})
_HAS_LEVEL = np.array([[level in levels for level in _LEVELS] for levels in _LEVELS_OF], float)
_CONTRASTS = np.array([_contrast(*level) for level in _LEVELS])
_NORMS = (_CONTRASTS**2).mean(axis=1)


def pulses_of(melodies: Packed, which: Ints) -> Ints:
    """Each melody's pulse (tatum) in ticks, which scales with its note values."""
    lengths, pulses = melodies["lengths"], np.empty(len(which), np.int64)
    _find_pulses(lengths.used, starts_of(lengths.sizes), which, pulses)
    return pulses


def fits_of(melodies: Packed, which: Ints, pulses: Ints) -> tuple[Floats, Ints]:
    """Return the fits, as melodies by choices, and the tick of each melody's first pulse."""
    pitches = melodies["pitches"]
    accents, spreads = np.zeros((len(which), CYCLE)), np.empty(len(which))
    offsets, histogram = np.empty(len(which), np.int64), np.empty(pulses.max(), np.int64)
    notes = (pitches.used, melodies["lengths"].used, starts_of(pitches.sizes))
    _fold(*notes, which, pulses, histogram, offsets, accents, spreads)
    spreads *= np.maximum(pitches.sizes[which] / MAX_EVIDENCE, 1)
    # Both matrix products are exact, so a result does not depend on the rest of the batch.
    contrasts = accents @ _CONTRASTS.T
    contrasts *= np.abs(contrasts)
    contrasts *= 100 / _NORMS
    contrasts /= spreads[:, None]
    fits = np.rint(contrasts, out=contrasts) @ _HAS_LEVEL.T
    fits /= 100
    fits -= _PENALTIES + PICKUP_COST * PHASES / PULSES
    return fits, offsets


@jit
def _find_pulses(lengths: Ints, starts: Ints, which: Ints, pulses: Ints) -> None:
    """Take the longest plain value that few notes are well below, or its triplet if common."""
    for i in range(len(which)):
        first, stop = starts[which[i]], starts[which[i] + 1]
        pulse = LONGEST_PULSE
        while pulse > SHORTEST_PULSE:
            shorter = 0
            for note in range(first, stop):
                shorter += int(5 * int(lengths[note]) < 3 * pulse)
            if 4 * shorter < stop - first:
                break
            pulse //= 2
        triplet, in_a_row = 2 * pulse // 3, 0
        for note in range(first + 1, stop):
            in_a_row += int(lengths[note - 1] == triplet) & int(lengths[note] == triplet)
        pulses[i] = triplet if 4 * in_a_row > stop - first else pulse


@jit
def _fold(
    pitches: Ints,
    lengths: Ints,
    starts: Ints,
    which: Ints,
    pulses: Ints,
    histogram: Ints,
    offsets: Ints,
    accents: Floats,
    spreads: Floats,
) -> None:
    """Find the phase of the pulse grid, and sum the accents at each pulse modulo `CYCLE`."""
    for i in range(len(which)):
        first, stop, pulse = starts[which[i]], starts[which[i] + 1], pulses[i]
        for tick in range(pulse):
            histogram[tick] = 0
        onset, offset = 0, 0
        for note in range(first, stop):
            tick = int(np.int64(np.uint32(onset) % np.uint32(pulse)))
            if pitches[note] != REST:
                histogram[tick] += min(int(lengths[note]), LONGEST_ACCENT * pulse)
            if histogram[tick] > histogram[offset]:
                offset = tick
            onset += int(lengths[note])

        onset, total, squares = CYCLE * pulse - offset, 0.0, 0.0
        for note in range(first, stop):
            length = int(lengths[note])
            beat = np.uint32(onset) // np.uint32(pulse)
            if pitches[note] != REST and np.int64(beat) * pulse == onset:
                # A rest lengthens the note before it.
                rest = (
                    int(lengths[note + 1]) if note + 1 < stop and pitches[note + 1] == REST else 0
                )
                accent = min(length + rest, LONGEST_ACCENT * pulse)
                accents[i, beat % np.uint32(CYCLE)] += accent
                total, squares = total + accent, squares + float(accent) * accent
            onset += length
        offsets[i] = offset
        spreads[i] = max(squares - total**2 / (onset // pulse - CYCLE + 2), 1.0)
