"""Meter induction, for melodies whose file gives no time signature or a clearly wrong one."""

from dataclasses import replace

import numpy as np

from gpualign.core.notation import TICKS, Meter
from gpualign.core.packed import Packed, Ragged
from gpualign.melody import Melody
from gpualign.model.tree.accents import BEATS, PHASES, PULSES, fits_of, pulses_of
from gpualign.support.arrays import Bools, Ints, starts_of

MARGIN = 4
"""How much better an inferred meter must fit to override the file's time signature."""
MIN_NOTES = 24
"""The time signature of a melody with fewer notes than this is always trusted."""
WHOLE = 4 * TICKS


def barred(melody: Melody) -> Melody:
    """The melody with the meters that its tree is built on.

    >>> jig = Melody.from_notes([(67, 0.5)] + [(60, 1.5), (62, 1), (64, 0.5)] * 8)
    >>> barred(jig).meters
    (Meter(beats=6, unit=8, start=-120, bar=0),)
    """
    rows = meters_of(Packed.of([melody]))[0].tolist()
    return replace(melody, meters=tuple(Meter(*row) for row in rows))


def meters_of(melodies: Packed) -> Ragged:
    """The `meters` column, with at least one meter for each melody.

    Sequencers default to duple time, with the first note on a downbeat. Where a file has a single
    meter, both of these are therefore checked against the notes.
    """
    claimed = melodies["meters"]
    missing, starts = claimed.sizes == 0, starts_of(np.maximum(claimed.sizes, 1))
    rows = np.ones((starts[-1], 4), np.int64)
    rows[~missing.repeat(np.diff(starts))] = claimed.used
    beats, units, lines, _ = rows[starts[:-1]].T
    doubted = (claimed.sizes == 1) & (melodies["pitches"].sizes >= MIN_NOTES)
    duple = beats & (beats - 1) == 0

    which = np.flatnonzero(missing | doubted & duple)
    if len(which):
        found, convincing = _inferred(melodies, which)
        taken = missing[which] | convincing
        rows[starts[which[taken]]] = found[taken]
        doubted[which[taken]] = False

    kinds, ticks = np.where(duple, 4, beats), WHOLE * beats // units
    which = np.flatnonzero(doubted & (lines == 0) & np.isin(kinds, BEATS) & (ticks >= TICKS))
    if len(which):
        pickups = _pickups(melodies, which, kinds[which], ticks[which])
        rows[starts[which], 2] = -(-pickups % ticks[which])
        rows[starts[which], 3] -= pickups > 0
    return Ragged(rows, starts)


def _inferred(melodies: Packed, which: Ints) -> tuple[Ints, Bools]:
    """The likeliest meters, and whether each fits far better than any duple one."""
    pulses = pulses_of(melodies, which)
    fits, offsets = fits_of(melodies, which, pulses)
    triplets = pulses % 3 > 0
    # A triplet is a third of a compound beat, and no unit is longer than a whole note.
    fits[triplets[:, None] & (PULSES != BEATS)] = -np.inf
    fits[pulses[:, None] * PULSES > WHOLE * BEATS] = -np.inf
    best = fits.argmax(axis=1)
    ticks = pulses * PULSES[best]
    lines = -(-(offsets + pulses * PHASES[best]) % ticks)
    meters = np.column_stack([BEATS[best], WHOLE * BEATS[best] // ticks, lines, lines == 0])
    return meters, ~triplets & (fits.max(axis=1) - fits[:, BEATS == 4].max(axis=1) > MARGIN)


def _pickups(melodies: Packed, which: Ints, beats: Ints, ticks: Ints) -> Ints:
    """The ticks before the first bar line: 0, unless another place for it fits far better."""
    of_kind = beats[:, None] == BEATS
    pulses_in_bar = PULSES[of_kind.argmax(axis=1)]
    pulses = ticks // pulses_in_bar
    fits, offsets = fits_of(melodies, which, pulses)
    fits[~of_kind | (pulses_in_bar[:, None] != PULSES)] = -np.inf
    claimed = np.where(offsets == 0, fits[:, PHASES == 0].max(axis=1), 0)
    pickups = offsets + pulses * PHASES[fits.argmax(axis=1)]
    # A half-bar shift is never taken, since mid-bar is often as accented as the downbeat.
    return np.where((fits.max(axis=1) - claimed > MARGIN) & (2 * pickups != ticks), pickups, 0)
