"""One monophonic line of a piece, and where its notes lie in bars and seconds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpualign.core.notation import REST, TICKS, BarShift, Key, Meter, Note, Tempo
from gpualign.core.tempo import seconds_at
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.errors import GpualignError

MAX_NOTES = 100_000
MAX_TICKS = 2**31 - 1


def check_size(notes: int) -> None:
    if not notes:
        raise GpualignError("a melody needs at least one note")
    if notes > MAX_NOTES:
        raise GpualignError(f"{notes:,} notes is over the limit of {MAX_NOTES:,}")


@dataclass(frozen=True, eq=False, repr=False)
class Line:
    """Notes and rests that follow each other with no gap, from tick 0.

    Readers make lines and vouch for them. Users get a `Melody`, which is a line that checks itself.
    """

    pitches: Ints
    """int8 MIDI pitches, or `REST`."""
    lengths: Ints
    """int32 ticks, each at least 1."""
    name: str = ""
    title: str = ""
    key: Key | None = None
    """A key given by the user, which overrides key finding."""
    signature: Key | None = None
    """The key that the file claims."""
    meters: tuple[Meter, ...] = ()
    """Empty where the source has no time signature."""
    tempos: tuple[Tempo, ...] = (Tempo(),)
    played: Floats | None = None
    """Start and end of each note or rest in seconds, where a performance strays from `tempos`."""
    chords: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    """Rows of (note index, pitch), in note order, for the pitches struck below a melody note."""
    origin: str = ""
    """Which part of the file this is, and why it was chosen."""
    part: str = ""
    """The name of that part, or "part N" for one of several that has no name."""
    spellings: Ints | None = None
    """int8 places on the line of fifths (C 0, G 1, F -1), where the source spells its notes."""
    bar_shifts: tuple[BarShift, ...] = ()
    others: tuple["Line", ...] = ()
    """The other lines of the piece. Their `seconds` and bar numbers are on the same axis."""

    def __len__(self) -> int:
        return len(self.pitches)

    @cached_property
    def onsets(self) -> Ints:
        """The tick at which each note or rest starts, followed by the tick at which all ends."""
        return starts_of(self.lengths)

    @property
    def notes(self) -> list[Note]:
        """Pairs of (MIDI pitch or None for a rest, length in quarter notes)."""
        pairs = zip(self.pitches.tolist(), self.lengths.tolist(), strict=True)
        return [(None if pitch == REST else pitch, ticks / TICKS) for pitch, ticks in pairs]

    def _counted_meters(self) -> tuple[Meter, ...]:
        """With no meter, 4/4 from the start of the file, as a sequencer counts a late entry."""
        qpm, _, seconds = self.tempos[0]
        sixteenths = 4 * seconds * qpm / 60
        on_grid = self.played is None and abs(sixteenths - round(sixteenths)) < 1e-6
        bars, into = divmod(round(sixteenths) if on_grid else 0, 16)
        return self.meters or (Meter(4, 4, -into * TICKS // 4, 1 + bars),)

    def bars_at(self, ticks: ArrayLike) -> Ints:
        """The number of the bar that holds each tick, counting in 4/4 where there is no meter."""
        meters = self._counted_meters()
        starts, bars, spans = np.array([(m.start, m.bar, m.bar_ticks) for m in meters]).T
        which = np.maximum(np.searchsorted(starts, ticks, side="right") - 1, 0)
        counted = bars[which] + (ticks - starts[which]) // spans[which]
        changes, shifts = np.array([BarShift(0, 0), *self.bar_shifts]).T
        return np.asarray(counted + shifts[changes[1:].searchsorted(ticks, side="right")])

    def bar_lines(self) -> Ints:
        """The tick of each bar line, from the one that opens the first note's bar."""
        meters = self._counted_meters()
        end = int(self.onsets[-1])
        stops = [*(min(meter.start, end) for meter in meters[1:]), end]
        lines = np.concatenate(
            [np.arange(m.start, stop, m.bar_ticks) for m, stop in zip(meters, stops, strict=True)]
        )
        return lines[np.searchsorted(lines, 0, side="right") - 1 :]

    def seconds(self) -> Floats:
        """Rows of (start, end) for each note or rest, in seconds from the start of the file."""
        if self.played is not None:
            return self.played
        changes = [(start / TICKS, qpm, seconds) for qpm, start, seconds in self.tempos]
        edges = seconds_at(changes, self.onsets / TICKS)
        return np.column_stack([edges[:-1], edges[1:]])
