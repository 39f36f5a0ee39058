"""Takes the melody from the parts of a piece."""

import numpy as np

from gpualign.io.piece import Line, Part, Piece


def lines_of(piece: Piece, track: int | str | None = None) -> list[Line]:
    """The tune of a piece, or the top line of each part that `track` asks for."""
    parts = piece.parts if track == "all" else [max(piece.parts, key=lambda p: p.pitches.mean())]
    return [_top_line(part) for part in parts]


def _top_line(part: Part) -> Line:
    order = np.lexsort((-part.pitches, part.onsets))
    tops = order[np.diff(part.onsets[order], prepend=-np.inf) > 0]
    return Line(part.onsets[tops], part.ends[tops], part.pitches[tops], np.empty((0, 2), np.int32))
