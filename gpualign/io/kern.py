"""Humdrum **kern, in which each spine (column) is a voice and each line is a point in time.

partitura's reader is not used: it gives grace notes a duration, which puts the staves out of step,
and it loses ties between chords, repeats and the mode.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from gpualign.core.notation import Key, Meter, semitones_above_c
from gpualign.io.bars import Bar, Sheet, WrittenNote, key_of, meter_of
from gpualign.support.errors import GpualignError

_QUARTER = lcm(*range(1, 33)) << 12
"""Units of time to the quarter note, in which tuplets and dots are whole numbers."""

_LENGTH = re.compile(r"(\d+)(?:%(\d+))?")
_PITCH = re.compile(r"([a-gA-G])\1*")


class _Event(NamedTuple):
    length: int
    pitch: int | None
    tied: bool


@dataclass
class _Spine:
    staff: int | None
    """None for a spine that holds no notes, such as lyrics or dynamics."""
    busy_until: int = 0


def parse_kern(text: str) -> Iterator[Sheet]:
    """Yield each score in the text. Kern is always written at sounding pitch."""
    scores: list[_Score] = []
    titles: dict[int, str] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        is_open = bool(scores and scores[-1].spines)
        if title := re.match(r"!!!OTL[^:]*:(.*)", line):
            titles.setdefault(len(scores) - is_open, title[1].strip())
        elif line.startswith("!") or not line.strip():
            continue
        elif is_open:
            try:
                scores[-1].read(list(filter(None, map(str.strip, line.split("\t")))))
            except GpualignError as error:
                raise GpualignError(f"line {number}: {error}") from None
        elif "**kern" in line.split():
            scores.append(_Score(line.split()))
    if not scores:
        raise GpualignError("not a Humdrum file with a **kern spine")
    for index, score in enumerate(scores):
        # A title may also follow its score.
        yield score.sheet(titles.get(index) or titles.get(len(scores), ""))


class _Score:
    def __init__(self, kinds: list[str]) -> None:
        self.staves = [""] * kinds.count("**kern")
        # The top staff is on the right.
        staff = reversed(range(len(self.staves)))
        self.spines = [_Spine(next(staff) if kind == "**kern" else None) for kind in kinds]
        self.now = self.bar_start = 0
        self.bars = [Bar()]
        self.meter: Meter | None = None
        self.key: Key | None = None
        self.signature: Key | None = None
        self.sections: dict[str, list[Bar]] = {}
        self.section: list[Bar] = []
        self.form: list[str] = []

    def sheet(self, title: str) -> Sheet:
        self._close_bar()
        form = None
        if self.form and all(name in self.sections for name in self.form):
            form = (bar for name in self.form for bar in self.sections[name])
        return Sheet(self.staves, self.bars[:-1], self.key or self.signature, title, form)

    def read(self, tokens: list[str]) -> None:
        if tokens[0].startswith("="):
            self._read_bar_line(" ".join(tokens))
        elif len(tokens) != len(self.spines):
            raise GpualignError(
                f"{len(tokens)} tab-separated columns, where {len(self.spines)} are due"
            )
        elif tokens[0].startswith("*"):
            for spine, token in zip(self.spines, tokens, strict=True):
                if spine.staff is not None:
                    self._interpret(token, spine.staff)
            self._rearrange(tokens)
        else:
            self._read_notes(tokens)

    def _read_notes(self, tokens: list[str]) -> None:
        lengths = []
        for spine, token in zip(self.spines, tokens, strict=True):
            if spine.staff is None or token == ".":
                continue
            events = _events(token)
            onset = (self.now - self.bar_start) / _QUARTER
            self.bars[-1].notes += [
                WrittenNote(spine.staff, onset, length / _QUARTER, pitch, tied)
                for length, pitch, tied in events
                if length and pitch is not None
            ]
            spine.busy_until = self.now + events[0].length
            lengths.append(events[0].length)
        if lengths and all(lengths):
            self.now = min(spine.busy_until for spine in self.spines if spine.busy_until > self.now)

    def _read_bar_line(self, text: str) -> None:
        self._close_bar()
        if re.search(r":[|!]", text) and len(self.bars) > 1:
            self.bars[-2].passes = 2
        if re.search(r"[|!]:", text):
            self.bars[-1].opens_repeat = True

    def _close_bar(self) -> None:
        if self.now > self.bar_start:
            bar = self.bars[-1]
            bar.length, bar.meter = (self.now - self.bar_start) / _QUARTER, self.meter
            self.section.append(bar)
            self.bars.append(Bar())
            self.bar_start = self.now

    def _interpret(self, token: str, staff: int) -> None:
        if found := re.match(r"\*M(\d\d?)/(\d\d?)", token):
            self._close_bar()
            self.meter = meter_of(int(found[1]), int(found[2]))
        elif found := re.match(r"\*MM(\d{1,3}(\.\d+)?)", token):
            self.bars[-1].qpm = float(found[1])
        elif found := re.match(r"\*([a-gA-G])([#-]?):", token):
            tonic = semitones_above_c(found[1] + found[2]) % 12
            self.key = self.key or (None if self.now else Key(tonic, found[1].islower()))
        elif token.startswith("*k["):
            self.signature = self.signature or key_of(token.count("#") - token.count("-"))
        elif found := re.fullmatch(r"\*>\[(.*)\]", token):
            self.form = [name.strip() for name in found[1].split(",")]
        elif token.startswith("*>") and "[" not in token:
            self._close_bar()
            self.section = self.sections[token[2:]] = []
        elif token.startswith('*I"'):
            self.staves[staff] = token[3:]
        elif re.match(r"\*I[a-z]", token):
            self.staves[staff] = self.staves[staff] or token[2:]

    def _rearrange(self, tokens: list[str]) -> None:
        """Split, join, add, end and swap spines."""
        old = self.spines.copy()
        if len(swapped := [at for at, token in enumerate(tokens) if token == "*x"]) == 2:
            left, right = swapped
            old[left], old[right] = old[right], old[left]
        self.spines = []
        for spine, token, before in zip(old, tokens, ["", *tokens], strict=False):
            if token == "*-" or token == before == "*v":
                continue
            if token == "**kern":
                spine.staff = len(self.staves)
                self.staves.append("")
            self.spines.append(spine)
            if token in ("*^", "*+"):
                self.spines.append(replace(spine) if token == "*^" else _Spine(None))


@lru_cache(maxsize=4096)
def _events(token: str) -> list[_Event]:
    """The notes of a chord, or the one note or rest. A grace note has no length."""
    events: list[_Event] = []
    for text in token.split():
        if "q" in text.lower():
            length = 0
        elif found := _LENGTH.search(text):
            length = _length_of(found[1], found[2] or "1", text.count("."))
        elif events:
            length = events[0].length
        else:
            raise GpualignError(f"{text[:40]!r} has no duration")
        pitch = None
        if "r" not in text and (found := _PITCH.search(text)):
            octave = 4 + len(found[0]) if found[1].islower() else 5 - len(found[0])
            pitch = 12 * octave + semitones_above_c(found[1]) + text.count("#") - text.count("-")
        events.append(_Event(length, pitch, "[" in text or "_" in text))
    return events


def _length_of(reciprocal: str, wholes: str, dots: int) -> int:
    """`4` is a quarter of a whole note, `3%2` a third of two, `0` a breve and `00` a long."""
    if len(reciprocal) > 4 or len(wholes) > 4 or dots > 8:
        raise GpualignError("a duration is out of range")
    whole = 4 * _QUARTER
    plain = whole * int(wholes) // int(reciprocal) if int(reciprocal) else whole << len(reciprocal)
    return 2 * plain - (plain >> dots)
