"""Tells rests from articulation, by comparing each gap with the way the other notes are held.

A note's hold is the share of the time to the next onset for which it sounds. No threshold is an
absolute length, so a file with all its values doubled gets the same rests.
"""

import math

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.jit import jit
from gpualign.notation import REST, TICKS

PLAYED, ON_GRID, ENGRAVED = range(3)
"""How literally note ends may be taken: never, if they look written, and always."""

LONGEST_HOLD = 150
"""In percent. Longer overlaps all count as this."""
LONGEST_INTERVAL = 8 * TICKS
TOUCHING = 0.3
"""Ticks of gap that a file's resolution accounts for."""


def with_rests(ticks: Ints, held: Floats, pitches: Ints, source: int) -> tuple[Ints, Ints, Ints]:
    """Pitches and lengths with rests put in, and the index at which each note ended up.

    `held` is the time for which each note sounds, in ticks.
    """
    count = len(ticks)
    written, lengths = np.empty(2 * count, np.int8), np.empty(2 * count, np.int32)
    places = np.empty(count, np.int32)
    tallies = np.zeros((2, LONGEST_INTERVAL + 1), np.int64)
    size = _write(ticks, held, pitches, source, tallies[0], tallies[1], written, lengths, places)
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
def _note_value(estimate: float, unit: int, previous: int, tolerance: float) -> int:
    """The simplest length near the estimate: whole units, the previous length, or a finer one."""
    step = unit
    while True:
        value = step * max(math.floor(estimate / step + 0.5), 1)
        if abs(value - estimate) <= tolerance * estimate:
            return value
        if abs(previous - estimate) <= tolerance * estimate / 2:
            return previous
        if step % 2 and step % 3:
            return max(math.floor(estimate + 0.5), 1)
        step //= 3 if step % 2 or step % 9 == 0 else 2


@jit
def _write(
    ticks: Ints,
    held: Floats,
    pitches: Ints,
    source: int,
    intervals: Ints,
    holds: Ints,
    written: Ints,
    lengths: Ints,
    places: Ints,
) -> int:
    last = len(ticks) - 1
    for i in range(last):
        interval = int(ticks[i + 1] - ticks[i])
        intervals[min(interval, LONGEST_INTERVAL)] += 1
        holds[min(math.floor(100 * held[i] / interval + 0.5), LONGEST_HOLD)] += 1
    unit = _quantile(intervals, last / 4) if last else TICKS // 2
    usual = max(_quantile(holds, last / 2), 1) / 100 if last else 1.0
    spread = max(_quantile(holds, last * 0.85) / 100 - usual, 0.0)
    short = min(0.8 * usual, 0.85 * _quantile(holds, last / 4) / 100)

    joined = breaths = ragged = long_notes = clipped = 0
    for i in range(last):
        interval = int(ticks[i + 1] - ticks[i])
        gap = interval - held[i]
        joined += gap < TOUCHING
        breaths += TOUCHING <= gap < min(unit / 2, 0.24 * interval)
        ragged += gap >= TOUCHING and abs(held[i] - math.floor(held[i] + 0.5)) > TOUCHING / 2
        long_notes += interval >= 2 * unit
        clipped += interval >= 2 * unit and held[i] < 1.4 * usual * unit
    literal = source == ON_GRID and (5 * joined >= last or last < 4)
    literal = literal and 20 * (breaths + ragged) <= last
    # Some players let go of every note at once, however long it is.
    tapped = usual < 0.8 and long_notes >= 4 and clipped > 0.7 * long_notes

    size = previous = 0
    for i in range(last + 1):
        length = max(math.floor(held[i] + 0.5), 1)
        interval = int(ticks[i + 1] - ticks[i]) if i < last else 0
        if source == ENGRAVED:
            rests = length < interval
        elif literal and abs(held[i] - length) <= TOUCHING:
            rests = interval - length >= min(unit / 4, length)
        else:
            # Loose timing blurs the holds of long notes less.
            doubt = 3 * spread * max(math.sqrt(unit / max(interval, unit)), 0.5)
            rests = held[i] < interval * max(min(short, usual - doubt), 0.4 * usual)
            if rests or i == last:
                length = _note_value(held[i] / usual, unit, previous, min(0.12 + spread, 0.34))
                least = 6 * unit if tapped else unit if spread > 0.05 else unit // 2
                rests = interval - length >= max(least, 1)
        places[i] = size
        written[size] = pitches[i]
        previous = lengths[size] = length if rests or i == last else interval
        size += 1
        if rests:
            written[size], lengths[size] = REST, interval - length
            size += 1
    return size
