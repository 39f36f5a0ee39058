"""Decodes the events of one MIDI track, however malformed, into notes, marks and settings.

Every note gets an end. Notes of one key end in the order in which they began.
"""

from typing import NamedTuple

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

UNRELEASED = 0x10
"""Added to the channel of a note that the file never released."""

_NOTE_OFF, _NOTE_ON, CONTROL, PROGRAM = 0x80, 0x90, 0xB0, 0xC0
_SYSEX, _ESCAPE, _META = 0xF0, 0xF7, 0xFF
_NAME, _PORT, TEMPO, METER, KEY = 0x03, 0x21, 0x51, 0x58, 0x59
_ALL_NOTES_OFF = 123
_IS_SETTING = np.isin(np.arange(256), [0, 6, 98, 99, 100, 101])
"""The controllers that select a bank, or select and set a parameter."""
_DATA_BYTES = np.repeat([1, 2, 1, 2, 0, 1, 2, 1, 0], [0x80, 0x40, 0x20, 0x10, 1, 1, 1, 1, 12])
"""The number of data bytes for each status byte. With no running status, one byte is skipped."""
_META_LENGTHS = np.zeros(256, np.int64)
"""The least length of each kind of meta event that is kept."""
_META_LENGTHS[[_NAME, _PORT, TEMPO, METER, KEY]] = 1, 1, 3, 2, 2
_MAX_NAME_SIZE, _MAX_SETTING_SIZE = 127, 16
_MAX_DELTA, _MAX_TICK = 2**28 - 1, 2**31 - 1

_KEYS = 16 * 128
"""A key is 128 × channel + pitch."""
_HELD, _OLDEST, _NEWEST, _STRAY_RELEASE, _STUCK, _KEY_FIELDS = range(6)
"""For each key: how many of its notes sound, the first and last of them, the tick after its last
release that ended no note, and whether it lacks releases."""

Setting = tuple[int, bytes]
"""A tick, and a controller, program or system-exclusive message from its status byte on."""
Mark = tuple[int, int, bytes]
"""A tick, one of `TEMPO`, `METER` and `KEY`, and the data of that meta event."""


class Notes(NamedTuple):
    """In the order in which they begin."""

    spans: Floats
    """A row of onsets and a row of ends, in ticks."""
    pitches: Ints
    channels: Ints
    """With `UNRELEASED` added where it applies."""

    def where(self, kept: Ints) -> "Notes":
        return Notes(self.spans.take(kept, axis=1), self.pitches[kept], self.channels[kept])


class Track(NamedTuple):
    name: str
    port: int
    notes: Notes
    channels: int
    """A bit for each channel that has notes."""
    has_open_ends: bool
    """Whether any note may have no length, or was never released."""
    marks: list[Mark]
    settings: list[Setting]
    messages: int
    """How many marks, settings, names and ports were read."""


