"""Writes the lengths in one bar as note values, with the ties, tuplets and beams of its meter.

Any whole number of ticks can be written, if need be with triplets of 128th notes. Times in this
module are half ticks from the bar line, so that a 128th note is whole.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from math import log
from typing import NamedTuple

from gpualign.core.notation import TICKS

QUARTER = 2 * TICKS
WHOLE, SIXTY_FOURTH = 4 * QUARTER, QUARTER // 16
LONGEST_BEAM = 3 * QUARTER // 2
_VALUES = {
    int(length): (flags, dots)
    for flags in range(-3, 6)
    for dots in range(3)
    if (length := QUARTER * 2.0**-flags * (2 - 2.0**-dots)) % 3 == 0
}
_PLAIN = [length for length, (flags, dots) in _VALUES.items() if flags + dots < 4 and dots < 2]


class Beam(NamedTuple):
    number: int


class Tuplet(NamedTuple):
    """`actual` notes in the time of `normal`, from `start` to `stop`."""

    start: int
    stop: int
    actual: int
    normal: int


class Value(NamedTuple):
    """One written note or rest. A note of several values is tied."""

    note: int
    """Counted from the bar's first."""
    tick: float
    flags: int
    """1 for an eighth note, 0 for a quarter, and so on down to -3 for a breve."""
    dots: int = 0
    groups: tuple[Beam | Tuplet, ...] = ()
    """The outermost comes first."""

    @property
    def tuplet(self) -> Tuplet | None:
        return next((group for group in self.groups if isinstance(group, Tuplet)), None)

    @property
    def quarters(self) -> Fraction:
        actual, normal = tuplet[2:] if (tuplet := self.tuplet) else (1, 1)
        dotted = (2 << self.dots) - 1
        return Fraction(8 * dotted * normal, actual << (3 + self.flags + self.dots))


