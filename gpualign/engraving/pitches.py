"""The key signature, the clef and the spelling with which a melody is written."""

from typing import NamedTuple

import numpy as np

from gpualign.core.notation import REST, Key, spelling_name, spelling_of
from gpualign.melody import Melody
from gpualign.model.key import key_of
from gpualign.model.spelling import class_spellings
from gpualign.support.arrays import Ints

LOWEST_TREBLE_MEDIAN = 60
SIGNATURE_SLACK = 0.1
"""A file's own signature stands unless another saves accidentals on this share of the notes."""
SPELLINGS = range(-15, 20)
"""From F double flat to B double sharp."""


class Pitch(NamedTuple):
    letter: str
    alteration: int
    octave: int

    @classmethod
    def of(cls, pitch: int, spelling: int) -> "Pitch":
        """Notation has the octaves 0 to 9, and a note outside them is written in the nearest."""
        spelling = spelling if spelling in SPELLINGS else spelling_of(pitch)
        alteration = (spelling + 1) // 7
        octave = (pitch - alteration) // 12 - 1
        return cls(spelling_name(spelling)[0], alteration, min(max(octave, 0), 9))


class Spelled(NamedTuple):
    """The notes of a melody as they go on a staff."""

    pitches: Ints
    spellings: Ints
    """Places on the line of fifths."""
    fifths: int
    """The signature's sharps or, if negative, its flats."""
    key: Key

    @classmethod
    def of(cls, melody: Melody) -> "Spelled":
        pitches, spellings, key = melody.pitches.astype(int), melody.spellings, key_of(melody)
        if spellings is None:
            spellings = _from_context(melody, key)
        sounding = spellings[pitches != REST].astype(int)

        def signature(key: Key) -> tuple[float, int, Key]:
            """With the share of notes that need an accidental. F# major may be Gb major."""
            sharps = spelling_of(key.tonic + 3 * key.minor, 0)
            return min(
                (float(np.mean((sounding < fifths - 1) | (sounding > fifths + 5))), fifths, key)
                for fifths in (sharps, sharps - 12)
                if abs(fifths) <= 7
            )

        best = signature(key)
        if melody.signature and not melody.key:
            claimed = signature(melody.signature)
            if claimed[1] != best[1] and claimed[0] <= best[0] + SIGNATURE_SLACK:
                best = claimed
        return cls(pitches, spellings.astype(int), *best[1:])

    def moved(self, semitones: int, beside: "Spelled") -> "Spelled":
        """Transposed, with the signature of another staff and the spelling that suits it."""
        sounding = self.pitches != REST
        flattest = round(beside.fifths + 2 - self.spellings[sounding].mean()) - 6
        spellings = self.spellings + spelling_of(semitones, flattest)
        pitches = self.pitches + semitones * sounding
        pitches[sounding & (pitches < 0)] %= 12
        return beside._replace(pitches=pitches, spellings=spellings)

    def agreeing(self, other: "Spelled", pairs: list[tuple[int, int]]) -> "Spelled":
        """Where the notes of a pair sound alike, this one is spelled as the other."""
        own, theirs = np.array(pairs, int).reshape(-1, 2).T
        pitches, spellings = other.pitches[theirs], self.spellings.copy()
        alike = (pitches != REST) & ((self.pitches[own] - pitches) % 12 == 0)
        spellings[own[alike]] = other.spellings[theirs[alike]]
        return self._replace(spellings=spellings)

    def clef(self, notes: range) -> tuple[str, int]:
        """Its sign, and the line that it stands on."""
        pitches = self.pitches[notes.start : notes.stop]
        sounding = pitches[pitches != REST]
        return (
            ("F", 4) if len(sounding) and np.median(sounding) < LOWEST_TREBLE_MEDIAN else ("G", 2)
        )

    def signed(self, letter: str) -> int:
        """The alteration that the signature gives a letter."""
        return (self.fifths + 6 - "FCGDAEB".index(letter)) // 7


def _from_context(melody: Melody, key: Key) -> Ints:
    """Spell by the key, but write a chromatic note sharp if it rises a semitone, as in A A# B."""
    spellings = np.array(class_spellings(melody, key))[melody.pitches % 12]
    notes = np.flatnonzero(melody.pitches != REST)
    from_major = spellings[notes[:-1]] - (key.spelling - 3 * key.minor)
    steps = np.diff(melody.pitches[notes].astype(int))
    spellings[notes[:-1][(steps == 1) & (from_major < -1)]] += 12
    if not key.minor:
        spellings[notes[:-1][(steps == -1) & (from_major == 8)]] -= 12
    return np.asarray(spellings)
