"""Tempo maps, which convert between quarter notes and seconds."""

from collections.abc import Iterable

import numpy as np

from gpualign.core.notation import Tempo
from gpualign.support.arrays import Floats

TempoMap = list[tuple[float, float, float]]
"""Rows of (quarter notes, quarter notes a minute, seconds), at the start and at each change."""

_DEFAULT_QPM = Tempo().qpm


def tempo_map(marks: Iterable[tuple[float, float]], *, in_seconds: bool = False) -> TempoMap:
    """From (time, quarter notes a minute) pairs in order, timed in quarter notes or seconds."""
    changes = [(0.0, _DEFAULT_QPM, 0.0)]
    for time, qpm in marks:
        quarters, before, seconds = changes[-1]
        if qpm == before or not qpm > 0:
            continue
        if time <= (seconds if in_seconds else quarters):
            changes[-1] = quarters, qpm, seconds
        elif in_seconds:
            changes.append((quarters + (time - seconds) * before / 60, qpm, time))
        else:
            changes.append((time, qpm, seconds + (time - quarters) * 60 / before))
    return changes


def seconds_at(changes: TempoMap, quarters: Floats) -> Floats:
    starts, qpm, seconds = _in_force(changes, 0, quarters)
    return np.asarray(seconds + (quarters - starts) * 60 / qpm)


def quarters_at(changes: TempoMap, seconds: Floats | float) -> Floats:
    quarters, qpm, starts = _in_force(changes, 2, seconds)
    return np.asarray(quarters + (seconds - starts) * qpm / 60)


def _in_force(changes: TempoMap, column: int, times: Floats | float) -> Floats:
    table = np.array(changes).T
    return np.asarray(table[:, np.maximum(table[column].searchsorted(times, "right") - 1, 0)])
