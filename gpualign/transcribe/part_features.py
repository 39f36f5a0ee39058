"""What makes one part of an arrangement sound like the tune."""

import re
from math import log, sqrt
from typing import NamedTuple, Self

from gpualign.core.notation import pitch_name
from gpualign.core.score import Part
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.skyline import columns_of, layers_of

_TUNE_NAME = re.compile(r"\b(m.lod|vo[cxiz]|lead|solo|sopran|tune|cant[ou]|gesang)|旋律|メロ", re.I)
_BACKING_NAME = re.compile(r"\b(bass|chord|accomp|back|harmon[yi]\b|pad|drum|perc)", re.I)

_INTRODUCTION = 16.0
"""Quarter notes after which an entry counts as wholly late."""
_LONGEST_NOTE = 2.0
"""Quarter notes for which one note counts as moving."""
_NEW_VALUE = 1.35
"""The ratio from which two note values differ."""


class PartFeatures(NamedTuple):
    """A part as a listener meets it. All but `pitch` and `named` are shares, from 0 to 1."""

    pitch: float
    moving: float
    """Of the piece's time."""
    steps: float
    """Of its intervals, those of one or two semitones."""
    rhythm: float
    """Of its notes, those with another value than the note before."""
    chordal: float
    """Of its notes, those under another."""
    late: float
    named: int
    """1 if its name suggests a tune, -1 if a backing, else 0."""

    @classmethod
    def of(cls, part: Part, start: float, end: float, engraved: bool) -> Self:
        """Measure a part of a piece that lasts from `start` to `end`."""
        tops, _, depths = layers_of(part, engraved)
        heard = tops[depths == 0]
        count = len(heard)
        pitch_sum, moving, steps, changes = _tally(*columns_of(part), heard)
        return cls(
            pitch_sum / count,
            moving / max(end - start, 1.0),
            steps / count,
            changes / count,
            1 - count / len(part.onsets),
            min((float(part.onsets[0]) - start) / _INTRODUCTION, 1.0),
            -1 if _BACKING_NAME.search(part.name) else int(bool(_TUNE_NAME.search(part.name))),
        )

    @property
    def score(self) -> float:
        """Higher for a likelier tune: the log odds of a logistic fit, with rounded weights."""
        return (
            11 * log(max(self.pitch - 30, 1))
            + 7 * log(max(self.moving, 1e-6))
            + 7 * sqrt(self.steps)
            + 5.5 * sqrt(self.rhythm)
            - 5.5 * sqrt(self.chordal)
            + 2.5 * self.late
            + 1.5 * self.named
        )

    def __str__(self) -> str:
        return (
            f"around {pitch_name(round(self.pitch))}, moving {self.moving:.0%} of the time, "
            f"{self.steps:.0%} steps, {self.chordal:.0%} chord notes"
            + (", named like a tune" if self.named > 0 else "")
        )


@jit
def _tally(onsets: Floats, ends: Floats, pitches: Ints, heard: Ints) -> tuple[int, float, int, int]:
    """Over the `heard` notes: the sum of pitches, the time moving, the steps and the new values."""
    pitch_sum = steps = changes = 0
    moving = before = 0.0
    for index in range(len(heard)):
        note = heard[index]
        value = (onsets[heard[index + 1]] if index + 1 < len(heard) else ends[note]) - onsets[note]
        pitch_sum += pitches[note]
        moving += min(value, _LONGEST_NOTE)
        if index:
            steps += 0 < abs(pitches[note] - pitches[heard[index - 1]]) <= 2
            changes += value > _NEW_VALUE * before or before > _NEW_VALUE * value
        before = value
    return pitch_sum, moving, steps, changes
