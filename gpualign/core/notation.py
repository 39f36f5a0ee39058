"""Units of time and pitch, and keys, meters and tempos."""

import re
from typing import NamedTuple, Self

from gpualign.support.errors import GpualignError

TICKS = 48
"""Ticks to the quarter note: whole for 64th notes and for triplets of them."""

REST = -1
"""The pitch of a rest."""

Note = tuple[int | None, float]
"""A MIDI pitch, or None for a rest, and a length in quarter notes."""

PITCH_CLASSES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 11))
"""Major and harmonic minor, in semitones above the tonic."""
PITCH_CLASS_PATTERN = r"[A-Ga-g][#♯b♭]{0,2}"


def semitones_above_c(spelling: str) -> int:
    """`"F#"` is 6. `"Cb"` is -1, so that it stays in the octave below."""
    letter, signs = spelling[0].upper(), spelling[1:]
    return PITCH_CLASSES.index(letter) + sum(1 if sign in "#♯" else -1 for sign in signs)


def spelling_of(pitch: int, flattest: int = -4) -> int:
    """A pitch's place on the line of fifths (C 0, G 1, F -1), among the twelve from `flattest`."""
    return flattest + (7 * pitch - flattest) % 12


def spelling_name(spelling: int) -> str:
    """6 is `"F#"`, and -9 is `"Bbb"`."""
    sharps, letter = divmod(spelling + 1, 7)
    return "FCGDAEB"[letter] + "#" * sharps + "b" * -sharps


def pitch_name(pitch: int, spelling: int | None = None) -> str:
    """Scientific pitch notation, in which MIDI pitch 60 is C4, or B#3 if it is spelled so."""
    if pitch == REST:
        return "rest"
    spelling = spelling_of(pitch) if spelling is None else spelling
    natural = pitch - (spelling + 1) // 7
    return f"{spelling_name(spelling)}{natural // 12 - 1}"


class Key(NamedTuple):
    """A tonic, as a pitch class from C = 0, and its mode."""

    tonic: int
    minor: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `"Bb major"`, `"f# minor"`, `"Am"` or `"G"`."""
        words = re.sub(r"[ -]?flat", "b", re.sub(r"[ -]?sharp", "#", text.strip().lower()))
        found = re.fullmatch(rf"({PITCH_CLASS_PATTERN})[ :_-]*(|maj|major|m|min|minor)", words)
        if not found:
            raise GpualignError(f"{text!r} is not a key; write it like 'G major' or 'F# minor'")
        minor = found[2] in ("m", "min", "minor") and not text.strip().endswith("M")
        return cls(semitones_above_c(found[1]) % 12, minor)

    @property
    def spelling(self) -> int:
        """The tonic as it is usually spelled: from Db to F# in major, and Eb to G# in minor."""
        return spelling_of(self.tonic, -3 if self.minor else -5)

    def named(self, spelling: int) -> str:
        return f"{spelling_name(spelling)} {'minor' if self.minor else 'major'}"

    def __str__(self) -> str:
        return self.named(self.spelling)


class Meter(NamedTuple):
    """A time signature, in force from the bar line at tick `start`, which opens bar number `bar`.

    A melody's first meter starts at or before its first note, so a pickup has a negative start.
    """

    beats: int
    unit: int
    start: int = 0
    bar: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `"6/8"`."""
        found = re.fullmatch(r"\s*([1-9]\d?)\s*/\s*(1|2|4|8|16|32|64)\s*", text)
        if not found:
            raise GpualignError(f"{text!r} is not a meter; write it like '4/4' or '6/8'")
        return cls(int(found[1]), int(found[2]))

    @property
    def bar_ticks(self) -> int:
        return 4 * TICKS * self.beats // self.unit

    @property
    def beat_ticks(self) -> int:
        """The beat of a compound meter, such as 6/8, is three of its units."""
        is_compound = self.beats > 3 and self.beats % 3 == 0
        return 4 * TICKS * (3 if is_compound else 1) // self.unit

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}"


class BarShift(NamedTuple):
    """From tick `start`, the score's bar numbers are `bars` ahead of a count by its meters."""

    start: int
    bars: int


class Tempo(NamedTuple):
    """From tick `start`, which sounds `seconds` into the file, `qpm` quarter notes a minute."""

    qpm: float = 120.0
    start: int = 0
    seconds: float = 0.0
