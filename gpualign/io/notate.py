"""Turns notes as played into notes as written."""

import numpy as np

from gpualign.errors import GpualignError
from gpualign.io.piece import Line, Piece
from gpualign.melody import MAX_TICKS, Melody
from gpualign.notation import REST, TICKS, Meter, Tempo


def notate(line: Line, piece: Piece) -> Melody:
    """Write down a line of a piece, from its first note to its last."""
    if not len(line.onsets):
        raise GpualignError("a melody needs at least one note")
    if not line.ends.max() * TICKS + len(line.ends) < MAX_TICKS:
        raise GpualignError(f"the melody is over the limit of {MAX_TICKS // TICKS:,} quarter notes")
    least = np.arange(len(line.onsets))
    onsets = least + np.maximum.accumulate(np.floor(line.onsets * TICKS + 0.5) - least)
    ends = np.maximum(np.floor(line.ends * TICKS + 0.5), onsets + 1)
    gaps = onsets[1:] - ends[:-1]
    rests = np.flatnonzero(gaps > 0 if piece.engraved else gaps >= 0.33 * np.diff(onsets))
    edges = np.insert(np.append(onsets, ends[-1]), rests + 1, ends[rests])
    zero = int(onsets[0])
    chords = line.chords.copy()
    chords[:, 0] += np.searchsorted(rests, chords[:, 0]).astype(np.int32)
    meters: list[Meter] = []
    for time, beats, unit in piece.meters:
        start, bar = round(time * TICKS) - zero, int(time >= 0)
        if meters:
            bar = meters[-1].bar - (meters[-1].start - start) // meters[-1].bar_ticks
        meters.append(Meter(beats, unit, start, bar))
    return Melody(
        np.insert(line.pitches, rests + 1, REST).astype(np.int8),
        np.diff(edges).astype(np.int32),
        title=piece.title,
        signature=piece.signature,
        meters=tuple(meters),
        tempos=(Tempo(piece.tempos[0].qpm if piece.tempos else 120.0, -zero),),
        chords=chords,
        origin=line.origin,
    )
