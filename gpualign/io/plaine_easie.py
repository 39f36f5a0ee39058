"""Plaine & Easie Code, version 1 (IAML and RISM), in which libraries catalogue incipits."""

import re

from gpualign.core.notation import TICKS, Meter, semitones_above_c
from gpualign.io.bar_numbers import number_bars
from gpualign.io.bars import Bar, Sheet, WrittenNote, key_of, meter_of, spelling_of
from gpualign.support.errors import GpualignError

MAX_SIZE = 10_000
"""The limit on an incipit's characters, and on its notes and bars once shortcuts are expanded."""

_QUARTERS = {digit: 16 / 2**halvings for halvings, digit in enumerate("0912486357")}
_SHARPS = {"xx": 2, "x": 1, "n": 0, "b": -1, "bb": -2}
_TIME = r"[co][./]{0,2}(?:\d\d?(?:/\d\d?)?)?|\d\d?(?:/\d\d?)?|nd"
_TOKEN = re.compile(
    rf"""
    (?P<note> [A-G-] ) | (?P<rhythm> (?:\d\.{{0,4}})+ ) | (?P<octave> '{{1,4}} | ,{{1,3}} )
    | (?P<accidental> xx? | bb? | n ) | (?P<bar> :?//?:? ) | (?P<tie> \+ ) | (?P<chord> \^ )
    | (?P<grace> qq | [gqr] ) | (?P<open> \( ) | (?P<close> (?:;\d\d?}}?)?\) )
    | (?P<figure> ! ) | (?P<again> f ) | (?P<same_bar> i ) | (?P<bar_rest> =\d{{0,4}} )
    | (?P<key> \$(?:[xbn][A-G\[\]]*)? ) | (?P<time> @(?:{_TIME})? )
    | %[CFGg][-+*:][1-5] | [{{}}t\s] | ~[?+t]\s*$ | (?P<stray> . )
    """,
    re.VERBOSE | re.ASCII,
)
_AS_ASCII = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "”": "''", "“": "''", "–": "-", "−": "-", "\u00a0": " "}
)


def parse_incipit(data: str, key: str = "", time: str = "") -> Sheet:
    """Read an incipit, with its signatures given apart or written in, as in `$bB@3/4 '4FGA`.

    The code is at sounding pitch whatever the clef. Grace notes are left out.

    >>> [note.pitch for note in parse_incipit("%G-2$xF@3/4 '4F''8C'B4nF/").bars[0].notes]
    [66, 72, 71, 65]
    """
    if len(data) > MAX_SIZE:
        raise GpualignError(f"the incipit is over the limit of {MAX_SIZE:,} characters")
    incipit = _Incipit(_signature_in(key), _meter_in(time))
    for token in _TOKEN.finditer(data.translate(_AS_ASCII)):
        try:
            incipit.read(token.lastgroup, token[0])
        except GpualignError as error:
            raise GpualignError(f"character {token.start() + 1} of the incipit: {error}") from None
    return incipit.sheet()


def _signature_in(text: str) -> dict[str, int]:
    """The sharps on each letter. Square brackets mark those that the cataloguer supplied."""
    found = re.fullmatch(r"n[A-G]*|([xb]?)((?<=.)[A-G]*)?", re.sub(r"[$\[\]\s]", "", text))
    if not found:
        raise GpualignError(f"{text[:40]!r} is not a key signature; write it like xFC or bBEA")
    return dict.fromkeys(found[2] or "", 1 if found[1] == "x" else -1)


def _meter_in(text: str) -> Meter | None:
    """The first of alternating meters. Other mensuration signs than c and c/ give none."""
    sign = re.split(r"[;| ]", text.strip("@ ").lower().replace(" /", "/").replace("/ ", "/"))[0]
    if sign and not re.fullmatch(_TIME, sign):
        raise GpualignError(f"{text[:40]!r} is not a time signature; write it like 3/4 or c/")
    found = re.search(r"(\d+)/(\d+)", {"c": "4/4", "c/": "2/2"}.get(sign, sign))
    return meter_of(int(found[1]), int(found[2])) if found else None


