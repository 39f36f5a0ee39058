"""MIDI files written byte by byte, so that they can be as odd as real ones."""

import struct

from bench.reading import read_melodies

PITCHES = [60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60]
ONSETS = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14]
ENDS = [*ONSETS[1:], 16]
TUNE = [(pitch, end - onset) for pitch, onset, end in zip(PITCHES, ONSETS, ENDS, strict=True)]
END = b"\x00\xff\x2f\x00"


def number(value):
    groups = [value >> shift & 127 for shift in (21, 14, 7) if value >> shift]
    return bytes([*(group | 128 for group in groups), value & 127])


def timeline(tpq=480, channel=0, pitches=PITCHES):
    """The tune as (tick, message) pairs."""
    return [
        event
        for pitch, onset, end in zip(pitches, ONSETS, ENDS, strict=True)
        for event in (
            (onset * tpq, bytes([0x90 | channel, pitch, 80])),
            (end * tpq, bytes([0x80 | channel, pitch, 0])),
        )
    ]


def events(timed):
    data, now = b"", 0
    for tick, message in sorted(timed, key=lambda event: event[0]):
        data, now = data + number(tick - now) + message, tick
    return data


def chunk(body, length=None, kind=b"MTrk"):
    return kind + (len(body) if length is None else length).to_bytes(4) + body


def track(timed):
    return chunk(events(timed) + END)


def midi(*chunks, layout=1, count=None, division=480):
    header = struct.pack(">HHH", layout, len(chunks) if count is None else count, division)
    return chunk(header, kind=b"MThd") + b"".join(chunks)


def read(data, **options):
    (melody,) = read_melodies("tune.mid", data, **options)
    return melody
