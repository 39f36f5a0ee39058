"""Converts a file's meters and tempos to a melody's ticks, which count from its first note."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gpualign.core.notation import TICKS, BarShift, Meter, Tempo
from gpualign.core.score import MeterMark, Score, TempoMark
from gpualign.core.tempo import tempo_map
from gpualign.support.arrays import Ints
from gpualign.transcribe.grid import Grid


def meters_of(marks: Sequence[MeterMark], ticks: Ints, opening: float) -> tuple[Meter, ...]:
    """The meters in force over these ticks of the file, with the file's bar numbers.

    `opening` is the time of the first note in any part.
    """
    if not marks:
        return ()
    zero = ticks.item(0)
    last = ticks.item(-1) - zero
    if (zero == 0 or opening == 0) and _opens_with_pickup(marks):
        marks = marks[1:]
    meters = [_first_meter(marks[0], zero)]
    unmeasured = 0
    for time, beats, unit in marks[1:]:
        before, start = meters[-1], round(time * TICKS) - zero
        if start > last:
            break
        bars, spare = divmod(start - before.start, before.bar_ticks)
        if spare or (beats, unit) != before[:2]:
            if start <= max(before.start, 0):
                meters.pop()
            elif before.beats == 1:
                unmeasured += start - max(before.start, 0)
            meters.append(Meter(beats, unit, start, before.bar + bars + bool(spare)))
    if meters[-1].beats == 1:
        unmeasured += last + 1 - max(meters[-1].start, 0)
    # Sequencers write one beat to the bar where they do not know the meter.
    return () if 2 * unmeasured > last else tuple(meters)


def bar_shifts_of(score: Score, ticks: Ints, opening: float) -> tuple[BarShift, ...]:
    """Where the score's own bar numbers depart from those of `meters_of`, over these ticks."""
    zero, last = int(ticks[0]), int(ticks[-1])
    meters = meters_of(score.meters, np.array([0, last]), opening)
    starts, shifts = [meter.start for meter in meters], [BarShift(0, 0)]
    for time, number in score.bar_numbers if meters else ():
        if (tick := round(time * TICKS)) > last:
            break
        meter = meters[max(bisect_right(starts, tick) - 1, 0)]
        bars = number - meter.bar - (tick - meter.start) // meter.bar_ticks
        if tick <= zero:
            shifts[0] = BarShift(0, bars)
        elif bars != shifts[-1].bars:
            shifts.append(BarShift(tick - zero, bars))
    return tuple(shifts if shifts[0].bars else shifts[1:])


def _opens_with_pickup(marks: Sequence[MeterMark]) -> bool:
    """MIDI has no pickups, so score editors write a short first bar in a meter of its own."""
    if len(marks) < 2 or marks[0].time:
        return False
    first, second = (4 * mark.beats / mark.unit for mark in marks[:2])
    return marks[1].time == first < second


@lru_cache(maxsize=1024)
def _first_meter(mark: MeterMark, zero: int) -> Meter:
    """Extend the first meter back to the start of the file. A partial first bar is bar 0."""
    bar = Meter(mark.beats, mark.unit).bar_ticks
    start = round(mark.time * TICKS)
    if start > 0:
        start = -(-start % bar)
    early = max(-((zero - start) // bar), 0)
    return Meter(mark.beats, mark.unit, start - early * bar - zero, int(start == 0) - early)


def tempos_of(marks: Sequence[TempoMark], grid: Grid) -> tuple[Tempo, ...]:
    """The tempos under which each tick of the grid sounds at its time in the file."""
    origin = (grid.ticks.item(0) * grid.stretch + grid.lag) / TICKS
    return (_tempos_from if len(marks) > 1 else _steady_tempo)(tuple(marks), origin, grid.stretch)


def _tempos_from(marks: Sequence[TempoMark], origin: float, stretch: float) -> tuple[Tempo, ...]:
    pace = TICKS / stretch
    tempos: dict[int, Tempo] = {}
    for time, qpm, seconds in tempo_map(marks):
        start = max(round((time - origin) * pace), 0) if tempos else 0
        seconds += (origin + start / pace - time) * 60 / qpm
        tempos[start] = Tempo(qpm / stretch, start, seconds)
    return tuple(tempos.values())


_steady_tempo = lru_cache(maxsize=1024)(_tempos_from)
"""Most tunes of a collection have one of a few tempos and pickups."""
