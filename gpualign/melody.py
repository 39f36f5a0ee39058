"""A melody as users build, slice and convert it."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from gpualign.core.line import MAX_TICKS, Line, check_size
from gpualign.core.loops import separate
from gpualign.core.notation import REST, TICKS, BarShift, Key, Meter, Note, Tempo, spelling_of
from gpualign.io.objects import score_of
from gpualign.io.typed import parse_notes, spellings_in
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.transcribe.lines import lines_of
from gpualign.transcribe.parts import voices_of

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

_FIELDS = [field.name for field in fields(Line)]
_TEXTS = ("name", "title", "origin", "part")
_FLATTEST_MEAN = -4
"""The mean spelling of a tune in Gb major."""


@dataclass(frozen=True, eq=False, repr=False)
class Melody(Line):
    """Notes and rests that follow each other with no gap. It is immutable, and slices by note.

    Examples
    --------
    >>> tune = Melody.from_notes([(60, 1.0), (None, 0.5), (67, 0.5)], key="C major", meter="4/4")
    >>> tune.transposed(2)[1:].notes
    [(None, 0.5), (69, 0.5)]
    """

    untimed: bool = False
    """Whether it was typed as names or numbers with no lengths, so its rhythm means nothing."""

    def __post_init__(self) -> None:
        # Kernels check no bounds, so the arrays are checked here, and copied to keep them so.
        pitches = _checked("pitches", self.pitches, REST, 127, np.int8)
        lengths = _checked("lengths", self.lengths, 1, MAX_TICKS, np.int32)
        chords = _checked("chords", self.chords, -128, MAX_TICKS, np.int32)
        played = None if self.played is None else np.array(self.played, np.float32)
        if pitches.ndim != 1 or lengths.shape != pitches.shape:
            raise GpualignError("pitches and lengths must be lists of equal size")
        check_size(count := len(pitches))
        spellings = self.spellings
        if spellings is not None:
            spellings = _checked("spellings", spellings, -128, 127, np.int8)
        marks = [*self.meters, *self.tempos]
        for holds, rule in [
            (pitches.max() > REST, "a melody needs at least one note that is not a rest"),
            (lengths.sum() <= MAX_TICKS, f"a melody may last at most {MAX_TICKS:,} ticks"),
            (chords.shape[1:] == (2,), "chords must be rows of (note index, pitch)"),
            (played is None or played.shape == (count, 2), "played needs a row for each note"),
            (spellings is None or _spell(spellings, pitches), "spellings must name the pitches"),
            (all(isinstance(s, BarShift) for s in self.bar_shifts), "a shift must be a BarShift"),
            (
                all(isinstance(line, Line) and not line.others for line in self.others),
                "others must be melodies that have no others of their own",
            ),
            (all(isinstance(getattr(self, f), str) for f in _TEXTS), "a name must be text"),
            (
                all(isinstance(k, Key | None) for k in (self.key, self.signature)),
                "a key must be a Key",
            ),
            (
                self.tempos and all(map(_is_mark, marks)),
                "a meter or tempo is missing or not positive",
            ),
        ]:
            if not holds:
                raise GpualignError(rule)
        if len(chords) and not 0 <= chords[:, 0].min() <= chords[:, 0].max() < count:
            raise GpualignError("a chord belongs to no note")
        vars(self).update(pitches=pitches, lengths=lengths, chords=chords, played=played)
        vars(self).update(spellings=spellings, others=tuple(map(Melody.of, self.others)))

    @property
    def lines(self) -> tuple["Melody", ...]:
        """Every line of the piece: this one first, and then each other part and voice."""
        return self, *map(Melody.of, self.others)

    @classmethod
    def of(cls, line: Line) -> Self:
        return line if isinstance(line, cls) else cls(*(getattr(line, name) for name in _FIELDS))

    @classmethod
    def from_notes(
        cls,
        notes: Iterable[Note] | str,
        *,
        key: str | Key | None = None,
        meter: str | Meter | None = None,
        pickup: float = 0.0,
        name: str = "",
    ) -> Self:
        """Build a melody from its notes, exactly as given.

        Parameters
        ----------
        notes : iterable of (int or None, float), or str
            MIDI pitches, or None for a rest, with lengths in quarter notes; or "C4 D4:2 r:1/2".
            Text with no lengths at all gives an `untimed` melody of quarter notes.
        key, meter : str, optional
            As in "G minor" and "6/8".
        pickup : float, default 0
            The quarter notes before the first bar line.
        name : str, optional
            What results call the melody.
        """
        spellings, untimed = None, False
        if isinstance(notes, str):
            spellings, untimed = spellings_in(notes), ":" not in notes
            notes = parse_notes(notes)
        try:
            table = np.array([(p is None, p or 0, length) for p, length in notes], float)
        except (TypeError, ValueError, OverflowError):
            raise GpualignError("each note must be a pair of numbers: (pitch, length)") from None
        rests, pitches, quarters = table.reshape(-1, 3).T
        if not np.isin(pitches, np.arange(128)).all():
            raise GpualignError("pitches must be whole numbers from 0 to 127, or None for a rest")
        if not (isinstance(pickup, Real) and 0 <= pickup < MAX_TICKS):
            raise GpualignError("pickup must be a number of quarter notes")
        meters: tuple[Meter, ...] = ()
        if meter or pickup:
            first = Meter.parse(str(meter or "4/4"))
            missing = -round(pickup * TICKS) % first.bar_ticks
            meters = (first._replace(start=-missing, bar=0 if missing else 1),)
        given = Key.parse(str(key)) if key else None
        pitches = np.where(rests, REST, pitches)
        spelled = None if spellings is None else np.array(spellings)
        return cls(
            pitches,
            _ticks_of(quarters),
            name=name,
            key=given,
            meters=meters,
            spellings=spelled,
            untimed=untimed,
        )

    @classmethod
    def from_pretty_midi(cls, midi: "PrettyMIDI", *, track: int | str | None = None) -> Self:
        """Extract the melody of a `PrettyMIDI` object, as `load` does."""
        if track == "all":
            raise GpualignError("a melody comes from one part; give its number or name as `track`")
        score = score_of(midi)
        return cls.of(lines_of(voices_of(score, track), score, track)[0])

    def to_pretty_midi(self) -> "PrettyMIDI":
        """One track with this melody's notes, meters, key and tempo."""
        from gpualign.io.midi.write import to_pretty_midi

        return to_pretty_midi([self])

    def __repr__(self) -> str:
        return f"<Melody {self.name!r}: {len(self)} notes and rests>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Melody):
            return NotImplemented
        return self.others == other.others and all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in _FIELDS
            if name != "others"
        )

    def __hash__(self) -> int:
        return hash((self.name, self.pitches.tobytes()))

    @overload
    def __getitem__(self, which: int) -> Note: ...
    @overload
    def __getitem__(self, which: slice) -> Self: ...
    def __getitem__(self, which: int | slice) -> Note | Self:
        """One note, or an excerpt of this line alone, with its bar numbers and times in seconds."""
        if not isinstance(which, slice):
            pitch = int(self.pitches[which])
            return None if pitch == REST else pitch, int(self.lengths[which]) / TICKS
        notes = range(len(self))[which]
        if notes.step != 1 or not notes:
            raise GpualignError("an excerpt must be one or more consecutive notes")
        zero, end = self.onsets[[notes.start, notes.stop]].tolist()

        def in_force(marks: tuple[Any, ...]) -> list[Any]:
            first = max(sum(mark.start <= zero for mark in marks) - 1, 0)
            return [m._replace(start=m.start - zero) for m in marks[first:] if m.start < end]

        meters, tempos = in_force(self._counted_meters()), in_force(self.tempos)
        bars, into = divmod(-meters[0].start, meters[0].bar_ticks)
        meters[0] = meters[0]._replace(start=-into, bar=meters[0].bar + bars)
        qpm, start, seconds = tempos[0]
        chords = self.chords[(notes.start <= self.chords[:, 0]) & (self.chords[:, 0] < notes.stop)]
        excerpt = replace(
            self,
            pitches=self.pitches[which],
            lengths=self.lengths[which],
            meters=tuple(meters) if self.meters else (),
            tempos=(Tempo(qpm, 0, seconds - start * 60 / (TICKS * qpm)), *tempos[1:]),
            played=None if self.played is None else self.played[which],
            chords=chords - (notes.start, 0),
            spellings=None if self.spellings is None else self.spellings[which],
            bar_shifts=tuple(m for m in in_force(self.bar_shifts) if m.start < end - zero),
            others=(),
        )
        # With no meter, bars are counted from the file's start, which an excerpt may not reach.
        is_counted = excerpt._counted_meters() == tuple(meters)
        return excerpt if is_counted else replace(excerpt, meters=tuple(meters))

    def transposed(self, semitones: int) -> Self:
        """The same melody, higher or lower, with the other lines of its piece."""
        if not isinstance(semitones, Real) or semitones % 1:
            raise GpualignError(f"{semitones!r} is not a whole number of semitones")
        sounding, semitones = self.pitches != REST, int(semitones)
        pitches = self.pitches + float(semitones) * sounding
        if pitches[sounding].min() < 0 or pitches.max() > 127:
            raise GpualignError(f"moving by {semitones} semitones leaves the range of MIDI pitches")

        def moved(key: Key | None) -> Key | None:
            return key and Key((key.tonic + semitones) % 12, key.minor)

        chords, keys = self.chords + np.array([0, semitones]), (self.key, self.signature)
        key, signature = map(moved, keys)
        spellings = self.spellings
        if spellings is not None and semitones % 12:
            # Of the enharmonic intervals, take the one that leaves the fewest accidentals.
            flattest = _FLATTEST_MEAN - round(spellings[sounding].mean())
            spellings = spellings + spelling_of(semitones, flattest) * sounding
        return replace(
            self,
            pitches=pitches,
            chords=chords,
            key=key,
            signature=signature,
            spellings=spellings,
            others=tuple(line.transposed(semitones) for line in self.lines[1:]),
        )

    def inverted(self) -> Self:
        """This line alone, with every interval mirrored, so that it keeps its range."""
        sounding = self.pitches != REST
        ends = int(self.pitches[sounding].min()) + int(self.pitches.max())
        pitches = np.where(sounding, ends - self.pitches.astype(int), REST)
        unspelled = replace(self[:], key=None, signature=None, spellings=None)
        return replace(unspelled, pitches=pitches, chords=self.chords[:0])


