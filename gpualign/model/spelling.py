"""The names of a melody's notes: as they were written, or else as its key would spell them."""

import numpy as np

from gpualign.core.line import Line
from gpualign.core.notation import REST, Key, pitch_name, spelling_of
from gpualign.model.key import key_of

_FLATTEST = (-3, -5)
"""In fifths from the tonic. C major is spelled from Eb to G#, and A minor from Bb to D#."""


def note_names(melody: Line) -> list[str]:
    """`"G#4"` or `"rest"`, for each note or rest."""
    pitches = melody.pitches.tolist()
    if melody.spellings is None:
        return list(map(pitch_names(melody).__getitem__, pitches))
    return list(map(pitch_name, pitches, melody.spellings.tolist()))


def pitch_names(melody: Line) -> dict[int, str]:
    """A name for any pitch, such as a chord note: as the melody last writes it, or from its key."""
    spellings = class_spellings(melody, key_of(melody))
    return {pitch: pitch_name(pitch, spellings[pitch % 12]) for pitch in range(REST, 128)}


def class_spellings(melody: Line, key: Key) -> list[int]:
    """For each pitch class, its place on the line of fifths."""
    flattest = key.spelling + _FLATTEST[key.minor]
    spellings = {pitch: spelling_of(pitch, flattest) for pitch in range(12)}
    if melody.spellings is not None:
        notes = melody.pitches != REST
        written = (melody.pitches[notes] % 12).tolist(), melody.spellings[notes].tolist()
        spellings.update(zip(*written, strict=True))
    return list(spellings.values())


def key_name(melody: Line) -> str:
    """The melody's key, with the tonic spelled as it most often is written."""
    key = key_of(melody)
    tonics = (melody.pitches != REST) & (melody.pitches % 12 == key.tonic)
    if melody.spellings is None or not tonics.any():
        return str(key)
    spellings, counts = np.unique(melody.spellings[tonics], return_counts=True)
    return key.named(int(spellings[counts.argmax()]))