class _Span(NamedTuple):
    """A node of the metric hierarchy: `units` notes of the length `unit`."""

    start: int
    units: int
    unit: int

    @property
    def length(self) -> int:
        return self.units * self.unit

    @property
    def stop(self) -> int:
        return self.start + self.length

    def parts(self) -> list["_Span"]:
        units, unit = (2, self.unit // 2) if self.units == 1 else self[1:]
        in_three = units % 2 and units % 3 == 0
        sizes = [units // 3] * 3 if in_three else [units - units // 2, units // 2]
        starts = accumulate((size * unit for size in sizes), initial=self.start)
        return [_Span(start, size, unit) for start, size in zip(starts, sizes, strict=False)]


@lru_cache(maxsize=4096)
def values_in_bar(
    beats: int, unit: int, ticks: tuple[int, ...], rests: tuple[bool, ...], exact: bool = True
) -> tuple[Value, ...]:
    """Write the notes that lie between these `ticks`, which count from the bar line.

    Unless it must be `exact`, a bar that fits no grid gets the nearest value for each note.

    >>> [(value.note, str(value.quarters)) for value in values_in_bar(6, 8, (0, 96), (False,))]
    [(0, '3/2'), (0, '1/2')]
    """
    if unit > 64 or unit.bit_count() > 1:
        beats, unit = -(-16 * beats // unit), 16
    bar, edges = _Span(0, beats, WHOLE // unit), [2 * tick for tick in ticks]
    tuplets, values = list(_tuplets(bar, edges)), list[Value]()
    for note, (onset, end) in enumerate(pairwise(edges)):
        cuts = {edge for tuplet in tuplets for edge in tuplet[:2] if onset < edge < end}
        for start, stop in pairwise([onset, *sorted(cuts), end]):
            tuplet = next((each for each in tuplets if each.start <= start < each.stop), None)
            span, zero, pace = bar, 0, 1.0
            if tuplet:
                zero, pace = tuplet.start, tuplet.actual / tuplet.normal
                span = _Span(0, tuplet.actual, (tuplet.stop - zero) // tuplet.normal)
                grain = 3 if tuplet.actual == 3 else span.unit
                start, stop = (round((t - zero) * pace / grain) * grain for t in (start, stop))
            values += (
                Value(note, (zero + at / pace) / 2, *_VALUES[length], (tuplet,) if tuplet else ())
                for at, length in _tied(span, start, stop, rests[note])
            )
    if not exact and any(
        a.note == b.note and max(a.flags, b.flags) > 3 for a, b in pairwise(values)
    ):
        values = [
            Value(note, onset / 2, *_VALUES[min(_PLAIN, key=lambda n: abs(log(n / (end - onset))))])
            for note, (onset, end) in enumerate(pairwise(edges))
        ]
    return tuple(_beamed(bar, values, rests))


def _tuplets(span: _Span, edges: Sequence[int]) -> Iterator[Tuplet]:
    inner = {edge - span.start for edge in edges if span.start < edge < span.stop}
    if not any(edge % SIXTY_FOURTH for edge in inner):
        return
    length = span.length
    if span.units in (1, 2, 4) and length <= WHOLE:
        thirds = len(inner & {length // 3, 2 * length // 3})
        in_sixths = length // 2 not in inner and not any(6 * edge % length for edge in inner)
        if length == SIXTY_FOURTH or (in_sixths and thirds > (length > QUARTER)):
            yield Tuplet(span.start, span.stop, 3, 2)
            return
        for actual in (5, 7) if length >= QUARTER // 2 else ():
            # These do not divide the ticks of a beat, so their onsets were rounded.
            places = {2 * round(step * length / (2 * actual)) for step in range(actual)}
            if len(inner) >= actual - 2 and inner <= places:
                yield Tuplet(span.start, span.stop, actual, 4)
                return
    for part in span.parts():
        yield from _tuplets(part, edges)


def _tied(span: _Span, start: int, stop: int, rest: bool) -> list[tuple[int, int]]:
    """The start and length of each value of one note."""
    value = _VALUES.get(stop - start)
    if value and value[1] < 2 and (start, stop) == (span.start, span.stop):
        return [(start, stop - start)]
    parts = span.parts()
    for part in parts:
        if part.start <= start and stop <= part.stop:
            return _tied(part, start, stop, rest)
    if value and _shows_the_beat(span, start, stop, value[1], rest):
        return [(start, stop - start)]
    crossed = [part.start for part in parts if start < part.start < stop]
    cut = crossed[-1] if any(start == part.start for part in parts) else crossed[0]
    return _tied(span, start, cut, rest) + _tied(span, cut, stop, rest)


def _shows_the_beat(span: _Span, start: int, stop: int, dots: int, rest: bool) -> bool:
    """Whether one value may cross from one part of the span into another."""
    parts, opens, closes = span.parts(), start == span.start, stop == span.stop
    on, off = any(start == p.start for p in parts), any(stop == p.stop for p in parts)
    if rest:
        return opens and span.length <= LONGEST_BEAM and (off or len(parts) == 2) and dots < 2
    if on and off:
        return dots < 2
    if parts[0].units.bit_count() > 1:
        return False
    halfway = not dots and 2 * (start - span.start) % parts[0].length == 0
    syncopated = halfway and stop - start == parts[0].length
    if len(parts) == 3:
        return (dots == 1 and (on or closes)) or (syncopated and span.length > LONGEST_BEAM)
    return opens or (closes and dots == 1) or syncopated


def _beamed(bar: _Span, values: list[Value], rests: Sequence[bool]) -> Iterator[Value]:
    def has_flag(value: Value) -> bool:
        return value.flags > 0 and not rests[value.note]

    def beats(span: _Span) -> Iterator[_Span]:
        if span.length > LONGEST_BEAM:
            inside = [value[2:] for value in values if span.start <= 2 * value.tick < span.stop]
            if span is bar or span.length != 2 * QUARTER or inside != [(1, 0, ())] * 4:
                yield from (beat for part in span.parts() for beat in beats(part))
                return
        yield span

    stops = [beat.stop for beat in beats(bar)]
    # A short tuplet shares the beam of its beat, unless it needs a bracket.
    apart = {
        tuplet
        for value in values
        if (tuplet := value.tuplet)
        and (tuplet.stop - tuplet.start >= QUARTER or not has_flag(value))
    }

    def beat_of(value: Value) -> object:
        if value.tuplet in apart:
            return has_flag(value) and value.tuplet
        return has_flag(value) and next(stop for stop in stops if 2 * value.tick < stop)

    for number, (beat, run) in enumerate(groupby(values, beat_of)):
        members = list(run)
        beam = (Beam(number),) if beat and len(members) > 1 else ()
        for value in members:
            groups = value.groups + beam if value.tuplet in apart else beam + value.groups
            yield value._replace(groups=groups)
