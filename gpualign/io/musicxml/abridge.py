"""Takes the ordinary notes out of MusicXML text, so that each distinct one is parsed once.

Notes are most of a file, and without their layout a score has few different ones. A note with
anything that is not listed here stays where it is, for the XML parser to read.
"""

import re
from typing import NamedTuple

RUN = "run-of-notes"
"""The element that stands for notes in a row. Its text is their start and stop in `order`."""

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
    notes: bytes = b"<part/>"
    """A part with one measure, which holds each distinct note."""
    order: tuple[int, ...] = ()
    """Which of those each note that was taken out is."""


def abridged(text: bytes) -> Abridged:
    if _OTHER_ENCODING.match(text) or _DECLARED.search(text) or RUN.encode() in text:
        return Abridged(text)
    pieces = _NOTE.split(text)
    notes = list(zip(pieces[1::4], pieces[2::4], pieces[3::4], strict=True))
    places = {note: at for at, note in enumerate(dict.fromkeys(notes))}
    kept, start, run = [pieces[0]], 0, f"<{RUN}>%d %d</{RUN}>%b".encode()
    for stop, after in enumerate(pieces[4::4], 1):
        if after:
            kept.append(run % (start, stop, after))
            start = stop
    distinct = [b"<note>%b%b%b</note>" % (head, rest, ties or b"") for head, rest, ties in places]
    return Abridged(
        b"".join(kept),
        b"<part><measure>%b</measure></part>" % b"".join(distinct),
        tuple(map(places.__getitem__, notes)),
    )
