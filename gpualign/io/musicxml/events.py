"""The events of each MusicXML measure, from one walk over the part."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any

from lxml import etree

from gpualign.io.musicxml.abridge import RUN, Abridged
from gpualign.io.musicxml.document import EVENTS, Element, parsed, refusal
from gpualign.io.musicxml.notes import note_from
from gpualign.support.errors import GpualignError

_FIELDS = frozenset(
    {"step", "alter", "octave", "duration", "voice", "staff"}
    | {"chord", "grace", "cue", "unpitched", "rest", "notehead"}
)
_TAGS = (*EVENTS, *_FIELDS, RUN, "measure", "tie", "tied", etree.Entity)
_TIES = {"start": "start", "stop": "stop"}
_PROSE = ("words", "text", "rehearsal", "display-text")

Fields = dict[str, str | None]
"""The text of each field inside an event. A tie adds its type, `start` or `stop`, as a field."""
Event = tuple[str, Element, Any]
"""A tag, its element, and the `Note` of a note or the `Fields` of anything else."""


def notes_taken_from(score: Abridged) -> list[list[Event]]:
    """The notes of each run."""
    if not score.order:
        return []
    halves, places = next(_walk(parsed(score.halves), []))
    if not len(halves) == len(places) == max(map(max, score.notes)) + 1:
        raise GpualignError("a note holds another event")
    notes = [("note", halves[b][1], halves[a][2] | halves[b][2]) for a, b in score.notes]
    taken = list(map(_with_notes_read(notes, range(len(notes))).__getitem__, score.order))
    return [taken[start:stop] for start, stop in pairwise(score.runs)]


def events_by_measure(part: Element, taken: list[list[Event]]) -> Iterator[list[Event]]:
    """`taken` are the notes that were taken out of an abridged score."""
    return starmap(_with_notes_read, _walk(part, taken))


def _walk(part: Element, taken: list[list[Event]]) -> Iterator[tuple[list[Event], list[int]]]:
    """Each measure's events, and which of them are notes that still have only their fields.

    libxml2 filters the walk, and so passes over the layout elements that are most of a file.
    """
    events: list[Event] = []
    fields: Fields = {}
    notes: list[int] = []
    is_open = False
    for element in part.iter(_TAGS):
        tag = element.tag
        if tag in _FIELDS:
            fields[tag] = element.text
        elif tag == RUN and taken:
            events += taken[int(element.text)]
            fields = {}
        elif tag in EVENTS:
            if tag == "note":
                notes.append(len(events))
            events.append((tag, element, fields := {}))
        elif tag == "measure":
            if element.getparent() is not part:
                raise refusal(element, "a <measure> lies inside another element")
            if is_open:
                yield events, notes
            events, fields, notes, is_open = [], {}, [], True
        elif tag is not etree.Entity:
            fields[_TIES.get(element.get("type"), "other tie")] = None
        elif (parent := element.getparent()).tag not in _PROSE:
            raise refusal(parent, f"the entity {element.text[:40]} is not expanded")
    if is_open:
        yield events, notes


def _with_notes_read(events: list[Event], notes: Sequence[int]) -> list[Event]:
    for at in notes:
        _, element, fields = events[at]
        if "grace" in fields:
            events[at] = ("grace", element, fields)
            continue
        if element.get("print-object") == "no":
            fields["hidden"] = None
        try:
            events[at] = ("note", element, note_from(*fields, *fields.values()))
        except GpualignError as error:
            raise refusal(element, str(error)) from None
    return events
