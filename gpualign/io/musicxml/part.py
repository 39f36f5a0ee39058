"""The notes of one MusicXML part, measure by measure."""

from dataclasses import dataclass, field

from gpualign.core.notation import Key
from gpualign.io.bars import HALF_TICK, Bar
from gpualign.io.musicxml.attributes import Attributes
from gpualign.io.musicxml.document import MARKS, Element, check_count, number_of, refusal
from gpualign.io.musicxml.events import Event, Fields
from gpualign.io.musicxml.notes import NoteRow, uncovered, unrounded_length
from gpualign.io.musicxml.signs import Signs
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in

_NO_LENGTH = "a length needs a <duration>, and <divisions> before it"

Run = tuple[float, float]
"""Where one voice of a measure ends, and where its last note does, or 0 if it only rests."""
_Voice = tuple[int, int, int, int]
"""The index of a staff, that of a voice in it, and its transposition in semitones and in fifths."""


@dataclass(slots=True)
class Extents:
    """How far the parts reach in one bar."""

    runs: set[Run] = field(default_factory=set)
    measures: list[tuple[float, int, int]] = field(default_factory=list)
    """Where each part's measure ends, and the start and stop of its notes among the bar's."""


class PartReader:
    def __init__(self, bars: list[Bar], first_staff: int, divisions: float | None) -> None:
        self.attributes = Attributes(divisions)
        self.signature: Key | None = None
        self.signs = Signs(bars)
        self.repeated = 0
        """How many notes were copied for measure repeats."""
        self._bars, self._first_staff = bars, first_staff
        self._spans: dict[int, tuple[float, int, int]] = {}
        """This part's entries in `Extents.measures`, by bar."""
        self._voices: dict[tuple[str, str], _Voice] = {}
        self._hidden: list[NoteRow] = []

    def read_measure(self, events: list[Event], at: int, extents: Extents) -> None:
        """Add the measure's notes and marks to bar `at`."""
        bar, divisions = self._bars[at], self.attributes.divisions
        notes: list[NoteRow] = bar.notes  # type: ignore[assignment]
        first = len(notes)
        if self.signs.endings:
            self.signs.enter(at)
        runs = self._read_events(events, at, notes, False)
        error = abs((end := max(runs)[0]) - bar.full_length)
        if HALF_TICK < error < len(events) / (self.attributes.divisions or 1):
            # The cause may be note values that were rounded to whole divisions.
            del notes[first:], self._hidden[:]
            self.attributes.divisions = divisions
            end = max(runs := self._read_events(events, at, notes, True))[0]
        if self._hidden:
            notes += uncovered(self._hidden, notes[first:])
            self._hidden.clear()
        if self.attributes.repeats_measures and (copies := self._copies(at, notes[first:])):
            notes += copies
            release = max(onset + length for _, onset, length, *_ in copies)
            runs.append((end := max(end, release, bar.full_length), release))
        self._spans[at] = span = (end, first, len(notes))
        extents.runs.update(runs)
        extents.measures.append(span)

    def _copies(self, at: int, written: list[NoteRow]) -> list[NoteRow]:
        """What measure-repeat signs stand for, on the staves where the file leaves that out."""
        filled, copies = {note[0] for note in written}, list[NoteRow]()
        for number, staff in self.attributes.staves.items():
            index, source = self._first_staff + number - 1, at - staff.repeated_measures
            is_pitched = not (staff.percussion or staff.slashes)
            if staff.beat_repeat is not None and is_pitched and index not in filled:
                raise refusal(staff.beat_repeat, "the notes under a beat repeat are missing")
            if index not in filled and source < at and (span := self._spans.get(source)):
                earlier = self._bars[source].notes[span[1] : span[2]]
                copies += (note for note in earlier if note[0] == index)
        self.repeated += len(copies)
        check_count(self.repeated, "notes in measure repeats")
        return copies

    def _read_events(
        self, events: list[Event], at: int, notes: list[NoteRow], unround: bool
    ) -> list[Run]:
        bar, attributes, voices, runs = self._bars[at], self.attributes, self._voices, []
        meter, divisions, stem = attributes.meter, attributes.divisions, None
        now = onset = end = release = rounding = 0.0
        try:
            for tag, element, item in events:
                if tag == "note":
                    duration, place = item.duration, item.place
                    if joins := item.in_chord and stem:
                        duration = duration or joins.duration
                        place = (place[0] or joins.place[0], place[1] or joins.place[1])
                    if duration is None or divisions is None:
                        raise GpualignError(_NO_LENGTH)
                    length = duration / divisions
                    if unround:
                        length = unrounded_length(element, length, divisions)
                        rounding += 0 if joins else length - duration / divisions
                    if not joins:
                        onset, stem = now, item
                        end = now = now + length
                        release = now if item.sounds else release
                    if item.pitch is None or not (voice := voices.get(place) or self._voice(place)):
                        continue
                    staff, index, semitones, fifths = voice
                    pitch, spelling = item.pitch + semitones, item.spelling + fifths
                    row = (staff, onset, length, pitch, item.tied, index, spelling)
                    if item.hidden:
                        self._add_hidden(row, element, item.has_tie, notes)
                    else:
                        notes.append(row)
                elif tag == "backup":
                    runs.append((end, release))
                    # Exporters often back up by a whole bar from within a short one.
                    now -= _length(item, divisions)
                    now = now - rounding if min(now, now - rounding) > 1e-9 else 0.0
                    end, release, rounding, stem = 0.0, 0.0, 0.0, None
                elif tag == "forward":
                    now += _length(item, divisions)
                    end = max(end, min(now, 4 * meter.beats / meter.unit) if meter else now)
                elif tag == "attributes":
                    attributes.read(element)
                    voices.clear()
                    meter, divisions = meter if now else attributes.meter, attributes.divisions
                elif tag in MARKS:
                    self.signs.read(element, at, now)
        except GpualignError as error:
            raise refusal(element, str(error)) from None
        bar.meter = bar.meter or meter
        runs.append((end, release))
        return runs

    def _voice(self, place: tuple[str, str]) -> _Voice | None:
        """None where the staff shows drums or slashes."""
        number = int(number_of("staff", place[0] or "1"))
        staff = self.attributes.staff(number)
        if staff.percussion or staff.slashes:
            return None
        self.signature = self.signature or self.attributes.sounding_key(staff)
        index = staff.voices.setdefault(place[1] or "1", len(staff.voices))
        self._voices[place] = (self._first_staff + number - 1, index, staff.semitones, staff.fifths)
        return self._voices[place]

    def _add_hidden(self, row: NoteRow, note: Element, has_tie: bool, notes: list[NoteRow]) -> None:
        if number_in(note.get("dynamics", "")) != 0:
            # A hidden note that carries a tie from one voice to another is part of a printed one.
            (notes if has_tie else self._hidden).append(row)


def _length(fields: Fields, divisions: float | None) -> float:
    if divisions is None:
        raise GpualignError(_NO_LENGTH)
    return number_of("duration", fields.get("duration")) / divisions
