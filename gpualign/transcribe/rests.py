"""Distinguishes rests from articulation, by comparing each gap with those after the other notes.

A note's hold is its articulation ratio: sounding duration over inter-onset interval. All thresholds
are relative, so a file with all its note values doubled gets the same rests.
"""

import math

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.grid import TOLERANCE

PLAYED, ON_GRID, ENGRAVED = range(3)
"""The kinds of source. Note ends are taken literally never, if they look quantised, or always."""

MAX_HOLD = 125
"""The percentage at which holds are clipped."""
MAX_INTERVAL = 8 * TICKS
NOT_WRITTEN = -1.0


def with_rests(ticks: Ints, held: Floats, pitches: Ints, source: int) -> tuple[Ints, Ints, Ints]:
    """Pitches and lengths with rests put in, and the index at which each note ended up.

    `held` is the time for which each note sounds, in ticks.
    """
    count = len(ticks)
    written, lengths = np.empty(2 * count, np.int8), np.empty(2 * count, np.int32)
    indices = np.empty(count, np.int32)
    histogram = np.zeros(MAX_INTERVAL + 1, np.int32)
    size = _write(ticks, held, pitches, source, histogram, written, lengths, indices)
    return written[:size], lengths[:size], indices


@jit
def _quantile(histogram: Ints, rank: float) -> int:
    """The least value with more than `rank` items at or below it."""
    for value in range(len(histogram)):
        rank -= histogram[value]
        if rank < 0:
            return value
    return 0


@jit
def _note_value(estimate: float, previous: int, tolerance: float) -> int:
    """Round to the coarsest note value within the tolerance, or to the previous note's length."""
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
def _articulation(ticks: Ints, held: Floats, histogram: Ints) -> tuple[int, float, float, float]:
    """The lower-quartile interval, and the median, spread and lower quartile of the holds."""
    last = len(ticks) - 1
    if not last:
        return TICKS // 2, 1.0, 0.0, 1.0
    for i in range(last):
        histogram[min(ticks[i + 1] - ticks[i], MAX_INTERVAL)] += 1
    unit = _quantile(histogram, last / 4)
    for value in range(len(histogram)):
        histogram[value] = 0
    for i in range(last):
        percent = 100 * max(held[i], 0.0) / (ticks[i + 1] - ticks[i])
        histogram[min(math.floor(percent + 0.5), MAX_HOLD)] += 1
    usual = max(_quantile(histogram, last / 2), 1) / 100
    spread = max(_quantile(histogram, last * 0.85) / 100 - usual, 0.0)
    return unit, usual, spread, _quantile(histogram, last / 4) / 100


@jit
def _release_gap(ticks: Ints, held: Floats, unit: int) -> float:
    """The gap that a score editor left after every note, or `NOT_WRITTEN` for performed ends."""
    last = len(ticks) - 1
    max_gap = max(TOLERANCE, unit / 32)
    joined, total = 0, 0.0
    for i in range(last):
        gap = ticks[i + 1] - ticks[i] - held[i]
        if gap < max_gap:
            joined, total = joined + 1, total + max(gap, 0.0)
    trim = total / max(joined, 1)

    unwritten = 0
    for i in range(last):
        interval = ticks[i + 1] - ticks[i]
        gap = abs(interval - held[i] - trim)
        breath = gap < min(unit / 2, 0.24 * interval)
        unwritten += gap >= max_gap and (breath or abs(gap - math.floor(gap + 0.5)) > TOLERANCE)
    return trim if (5 * joined >= last or last < 4) and 20 * unwritten <= last else NOT_WRITTEN


@jit
def _write(
    ticks: Ints,
    held: Floats,
    pitches: Ints,
    source: int,
    histogram: Ints,
    written: Ints,
    lengths: Ints,
    indices: Ints,
) -> int:
    unit, usual, spread, short = _articulation(ticks, held, histogram)
    trim = _release_gap(ticks, held, unit) if source == ON_GRID else NOT_WRITTEN
    last = len(ticks) - 1
    long_notes = clipped = 0
    for i in range(last):
        if ticks[i + 1] - ticks[i] >= 2 * unit:
            long_notes, clipped = long_notes + 1, clipped + (held[i] < 1.4 * usual * unit)
    min_rest = unit if spread > 0.05 else max(unit // 2, 1)
    if usual < 0.8 and long_notes >= 4 and clipped > 0.7 * long_notes:
        min_rest = 6 * unit  # Even long notes are played staccato, so few gaps are rests.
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
            # Timing jitter changes the hold of a long note less than that of a short one.
            margin = 3 * spread * max(math.sqrt(unit / max(interval, unit)), 0.5)
            min_hold = max(min(0.8 * full, 0.85 * short, usual - margin), 0.4 * full)
            rests = sounding < interval * min_hold
            if rests or i == last:
                intended = min(sounding / usual, 3 * sounding + unit)
                length = _note_value(intended, previous, min(0.12 + spread, 0.22))
                rests = interval - length >= min_rest
        indices[i], written[size] = size, pitches[i]
        previous = lengths[size] = length if rests or i == last else interval
        size += 1
        if rests:
            written[size], lengths[size] = REST, interval - length
            size += 1
    return size
