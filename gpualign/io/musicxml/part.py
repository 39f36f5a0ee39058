"""The notes of one MusicXML part, measure by measure."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gpualign.core.notation import Key, semitones_above_c
from gpualign.io.bars import Bar, WrittenNote, spelling_of
from gpualign.io.musicxml.attributes import Attributes, Staff
from gpualign.io.musicxml.document import Element, number_of, refusal
from gpualign.io.musicxml.signs import Signs
from gpualign.support.table_reader import number_in

_STEPS = {step: (semitones_above_c(step), spelling_of(step)) for step in "CDEFGAB"}
_MARKS = frozenset({"sound", "metronome", "words", "segno", "coda"})
# The last three are listed only so that their fields are not taken for those of a note.
_EVENTS = _MARKS | {"note", "backup", "forward", "attributes", "barline"}
_EVENTS |= {"direction", "harmony", "figured-bass"}
_TIES = ("tie", "tied")
_FIELDS = frozenset(
    {"step", "alter", "octave", "duration", "voice", "staff"}
    | {"chord", "grace", "cue", "unpitched", "notehead"}
)
_TAGS = (*_EVENTS, *_FIELDS, *_TIES)

Fields = dict[str, Any]


class Run(NamedTuple):
    """The notes and rests of a measure from one `<backup>` to the next, which is one voice."""

    end: float
    last_release: float
    """Where its last note ends, or 0 if it only rests."""


class Measure(NamedTuple):
    """One part's share of a bar."""

    runs: list[Run]
    notes: range
    """The places of its notes among those of the bar."""


class PartReader:
    def __init__(self, bars: list[Bar], first_staff: int, divisions: float | None) -> None:
        self.attributes = Attributes(divisions)
        self.signature: Key | None = None
        self._bars, self._signs, self._first_staff = bars, Signs(bars), first_staff
        self._pitches: dict[tuple[str, str | None, str | None], tuple[int, int]] = {}
        self._staves: dict[str | None, tuple[int, Staff]] = {}

    def read_measure(self, measure: Element, at: int) -> Measure:
        """Add the measure's notes and marks to bar `at`."""
        bar, attributes, runs = self._bars[at], self.attributes, []
        first_note, meter = len(bar.notes), attributes.meter
        stem: Fields | None = None
        now = onset = end = release = 0.0
        self._signs.open_bar(at)
        for tag, element, fields in _events(measure):
            if tag == "note":
                if "grace" in fields:
                    continue
                if "chord" in fields and stem:
                    # A chord's first note gives the voice, staff and length that others leave out.
                    for name in ("voice", "staff", "duration"):
                        fields.setdefault(name, stem.get(name))
                    length = self._length(element, fields)
                else:
                    onset, length, stem = now, self._length(element, fields), fields
                    end = now = now + length
                if "step" in fields:
                    if "cue" not in fields:
                        self._add_note(element, fields, bar, onset, length)
                        release = now
                elif "unpitched" in fields:
                    release = now
                elif "octave" in fields:
                    raise refusal(element, "<pitch> has no <step>")
            elif tag == "backup":
                runs.append(Run(end, release))
                # Exporters often back up by a whole bar from within a short one.
                now = max(now - self._length(element, fields), 0.0)
                end, release, stem = 0.0, 0.0, None
            elif tag == "forward":
                now += self._length(element, fields)
                end = max(end, min(now, 4 * meter.beats / meter.unit) if meter else now)
            elif tag == "attributes":
                attributes.read(element)
                meter = meter if now else attributes.meter
            elif tag == "barline":
                self._signs.read_barline(element, at, not now)
            elif tag in _MARKS:
                self._signs.read_mark(element, at, not now)
        bar.meter = bar.meter or meter
        return Measure([*runs, Run(end, release)], range(first_note, len(bar.notes)))

    def _length(self, element: Element, fields: Fields) -> float:
        if self.attributes.divisions is None:
            raise refusal(element, "no <divisions> comes before the first duration")
        return number_of("duration", fields.get("duration"), element) / self.attributes.divisions

    def _add_note(
        self, note: Element, fields: Fields, bar: Bar, onset: float, length: float
    ) -> None:
        if (label := fields.get("staff")) not in self._staves:
            number = int(number_of("staff", label or "1", note))
            self._staves[label] = self._first_staff + number - 1, self.attributes.staff(number)
        index, staff = self._staves[label]
        head = fields.get("notehead")
        if staff.percussion or staff.slashes or head == "slash":
            return
        is_hidden = head == "none" or note.get("print-object") == "no"
        if is_hidden and number_in(note.get("dynamics", "")) == 0:
            return
        if (
            name := (fields["step"], fields.get("alter"), fields.get("octave"))
        ) not in self._pitches:
            self._pitches[name] = _written_pitch(note, *name)
        pitch, spelling = self._pitches[name]
        if not staff.voices:
            self.signature = self.signature or self.attributes.sounding_key(staff)
        voice = staff.voices.setdefault(fields.get("voice") or "1", len(staff.voices))
        pitch, spelling = pitch + staff.semitones, spelling + staff.fifths
        if not 0 <= pitch <= 127:
            raise refusal(note, "a note is outside the range of MIDI pitches")
        bar.notes.append(WrittenNote(index, onset, length, pitch, "tie" in fields, voice, spelling))


def _events(measure: Element) -> Iterator[tuple[str, Element, Fields]]:
    """Each event, with the text of the fields inside it.

    One filtered walk lets libxml2 pass over the layout elements, which are most of a file.
    """
    event: tuple[str, Element, Fields] = ("measure", measure, {})
    fields = event[2]
    for element in measure.iter(_TAGS):
        tag = element.tag
        if tag in _FIELDS:
            fields[tag] = (element.text or "").strip()
        elif tag in _EVENTS:
            yield event
            event = (tag, element, fields := {})
        elif element.get("type") in ("start", "continue"):
            fields["tie"] = True
    yield event


def _written_pitch(
    note: Element, step: str, alter: str | None, octave: str | None
) -> tuple[int, int]:
    """The MIDI pitch and the spelling. Microtones are rounded."""
    if step.upper() not in _STEPS:
        raise refusal(note, f"<step> holds {step[:20]!r}, not a letter from A to G")
    semitones, fifths = _STEPS[step.upper()]
    sharps = round(number_of("alter", alter or "0", note))
    return 12 * round(
        number_of("octave", octave, note) + 1
    ) + semitones + sharps, fifths + 7 * sharps
