"""Cuts MusicXML measures at the bar lines inside them, so that repeats can start and end there."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, pairwise

from gpualign.io.bars import HALF_TICK, SLACK, Bar, WrittenNote, place_notes
from gpualign.io.musicxml.abridge import RUN
from gpualign.io.musicxml.signs import Mark, Signs


def cut_at_inner_bar_lines(bars: list[Bar], marks_by_part: list[list[Mark]]) -> list[Bar]:
    """The pieces of all bars, with every sign read again. Empty if there is no such bar line."""
    inner = sorted(mark[1:] for marks in marks_by_part for mark in marks if _is_inner(mark))
    if not inner:
        return []
    starts = [[0.0] for _ in bars]
    for at, onset in inner:
        if starts[at][-1] + SLACK < onset < bars[at].length - SLACK:
            starts[at].append(onset)
    pieces = [piece for bar, some in zip(bars, starts, strict=True) for piece in _cut(bar, some)]
    firsts = [0, *accumulate(map(len, starts))]
    for marks in filter(None, marks_by_part):
        _read_again(marks, Signs(pieces), starts, firsts)
    return pieces


def _is_inner(mark: Mark) -> bool:
    """A bar line that names no location is inside its measure if notes lie on both sides."""
    if mark.element.tag != "barline":
        return False
    if (location := mark.element.get("location")) or not mark.onset:
        return bool(location == "middle")
    following = next(mark.element.itersiblings("note", RUN, "backup", "barline"), None)
    return following is not None and following.tag in ("note", RUN)


def _cut(bar: Bar, starts: list[float]) -> list[Bar]:
    pieces = [Bar(end - start, bar.meter) for start, end in pairwise([*starts, bar.length])]
    pieces[0].number, pieces[0].qpm = bar.number, bar.qpm
    place_notes(map(WrittenNote._make, bar.notes), pieces)
    return pieces


def _read_again(
    marks: list[Mark], signs: Signs, starts: list[list[float]], firsts: list[int]
) -> None:
    """A mark that is level with an inner bar line belongs to the side on which it is written."""
    by_piece, passed = defaultdict(list), None
    for mark in marks:
        element, at, onset = mark
        location, is_after = None, passed == (at, onset)
        if _is_inner(mark):
            is_after = not onset or element.find("ending[@type='start']") is not None
            location, passed = "left" if is_after else "right", (at, onset)
        piece = bisect_right(starts[at], onset + (SLACK if is_after else -SLACK), 1) - 1
        onset -= starts[at][piece]
        by_piece[firsts[at] + piece].append((element, onset * (onset > HALF_TICK), location))
    for piece in range(min(by_piece), max(by_piece) + 1):
        signs.enter(piece)
        for element, onset, location in by_piece.get(piece, ()):
            signs.read(element, piece, onset, location)