def track_of(events: bytes, most_notes: int, most_messages: int) -> Track:
    """Decoding stops once there is one note or message too many."""
    room = min(len(events) // 3, most_notes) + 1
    spans, codes = np.empty((2, room)), np.empty((2, room), np.int8)
    found = np.empty((min(len(events) // 2, most_messages) + 1, 4), np.int32)
    scratch = np.empty(_KEY_FIELDS * _KEYS + room, np.int32)
    notes, count, channels, sounding, brief = _decode(events, spans, codes, found, scratch, False)
    if sounding and notes <= most_notes and count <= most_messages:
        # A second pass, now that unreleased notes can be told from overlapping ones.
        _decode(events, spans, codes, found, scratch, True)
    name, port, marks, settings = "", 0, [], []
    for tick, kind, start, end in found[:count].tolist():
        if kind >= CONTROL:
            data = events[start : min(end, start + _MAX_SETTING_SIZE)]
            settings.append((tick, kind.to_bytes() + data))
        elif kind == _NAME:
            name = events[start : min(end, start + _MAX_NAME_SIZE)].decode(errors="replace")
        elif kind == _PORT:
            port = events[start]
        else:
            marks.append((tick, kind, events[start : min(end, start + 3)]))
    played = Notes(spans[:, :notes], codes[0, :notes], codes[1, :notes])
    return Track(name, port, played, channels, bool(sounding or brief), marks, settings, count)


@jit
def _decode(
    events: bytes, spans: Floats, codes: Ints, found: Ints, scratch: Ints, again: bool
) -> tuple[int, int, int, int, int]:
    """Fill in the notes, and list each other message's tick, kind, start and end in `found`.

    Return the numbers of notes and messages, the channels used, and the numbers of notes left
    sounding and of no length. Run `again`, it gives the keys left sounding the releases they lack.
    """
    keys = scratch[: _KEY_FIELDS * _KEYS].reshape(_KEYS, _KEY_FIELDS)
    following = scratch[_KEY_FIELDS * _KEYS :]  # The next note of the same key.
    # A literal 0 would have Numba compile each helper twice.
    at = tick = running = notes = count = seen = channels = sounding = brief = 0 * len(events)
    while at < len(events) and notes < len(following) and count < len(found):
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
                count = _list(found, count, tick, int(events[at]), body, body + length)
            elif status == _SYSEX and length:
                count = _list(found, count, tick, status, body, body + length)
            at = body + length
            continue
        at += int(_DATA_BYTES[status])
        if 0 < status < _SYSEX:
            running = status
        if status & 0xF0 == PROGRAM and at <= len(events) and events[at - 1] < 128:
            count = _list(found, count, tick, status, at - 1, at)
        if not _NOTE_OFF <= status < PROGRAM or at > len(events) or events[at - 2] > 127:
            continue
        kind, channel = status & 0xF0, status & 0x0F
        number, value = int(events[at - 2]), int(events[at - 1])
        if not seen >> channel & 1:
            # Most tracks use one channel, so each is cleared only when it is met.
            seen |= 1 << channel
            for key in range(128 * channel, 128 * channel + 128):
                keys[key, _STUCK] = again and keys[key, _HELD] > 0
                keys[key, _HELD] = keys[key, _STRAY_RELEASE] = 0
        key = 128 * channel + number
        if kind == _NOTE_ON and value:
            if keys[key, _STUCK] and keys[key, _HELD]:
                spans[1, keys[key, _OLDEST]], keys[key, _HELD] = tick, 0
                codes[1, keys[key, _OLDEST]] |= UNRELEASED
            spans[0, notes] = spans[1, notes] = tick
            codes[0, notes], codes[1, notes] = number, channel
            if keys[key, _HELD]:
                following[keys[key, _NEWEST]] = notes
            else:
                keys[key, _OLDEST] = notes
            keys[key, _NEWEST] = notes
            # A note of no length may have had its release sorted before it.
            if not (keys[key, _STUCK] and keys[key, _STRAY_RELEASE] == tick + 1):
                keys[key, _HELD] += 1
            notes, sounding, channels = notes + 1, sounding + 1, channels | 1 << channel
        elif kind <= _NOTE_ON and keys[key, _HELD]:
            note = keys[key, _OLDEST]
            spans[1, note], keys[key, _OLDEST] = tick, following[note]
            keys[key, _HELD] -= 1
            sounding, brief = sounding - 1, brief + int(spans[0, note] == tick)
        elif kind <= _NOTE_ON:
            keys[key, _STRAY_RELEASE] = tick + 1
        elif kind == CONTROL and _IS_SETTING[number]:
            count = _list(found, count, tick, status, at - 2, at)
        elif kind == CONTROL and number == _ALL_NOTES_OFF and again:
            for key in range(128 * channel, 128 * channel + 128):
                if keys[key, _STUCK] and keys[key, _HELD]:
                    spans[1, keys[key, _OLDEST]], keys[key, _HELD] = tick, 0
    for key in range(_KEYS if again else 0):
        if seen >> (key >> 7) & 1 and keys[key, _STUCK] and keys[key, _HELD]:
            spans[1, keys[key, _OLDEST]] = tick
            codes[1, keys[key, _OLDEST]] |= UNRELEASED
    return notes, count, channels, sounding, brief


@jit
def _list(found: Ints, count: int, tick: int, kind: int, start: int, end: int) -> int:
    row = found[count]
    row[0], row[1], row[2], row[3] = tick, kind, start, end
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
