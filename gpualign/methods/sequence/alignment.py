"""The result of aligning two melodies: which notes become which, and at what cost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

from gpualign.core.notation import REST, TICKS, Note
from gpualign.engraving.svg import MOST_SYMBOLS, WIDTH
from gpualign.engraving.synopsis import Synopsis
from gpualign.melody import Melody
from gpualign.methods import FoundMode
from gpualign.methods.sequence.piano_roll import piano_rolls
from gpualign.methods.trace import STEP_COLUMNS, Span, Trace, with_texts
from gpualign.model.spelling import note_names
from gpualign.support.errors import GpualignError
from gpualign.support.picture import Picture
from gpualign.support.table_writers import Row

Operation = Literal[
    "replacement", "insertion", "deletion", "fragmentation", "consolidation", "repeat"
]
Form = Literal["original", "inversion"]


class Step(NamedTuple):
    """`a` and `b` index the notes of the two melodies, with any rests that the model joins on."""

    operation: Operation
    a: range
    b: range
    cost: float


class Alignment(Trace):
    """The optimal trace from melody `a` to melody `b`.

    Attributes
    ----------
    steps : tuple of Step
        In order. In `local` mode there are none if the melodies share nothing.
    distance : float
        The sum of the steps' costs.
    quality : float
        k2 times the length of the aligned notes, less the distance. `local` mode maximises it.
    tempo_ratio : float
        What the note values of `a` were multiplied by to compare them with those of `b`.
    """

    def __init__(
        self,
        pair: tuple[Melody, Melody],
        mode: FoundMode,
        steps: tuple[Step, ...],
        scores: tuple[float, float, float],
        tempo_ratio: float,
    ) -> None:
        (self.a, self.b), self.mode, self.steps, self.tempo_ratio = pair, mode, steps, tempo_ratio
        self.distance, self.similarity, self.quality = scores

    @cached_property
    def transposition(self) -> int:
        """Semitones from `a` up to `b`: the interval between linked notes that sounds longest."""
        time: Counter[int] = Counter()
        pitches_a, pitches_b = self.a.pitches.tolist(), self.b.pitches.tolist()
        for step in self.steps:
            for i, j in ((i, j) for i in step.a for j in step.b):
                if REST not in (pitches_a[i], pitches_b[j]):
                    overlap = min(self.a.lengths[i] * self.tempo_ratio, self.b.lengths[j])
                    time[pitches_b[j] - pitches_a[i]] += round(overlap)
        return time.most_common(1)[0][0] if time else 0

    @property
    def timed_ratio(self) -> float | None:
        """`tempo_ratio`, or None where a melody was typed with no lengths."""
        return None if self.a.untimed or self.b.untimed else self.tempo_ratio

    @cached_property
    def span_a(self) -> Span | None:
        """The aligned part of `a`, if any."""
        notes = self.steps and range(self.steps[0].a.start, self.steps[-1].a.stop)
        return Span.of(self.a, notes) if notes else None

    @cached_property
    def span_b(self) -> Span | None:
        """The aligned stretch of `b`, or None if nothing matches."""
        notes = self.steps and range(self.steps[0].b.start, self.steps[-1].b.stop)
        return Span.of(self.b, notes) if notes else None

    @cached_property
    def matched_notes(self) -> int:
        """How many notes of `a` are linked to their own pitch in `b`, in any octave."""
        own, other, up = self.a.pitches.tolist(), self.b.pitches.tolist(), self.transposition
        return sum(
            any(other[j] != REST and (other[j] - own[i] - up) % 12 == 0 for j in step.b)
            for step in self.steps
            for i in step.a
            if own[i] != REST
        )

    def __iter__(self) -> Iterator[Row]:
        sides = [(_as_typed(m), m.bars_at(m.onsets).tolist()) for m in (self.a, self.b)]
        for step in self.steps:
            row = dict.fromkeys(STEP_COLUMNS) | {"operation": step.operation, "cost": step.cost}
            for side, notes, (typed, bars) in zip("ab", (step.a, step.b), sides, strict=True):
                if notes:
                    row[f"{side}_bar"], row[f"{side}_index"] = bars[notes.start], notes.start + 1
                    row[f"{side}_notes"] = " ".join(typed[note] for note in notes)
            yield row

    def row(self) -> dict[str, object]:
        row = super().row() | {"mode": self.mode, "quality": self.quality}
        if self.span_b:
            row |= self.span_b.row() | (self.span_a.row("query_") if self.span_a else {})
            row |= {"transposition": self.transposition, "tempo_ratio": self.timed_ratio}
            row |= {
                "part": self.b.part,
                "query_part": self.a.part,
                "matched_notes": self.matched_notes,
            }
        return row

    def summary(self) -> str:
        text = f"{self.mode}: {super().summary()}"
        if self.mode == "local":
            text += f", quality {self.quality:.6g}"
        if not self.span_b:
            return f"{text}; nothing matches"
        if self.mode != "global":
            text += "; bars {query_bars} of a at bars {bars} of b ({time})"
        text += "; b is {semitones} semitones" + ", note values {values}" * bool(self.timed_ratio)
        return text.format_map(with_texts(self.row()))

    def synopsis(self) -> Synopsis:
        steps = [step[:3] for step in self.steps]
        synopsis = Synopsis.aligned(self.a, self.b, steps, self.transposition)
        return replace(synopsis, is_whole=self.mode == "global")

    def pictures(self, width: int | None = None) -> list[Picture]:
        synopsis = self.synopsis()
        rolls = piano_rolls(synopsis, width)
        self.caption(rolls[0], rolls[-1], synopsis.legend)
        return rolls

    def _repr_html_(self) -> str:
        rolls = piano_rolls(self.synopsis().opening(MOST_SYMBOLS), WIDTH)
        rows = "".join(f"<div>{roll.svg()}</div>" for roll in rolls)
        return f"{self._repr_svg_()}<details><summary>Piano roll</summary>{rows}</details>"

    def notes_aligned(self) -> tuple[range, range]:
        spans = self.span_a, self.span_b
        a, b = (
            s.notes if s else whole for s, whole in zip(spans, super().notes_aligned(), strict=True)
        )
        return a, b

    def duet(self) -> tuple[Melody, Melody]:
        """`a` moves to the key and time of `b`. Each rests while the other has a note alone."""
        notes_a, notes_b, up = self.a.notes, self.b.notes, self.transposition
        upper: list[Note] = []
        lower: list[Note] = []
        for _, a, b, _ in self.steps:
            own, other = notes_a[a.start : a.stop], notes_b[b.start : b.stop]
            written, time = (sum(length for _, length in notes) for notes in (own, other))
            time = time or written * self.tempo_ratio
            upper += [(_moved(p, up), n * time / written) for p, n in own] or [(None, time)]
            lower += other or [(None, time)]
        if not all(any(pitch is not None for pitch, _ in voice) for voice in (upper, lower)):
            raise GpualignError(
                "the melodies share no passage, so there is no aligned pair to play"
            )
        return Melody.from_notes(upper, name=self.a.name), Melody.from_notes(
            lower, name=self.b.name
        )


@dataclass(init=False, repr=False, eq=False)
class Passage(Alignment):
    """A local alignment in a ranking. Its fields are the columns that `gpualign motifs` writes."""

    rank: int
    quality: float
    distance: float
    a_first_note: int
    a_last_note: int
    a_first_bar: int
    a_last_bar: int
    a_start_seconds: float
    a_end_seconds: float
    b_first_note: int
    b_last_note: int
    b_first_bar: int
    b_last_bar: int
    b_start_seconds: float
    b_end_seconds: float
    transposition: int
    tempo_ratio: float
    b_name: str
    """Empty for a repeat within `a`."""
    form: Form
    """For an inversion, `a` is the mirrored melody."""
    __iter__ = None  # type: ignore[assignment]  # pandas would take its steps for its row.

    def __init__(self, found: Alignment, rank: int, form: Form, *, is_repeat: bool) -> None:
        assert found.span_a
        assert found.span_b
        vars(self).update(vars(found), **found.span_a.row("a_"), **found.span_b.row("b_"))
        self.rank, self.form, self.b_name = rank, form, "" if is_repeat else found.b.name


def operation_of(notes_a: int, notes_b: int) -> Operation:
    if not notes_a or not notes_b:
        return "deletion" if notes_a else "insertion"
    if notes_a == notes_b:
        return "replacement"
    return "fragmentation" if notes_b > 1 else "consolidation"


def _as_typed(melody: Melody) -> list[str]:
    notes = zip(note_names(melody), melody.lengths.tolist(), strict=True)
    return [f"{name}:{Fraction(ticks, TICKS)}" for name, ticks in notes]


def _moved(pitch: int | None, semitones: int) -> int | None:
    """Past either end of MIDI's range, a note folds back by octaves."""
    if pitch is None:
        return None
    pitch += semitones
    return pitch % 12 if pitch < 0 else pitch if pitch < 128 else 116 + (pitch - 116) % 12
