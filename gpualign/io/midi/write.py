"""Writes melodies as MIDI files, and as `pretty_midi` objects."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import mido
from pretty_midi import PrettyMIDI

from gpualign.core.line import Line
from gpualign.core.notation import REST, TICKS
from gpualign.io.midi.read import ENGRAVED, PICKUP
from gpualign.support.errors import GpualignError

_SCALE = 2
"""MIDI ticks per melody tick, which gives the customary 96 per quarter note."""
_MAX_TICKS = 2**28 // _SCALE
_VELOCITY = 80
_CHANNELS = [channel for channel in range(16) if channel != 9]
_MAJOR_KEYS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_MINOR_KEYS = ("Cm", "C#m", "Dm", "Ebm", "Em", "Fm", "F#m", "Gm", "G#m", "Am", "Bbm", "Bm")

Event = tuple[int, Any]


def to_pretty_midi(melodies: Sequence[Line]) -> PrettyMIDI:
    """One instrument for each melody, as in `midi_bytes`."""
    data = midi_bytes(melodies)
    try:
        return PrettyMIDI(BytesIO(data))
    except ValueError:
        raise GpualignError("the melody is longer than pretty_midi can hold") from None


def midi_bytes(melodies: Sequence[Line]) -> bytes:
    """A MIDI file with a track for each melody, under the meters, key and tempos of the first.

    It opens on a bar line, so a pickup follows a silence.
    """
    if not melodies:
        raise GpualignError("there is no melody to write")
    if max(_lead_in(melody) + melody.onsets[-1] for melody in melodies) >= _MAX_TICKS:
        raise GpualignError("the melody is longer than a MIDI file can hold")
    tracks = [_track(_marks(melodies[0]))]
    for index, melody in enumerate(melodies):
        tracks.append(_track(_notes(melody, _CHANNELS[index % len(_CHANNELS)])))
    file = BytesIO()
    mido.MidiFile(ticks_per_beat=_SCALE * TICKS, charset="utf-8", tracks=tracks).save(file=file)
    return file.getvalue()


def _lead_in(melody: Line) -> int:
    return max(-melody.meters[0].start, 0) if melody.meters else 0


def _marks(melody: Line) -> Iterable[Event]:
    lead_in = _lead_in(melody)
    yield 0, mido.MetaMessage("text", text=ENGRAVED)
    if lead_in and melody.meters[0].bar < 1:
        yield 0, mido.MetaMessage("text", text=PICKUP)
    if key := melody.key or melody.signature:
        names = _MINOR_KEYS if key.minor else _MAJOR_KEYS
        yield 0, mido.MetaMessage("key_signature", key=names[key.tonic])
    for beats, unit, start, _ in melody.meters:
        meter = mido.MetaMessage("time_signature", numerator=min(beats, 255), denominator=unit)
        yield lead_in + start, meter
    for index, (qpm, start, _) in enumerate(melody.tempos):
        tempo = mido.MetaMessage("set_tempo", tempo=min(max(round(6e7 / qpm), 1), 2**24 - 1))
        if start < melody.onsets[-1]:
            yield max(lead_in + start, 0) if index else 0, tempo


def _notes(melody: Line, channel: int) -> Iterable[Event]:
    name = (melody.title or melody.name).encode(errors="replace").decode()
    yield 0, mido.MetaMessage("track_name", name=name)
    edges = (melody.onsets + _lead_in(melody)).tolist()
    for pitch, onset, end in zip(melody.pitches.tolist(), edges, edges[1:], strict=False):
        if pitch != REST:
            yield onset, mido.Message("note_on", channel=channel, note=pitch, velocity=_VELOCITY)
            yield end, mido.Message("note_off", channel=channel, note=pitch)


def _track(events: Iterable[Event]) -> Any:
    track, now = mido.MidiTrack(), 0
    for tick, message in sorted(events, key=lambda event: event[0]):
        message.time, now = _SCALE * (tick - now), tick
        track.append(message)
    return track
