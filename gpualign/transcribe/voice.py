"""The notes of one melodic voice as played, before they are quantised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpualign.core.score import Part
from gpualign.support.arrays import Bools, Floats, Ints

_NO_CHORDS = np.empty((0, 2), np.int32)
_NOTE_COLUMNS = ("onsets", "ends", "pitches", "voices", "spellings")
_VOICES_A_PART = 1 << 16


@dataclass(frozen=True, eq=False)
class Voice:
    """Times are in quarter notes. Onsets strictly rise; ends may overlap or fall short."""

    onsets: Floats
    ends: Floats
    pitches: Ints
    chords: Ints
    """int32 rows of (note index, pitch), as in `Line.chords`."""
    origin: str = ""
    part: str = ""
    spellings: Ints | None = None

    @classmethod
    def of(cls, part: Part, origin: str, chords: Ints = _NO_CHORDS) -> Self:
        """The notes of a part that has one at a time."""
        return cls(part.onsets, part.ends, part.pitches, chords, origin, part.name, part.spellings)

    def holds(self, other: "Part | Voice") -> Bools:
        """For each note of `other`, whether this voice has one of that onset and pitch."""
        return np.isin(other.onsets + 1j * other.pitches, self.onsets + 1j * self.pitches)


def selected(part: Part, notes: Ints | Bools) -> Part:
    """Some of the notes of a part."""
    columns = {name: getattr(part, name) for name in _NOTE_COLUMNS}
    return replace(part, **{name: c[notes] for name, c in columns.items() if c is not None})


def merged(parts: Sequence[Part]) -> Part:
    """The notes of several parts under the first one's name, by onset and then from the top.

    Each written voice of each part keeps a number of its own.
    """
    voices = [
        np.full(len(part.onsets), _VOICES_A_PART * index)
        + (0 if part.voices is None else part.voices)
        for index, part in enumerate(parts)
    ]
    spellings = [part.spellings for part in parts if part.spellings is not None]
    whole = Part(
        np.concatenate([part.onsets for part in parts]),
        np.concatenate([part.ends for part in parts]),
        np.concatenate([part.pitches for part in parts]),
        parts[0].name,
        voices=np.concatenate(voices),
        spellings=np.concatenate(spellings) if len(spellings) == len(parts) else None,
    )
    return selected(whole, np.lexsort((-whole.ends, -whole.pitches.astype(int), whole.onsets)))
