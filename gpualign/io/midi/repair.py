"""Repairs malformed MIDI files, so that symusic neither rejects them nor drops notes.

The repaired file has true chunk lengths and a release for every note. It keeps only what a melody
needs: notes, track names, tempos, meters and keys. Without program changes symusic gives one
track per channel, so a tune that changes instrument stays whole. The messages that set up a
channel are returned apart.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

MAX_TRACKS = 4096
MAX_FILE_NOTES = 1_000_000
_MAX_SIZE = 14 * MAX_FILE_NOTES
"""A repaired note is two events of seven bytes."""

MAX_SETTINGS = 500_000
_MAX_SETTING_SIZE = 16

RELEASED, UNRELEASED = 0x40, 0x60
"""A note's velocity is its channel plus one of these, by whether the file ever released it."""

_NOTE_OFF, _NOTE_ON, CONTROL, PROGRAM = 0x80, 0x90, 0xB0, 0xC0
_SYSEX, _ESCAPE, _META = 0xF0, 0xF7, 0xFF
_ALL_NOTES_OFF, _PORT = 123, 0x21
_IS_SETTING = np.isin(np.arange(256), [0, 6, 98, 99, 100, 101])
"""The controllers that select a bank, or select and set a parameter."""
_DATA_BYTES = np.repeat([1, 2, 1, 2, 0, 1, 2, 1, 0], [0x80, 0x40, 0x20, 0x10, 1, 1, 1, 1, 12])
"""The number of data bytes for each status byte. With no running status, one byte is skipped."""
_META_LENGTHS = np.zeros(256, np.int64)
"""The least length of each kind of meta event that is kept: name, tempo, meter and key."""
_META_LENGTHS[[0x03, 0x51, 0x58, 0x59]] = 1, 3, 2, 2
_END_OF_TRACK = b"\xff\x2f\x00"
_MAX_DELTA, _MAX_TICK = 2**28 - 1, 2**31 - 1
_KEYS = 16 * 128
_NONE_STUCK = np.zeros(_KEYS, np.int32)

Setting = tuple[int, bytes]
"""A tick, and a controller, program or system-exclusive message from its status byte on."""


class Track(NamedTuple):
    chunk: bytes
    """A whole `MTrk` chunk."""
    channels: int
    """A bit for each channel that has notes."""
    port: int
    settings: list[Setting]


class Repaired(NamedTuple):
    tracks: list[Track]
    independent: bool
    """Whether each track is a piece of its own (format 2)."""
    division: int
    """The header's unit of time, as a signed number: negative for SMPTE frames."""
    cut_short: bool


def repair(data: bytes) -> Repaired:
    """Find the header and the tracks inside any wrapper, and repair each track."""
    header = data.find(b"MThd")
    if header < 0:
        raise GpualignError("not a MIDI file: no MThd header" if data else "the file is empty")
    if len(data) < header + 14:
        raise GpualignError("the file ends inside its MIDI header")
    file_format, _, division = struct.unpack_from(">HHh", data, header + 8)
    tracks, size, settings = [], 0, 0
    for events in _tracks(data, header + 14):
        tracks.append(_repaired(events, MAX_SETTINGS - settings))
        size, settings = size + len(tracks[-1].chunk), settings + len(tracks[-1].settings)
        if size > _MAX_SIZE:
            raise GpualignError(f"the file is over the limit of {MAX_FILE_NOTES:,} notes and marks")
    if not tracks:
        raise GpualignError("no tracks follow the MIDI header")
    last = data.rfind(b"MTrk") + 8
    declared = last + int.from_bytes(data[last - 4 : last])
    return Repaired(
        tracks, file_format == 2, division, declared > len(data) and _END_OF_TRACK not in events
    )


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


