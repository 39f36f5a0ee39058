"""A run of a melody's notes as bars of written symbols."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from gpualign.core.notation import REST, TICKS, Meter
from gpualign.engraving.pitches import Pitch, Spelled
from gpualign.engraving.rhythm import Value, values_in_bar
from gpualign.melody import Melody
from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError

MOST_BARS = 100_000
WHOLE_BAR_REST = Value(0, 0, -2)


class Symbol(NamedTuple):
    """A note head or, with no pitch, a rest."""

    note: int
    tick: float
    value: Value
    pitch: Pitch | None
    accidental: bool
    tied_from: bool
    tied_on: bool


class Bar(NamedTuple):
    symbols: list[Symbol]
    number: int | None
    """None for a group of notes that has no bar lines."""
    meter: Meter | None
    """The time signature, where it is new."""
    ticks: int
    """Less than the meter has, in a pickup."""
    closed: bool
    """Whether its last note ends on a bar line."""


class Staff(NamedTuple):
    bars: list[Bar]
    fifths: int
    clef: tuple[str, int]
    stemless: bool


def is_barred(melody: Melody) -> bool:
    """Typed notes have no meter, and bar lines would only guess where the beat falls."""
    return bool(melody.meters or melody.origin)


def bar_lines_of(melody: Melody) -> Ints:
    if melody.onsets[-1] > MOST_BARS * min((m.bar_ticks for m in melody.meters), default=4 * TICKS):
        raise GpualignError(f"the melody is too long to write as notation: over {MOST_BARS:,} bars")
    return melody.bar_lines()


def staff_of(melody: Melody, notes: range, spelled: Spelled, *, exact: bool = False) -> Staff:
    """An `exact` staff has bar lines, and values that add up, however hard they are to read."""
    barred = exact or is_barred(melody)
    onsets: list[int] = melody.onsets.tolist()
    pitches, spellings = spelled.pitches.tolist(), spelled.spellings.tolist()
    begin, end, stemless = onsets[notes.start], onsets[notes.stop], melody.untimed
    bars: list[Bar] = []
    altered: dict[tuple[str, int], int | None] = {}
    shown = None
    frames = _bars(melody, begin, end) if barred else _groups(onsets[notes.start : notes.stop + 1])
    for meter, line, next_line in frames if notes else ():
        start, stop = max(line, begin), min(next_line, end)
        first, last = bisect_right(onsets, start) - 1, bisect_left(onsets, stop)
        ticks = tuple(tick - line for tick in (start, *onsets[first + 1 : last], stop))
        rests = tuple(pitch == REST for pitch in pitches[first:last])
        values = values_in_bar(meter.beats, meter.unit, ticks, rests, exact)
        if barred and rests == (True,) and stop - start == meter.bar_ticks:
            values = (WHOLE_BAR_REST,)
        # A note that was altered just before shows its accidental again, whichever it is.
        altered = {
            place: None
            for place, alteration in altered.items()
            if alteration != spelled.signed(place[0]) and (alteration is not None or not barred)
        }
        symbols = []
        for value, following in zip(values, (*values[1:], None), strict=True):
            note, tick = first + value.note, line + value.tick
            if rests[value.note]:
                symbols.append(Symbol(note, tick, value, None, False, False, False))
                continue
            pitch = Pitch.of(pitches[note], spellings[note])
            place = pitch.letter, pitch.octave
            tied_from = symbols[-1].note == note if symbols else onsets[note] < start
            tied_on = following.note == value.note if following else onsets[note + 1] > stop
            expected = altered.get(place, spelled.signed(pitch.letter))
            if accidental := expected != pitch.alteration and not tied_from:
                altered[place] = pitch.alteration
            symbols.append(Symbol(note, tick, value, pitch, accidental, tied_from, tied_on))
        new = meter if melody.meters and meter[:2] != shown else None
        closed, shown = barred and stop == next_line, meter[:2]
        bars.append(Bar(symbols, meter.bar if barred else None, new, stop - start, closed))
    return Staff(bars, spelled.fifths, spelled.clef(notes), stemless)


def _bars(melody: Melody, begin: int, end: int) -> Iterator[tuple[Meter, int, int]]:
    """Each bar's meter, which carries its number, and its two bar lines."""
    lines = bar_lines_of(melody)
    first, stop = lines.searchsorted(begin, "right") - 1, lines.searchsorted(end)
    meters = melody.meters or (Meter(4, 4),)
    starts, edges = [meter.start for meter in meters], lines[first : stop + 1].tolist()
    for at, number in enumerate(melody.bars_at(lines[first:stop].clip(0)).tolist()):
        meter = meters[max(bisect_right(starts, edges[at]) - 1, 0)]
        closing = edges[at + 1] if at + 1 < len(edges) else edges[at] + meter.bar_ticks
        yield meter._replace(bar=number), edges[at], closing


def _groups(onsets: list[int]) -> Iterator[tuple[Meter, int, int]]:
    """With no bar lines, notes are grouped into beats, so that no tie is needed to show one."""
    start = onsets[0]
    for tick, following in zip(onsets[1:], (*onsets[2:], None), strict=True):
        length = tick - start
        apart = length % 3 == 0 and (length > TICKS or (following or tick) - tick >= TICKS)
        if following is None or length % TICKS == 0 or length > 4 * TICKS or apart:
            for line in range(start, tick, 8 * TICKS):
                stop = min(line + 8 * TICKS, tick)
                beats = 1 << ((stop - line - 1) // TICKS).bit_length()
                yield Meter(beats, 4), line, stop
            start = tick
