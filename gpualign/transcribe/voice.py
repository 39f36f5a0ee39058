"""The notes of one melodic voice as played, before they are quantised."""

from dataclasses import dataclass

from gpualign.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Voice:
    """Times are in quarter notes. Onsets strictly rise; ends may overlap or fall short."""

    onsets: Floats
    ends: Floats
    pitches: Ints
    chords: Ints
    """int32 rows of (note index, pitch), as in `Line.chords`."""
    origin: str = ""