def _repaired(events: bytes, most_settings: int) -> Track:
    # In the worst case, three bytes grow to a note-on and a note-off of seven bytes each.
    out = bytearray(min(5 * len(events), 3 * _MAX_SIZE))
    keys = np.zeros((3, _KEYS), np.int32)
    found = np.empty((min(len(events) // 2, most_settings) + 1, 4), np.int32)
    size, sounding, channels, count = _copy_events(events, out, found, keys, _NONE_STUCK)
    if count > most_settings:
        raise GpualignError(f"the file is over the limit of {MAX_SETTINGS:,} channel settings")
    if sounding:
        # A second pass, now that unreleased notes can be told from overlapping ones.
        size, *_ = _copy_events(events, out, found, np.zeros_like(keys), keys[0])
    port, settings = 0, []
    for tick, status, start, end in found[:count].tolist():
        if status == _META:
            port = events[start]
        else:
            settings.append(
                (tick, status.to_bytes() + events[start : min(end, start + _MAX_SETTING_SIZE)])
            )
    return Track(b"MTrk" + size.to_bytes(4) + out[:size], channels, port, settings)


@jit
def _copy_events(
    events: bytes, out: bytearray, settings: Ints, keys: Ints, stuck: Ints
) -> tuple[int, int, int, int]:
    """Copy the events worth keeping, and list each setting's tick, status, start and end.

    Return the size copied, the notes left sounding, the channels used and the number of settings.
    A key is 128 × channel + pitch. Notes of `stuck` keys are given the releases that they lack.
    """
    held, velocity_at, stray_release = keys[0], keys[1], keys[2]
    # A literal 0 would have Numba compile each helper twice.
    at = size = tick = written = running = sounding = channels = count = 0 * len(events)
    while at < len(events) and size <= _MAX_SIZE and count < len(settings):
        delta, at = _read_vlq(events, at)
        if at >= len(events) or tick + delta >= _MAX_TICK:
            break
        tick += delta
        status = running
        if events[at] >= 0x80:
            status = int(events[at])
            at += 1
        if status in (_META, _SYSEX, _ESCAPE):
            length, body = _read_vlq(events, at + 1 if status == _META else at)
            if body + length > len(events):
                break
            if status == _META and 0 < _META_LENGTHS[events[at]] <= length:
                kept = min(length, 127)
                size = _put(out, size, tick - written, status << 16 | int(events[at]) << 8 | kept)
                for offset in range(kept):
                    out[size + offset] = events[body + offset]
                size, written = size + kept, tick
            if length and (status == _SYSEX or (status == _META and events[at] == _PORT)):
                count = _list_setting(settings, count, tick, status, body, body + length)
            at = body + length
            continue
        at += int(_DATA_BYTES[status])
        if 0 < status < _SYSEX:
            running = status
        if status & 0xF0 == PROGRAM and at <= len(events) and events[at - 1] < 128:
            count = _list_setting(settings, count, tick, status, at - 1, at)
        if not _NOTE_OFF <= status < PROGRAM or at > len(events) or events[at - 2] > 127:
            continue
        kind, channel = status & 0xF0, status & 0x0F
        number, value = int(events[at - 2]), int(events[at - 1])
        key = 128 * channel + number
        if kind == _NOTE_ON and value:
            if stuck[key] and held[key]:
                out[velocity_at[key]] |= UNRELEASED
                size, written = _release(out, size, tick - written, key, held), tick
            note_on = (_NOTE_ON | channel) << 16 | number << 8 | RELEASED | channel
            size = _put(out, size, tick - written, note_on)
            velocity_at[key], written = size - 1, tick
            held[key] += 1
            sounding, channels = sounding + 1, channels | 1 << channel
            if stuck[key] and stray_release[key] == tick + 1:
                # A note of no length, whose release was sorted before it.
                size = _release(out, size, tick - written, key, held)
        elif kind <= _NOTE_ON and held[key]:
            size, written = _release(out, size, tick - written, key, held), tick
            sounding -= 1
        elif kind <= _NOTE_ON:
            stray_release[key] = tick + 1
        elif kind == CONTROL and _IS_SETTING[number]:
            count = _list_setting(settings, count, tick, status, at - 2, at)
        elif kind == CONTROL and number == _ALL_NOTES_OFF:
            for key in range(128 * channel, 128 * channel + 128):
                while stuck[key] and held[key]:
                    size, written = _release(out, size, tick - written, key, held), tick
    for key in range(_KEYS if sounding else 0):
        if stuck[key] and held[key]:
            out[velocity_at[key]] |= UNRELEASED
            size, written = _release(out, size, tick - written, key, held), tick
    return size, sounding, channels, count


@jit
def _list_setting(settings: Ints, count: int, tick: int, status: int, start: int, end: int) -> int:
    row = settings[count]
    row[0], row[1], row[2], row[3] = tick, status, start, end
    return count + 1


@jit
def _read_vlq(events: bytes, at: int) -> tuple[int, int]:
    """Read a variable-length quantity; return it and the offset after it."""
    value = 0
    while at < len(events):
        value = min(value << 7 | int(events[at]) & 0x7F, _MAX_DELTA)
        at += 1
        if events[at - 1] < 0x80:
            break
    return value, at


@jit
def _put(out: bytearray, size: int, delta: int, message: int) -> int:
    """Append a delta time of four bytes and a message of three; return the new size."""
    delta = min(delta, _MAX_DELTA)
    for place in range(4):
        out[size + place] = delta >> 7 * (3 - place) & 0x7F | (0x80 if place < 3 else 0)
    out[size + 4], out[size + 5], out[size + 6] = message >> 16, message >> 8 & 255, message & 255
    return size + 7


@jit
def _release(out: bytearray, size: int, delta: int, key: int, held: Ints) -> int:
    held[key] -= 1
    return _put(out, size, delta, (_NOTE_OFF | key >> 7) << 16 | (key & 0x7F) << 8)
