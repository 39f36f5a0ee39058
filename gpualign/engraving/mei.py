"""Writes a synopsis as MEI for verovio. No text of the user's goes into it.

Two aligned melodies share neither rhythm nor bar lines. So each symbol keeps its written value,
and `@num` and `@numbase` scale the time that it takes up to that of its columns. Bar lines stand
within each staff, and an MEI measure is only a stretch that is not broken between systems.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median
from typing import NamedTuple

from gpualign.engraving.rhythm import Beam, Tuplet
from gpualign.engraving.staff import Bar, Staff, Symbol
from gpualign.engraving.synopsis import COLOURS, Synopsis
from gpualign.support.picture import GREY, INK

QUARTER = 96
NARROWEST, USUAL, WIDEST = 24, 48, 192
"""The time between two columns, where `QUARTER` is a quarter note."""
USUAL_COLUMNS = 18
"""Longer measures would leave some systems crowded and others nearly empty."""
_DURATIONS = ("breve", "1", "2", "4", "8", "16", "32", "64", "128")
_ACCIDENTALS = ("ff", "f", "n", "s", "x")


class _Mark(NamedTuple):
    """A symbol in its column."""

    column: int
    symbol: Symbol
    bar: Bar
    link: int
    colour: str

    @property
    def opens_bar(self) -> bool:
        return self.symbol is self.bar.symbols[0]


def mei_of(synopsis: Synopsis, most_columns: int) -> str:
    """`most_columns` is as many as a system is sure to have room for."""
    rows, times = _in_columns(synopsis)
    layers = [
        _Layer(number, staff, row, times, synopsis.is_whole and not synopsis.links_left_out)
        for number, (staff, row) in enumerate(zip(synopsis.staves, rows, strict=True), 1)
    ]
    for layer in layers:
        layer.draw_bar_lines_with(layers[0] if layer is layers[-1] else layers[-1])
    measures = "".join(
        _measure(layers, each) for each in _measures(layers, len(times) - 1, most_columns)
    )
    group = 'symbol="bracket" bar.thru="false"' * (len(layers) > 1)
    return (
        '<mei xmlns="http://www.music-encoding.org/ns/mei" meiversion="5.0"><meiHead><fileDesc>'
        "<titleStmt><title/></titleStmt><pubStmt/></fileDesc></meiHead><music><body><mdiv><score>"
        f"<scoreDef><staffGrp {group}>{''.join(layer.definition() for layer in layers)}</staffGrp>"
        f"</scoreDef><section>{measures}</section></score></mdiv></body></music></mei>"
    )


def _measure(layers: list["_Layer"], columns: range) -> str:
    """A bar line that all staves share is the measure's own, which ends a system more neatly."""
    forms = {layer.bar_line_before(columns.stop) for layer in layers}
    right = forms.pop() if len(forms) == 1 else "invis"
    staves = "".join(layer.staff(columns, is_closed=right != "invis") for layer in layers)
    signs = "".join(sign for layer in layers for sign in layer.signs(columns))
    return f'<measure right="{right}">{staves}{signs}</measure>'


def _in_columns(synopsis: Synopsis) -> tuple[list[list[_Mark]], list[int]]:
    """Each staff's marks, and the time of each column and of the end."""
    rows = []
    for side, staff in enumerate(synopsis.staves):
        onsets, pace, row = synopsis.melodies[side].onsets.tolist(), synopsis.paces[side], []
        for bar in staff.bars:
            for symbol in bar.symbols:
                x, link = synopsis.places[side][symbol.note]
                row.append(
                    (round(x + (symbol.tick - onsets[symbol.note]) * pace, 9), symbol, bar, link)
                )
        rows.append(row)
    xs = sorted({x for row in rows for x, *_ in row})
    gaps = [right - left for left, right in pairwise([*xs, synopsis.edges[-1]])]
    columns, scale = {x: column for column, x in enumerate(xs)}, USUAL / (median(gaps) or 1)
    marks = [
        [
            _Mark(columns[x], symbol, bar, link, COLOURS[synopsis.links[link].kind])
            for x, symbol, bar, link in row
        ]
        for row in rows
    ]
    widths = (min(max(round(gap * scale), NARROWEST), WIDEST) for gap in gaps)
    return marks, list(accumulate(widths, initial=0))


