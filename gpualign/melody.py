"""One line of notes and rests, as every method reads it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from gpualign.arrays import Floats, Ints, starts_of
from gpualign.errors import GpualignError
from gpualign.notation import REST, TICKS, Key, Meter, Tempo

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

MAX_NOTES = 100_000
MAX_TICKS = 2**31 - 1

Note = tuple[int | None, float]


@dataclass(frozen=True, eq=False, repr=False)
class Melody:
    """Notes and rests that follow each other with no gap, from tick 0.

    >>> tune = Melody.from_notes([(60, 1.0), (None, 0.5), (67, 0.5)], key="C major", meter="4/4")
    >>> tune.transposed(2).notes
    [(62, 1.0), (None, 0.5), (69, 0.5)]
    """

    pitches: Ints
    """int8 MIDI pitches, or `REST`."""
    lengths: Ints
    """int32 ticks, each at least 1."""
    name: str = ""
    title: str = ""
    key: Key | None = None
    """A key given by the user, which is never questioned."""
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

    def __post_init__(self) -> None:
        if not len(self.pitches):
            raise GpualignError("a melody needs at least one note")
        if len(self.pitches) > MAX_NOTES:
            raise GpualignError(f"{len(self.pitches):,} notes is over the limit of {MAX_NOTES:,}")

    @classmethod
    def from_notes(
        cls,
        notes: Iterable[Note],
        *,
        key: str | None = None,
        meter: str | None = None,
        pickup: float = 0.0,
        name: str = "",
    ) -> Self:
        """Build from (MIDI pitch or None for a rest, length in quarter notes), exactly as given.

        `pickup` is the number of quarter notes before the first bar line.
        """
        try:
            table = np.array(
                [(pitch is None, pitch or 0, length) for pitch, length in notes], float
            )
        except (TypeError, ValueError, OverflowError):
            raise GpualignError("each note must be a pair of numbers: (pitch, length)") from None
        rests, pitches, quarters = table.reshape(-1, 3).T
        if not np.isin(pitches, np.arange(128)).all():
            raise GpualignError("pitches must be whole numbers from 0 to 127, or None for a rest")
        if len(rests) and rests.all():
            raise GpualignError("a melody needs at least one note that is not a rest")
        meters: tuple[Meter, ...] = ()
        if meter or pickup:
            first = Meter.parse(str(meter or "4/4"))
            missing = -round(pickup * TICKS) % first.bar_ticks
            meters = (first._replace(start=-missing, bar=0 if missing else 1),)
        return cls(
            np.where(rests, REST, pitches).astype(np.int8),
            _ticks_of(quarters),
            name=name,
            key=Key.parse(str(key)) if key else None,
            meters=meters,
        )

    @staticmethod
    def from_pretty_midi(midi: "PrettyMIDI", *, track: int | str | None = None) -> "Melody":
        """Take the melody of a `PrettyMIDI` object, as `load` takes it from a file."""
        from gpualign.io.pretty import from_pretty_midi

        return from_pretty_midi(midi, track=track)

    def to_pretty_midi(self) -> "PrettyMIDI":
        """One track with this melody's notes, meters, key and tempo."""
        from gpualign.io.pretty import to_pretty_midi

        return to_pretty_midi([self])

    def __len__(self) -> int:
        return len(self.pitches)

    def __repr__(self) -> str:
        return f"<Melody {self.name!r}: {len(self)} notes and rests>"

    @cached_property
    def onsets(self) -> Ints:
        """The tick at which each note or rest starts, followed by the tick at which all ends."""
        return starts_of(self.lengths)

    @property
    def notes(self) -> list[Note]:
        """The pairs that `from_notes` takes."""
        pairs = zip(self.pitches.tolist(), self.lengths.tolist(), strict=True)
        return [(None if pitch == REST else pitch, ticks / TICKS) for pitch, ticks in pairs]

    def transposed(self, semitones: int) -> Self:
        """The same melody, higher or lower."""
        if semitones % 1:
            raise GpualignError(f"{semitones} is not a whole number of semitones")
        sounding = self.pitches != REST
        pitches = self.pitches.astype(np.int64) + semitones * sounding
        if pitches[sounding].min() < 0 or pitches.max() > 127:
            raise GpualignError(f"moving by {semitones} semitones leaves the range of MIDI pitches")

        def moved(key: Key | None) -> Key | None:
            return key and Key((key.tonic + semitones) % 12, key.minor)

        return replace(
            self,
            pitches=pitches.astype(np.int8),
            chords=self.chords + np.array([0, semitones], np.int32),
            key=moved(self.key),
            signature=moved(self.signature),
        )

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
        return np.asarray(bars[which] + (ticks - starts[which]) // spans[which])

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
        qpm, starts, seconds = np.array(self.tempos).T
        which = np.maximum(np.searchsorted(starts, self.onsets, side="right") - 1, 0)
        edges = seconds[which] + (self.onsets - starts[which]) * 60 / (TICKS * qpm[which])
        return np.column_stack([edges[:-1], edges[1:]])


def _ticks_of(quarters: Floats) -> Ints:
    if not (quarters > 0).all():
        raise GpualignError("note lengths must be positive")
    # Rounding the ends, not the lengths, keeps errors from adding up.
    ends = np.floor(quarters.cumsum() * TICKS + 0.5)
    if len(ends) and ends[-1] + len(ends) > MAX_TICKS:
        raise GpualignError(f"the melody is over the limit of {MAX_TICKS // TICKS:,} quarter notes")
    least = np.arange(1, len(ends) + 1)
    ends = least + np.maximum.accumulate(np.maximum(ends - least, 0))
    return np.diff(ends, prepend=0).astype(np.int32)
