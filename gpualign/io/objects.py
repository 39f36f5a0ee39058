"""Scores from the objects of pretty_midi, symusic and music21, none of which is imported here."""

from typing import Any

import numpy as np

from gpualign.core.notation import Key
from gpualign.core.score import MeterMark, Part, Score, TempoMark
from gpualign.core.tempo import quarters_at, tempo_map
from gpualign.io.formats import read_scores
from gpualign.io.music21_stream import from_music21
from gpualign.support.errors import GpualignError, attempt

LIBRARIES = ("pretty_midi", "symusic", "music21")


def library_of(source: object) -> str | None:
    """Which of `LIBRARIES` an object comes from."""
    packages = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((package for package in packages if package in LIBRARIES), None)


def score_of(source: object, repeats: bool | None = None) -> Score:
    """From a `PrettyMIDI`, a symusic `Score` in any unit of time, or a music21 `Stream`."""
    if hasattr(source, "get_tempo_changes"):
        score = attempt(_from_pretty_midi, source)
    elif hasattr(source, "dumps_midi"):
        score = read_scores([(".mid", source.dumps_midi())])[0][0]
    elif hasattr(source, "stripTies"):
        score = attempt(from_music21, source, repeats)
    else:
        raise GpualignError(
            "expected a Melody, a path, typed notes, a PrettyMIDI, a symusic Score or a music21 "
            f"Stream, not {type(source).__name__}"
        )
    if isinstance(score, GpualignError):
        raise score
    return score


def _columns(notes: list[tuple[float, float, int]]) -> tuple[Any, Any, Any]:
    table = np.array(sorted(notes), float)
    if not (np.isfinite(table).all() and np.isin(table[:, 2], np.arange(128)).all()):
        raise GpualignError("notes need finite times and whole pitches from 0 to 127")
    return table[:, 0], table[:, 1], table[:, 2].astype(np.int8)


def _from_pretty_midi(midi: Any) -> Score:
    from gpualign.io.midi.parts import with_lengths_guessed
    from gpualign.io.midi.read import ENGRAVED, PICKUP, is_meter

    times, qpms = midi.get_tempo_changes()
    changes = tempo_map(zip(times, qpms, strict=True), in_seconds=True)

    def quarters(seconds: Any) -> Any:
        # Seconds carry rounding errors, which must not separate a note's end from the next onset.
        return np.round(quarters_at(changes, seconds) * midi.resolution, 4) / midi.resolution

    parts = []
    for instrument in midi.instruments:
        if instrument.notes and not instrument.is_drum:
            onsets, ends, pitches = _columns([(n.start, n.end, n.pitch) for n in instrument.notes])
            part = Part(
                quarters(onsets),
                quarters(ends),
                pitches,
                instrument.name,
                program=int(instrument.program),
            )
            parts.append(with_lengths_guessed(part, np.zeros(len(pitches), np.bool_)))
    meters = {
        float(quarters(mark.time)): (mark.numerator, mark.denominator)
        for mark in midi.time_signature_changes
        if is_meter(mark.numerator, mark.denominator)
    }
    keys = [mark.key_number for mark in midi.key_signature_changes]
    texts = {event.text for event in midi.text_events}
    score = Score(
        parts,
        tuple(MeterMark(time, *meters[time]) for time in sorted(meters)),
        tuple(map(TempoMark, quarters(times).tolist(), qpms.tolist())),
        Key(keys[0] % 12, keys[0] >= 12) if keys else None,
        engraved=ENGRAVED in texts,
    )
    return score.from_first_note() if PICKUP in texts else score
