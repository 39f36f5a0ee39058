"""Detects onsets that are already quantised, perhaps shifted or scaled, and rounds them."""

import math
from typing import NamedTuple

import numpy as np

from gpualign.core.loops import separate
from gpualign.core.notation import TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

SIXTEENTH = TICKS // 4
TOLERANCE = 0.21
"""The largest rounding error, in ticks, that a file's own time resolution may cause."""
EXACT_SHARE = 0.8
LONGEST_TUPLET = 12
MIN_TO_RESCALE = 8
DOTTED_WEIGHT, TRIPLET_WEIGHT = 0.6, 0.55
"""The weights of dotted and triplet intervals, where plain ones count 1, in choosing a scale."""


class Grid(NamedTuple):
    """Onsets as ticks. Tick `t` lies `(t * stretch + lag) / TICKS` quarter notes into the file."""

    ticks: Ints
    lag: float = 0.0
    stretch: float = 1.0


def rounded(onsets: Floats) -> Grid:
    """Round onsets to the nearest ticks, keeping them at least one tick apart."""
    ticks = np.empty(len(onsets), np.int64)
    _round(onsets, 0.0, False, ticks)
    return Grid(ticks)


def exact_grid(onsets: Floats, ends: Floats, *, rescale: bool = True) -> Grid | None:
    """Return the grid on which the onsets lie, or None if they are an unquantised performance."""
    ticks = np.empty(len(onsets), np.int64)
    fits, lag, values = _fit(onsets, ends, ticks)
    if not rescale:
        return Grid(ticks, lag) if fits else None
    # A scale such as 5/4 leaves every onset on some tick, but no interval a note value.
    count = len(ticks)
    if fits and (count < MIN_TO_RESCALE or values > 0.7 * count):
        return Grid(ticks, lag)
    if fits and values > count / 32 and not _looks_scaled(ticks):
        return Grid(ticks, lag)
    return _rescaled(onsets, ends) or (Grid(ticks, lag) if fits else None)


