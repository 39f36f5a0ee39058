"""Standard MIDI files, repaired and parsed by symusic."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from symusic.core import ScoreTick

from gpualign.core.notation import Key
from gpualign.core.score import MeterMark, Score, TempoMark
from gpualign.core.tempo import quarters_at, tempo_map
from gpualign.io.bars import key_of
from gpualign.io.midi.parts import parts_of
from gpualign.io.midi.repair import Repaired, Track, repair
from gpualign.support.errors import GpualignError

ENGRAVED = "gpualign: note values as written"
"""The text event that marks a file written by gpualign, in which every gap is a rest."""
PICKUP = "gpualign: the first bar is a pickup"
"""The text event that marks a first bar padded with silence, since MIDI has no pickup bars."""

MAX_MARKS = 100_000

_HEADER = struct.Struct(">4sIHHH")


def repaired(data: bytes, _: bool | None) -> tuple[bytes, Repaired]:
    return data, repair(data)


def parsed(file: tuple[bytes, Repaired], _: bool | None) -> tuple[bytes, Repaired, ScoreTick]:
    return *file, _parse(file[1].tracks)


def scores(file: tuple[bytes, Repaired, ScoreTick], _: bool | None) -> Iterable[Score]:
    """One score, or one for each sequence with pitched notes in a file of format 2."""
    data, midi, whole = file
    engraved, pieces = ENGRAVED.encode() in data, []
    if midi.independent:
        alone = (_score_of(_parse([each]), [each], midi.division, engraved) for each in midi.tracks)
        pieces = [piece for piece in alone if piece.parts]
    if len(pieces) < 2:
        pieces = [_score_of(whole, midi.tracks, midi.division, engraved)]
    if not pieces[0].parts:
        raise GpualignError("only drums, which are never melody" if whole.tracks else "no notes")
    if midi.cut_short:
        pieces[-1] = replace(pieces[-1], remark="the file is cut short, and is read up to the cut")
    return map(Score.from_first_note, pieces) if engraved and PICKUP.encode() in data else pieces


def _parse(tracks: list[Track]) -> ScoreTick:
    # Ticks are read as they stand, so the resolution given here plays no part.
    header = _HEADER.pack(b"MThd", 6, 1, len(tracks), 480)
    return ScoreTick.from_midi(header + b"".join([track.chunk for track in tracks]))


def _score_of(score: ScoreTick, tracks: list[Track], division: int, engraved: bool) -> Score:
    tempos = _last_at_each_time(
        (tempo.time, 6e7 / tempo.mspq) for tempo in _as_list(score.tempos) if tempo.mspq
    )
    quarters = _tick_converter(division, tempos)
    meters = _last_at_each_time(
        (meter.time, meter.numerator, meter.denominator)
        for meter in _as_list(score.time_signatures)
        if is_meter(meter.numerator, meter.denominator)
    )
    return Score(
        parts_of(tracks, _as_list(score.tracks), quarters),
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
