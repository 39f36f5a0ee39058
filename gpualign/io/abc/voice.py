"""Writes the symbols of one ABC voice into bars."""

from dataclasses import dataclass, field

from gpualign.io.abc.fields import Style
from gpualign.io.abc.form import AbcBar
from gpualign.io.abc.tokens import BarLine, Chord, Pitch
from gpualign.io.bars import WrittenNote, meter_of
from gpualign.support.errors import GpualignError

MAX_TUPLET_DEPTH = 8
MAX_OVERLAYS = 16

_TUPLET_TIMES = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}
_END_SIGNS = {"dacapo", "dalsegno", "tocoda", "fine"}


@dataclass
class _Tuplet:
    ratio: float
    notes_left: int
    onset: float


@dataclass
class _Span:
    """The passage between `(&` and `&)`. A place is the index of a bar and a time in it."""

    start: tuple[int, float]
    layer: int
    end: tuple[int, float] = (0, 0.0)
    accidentals: dict[int, int] = field(default_factory=dict)


class Voice:
    """The last of `bars` is still open, and is empty after a bar line."""

    def __init__(self, staff: int, style: Style) -> None:
        self.staff = staff
        self.bars = [AbcBar()]
        self.at = 0
        """The bar being written, which an overlay can set back."""
        self.now = 0.0
        self.layer = 0
        self.span: _Span | None = None
        self.accidentals: dict[int, int] = {}
        self.held: dict[int, int] = {}
        """The sharps on each tied note, which its continuation keeps across a bar line."""
        self.held_into_endings: dict[int, int] | None = None
        self.tuplets: list[_Tuplet] = []
        self.stretch = 1.0
        """What a broken rhythm does to the next note."""
        self.last: tuple[AbcBar, int, float] | None = None
        """The latest note, chord or rest: its bar, its first place in the notes, its length."""
        self.last_sign = ""
        self.restyle(style)

    def restyle(self, style: Style) -> None:
        self.style = style
        self.semitones, self.fifths = style.semitones, style.fifths
        self.meter = meter_of(*style.meter) if style.meter else None
        if not self.now and not self.layer:
            self.bars[-1].meter = self.meter

    def add_chord(self, chord: Chord) -> None:
        length = chord.units * self.style.unit * self.stretch
        if self.tuplets:
            length *= self._tuplet_ratio()
        bar = self.bars[self.at]
        self.last = bar, len(bar.notes), length
        for pitch in chord.pitches:
            sharps = self.sharps_on(pitch)
            sound = pitch.natural + sharps + self.semitones
            spelling = pitch.letter + 7 * sharps + self.fifths
            if not 0 <= sound <= 127:
                raise GpualignError("a note is outside the range of MIDI pitches")
            bar.notes.append(
                WrittenNote(self.staff, self.now, length, sound, False, self.layer, spelling)
            )
        self.now += length
        self.stretch = 1.0
        if self.held:
            self.held = {}
        if chord.tied:
            self.tie(chord.tied)

    def sharps_on(self, pitch: Pitch) -> int:
        """Apply an accidental, or recall the one in force."""
        natural, letter, sharps = pitch
        if sharps is None and not self.accidentals and not self.held:
            return self.style.key.sharps[letter]
        place = letter if self.style.propagation == "pitch" else natural
        if sharps is None:
            in_bar = self.accidentals.get(place, self.style.key.sharps[letter])
            return self.held.get(natural, in_bar)
        if self.style.propagation != "not":
            self.accidentals[place] = sharps
        return sharps

    def tie(self, positions: tuple[int, ...] | None = None) -> None:
        """Tie these notes of the latest chord, or all of them."""
        if not self.last:
            return
        bar, first, _ = self.last
        for position in positions or range(len(bar.notes) - first):
            if (note := bar.notes[first + position]).tied:
                continue
            bar.notes[first + position] = note._replace(tied=True)
            sharps = (note.spelling - self.fifths + 1) // 7
            self.held[note.pitch - self.semitones - sharps] = sharps

    def break_rhythm(self, arrows: str) -> None:
        """`A>B` dots the first note and halves the second."""
        if not self.last or len(arrows) > 3 or self.stretch != 1:
            raise GpualignError(f"the broken rhythm {arrows[:9]!r} needs a note on each side")
        short = 0.5 ** len(arrows)
        before, self.stretch = (2 - short, short) if arrows[0] == ">" else (short, 2 - short)
        bar, first, length = self.last
        bar.notes[first:] = [note._replace(length=length * before) for note in bar.notes[first:]]
        if self.now:
            self.now += length * (before - 1)
        else:
            bar.length += length * (before - 1)

    def start_tuplet(self, token: str) -> None:
        """`(p:q:r` puts p notes into the time of q, for the next r notes."""
        p, q, r = (int(text[:4] or 0) for text in f"{token[1:]}::".split(":")[:3])
        if not 0 < p < 100 or max(q, r) > 100 or len(self.tuplets) == MAX_TUPLET_DEPTH:
            raise GpualignError(f"the tuplet {token[:20]!r} is out of range")
        compound = self.style.meter is not None and self.style.meter[0] in (6, 9, 12)
        tuplet = _Tuplet((q or _TUPLET_TIMES.get(p, 2 + compound)) / p, r or p, self.now)
        # `(3(3abc` is a slip: a tuplet that holds another covers more notes than it.
        if tuplet not in self.tuplets:
            self.tuplets.append(tuplet)

    def _tuplet_ratio(self) -> float:
        ratio = 1.0
        for tuplet in self.tuplets:
            ratio *= tuplet.ratio
            tuplet.notes_left -= 1
        self.tuplets = [tuplet for tuplet in self.tuplets if tuplet.notes_left]
        return ratio

    def rest_bars(self, count: int) -> None:
        """Rest for whole bars. Within a bar, `Z` can only be a slip for `z`."""
        if self.now:
            self.add_chord(Chord((), count))
            return
        if not self.style.meter:
            raise GpualignError("Z rests for whole bars, which needs an M: line")
        for _ in range(count):
            self.close_bar()
            self.now = 4 * self.style.meter[0] / self.style.meter[1]
        self.last = None

    def overlay(self, bar_lines: int) -> None:
        """Go back over so many bar lines, to write another line on the same staff."""
        back = bar_lines - bool(self.now)
        if back > self.at:
            raise GpualignError("& goes back past the first bar")
        self._add_layer(self.at - back, 0.0)

    def open_span(self) -> None:
        self.span = _Span((self.at, self.now), self.layer)

    def restart_span(self, span: _Span) -> None:
        """The first line of the passage decides where the music goes on after it."""
        if self.layer == span.layer:
            span.end, span.accidentals = (self.at, self.now), self.accidentals
        self._add_layer(*span.start)

    def close_span(self, span: _Span) -> None:
        if self.layer != span.layer:
            self._move_to(*span.end)
            self.layer, self.accidentals = span.layer, span.accidentals
        self.span = None

    def _add_layer(self, at: int, now: float) -> None:
        self._move_to(at, now)
        notes = self.bars[at].notes
        self.layer = max(self.layer, notes[-1].voice if notes else 0) + 1
        if self.layer > MAX_OVERLAYS:
            raise GpualignError(f"the bar is over the limit of {MAX_OVERLAYS} overlays")

    def _move_to(self, at: int, now: float) -> None:
        bar = self.bars[self.at]
        bar.length = max(bar.length, round(self.now, 9))
        self.at, self.now, self.last, self.accidentals = at, now, None, {}

    def add_bar_line(self, line: BarLine) -> None:
        self.close_bar()
        self.accidentals = {}
        after = self.bars[self.at]
        if self.at and (line.double or line.closes > 1):
            before = self.bars[self.at - 1]
            before.passes = max(before.passes, line.closes)
            before.double |= line.double
        if line.opens > 1:
            after.opens_repeat, after.announced_passes = True, line.opens
        if line.volta:
            self.start_ending(line.volta)

    def start_ending(self, volta: frozenset[int]) -> None:
        self.close_bar()
        self.bars[self.at].volta = volta
        if 1 in volta:
            self.held_into_endings = self.held
        elif self.held_into_endings is None and min(volta) > 2:
            raise GpualignError(f"ending {min(volta)} has no first ending before it")
        self.held = dict(self.held_into_endings or {})

    def add_sign(self, sign: str) -> None:
        """Of two coda signs, the first is where the music leaves for the second."""
        if sign == "coda" and self.last_sign in ("", "segno"):
            sign = "tocoda"
            bar = self.bars[self.at - (not self.now and self.at > 0)]
        elif sign in _END_SIGNS:
            bar = self.bars[self.at]
        elif sign == self.last_sign:
            # A second segno sends the player back; it is not a new place to return to.
            return
        else:
            self.close_bar()
            bar = self.bars[self.at]
        bar.signs.add(sign)
        self.last_sign = self.last_sign if sign == "fine" else sign

    def settle_signs(self) -> None:
        """Give a sign such as D.C. that follows a bar line, and no note, to the bar before."""
        bar = self.bars[self.at]
        if bar.signs and self.at and not self.now:
            self.bars[self.at - 1].signs |= bar.signs & _END_SIGNS
            bar.signs -= _END_SIGNS

    def close_bar(self) -> None:
        """End the bar, unless nothing has been written in it."""
        bar = self.bars[self.at]
        if not self.now and not bar.length:
            self.settle_signs()
            return
        bar.length = max(bar.length, round(self.now, 9))
        self.at, self.now = self.at + 1, 0.0
        if self.at == len(self.bars):
            self.bars.append(AbcBar(meter=self.meter))
        if not self.bars[self.at].length and not self.span:
            self.layer = 0

    def length(self) -> float:
        return sum(bar.length for bar in self.bars)

    def rest_until(self, time: float) -> None:
        self.close_bar()
        self.now = max(round(time - self.length(), 6), 0.0)
        self.close_bar()
