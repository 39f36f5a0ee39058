"""The events of a MusicXML measure, and the written pitch and value of a note."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from gpualign.core.notation import semitones_above_c
from gpualign.io.bars import HALF_TICK, WrittenNote, spelling_of
from gpualign.io.musicxml.document import Element, number_of, refusal
from gpualign.support.table_reader import number_in

MARKS = frozenset({"sound", "metronome", "words", "segno", "coda"})

_STEPS = {step: (semitones_above_c(step), spelling_of(step)) for step in "CDEFGAB"}
_TYPES = ("maxima", "long", "breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th")
QUARTERS = {name: 32 / 2**place for place, name in enumerate((*_TYPES, "128th", "256th"))}

_EVENTS = MARKS | {"note", "backup", "forward", "attributes", "barline"}
# These are listed only so that their fields are not taken for those of a note.
_EVENTS |= {"direction", "harmony", "figured-bass"}
_FIELDS = frozenset(
    {"step", "alter", "octave", "duration", "voice", "staff"}
    | {"chord", "grace", "cue", "unpitched", "rest", "notehead"}
)
_TAGS = (*_EVENTS, *_FIELDS, "tie", "tied")

Fields = dict[str, Any]
"""The text of each field of an event, and `start` or `stop` for its ties."""


def events_in(measure: Element) -> Iterator[tuple[str, Element, Fields]]:
    """Each event's tag, element and fields.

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
        elif (kind := element.get("type")) in ("start", "stop"):
            fields[kind] = True
    yield event


def written_pitch(
    note: Element, step: str, alter: str | None, octave: str | None
) -> tuple[int, int]:
    """The MIDI pitch and the spelling. Microtones are rounded."""
    if step.upper() not in _STEPS:
        raise refusal(note, f"<step> holds {step[:20]!r}, not a letter from A to G")
    semitones, fifths = _STEPS[step.upper()]
    sharps = round(number_of("alter", alter or "0", note))
    c_below = 12 * round(number_of("octave", octave, note) + 1)
    return c_below + semitones + sharps, fifths + 7 * sharps


def unrounded_length(note: Element, length: float, divisions: float) -> float:
    """The note's written value, if `length` is that value rounded to whole divisions."""
    actual, normal = (
        number_in(note.findtext(f"time-modification/{count}-notes", "1").strip()) or 1
        for count in ("actual", "normal")
    )
    plain = QUARTERS.get(note.findtext("type", "").strip(), 0) * normal / actual
    written = plain * (2 - 0.5 ** len(note.findall("dot")))
    return written if written > 0 and abs(written - length) * divisions < 0.999 else length


def uncovered(hidden: list[WrittenNote], printed: list[WrittenNote]) -> list[WrittenNote]:
    """Drop hidden notes that start under a printed one, since they play out its ornament."""
    spans = sorted((n.staff, n.onset, n.onset + n.length) for n in printed)
    reach = list(accumulate(((staff, end) for staff, _, end in spans), max))
    return [
        note
        for note in hidden
        if not (before := bisect_right(spans, (note.staff, note.onset + HALF_TICK)))
        or reach[before - 1] < (note.staff, note.onset + HALF_TICK)
    ]
