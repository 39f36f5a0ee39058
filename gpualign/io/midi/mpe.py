"""MIDI Polyphonic Expression, in which one instrument spreads its notes over many channels."""

from dataclasses import replace

import numpy as np

from gpualign.core.score import Part
from gpualign.io.midi.channels import Channel
from gpualign.support.arrays import Floats


def is_undeclared_zone(channels: list[Channel], ticks: list[Floats]) -> bool:
    """Whether one track's channels, with notes at these ticks, act as a zone of one instrument."""
    if len({channel.program for channel in channels} - {None}) > 1:
        return False
    if all(channel.has_mpe_bend_range for channel in channels):
        return True
    onsets = np.concatenate(ticks)
    owners = np.repeat(np.arange(len(ticks)), list(map(len, ticks)))
    in_turn = np.diff(owners[onsets.argsort(kind="stable")]) % len(ticks) == 1
    # The voices of a hymn also take the channels in turn, but they start together.
    return bool(in_turn.mean() > 0.9 and len(np.unique(onsets)) > 0.6 * len(onsets))


def joined(parts: list[Part]) -> Part:
    """The notes of a zone's channels as one part."""
    if len(parts) == 1:
        return parts[0]
    onsets = np.concatenate([part.onsets for part in parts])
    ends = np.concatenate([part.ends for part in parts])
    pitches = np.concatenate([part.pitches for part in parts])
    order = np.lexsort((pitches, onsets))
    return replace(parts[0], onsets=onsets[order], ends=ends[order], pitches=pitches[order])
