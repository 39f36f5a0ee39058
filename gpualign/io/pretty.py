"""Melodies to and from `pretty_midi` objects, and to MIDI files."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import mido
import numpy as np
from pretty_midi import PrettyMIDI

from gpualign.errors import GpualignError
from gpualign.io.extract import lines_of
from gpualign.io.midi import (
    ENGRAVED,
    PICKUP,
    from_first_note,
    is_meter,
    quarters_at,
    with_lengths_guessed,
)
from gpualign.io.notate import notate
from gpualign.io.piece import MeterMark, Part, Piece, TempoMark
from gpualign.melody import Melody
from gpualign.notation import REST, TICKS, Key

_FINER = 2
"""MIDI ticks to one of a melody, which gives the customary 96 to the quarter note."""
_LONGEST = 2**28 // _FINER
_VELOCITY = 80
_CHANNELS = [channel for channel in range(16) if channel != 9]
_MAJOR_KEYS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_MINOR_KEYS = ("Cm", "C#m", "Dm", "Ebm", "Em", "Fm", "F#m", "Gm", "G#m", "Am", "Bbm", "Bm")

Event = tuple[int, Any]


def from_pretty_midi(midi: PrettyMIDI, *, track: int | str | None = None) -> Melody:
    """The melody of a `PrettyMIDI` object; `track` is a part's number from 1, or its name."""
    if not isinstance(midi, PrettyMIDI):
        raise GpualignError(f"expected a PrettyMIDI object, not {type(midi).__name__}")
    if track == "all":
        raise GpualignError("a melody comes from one part; give its number or name as `track`")
    changes, qpms = midi.get_tempo_changes()
    exact = quarters_at(changes, qpms)

    def quarters(seconds: Any) -> Any:
        # Seconds carry rounding errors, which must not part a note's end from the next onset.
        ticks = exact(seconds) * midi.resolution
        return np.round(ticks, 4) / midi.resolution

    parts = []
    for instrument in midi.instruments:
        if instrument.notes and not instrument.is_drum:
            notes = np.array(sorted((n.start, n.end, n.pitch) for n in instrument.notes), float)
            if not (np.isfinite(notes).all() and np.isin(notes[:, 2], np.arange(128)).all()):
                raise GpualignError("notes need finite times and whole pitches from 0 to 127")
            onsets, ends = quarters(notes[:, 0]), quarters(notes[:, 1])
            part = Part(onsets, ends, notes[:, 2].astype(np.int8), instrument.name)
            parts.append(with_lengths_guessed(part, np.zeros(len(notes), np.bool_)))
    meters = {
        float(quarters(mark.time)): (mark.numerator, mark.denominator)
        for mark in midi.time_signature_changes
        if is_meter(mark.numerator, mark.denominator)
    }
    keys = [mark.key_number for mark in midi.key_signature_changes]
    texts = {event.text for event in midi.text_events}
    piece = Piece(
        parts,
        tuple(MeterMark(time, *meters[time]) for time in sorted(meters)),
        tuple(map(TempoMark, quarters(changes).tolist(), qpms.tolist())),
        Key(keys[0] % 12, keys[0] >= 12) if keys else None,
        engraved=ENGRAVED in texts,
    )
    if PICKUP in texts:
        piece = from_first_note(piece)
    return notate(lines_of(piece, track)[0], piece)


def to_pretty_midi(melodies: Sequence[Melody]) -> PrettyMIDI:
    """One instrument for each melody, as in `midi_bytes`."""
    data = midi_bytes(melodies)
    try:
        return PrettyMIDI(BytesIO(data))
    except ValueError:
        raise GpualignError("the melody is longer than pretty_midi can hold") from None


def midi_bytes(melodies: Sequence[Melody]) -> bytes:
    """A MIDI file with a track for each melody, under the meters, key and tempos of the first.

    It opens on a bar line, so a pickup follows a silence.
    """
    if not melodies:
        raise GpualignError("there is no melody to write")
    if max(_lead_in(melody) + melody.onsets[-1] for melody in melodies) >= _LONGEST:
        raise GpualignError("the melody is longer than a MIDI file can hold")
    tracks = [_track(_marks(melodies[0]))]
    for index, melody in enumerate(melodies):
        tracks.append(_track(_notes(melody, _CHANNELS[index % len(_CHANNELS)])))
    file = BytesIO()
    mido.MidiFile(ticks_per_beat=_FINER * TICKS, charset="utf-8", tracks=tracks).save(file=file)
    return file.getvalue()


def _lead_in(melody: Melody) -> int:
    return max(-melody.meters[0].start, 0) if melody.meters else 0


def _marks(melody: Melody) -> Iterable[Event]:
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


def _notes(melody: Melody, channel: int) -> Iterable[Event]:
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
        message.time, now = _FINER * (tick - now), tick
        track.append(message)
    return track
