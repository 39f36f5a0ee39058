"""The marks of a MusicXML measure that are not notes: repeats, endings, jumps and tempo."""

import re
from typing import NamedTuple

from gpualign.io.bars import MAX_PASSES, Bar
from gpualign.io.musicxml.document import Element
from gpualign.io.musicxml.notes import QUARTERS
from gpualign.io.repeats import SIGNS, sign_in
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in


class Mark(NamedTuple):
    element: Element
    at: int
    onset: float


class Signs:
    """Reads the marks of one part into the bars that all parts share."""

    def __init__(self, bars: list[Bar]) -> None:
        self._bars = bars
        self.endings: frozenset[int] = frozenset()
        self.marks: list[Mark] = []

    def enter(self, at: int) -> None:
        """Carry an open volta bracket into this bar."""
        self._bars[at].endings = self._bars[at].endings or self.endings

    def read(self, element: Element, at: int, onset: float, location: str | None = None) -> None:
        """`location` overrides that of a bar line."""
        self.marks.append(Mark(element, at, onset))
        if element.tag == "barline":
            self._read_barline(element, at, not onset, location or element.get("location"))
        else:
            self._read_mark(element, at, not onset)

    def _read_barline(
        self, barline: Element, at: int, is_at_start: bool, location: str | None
    ) -> None:
        bar, repeat, ending = self._bars[at], barline.find("repeat"), barline.find("ending")
        is_left = location == "left" or (is_at_start and location is None)
        if repeat is not None and repeat.get("direction") == "forward":
            # A sign on the right bar line opens the next bar.
            if location != "right":
                bar.opens_repeat, self.endings = True, frozenset()
            elif at + 1 < len(self._bars):
                self._bars[at + 1].opens_repeat = True
        if ending is not None and ending.get("type") == "start":
            bar.endings = self.endings = _passes_in(ending.get("number") or ending.text or "")
        elif ending is not None:
            self.endings = frozenset()
        if repeat is not None and repeat.get("direction") == "backward":
            if not re.fullmatch(r"\d{1,12}", times := repeat.get("times", "2").strip()):
                raise GpualignError(f"{times[:20]!r} is not a number of times to repeat")
            if location == "left" and at:
                self._bars[at - 1].passes = max(int(times), 2)
            else:
                bar.passes, self.endings = max(int(times), 2), frozenset()
        if not is_left and at + 1 < len(self._bars):
            bar = self._bars[at + 1]
        bar.signs |= {glyph.tag for glyph in barline.iter("segno", "coda")}

    def _read_mark(self, mark: Element, at: int, is_at_start: bool) -> None:
        """Read a `<sound>`, or the words or symbol that stand for one in many files."""
        bar = self._bars[at]
        if mark.tag == "sound":
            bar.signs |= {name for name, value in mark.items() if name in SIGNS and value != "no"}
            bar.qpm = number_in(mark.get("tempo", "")) or bar.qpm
        elif mark.tag == "metronome":
            beat = QUARTERS.get(mark.findtext("beat-unit", ""), 0)
            beat *= 1 if mark.find("beat-unit-dot") is None else 1.5
            bar.qpm = bar.qpm or beat * (number_in(mark.findtext("per-minute", "")) or 0)
        elif mark.tag == "words":
            if sign := sign_in(mark.text or ""):
                bar.signs.add(sign)
        elif mark.getparent().tag != "barline" and mark.find("../../sound") is None:
            bar.signs.add("tocoda" if mark.tag == "coda" and not is_at_start else mark.tag)


def _passes_in(text: str) -> frozenset[int]:
    """Read `1`, `1, 2` or `1-3`."""
    spans = re.findall(r"(\d{1,9})(?:\.?\s*[-–]\s*(\d{1,9}))?", text[:400])
    return frozenset(
        number
        for first, last in spans
        for number in range(int(first), int(last or first) + 1)[: MAX_PASSES + 1]
    )
