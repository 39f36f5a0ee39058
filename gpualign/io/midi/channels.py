"""What each MIDI channel is set to play: drums or pitches, at what transposition, on what sound.

A setting holds for its channel in every track of the same port, from its tick on.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter

import numpy as np

from gpualign.io.midi.events import CONTROL, PROGRAM, Setting, Track
from gpualign.support.arrays import Bools, Floats, Ints

_DRUM_CHANNEL = 9
_BANK, _DATA_ENTRY, _NRPN_LSB, _NRPN_MSB, _RPN_LSB, _RPN_MSB = 0, 6, 98, 99, 100, 101
_BEND_RANGE, _COARSE_TUNING, _MPE_ZONE = (0, 0), (0, 2), (0, 6)
_NO_PARAMETER = (127, 127)
_MPE_BEND_RANGE = 48
_GM2_DRUM_BANK, _GM2_MELODY_BANK, _XG_DRUM_BANKS = 120, 121, (126, 127)
_KIT_PROGRAMS = frozenset({0, 1, 8, 16, 24, 25, 32, 40, 48, 56, 127})
_CENTRE = 64

_XG = re.compile(rb"\xf0\x43[\x10-\x1f]\x4c")
_MASTER_SHIFT = re.compile(
    rb"\xf0(?:\x7f.\x04\x04.|\x41.\x42\x12\x40\x00\x05|\x43.\x4c\x00\x00\x06)([\x28-\x58])", re.S
)
"""Master coarse tuning, in its universal, GS and XG forms."""
_GS_PART = re.compile(rb"\xf0\x41.\x42\x12\x40([\x10-\x1f])([\x15\x16])([\x00-\x7f])", re.S)
_XG_PART = re.compile(rb"\xf0\x43.\x4c\x08([\x00-\x0f])([\x07\x08])([\x00-\x7f])", re.S)
_GS_CHANNELS = (_DRUM_CHANNEL, *range(9), *range(10, 16))
_PART_MODES = (b"\x15", b"\x07")
"""The GS and XG addresses that make a part rhythmic. The next address holds its key shift."""


@dataclass
class Channel:
    number: int
    rhythm_part: bool
    drum_bank: bool = False
    bank: int | None = None
    program: int | None = None
    """The first that the file selects."""
    parameter: tuple[int, int] = _NO_PARAMETER
    shifts: dict[str, int] = field(default_factory=dict)
    """Semitones from each of the settings that add up to the transposition."""
    in_zone: bool = False
    """Whether the file declares it part of an MPE zone."""
    has_mpe_bend_range: bool = False
    history: list[tuple[int, bool, int]] = field(default_factory=list)
    """The tick, whether it plays drums, and the transposition, at each change."""

    @property
    def is_plain(self) -> bool:
        """Whether its notes always sound at the pitch of their key."""
        return self.history == [(0, False, 0)]

    def record(self, tick: int) -> None:
        state = (self.rhythm_part or self.drum_bank, sum(self.shifts.values()))
        if not self.history or state != self.history[-1][1:]:
            self.history.append((tick, *state))

    def sounding(self, ticks: Floats, keys: Ints) -> tuple[Bools, Ints]:
        """Which of these notes are drums, and the pitch of each note."""
        starts, drums, shifts = np.array(self.history).T
        at = starts.searchsorted(ticks, "right") - 1
        return drums[at] > 0, keys + shifts[at]


class Port:
    """The sixteen channels of one synthesiser, after it has received all of `settings`."""

    def __init__(self, settings: Iterable[Setting]) -> None:
        settings = sorted(settings, key=itemgetter(0))
        self._is_xg = any(_XG.match(message) for _, message in settings)
        self._channels: dict[int, Channel] = {}
        for tick, message in settings:
            kind, number = message[0] & 0xF0, message[0] & 0x0F
            if kind == CONTROL:
                self._control(number, message[1], message[2])
            elif kind == PROGRAM:
                self._select_program(self[number], message[1])
            else:
                self._system_exclusive(tick, message)
                continue
            self[number].record(tick)

    def __getitem__(self, number: int) -> Channel:
        if number not in self._channels:
            self._channels[number] = Channel(number, rhythm_part=number == _DRUM_CHANNEL)
            self._channels[number].record(0)
        return self._channels[number]

    def _control(self, number: int, controller: int, value: int) -> None:
        channel = self[number]
        if controller == _BANK:
            channel.bank = value
            channel.drum_bank = value == _GM2_DRUM_BANK or (self._is_xg and value in _XG_DRUM_BANKS)
            if number == _DRUM_CHANNEL and (value == _GM2_MELODY_BANK or channel.drum_bank):
                channel.rhythm_part = channel.drum_bank
        elif controller == _RPN_MSB:
            channel.parameter = (value, channel.parameter[1])
        elif controller == _RPN_LSB:
            channel.parameter = (channel.parameter[0], value)
        elif controller in (_NRPN_LSB, _NRPN_MSB):
            channel.parameter = _NO_PARAMETER
        elif controller == _DATA_ENTRY:
            self._set_parameter(number, value)

    def _set_parameter(self, number: int, value: int) -> None:
        channel = self[number]
        if channel.parameter == _COARSE_TUNING:
            channel.shifts["tuning"] = value - _CENTRE
        elif channel.parameter == _BEND_RANGE and value == _MPE_BEND_RANGE:
            channel.has_mpe_bend_range = True
        elif channel.parameter == _MPE_ZONE and number in (0, 15) and value:
            for member in range(16)[:: 1 if number == 0 else -1][: value + 1]:
                self[member].in_zone = True

    def _select_program(self, channel: Channel, program: int) -> None:
        channel.program = program if channel.program is None else channel.program
        # Many files send bank 0 to their drums out of habit, but then they select a kit.
        if self._is_xg and channel.bank == 0 and program not in _KIT_PROGRAMS:
            channel.rhythm_part &= channel.number != _DRUM_CHANNEL

    def _system_exclusive(self, tick: int, message: bytes) -> None:
        if found := _MASTER_SHIFT.match(message):
            for number in range(16):
                self[number].shifts["master"] = found[1][0] - _CENTRE
                self[number].record(tick)
        elif found := _GS_PART.match(message) or _XG_PART.match(message):
            part, value = found[1][0], found[3][0]
            channel = self[_GS_CHANNELS[part - 0x10] if found.re is _GS_PART else part]
            if found[2] in _PART_MODES:
                channel.rhythm_part, channel.drum_bank = value > 0, False
            else:
                channel.shifts["part"] = value - _CENTRE
            channel.record(tick)


def ports_of(tracks: Iterable[Track]) -> dict[int, Port]:
    settings: dict[int, list[Setting]] = {}
    for track in tracks:
        settings.setdefault(track.port, []).extend(track.settings)
    return {port: _port_with(tuple(some)) for port, some in settings.items()}


def _port_with(settings: tuple[Setting, ...]) -> Port:
    return _common_port(settings) if len(settings) < 8 else Port(settings)


_common_port = lru_cache(maxsize=256)(Port)
"""Most files of a collection have the same few settings, or none."""