class _Incipit:
    """The octave and the rhythm stay in force until the next are written."""

    def __init__(self, key: dict[str, int], meter: Meter | None) -> None:
        self.key = self.first_key = key
        self.meter = meter
        self.bars = [Bar(meter=meter)]
        self.size = 0
        self.octave, self.rhythm, self.beat = 4, [1.0], 0
        self.accidental: int | None = None
        self.accidentals: dict[int, int] = {}
        self.tied: dict[int, int] = {}
        self.held: dict[int, int] = {}
        """The sharps on the notes tied into this chord, which it keeps across a bar line."""
        self.chord: list[int] = []
        """Where the notes of the latest chord are in the latest bar that has notes."""
        self.chord_bar = self.bars[0]
        self.joins_chord = self.was_grace = False
        self.grace = self.previous = ""
        self.group: tuple[float, int, float] | None = None
        """Where a bracket opened, as a time and a count of notes, and the value before it."""
        self.group_events = 0
        self.group_has_rhythm = False
        self.figure_start: tuple[float, int] | None = None
        self.figure: Bar | None = None

    def sheet(self) -> Sheet:
        if self.group:
            raise GpualignError("the incipit has a ( that is never closed")
        bars = [bar for bar in self.bars if bar.length]
        number_bars(bars)
        return Sheet([""], bars, key_of(sum(self.first_key.values())))

    def read(self, kind: str | None, text: str) -> None:
        bar = self.bars[-1]
        match kind:
            case "note":
                self._add_note(text)
            case "rhythm":
                values = re.findall(r"(\d)(\.*)", "4" if text == "7." else text)
                self.rhythm = [_QUARTERS[d] * (2 - 0.5 ** len(dots)) for d, dots in values]
                self.beat = 0
                self.group_has_rhythm |= not self.group_events
            case "octave":
                self.octave = 3 + len(text) if text[0] == "'" else 4 - len(text)
            case "accidental":
                self.accidental = _SHARPS[text]
            case "bar":
                self._add_bar_line(text)
            case "tie":
                self._tie()
            case "chord":
                self.joins_chord = True
            case "grace":
                self.grace = "" if text == "r" else "qq" if self.grace == "qq" else text
            case "open" if not self.group:
                total = self.rhythm[0] if self.previous == "rhythm" else 0.0
                self.group = bar.length, len(bar.notes), total
                self.group_events, self.group_has_rhythm = 0, False
            case "close" if self.group:
                self._close_group(*self.group, int(text.strip(";})") or 0))
            case "figure":
                self._mark_figure()
            case "again" if self.figure and self.previous in ("figure", "again"):
                self._append(self.figure)
            case "same_bar" if len(self.bars) > 1 and not bar.length:
                self._append(self.bars[-2])
            case "bar_rest" if not bar.length:
                for _ in range(int(text[1:] or 1)):
                    self._add_bar_line("/")
                    self._append(Bar(self.meter.bar_ticks / TICKS if self.meter else 4.0))
            case "key":
                self.key, self.accidentals = _signature_in(text), {}
                self.first_key = self.first_key if self.size else self.key
            case "time":
                self.meter = _meter_in(text)
                bar.meter = bar.meter if bar.length else self.meter
            case None:
                return
            case _:
                raise GpualignError(f"{text!r} is out of place")
        self.previous = self.previous if kind == "octave" else kind or ""

    def _add_note(self, letter: str) -> None:
        bar, joins = self.bars[-1], self.joins_chord
        if joins and (letter == "-" or not (self.was_grace or (self.chord and bar.notes))):
            raise GpualignError("^ must stand between two notes")
        if not joins:
            self.was_grace, self.chord, self.chord_bar = bool(self.grace), [], bar
            length = self.rhythm[self.beat % len(self.rhythm)]
            self.beat += self.grace != "g"
            onset = bar.length
            if not self.grace:
                self._append(Bar(length))
                self.group_events += 1
                self.held, self.tied = self.tied, {}
        elif self.chord:
            onset, length = bar.notes[-1].onset, bar.notes[-1].length
        if letter != "-":
            natural = 12 * (self.octave + 1) + semitones_above_c(letter)
            if (sharps := self.accidental) is not None:
                self.accidentals[natural] = sharps
            else:
                in_bar = self.accidentals.get(natural, self.key.get(letter, 0))
                sharps = self.held.get(natural, in_bar)
            if not self.was_grace:
                self.chord.append(len(bar.notes))
                spelling = spelling_of(letter, sharps)
                bar.notes.append(
                    WrittenNote(0, onset, length, natural + sharps, False, 0, spelling)
                )
        self.accidental, self.joins_chord = None, False
        self.grace = self.grace if self.grace == "qq" else ""

    def _tie(self) -> None:
        for at in self.chord:
            note = self.chord_bar.notes[at] = self.chord_bar.notes[at]._replace(tied=True)
            sharps = (note.spelling + 1) // 7
            self.tied[note.pitch - sharps] = sharps

    def _append(self, passage: Bar) -> None:
        self.size += len(passage.notes) + 1
        if self.size > MAX_SIZE:
            raise GpualignError(f"written out, it is over the limit of {MAX_SIZE:,} notes")
        bar = self.bars[-1]
        if passage.notes:
            bar.notes += [note._replace(onset=bar.length + note.onset) for note in passage.notes]
            self.chord, self.chord_bar = [len(bar.notes) - 1], bar
        bar.length += passage.length

    def _add_bar_line(self, text: str) -> None:
        if self.group or self.figure_start:
            raise GpualignError(f"a {'(' if self.group else '!'} is still open at the bar line")
        if self.bars[-1].length:
            self.bars.append(Bar(meter=self.meter))
        if text[0] == ":" and len(self.bars) > 1:
            self.bars[-2].passes = 2
        self.bars[-1].opens_repeat |= text[-1] == ":"
        self.accidentals = {}

    def _close_group(self, start: float, first: int, total: float, count: int) -> None:
        """Brackets round one note are a fermata. Round more they are a tuplet, by default of 3."""
        bar, self.group = self.bars[-1], None
        if self.group_events < 2:
            return
        count, is_measured = count or 3, count and total and self.group_has_rhythm
        usual = 3 if count in (2, 4) else 1 << (count - 1).bit_length() - 1 if count > 1 else 1
        ratio = total / (bar.length - start) if is_measured else usual / count
        bar.notes[first:] = [
            note._replace(onset=start + (note.onset - start) * ratio, length=note.length * ratio)
            for note in bar.notes[first:]
        ]
        bar.length = start + (bar.length - start) * ratio

    def _mark_figure(self) -> None:
        bar = self.bars[-1]
        if self.figure_start is None:
            self.figure_start, self.figure = (bar.length, len(bar.notes)), None
            return
        (start, first), self.figure_start = self.figure_start, None
        notes = [note._replace(onset=note.onset - start) for note in bar.notes[first:]]
        self.figure = Bar(bar.length - start, notes=notes)
