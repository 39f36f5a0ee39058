"""Finds the bars of a melody from its notes, where its file gives none or plainly wrong ones.

Long notes tend to start on strong beats. So the accents of a melody are laid on a grid of pulses
and correlated with the strong and weak pulses of each kind of bar, at each phase. The pulse follows
the melody's own note values, so halving or doubling them all gives the same bars.
"""

from dataclasses import replace
from math import prod

import numpy as np

from gpualign.arrays import Floats, Ints, starts_of
from gpualign.jit import jit
from gpualign.melody import Melody
from gpualign.notation import REST, TICKS, Meter
from gpualign.packed import Packed, Ragged

# How each kind of bar divides down to the pulse, and the upper number of its time signature.
KINDS = (((2, 2, 2), 4), ((3, 2), 3), ((2, 3), 6), ((3, 3), 9), ((3, 2, 2), 3), ((2, 3, 2), 6))
CYCLE = 72
"""A number of pulses that is a whole number of bars of every kind."""
SHORTEST_PULSE, LONGEST_PULSE = TICKS // 8, 2 * TICKS
LONGEST_ACCENT = 3
"""In pulses: a note is no more accented for being longer than this."""
LEAD = 0.2
DOUBT = 2.0
"""To overrule a time signature, correlation must lead by `LEAD` + `DOUBT` / √notes."""


def _profile(splits: tuple[int, ...], phase: int) -> Floats:
    """How many levels start at each pulse, standardised, and in integers so that ties are exact."""
    pulses = np.arange(CYCLE) - phase
    strengths = np.sum([pulses % prod(splits[i:]) == 0 for i in range(len(splits))], axis=0)
    return np.asarray(np.rint(_UNIT * (strengths - strengths.mean()) / strengths.std()))


_UNIT = 1000
_CHOICES = [(splits, beats, phase) for splits, beats in KINDS for phase in range(prod(splits))]
_PROFILES = np.array([_profile(splits, phase) for splits, _, phase in _CHOICES])
_PULSES, _BEATS, _PHASES = np.array([(prod(s), beats, phase) for s, beats, phase in _CHOICES]).T
_PULSES_IN = np.zeros(10, np.int64)
_PULSES_IN[[4, 3, 6, 9]] = 8, 6, 6, 9


def barred(melody: Melody) -> Melody:
    """The melody with the meters that its tree is built on.

    >>> waltz = Melody.from_notes([(67, 1)] + [(60, 2), (64, 0.5), (62, 0.5)] * 8)
    >>> barred(waltz).meters
    (Meter(beats=3, unit=4, start=-96, bar=0),)
    """
    rows = meters_of(Packed.of([melody]))[0].tolist()
    return replace(melody, meters=tuple(Meter(*row) for row in rows))


