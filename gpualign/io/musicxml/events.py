"""The events of each MusicXML measure, from one walk over the part."""

from collections.abc import Iterator

from lxml import etree

from gpualign.io.musicxml.document import Element, refusal

MARKS = frozenset({"sound", "metronome", "words", "segno", "coda"})

_EVENTS = MARKS | {"note", "backup", "forward", "attributes", "barline"}
# These are listed only so that their fields are not taken for those of a note.
_EVENTS |= {"direction", "harmony", "figured-bass"}
_FIELDS = frozenset(
    {"step", "alter", "octave", "duration", "voice", "staff"}
    | {"chord", "grace", "cue", "unpitched", "rest", "notehead"}
)
_TAGS = (*_EVENTS, *_FIELDS, "measure", "tie", "tied", etree.Entity)
_TIES = {"start": "start", "stop": "stop"}
_PROSE = ("words", "text", "rehearsal", "display-text")

Fields = dict[str, str | None]
"""The text of each field inside an event. A tie adds its type, `start` or `stop`, as a field."""
Event = tuple[str, Element, Fields]


def events_by_measure(part: Element) -> Iterator[list[Event]]:
    """libxml2 filters the walk, and so passes over the layout elements that are most of a file."""
    events: list[Event] = []
    fields: Fields = {}
    is_open = False
    for element in part.iter(_TAGS):
        tag = element.tag
        if tag in _FIELDS:
            fields[tag] = element.text
        elif tag in _EVENTS:
            events.append((tag, element, fields := {}))
        elif tag == "measure":
            if element.getparent() is not part:
                raise refusal(element, "a <measure> lies inside another element")
            if is_open:
                yield events
            events, fields, is_open = [], {}, True
        elif tag is not etree.Entity:
            fields[_TIES.get(element.get("type"), "other tie")] = None
        elif (parent := element.getparent()).tag not in _PROSE:
            raise refusal(parent, f"the entity {element.text[:40]} is not expanded")
    if is_open:
        yield events
