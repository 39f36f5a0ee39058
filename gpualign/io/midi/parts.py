"""The pitched parts of a MIDI file: one for each channel of each track, or for each MPE zone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpualign.core.score import Part
from gpualign.io.midi.channels import Channel, ports_of
from gpualign.io.midi.mpe import is_undeclared_zone, joined
from gpualign.io.midi.repair import PROGRAM, UNRELEASED, Track
from gpualign.support.arrays import Bools, Ints

_MAX_GUESSED_LENGTH = 4.0
"""The most quarter notes that a note of unknown length is assumed to last."""
_CHORD_SPREAD = 0.1
"""Onsets within this many quarter notes form a chord, and do not end each other's notes."""


def parts_of(tracks: list[Track], parsed: list[Any], quarters: Callable[[Any], Any]) -> list[Part]:
    """`parsed` holds symusic's tracks: one for each channel of each of `tracks`, in their order."""
    ports, first = ports_of(tracks), 0
    groups: dict[tuple[int | None, ...], list[Part]] = {}
    for at, track in enumerate(tracks):
        if not (count := track.channels.bit_count()):
            continue
        name, port = parsed[first].name, ports[track.port]
        tables = [each.notes.numpy() for each in parsed[first : first + count]]
        channels = [port[notes["velocity"].item(0) & 0x0F] for notes in tables]
        is_zone = count > 2 and is_undeclared_zone(channels, [notes["time"] for notes in tables])
        for channel, notes in zip(channels, tables, strict=True):
            in_zone = is_zone or channel.in_zone
            if not channel.is_plain:
                notes = _as_sounded(notes, channel, in_zone)
            if len(notes["time"]):
                part = _part_of(notes, name, _program(track, channel), channel.number, quarters)
                # Some programs save each channel of a zone as a track of its own.
                zone = (at,) if count > 1 else (None, part.program)
                groups.setdefault(zone if in_zone else (at, channel.number), []).append(part)
        first += count
    return [joined(parts) for parts in groups.values()]


def _as_sounded(notes: dict[str, Ints], channel: Channel, in_zone: bool) -> dict[str, Ints]:
    """The notes that are not drums, transposed. Channel 10 plays no drums within a zone."""
    drums, pitches = channel.sounding(notes["time"], notes["pitch"])
    kept = (~drums | in_zone) & (pitches >= 0) & (pitches < 128)
    notes = notes | {"pitch": pitches.astype(np.int8)}
    return {name: column[kept] for name, column in notes.items()}


def _part_of(
    notes: dict[str, Ints], name: str, program: int, channel: int, quarters: Callable[[Any], Any]
) -> Part:
    ticks, lengths, velocities = notes["time"], notes["duration"], notes["velocity"]
    onsets, ends = quarters(ticks.astype(float)), quarters((ticks + lengths).astype(float))
    part = Part(onsets, ends, notes["pitch"], name, program=program)
    if UNRELEASED | channel in velocities.tobytes() or np.count_nonzero(lengths) < len(lengths):
        return with_lengths_guessed(part, velocities >= UNRELEASED)
    return part


def _program(track: Track, channel: Channel) -> int:
    """Tracks that share a channel may each select a sound. With none selected, a piano plays."""
    for _, message in track.settings:
        if message[0] == PROGRAM | channel.number:
            return message[1]
    return channel.program or 0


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
    return replace(part, onsets=onsets, ends=ends, pitches=part.pitches[kept])