def _spell(spellings: Ints, pitches: Ints) -> bool:
    return spellings.shape == pitches.shape and not np.any(
        (7 * spellings.astype(int) - pitches) % 12, where=pitches != REST
    )


def _is_mark(mark: object) -> bool:
    if isinstance(mark, Meter):
        return mark.unit > 0 and mark.bar_ticks > 0
    return isinstance(mark, Tempo) and mark.qpm > 0


def _checked(name: str, values: object, least: int, most: int, dtype: type[np.integer]) -> Ints:
    """A read-only copy of whole numbers in this range."""
    given = np.asarray(values)
    if given.dtype.kind in "iuf" and ((least <= given) & (given <= most)).all():
        copy = given.astype(dtype)
        if (copy == given).all():
            copy.flags.writeable = False
            return copy
    raise GpualignError(f"{name} must be whole numbers from {least} to {most:,}")


def _ticks_of(quarters: Floats) -> Ints:
    if not (quarters > 0).all():
        raise GpualignError("note lengths must be positive")
    if quarters.sum() * TICKS + len(quarters) > MAX_TICKS:
        raise GpualignError(f"the melody is over the limit of {MAX_TICKS // TICKS:,} quarter notes")
    # Rounding the onsets, not the lengths, keeps errors from adding up.
    onsets: Ints = (np.append(0, quarters.cumsum()) * TICKS + 0.5).astype(np.int64)
    separate(onsets)
    return np.diff(onsets)
