"""What `<attributes>` sets for the notes that follow: the unit of time, meter, key and staves."""

import re
from dataclasses import dataclass, field, replace

from gpualign.core.notation import Key, Meter
from gpualign.io.bars import key_of, meter_of
from gpualign.io.musicxml.document import Element, number_of

_FIFTHS_ABOVE_TONIC = {
    "lydian": 1,
    "mixolydian": -1,
    "dorian": -2,
    "minor": -3,
    "aeolian": -3,
    "phrygian": -4,
    "locrian": -5,
}


@dataclass
class Staff:
    semitones: int = 0
    """From written to sounding pitch."""
    fifths: int = 0
    """The same interval on the line of fifths."""
    percussion: bool = False
    slashes: bool = False
    repeated_measures: int = 0
    """How many measures back the notes lie, while a measure-repeat sign is in force."""
    beat_repeat: Element | None = None
    """The sign, while it is in force. The file must still hold the notes that it stands for."""
    voices: dict[str | None, int] = field(default_factory=dict)
    """The index of each voice that has had a note here."""


class Attributes:
    """The settings in force in one part."""

    def __init__(self, divisions: float | None) -> None:
        self.divisions = divisions
        self.meter: Meter | None = None
        self.staves: dict[int, Staff] = {}
        self.repeats_measures = False
        self._all_staves = Staff()
        self._written_key: Key | None = None

    def staff(self, number: int) -> Staff:
        if number not in self.staves:
            self.staves[number] = replace(self._all_staves, voices={})
        return self.staves[number]

    def sounding_key(self, staff: Staff) -> Key | None:
        key = self._written_key
        return key and key._replace(tonic=(key.tonic + staff.semitones) % 12)

    def read(self, attributes: Element) -> None:
        for child in attributes:
            match child.tag:
                case "divisions":
                    self.divisions = number_of("divisions", child.text or "")
                case "time":
                    self.meter = meter_in(child)
                case "key" if child.find("fifths") is not None:
                    above = _FIFTHS_ABOVE_TONIC.get(child.findtext("mode", "").strip().lower(), 0)
                    tonic = key_of(_whole(child, "fifths") - above).tonic
                    self._written_key = Key(tonic, above < -1)
                case "clef":
                    [staff] = self._addressed(child, default="1")
                    staff.percussion = child.findtext("sign", "").strip() == "percussion"
                case "transpose":
                    for staff in self._addressed(child):
                        staff.semitones, staff.fifths = _interval(child)
                case "measure-style" if (slash := child.find("slash")) is not None:
                    # With voices excepted, the slashes are only drawn over the notes.
                    starts = slash.get("type") == "start" and slash.find("except-voice") is None
                    for staff in self._addressed(child):
                        staff.slashes = starts
                case "measure-style" if (sign := child.find("measure-repeat")) is not None:
                    count = round(number_of("measure-repeat", (sign.text or "").strip() or "1"))
                    self.repeats_measures = True
                    for staff in self._addressed(child):
                        staff.repeated_measures = count * (sign.get("type") == "start")
                case "measure-style" if (sign := child.find("beat-repeat")) is not None:
                    self.repeats_measures = True
                    for staff in self._addressed(child):
                        staff.beat_repeat = sign if sign.get("type") == "start" else None

    def _addressed(self, setting: Element, default: str | None = None) -> list[Staff]:
        if (number := setting.get("number") or default) is None:
            return [self._all_staves, *self.staves.values()]
        return [self.staff(int(number_of("staff", number)))]


def _whole(parent: Element, tag: str) -> int:
    return round(number_of(tag, parent.findtext(tag) or "0"))


def _interval(transpose: Element) -> tuple[int, int]:
    semitones = _whole(transpose, "chromatic")
    fifths = 7 * semitones - 12 * _whole(transpose, "diatonic")
    if abs(fifths) > 12 or transpose.find("diatonic") is None:
        fifths = (fifths + 6) % 12 - 6
    return semitones + 12 * _whole(transpose, "octave-change"), fifths


def meter_in(time: Element) -> Meter | None:
    """Additive signatures, such as 3+2/8 or 2/4 + 3/8, count as their sum."""
    terms = [
        (sum(map(int, re.findall(r"\d{1,3}", beats.text or ""))), int(found[0]))
        for beats, unit in zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=False)
        if (found := re.search(r"[1-9]\d{0,2}", unit.text or ""))
    ]
    finest = max((unit for _, unit in terms), default=0)
    return meter_of(sum(beats * finest // unit for beats, unit in terms), finest)
