"""The symbols of a line of ABC music, and what each one says on its own."""

import re
from functools import lru_cache
from typing import NamedTuple

from gpualign.core.notation import semitones_above_c
from gpualign.io.bars import checked_passes, spelling_of
from gpualign.io.repeats import sign_in
from gpualign.support.errors import GpualignError

MAX_CHORD_NOTES = 64

SHARPS = {"^": 1, "^^": 2, "=": 0, "_": -1, "__": -2}

# People put slurs and ornaments after an accidental, and octave marks after a length.
_NOTE = r"(?:(?:\^\^?|__?|=)[(.~HTuv]*+)?[A-Ga-g][,'\d/]*+"
_TEXT = r"""
    "(?:[_^<>@](?:\\"|[^"])*|(?:\\"|[^"|])*)"
    | "[A-G][\w#/+]{0,8}(?=\s)                      # A chord symbol lacks its closing quote.
    | "[^"]*"
"""
_DECORATION = r"""
    ![^\s!|:\[]*! | !(?=[^!|"]*[h-t])[^!|"]*+!      # Any other ! breaks the line.
    | \+(?:f+ | (?![A-Ga-g^_=,'\d/]+\+)[^\s+|]*)\+
"""
_DIRECTION = r"(?:D\.[ ]?[CS]\.(?:[ ]al[ ](?i:fine|coda))? | Fine | FINE) (?=[ ]*+(?:$|:?\|))"
_GRACE = r"\{[^{}|]*\}"
_FIELD = r"\[[A-Za-z]:(?![|:])[^\[\]]*\]"
_BAR = r"\[\|\]? | \|[ ]?\] | :\] | (?<![|:]):[ ](?=\|) | \|[ ]:(?![ ]?[|:]) | [|:]"
_PASSES = r"\d+(?:[-,]\d+)*"

TOKEN = re.compile(
    rf"""
    [\s.~`)]*+ (?:
    (?P<direction> {_DIRECTION} )
    | (?P<note> {_NOTE} | [zx][\d/]* )
    | (?P<bar> (?:{_BAR})++ (?:[ ]?{_PASSES})? | \[{_PASSES} | ^[12](?=[\sA-Ga-g("]) )
    | (?P<text> {_TEXT} )
    | (?P<tuplet> \(\d+(?::\d*){{0,2}} )
    | (?P<broken> >+ | <+ )
    | (?P<tie> - )
    | (?P<grace> {_GRACE} )
    | (?P<decoration> {_DECORATION} )
    | (?P<field> {_FIELD} )
    | (?P<chord> (?: \[(?>"[^"]*"|[^\[\]|"])*+\] | \+[A-Ga-g^_=,'\d/]+\+ ) [\d/]* )
    | (?P<open_chord> \[(?:{_NOTE})++ (?=\(\d) )     # No chord holds a tuplet, so ] was left out.
    | (?P<bracket> \[[ ]*"[^"]*" )
    | (?P<bar_rest> [ZX]\d* )
    | (?P<symbol> [H-Wh-w] )
    | (?P<overlay> \(& | &+\)? )
    | %.* | y[\d/]* | \([,']? | [\\$#*;?@!\u200b\ufeff] | $
    | =(?:20)?$                                     # Mail programs leave this at a line's end.
    | (?P<stray> . )
    )
    """,
    re.VERBOSE | re.ASCII,
)
"""Each match is a named token, or a mark with no sound, such as a slur or a comment."""

NOT_NOTES = re.compile(
    rf"{_TEXT} | {_DECORATION} | {_GRACE} | {_FIELD} | {_DIRECTION} | %.*", re.VERBOSE
)
"""The stretches of a line in which letters are not notes to be played."""

_PARTS = re.compile(r"(?:(\^\^?|__?|=)[(.~HTuv]*+)?([A-Ga-gzx])([,'\d/]*)(\)?-)?")
_LENGTH = re.compile(r"([1-9]\d{0,3})?(?:(/{1,7})([1-9]\d{0,3})?)?")
_SIGN_NAMES = {"dacapo": "dacapo", "dacoda": "tocoda", "segno": "segno"}


