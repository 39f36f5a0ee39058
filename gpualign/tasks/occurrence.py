"""One place where a theme occurs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment, Form

MOST_SHARED = 1 / 3
"""Of its notes. Two occurrences that share more are one entry, as two lines hold it."""


@dataclass
class Occurrence:
    """Its fields are the columns that `gpualign find` writes, so a list makes a DataFrame.

    `beat` counts from 1 in the meter's own beats, and `tempo_ratio` is 2 for an augmentation.
    `alignment` links the theme, mirrored for an inversion, to the notes of the entry, and
    `melody` is the whole piece.
    """

    query: str
    match: str
    part: str
    first_bar: int
    last_bar: int
    form: Form
    similarity: float
    beat: float
    transposition: int
    tempo_ratio: float | None
    matched_notes: int
    evalue: float
    start_seconds: float
    end_seconds: float
    title: str

    def _linked(self, alignment: Alignment, piece: Melody) -> Self:
        self.alignment, self.melody = alignment, piece
        return self

    @classmethod
    def of(cls, found: Alignment, form: Form, piece: Melody, evalue: float) -> Self:
        assert found.span_b
        notes, bars, seconds = found.span_b
        occurrence = cls(
            found.a.name,
            piece.name,
            found.b.part,
            *bars,
            form,
            found.similarity,
            _beat_of(found.b, notes.start),
            found.transposition,
            found.timed_ratio,
            found.matched_notes,
            evalue,
            round(seconds[0], 3),
            round(seconds[1], 3),
            piece.title,
        )
        return occurrence._linked(found, piece)


def forms_of(theme: Melody, inversion: bool) -> dict[Form, Melody]:
    return {"original": theme, "inversion": theme.inverted()} if inversion else {"original": theme}


def distinct(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """Of one piece: the best reading of each entry, in score order."""
    kept, taken = [], set[tuple[float, int]]()
    for each in sorted(occurrences, key=lambda each: -each.similarity):
        notes = _notes_of(each.alignment)
        if len(notes & taken) <= MOST_SHARED * len(notes):
            kept.append(each)
            taken |= notes
    return sorted(kept, key=lambda each: (each.start_seconds, -each.transposition))


def _notes_of(found: Alignment) -> set[tuple[float, int]]:
    line, (_, notes) = found.b, found.notes_aligned()
    onsets, pitches = line.seconds()[:, 0].astype(float).round(2).tolist(), line.pitches.tolist()
    return {(onsets[note], pitches[note]) for note in notes if pitches[note] != REST}


def _beat_of(line: Melody, note: int) -> float:
    tick, bar_lines = int(line.onsets[note]), line.bar_lines()
    into = tick - int(bar_lines[np.searchsorted(bar_lines, tick, side="right") - 1])
    meters = [meter for meter in line.meters if meter.start <= tick]
    return round(1 + into / (meters[-1].beat_ticks if meters else TICKS), 3)
