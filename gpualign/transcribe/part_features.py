"""The features by which the part that carries the tune is chosen. None depends on the key."""

import re
from math import log, sqrt
from typing import NamedTuple, Self

import numpy as np

from gpualign.core.notation import SCALES, pitch_name
from gpualign.core.score import Part
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.skyline import columns_of, layers_of

_TUNE_NAME = re.compile(r"\b(m.lod|vo[cxiz]|lead|solo|sopran|tune|cant[ou]|gesang)|旋律|メロ", re.I)
_BACKING_NAME = re.compile(r"\b(bass|chord|accomp|back|harmon[yi]\b|pad|drum|perc)", re.I)
# Names that settle the matter, from the weaker to the stronger. Instruments, such as "Voice Oohs"
# and "Soprano Sax", and secondary lines, such as "Counter Melody", do not.
_DECISIVE_NAMES = (
    re.compile(r"\b(vocals?|vox|voice|voix|voz|voce|sopran[oe]?s?|canto|cantus|gesang)\b", re.I),
    re.compile(r"\b(m.lod(y|ie|ia|ía)|tune)\b|旋律|メロ", re.I),
)
_NOT_THE_TUNE = re.compile(
    r"sax|oohs|synth|recorder|counter|contre|gegen|sub|second|2nd|副|対", re.I
)

_INTRODUCTION = 16.0
"""Quarter notes after which an entry counts as wholly late."""
_LONGEST_NOTE = 2.0
"""Quarter notes for which one note counts as moving."""
_MIDDLE = 34
"""Semitones from the pitch that would score no points up to the mean pitch of a piece's parts."""
_RIFF_NGRAMS, _RIFF_PLAYS = 32, 3
"""A riff has at most this many distinct 4-grams of pitches, and at least 3 notes for each."""
_NEW_VALUE = 1.35
"""The ratio from which two note values differ."""


class PartFeatures(NamedTuple):
    """All the floats but `pitch` are shares, from 0 to 1."""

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
    """-1 if its name suggests a backing, 1 if a tune, 2 or 3 if it says so outright, else 0."""
    is_riff: bool

    @classmethod
    def of(cls, part: Part, start: float, end: float, engraved: bool) -> Self:
        """Measure a part of a piece that lasts from `start` to `end`."""
        tops, _, depths = layers_of(part, engraved)
        heard = tops[depths == 0]
        count = len(heard)
        pitch_sum, moving, steps, changes, ngrams = _tally(*columns_of(part), heard)
        return cls(
            pitch_sum / count,
            moving / max(end - start, 1.0),
            steps / count,
            changes / count,
            1 - count / len(part.onsets),
            min((float(part.onsets[0]) - start) / _INTRODUCTION, 1.0),
            _name_rank(part.name),
            ngrams <= _RIFF_NGRAMS and count >= _RIFF_PLAYS * ngrams,
        )

    def score(self, middle: float) -> float:
        """Higher for a likelier tune, among parts whose pitches average `middle`.

        But for the last term, it is the log odds of a logistic fit, with rounded weights.
        """
        return (
            11 * log(max(round(self.pitch - middle, 6) + _MIDDLE, 1))
            + 7 * log(max(self.moving, 1e-6))
            + 7 * sqrt(self.steps)
            + 5.5 * sqrt(self.rhythm)
            - 5.5 * sqrt(self.chordal)
            + 2.5 * self.late
            + 1.5 * min(self.named, 1)
            - 12 * self.is_riff
        )

    def __str__(self) -> str:
        pitch = round(self.pitch)
        natural = pitch - (pitch % 12 not in SCALES[0])  # An accidental would depend on the key.
        return (
            f"around {pitch_name(natural)}, moving {self.moving:.0%} of the time, "
            f"{self.steps:.0%} steps, {self.chordal:.0%} chord notes"
            + (", named like a tune" if self.named > 0 else "")
        )


def _name_rank(name: str) -> int:
    words = re.sub(r"[\d_]+|(?<=[a-z])(?=[A-Z])", " ", name)
    if _BACKING_NAME.search(words):
        return -1
    ranks = [rank for rank, pattern in enumerate(_DECISIVE_NAMES, 2) if pattern.search(words)]
    return (
        max(ranks)
        if ranks and not _NOT_THE_TUNE.search(name)
        else int(bool(_TUNE_NAME.search(words)))
    )


@jit
def _tally(
    onsets: Floats, ends: Floats, pitches: Ints, heard: Ints
) -> tuple[int, float, int, int, int]:
    """Over the `heard` notes: the sum of pitches, the time moving, the steps, the new values, and
    the distinct 4-grams, counted until there are too many for a riff."""
    pitch_sum = steps = changes = 0
    moving = before = 0.0
    seen, ngram, ngrams = np.empty(_RIFF_NGRAMS + 1, np.int64), 0, 0
    for index in range(len(heard)):
        note = heard[index]
        value = (onsets[heard[index + 1]] if index + 1 < len(heard) else ends[note]) - onsets[note]
        pitch_sum += pitches[note]
        moving += min(value, _LONGEST_NOTE)
        if index:
            steps += 0 < abs(pitches[note] - pitches[heard[index - 1]]) <= 2
            changes += value > _NEW_VALUE * before or before > _NEW_VALUE * value
        before, ngram = value, (ngram << 7 | int(pitches[note])) & 2**28 - 1
        if ngrams <= _RIFF_NGRAMS and index >= 3:
            seen[ngrams], place = ngram, 0
            while seen[place] != ngram:
                place += 1
            ngrams += place == ngrams
    return pitch_sum, moving, steps, changes, max(ngrams, 4)
