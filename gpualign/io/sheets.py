"""MusicXML and kern scores, read as written unless the user asks for their repeats."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from gpualign.core.score import Part, Score, TempoMark
from gpualign.io.bars import HALF_TICK, Bar, Sheet, meter_marks, unfolded
from gpualign.io.kern import parse_kern
from gpualign.io.musicxml import parse_musicxml
from gpualign.support.errors import GpualignError

MAX_SCORE_NOTES = 1_000_000
"""The limit over all staves after unfolding repeats. Each bar also counts as a note."""


def read_musicxml(data: bytes, repeats: bool | None) -> Iterator[Score]:
    """The score in a `.musicxml`, `.xml` or `.mxl` file, with a part for each staff."""
    yield _score_of(parse_musicxml(data), repeats)


def read_kern(data: bytes, repeats: bool | None) -> Iterator[Score | GpualignError]:
    """Each score in a Humdrum file, with a part for each **kern spine."""
    for sheet in parse_kern(data.decode("utf-8-sig", errors="replace")):
        try:
            yield _score_of(sheet, repeats)
        except GpualignError as error:
            yield error


def _score_of(sheet: Sheet, repeats: bool | None) -> Score:
    bars, size = [], 0
    for bar in (sheet.form or unfolded(sheet.bars)) if repeats else sheet.bars:
        bars.append(bar)
        if (size := size + len(bar.notes) + 1) > MAX_SCORE_NOTES:
            raise GpualignError(f"the score is over the limit of {MAX_SCORE_NOTES:,} notes")
    lines = [0.0, *accumulate(bar.length for bar in bars)]
    if not (parts := _parts_of(sheet.staves, bars, lines)):
        raise GpualignError("the score has no pitched notes")
    tempos = [
        TempoMark(line, bar.qpm)
        for line, bar in zip(lines, bars, strict=False)
        if bar.qpm and 1 <= bar.qpm < 1000
    ]
    meters = meter_marks(lines, [bar.meter for bar in bars])
    return Score(parts, meters, tuple(tempos), sheet.signature, sheet.title, engraved=True)


def _parts_of(names: list[str], bars: list[Bar], lines: list[float]) -> list[Part]:
    """Lay the bars end to end. Ties are joined here, since a repeat changes which notes meet."""
    staves: list[list[list[float]]] = [[] for _ in names]
    held: dict[tuple[int, int], list[float]] = {}
    for line, bar in zip(lines, bars, strict=False):
        for staff, offset, length, pitch, tied in sorted(bar.notes):
            if not 0 <= pitch <= 127:
                raise GpualignError("a note is outside the range of MIDI pitches")
            onset = line + offset
            note = held.get((staff, pitch))
            if note and abs(note[1] - onset) < HALF_TICK:
                del held[staff, pitch]
                note[1] = onset + length
            elif length > 0:
                staves[staff].append(note := [onset, onset + length, pitch])
            if note and tied:
                held[staff, pitch] = note
    tables = [(np.array(notes).T, name) for notes, name in zip(staves, names, strict=True) if notes]
    return [Part(table[0], table[1], table[2].astype(np.int8), name) for table, name in tables]
