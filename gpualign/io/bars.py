"""A score as a list of bars: what the ABC, MusicXML, kern and Plaine & Easie readers produce.

Times are in quarter notes.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from gpualign.core.notation import TICKS, Key, Meter
from gpualign.core.score import MeterMark
from gpualign.support.errors import GpualignError

MAX_PASSES = 100
"""The most times that one repeated passage may be played."""

HALF_TICK = 0.5 / TICKS
SLACK = 1 / 12
"""How far rounded durations may leave a note from a bar line, or from the note it is tied to."""


class WrittenNote(NamedTuple):
    staff: int
    onset: float
    """Measured from the start of its bar."""
    length: float
    pitch: int
    tied: bool
    """Whether it is held into the next note of its pitch."""
    voice: int = 0
    spelling: int = 0
    """Its place on the line of fifths, as in `Part.spellings`."""


@dataclass(slots=True)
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
    number: int | None = None
    """None for a bar that is not counted, such as the second half of a split bar."""

    @property
    def full_length(self) -> float:
        """The length that its meter asks for, or 0 if it has none."""
        return 4 * self.meter.beats / self.meter.unit if self.meter else 0.0


@dataclass
class Sheet:
    staves: list[str]
    """The name of each staff, from the top."""
    bars: list[Bar]
    signature: Key | None = None
    title: str = ""
    form: Iterable[Bar] | None = None
    """The bars in playing order, where the score spells that out."""
    instruments: list[int] | None = None
    """Who plays each staff, where a tie may cross between the staves of one player."""
    programs: dict[int, int] = field(default_factory=dict)
    """The General MIDI program of each staff that names one."""
    remark: str = ""


def spelling_of(letter: str, sharps: int = 0) -> int:
    """The place on the line of fifths of a letter raised by `sharps` semitones."""
    return "FCGDAEB".index(letter.upper()) - 1 + 7 * sharps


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


def place_notes(notes: Iterable[WrittenNote], bars: list[Bar]) -> None:
    """Add notes, whose onsets count from the start of the piece, to the bars they start in."""
    lines = [0.0, *accumulate(bar.length for bar in bars[:-1])]
    for note in notes:
        at = max(bisect_right(lines, note.onset + HALF_TICK) - 1, 0)
        bars[at].notes.append(note._replace(onset=note.onset - lines[at]))


def checked_passes(passes: int) -> int:
    if passes > MAX_PASSES:
        raise GpualignError(f"a passage is repeated past the limit of {MAX_PASSES} times")
    return passes
