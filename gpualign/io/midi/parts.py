"""The pitched parts of a MIDI file: one for each channel of each track, or for each MPE zone."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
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
    ports = ports_of((track.port, track.settings) for track in tracks)
    # Some programs save each channel of a zone as a track of its own.
    is_split = all(track.channels.bit_count() < 2 for track in tracks)
    groups, remaining = defaultdict[object, list[Part]](list), iter(parsed)
    for at, track in enumerate(tracks):
        own = list(islice(remaining, track.channels.bit_count()))
        tables = [each.notes.numpy() for each in own]
        channels = [ports[track.port][int(notes["velocity"][0]) & 0x0F] for notes in tables]
        is_zone = is_undeclared_zone(channels, [notes["time"] for notes in tables])
        for channel, notes in zip(channels, tables, strict=True):
            in_zone = is_zone or channel.in_zone
            if part := _part_of(notes, channel, in_zone, quarters):
                part = replace(part, name=own[0].name, program=_program(track, channel))
                zone = ("zone", part.program if is_split else at)
                groups[zone if in_zone else (at, channel.number)].append(part)
    return [joined(parts) for parts in groups.values()]


def _part_of(
    notes: dict[str, Ints], channel: Channel, in_zone: bool, quarters: Callable[[Any], Any]
) -> Part | None:
    """A zone may include channel 10, which then plays no drums."""
    if channel.history != [(0, False, 0)]:
        drums, pitches = channel.sounding(notes["time"], notes["pitch"])
        kept = (~drums | in_zone) & (pitches >= 0) & (pitches < 128)
        if not kept.any():
            return None
        notes = {name: column[kept] for name, column in notes.items()}
        notes["pitch"] = pitches[kept].astype(np.int8)
    ticks, lengths, velocities = notes["time"], notes["duration"], notes["velocity"]
    onsets, ends = quarters(ticks.astype(float)), quarters((ticks + lengths).astype(float))
    part = Part(onsets, ends, notes["pitch"])
    if UNRELEASED | channel.number in velocities.tobytes() or not lengths.all():
        return with_lengths_guessed(part, velocities >= UNRELEASED)
    return part


def _program(track: Track, channel: Channel) -> int:
    """Tracks that share a channel may each select a sound. With none selected, a piano plays."""
    own = (message[1] for _, message in track.settings if message[0] == PROGRAM | channel.number)
    return next(own, channel.program or 0)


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
