"""Parses notes typed as text, such as `G4 A B:2`."""

import re

from gpualign.core.notation import PITCH_CLASS_PATTERN, Note, semitones_above_c
from gpualign.io.bars import spelling_of
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in

FIRST_PITCH_NEAR = 65
"""F4, so that a first note with no octave lies in the octave from middle C."""

PIANO = range(21, 109)
"""A0 to C8, which spans the other instruments too."""

_WIDEST_LEAP = 24
_NAME = re.compile(rf"({PITCH_CLASS_PATTERN})(-1|\d)?")
_WORD = re.compile(r"[^\s,;|]+")
_RESTS = ("r", "rest", "z")
_SIGNS = str.maketrans({"♮": "", "𝄪": "##", "𝄫": "bb", "\uff03": "#", "\ufe0e": "", "\ufe0f": ""})
_DECIMAL_COMMA = re.compile(r"(?<!\S)[^\s,:]+:\d+,\d+(?=,?\s|$)")


def is_typed(text: str) -> bool:
    """Whether text is meant as notes, not as a file: it opens with a note and has no suffix."""
    words = _WORD.findall(text.translate(_SIGNS))
    name, colon, _ = words[0].partition(":") if words else ("", "", "")
    is_name = _NAME.fullmatch(name.capitalize())
    if len(words) < 2 and not (is_name and (colon or is_name[2])):
        return False
    is_note = is_name or name.isdecimal() or name.lower() in _RESTS
    return bool(is_note) and not re.search(r"\\|[./][^\W\d]", text)


def parse_notes(text: str) -> list[Note]:
    """Read notes written as PITCH or PITCH:LENGTH, separated by spaces, commas or bar lines.

    A pitch is a name, a MIDI number, or `r` for a rest. A name with no octave takes the one nearest
    to the note before. A length counts quarter notes, and is 1 if left out.

    >>> parse_notes("A4 C:2, r:1/2 67:0.5")
    [(69, 1.0), (72, 2.0), (None, 0.5), (67, 0.5)]
    """
    notes: list[Note] = []
    near = FIRST_PITCH_NEAR
    for word in _words_in(text):
        name, colon, length = word.partition(":")
        pitch = parse_pitch(name, near)
        quarters = number_in(length) if colon else 1.0
        if quarters is None or quarters <= 0:
            raise GpualignError(
                f"{word[:40]!r} needs a positive length in quarter notes, like C4:2 or C4:1/3"
            )
        if pitch is not None:
            _check_playable(word, pitch, near)
        notes.append((pitch, quarters))
        near = near if pitch is None else pitch
    return notes


def _check_playable(word: str, pitch: int, near: int) -> None:
    """Refuse a digit that was meant as a scale degree or, as in LilyPond, as a length."""
    name, colon, _ = word.partition(":")
    found = _NAME.fullmatch(name.capitalize())
    if not found and pitch not in PIANO:
        raise GpualignError(
            f"{word[:40]!r} would be MIDI pitch {pitch}, outside any instrument; numbers are not"
            " scale degrees, so write names like C D E, or MIDI numbers like 60 62 64"
        )
    # With a length after a colon, the digit can only be an octave.
    if found and found[2] and not colon:
        is_leap = found[2] == "8" and pitch - near > _WIDEST_LEAP
        if pitch not in PIANO or is_leap:
            raise GpualignError(
                f"{word!r} would be in octave {found[2]}, out of any tune's range; the digit is"
                f" an octave, so write an eighth note like D4:1/2, or {word}:1 if you mean it"
            )


def spellings_in(text: str) -> list[int] | None:
    """Each typed note's place on the line of fifths, with 0 for a rest; None if any is a number.

    >>> spellings_in("G#4:2 r Ab")
    [8, 0, -4]
    """
    spellings = []
    for word in _words_in(text):
        name = word.partition(":")[0]
        if found := _NAME.fullmatch(name.capitalize()):
            sharps = semitones_above_c(found[1]) - semitones_above_c(name[0])
            spellings.append(spelling_of(name[0], sharps))
        elif name.lower() in _RESTS:
            spellings.append(0)
        else:
            return None
    return spellings


def _words_in(text: str) -> list[str]:
    text = re.sub(r" ?: ?", ":", " ".join(text.translate(_SIGNS).split()))
    if found := _DECIMAL_COMMA.search(text):
        raise GpualignError(
            f"{found[0][:40]!r} is unclear; use a decimal point, or a space after the comma"
        )
    return _WORD.findall(text)


def parse_pitch(text: str, near: int) -> int | None:
    """The MIDI pitch of `"F#4"`, `"66"` or, in the octave nearest to `near`, `"F#"`.

    A rest is None. A tritone from `near` is taken upwards.
    """
    if text.lower() in _RESTS:
        return None
    if found := _NAME.fullmatch(text.capitalize()):
        step = semitones_above_c(found[1])
        pitch = step + 12 * (int(found[2]) + 1) if found[2] else near + (step - near + 5) % 12 - 5
    elif (number := number_in(text)) is not None and number.is_integer():
        pitch = int(number)
    else:
        raise GpualignError(
            f"{text[:40]!r} is not a pitch; write it like C4, F#, Bb3 or 60, or r for a rest"
        )
    if not 0 <= pitch <= 127:
        raise GpualignError(f"{text!r} is outside the MIDI pitches, 0 (C-1) to 127 (G9)")
    return pitch
