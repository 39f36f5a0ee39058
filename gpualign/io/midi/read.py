"""Standard MIDI files as scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from gpualign.core.notation import Key
from gpualign.core.score import MeterMark, Score, TempoMark
from gpualign.core.tempo import quarters_at, tempo_map
from gpualign.io.bars import key_of
from gpualign.io.midi.chunks import MidiFile, midi_file
from gpualign.io.midi.events import KEY, METER, TEMPO, Mark, Track
from gpualign.io.midi.parts import parts_of
from gpualign.support.errors import GpualignError

ENGRAVED = "gpualign: note values as written"
"""The text event that marks a file written by gpualign, in which every gap is a rest."""
PICKUP = "gpualign: the first bar is a pickup"
"""The text event that marks a first bar padded with silence, since MIDI has no pickup bars."""

MAX_MARKS = 100_000
_FEW_MARKS = 8


class _Marks(NamedTuple):
    quarters: Callable[[Any], Any]
    """Converts ticks to quarter notes."""
    meters: tuple[MeterMark, ...]
    tempos: tuple[TempoMark, ...]
    signature: Key | None


def decoded(data: bytes, _: bool | None) -> tuple[bytes, MidiFile]:
    return data, midi_file(data)


def scores(file: tuple[bytes, MidiFile], _: bool | None) -> Iterable[Score]:
    """One score, or one for each sequence with pitched notes in a file of format 2."""
    data, midi = file
    engraved, pieces = ENGRAVED.encode() in data, []
    if midi.independent:
        alone = (_score_of([track], midi.division, engraved) for track in midi.tracks)
        pieces = [piece for piece in alone if piece.parts]
    if len(pieces) < 2:
        pieces = [_score_of(midi.tracks, midi.division, engraved)]
    if not pieces[0].parts:
        has_notes = any(track.channels for track in midi.tracks)
        raise GpualignError("only drums, which are never melody" if has_notes else "no notes")
    if midi.cut_short:
        pieces[-1] = replace(pieces[-1], remark="the file is cut short, and is read up to the cut")
    return map(Score.from_first_note, pieces) if engraved and PICKUP.encode() in data else pieces


def _score_of(tracks: list[Track], division: int, engraved: bool) -> Score:
    marks = tuple([mark for track in tracks for mark in track.marks])
    convert = _common_marks if len(marks) < _FEW_MARKS else _marks_of
    quarters, meters, tempos, signature = convert(marks, division)
    return Score(parts_of(tracks, quarters), meters, tempos, signature, engraved=engraved)


def _marks_of(marks: Sequence[Mark], division: int) -> _Marks:
    """Of the possible tempos or meters at one tick, the last counts. The first key counts."""
    found: dict[int, list[tuple[int, bytes]]] = {TEMPO: [], METER: [], KEY: []}
    for tick, kind, data in sorted(marks, key=itemgetter(0)):
        found[kind].append((tick, data))
    if max(map(len, found.values())) > MAX_MARKS:
        raise GpualignError(f"the file is over the limit of {MAX_MARKS:,} tempos, meters or keys")
    tempos = {tick: 6e7 / int.from_bytes(data) for tick, data in found[TEMPO] if any(data)}
    written = ((tick, data[0], 1 << data[1]) for tick, data in found[METER])
    meters = {tick: (beats, unit) for tick, beats, unit in written if is_meter(beats, unit)}
    signed = ((int.from_bytes(data[:1], signed=True), data[1]) for _, data in found[KEY])
    keys = (key_of(sharps, mode == 1) for sharps, mode in signed if abs(sharps) <= 7 and mode <= 1)
    quarters = _tick_converter(division, tempos.items())
    return _Marks(
        quarters,
        tuple([MeterMark(quarters(tick), *meter) for tick, meter in meters.items()]),
        tuple([TempoMark(quarters(tick), qpm) for tick, qpm in tempos.items()]),
        next(keys, None),
    )


_common_marks = lru_cache(maxsize=1024)(_marks_of)
"""Most files of a collection open with one of a few tempos, meters and keys, and keep them."""


def _tick_converter(division: int, tempos: Iterable[tuple[int, float]]) -> Callable[[Any], Any]:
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
