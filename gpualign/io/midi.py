"""Standard MIDI files, mended by `midi_repair` and parsed by symusic."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from symusic.core import ScoreTick

from gpualign.arrays import Bools, Floats, Ints
from gpualign.errors import GpualignError
from gpualign.io.midi_repair import UNRELEASED, Mended, mend
from gpualign.io.piece import MeterMark, Part, Piece, ReadOptions, TempoMark
from gpualign.notation import Key, Tempo

ENGRAVED = "gpualign: note values as written"
"""The text event by which gpualign knows its own files, whose every gap is a rest."""
PICKUP = "gpualign: the first bar is a pickup"
"""Added where that bar is filled out with silence, since MIDI has no other way to shorten it."""

MAX_MARKS = 100_000

_LONGEST_GUESS = 4.0
"""Quarter notes that a note of unknown length may last."""
_ONE_CHORD = 0.1
"""Quarter notes within which the next onset does not end a note of unknown length."""
_ENGRAVED_BYTES = ENGRAVED.encode()
_HEADER = struct.Struct(">4sIHHH")


def mended(data: bytes, _: ReadOptions) -> tuple[bytes, Mended]:
    return data, mend(data)


def parsed(file: tuple[bytes, Mended], _: ReadOptions) -> tuple[bytes, Mended, list[ScoreTick]]:
    """One score, or one for each sequence with notes in a file of format 2."""
    data, repaired = file
    if repaired.independent:
        alone = [_parse([track]) for track in repaired.tracks]
        sequences = [score for score in alone if any(not t.is_drum for t in score.tracks)]
        if len(sequences) > 1:
            return data, repaired, sequences
    return data, repaired, [_parse(repaired.tracks)]


def pieces_of(file: tuple[bytes, Mended, list[ScoreTick]], _: ReadOptions) -> Iterable[Piece]:
    """A part is one channel of one track. Drums are left out."""
    data, repaired, scores = file
    engraved = _ENGRAVED_BYTES in data
    pieces = [_piece(score, repaired.division, engraved) for score in scores]
    if repaired.cut_short:
        pieces[-1] = replace(pieces[-1], remark="the file is cut short, and is read up to the cut")
    return map(from_first_note, pieces) if engraved and PICKUP.encode() in data else pieces


def _parse(tracks: list[bytes]) -> ScoreTick:
    # Ticks are read as they stand, so the resolution given here plays no part.
    return ScoreTick.from_midi(_HEADER.pack(b"MThd", 6, 1, len(tracks), 480) + b"".join(tracks))


def _piece(score: ScoreTick, division: int, engraved: bool) -> Piece:
    tempos = _at_times(
        (tempo.time, 6e7 / tempo.mspq) for tempo in _each(score.tempos) if tempo.mspq
    )
    quarters = _clock(division, tempos)
    tracks, parts = _each(score.tracks), []
    for track in tracks:
        if not track.is_drum:
            notes = track.notes.numpy()
            ticks, lengths, velocities = notes["time"], notes["duration"], notes["velocity"]
            onsets, ends = quarters(ticks.astype(float)), quarters((ticks + lengths).astype(float))
            part = Part(onsets, ends, notes["pitch"], track.name)
            if UNRELEASED in velocities.tobytes() or np.count_nonzero(lengths) < len(lengths):
                part = with_lengths_guessed(part, velocities == UNRELEASED)
            parts.append(part)
    if not parts:
        raise GpualignError("only drums, which are never melody" if tracks else "no notes")
    meters = _at_times(
        (meter.time, meter.numerator, meter.denominator)
        for meter in _each(score.time_signatures)
        if is_meter(meter.numerator, meter.denominator)
    )
    return Piece(
        parts,
        tuple([MeterMark(quarters(tick), beats, unit) for tick, beats, unit in meters]),
        tuple([TempoMark(quarters(tick), qpm) for tick, qpm in tempos]),
        _signature(score),
        engraved=engraved,
    )


def _each(items: Any) -> list[Any]:
    """A symusic list by index, since its iterators end by throwing a slow C++ exception."""
    if len(items) > MAX_MARKS:
        raise GpualignError(f"the file is over the limit of {MAX_MARKS:,} tempos, meters or keys")
    return [items[index] for index in range(len(items))]


def _at_times(marks: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Of the marks at one time, only the last counts."""
    return list({mark[0]: mark for mark in marks}.values())


