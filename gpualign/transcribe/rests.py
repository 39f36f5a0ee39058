"""Tells rests from articulation, by comparing each gap with the way the other notes are held.

A note's hold is the share of the time to the next onset for which it sounds. No threshold is an
absolute length, so a file with all its values doubled gets the same rests.
"""

import math

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.grid import TOLERANCE

PLAYED, ON_GRID, ENGRAVED = range(3)
"""How literally note ends may be taken: never, if they look written, and always."""

LONGEST_HOLD = 125
"""In percent. Longer overlaps all count as this."""
LONGEST_INTERVAL = 8 * TICKS
NOT_WRITTEN = -1.0


def with_rests(ticks: Ints, held: Floats, pitches: Ints, source: int) -> tuple[Ints, Ints, Ints]:
    """Pitches and lengths with rests put in, and the index at which each note ended up.

    `held` is the time for which each note sounds, in ticks.
    """
    count = len(ticks)
    written, lengths = np.empty(2 * count, np.int8), np.empty(2 * count, np.int32)
    places = np.empty(count, np.int32)
    unit, usual, spread, short = _touch(ticks, held, np.zeros(LONGEST_INTERVAL + 1, np.int32))
    trim = _trim(ticks, held, unit) if source == ON_GRID else NOT_WRITTEN
    size = _write(
        ticks, held, pitches, source, unit, usual, spread, short, trim, written, lengths, places
    )
    return written[:size], lengths[:size], places


@jit
def _quantile(tally: Ints, rank: float) -> int:
    """The least value with more than `rank` items at or below it."""
    for value in range(len(tally)):
        rank -= tally[value]
        if rank < 0:
            return value
    return 0


@jit
def _note_value(estimate: float, previous: int, tolerance: float) -> int:
    """The length near the estimate that takes the fewest halvings, or else the previous length."""
    step = 3
    while 2 * step < 1.4 * estimate:
        step *= 2
    while step >= 3:
        value = step * math.floor(estimate / step + 0.5)
        if value and abs(value - estimate) <= tolerance * estimate:
            return value
        if abs(previous - estimate) <= tolerance * estimate / 2:
            return previous
        step //= 2
    return max(math.floor(estimate + 0.5), 1)


@jit
def _touch(ticks: Ints, held: Floats, tally: Ints) -> tuple[int, float, float, float]:
    """A short common interval, the usual hold, how far holds vary, and a short common hold."""
    last = len(ticks) - 1
    if not last:
        return TICKS // 2, 1.0, 0.0, 1.0
    for i in range(last):
        tally[min(ticks[i + 1] - ticks[i], LONGEST_INTERVAL)] += 1
    unit = _quantile(tally, last / 4)
    for value in range(len(tally)):
        tally[value] = 0
    for i in range(last):
        percent = 100 * max(held[i], 0.0) / (ticks[i + 1] - ticks[i])
        tally[min(math.floor(percent + 0.5), LONGEST_HOLD)] += 1
    usual = max(_quantile(tally, last / 2), 1) / 100
    spread = max(_quantile(tally, last * 0.85) / 100 - usual, 0.0)
    return unit, usual, spread, _quantile(tally, last / 4) / 100


@jit
def _trim(ticks: Ints, held: Floats, unit: int) -> float:
    """The sliver that a score editor cut from every note, or `NOT_WRITTEN` for played ends."""
    last = len(ticks) - 1
    sliver = max(TOLERANCE, unit / 32)
    joined, total = 0, 0.0
    for i in range(last):
        gap = ticks[i + 1] - ticks[i] - held[i]
        if gap < sliver:
            joined, total = joined + 1, total + max(gap, 0.0)
    trim = total / max(joined, 1)

    unwritten = 0
    for i in range(last):
        interval = ticks[i + 1] - ticks[i]
        gap = abs(interval - held[i] - trim)
        breath = gap < min(unit / 2, 0.24 * interval)
        unwritten += gap >= sliver and (breath or abs(gap - math.floor(gap + 0.5)) > TOLERANCE)
    return trim if (5 * joined >= last or last < 4) and 20 * unwritten <= last else NOT_WRITTEN


@jit
def _write(
    ticks: Ints,
    held: Floats,
    pitches: Ints,
    source: int,
    unit: int,
    usual: float,
    spread: float,
    short: float,
    trim: float,
    written: Ints,
    lengths: Ints,
    places: Ints,
) -> int:
    last = len(ticks) - 1
    long_notes = clipped = 0
    for i in range(last):
        if ticks[i + 1] - ticks[i] >= 2 * unit:
            long_notes, clipped = long_notes + 1, clipped + (held[i] < 1.4 * usual * unit)
    least_rest = unit if spread > 0.05 else max(unit // 2, 1)
    if usual < 0.8 and long_notes >= 4 and clipped > 0.7 * long_notes:
        least_rest = 6 * unit  # This player lets go of every note at once, however long it is.
    full = min(usual, 1.0)

    size, previous = 0, unit
    for i in range(last + 1):
        sounding = max(held[i], 0.0) + max(trim, 0.0)
        length = max(math.floor(sounding + 0.5), 1)
        interval = int(ticks[i + 1] - ticks[i]) if i < last else 0
        if source == ENGRAVED:
            rests = length < interval
        elif trim != NOT_WRITTEN and abs(sounding - length) <= TOLERANCE / 2:
            rests = interval - length >= min(unit / 4, length)
        else:
            # Loose timing blurs the holds of long notes less.
            doubt = 3 * spread * max(math.sqrt(unit / max(interval, unit)), 0.5)
            least_hold = max(min(0.8 * full, 0.85 * short, usual - doubt), 0.4 * full)
            rests = sounding < interval * least_hold
            if rests or i == last:
                meant = min(sounding / usual, 3 * sounding + unit)
                length = _note_value(meant, previous, min(0.12 + spread, 0.22))
                rests = interval - length >= least_rest
        places[i], written[size] = size, pitches[i]
        previous = lengths[size] = length if rests or i == last else interval
        size += 1
        if rests:
            written[size], lengths[size] = REST, interval - length
            size += 1
    return size
