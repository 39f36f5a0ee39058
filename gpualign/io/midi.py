"""Standard MIDI files, parsed by symusic."""

from collections.abc import Iterable

from symusic import Score

from gpualign.errors import GpualignError
from gpualign.io.piece import MeterMark, Part, Piece, ReadOptions, TempoMark


def read_midi(data: bytes, options: ReadOptions) -> Iterable[Piece]:
    """The pitched parts of a MIDI file."""
    try:
        score = Score.from_midi(data, sanitize_data=True)
    except (RuntimeError, ValueError):
        raise GpualignError("not a MIDI file") from None
    tpq, parts = score.tpq, []
    for track in score.tracks:
        if track.note_num() and not track.is_drum:
            notes = track.notes.numpy()
            onsets = notes["time"]
            parts.append(Part(onsets / tpq, (onsets + notes["duration"]) / tpq, notes["pitch"]))
    if not parts:
        raise GpualignError("no pitched notes")
    meters = [MeterMark(m.time / tpq, m.numerator, m.denominator) for m in score.time_signatures]
    tempos = [TempoMark(tempo.time / tpq, tempo.qpm) for tempo in score.tempos]
    return [Piece(parts, tuple(meters), tuple(tempos))]
