"""The values of ABC's information fields."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from gpualign.io.abc.escapes import unescaped
from gpualign.io.abc.tokens import SHARPS, chord_of
from gpualign.io.bars import spelling_of
from gpualign.support.errors import GpualignError

# How many fifths each mode's signature lies from the major key on the same tonic.
_MODES = {"lyd": 1, "maj": 0, "ion": 0, "mix": -1, "dor": -2, "min": -3, "aeo": -3, "phr": -4}
_MODES |= {"loc": -5, "m": -3, "": 0}
_CLEF = r"(?:treble|alto|tenor|bari(?:tone)?|bass|perc|soprano|mezzo)\w*"
_SETTING = re.compile(rf'(\w++) *= *("[^"]*"|\S+)|\b({_CLEF}\S*)|"[^"]*"|\w+')
_KEY = re.compile(
    rf"""(?:(?P<pipes>H[Pp]) | (?i:none) | (?!{_CLEF}|exp|clef)
        (?P<tonic>[A-Ga-g]) (?:(?P<sharp>[#♯]|[ -]?sharp) | (?P<flat>[b♭]|[ -]?flat))?
        (?:[ -]*(?P<mode>(?i:maj|min|ion|aeo|mix|dor|phr|lyd|loc|m\b|m(?=_)))[A-Za-z]*)?
    )(?![^\s^_=,.;(]) (?P<rest>.*)""",
    re.VERBOSE,
)
_UNKNOWN_MODE = re.compile(rf" *(?!{_CLEF}|exp|none)([A-Za-z]++)(?! *=)")
_ACCIDENTAL = re.compile(r"(\^\^?|__?|=)([A-Ga-g])")


class KeySignature(NamedTuple):
    sharps: dict[int, int]
    """For each letter, by its place on the line of fifths."""
    tonic: int | None = None
    """Its place on the line of fifths."""
    minor: bool = False


def _signature_of(fifths: int) -> dict[int, int]:
    """The sharps on each letter in a key signature of so many sharps, or flats if negative."""
    return {letter: (fifths + 5 - letter) // 7 for letter in range(-1, 6)}


@dataclass(frozen=True)
class Style:
    """How a voice's notes are to be read. The header's style is where each voice starts."""

    key: KeySignature = KeySignature(_signature_of(0))  # noqa: RUF009
    meter: tuple[int, int] | None = None
    unit: float = 0.0
    """The unit note length in quarter notes, or 0 until the header has decided it."""
    propagation: str = "pitch"
    """How far an accidental reaches in its bar: `pitch` (all octaves), `octave` or `not`."""
    clef_shift: int = 0
    octave_shift: int = 0
    transpose: int = 0
    midi_shift: int = 0
    drums: bool = False
    name: str = ""

    @property
    def semitones(self) -> int:
        """From written to sounding pitch."""
        return self.clef_shift + self.octave_shift + self.transpose + self.midi_shift

    @property
    def fifths(self) -> int:
        """The same interval on the line of fifths, spelled so as to give the simpler key."""
        if self.semitones % 12 == 0:
            return 0
        written = sum(self.key.sharps.values())
        return (written + 7 * self.semitones + 5) % 12 - 5 - written


@lru_cache(maxsize=64)
def _key_named(tonic: str, sharps: int, mode: str) -> KeySignature:
    place = spelling_of(tonic, sharps)
    return KeySignature(_signature_of(place + _MODES[mode]), place, _MODES[mode] < -1)


def _with_key(style: Style, value: str) -> Style:
    """Apply a K: field. A mode counts as minor if its third is minor."""
    key = style.key
    if found := _KEY.fullmatch(value):
        if not found["mode"] and (word := _UNKNOWN_MODE.match(found["rest"])):
            raise GpualignError(f"{word[1][:40]!r} is not a mode; write it like K:Am or K:Ador")
        value, key = found["rest"], Style.key
        if found["pipes"]:
            key = _key_named("A", 0, "mix")
        elif found["tonic"]:
            sharps = bool(found["sharp"]) - bool(found["flat"])
            key = _key_named(found["tonic"], sharps, (found["mode"] or "").lower())
    elif value and not re.match(rf"{_CLEF}|[a-z]+ *=|[\^_=]|exp", value):
        raise GpualignError(f"K:{value[:40]} is not a key; write it like K:G, K:F#m or K:Ador")
    if not value:
        return replace(style, key=key)
    signs = re.sub(r"\b[a-z]+=\S+", "", value)
    letters = _signature_of(0) if re.search(r"\bexp", signs) else key.sharps.copy()
    letters |= {spelling_of(letter): SHARPS[sign] for sign, letter in _ACCIDENTAL.findall(signs)}
    return _with_settings(replace(style, key=key._replace(sharps=letters)), value)


def _with_settings(style: Style, value: str) -> Style:
    """Apply the clef, transposition and name in a K: or V: field."""
    for name, text, clef in _SETTING.findall(value):
        if clef or name == "clef":
            clef = clef or text
            mark = re.search(r"([-+])(8|15)$", clef)
            shift = int(mark[1] + {"8": "12", "15": "24"}[mark[2]]) if mark else 0
            style = replace(style, clef_shift=shift, drums=style.drums or clef.startswith("perc"))
        elif name == "octave":
            style = replace(style, octave_shift=12 * _integer(text))
        elif name in ("transpose", "t"):
            style = replace(style, transpose=_integer(text))
        elif name in ("shift", "sound"):
            style = replace(style, transpose=_interval(text))
        elif name in ("name", "nm"):
            style = replace(style, name=unescaped(text.strip('"').replace("\\n", " ")))
    return style


def _with_directive(style: Style, value: str) -> Style:
    """Apply an I: field or a %% line. Only those that decide pitches are obeyed."""
    match value.replace("=", " ").split():
        case ["propagate-accidentals", "not" | "octave" | "pitch" as reach, *_]:
            return replace(style, propagation=reach)
        case ["MIDI", "channel", channel, *_]:
            return replace(style, drums=channel == "10")
        case ["MIDI", "transpose", semitones, *_]:
            return replace(style, midi_shift=_integer(semitones))
        case ["MIDI", "rtranspose", semitones, *_]:
            return replace(style, midi_shift=style.midi_shift + _integer(semitones))
        case ["octave", octaves]:
            return replace(style, octave_shift=12 * _integer(octaves))
    return style


def _interval(notes: str) -> int:
    """The semitones from the first of two notes to the second, as in `sound=c_B`."""
    pitches = [pitch.natural + (pitch.sharps or 0) for pitch in chord_of(f"[{notes}]").pitches]
    if len(pitches) != 2:
        raise GpualignError(f"{notes[:40]!r} is not an interval; write two notes, like c_B")
    return pitches[1] - pitches[0]


def _integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,2}", text):
        raise GpualignError(f"{text[:40]!r} is not a number of semitones or octaves")
    return int(text)


def _meter_in(value: str) -> tuple[int, int] | None:
    """The beats and unit of `6/8`, `C|` or `(2+2+3)/8`, or None for free meter."""
    text = value.replace(" ", "").upper()
    text = {"C": "4/4", "C|": "2/2", "¢": "2/2"}.get(text, text)
    if found := re.match(r"\(?([1-9]\d{0,2}(?:\+\d\d?)*)\)?/([1-9]\d{0,2})", text):
        return sum(map(int, found[1].split("+"))), int(found[2])
    if re.search(r"\d", text):
        raise GpualignError(f"M:{value[:40]} is not a meter; write it like M:6/8")
    return None


def _unit_in(value: str) -> float:
    """The unit note length in quarter notes."""
    if not (found := re.fullmatch(r"([1-9]\d?)(?: */ *([1-9]\d{0,2}))?(?![\d/]| */).*", value)):
        raise GpualignError(f"L:{value[:40]} is not a note length; write it like L:1/8")
    return 4 * int(found[1]) / int(found[2] or 1)


def tempo_in(value: str, unit: float) -> float | None:
    """Quarter notes a minute, from `3/8=120`, `1/4 3/8=40` or, in unit lengths, `120`."""
    beat, _, rate = re.sub(r'"[^"]*"', "", value).rpartition("=")
    if not (found := re.match(r" *(\d{1,4}(?:\.\d+)?)(?![\d/])", rate)):
        return None
    lengths = re.findall(r"(\d{1,3})/([1-9]\d{0,2})", beat)
    units = re.fullmatch(r" *[CL]([1-9]) *", beat)
    quarters = sum(4 * int(count) / int(divisor) for count, divisor in lengths)
    return float(found[1]) * (quarters or unit * (int(units[1]) if units else 1))


def restyled(style: Style, name: str, value: str) -> Style:
    """Apply a K:, L:, M:, V: or I: field."""
    match name:
        case "K":
            return _with_key(style, value)
        case "V":
            return _with_settings(style, value)
        case "L":
            return replace(style, unit=_unit_in(value))
        case "M":
            return replace(style, meter=_meter_in(value))
    return _with_directive(style, value)
