"""Why two melodies are as far apart as they are: which notes become which."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from gpualign.backends.problems import Mode
from gpualign.melody import Melody
from gpualign.notation import REST

Operation = Literal["replacement", "insertion", "deletion", "fragmentation", "consolidation"]


class Step(NamedTuple):
    """`a` and `b` index the notes of the two melodies, with any rests that the model joins on."""

    operation: Operation
    a: range
    b: range
    cost: float


class Span(NamedTuple):
    """Where a match lies in a melody. Both `bars` belong to it."""

    notes: range
    bars: tuple[int, int]
    seconds: tuple[float, float]

    @classmethod
    def of(cls, melody: Melody, notes: range) -> "Span":
        sounding = [note for note in notes if melody.pitches[note] != REST] or notes
        first, last = sounding[0], sounding[-1]
        opening, closing = melody.bars_at([melody.onsets[first], melody.onsets[last + 1] - 1])
        seconds = melody.seconds()
        return cls(
            notes, (int(opening), int(closing)), (float(seconds[first, 0]), float(seconds[last, 1]))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """The optimal trace from melody `a` to melody `b`. It draws itself in a notebook."""

    a: Melody
    b: Melody
    mode: Mode
    steps: tuple[Step, ...]
    """In order. In `local` mode there are none if the melodies share nothing."""
    distance: float
    """The sum of the steps' costs."""
    similarity: float
    quality: float
    """k2 times the length of the aligned notes, less the distance. `local` mode maximises it."""
    tempo_ratio: float
    """What the note values of `a` were multiplied by to compare them with those of `b`."""

    @cached_property
    def transposition(self) -> int:
        """By how many semitones `b` lies above `a`: what linked notes differ by longest."""
        time: Counter[int] = Counter()
        pitches_a, pitches_b = self.a.pitches.tolist(), self.b.pitches.tolist()
        for step in self.steps:
            for i, j in ((i, j) for i in step.a for j in step.b):
                if REST not in (pitches_a[i], pitches_b[j]):
                    overlap = min(self.a.lengths[i] * self.tempo_ratio, self.b.lengths[j])
                    time[pitches_b[j] - pitches_a[i]] += round(overlap)
        return time.most_common(1)[0][0] if time else 0

    @cached_property
    def span_a(self) -> Span | None:
        """The aligned part of `a`, if any."""
        notes = self.steps and range(self.steps[0].a.start, self.steps[-1].a.stop)
        return Span.of(self.a, notes) if notes else None

    @cached_property
    def span_b(self) -> Span | None:
        notes = self.steps and range(self.steps[0].b.start, self.steps[-1].b.stop)
        return Span.of(self.b, notes) if notes else None

    def _repr_svg_(self) -> str:
        from gpualign.report.trace_picture import trace_scene

        return trace_scene(self).svg()

    def __repr__(self) -> str:
        return (
            f"<Alignment {self.a.name!r} to {self.b.name!r}, {self.mode}: "
            f"distance {self.distance:g}, similarity {self.similarity:.3f}>"
        )


def operation_of(notes_a: int, notes_b: int) -> Operation:
    if not notes_a or not notes_b:
        return "deletion" if notes_a else "insertion"
    if notes_a == notes_b:
        return "replacement"
    return "fragmentation" if notes_b > 1 else "consolidation"