def _looks_scaled(ticks: Ints) -> bool:
    """Whether dotted or triplet values come from a scale such as 3/4 or 4/3, not from a composer.

    Dotted quarters and longer may be the beats of 6/8. Real triplets seldom start a long note on
    the second of three, while scaled ones do so a third of the time.
    """
    intervals = np.diff(ticks)
    if (intervals % 9 == 0).mean() > 0.9:
        return bool((intervals % 72 != 0).mean() > 0.1)
    places = ticks[:-1][intervals >= 2 * TICKS // 3] % TICKS
    return bool((places == TICKS // 3).sum() >= max(len(places) / 5, MIN_TO_RESCALE / 2))


def held_ticks(grid: Grid, onsets: Floats, ends: Floats) -> Floats:
    """Each note's sounding duration in ticks, measured from its rounded onset."""
    held = np.empty(len(onsets))
    _hold(onsets, ends, grid.ticks, grid.lag, grid.stretch, held)
    return held


def _rescaled(onsets: Floats, ends: Floats) -> Grid | None:
    """Find the time scale at which the median interval is a plain, dotted or triplet value."""
    if len(onsets) < 4:
        return None
    intervals = np.diff(onsets) * TICKS
    median = np.sort(intervals)[len(intervals) // 2]
    alike = intervals[np.abs(intervals - median) < 3 * TOLERANCE]
    if len(alike) < len(intervals) / 12:
        return None
    best, most = None, len(onsets) / 4
    for value in (TICKS, TICKS * 3 / 2, TICKS * 2 / 3):
        stretch = float(alike.mean() / value)
        stretch /= 2 ** round(math.log2(stretch))
        written = np.rint(intervals / stretch)
        # Refine the scale on the short intervals first, and then on all that it fits.
        for sure in (intervals < 4.5 * median, np.abs(intervals / stretch - written) < 0.5):
            stretch = float(intervals[sure].sum() / max(written[sure].sum(), 1))
            written = np.rint(intervals / stretch)
        ticks = np.empty(len(onsets), np.int64)
        fits, lag, values = _fit(
            (onsets - onsets[0]) / stretch, (ends - onsets[0]) / stretch, ticks
        )
        if fits and values > most:
            best, most = Grid(ticks, float(onsets[0]) * TICKS + lag * stretch, stretch), values
    return best


@jit
def _residual(tick: float, step: float) -> float:
    """The signed distance from the nearest multiple of `step`."""
    return tick - step * math.floor(tick / step + 0.5)


@jit
def _is_on_grid(tick: float) -> bool:
    """Whether a time is a whole number of 64th notes, or of triplet 32nds."""
    return abs(_residual(tick, 3.0)) < TOLERANCE or abs(_residual(tick, 4.0)) < TOLERANCE


@jit
def _is_stray(onsets: Floats, i: int, lag: float) -> bool:
    """Whether an onset is off the grid, and not between equal intervals as in a tuplet."""
    if _is_on_grid(onsets[i] * TICKS - lag):
        return False
    if i == 0 or i == len(onsets) - 1:
        return True
    before, after = (onsets[i] - onsets[i - 1]) * TICKS, (onsets[i + 1] - onsets[i]) * TICKS
    return bool(abs(before - after) > 2 * TOLERANCE)


@jit
def _mostly_exact(onsets: Floats, lag: float) -> bool:
    """Whether most onsets are on the grid, ignoring grace notes and tuplets between 32nds."""
    count = len(onsets)
    hits = misses = tuplet = 0
    anchored = False
    for i in range(count):
        tick = onsets[i] * TICKS - lag
        if _is_on_grid(tick):
            hits += 1
            if abs(_residual(tick, SIXTEENTH / 2)) < TOLERANCE:
                misses += 0 if anchored and tuplet <= LONGEST_TUPLET else tuplet
                tuplet, anchored = 0, True
        elif not _is_stray(onsets, i, lag):
            tuplet += 1
        else:
            graced = i > 0 and (onsets[i] - onsets[i - 1]) * TICKS < SIXTEENTH / 2
            grace = i + 1 < count and (onsets[i + 1] - onsets[i]) * TICKS < SIXTEENTH / 2
            if not (graced or grace):
                misses, anchored = misses + 1, False
    return hits >= EXACT_SHARE * (hits + misses + tuplet) and 5 * hits >= count


@jit
def _fit(onsets: Floats, ends: Floats, ticks: Ints) -> tuple[bool, float, float]:
    """Fill `ticks`; return whether the grid fits, its lag, and a weighted count of note values."""
    count = len(onsets)
    on_sixteenths = joined = 0
    whole = True
    longest, anchor = 0.0, onsets[0]
    for i in range(count):
        on_sixteenths += abs(_residual(onsets[i] * TICKS, float(SIXTEENTH))) < TOLERANCE
        whole = whole and abs(_residual(onsets[i] * TICKS, 1.0)) < 0.01
        if i:
            joined += abs(ends[i - 1] - onsets[i]) < 1e-6
            if onsets[i] - onsets[i - 1] > longest:
                longest, anchor = onsets[i] - onsets[i - 1], onsets[i - 1]
    lag = 0.0 if 5 * on_sixteenths >= count else _residual(anchor * TICKS, float(SIXTEENTH))
    # Touching notes on whole ticks were exported from a score, however odd their values.
    verbatim = whole and 2 * joined >= count
    fits = verbatim or _mostly_exact(onsets, lag)

    _round(onsets, lag, not verbatim, ticks)
    values = 0.0
    for i in range(1, count):
        interval = int(ticks[i] - ticks[i - 1])
        power = interval & -interval
        if interval == 3 * power:
            values += 1
        elif interval == 9 * power:
            values += DOTTED_WEIGHT
        elif interval == power:
            values += TRIPLET_WEIGHT
    return fits, lag, values


@jit
def _hold(
    onsets: Floats, ends: Floats, ticks: Ints, lag: float, stretch: float, held: Floats
) -> None:
    for i in range(len(ticks)):
        held[i] = (ends[i] * TICKS - lag) / stretch - ticks[i]
        if i + 1 < len(ticks):
            gap = (onsets[i + 1] - ends[i]) * TICKS / stretch
            # Notes that touch must still touch after the next onset is rounded.
            if abs(gap) < 0.5:
                held[i] = ticks[i + 1] - ticks[i] - gap


@jit
def _round(onsets: Floats, lag: float, snap: bool, ticks: Ints) -> None:
    """Round onsets to ticks. With `snap`, off-grid onsets near a sixteenth move onto it."""
    for i in range(len(onsets)):
        tick = onsets[i] * TICKS - lag
        miss = _residual(tick, float(SIXTEENTH))
        if snap and abs(miss) > TOLERANCE and _is_stray(onsets, i, lag):
            before = onsets[i] - onsets[i - 1] if i else math.inf
            after = onsets[i + 1] - onsets[i] if i + 1 < len(onsets) else math.inf
            if abs(miss) < min(before, after, 0.5) * TICKS / 5:
                tick -= miss
        ticks[i] = math.floor(tick + 0.5)
    separate(ticks)
