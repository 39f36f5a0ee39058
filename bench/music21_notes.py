"""The notes that music21 reads from a score, as plain values that can be cached and compared."""

import time
import warnings
from pathlib import Path
from typing import NamedTuple

from music21 import converter


class PeerNote(NamedTuple):
    bar: int
    bar_start: float
    offset: float
    length: float
    pitch: int
    spelling: int
    tie: str | None
    notehead: str
    hidden: bool


class PeerReading(NamedTuple):
    staves: list[list[PeerNote]]
    seconds: float
    """The processor time of the parse alone."""


def music21_reading(path: Path) -> PeerReading:
    """Every staff at sounding pitch, without grace notes or chord symbols. Ties are not joined."""
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        score = converter.parse(path, forceSource=True, storePickle=False)
        seconds = time.process_time() - start
        score.toSoundingPitch(inPlace=True)
    return PeerReading([list(_notes_of(staff)) for staff in score.parts], seconds)


def _notes_of(staff):
    for index, bar in enumerate(staff.getElementsByClass("Measure")):
        for chord in bar.flatten().notes.getElementsNotOfClass("Harmony"):
            for note in getattr(chord, "notes", [chord]):
                if note.isNote and chord.quarterLength:
                    yield PeerNote(
                        index,
                        float(bar.offset),
                        float(chord.offset),
                        float(chord.quarterLength),
                        round(note.pitch.ps),
                        "FCGDAEB".index(note.pitch.step) - 1 + 7 * round(note.pitch.alter),
                        note.tie and note.tie.type,
                        note.notehead,
                        note.hasStyleInformation and note.style.hideObjectOnPrint,
                    )
