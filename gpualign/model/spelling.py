"""The names of a melody's notes: as they were written, or else as its key would spell them."""

import numpy as np

from gpualign.core.line import Line
from gpualign.core.notation import REST, pitch_name, spelling_of
from gpualign.model.key import key_of

_FLATTEST = (-3, -5)
"""In fifths from the tonic. C major is spelled from Eb to G#, and A minor from Bb to D#."""


def note_names(melody: Line) -> list[str]:
    """`"G#4"` or `"rest"`, for each note or rest."""
    pitches = melody.pitches.tolist()
    if melody.spellings is not None:
        return list(map(pitch_name, pitches, melody.spellings.tolist()))
    key = key_of(melody)
    flattest = key.spelling + _FLATTEST[key.minor]
    return [pitch_name(pitch, spelling_of(pitch, flattest)) for pitch in pitches]


def key_name(melody: Line) -> str:
    """The melody's key, with the tonic spelled as it most often is written."""
    key = key_of(melody)
    tonics = (melody.pitches != REST) & (melody.pitches % 12 == key.tonic)
    if melody.spellings is None or not tonics.any():
        return str(key)
    spellings, counts = np.unique(melody.spellings[tonics], return_counts=True)
    return key.named(int(spellings[counts.argmax()]))
