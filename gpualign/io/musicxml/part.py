"""The notes of one MusicXML part, measure by measure."""

from typing import NamedTuple

from gpualign.core.notation import Key
from gpualign.io.bars import HALF_TICK, Bar, WrittenNote
from gpualign.io.musicxml.attributes import Attributes, Staff
from gpualign.io.musicxml.document import Element, number_of, refusal
from gpualign.io.musicxml.notes import (
    MARKS,
    Fields,
    events_in,
    uncovered,
    unrounded_length,
    written_pitch,
)
from gpualign.io.musicxml.signs import Signs
from gpualign.support.table_reader import number_in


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
        self._printed: list[WrittenNote] = []
        self._hidden: list[WrittenNote] = []

    def read_measure(self, measure: Element, at: int) -> Measure:
        """Add the measure's notes and marks to bar `at`."""
        bar, divisions = self._bars[at], self.attributes.divisions
        self._signs.open_bar(at)
        runs = self._read_events(measure, at, unround=False)
        if abs(max(run.end for run in runs) - bar.full_length) > HALF_TICK:
            # The cause may be divisions that are too coarse for the measure's note values.
            self.attributes.divisions = divisions
            runs = self._read_events(measure, at, unround=True)
        first = len(bar.notes)
        bar.notes += self._printed
        if self._hidden:
            bar.notes += uncovered(self._hidden, self._printed)
        return Measure(runs, range(first, len(bar.notes)))

    def _read_events(self, measure: Element, at: int, *, unround: bool) -> list[Run]:
        bar, attributes, runs = self._bars[at], self.attributes, []
        meter, stem = attributes.meter, Fields()
        now = onset = end = release = rounding = 0.0
        self._printed, self._hidden = [], []
        for tag, element, fields in events_in(measure):
            if tag == "note" and "grace" not in fields:
                if in_chord := "chord" in fields and stem:
                    # A chord's first note gives the voice, staff and length that others leave out.
                    for name in ("voice", "staff", "duration"):
                        fields.setdefault(name, stem.get(name))
                length = duration = self._duration(element, fields)
                if unround:
                    length = unrounded_length(element, duration, attributes.divisions or 1)
                if not in_chord:
                    onset, stem, rounding = now, fields, rounding + length - duration
                    end = now = now + length
                if "rest" not in fields and "cue" not in fields:
                    release = now
                    if "unpitched" not in fields:
                        self._add_note(element, fields, onset, length)
            elif tag == "backup":
                runs.append(Run(end, release))
                # Exporters often back up by a whole bar from within a short one.
                now = max(now - rounding - self._duration(element, fields), 0.0)
                end, release, rounding, stem = 0.0, 0.0, 0.0, {}
            elif tag == "forward":
                now += self._duration(element, fields)
                end = max(end, min(now, 4 * meter.beats / meter.unit) if meter else now)
            elif tag == "attributes":
                attributes.read(element)
                meter = meter if now else attributes.meter
            elif tag == "barline":
                self._signs.read_barline(element, at, not now)
            elif tag in MARKS:
                self._signs.read_mark(element, at, not now)
        bar.meter = bar.meter or meter
        return [*runs, Run(end, release)]

    def _duration(self, element: Element, fields: Fields) -> float:
        if self.attributes.divisions is None:
            raise refusal(element, "no <divisions> comes before the first duration")
        return number_of("duration", fields.get("duration"), element) / self.attributes.divisions

    def _add_note(self, note: Element, fields: Fields, onset: float, length: float) -> None:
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
        name = (fields.get("step", ""), fields.get("alter"), fields.get("octave"))
        if name not in self._pitches:
            self._pitches[name] = written_pitch(note, *name)
        pitch, spelling = self._pitches[name]
        pitch, spelling = pitch + staff.semitones, spelling + staff.fifths
        if not 0 <= pitch <= 127:
            raise refusal(note, "a note is outside the range of MIDI pitches")
        if not staff.voices:
            self.signature = self.signature or self.attributes.sounding_key(staff)
        voice = staff.voices.setdefault(fields.get("voice") or "1", len(staff.voices))
        tied = "start" in fields
        # A hidden note that carries a tie from one voice to another is part of a printed note.
        notes = self._hidden if is_hidden and not tied and "stop" not in fields else self._printed
        notes.append(WrittenNote(index, onset, length, pitch, tied, voice, spelling))
