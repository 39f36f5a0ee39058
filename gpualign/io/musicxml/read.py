"""Puts the parts of a MusicXML score side by side, and settles how long each bar is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpualign.core.score import Score
from gpualign.io.bars import SLACK, Bar, Sheet
from gpualign.io.musicxml.document import Element, score_root, text_of
from gpualign.io.musicxml.lengths import set_lengths
from gpualign.io.musicxml.part import Measure, PartReader
from gpualign.io.sheets import score_of
from gpualign.support.table_reader import number_in


class _Part(NamedTuple):
    id: str | None
    measures: list[tuple[int, Element]]
    """The index of each bar that the part has, and the element that holds its notes there."""


def read_musicxml(data: bytes, repeats: bool | None) -> Iterator[Score]:
    """The score in a `.musicxml`, `.xml` or `.mxl` file, with a part for each staff."""
    yield score_of(parse_musicxml(data), repeats)


def parse_musicxml(data: bytes) -> Sheet:
    """The score, at sounding pitch."""
    root = score_root(data)
    headers, parts = _timewise(root) if root.tag == "score-timewise" else _partwise(root)
    titles = (text_of(root.find(path)) for path in ("work/work-title", "movement-title"))
    listed = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
    sheet = Sheet(
        [], [Bar() for _ in headers], title=", ".join(dict.fromkeys(filter(None, titles)))
    )
    sheet.instruments = []
    measures: list[list[Measure]] = [[] for _ in headers]
    divisions = None
    for player, part in enumerate(parts):
        reader = PartReader(sheet.bars, len(sheet.staves), divisions)
        for at, measure in part.measures:
            measures[at].append(reader.read_measure(measure, at))
        _add_staves(sheet, listed.get(part.id), max(reader.attributes.staves, default=0))
        sheet.instruments += [player] * (len(sheet.staves) - len(sheet.instruments))
        sheet.signature = sheet.signature or reader.signature
        divisions = reader.attributes.divisions
    set_lengths(sheet.bars, headers, measures)
    _number_bars(sheet.bars, headers)
    return sheet


def _timewise(root: Element) -> tuple[list[Element], list[_Part]]:
    headers = root.findall("measure")
    ids = [entry.get("id") for entry in root.iterfind("part-list/score-part")]
    parts = {name: _Part(name, []) for name in ids}
    for at, header in enumerate(headers):
        for part in header.iterfind("part"):
            name = part.get("id")
            parts.setdefault(name, _Part(name, [])).measures.append((at, part))
    return headers, list(parts.values())


def _partwise(root: Element) -> tuple[list[Element], list[_Part]]:
    """Measures line up by position, or by their numbers in a part that leaves some out."""
    found = [(part.get("id"), part.findall("measure")) for part in root.iterfind("part")]
    headers = max((measures for _, measures in found), key=len, default=[])
    numbered = {header.get("number"): at for at, header in enumerate(headers)}
    parts = []
    for name, measures in found:
        places = list(range(len(measures)))
        if len(measures) < len(headers) == len(numbered):
            by_number = [numbered.get(measure.get("number"), -1) for measure in measures]
            places = by_number if by_number == sorted(set(by_number) - {-1}) else places
        parts.append(_Part(name, list(zip(places, measures, strict=True))))
    return headers, parts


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
        found = re.match(r"\s*(\d{1,9})", header.get("number", ""))
        if found and (int(found[1]) != number or length + bar.length > bar.full_length + SLACK):
            bar.number = number = int(found[1])
        length = bar.length
