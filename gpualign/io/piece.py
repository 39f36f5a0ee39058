"""What a format reader hands on: all the notes of one piece, before a melody is taken from them.

Times are float64 quarter notes from the start of the file.
"""

from dataclasses import dataclass
from typing import NamedTuple

from gpualign.arrays import Floats, Ints
from gpualign.notation import Key


@dataclass(frozen=True)
class ReadOptions:
    """The user's say in how files become melodies."""

    track: int | str | None = None
    """A part's number from 1, or its name; `"all"` makes a melody of every part."""
    key: Key | None = None
    repeats: bool | None = None
    """Whether to play out a score's repeats. None follows the custom of the format."""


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


@dataclass(frozen=True, eq=False)
class Piece:
    parts: list[Part]
    meters: tuple[MeterMark, ...] = ()
    tempos: tuple[TempoMark, ...] = ()
    signature: Key | None = None
    title: str = ""
    engraved: bool = False
    """True where times are written note values, so that every gap is a real rest."""
    remark: str = ""
    """Damage to the file that the user should know of."""


@dataclass(frozen=True, eq=False)
class Line:
    """A piece's melody notes as played: onsets strictly rise; ends may overlap or fall short."""

    onsets: Floats
    ends: Floats
    pitches: Ints
    chords: Ints
    """int32 rows of (note index, pitch), as in `Melody.chords`."""
    origin: str = ""
