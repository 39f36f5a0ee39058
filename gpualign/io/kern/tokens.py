"""The notes and rests in one **kern data token."""

import re
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from gpualign.core.notation import semitones_above_c
from gpualign.io.bars import spelling_of
from gpualign.support.errors import GpualignError

QUARTER = lcm(*range(1, 33)) << 12
"""Units of time to the quarter note, in which tuplets and dots are whole numbers."""

_LENGTH = re.compile(r"(\d+)(?:%(\d+))?")
_PITCH = re.compile(r"(([a-gA-G])\2*)")
_MAX_NOTE_CHARACTERS = 100


class Event(NamedTuple):
    length: int
    """0 for a grace note."""
    pitch: int | None
    spelling: int
    tied: bool
    lacks_pitch: bool = False
    continues: bool = False
    """Whether a tie leads into it."""


@lru_cache(maxsize=4096)
def events_in(token: str) -> list[Event]:
    """The notes of a chord, or the one note or rest."""
    events: list[Event] = []
    for text in filter(None, token.split(" ")):
        if len(text) > _MAX_NOTE_CHARACTERS:
            raise GpualignError(f"{text[:40]!r} is not a note or a rest")
        if "q" in text.lower():
            events.append(Event(0, None, 0, tied=False))
            continue
        lengths, names = _LENGTH.findall(text), _PITCH.findall(text)
        if not lengths and not events:
            raise GpualignError(f"{text!r} has no duration")
        if len(set(lengths)) > 1 or ("r" not in text and len(names) > 1):
            raise GpualignError(f"{text!r} is not a note or a rest")
        length = _length_of(text.count("."), *lengths[0]) if lengths else events[0].length
        if "r" in text or not names:
            events.append(Event(length, None, 0, tied=False, lacks_pitch="r" not in text))
            continue
        [(name, letter)], sharps = names, text.count("#") - text.count("-")
        octave = 4 + len(name) if letter.islower() else 5 - len(name)
        pitch = 12 * octave + semitones_above_c(letter) + sharps
        if not 0 <= pitch <= 127 or abs(sharps) > 3:
            raise GpualignError(f"{text!r} is outside the range of MIDI pitches")
        tied, continues = (sign in text or "_" in text for sign in "[]")
        events.append(Event(length, pitch, spelling_of(letter, sharps), tied, continues=continues))
    return events


def _length_of(dots: int, reciprocal: str, wholes: str) -> int:
    """`4` is a quarter of a whole note, `3%2` a third of two, `0` a breve and `00` a long."""
    if len(reciprocal) > 4 or len(wholes) > 4 or dots > 8:
        raise GpualignError("a duration is out of range")
    whole = 4 * QUARTER
    if int(reciprocal):
        plain = whole * int(wholes or 1) // int(reciprocal)
    else:
        plain = whole << len(reciprocal)
    return 2 * plain - (plain >> dots)
