"""Standard MIDI files, repaired and parsed by symusic."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from symusic.core import ScoreTick

from gpualign.core.notation import Key
from gpualign.core.score import MeterMark, Part, Score, TempoMark
from gpualign.core.tempo import quarters_at, tempo_map
from gpualign.io.bars import key_of
from gpualign.io.midi.repair import UNRELEASED, Repaired, repair
from gpualign.support.arrays import Bools, Ints
from gpualign.support.errors import GpualignError

ENGRAVED = "gpualign: note values as written"
"""The text event that marks a file written by gpualign, in which every gap is a rest."""
PICKUP = "gpualign: the first bar is a pickup"
"""The text event that marks a first bar padded with silence, since MIDI has no pickup bars."""

MAX_MARKS = 100_000

_MAX_GUESSED_LENGTH = 4.0
"""The most quarter notes that a note of unknown length is assumed to last."""
_CHORD_SPREAD = 0.1
"""Onsets within this many quarter notes form a chord, and do not end each other's notes."""
_HEADER = struct.Struct(">4sIHHH")


def repaired(data: bytes, _: bool | None) -> tuple[bytes, Repaired]:
    return data, repair(data)


def parsed(file: tuple[bytes, Repaired], _: bool | None) -> tuple[bytes, Repaired, list[ScoreTick]]:
    """One score, or one for each sequence with notes in a file of format 2."""
    data, midi = file
    if midi.independent:
        alone = [_parse([track]) for track in midi.tracks]
        sequences = [score for score in alone if any(not t.is_drum for t in score.tracks)]
        if len(sequences) > 1:
            return data, midi, sequences
    return data, midi, [_parse(midi.tracks)]


def scores(file: tuple[bytes, Repaired, list[ScoreTick]], _: bool | None) -> Iterable[Score]:
    """Build the scores, with a part for each channel of each track. Drums are left out."""
    data, tracks, sequences = file
    engraved = ENGRAVED.encode() in data
    pieces = [_score_of(each, tracks.division, engraved) for each in sequences]
    if tracks.cut_short:
        pieces[-1] = replace(pieces[-1], remark="the file is cut short, and is read up to the cut")
    return map(Score.from_first_note, pieces) if engraved and PICKUP.encode() in data else pieces


def _parse(tracks: list[bytes]) -> ScoreTick:
    # Ticks are read as they stand, so the resolution given here plays no part.
    return ScoreTick.from_midi(_HEADER.pack(b"MThd", 6, 1, len(tracks), 480) + b"".join(tracks))


def _score_of(score: ScoreTick, division: int, engraved: bool) -> Score:
    tempos = _last_at_each_time(
        (tempo.time, 6e7 / tempo.mspq) for tempo in _as_list(score.tempos) if tempo.mspq
    )
    quarters = _tick_converter(division, tempos)
    tracks, parts = _as_list(score.tracks), []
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
    meters = _last_at_each_time(
        (meter.time, meter.numerator, meter.denominator)
        for meter in _as_list(score.time_signatures)
        if is_meter(meter.numerator, meter.denominator)
    )
    return Score(
        parts,
        tuple([MeterMark(quarters(tick), beats, unit) for tick, beats, unit in meters]),
        tuple([TempoMark(quarters(tick), qpm) for tick, qpm in tempos]),
        _signature(score),
        engraved=engraved,
    )


def _as_list(items: Any) -> list[Any]:
    """Copy a symusic list by index, since its iterators end with a slow C++ exception."""
    if len(items) > MAX_MARKS:
        raise GpualignError(f"the file is over the limit of {MAX_MARKS:,} tempos, meters or keys")
    return [items[index] for index in range(len(items))]


def _last_at_each_time(marks: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return list({mark[0]: mark for mark in marks}.values())


def _signature(score: ScoreTick) -> Key | None:
    for mark in _as_list(score.key_signatures):
        if abs(mark.key) <= 7 and mark.tonality in (0, 1):
            return key_of(mark.key, bool(mark.tonality))
    return None


def _tick_converter(division: int, tempos: Sequence[tuple[Any, ...]]) -> Callable[[Any], Any]:
    """Return a function that converts ticks, metrical or SMPTE, to quarter notes."""
    if division > 0:
        quarter = float(division)
        return lambda ticks: ticks / quarter
    frames, ticks_per_frame = -(division >> 8), division & 0xFF
    if not ticks_per_frame:
        raise GpualignError("the MIDI header gives no unit of time")
    rate = ticks_per_frame * (30_000 / 1001 if frames == 29 else frames)
    changes = tempo_map(((tick / rate, qpm) for tick, qpm in tempos), in_seconds=True)
    return lambda ticks: quarters_at(changes, ticks / rate)[()]


def is_meter(beats: int, unit: int) -> bool:
    return beats > 0 and unit in (1, 2, 4, 8, 16, 32, 64)


def with_lengths_guessed(part: Part, unreleased: Bools) -> Part:
    """Let notes that have no length, or were never released, last until the next onset.

    At the end of the part they last until the track ends, or as long as the note before.
    A note of no length that starts with a normal note is taken for an error and dropped.
    """
    empty = part.ends <= part.onsets
    kept: Ints = np.flatnonzero(~(empty & np.isin(part.onsets, part.onsets[~empty & ~unreleased])))
    onsets, ends, empty = part.onsets[kept], part.ends[kept], empty[kept]
    earlier = onsets[onsets < onsets[-1] - _CHORD_SPREAD]
    step = onsets[-1] - earlier[-1] if len(earlier) else 1.0
    following = np.append(onsets, np.inf)[onsets.searchsorted(onsets + _CHORD_SPREAD)]
    guesses = np.minimum(following, np.where(empty, np.inf, ends))
    guesses = np.where(guesses < np.inf, guesses, onsets + step)
    guesses = np.minimum(guesses, onsets + _MAX_GUESSED_LENGTH)
    ends = np.where(empty | unreleased[kept], guesses, ends)
    return Part(onsets, ends, part.pitches[kept], part.name)
