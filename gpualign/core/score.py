"""All the notes of one piece, as a reader returns them, before a melody is extracted.

Times are float64 quarter notes from the start of the file.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from gpualign.core.notation import Key
from gpualign.support.arrays import Floats, Ints


class MeterMark(NamedTuple):
    """A time signature from the bar line at `time`, which is negative before a pickup."""

    time: float
    beats: int
    unit: int


class TempoMark(NamedTuple):
    time: float
    qpm: float


@dataclass(frozen=True, eq=False)
class Part:
    """The pitched notes of one track, channel or staff, by onset. They may overlap."""

    onsets: Floats
    ends: Floats
    pitches: Ints
    name: str = ""
    voices: Ints | None = None
    """The written voice of each note within the staff."""
    spellings: Ints | None = None
    """Each note's place on the line of fifths: C is 0, G is 1, F is -1 and F sharp is 6."""
    program: int | None = None
    """The General MIDI instrument, from 0."""


@dataclass(frozen=True, eq=False)
class Score:
    parts: list[Part]
    meters: tuple[MeterMark, ...] = ()
    tempos: tuple[TempoMark, ...] = ()
    signature: Key | None = None
    title: str = ""
    engraved: bool = False
    """True where times are written note values, so that every gap is a real rest."""
    remark: str = ""
    """Damage to the file that the user should know of."""
    bar_numbers: tuple[tuple[float, int], ...] = ()
    """The time and the printed number of the first bar, and of each bar that does not come one
    full bar after the number before it."""

    def from_first_note(self) -> Self:
        """Count time from the first note, so that the bar it falls in is a pickup."""
        zero = min((float(part.onsets[0]) for part in self.parts), default=0.0)
        return replace(
            self,
            parts=[replace(p, onsets=p.onsets - zero, ends=p.ends - zero) for p in self.parts],
            meters=tuple(mark._replace(time=mark.time - zero) for mark in self.meters),
            tempos=tuple(mark._replace(time=max(mark.time - zero, 0.0)) for mark in self.tempos),
            bar_numbers=tuple((time - zero, number) for time, number in self.bar_numbers),
        )
