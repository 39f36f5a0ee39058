"""Takes the ordinary notes out of MusicXML text, so that what they share is parsed once.

Notes are most of a file, and without their layout a score has few different ones. A note with
anything that is not listed here stays where it is, for the XML parser to read.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, count
from typing import Any, NamedTuple

RUN = "run-of-notes"
"""The element that stands for notes in a row. Its text is its index in `runs`."""

# A note's only attribute that matters is `print-object`, so one with a p in them is left alone.
_OPENING = rb"<note(?=[\s>])[^<>p/]*+>\s*+"
_KEPT = rb"((?:<(?!stem|beam|not[ae]|lyric|/note|[!?])[^<]*+)*+)"
_STEM = rb"(?:<stem[^<]*+</stem>\s*+)?+"
_DROPPED = (
    rb"(?:<(?:/(?!note)|beam|notations|slur|lyric|syllabic|text|extend|articulations|stacca"
    rb"|accent|tenuto|fermata|tuplet|ornaments|trill-mark)[^<]*+)*+"
)
_TIES = rb"(?:((?:<tied [^<>]*+(?<=/)>\s*+)++)" + _DROPPED + rb")?+"
_NOTE = re.compile(_OPENING + _KEPT + _STEM + _KEPT + _DROPPED + _TIES + rb"</note>\s*+")

# In CDATA, under a file's own declarations or in another encoding, bytes may not be as they seem.
_DECLARED = re.compile(rb"<!(?!--|DOCTYPE)")
_OTHER_ENCODING = re.compile(rb"""[^>]*encoding\s*=\s*["'](?!(?i:utf-8)["'])""")


class Abridged(NamedTuple):
    text: bytes
    halves: bytes = b""
    """A part with one measure, which has a `<note>` for each distinct pitch and each rhythm."""
    notes: Sequence[tuple[int, int]] = ()
    """The two halves of each distinct note."""
    order: Sequence[int] = ()
    """Which of those each note that was taken out is."""
    runs: Sequence[int] = ()
    """Where each run starts in `order`, and where the last stops."""


def abridged(text: bytes) -> Abridged:
    pieces = _NOTE.split(text)
    between = pieces[::4]
    rest = b"".join(between)
    if _OTHER_ENCODING.match(rest) or _DECLARED.search(rest) or RUN.encode() in rest:
        return Abridged(text)
    distinct, halves = _numbering(), _numbering()
    contents = zip(pieces[1::4], pieces[2::4], pieces[3::4], strict=True)
    order, notes = list(map(distinct.__getitem__, contents)), []
    for head, tail, ties in distinct:
        before, _, inside = head.partition(b"<pitch>")
        pitch, closing, after = inside.partition(b"</pitch>")
        if not closing:
            before, pitch = head, b""
        notes.append((halves[pitch], halves[before + after + tail + (ties or b"")]))
    stops = list(compress(count(1), between[1:]))
    kept = map(f"<{RUN}>%d</{RUN}>%b".encode().__mod__, enumerate(filter(None, between[1:])))
    part = b"<part><measure><note>%b</note></measure></part>" % b"</note><note>".join(halves)
    return Abridged(b"".join([between[0], *kept]), part, notes, order, [0, *stops])


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(count().__next__)