class Pitch(NamedTuple):
    natural: int
    """The MIDI pitch of the letter in its octave."""
    letter: int
    """The letter's place on the line of fifths."""
    sharps: int | None
    """None where no accidental is written."""


class Chord(NamedTuple):
    """The notes that start together: none for a rest, and usually one."""

    pitches: tuple[Pitch, ...]
    units: float
    tied: tuple[int, ...] = ()
    """The positions of the notes that have a tie of their own inside the brackets."""


class BarLine(NamedTuple):
    closes: int
    """How often the passage before it is played."""
    opens: int
    """How often the passage after it is played."""
    double: bool
    volta: frozenset[int]


@lru_cache(maxsize=4096)
def chord_of(token: str) -> Chord:
    """Read a note, a rest, a chord or a group of grace notes. A chord lasts as its first note."""
    inside, _, outside = token.rpartition(token[0] if token[0] == "+" else "]")
    inside, outside = (NOT_NOTES.sub(" ", inside[1:]), outside) if inside else (token, "")
    notes = _PARTS.findall(inside)
    if not 0 < len(notes) <= MAX_CHORD_NOTES:
        raise GpualignError(f"{token[:40]!r} must hold from 1 to {MAX_CHORD_NOTES} notes")
    sounding = [note for note in notes if note[1] not in "zx"]
    pitches = tuple(_pitch_of(*note[:3]) for note in sounding)
    tied = tuple(at for at, note in enumerate(sounding) if note[3])
    return Chord(pitches, _units_of(notes[0][2]) * _units_of(outside), tied)


def _pitch_of(accidental: str, letter: str, marks: str) -> Pitch:
    octave = 5 + letter.islower() + marks.count("'") - marks.count(",")
    pitch = 12 * octave + semitones_above_c(letter)
    return Pitch(pitch, spelling_of(letter), SHARPS.get(accidental))


def _units_of(marks: str) -> float:
    """`3/2` is 1.5, `/` is 0.5 and `//` is 0.25."""
    if not (found := _LENGTH.fullmatch(marks.replace("'", "").replace(",", ""))):
        raise GpualignError(f"the length {marks[:40]!r} is malformed or out of range")
    count, slashes, divisor = found.groups("")
    return int(count or 1) / (int(divisor or 2) << len(slashes) - 1 if slashes else 1)


@lru_cache(maxsize=256)
def bar_line_of(token: str) -> BarLine:
    """Each colon plays the passage on its side once more, so `::|` plays it three times."""
    line = token.rstrip("0123456789,-")
    volta = volta_of(token[len(line) :])
    line = line.replace(" ", "")
    line = "::" if line.replace("[|]", "") == "::" else line.replace("[|]", "|")
    if set(line) == {":"}:
        # A lone colon is a dotted bar line.
        before = after = len(line) // 2
    else:
        before = line.rstrip(":").count(":")
        after = len(line) - len(line.rstrip(":"))
    double = bool(re.search(r"\|\||\|\]|\[\|", token.replace("[|]", "")))
    return BarLine(checked_passes(before + 1), checked_passes(after + 1), double, volta)


def volta_of(numbers: str) -> frozenset[int]:
    """The passes in a list such as `1,3,5-7`."""
    passes: set[int] = set()
    for first, last in re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", numbers):
        if not 0 < int(first) <= checked_passes(int(last or first)):
            raise GpualignError(f"{numbers[:40]!r} does not number an ending")
        passes.update(range(int(first), int(last or first) + 1))
    return frozenset(passes)


def labelled_volta(token: str) -> frozenset[int]:
    """The pass that a bracket such as `["2nd time"` names, or none for any other label."""
    label = re.sub("second", "2", re.sub("first", "1", token.lower()))
    found = re.fullmatch(r'\[ *"(\d(?:[-,]\d)*)(?:\.|st|nd|rd|th)? *(?:time|ending|x)?"', label)
    return volta_of(found[1] if found else "")


@lru_cache(maxsize=1024)
def sign_of(text: str) -> str | None:
    """The sign in `Bar.signs` that a decoration or an annotation such as `"^D.C."` stands for."""
    words = text.strip('[!+"^_<>@ ')
    return _SIGN_NAMES.get(words.lower()) or sign_in(words)