def _signature(score: ScoreTick) -> Key | None:
    for mark in _each(score.key_signatures):
        if abs(mark.key) <= 7 and mark.tonality in (0, 1):
            return Key((7 * mark.key + 9 * mark.tonality) % 12, bool(mark.tonality))
    return None


def _clock(division: int, tempos: Sequence[tuple[Any, ...]]) -> Callable[[Any], Any]:
    """The function from ticks to quarter notes."""
    if division > 0:
        quarter = float(division)
        return lambda ticks: ticks / quarter
    frames, ticks_per_frame = -(division >> 8), division & 0xFF
    if not ticks_per_frame:
        raise GpualignError("the MIDI header gives no unit of time")
    rate = ticks_per_frame * (30_000 / 1001 if frames == 29 else frames)
    changes = np.array(tempos, float).reshape(-1, 2)
    in_quarters = quarters_at(changes[:, 0] / rate, changes[:, 1])
    return lambda ticks: in_quarters(ticks / rate)


def quarters_at(changes: Floats, qpms: Floats) -> Callable[[Any], Any]:
    """The function from seconds to quarter notes, given the second at which each tempo starts."""
    changes, rates = np.append(0.0, changes), np.append(Tempo().qpm, qpms) / 60
    starts = np.append(0.0, np.cumsum(np.diff(changes) * rates[:-1]))

    def quarters(seconds: Any) -> Any:
        which = np.maximum(changes.searchsorted(seconds, side="right") - 1, 0)
        return starts[which] + (seconds - changes[which]) * rates[which]

    return quarters


def from_first_note(piece: Piece) -> Piece:
    """Count time from the first note, so that the bar it falls in is a pickup."""
    zero = min((float(part.onsets[0]) for part in piece.parts), default=0.0)
    return replace(
        piece,
        parts=[replace(p, onsets=p.onsets - zero, ends=p.ends - zero) for p in piece.parts],
        meters=tuple(mark._replace(time=mark.time - zero) for mark in piece.meters),
        tempos=tuple(mark._replace(time=max(mark.time - zero, 0.0)) for mark in piece.tempos),
    )


def is_meter(beats: int, unit: int) -> bool:
    return beats > 0 and unit in (1, 2, 4, 8, 16, 32, 64)


def with_lengths_guessed(part: Part, unreleased: Bools) -> Part:
    """Let notes that have no length, or were never released, last until the next onset.

    At the end of the part they last until the track ends, or as long as the note before.
    A note of no length that is struck with a proper one is a slip, and is dropped.
    """
    empty = part.ends <= part.onsets
    kept: Ints = np.flatnonzero(~(empty & np.isin(part.onsets, part.onsets[~empty & ~unreleased])))
    onsets, ends, empty = part.onsets[kept], part.ends[kept], empty[kept]
    earlier = onsets[onsets < onsets[-1] - _ONE_CHORD]
    step = onsets[-1] - earlier[-1] if len(earlier) else 1.0
    following = np.append(onsets, np.inf)[onsets.searchsorted(onsets + _ONE_CHORD)]
    guesses = np.minimum(following, np.where(empty, np.inf, ends))
    guesses = np.minimum(
        np.where(guesses < np.inf, guesses, onsets + step), onsets + _LONGEST_GUESS
    )
    return Part(
        onsets, np.where(empty | unreleased[kept], guesses, ends), part.pitches[kept], part.name
    )
