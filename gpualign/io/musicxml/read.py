"""Puts the parts of a MusicXML score side by side, and settles how long each bar is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from gpualign.core.score import Score
from gpualign.io.bars import SLACK, Bar, Sheet, WrittenNote, place_notes
from gpualign.io.musicxml.abridge import Abridged, abridged
from gpualign.io.musicxml.attributes import meter_in
from gpualign.io.musicxml.document import (
    Element,
    OverLimitError,
    check_count,
    score_root,
    text_of,
    xml_in,
)
from gpualign.io.musicxml.events import Event, events_by_measure, notes_taken_from
from gpualign.io.musicxml.lengths import set_lengths
from gpualign.io.musicxml.mid_measure import cut_at_inner_bar_lines
from gpualign.io.musicxml.part import Extents, PartReader
from gpualign.io.repeats import unfolded
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in

_count_measures = etree.XPath("count(measure)")
_BAR_NUMBER = re.compile(r"\s*(\d{1,9})")


class _Part(NamedTuple):
    element: Element
    places: list[int] | None
    """The index of the bar that each of its measures belongs to, unless it has bars of its own."""


def read_musicxml(data: bytes, repeats: bool | None) -> Iterator[Score]:
    """The score in a `.musicxml`, `.xml` or `.mxl` file, with a part for each staff."""
    yield score_of(parse_musicxml(data), repeats)


def parse_musicxml(data: bytes) -> Sheet:
    """The score, at sounding pitch."""
    if (short := abridged(text := xml_in(data))).order:
        try:
            return _sheet_in(short)
        except OverLimitError:
            raise
        except GpualignError:
            # Only the whole text has the line numbers that a refusal needs.
            del short
    return _sheet_in(Abridged(text))


def _sheet_in(score: Abridged) -> Sheet:
    root, taken = score_root(score.text), notes_taken_from(score)
    headers, parts = _timewise(root) if root.tag == "score-timewise" else _partwise(root)
    titles = (text_of(root.find(path)) for path in ("work/work-title", "movement-title"))
    listed = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
    sheet = Sheet(
        [], [Bar() for _ in headers], title=", ".join(dict.fromkeys(filter(None, titles)))
    )
    sheet.instruments = []
    extents = [Extents() for _ in headers]
    divisions, repeated, marks = None, 0, []
    apart: list[WrittenNote] = []
    for player, part in enumerate(parts):
        measures = events_by_measure(part.element, taken)
        if part.places is None:
            bars = [Bar() for _ in part.element.iterfind("measure")]
            reader = PartReader(bars, len(sheet.staves), divisions)
            apart += _read_alone(reader, part.element, measures, bars)
        else:
            reader = PartReader(sheet.bars, len(sheet.staves), divisions)
            for at, events in zip(part.places, measures, strict=True):
                reader.read_measure(events, at, extents[at])
            marks.append(reader.signs.marks)
        check_count(repeated := repeated + reader.repeated, "notes in measure repeats")
        _add_staves(
            sheet, listed.get(part.element.get("id")), max(reader.attributes.staves, default=0)
        )
        sheet.instruments += [player] * (len(sheet.staves) - len(sheet.instruments))
        sheet.signature = sheet.signature or reader.signature
        divisions = reader.attributes.divisions
    set_lengths(sheet.bars, headers, extents)
    place_notes(apart, sheet.bars)
    _number_bars(sheet.bars, headers)
    if pieces := cut_at_inner_bar_lines(sheet.bars, marks):
        sheet.form = unfolded(pieces)
    return sheet


def _timewise(root: Element) -> tuple[list[Element], list[_Part]]:
    """Regroup the contents of each measure by part, as a partwise score has them."""
    headers = root.findall("measure")
    parts: dict[str, tuple[Element, list[int]]] = {}
    for at, header in enumerate(headers):
        for content in header.findall("part"):
            if (name := content.get("id", "")) not in parts:
                parts[name] = root.makeelement("part", id=name), []
            content.tag = "measure"
            part, places = parts[name]
            part.append(content)
            places.append(at)
    listed = (entry.get("id") for entry in root.iterfind("part-list/score-part"))
    return headers, [
        _Part(*parts[name]) for name in dict.fromkeys([*listed, *parts]) if name in parts
    ]


def _partwise(root: Element) -> tuple[list[Element], list[_Part]]:
    """Measures line up by position, or by their numbers in a part that leaves some out."""
    sizes = {part: int(_count_measures(part)) for part in root.iterchildren("part")}
    headers = list(max(sizes, key=sizes.__getitem__, default=root).iterchildren("measure"))
    numbered = {header.get("number"): at for at, header in enumerate(headers)}
    parts = []
    for part, size in sizes.items():
        places: list[int] | None = list(range(size))
        if 0 < size < len(headers) and _meters_differ(part.find("measure"), headers[0]):
            places = None
        elif size < len(headers) == len(numbered):
            by_number = [numbered.get(each.get("number"), -1) for each in part.iterfind("measure")]
            places = by_number if by_number == sorted(set(by_number) - {-1}) else places
        parts.append(_Part(part, places))
    return headers, parts


def _meters_differ(*measures: Element) -> bool:
    times = (measure.find("attributes/time") for measure in measures)
    meters = (meter_in(time) for time in times if time is not None)
    return len({meter.bar_ticks for meter in meters if meter}) > 1


def _read_alone(
    reader: PartReader, part: Element, measures: Iterator[list[Event]], bars: list[Bar]
) -> Iterator[WrittenNote]:
    """The notes of a part with bars of its own, with onsets from the start of the piece."""
    extents = [Extents() for _ in bars]
    for at, events in enumerate(measures):
        reader.read_measure(events, at, extents[at])
    set_lengths(bars, part.findall("measure"), extents)
    line = 0.0
    for bar in bars:
        for note in map(WrittenNote._make, bar.notes):
            yield note._replace(onset=line + note.onset)
        line += bar.length


def _add_staves(sheet: Sheet, entry: Element | None, count: int) -> None:
    """Name a part's staves from its entry in the part list."""
    name, first = "", len(sheet.staves)
    if entry is not None:
        name = text_of(entry.find("part-name")) or text_of(entry.find("*/instrument-name"))
        if (program := number_in(entry.findtext("*/midi-program", "").strip())) in range(1, 129):
            sheet.programs |= dict.fromkeys(range(first, first + count), int(program or 1) - 1)
    sheet.staves += [name] * count


def _number_bars(bars: list[Bar], headers: list[Element]) -> None:
    """The second half of a split bar, labelled `X1` or with its first half's number, has none."""
    number, length = None, 0.0
    for bar, header in zip(bars, headers, strict=True):
        found = _BAR_NUMBER.match(header.get("number", ""))
        if found and (int(found[1]) != number or length + bar.length > bar.full_length + SLACK):
            bar.number = number = int(found[1])
        length = bar.length
