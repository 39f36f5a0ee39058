"""The pitched parts of a MIDI file: one for each channel of each track, or for each MPE zone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpualign.core.score import Part
from gpualign.io.midi.channels import Channel, ports_of
from gpualign.io.midi.events import PROGRAM, UNRELEASED, Notes, Track
from gpualign.io.midi.mpe import is_undeclared_zone, joined
from gpualign.support.arrays import Bools, Ints

_MAX_GUESSED_LENGTH = 4.0
"""The most quarter notes that a note of unknown length is assumed to last."""
_CHORD_SPREAD = 0.1
"""Onsets within this many quarter notes form a chord, and do not end each other's notes."""


def parts_of(tracks: list[Track], quarters: Callable[[Any], Any]) -> list[Part]:
    ports = ports_of(tracks)
    groups: dict[tuple[int | None, ...], list[Part]] = {}
    for at, track in enumerate(tracks):
        tables = _by_channel(track)
        channels = [ports[track.port][number] for number in tables]
        is_zone = len(tables) > 2 and is_undeclared_zone(
            channels, [notes.spans[0] for notes in tables.values()]
        )
        for channel in channels:
            notes, in_zone = tables[channel.number], is_zone or channel.in_zone
            if not channel.is_plain:
                notes = _as_sounded(notes, channel, in_zone)
            if len(notes.pitches):
                part = _part_of(notes, track, channel, quarters)
                # Some programs save each channel of a zone as a track of its own.
                zone = (at,) if len(tables) > 1 else (None, part.program)
                groups.setdefault(zone if in_zone else (at, channel.number), []).append(part)
    return [joined(parts) for parts in groups.values()]


def _by_channel(track: Track) -> dict[int, Notes]:
    if track.channels.bit_count() == 1:
        return {track.channels.bit_length() - 1: track.notes}
    return {
        number: track.notes.where(np.flatnonzero(track.notes.channels & 0x0F == number))
        for number in range(track.channels.bit_length())
        if track.channels >> number & 1
    }


def _as_sounded(notes: Notes, channel: Channel, in_zone: bool) -> Notes:
    """The notes that are not drums, transposed. Channel 10 plays no drums within a zone."""
    drums, pitches = channel.sounding(notes.spans[0], notes.pitches)
    kept = (~drums | in_zone) & (pitches >= 0) & (pitches < 128)
    return notes._replace(pitches=pitches.astype(np.int8)).where(np.flatnonzero(kept))


def _part_of(notes: Notes, track: Track, channel: Channel, quarters: Callable[[Any], Any]) -> Part:
    # Row by row, since NumPy is slow to start on an array with gaps.
    onsets, ends = quarters(notes.spans[0]), quarters(notes.spans[1])
    part = Part(onsets, ends, notes.pitches, track.name, program=_program(track, channel))
    if track.has_open_ends:
        return with_lengths_guessed(part, notes.channels >= UNRELEASED)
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
