"""A score as a list of bars: where its bar lines fall, and the order in which its bars are played.

Times are in quarter notes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gpualign.core.notation import TICKS, Key, Meter
from gpualign.core.score import MeterMark
from gpualign.support.errors import GpualignError

MAX_PASSES = 100
"""The most times that one repeated passage may be played."""

HALF_TICK = 0.5 / TICKS


class WrittenNote(NamedTuple):
    staff: int
    onset: float
    """Measured from the start of its bar."""
    length: float
    pitch: int
    tied: bool
    """Whether it is held into the next note of its pitch."""


@dataclass
class Bar:
    """What lies between two bar lines, in all staves. A pickup is a short bar."""

    length: float = 0.0
    meter: Meter | None = None
    qpm: float | None = None
    notes: list[WrittenNote] = field(default_factory=list)
    opens_repeat: bool = False
    passes: int = 1
    """How often the passage that ends with this bar is played."""
    endings: frozenset[int] = frozenset()
    """The passes on which this bar is played, if it is under a volta bracket."""
    signs: set[str] = field(default_factory=set)
    """`segno` and `coda` at its start; `dacapo`, `dalsegno`, `tocoda` and `fine` at its end."""


@dataclass
class Sheet:
    staves: list[str]
    """The name of each staff, from the top."""
    bars: list[Bar]
    signature: Key | None = None
    title: str = ""
    form: Iterable[Bar] | None = None
    """The bars in playing order, where the score spells that out."""


def meter_of(beats: int, unit: int) -> Meter | None:
    """Return None for a time signature that ticks cannot express, so the notes still load."""
    try:
        return Meter.parse(f"{beats}/{unit}")
    except GpualignError:
        return None


def key_of(fifths: int, minor: bool = False) -> Key:
    """The key with this many sharps, or flats if negative."""
    return Key((7 * fifths + 9 * minor) % 12, minor)


def meter_marks(lines: Sequence[float], meters: Sequence[Meter | None]) -> tuple[MeterMark, ...]:
    """The marks that put bar lines at `lines`, the last of which is the end of the piece.

    Only full bars place a mark, so a bar that a repeat sign splits in two stays one bar.
    """
    marks: list[MeterMark] = []
    for start, end, meter in zip(lines, lines[1:], meters, strict=False):
        if meter is None:
            continue
        missing = meter.bar_ticks / TICKS - (end - start)
        is_pickup = start == lines[0] and end < lines[-1] and missing > HALF_TICK
        if not marks or abs(missing) < HALF_TICK:
            marks.append(MeterMark(start - missing * is_pickup, meter.beats, meter.unit))
    return meter_changes(marks)


def meter_changes(marks: Iterable[MeterMark]) -> tuple[MeterMark, ...]:
    """Drop each mark that repeats the previous meter on one of its bar lines."""
    changes: list[MeterMark] = []
    for mark in marks:
        if changes and mark[1:] == changes[-1][1:]:
            ticks = round((mark.time - changes[-1].time) * TICKS)
            if ticks % Meter(mark.beats, mark.unit).bar_ticks == 0:
                continue
        changes.append(mark)
    return tuple(changes)


def checked_passes(passes: int) -> int:
    if passes > MAX_PASSES:
        raise GpualignError(f"a passage is repeated past the limit of {MAX_PASSES} times")
    return passes


def unfolded(bars: list[Bar]) -> Iterator[Bar]:
    """The bars in playing order. After a da capo or dal segno, repeats are not taken again."""
    last_passes = _last_passes(bars)
    at, start, current, jumped = 0, 0, 1, False
    while at < len(bars):
        bar = bars[at]
        if bar.endings and (last_passes[at] if jumped else current) not in bar.endings:
            at += 1
            continue
        leaves_endings = at > start and bars[at - 1].endings and not bar.endings
        if (bar.opens_repeat and at > start) or (leaves_endings and not bars[start].endings):
            start, current = at, 1
        yield bar
        at += 1
        if jumped:
            if "fine" in bar.signs:
                return
            if "tocoda" in bar.signs:
                at = _find("coda", bars, range(at, len(bars)), default=at)
        elif bar.passes > 1 and current < checked_passes(max(bar.passes, last_passes[at - 1])):
            at, current = start, current + 1
        elif "dacapo" in bar.signs:
            at, jumped = 0, True
        elif "dalsegno" in bar.signs:
            at, jumped = _find("segno", bars, reversed(range(at)), default=0), True
        elif bar.passes > 1:
            start, current = at, 1


def _last_passes(bars: list[Bar]) -> list[int]:
    """For each bar, the highest volta number of its repeat, or 0 if it is under no volta."""
    last_passes: list[int] = []
    for bracketed, group in groupby(bars, key=lambda bar: bool(bar.endings)):
        run = list(group)
        last_passes += [max(2, *(max(bar.endings) for bar in run)) if bracketed else 0] * len(run)
    return last_passes


def _find(sign: str, bars: list[Bar], places: Iterable[int], *, default: int) -> int:
    return next((at for at in places if sign in bars[at].signs), default)
