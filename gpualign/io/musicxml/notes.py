"""What one MusicXML `<note>` says, whatever comes before it."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from gpualign.core.notation import semitones_above_c
from gpualign.io.bars import HALF_TICK, spelling_of
from gpualign.io.musicxml.document import Element, number_of
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in

_TYPES = ("maxima", "long", "breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th")
QUARTERS = {name: 32 / 2**place for place, name in enumerate((*_TYPES, "128th", "256th"))}

NoteRow = tuple[int, float, float, int, bool, int, int]
"""The fields of a `WrittenNote` in a plain tuple, which is several times quicker to make."""


@dataclass(frozen=True, slots=True)
class Note:
    duration: float | None
    """In divisions. A note of a chord may leave this, its staff and its voice to the first."""
    place: tuple[str, str]
    """Its staff and voice, as written."""
    in_chord: bool
    sounds: bool
    pitch: int | None
    """None for a rest, a cue, a slash or a drum."""
    spelling: int
    tied: bool
    hidden: bool
    has_tie: bool
    """Whether a tie starts or stops here."""


@lru_cache(maxsize=1 << 14)
def note_from(*names_then_texts: str | None) -> Note:
    """Read the fields of a note. The cache makes this cheap, as a score has few distinct notes."""
    half = len(names_then_texts) // 2
    texts = [(text or "").strip() for text in names_then_texts[half:]]
    fields = dict(zip(names_then_texts, texts, strict=False))
    in_chord, head = "chord" in fields, fields.get("notehead")
    duration, pitch, spelling = None, None, 0
    if "duration" in fields or not in_chord:
        duration = number_of("duration", fields.get("duration"))
    sounds = "rest" not in fields and "cue" not in fields
    if sounds and "unpitched" not in fields and head != "slash":
        if (step := fields.get("step", "").upper()) not in tuple("CDEFGAB"):
            raise GpualignError(f"<step> holds {step[:20]!r}, not a letter from A to G")
        # Microtones are rounded.
        sharps = round(number_of("alter", fields.get("alter") or "0"))
        octave = round(number_of("octave", fields.get("octave")))
        pitch = 12 * (octave + 1) + semitones_above_c(step) + sharps
        spelling = spelling_of(step, sharps)
    place = (fields.get("staff", ""), fields.get("voice", ""))
    tied, hidden = "start" in fields, head == "none" or "hidden" in fields
    has_tie = tied or "stop" in fields
    return Note(duration, place, in_chord, sounds, pitch, spelling, tied, hidden, has_tie)


def unrounded_length(note: Element, length: float, divisions: float) -> float:
    """The note's written value, if `length` is that value rounded to whole divisions."""
    actual, normal = (
        number_in(note.findtext(f"time-modification/{count}-notes", "1").strip()) or 1
        for count in ("actual", "normal")
    )
    plain = QUARTERS.get(note.findtext("type", "").strip(), 0) * normal / actual
    written = plain * (2 - 0.5 ** len(note.findall("dot")))
    return written if written > 0 and abs(written - length) * divisions < 0.999 else length


def uncovered(hidden: list[NoteRow], printed: list[NoteRow]) -> list[NoteRow]:
    """Drop hidden notes that start under a printed one, since they play out its ornament."""
    spans = sorted((staff, onset, onset + length) for staff, onset, length, *_ in printed)
    reach = list(accumulate(((staff, end) for staff, _, end in spans), max))
    starts = ((note, (note[0], note[1] + HALF_TICK)) for note in hidden)
    return [
        note
        for note, start in starts
        if not (before := bisect_right(spans, start)) or reach[before - 1] < start
    ]
