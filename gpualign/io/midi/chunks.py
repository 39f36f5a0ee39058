"""Finds the header and the tracks of a MIDI file, whatever its wrapper and chunk lengths say."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from gpualign.io.midi.events import Track, track_of
from gpualign.support.errors import GpualignError

MAX_TRACKS = 4096
MAX_FILE_NOTES = 1_000_000
MAX_MESSAGES = 500_000

_END_OF_TRACK = b"\xff\x2f\x00"


class MidiFile(NamedTuple):
    tracks: list[Track]
    independent: bool
    """Whether each track is a piece of its own (format 2)."""
    division: int
    """The header's unit of time, as a signed number: negative for SMPTE frames."""
    cut_short: bool


def midi_file(data: bytes) -> MidiFile:
    header = data.find(b"MThd")
    if header < 0:
        raise GpualignError("not a MIDI file: no MThd header" if data else "the file is empty")
    if len(data) < header + 14:
        raise GpualignError("the file ends inside its MIDI header")
    file_format, _, division = struct.unpack_from(">HHh", data, header + 8)
    tracks, notes, messages = [], 0, 0
    for events in _tracks(data, header + 14):
        tracks.append(track := track_of(events, MAX_FILE_NOTES - notes, MAX_MESSAGES - messages))
        notes, messages = notes + len(track.notes.pitches), messages + track.messages
        if notes > MAX_FILE_NOTES:
            raise GpualignError(f"the file is over the limit of {MAX_FILE_NOTES:,} notes")
        if messages > MAX_MESSAGES:
            raise GpualignError(
                f"the file is over the limit of {MAX_MESSAGES:,} channel settings and marks"
            )
    if not tracks:
        raise GpualignError("no tracks follow the MIDI header")
    return MidiFile(tracks, file_format == 2, division, _is_cut_short(data, events))


def _is_cut_short(data: bytes, last_events: bytes) -> bool:
    if last_events.rfind(_END_OF_TRACK) >= 0:
        return False
    start = data.rfind(b"MTrk") + 8
    return start + int.from_bytes(data[start - 4 : start]) > len(data)


def _tracks(data: bytes, end: int) -> Iterator[bytes]:
    """Yield the events of each `MTrk` chunk, ignoring the header's track count."""
    for _ in range(MAX_TRACKS + 1):
        start = data.find(b"MTrk", end) + 8
        if start < 8:
            return
        end = _end_of_track(data, start, start + int.from_bytes(data[start - 4 : start]))
        yield data[start:end]
    raise GpualignError(f"the file is over the limit of {MAX_TRACKS:,} tracks")


def _end_of_track(data: bytes, start: int, declared: int) -> int:
    """Return the declared end if an end-of-track event confirms it, else the likeliest end."""
    if data[declared - 3 : declared] == _END_OF_TRACK:
        swallowed = data.find(_END_OF_TRACK + b"MTrk", start, declared)
        return declared if swallowed < 0 else swallowed
    following = data.find(b"MTrk", start)
    if following < 0:
        following = len(data)
    closing = data.find(_END_OF_TRACK, start, following)
    if closing >= 0:
        return closing + 3
    return declared if start < declared < following else following