def meters_of(melodies: Packed) -> Ragged:
    """The `meters` column, with at least one meter for each melody.

    Two claims are checked against the notes, since sequencers make them unasked: that a whole
    piece is in duple time, and that its first note opens a bar.
    """
    claimed = melodies["meters"]
    starts = starts_of(np.maximum(claimed.sizes, 1))
    rows = np.zeros((starts[-1], 4), np.int64)
    rows[(claimed.sizes > 0).repeat(np.diff(starts))] = claimed.used
    beats, units, first_lines, _ = rows[starts[:-1]].T
    lone, missing = claimed.sizes == 1, claimed.sizes == 0
    duple = beats & (beats - 1) == 0

    which = np.flatnonzero(missing | lone & duple)
    if len(which):
        found, convincing = _inferred(melodies, which)
        taken = missing[which] | convincing
        rows[starts[which[taken]]] = found[taken]
        lone[which[taken]] = False

    kinds = np.where(duple, 4, beats * (beats < len(_PULSES_IN)))
    ticks, pulses = 4 * TICKS * beats // np.maximum(units, 1), _PULSES_IN[kinds]
    which = np.flatnonzero(lone & (first_lines == 0) & (pulses > 0) & (ticks >= pulses))
    if len(which):
        lines = _first_full_bars(melodies, which, kinds[which], ticks[which] // pulses[which])
        rows[starts[which], 2] = -(-lines % ticks[which])
        rows[starts[which], 3] -= lines > 0
    return Ragged(rows, starts)


def _inferred(melodies: Packed, which: Ints) -> tuple[Ints, Ints]:
    """The likeliest meters, and whether each fits far better than any duple one."""
    pitches = melodies["pitches"]
    pulses = np.empty(len(which), np.int64)
    _find_pulses(melodies["lengths"].used, starts_of(pitches.sizes), which, pulses)
    fits, offsets, margins = _fits(melodies, which, pulses)
    ticks = pulses[:, None] * _PULSES
    # A pulse of triplets makes the thirds of a compound beat, and no bar has a unit over a whole.
    fits[(pulses[:, None] % 3 > 0) & ((_BEATS < 6) | (_PULSES > _BEATS))] = -np.inf
    fits[ticks > 4 * TICKS * _BEATS] = -np.inf
    best = fits.argmax(axis=1)
    bars = pulses * _PULSES[best]
    lines = -(-(offsets + pulses * _PHASES[best]) % bars)
    meters = np.column_stack([_BEATS[best], 4 * TICKS * _BEATS[best] // bars, lines, lines == 0])
    lead = fits.max(axis=1) - fits[:, _BEATS == 4].max(axis=1)
    return meters, (lead > margins) & (pulses % 3 == 0)


def _first_full_bars(melodies: Packed, which: Ints, beats: Ints, pulses: Ints) -> Ints:
    """The tick of the first bar line: 0, unless another fits far better."""
    fits, offsets, margins = _fits(melodies, which, pulses)
    fits[(beats[:, None] != _BEATS) | (_PULSES_IN[beats, None] != _PULSES)] = -np.inf
    claimed = np.where(offsets == 0, fits[:, _PHASES == 0].max(axis=1), 0)
    lines = offsets + pulses * _PHASES[fits.argmax(axis=1)]
    return np.where(fits.max(axis=1) - claimed > margins, lines, 0)


def _fits(melodies: Packed, which: Ints, pulses: Ints) -> tuple[Floats, Ints, Floats]:
    """The correlation with each choice, the tick of the first pulse, and the lead to overrule."""
    pitches = melodies["pitches"]
    accents, spreads = np.zeros((len(which), CYCLE)), np.empty(len(which))
    offsets, tally = np.empty(len(which), np.int64), np.empty(pulses.max(), np.int64)
    notes = (pitches.used, melodies["lengths"].used, starts_of(pitches.sizes))
    _fold(*notes, which, pulses, tally, offsets, accents, spreads)
    fits = np.einsum("mp,cp->mc", accents, _PROFILES) / (_UNIT * spreads[:, None])
    return fits, offsets, LEAD + DOUBT / np.sqrt(pitches.sizes[which])


@jit
def _find_pulses(lengths: Ints, starts: Ints, which: Ints, pulses: Ints) -> None:
    """The longest plain note value that few notes fall well short of, unless triplets prevail."""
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
    tally: Ints,
    offsets: Ints,
    accents: Floats,
    spreads: Floats,
) -> None:
    """Find where the pulses lie, and sum the accents on each pulse of the cycle."""
    for i in range(len(which)):
        first, stop, pulse = starts[which[i]], starts[which[i] + 1], pulses[i]
        for tick in range(pulse):
            tally[tick] = 0
        onset, offset = 0, 0
        for note in range(first, stop):
            tick = onset % pulse
            if pitches[note] != REST:
                tally[tick] += min(int(lengths[note]), LONGEST_ACCENT * pulse)
            if tally[tick] > tally[offset]:
                offset = tick
            onset += int(lengths[note])

        onset, squares = CYCLE * pulse - offset, 0.0
        for note in range(first, stop):
            length = int(lengths[note])
            if pitches[note] != REST and onset % pulse == 0:
                # A rest lengthens the note before it.
                rest = (
                    int(lengths[note + 1]) if note + 1 < stop and pitches[note + 1] == REST else 0
                )
                accent = min(length + rest, LONGEST_ACCENT * pulse)
                accents[i, onset // pulse % CYCLE] += accent
                squares += float(accent) * accent
            onset += length
        offsets[i] = offset
        spreads[i] = (max(squares, 1.0) * max(onset / pulse - CYCLE, 1.0)) ** 0.5