def _measures(layers: list["_Layer"], count: int, most: int) -> Iterator[range]:
    """Break at the lowest staff's bar lines, and between beams, where that is possible."""

    def merit(column: int) -> int:
        if any(column in layer.within_groups for layer in layers):
            return 0
        return 3 if column in layers[-1].openings else 1 + (column in layers[0].openings)

    start = 0
    while start < count:
        within = range(start + 1, min(start + most, count) + 1)
        usual, late = within[:USUAL_COLUMNS], within[min(most, USUAL_COLUMNS) // 3 :]
        stop = next((column for column in usual if column == count or merit(column) == 3), None)
        stop = stop or max(late, key=lambda c: (merit(c) > 0, -max(c - usual[-1], 0), merit(c), c))
        yield range(start, stop)
        start = stop


class _Layer:
    def __init__(
        self, number: int, staff: Staff, marks: list[_Mark], times: list[int], ends: bool
    ) -> None:
        self._number, self._staff, self._marks, self._times = number, staff, marks, times
        self._columns = [mark.column for mark in marks]
        self.openings = {mark.column for mark in marks[1:] if mark.opens_bar}
        self.within_groups = {
            column
            for left, right in pairwise(marks)
            if not right.opens_bar and {*left.symbol.value.groups} & {*right.symbol.value.groups}
            for column in range(left.column + 1, right.column + 1)
        }
        following = [*self._columns[1:], len(times) - 1]
        self._bar_lines = {
            at: end
            for at, (mark, end) in enumerate(zip(marks, following, strict=False))
            if mark.bar.closed and mark.symbol is mark.bar.symbols[-1]
        }
        """By the mark before it, the column that each bar line precedes."""
        self._last_line = "end" if ends else "single"
        if ends and marks:
            self._bar_lines[len(marks) - 1] = len(times) - 1

    def draw_bar_lines_with(self, other: "_Layer") -> None:
        """A bar line that may stand anywhere in a gap goes under one of the other staff."""
        theirs = sorted(other._bar_lines.values())
        for at, latest in self._bar_lines.items():
            shared = theirs[bisect_right(theirs, self._columns[at]) : bisect_right(theirs, latest)]
            self._bar_lines[at] = shared[-1] if shared else latest

    def definition(self) -> str:
        (sign, line), fifths = self._staff.clef, self._staff.fifths
        signature = f"{abs(fifths)}{'s' if fifths > 0 else 'f'}" if fifths else "0"
        meter = self._staff.bars and self._staff.bars[0].meter
        return (
            f'<staffDef n="{self._number}" lines="5" clef.shape="{sign}" clef.line="{line}" '
            f'keysig="{signature}"'
            + (f' meter.count="{meter.beats}" meter.unit="{meter.unit}"/>' if meter else "/>")
        )

    def bar_line_before(self, column: int) -> str:
        at = bisect_left(self._columns, column) - 1
        if self._bar_lines.get(at) != column:
            return "invis"
        return "single" if at + 1 < len(self._marks) else self._last_line

    def staff(self, columns: range, *, is_closed: bool) -> str:
        times, parts, run = self._times, list[str](), list[tuple[int, int]]()
        now, marks = times[columns.start], self._within(columns)
        # The bar line after the mark before may lie in this measure.
        for at in range(max(marks.start - 1, 0), marks.stop):
            line = self._bar_lines.get(at, -1)
            has_line = columns.start < line <= columns.stop - is_closed
            following = self._marks[at + 1] if at + 1 < len(self._marks) else None
            end = min(following.column if following else columns.stop, columns.stop)
            until = times[line if has_line else end]
            # A time signature would go before a bar line that had the same time.
            until -= bool(has_line and following and following.bar.meter and line < columns.stop)
            if at in marks:
                mark = self._marks[at]
                parts.append(_space(times[mark.column] - now))
                if at and mark.opens_bar and (meter := mark.bar.meter):
                    parts.append(f'<meterSig count="{meter.beats}" unit="{meter.unit}"/>')
                run.append((at, until - times[mark.column]))
                now = until
                if at + 1 == marks.stop or (following and following.opens_bar):
                    parts.append(self._grouped(run, 0))
                    run = []
            if has_line:
                parts += [_space(until - now), f'<barLine form="{self.bar_line_before(line)}"/>']
                now = until
        parts.append(_space(times[columns.stop] - now))
        return f'<staff n="{self._number}"><layer n="1">{"".join(parts)}</layer></staff>'

    def signs(self, columns: range) -> Iterator[str]:
        """Ties, and bar numbers."""
        for at in self._within(columns):
            mark, start = self._marks[at], f'startid="#s{self._number}-{at}"'
            if mark.symbol.tied_on:
                yield f'<tie {start} endid="#s{self._number}-{at + 1}"{_coloured(mark.colour)}/>'
            if mark.opens_bar and mark.bar.number:
                yield (
                    f'<dir {start} staff="{self._number}" place="above" vgrp="{self._number}" '
                    f'color="{GREY}"><rend fontsize="x-small">{mark.bar.number}</rend></dir>'
                )

    def _within(self, columns: range) -> range:
        return range(*(bisect_left(self._columns, end) for end in (columns.start, columns.stop)))

    def _grouped(self, run: Sequence[tuple[int, int]], depth: int) -> str:
        """Marks of one bar, with their times, inside their beams and tuplets."""
        parts: list[str] = []
        for groups, alike in groupby(
            run, lambda each: self._marks[each[0]].symbol.value.groups[depth : depth + 1]
        ):
            members = list(alike)
            if not groups:
                parts += (self._symbol(*each) for each in members)
                continue
            inner, tints = (
                self._grouped(members, depth + 1),
                {self._marks[at].colour for at, _ in members},
            )
            colour = _coloured(tints.pop()) if len(tints) == 1 else ""
            match groups[0]:
                case Tuplet(_, _, actual, normal):
                    inner = f'<tuplet num="{actual}" numbase="{normal}"{colour}>{inner}</tuplet>'
                case Beam() if len(members) > 1:
                    inner = f"<beam{colour}>{inner}</beam>"
            parts.append(inner)
        return "".join(parts)

    def _symbol(self, at: int, time: int) -> str:
        mark = self._marks[at]
        value, pitch = mark.symbol.value, mark.symbol.pitch
        scale = value.quarters * QUARTER / time
        shared = (
            f'xml:id="s{self._number}-{at}" dur="{_DURATIONS[value.flags + 3]}" '
            f'num="{scale.numerator}" numbase="{scale.denominator}"{_coloured(mark.colour)}'
        ) + f' dots="{value.dots}"' * bool(value.dots)
        if pitch is None:
            return f"<rest {shared}/>"
        shared += f' accid="{_ACCIDENTALS[pitch.alteration + 2]}"' * mark.symbol.accidental
        shared += ' stem.visible="false"' * self._staff.stemless
        # The type becomes a class in the SVG, by which a page follows the notes that sound.
        shared += f' type="k{mark.link}"' * (not mark.symbol.tied_from)
        return f'<note pname="{pitch.letter.lower()}" oct="{pitch.octave}" {shared}/>'


def _space(time: int) -> str:
    return f'<space dur="4" num="{QUARTER}" numbase="{time}"/>' if time > 0 else ""


def _coloured(colour: str) -> str:
    return "" if colour == INK else f' color="{colour}"'
