"""Melodies set one above the other, step by step, and the ways in which linked notes differ."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from gpualign.core.notation import REST
from gpualign.engraving.pitches import Spelled
from gpualign.engraving.staff import Staff, bar_lines_of, is_barred, staff_of
from gpualign.melody import Melody
from gpualign.support import picture as colours
from gpualign.support.errors import GpualignError
from gpualign.support.text import counted

SAME, OUTSIDE = "same note", "outside the match"
COLOURS = {
    SAME: colours.INK,
    "other pitch": colours.CRIMSON,
    "other octave": colours.VIOLET,
    "other length": colours.BLUE,
    "split or merged": colours.GREEN,
    "added or left out": colours.ORANGE,
    "repeat": colours.SKY,
    OUTSIDE: colours.FAINT,
}
CONTEXT_NOTES = 8
"""A match is shown from bar line to bar line, if that takes no more notes than this at each end."""


class Link(NamedTuple):
    """One step: its notes in each melody, and its key in `COLOURS`."""

    notes: tuple[range, ...]
    kind: str


class Place(NamedTuple):
    """Where a note starts, in ticks of the lowest melody, and the number of its link."""

    x: float
    link: int


@dataclass(frozen=True, eq=False)
class Synopsis:
    """One melody, or an upper and a lower one. The links cover a run of notes in each."""

    melodies: tuple[Melody, ...]
    links: Sequence[Link]
    paces: tuple[float, ...] = (1,)
    """What each melody's lengths are multiplied by, to compare them with the lowest one's."""
    semitones: int = 0
    """How much higher than it sounds the upper melody is written."""
    is_whole: bool = False
    """Whether these are whole pieces, which end with a final bar line."""
    links_left_out: int = 0

    @classmethod
    def of(cls, melody: Melody, notes: range | None = None) -> Self:
        links = [Link((range(n, n + 1),), SAME) for n in notes or range(len(melody))]
        return cls((melody,), links, is_whole=notes is None)

    @classmethod
    def aligned(
        cls, a: Melody, b: Melody, steps: Sequence[tuple[str, range, range]], semitones: int
    ) -> Self:
        """From the operation and the notes of each step of an alignment."""
        if steps:  # The rests after the last note are no part of the match.
            operation, i, j = steps[-1]
            steps = [*steps[:-1], (operation, _sounding(a, i), _sounding(b, j))]
        times = [(_time(a, i), _time(b, j)) for name, i, j in steps if name == "replacement"]
        # A model's own tempo ratio compares means, so it would make every length differ a little.
        paces = Counter(lower / upper for upper, lower in times if upper and lower)
        timed = not (a.untimed or b.untimed)
        pace = max(paces, key=paces.__getitem__, default=1.0)
        pitches = a.pitches.tolist(), b.pitches.tolist()

        def kind_of(operation: str, i: range, j: range) -> str:
            if not (i and j):
                return "repeat" if operation == "repeat" else "added or left out"
            if operation != "replacement":
                return "split or merged"
            x, y = (
                next((side[note] for note in notes if side[note] != REST), None)
                for side, notes in zip(pitches, (i, j), strict=True)
            )
            interval = int(x != y) if x is None or y is None else y - x - semitones
            if interval:
                return "other pitch" if interval % 12 else "other octave"
            return "other length" if timed and _time(b, j) / _time(a, i) != pace else SAME

        links = [Link((i, j), kind_of(operation, i, j)) for operation, i, j in steps]
        return cls((a, b), list(_in_context((a, b), links)), (pace, 1), semitones)

    def notes(self, side: int) -> range:
        return range(self.links[0].notes[side].start, self.links[-1].notes[side].stop)

    def opening(self, symbols: int) -> Self:
        """As many links as take about so many notes and bars."""
        sizes = np.zeros(len(self.links), int)
        for side, melody in enumerate(self.melodies):
            stops = np.array([link.notes[side].stop for link in self.links])
            stops = np.append(self.notes(side).start, stops)
            bars = bar_lines_of(melody).searchsorted(melody.onsets[stops])
            sizes += np.diff(stops + bars).cumsum()
        kept = int(sizes.searchsorted(symbols, "right"))
        if not kept:
            raise GpualignError("the first note lasts too many bars to engrave")
        left_out = self.links_left_out + len(self.links) - kept
        return replace(self, links=self.links[:kept], links_left_out=left_out)

    @cached_property
    def edges(self) -> list[float]:
        """Where each link starts, and the last ends. A link is as wide as its longer side."""
        sides = list(enumerate(zip(self.melodies, self.paces, strict=True)))
        widths = (
            max(_time(melody, link.notes[side]) * pace for side, (melody, pace) in sides)
            for link in self.links
        )
        return list(accumulate(widths, initial=0.0))

    @cached_property
    def places(self) -> list[dict[int, Place]]:
        """For each melody, by note."""
        places: list[dict[int, Place]] = [{} for _ in self.melodies]
        for side, melody in enumerate(self.melodies):
            onsets, pace = melody.onsets.tolist(), self.paces[side]
            for number, (link, edge) in enumerate(zip(self.links, self.edges, strict=False)):
                notes = link.notes[side]
                for note in notes:
                    places[side][note] = Place(
                        edge + (onsets[note] - onsets[notes[0]]) * pace, number
                    )
        return places

    @cached_property
    def staves(self) -> list[Staff]:
        spelled = [Spelled.of(melody) for melody in self.melodies]
        # At its own pitch, an upper staff keeps its signature, unless that is only respelled.
        apart = abs(spelled[0].fifths - spelled[-1].fifths)
        if len(spelled) > 1 and (self.semitones or apart == 12 or not is_barred(self.melodies[0])):
            spelled[0] = spelled[0].moved(self.semitones, spelled[1])
            pairs = [(i[0], j[0]) for i, j in (link.notes for link in self.links) if i and j]
            spelled[0] = spelled[0].agreeing(spelled[1], pairs)
        return [
            staff_of(melody, self.notes(side), spelled[side])
            for side, melody in enumerate(self.melodies)
        ]

    @property
    def legend(self) -> dict[str, str]:
        """The colours that are used, if there is anything to compare."""
        kinds = {link.kind for link in self.links} if len(self.melodies) > 1 else ()
        return {kind: colour for kind, colour in COLOURS.items() if kind in kinds}

    @property
    def captions(self) -> list[str]:
        """What each staff shows."""
        captions = [caption_of(melody) for melody in self.melodies]
        if self.semitones:
            captions[0] += f", {self.transposition}"
        return captions

    @property
    def transposition(self) -> str:
        way = "higher" if self.semitones > 0 else "lower"
        return f"written {counted(abs(self.semitones), 'semitone')} {way}" * bool(self.semitones)

    @property
    def remark(self) -> str:
        percent = max(100 * len(self.links) // (len(self.links) + self.links_left_out), 1)
        return f"Only the first {percent}% is shown." * bool(self.links_left_out)


def caption_of(melody: Melody) -> str:
    name = melody.name if melody.title in ("", melody.name) else f"{melody.title} ({melody.name})"
    return ", ".join(filter(None, [name.removesuffix(" ()") or "untitled", melody.part]))


def _time(melody: Melody, notes: range) -> int:
    return int(melody.onsets.item(notes.stop) - melody.onsets.item(notes.start))


def _sounding(melody: Melody, notes: range) -> range:
    while len(notes) > 1 and melody.pitches[notes[-1]] == REST:
        notes = notes[:-1]
    return notes


def _in_context(melodies: tuple[Melody, Melody], links: list[Link]) -> Iterable[Link]:
    """Fill out the bars at either end. With no links at all, everything is outside the match."""
    if not links:
        yield from _apart([range(len(melodies[0])), range(0)], OUTSIDE)
        yield from _apart(
            [range(len(melodies[0]), len(melodies[0])), range(len(melodies[1]))], OUTSIDE
        )
        return
    before, after = [], []
    for melody, first, last in zip(melodies, links[0].notes, links[-1].notes, strict=True):
        start, stop = (
            max(first.start - CONTEXT_NOTES, 0),
            min(last.stop + CONTEXT_NOTES, len(melody)),
        )
        if is_barred(melody):
            bars = melody.bars_at(melody.onsets[:-1])
            closing = melody.bars_at(melody.onsets[last.stop] - 1)
            opening = bars[min(first.start, len(bars) - 1)]
            start += int(np.sum(bars[start : first.start] != opening))
            stop -= int(np.sum(bars[last.stop : stop] != closing))
        before.append(range(start, first.start))
        after.append(range(last.stop, stop))
    yield from _apart(before, OUTSIDE)
    for link in links:
        yield from [link] if all(link.notes) else _apart(link.notes, link.kind)
    yield from _apart(after, OUTSIDE)


def _apart(runs: Sequence[range], kind: str) -> Iterator[Link]:
    """A link for each note, with nothing across from it."""
    upper, lower = runs
    for note in upper:
        yield Link((range(note, note + 1), range(lower.start, lower.start)), kind)
    for note in lower:
        yield Link((range(upper.stop, upper.stop), range(note, note + 1)), kind)
